// The Explorer's source: findings marked at their lines, and the way back to a line from what it became.

function markRow(row, [severity, sign, message]) {
  row.classList.add("fv-marked", `fv-${severity}`);
  row.firstChild.prepend(sign);
  element("small", row, { textContent: message.replaceAll("`", "") });
}

function scrollToLine(area, line) {
  const top = (line - 1) * LINE_HEIGHT;
  if (top < area.scrollTop || top > area.scrollTop + area.clientHeight - LINE_HEIGHT) area.scrollTop = top - area.clientHeight / 3;
}

function putCaretAt(area, line) {
  const start = area.value.split("\n", line - 1).reduce((length, text) => length + text.length + 1, 0);
  area.focus({ preventScroll: true });
  area.setSelectionRange(start, start);
}

// Lines of other files are in a pane, which hovering already scrolls. The editor stays put while it is being typed in.
function listenForOrigins(view, on) {
  function follow(target, isAsked) {
    const line = Number(target.closest(".fv-main [data-from]")?.dataset.from);
    const area = view.regions.editor.querySelector(PROGRAM);
    if (!line || !area || (area === document.activeElement && !isAsked)) return;
    if (isAsked && target.matches("button")) putCaretAt(area, line);
    scrollToLine(area, line);
  }
  on("mouseover", (_, target) => follow(target, false));
  on("click", (_, target) => follow(target, true));
}
