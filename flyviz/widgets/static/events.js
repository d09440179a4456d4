// Turns clicks and keys into actions for Python.

const BIT_STEPS = { ArrowLeft: 1, ArrowRight: -1, ArrowUp: -32, ArrowDown: 32 };
const PROGRAM = "[data-program] > textarea";
const ONE_LINE_BOX = "input[data-do]:not([type=file]), .fv-wrapping";
const ACTION_MENU = "select.fv-actions";
const BROWSING_KEY = /^(Arrow.*|Page.*|Home|End|\S)$/;
const NATIVE_HISTORY = { historyUndo: "undo", historyRedo: "redo" };
const SAVE_PATIENCE_MS = 1000;

const newId = () => Math.random().toString(36).slice(2);

function listen(view) {
  const { root, link } = view;
  const on = (type, handle, capture) =>
    root.addEventListener(type, (event) => event.target.closest(".fv-widget") === root && handle(event, event.target), capture);

  listenForDrags(view, on);
  listenForOrigins(view, on);
  on("click", (event, target) => {
    if (view.hasDragged) return;
    const control = target.closest("[data-do]:not(input, select, textarea), [data-copy]");
    if (!target.closest(".fv-offer")) closeOffer(root);
    if (control?.dataset.do === "run" && event.detail > 1) return; // the first click's run may be over already
    if (control) press(view, control);
    else if (target.matches(PROGRAM)) view.anchor = { node: target, top: event.clientY - 9, bottom: event.clientY + 9 };
    if (target.matches(PROGRAM) && target.selectionStart === target.selectionEnd) askAboutCaret(target, link.act);
  });

  // A run of typing is one edit. It ends when the box is left, or all its text is typed over.
  // In a program it also ends with its line, and where typing turns to deleting or pasting.
  on("beforeinput", (event, box) => {
    const kind = event.inputType;
    if (kind in NATIVE_HISTORY) {
      event.preventDefault(); // it came from the browser's menu
      return travel(view, NATIVE_HISTORY[kind]);
    }
    const replacesAll = box.value && box.selectionEnd - box.selectionStart === box.value.length;
    const turns = box.matches(PROGRAM) && view.typing?.kind !== kind;
    if (view.typing?.box !== box || replacesAll || turns) view.typing = { box, id: newId(), kind };
  });
  on("pointerdown", () => stopBrowsing(view));
  on("focusout", (_, target) => {
    if (view.typing?.box === target) view.endTyping();
    stopBrowsing(view);
  });

  on("input", (_, control) => {
    if (!control.dataset.do || control === view.browsing) return;
    if (control.type === "file") return openFiles(view, control);
    const typing = view.typing?.box === control ? view.typing.id : "";
    link.act({ ...control.dataset, value: control.value, typing }, { draft: controlKey(control) });
    if (control.closest(".fv-editor-box")) paintEditor(control.parentNode);
  });

  on("keydown", (event, target) => {
    if (event.key === "Escape" && !dismiss(view, target)) return; // then it is the notebook's
    event.stopPropagation(); // to JupyterLab, "d d" deletes the cell
    if (event.key === "Escape" || shortcut(view, event) || moveOrPress(view, event, target)) event.preventDefault();
  });

  const light = lighter(root);
  on("scroll", (_, target) => target.matches(".fv-editor-box > textarea") && paintEditor(target.parentNode), true);
  on("mousemove", (event, target) => target.matches(PROGRAM) && light(null, Math.floor((event.offsetY + target.scrollTop) / LINE_HEIGHT) + 1));
  on("keyup", (_, target) => target.matches(PROGRAM) && light(null, caretOf(target).line));
  on("mouseover", (_, target) => target.matches(PROGRAM) || light(target));
  on("focusin", (_, target) => light(target));
  root.addEventListener("mouseleave", () => light(null));
}

async function openFiles({ root, link }, chooser) {
  const [action, files] = [{ ...chooser.dataset }, [...chooser.files]];
  chooser.value = ""; // so that the same file can be chosen again
  if (files.length) toast(root, chooser, "Opening…");
  for (const file of files) await link.upload(action, file);
}

function press(view, control) {
  const { link } = view;
  const { top, bottom } = control.getBoundingClientRect();
  if (control.ariaDisabled === "true" && control.dataset.do !== "stop") return; // Python may not have drawn its run yet
  if (control.dataset.copy !== undefined) return copyResult(view, control);
  if (control.dataset.do === "python") return copyPython(view, control);
  if (!control.closest(".fv-floating")) view.anchor = { node: control, top, bottom };
  view.expects = link.act({ ...control.dataset }, { onReply: (reply, buffers) => download(reply.file_name, buffers) });
}

// The button's text is right only once Python has drawn it for all that was typed.
async function copyResult({ root, link, regions }, pressed) {
  const label = pressed.textContent;
  const obstacle = await link.whyOutOfDate();
  const button = [...regions.detail.querySelectorAll("[data-copy]")].find((button) => button.textContent === label);
  if (button && !obstacle) copy(root, button, button.dataset.copy);
  else toast(root, button ?? regions.detail.firstChild, `✖ Not copied: ${obstacle || "there is no code"}`, { refused: true });
}

function copyPython({ root, link }, button) {
  const give = (text) => copy(root, button, text, { show: true });
  if (link.kernel === "live") link.act({ do: "python" }, { onReply: (reply) => give(reply.text) });
  else if (link.kept.python) give(link.kept.python);
  else offer(root, "", "Only a running kernel can write this widget's Python. Run its cell again.");
}

// Returns whether Escape had something of the widget's own to close or leave.
function dismiss(view, target) {
  const { root, link } = view;
  if (stopBrowsing(view) || closeOffer(root)) return true;
  const open = root.querySelector(":scope > :not(.fv-below) [data-dismiss]");
  if (open) link.act({ do: open.dataset.dismiss });
  else if (target.matches(PROGRAM)) target.parentNode.focus();
  return Boolean(open) || target.matches(PROGRAM);
}

function shortcut(view, event) {
  if (!(event.ctrlKey || event.metaKey) || event.altKey) return false;
  const key = event.key.toLowerCase();
  if (key === "s") {
    // The notebook hears no key from inside a widget, so it is given this one again, once the picture is current.
    const again = new KeyboardEvent("keydown", event);
    view.link.settled(SAVE_PATIENCE_MS).then(() => view.root.closest(".fv-widget:not(.fv-widget *)").parentNode.dispatchEvent(again));
    return true;
  }
  if (key !== "z" && key !== "y") return false;
  travel(view, key === "z" && !event.shiftKey ? "undo" : "redo");
  return true;
}

// A box's own history is never used: it knows nothing of the text that Python has put there.
function travel(view, direction) {
  view.endTyping();
  view.link.act({ do: direction });
}

// A closed menu takes each option that a key passes over as chosen, so one of actions waits for Enter.
function browse(view, event, menu) {
  if (BROWSING_KEY.test(event.key) && !event.altKey) view.browsing = menu;
  else if (event.key === " " || event.key === "F4" || event.altKey) stopBrowsing(view); // its list opens
  if (event.key !== "Enter" || view.browsing !== menu) return false;
  view.browsing = null;
  if (menu.value) menu.dispatchEvent(new Event("input", { bubbles: true }));
  return true;
}

function stopBrowsing(view) {
  const menu = view.browsing;
  view.browsing = null;
  if (menu) menu.value = "";
  return Boolean(menu);
}

function moveOrPress(view, event, target) {
  if (target.matches(PROGRAM) && event.key === "Enter") view.endTyping();
  if (target.matches(PROGRAM)) return editProgram(target, event, view.link.act);
  if (target.matches(ACTION_MENU)) return browse(view, event, target);
  const endsTyping = target.matches(ONE_LINE_BOX) || (event.shiftKey && target.matches("[data-enter] textarea"));
  if (endsTyping && event.key === "Enter") {
    view.endTyping();
    if (target.dataset.do === "search") view.link.act({ do: "first_match" });
    if (target.closest("[data-enter]")) view.link.act({ do: target.closest("[data-enter]").dataset.enter });
  } else if (target.matches("[data-program]") && event.key === "Enter") {
    target.lastChild.focus();
  } else if (target.matches("[data-program]") && event.key === "Tab" && !event.shiftKey) {
    view.regions.editor.querySelector("[data-program] ~ * :is(input, button)").focus(); // past the textarea, which would keep the key
  } else if (target.matches("[role=button]") && (event.key === "Enter" || event.key === " ")) {
    press(view, target);
  } else if (target.matches(".fv-bit") && event.key in BIT_STEPS) {
    view.root.querySelector(`[data-bit="${Number(target.dataset.bit) + BIT_STEPS[event.key]}"]`)?.focus();
  } else {
    return timelineKey(view, event, target);
  }
  return true;
}
