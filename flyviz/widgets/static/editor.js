// The Explorer's editor: a transparent textarea, for native undo and selection, over the coloured lines in view.

const LINE_HEIGHT = 18;
const PAUSE_MS = 15; // lets a burst of keys become one edit

function editor(box, follow, send, light) {
  box.className = "fv-editor-box";
  const lines = element("div", box, { className: "fv-editor", ariaHidden: "true" });
  const area = element("textarea", box, { spellcheck: false, wrap: "off", ariaLabel: "Snippet. Escape leaves the editor." });
  let marks = {};
  let pause;

  function colour(row, text) {
    const parts = marks.pattern ? text.split(new RegExp(marks.pattern)) : [text];
    parts.forEach((part, n) => part && element("i", row, { textContent: part, className: n % 6 ? `fv-${marks.kinds[(n % 6) - 1]}` : "" }));
  }

  function paint() {
    const first = Math.floor(area.scrollTop / LINE_HEIGHT);
    lines.replaceChildren();
    area.value.split("\n").slice(first, first + Math.ceil((box.clientHeight || 200) / LINE_HEIGHT) + 1).forEach((text, n) => {
      const number = first + n + 1;
      const row = element("div", lines, { className: `fv-row ${number === marks.error_line ? "fv-faulty" : ""}` });
      row.dataset.from = number;
      element("u", row, { textContent: number === marks.error_line ? `✖${number}` : number });
      colour(row, text.slice(0, 2000));
    });
    lines.style.transform = `translate(${-area.scrollLeft}px, ${first * LINE_HEIGHT - area.scrollTop}px)`;
  }

  function caret() {
    const before = area.value.slice(0, area.selectionStart).split("\n");
    return { line: before.length, column: before.at(-1).length + 1, text: before.at(-1) };
  }

  // Unlike setting the value, this keeps the undo history.
  const type = (text) => document.execCommand("insertText", false, text);

  function indent(outward) {
    if (area.selectionStart === area.selectionEnd && !outward) return type("    ");
    const start = area.selectionStart - caret().text.length;
    area.selectionStart = start;
    const block = area.value.slice(start, area.selectionEnd);
    const moved = outward ? block.replace(/^ {1,4}/gm, "") : block.replace(/^(?=.)/gm, "    ");
    if (moved !== block) type(moved);
    area.selectionStart = start;
  }

  function submit(run) {
    clearTimeout(pause);
    send({ do: "edit", value: area.value, run });
  }

  area.addEventListener("keydown", (event) => {
    if (event.key === "Tab") indent(event.shiftKey);
    else if (event.key === "Enter" && event.shiftKey) submit(true);
    else if (event.key === "Enter" && event.altKey) send({ do: "caret", line: caret().line, column: caret().column });
    else if (event.key === "Enter") type(`\n${caret().text.match(/^\s*/)[0]}`);
    else if (event.key === "Escape") return void (event.stopPropagation(), box.parentNode.querySelector("[data-pane], button").focus());
    else return;
    event.preventDefault();
  });
  area.addEventListener("input", () => {
    paint();
    clearTimeout(pause);
    pause = setTimeout(submit, PAUSE_MS, false);
  });
  area.addEventListener("scroll", paint);
  area.addEventListener("click", () => send({ do: "caret", line: caret().line, column: caret().column }));
  area.addEventListener("mousemove", (event) => light(null, Math.floor((event.offsetY + area.scrollTop) / LINE_HEIGHT) + 1));
  area.addEventListener("keyup", () => light(null, caret().line));
  new ResizeObserver(paint).observe(box);

  follow("_marks", (given) => ((marks = given), paint()));
  follow("_editor", ({ text }) => {
    if (text === area.value) return;
    // An example chosen from the page replaces the text by typing, so that undo brings the user's back.
    const byPage = box.parentNode.contains(document.activeElement) && area.value;
    if (byPage) (area.focus(), area.select(), type(text), clearTimeout(pause));
    else area.value = text;
    area.setSelectionRange(0, 0);
    area.scrollTop = 0;
    paint();
  });
}
