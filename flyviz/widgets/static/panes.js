// Where the eye goes: what hovering lights, and bringing things into view.

const LIT = "color-mix(in srgb, #2a86d1 24%, transparent)";
const STATUS_BAR = 32;
const HOST_TOOLBARS = 96;
const SMALLEST_CARD = 200;

// Scrolls a pane, and never the page, to the first row with this attribute.
function reveal(pane, attribute) {
  const holds = (chunk) => (chunk.hasAttribute("data-lazy") ? chunk.firstChild.data.includes(attribute) : chunk.querySelector(`[${attribute}]`));
  const chunk = [...pane.querySelectorAll(":scope > .fv-chunk")].find(holds);
  if (!chunk) return;
  fill(chunk);
  const top = chunk.offsetTop + chunk.querySelector(`[${attribute}]`).offsetTop;
  if (top < pane.scrollTop + 18 || top > pane.scrollTop + pane.clientHeight - 18) pane.scrollTop = top - pane.clientHeight / 3;
}

// Hovering lights a field's every piece, or a source line's lines in every pane.
function lighter(root) {
  const style = element("style", root);
  const scope = `#${root.id} > :not(.fv-below)`;
  function rulesFor(origin, field) {
    if (origin) return `${scope} [data-from="${origin}"] { background: ${LIT}; }`;
    if (!field) return "";
    return `${scope} g[data-field="${field}"] > rect:first-of-type { fill-opacity: .55; }
      ${scope} span[data-field="${field}"] { outline: 2px solid var(--c); outline-offset: -1px; }`;
  }
  return (node, origin = node?.closest("[data-from]")?.dataset.from) => {
    const rules = rulesFor(origin, node?.closest("[data-field]")?.dataset.field);
    if (rules === style.textContent) return;
    style.textContent = rules;
    if (!origin) return;
    for (const pane of root.querySelectorAll("[data-pane]")) if (!pane.contains(node)) reveal(pane, `data-from="${origin}"`);
  };
}

// Puts a card above or below the place that was clicked, on the side where more of it can be seen.
function placeCard(root, holder, anchor) {
  const around = root.getBoundingClientRect();
  const above = anchor.top - Math.max(around.top, HOST_TOOLBARS) - 8;
  const below = Math.min(around.bottom, innerHeight - STATUS_BAR) - anchor.bottom - 8;
  holder.style.setProperty("--room", `${Math.max(above, below, SMALLEST_CARD)}px`);
  const top = below >= Math.min(above, holder.offsetHeight) ? anchor.bottom + 4 : anchor.top - 4 - holder.offsetHeight;
  holder.style.top = `${Math.max(top - around.top, 0)}px`;
}

// Calls back once a node has been laid out, which in a notebook may be long after it is made.
function whenLaidOut(node, callback) {
  const observer = new ResizeObserver(() => {
    if (!node.clientHeight) return;
    observer.disconnect();
    callback();
  });
  observer.observe(node);
}
