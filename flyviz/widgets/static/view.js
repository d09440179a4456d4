// One view of a widget: its regions as Python drew them, under whatever has been typed and not yet heard.

const NOTICES = {
  live: "",
  silent: "Waiting for the kernel, which is busy or gone. Your text is kept.",
  gone: "The kernel is gone, so this widget no longer responds. Its text can still be copied, and “Copy as Python” gives a cell that brings it back.",
};
const LIVE_CONTROLS = "select, input[type=file], button[data-do]:not([data-do=python])";

function newView(model, link, el) {
  const status = () => model.get("_status");
  const root = element("div", el, { className: `fv fv-widget fv-${status().kind}`, id: `fv-${newId()}`, tabIndex: -1 });
  root.dataset.lmSuppressShortcuts = "true";
  const notice = element("div", root, { className: "fv-notice", role: "status" });
  const regions = Object.fromEntries(REGIONS.map((name) => [name, element("div", root, { className: `fv-${name}` })]));
  regions.problem.role = "alert";
  const below = element("div", root, { className: "fv-below" });
  const chosenLine = element("style", root);
  const own = (selector) => REGIONS.flatMap((name) => [...regions[name].querySelectorAll(selector)]);
  const near = new IntersectionObserver((seen) => seen.forEach((entry) => entry.isIntersecting && fill(entry.target)), { scrollMargin: "600px" });
  const resized = new ResizeObserver((boxes) => boxes.forEach((box) => box.target.isConnected && paintEditor(box.target)));
  const drawn = {};
  let followerView;

  const view = {
    root,
    link,
    regions,
    typing: null, // the run of keys in progress
    browsing: null, // the menu of actions that keys are going through
    hasDragged: false, // so the click that ends the drag is none
    anchor: null, // the last thing pressed, beside which a card opens
    expects: null, // the message whose result should be brought into view

    draw() {
      const hadFocus = root.contains(document.activeElement);
      const hadCard = regions.detail.querySelector(".fv-floating");
      const changed = REGIONS.filter((name) => drawn[name] !== link.region(name));
      for (const name of changed) patch(regions[name], (drawn[name] = link.region(name)));
      if (changed.includes("main")) watchLazyChunks();
      showValues(changed.includes("editor"));
      showKernel();
      if (drawn.line !== status().line || changed.includes("main") || changed.includes("extras")) showLine();
      if (drawn.follower !== status().follower) showFollower();
      if (changed.includes("detail")) showCard(hadCard);
      // Keys must never fall through to the notebook because the control that had them has gone.
      const focused = document.activeElement;
      if (hadFocus && (!root.contains(focused) || focused.disabled)) root.focus({ preventScroll: true });
    },

    endTyping() {
      view.typing = null;
      showValues(false);
    },

    close() {
      near.disconnect();
      resized.disconnect();
      followerView?.remove();
    },
  };

  function watchLazyChunks() {
    near.disconnect();
    for (const chunk of regions.main.querySelectorAll("[data-lazy]")) near.observe(chunk);
  }

  function showValues(editorChanged) {
    for (const menu of own("select")) {
      const value = link.drafts.get(controlKey(menu)) ?? menu.querySelector("[selected]")?.value ?? "";
      if (menu.value !== value && menu !== view.browsing) menu.value = value;
    }
    for (const box of own(TEXT_BOX)) {
      const text = link.drafts.get(controlKey(box)) ?? box.defaultValue;
      const isBeingTyped = view.typing?.box === box && view.typing.id === status().typing; // 0x10 must not turn into 16
      if (box.value === text || isBeingTyped) continue;
      replaceText(box, text);
      if (view.typing?.box === box) view.typing = null;
      editorChanged = true;
    }
    for (const box of editorChanged ? own(".fv-editor-box") : []) {
      resized.unobserve(box);
      resized.observe(box); // which paints it, once it has been laid out
    }
  }

  function showKernel() {
    root.toggleAttribute("data-stale", status().stale);
    root.toggleAttribute("data-busy", status().busy && link.kernel !== "gone");
    if (root.dataset.kernel !== link.kernel) notice.textContent = NOTICES[(root.dataset.kernel = link.kernel)];
    if (link.kernel !== "gone") return;
    for (const control of own(LIVE_CONTROLS)) control.disabled = true;
    for (const box of own(TEXT_BOX)) box.readOnly = true;
  }

  function showLine() {
    const line = (drawn.line = status().line);
    const pane = regions.main.querySelector("[data-steps]");
    if (!line || !pane) return;
    const rules = rulesForLine(root, line, status().has_bars);
    if (chosenLine.textContent !== rules) chosenLine.textContent = rules;
    reveal(pane, `data-line="${line}"`);
  }

  function showCard(hadCard) {
    const card = regions.detail.querySelector(".fv-floating");
    const opener = view.anchor?.node;
    if (!opener || !root.contains(document.activeElement) && document.activeElement !== document.body) return;
    if (card) placeCard(root, regions.detail, view.anchor);
    if (card && !opener.matches(PROGRAM)) card.querySelector("button").focus({ preventScroll: true });
    if (hadCard && !card && !root.contains(document.activeElement)) opener.focus({ preventScroll: true });
  }

  async function showFollower() {
    const id = (drawn.follower = status().follower);
    const wasAskedHere = view.expects === status().heard;
    followerView?.remove();
    below.replaceChildren();
    if (!id) return wasAskedHere && view.anchor?.node.closest(".fv-widget") === root && root.scrollIntoView({ block: "nearest" });
    const manager = model.widget_manager;
    const opened = await manager.create_view(await manager.get_model(id));
    if (drawn.follower !== id) return opened.remove();
    followerView = opened;
    const close = element("button", below, { type: "button", textContent: "Close what is below", disabled: link.kernel === "gone" });
    close.dataset.do = "close_follower";
    below.append(opened.el);
    if (wasAskedHere) whenLaidOut(opened.el, () => below.scrollIntoView({ block: "start" }));
  }

  listen(view);
  view.draw();
  whenLaidOut(root, showLine);
  root.dataset.ready = "true";
  return view;
}

export default () => {
  let link;
  return {
    initialize({ model }) {
      link = connect(model);
      return link.close;
    },
    render({ model, el }) {
      const view = newView(model, link, el);
      link.views.add(view);
      return () => {
        link.views.delete(view);
        view.close();
      };
    },
  };
};
