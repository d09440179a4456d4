// The editor: a transparent textarea, for native selection, over the coloured lines in view.

const LINE_HEIGHT = 18;
const MAX_COLOURED = 2000;

function paintEditor(box) {
  const [lines, area] = box.children;
  const { pattern, kinds, errorLine } = box.dataset;
  const first = Math.floor(area.scrollTop / LINE_HEIGHT);
  const last = first + Math.ceil((box.clientHeight || 200) / LINE_HEIGHT) + 1;
  const classes = ["", ...kinds.split(" ").map((kind) => `fv-${kind}`)];
  const remarks = JSON.parse(box.dataset.remarks);
  const fresh = new DocumentFragment();
  area.value.split("\n", last).slice(first).forEach((text, place) => {
    const number = first + place + 1;
    const isFaulty = number === Number(errorLine);
    const row = element("div", fresh, { className: isFaulty ? "fv-row fv-faulty" : "fv-row" });
    row.dataset.from = number;
    element("u", row, { textContent: isFaulty ? `✖${number}` : number });
    const parts = pattern && text.length < MAX_COLOURED ? text.split(new RegExp(pattern)) : [text];
    parts.forEach((part, n) => part && element("i", row, { textContent: part, className: classes[n % classes.length] }));
    if (remarks[number] && !isFaulty) markRow(row, remarks[number]);
  });
  lines.style.transform = `translate(${-area.scrollLeft}px, ${first * LINE_HEIGHT - area.scrollTop}px)`;
  morphChildren(lines, fresh);
}

// Leaves the caret at the end of what changed.
function replaceText(box, text) {
  const old = box.value;
  let [head, tail] = [0, 0];
  while (head < old.length && old[head] === text[head]) head++;
  while (head + tail < Math.min(old.length, text.length) && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  box.value = text;
  if (box !== document.activeElement) return;
  box.setSelectionRange(text.length - tail, text.length - tail);
  const top = (caretOf(box).line - 1) * LINE_HEIGHT;
  box.scrollTop = Math.min(top, Math.max(box.scrollTop, top + LINE_HEIGHT - box.clientHeight));
}

function caretOf(area) {
  const before = area.value.slice(0, area.selectionStart).split("\n");
  return { line: before.length, column: before.at(-1).length + 1, text: before.at(-1) };
}

// Unlike setting the value, this is heard as typing, and scrolls to the caret.
const type = (text) => document.execCommand("insertText", false, text);

function indent(area, outward) {
  if (area.selectionStart === area.selectionEnd && !outward) return type("    ");
  const start = area.selectionStart - caretOf(area).text.length;
  area.selectionStart = start;
  const block = area.value.slice(start, area.selectionEnd);
  const moved = outward ? block.replace(/^ {1,4}/gm, "") : block.replace(/^(?=.)/gm, "    ");
  if (moved !== block) type(moved);
  area.selectionStart = start;
}

function askAboutCaret(area, act) {
  const { line, column } = caretOf(area);
  act({ do: "caret", line, column });
}

// Returns whether the key was one of a program's editor.
function editProgram(area, event, act) {
  if (area.readOnly) return false;
  if (event.key === "Tab") indent(area, event.shiftKey);
  else if (event.key !== "Enter") return false;
  else if (event.shiftKey) act({ do: "run" });
  else if (event.altKey) askAboutCaret(area, act);
  else type(`\n${caretOf(area).text.match(/^\s*/)[0]}`);
  return true;
}
