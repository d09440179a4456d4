// Turns clicks and keys into actions for Python.

const ARROWS = { ArrowUp: ["-1", "line"], ArrowDown: ["1", "line"], ArrowLeft: ["-1", "wait"], ArrowRight: ["1", "wait"] };
const BIT_STEPS = { ArrowLeft: 1, ArrowRight: -1, ArrowUp: -32, ArrowDown: 32 };
const PROGRAM = "[data-program] > textarea";
const SAVE_PATIENCE_MS = 1000;

const newId = () => Math.random().toString(36).slice(2);

function listen(view) {
  const { root, link } = view;
  const on = (type, handle, capture) =>
    root.addEventListener(type, (event) => event.target.closest(".fv-widget") === root && handle(event, event.target), capture);

  on("click", (event, target) => {
    const control = target.closest("[data-do]:not(input, select, textarea), [data-copy]");
    if (!target.closest(".fv-offer")) closeOffer(root);
    if (control) press(view, control);
    else if (target.matches(PROGRAM)) view.anchor = { node: target, top: event.clientY - 9, bottom: event.clientY + 9 };
    if (target.matches(PROGRAM) && target.selectionStart === target.selectionEnd) askAboutCaret(target, link.act);
  });

  // A run of typing is one edit. It ends when the box is left, or all its text is typed over.
  on("beforeinput", (_, box) => {
    const replacesAll = box.value && box.selectionEnd - box.selectionStart === box.value.length;
    if (view.typing?.box !== box || replacesAll) view.typing = { box, id: newId(), from: box.value };
  });
  on("focusout", (_, target) => view.typing?.box === target && view.endTyping());

  on("input", async (_, control) => {
    if (!control.dataset.do) return;
    if (control.type === "file") {
      for (const file of [...control.files]) link.act({ ...control.dataset, file: file.name, value: await file.text() });
      control.value = ""; // so that the same file can be chosen again
      return;
    }
    const typing = view.typing?.box === control ? view.typing.id : "";
    link.act({ ...control.dataset, value: control.value, typing }, { draft: controlKey(control) });
    if (control.closest(".fv-editor-box")) paintEditor(control.parentNode);
  });

  on("keydown", (event, target) => {
    if (event.key === "Escape" && !dismiss(view, target)) return; // then it is the notebook's
    event.stopPropagation(); // to JupyterLab, "d d" deletes the cell
    if (event.key === "Escape" || shortcut(view, event, target) || moveOrPress(view, event, target)) event.preventDefault();
  });

  const light = lighter(root);
  on("scroll", (_, target) => target.matches(".fv-editor-box > textarea") && paintEditor(target.parentNode), true);
  on("mousemove", (event, target) => target.matches(PROGRAM) && light(null, Math.floor((event.offsetY + target.scrollTop) / LINE_HEIGHT) + 1));
  on("keyup", (_, target) => target.matches(PROGRAM) && light(null, caretOf(target).line));
  on("mouseover", (_, target) => target.matches(PROGRAM) || light(target));
  on("focusin", (_, target) => light(target));
  root.addEventListener("mouseleave", () => light(null));
}

function press(view, control) {
  const { root, link } = view;
  const { top, bottom } = control.getBoundingClientRect();
  if (control.dataset.copy !== undefined) return copy(root, control, control.dataset.copy);
  if (control.dataset.do === "python") return copyPython(view, control);
  if (!control.closest(".fv-floating")) view.anchor = { node: control, top, bottom };
  view.expects = link.act({ ...control.dataset }, { onReply: (reply) => download(reply.file_name, reply.text) });
}

function copyPython({ root, link }, button) {
  const give = (text) => copy(root, button, text, { show: true });
  if (link.kernel === "live") link.act({ do: "python" }, { onReply: (reply) => give(reply.text) });
  else if (link.kept.python) give(link.kept.python);
  else offer(root, "", "Only a running kernel can write this widget's Python. Run its cell again.");
}

// Returns whether Escape had something of the widget's own to close or leave.
function dismiss({ root, link, regions }, target) {
  if (closeOffer(root)) return true;
  const open = root.querySelector(":scope > :not(.fv-below) [data-dismiss]");
  if (open) link.act({ do: open.dataset.dismiss });
  else if (target.matches(PROGRAM)) regions.editor.querySelector("button").focus();
  return Boolean(open) || target.matches(PROGRAM);
}

function shortcut(view, event, target) {
  if (!(event.ctrlKey || event.metaKey) || event.altKey) return false;
  const key = event.key.toLowerCase();
  if (key === "s") {
    // The notebook hears no key from inside a widget, so it is given this one again, once the picture is current.
    const again = new KeyboardEvent("keydown", event);
    view.link.settled(SAVE_PATIENCE_MS).then(() => view.root.closest(".fv-widget:not(.fv-widget *)").parentNode.dispatchEvent(again));
    return true;
  }
  if (key !== "z" && key !== "y") return false;
  const isUndo = key === "z" && !event.shiftKey;
  const { typing } = view;
  const boxHasHistory = typing?.box === target && !(isUndo && target.value === typing.from);
  if (boxHasHistory) return false;
  view.endTyping();
  view.link.act({ do: isUndo ? "undo" : "redo" });
  return true;
}

function moveOrPress(view, event, target) {
  if (target.matches(PROGRAM)) return editProgram(target, event, view.link.act);
  if (target.matches("input[data-do]:not([type=file])") && event.key === "Enter") {
    view.endTyping();
    view.regions.controls.querySelector(".fv-match")?.click();
  } else if (target.matches("[role=button]") && (event.key === "Enter" || event.key === " ")) {
    press(view, target);
  } else if (target.matches(".fv-bit") && event.key in BIT_STEPS) {
    view.root.querySelector(`[data-bit="${Number(target.dataset.bit) + BIT_STEPS[event.key]}"]`)?.focus();
  } else if (target.closest("[data-steps]") && event.key in ARROWS) {
    const [by, to] = ARROWS[event.key];
    view.link.act({ do: "step", by, to });
  } else {
    return false;
  }
  return true;
}
