// Brings a region up to date by changing only the nodes that differ. That keeps the focus, the caret, open folds and
// scroll positions; and styling new nodes against JupyterLab's thousands of rules is what takes time.

const TEXT_BOX = "textarea[data-do], input[data-do]:not([type=file])";
const controlKey = (control) => `${control.dataset.do} ${control.dataset.name ?? ""}`;

function element(tag, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const FRAME = /<g data-frame="(\w+)">.*?<!--frame-->/gs;

// A diagram's frames are most of its markup, so those that are already drawn are not even parsed, unless they moved.
function patch(region, html) {
  const parsed = (markup) => Object.assign(document.createElement("template"), { innerHTML: markup }).content;
  const drawn = new Set([...region.querySelectorAll("[data-frame]")].map((frame) => frame.dataset.frame));
  const stub = (frame, key) => (drawn.has(key) ? `<g data-frame="${key}" data-stub></g><!--frame-->` : frame);
  morphChildren(region, parsed(html.replace(FRAME, stub)));
  if (region.querySelector("[data-stub]")) morphChildren(region, parsed(html));
}

function morphChildren(parent, fresh) {
  const olds = [...parent.childNodes];
  const nexts = [...fresh.childNodes];
  nexts.forEach((next, place) => (olds[place] ? morph(olds[place], next) : parent.append(next)));
  for (const old of olds.slice(nexts.length)) old.remove();
}

function morph(old, next) {
  const isSameFrame = next.dataset?.frame && old.dataset?.frame === next.dataset.frame && old.hasChildNodes();
  if (isSameFrame || old.isEqualNode(next)) return;
  if (old.nodeName !== next.nodeName || (old.matches?.(TEXT_BOX) && controlKey(old) !== controlKey(next))) {
    old.replaceWith(next);
  } else if (!(old instanceof Element)) {
    old.data = next.data;
  } else if (!next.matches(".fv-painted")) {
    if (old.matches(".fv-chunk:not([data-lazy])")) fill(next);
    if (old.matches("details") && old.dataset.fold === next.dataset.fold) next.open = old.open;
    if (old.matches(".fv-editor-box")) next.style.height = old.style.height; // the user has dragged it
    copyAttributes(old, next);
    morphChildren(old, next);
  }
}

function copyAttributes(old, next) {
  for (const name of old.getAttributeNames()) if (!next.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of next.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
}

// A lazy chunk of code holds its rows in a comment, until it comes near the screen.
function fill(chunk) {
  if (!chunk.hasAttribute("data-lazy")) return;
  chunk.removeAttribute("data-lazy");
  chunk.innerHTML = chunk.firstChild.data;
}
