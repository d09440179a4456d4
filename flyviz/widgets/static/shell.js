// Shows a widget's regions of HTML, and sends its controls' actions to Python.

const REGIONS = ["controls", "problem", "main", "detail", "extras"];
const LIT = "color-mix(in srgb, #2a86d1 24%, transparent)";
const ARROWS = { ArrowUp: ["-1", "line"], ArrowDown: ["1", "line"], ArrowLeft: ["-1", "wait"], ArrowRight: ["1", "wait"] };

function element(tag, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const identity = (node) => JSON.stringify([node.tagName, node.dataset]);
const isTextBox = (node) => node.matches("textarea, input:not([type=file])");

// Updates a region's content, keeping the focus, the text being typed, open folds and scroll positions.
function patch(region, html) {
  const active = region.contains(document.activeElement) ? document.activeElement : null;
  const wanted = active && identity(active);
  const twinIn = (tree) => active && [...tree.querySelectorAll(active.tagName)].find((node) => identity(node) === wanted);
  const folds = new Map([...region.querySelectorAll("[data-fold]")].map((fold) => [fold.dataset.fold, fold.open]));
  const scrolls = new Map([...region.querySelectorAll("[data-pane]")].map((pane) => [pane.dataset.pane, pane.scrollTop]));
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  for (const fold of fresh.querySelectorAll("[data-fold]")) fold.open = folds.get(fold.dataset.fold) ?? fold.open;
  const box = active && isTextBox(active) && twinIn(fresh);
  if (box) {
    graft(region, fresh, active, box);
  } else {
    morph(region, fresh);
    if (twinIn(region) !== document.activeElement) twinIn(region)?.focus({ preventScroll: true });
  }
  for (const pane of region.querySelectorAll("[data-pane]")) if (scrolls.get(pane.dataset.pane)) pane.scrollTop = scrolls.get(pane.dataset.pane);
}

// Changes only the nodes that differ: styling a new one against JupyterLab's thousands of rules is what takes time.
function morph(parent, fresh) {
  const olds = [...parent.childNodes];
  const nexts = [...fresh.childNodes];
  nexts.forEach((next, n) => {
    const old = olds[n];
    if (!old) parent.append(next);
    else if (old.matches?.("select, textarea, input")) reset(old, next);
    else if (old instanceof SVGElement && old.tagName === next.tagName) old.isEqualNode(next) || redraw(old, next);
    else if (old instanceof Text && next instanceof Text) old.data === next.data || (old.data = next.data);
    else if (old.firstChild && old.cloneNode().isEqualNode(next.cloneNode())) morph(old, next);
    else if (!old.isEqualNode(next)) old.replaceWith(next);
  });
  for (const old of olds.slice(nexts.length)) old.remove();
}

function redraw(old, next) {
  for (const name of old.getAttributeNames()) if (!next.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of next.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  morph(old, next);
}

// A control's state is its value, which its markup does not show once the user has touched it.
function reset(old, next) {
  const value = next.value;
  const same = isTextBox(old) ? identity(old) === identity(next) && old.size === next.size && old.rows === next.rows : old.isEqualNode(next);
  if (!same) old.replaceWith(next);
  else if (old.value !== value) old.value = value;
}

// Swaps in everything round a text box but never the box, which would lose its undo history and keys in flight.
function graft(region, fresh, box, twin) {
  if (twin.rows) box.rows = twin.rows;
  for (let old = box, next = twin; old !== region && next !== fresh; old = old.parentNode, next = next.parentNode) {
    const siblings = [...next.parentNode.childNodes];
    for (const node of [...old.parentNode.childNodes]) if (node !== old) node.remove();
    old.before(...siblings.slice(0, siblings.indexOf(next)));
    old.after(...siblings.slice(siblings.indexOf(next) + 1));
  }
}

function fill(chunk) {
  if (!chunk.hasAttribute("data-lazy")) return;
  chunk.removeAttribute("data-lazy");
  chunk.innerHTML = chunk.firstChild.data;
}

function save(name, text) {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(new Blob([text])) });
  link.click();
  URL.revokeObjectURL(link.href);
}

function listen(root, send) {
  const own = (event, selector) => (event.target.closest(".fv-widget") === root ? event.target.closest(selector) : null);
  root.addEventListener("click", (event) => {
    const copy = own(event, "[data-copy]");
    if (copy) navigator.clipboard.writeText(copy.dataset.copy);
    const control = own(event, "[data-do]:not(input, select, textarea)");
    if (control) send({ ...control.dataset });
  });
  root.addEventListener("input", async (event) => {
    const control = own(event, "[data-do]");
    if (control?.type === "file") for (const file of [...control.files]) send({ ...control.dataset, name: file.name, value: await file.text() });
    else if (control) send({ ...control.dataset, value: control.value });
    if (control?.options?.[0].text.endsWith("…")) control.value = ""; // a menu, to choose from again
  });
  root.addEventListener("keydown", (event) => {
    // JupyterLab must not see these keys: to it, "d d" deletes the cell. Escape and saving stay its own.
    if (event.key === "Escape" || ((event.ctrlKey || event.metaKey) && event.key === "s")) return;
    event.stopPropagation();
    const bit = own(event, ".fv-bit");
    if (own(event, "[role=button]") && (event.key === "Enter" || event.key === " ")) {
      send({ ...event.target.dataset });
    } else if (bit && event.key in ARROWS) {
      const step = { ArrowLeft: 1, ArrowRight: -1, ArrowUp: -32, ArrowDown: 32 }[event.key];
      root.querySelector(`[data-bit="${Number(bit.dataset.bit) + step}"]`)?.focus();
    } else if (own(event, "[data-steps]") && event.key in ARROWS) {
      send({ do: "step", by: ARROWS[event.key][0], to: ARROWS[event.key][1] });
    } else {
      return;
    }
    event.preventDefault();
  });
}

// Hovering lights a field's every piece, or a source line's lines in every pane.
function lighter(root) {
  const rules = element("style", root);
  let shown;
  return (node, origin = node?.closest("[data-from]")?.dataset.from) => {
    const field = node?.closest("[data-field]")?.dataset.field;
    if (shown === (shown = `${origin} ${field}`)) return;
    const own = `#${root.id}`;
    rules.textContent = origin
      ? `${own} [data-from="${origin}"] { background: ${LIT}; }`
      : field
        ? `${own} g[data-field="${field}"] > rect:first-of-type { fill-opacity: .55; } ${own} span[data-field="${field}"] { outline: 2px solid var(--c); }`
        : "";
    for (const pane of origin ? root.querySelectorAll("[data-pane]") : []) {
      if (!pane.contains(node)) reveal(pane, `data-from="${origin}"`);
    }
  };
}

// Scrolls a pane, and never the page, to the first row with this attribute.
function reveal(pane, attribute) {
  const chunks = [...pane.querySelectorAll(":scope > .fv-chunk")];
  const chunk = chunks.find((each) => (each.hasAttribute("data-lazy") ? each.firstChild.data.includes(attribute) : each.querySelector(`[${attribute}]`)));
  if (!chunk) return;
  fill(chunk);
  const top = chunk.offsetTop + chunk.querySelector(`[${attribute}]`).offsetTop;
  if (top < pane.scrollTop + 20 || top > pane.scrollTop + pane.clientHeight - 40) pane.scrollTop = top - pane.clientHeight / 3;
}

function render({ model, el }) {
  const root = element("div", el, { className: "fv fv-widget", id: `fv-${Math.random().toString(36).slice(2)}` });
  root.dataset.lmSuppressShortcuts = "true";
  const send = (content) => model.send(content);
  const follow = (trait, show) => (model.on(`change:${trait}`, () => show(model.get(trait))), show(model.get(trait)));
  const light = lighter(root);
  const near = new IntersectionObserver((seen) => seen.forEach((each) => each.isIntersecting && fill(each.target)), { scrollMargin: "600px" });
  const regions = {};
  for (const name of REGIONS) {
    const region = (regions[name] = element("div", root, { className: `fv-${name}` }));
    if (name === "controls" && model.get("_editor")) editor(element("div", root), follow, send, light);
    follow(name, (html) => {
      if (name === "main" && region.contains(regions.detail ?? null)) region.after(regions.detail);
      for (const chunk of region.querySelectorAll(".fv-chunk")) near.unobserve(chunk);
      patch(region, html);
      for (const chunk of region.querySelectorAll("[data-lazy]")) near.observe(chunk);
    });
  }
  regions.problem.setAttribute("role", "alert");
  listen(root, send);
  root.addEventListener("mouseover", (event) => event.target.tagName === "TEXTAREA" || light(event.target));
  root.addEventListener("mouseleave", () => light(null));
  root.addEventListener("focusin", (event) => light(event.target));
  model.on("msg:custom", (message) => save(message.download, message.text));

  // A number's diagram opens right under the row of panes that it was clicked in.
  root.addEventListener("click", (event) => {
    const row = event.target.closest(".fv-magic")?.closest(".fv-columns");
    if (row && regions.main.contains(row)) row.after(regions.detail);
  });

  const chosen = element("style", root);
  const showLine = (line) => {
    chosen.textContent = line ? `#${root.id} > .fv-main .fv-row[data-line="${line}"] { background: ${LIT}; }` : "";
    const pane = regions.main.querySelector("[data-steps]");
    if (line && pane) reveal(pane, `data-line="${line}"`);
  };
  follow("_focus_line", showLine);
  const firstLayout = new ResizeObserver(() => root.clientHeight && (showLine(model.get("_focus_line")), firstLayout.disconnect()));
  firstLayout.observe(root);

  const below = element("div", root);
  follow("_follower_id", async (id) => {
    below.replaceChildren();
    if (!id) return;
    element("button", below, { textContent: "Close what is below" }).dataset.do = "close_follower";
    below.appendChild((await model.widget_manager.create_view(await model.widget_manager.get_model(id))).el);
  });
  root.dataset.ready = "true";
  return () => near.disconnect();
}

export default { render };
