// Text on its way out of the page: to the clipboard, or to a file.

const TOAST_MS = 1500;
const REFUSAL_MS = 4000;

// A lab machine that is reached over plain http has no navigator.clipboard.
async function writeClipboard(text) {
  if (navigator.clipboard && (await navigator.clipboard.writeText(text).then(() => true, () => false))) return true;
  let written = false;
  const supply = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
    event.stopImmediatePropagation();
    written = true;
  };
  window.addEventListener("copy", supply, true);
  document.execCommand("copy");
  window.removeEventListener("copy", supply, true);
  return written;
}

function toast(root, button, words, { refused = false } = {}) {
  root.querySelector(":scope > .fv-toast")?.remove();
  const [around, at] = [root.getBoundingClientRect(), button.getBoundingClientRect()];
  const note = element("div", root, { className: refused ? "fv-toast fv-refused" : "fv-toast", role: "status", textContent: words });
  note.style.cssText = `top:${at.top - around.top}px;min-width:${at.width}px;height:${at.height}px`;
  note.style.left = `${Math.min(at.left - around.left, around.width - note.offsetWidth)}px`;
  setTimeout(() => note.remove(), refused ? REFUSAL_MS : TOAST_MS);
}

// Shows text all selected, to be read, or copied by hand.
function offer(root, text, words) {
  root.querySelector(":scope > .fv-offer")?.remove();
  const panel = element("div", root, { className: "fv-offer", role: "dialog", ariaLabel: words });
  const bar = element("div", panel, { className: "fv-bar" });
  element("span", bar, { textContent: words });
  element("button", bar, { type: "button", textContent: "Close", onclick: () => closeOffer(root) });
  const box = element("textarea", panel, { readOnly: true, value: text, wrap: "off", ariaLabel: "Text to copy" });
  box.rows = Math.min(text.split("\n").length + 1, 12);
  box.focus();
  box.select();
  box.scrollTo(0, 0);
}

function closeOffer(root) {
  const panel = root.querySelector(":scope > .fv-offer");
  if (panel?.contains(document.activeElement)) root.focus({ preventScroll: true });
  panel?.remove();
  return Boolean(panel);
}

async function copy(root, button, text, { show = false } = {}) {
  const written = await writeClipboard(text);
  if (written) toast(root, button, "✓ Copied");
  if (!written) offer(root, text, "The browser would not copy this. Press Ctrl+C.");
  else if (show) offer(root, text, "Copied. Paste it into a cell to keep this widget, or send it to someone.");
}

function download(name, parts) {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(new Blob(parts)) });
  link.click();
  URL.revokeObjectURL(link.href);
}
