// The Timeline's keys and drags, and the light on the chosen line's bars.

const LISTING_KEYS = {
  ArrowUp: { do: "step", by: "-1", to: "line" },
  ArrowDown: { do: "step", by: "1", to: "line" },
  ArrowLeft: { do: "step", by: "-1", to: "wait" },
  ArrowRight: { do: "step", by: "1", to: "wait" },
  "Alt ArrowUp": { do: "move", by: "-1" },
  "Alt ArrowDown": { do: "move", by: "1" },
  "Alt Shift ArrowUp": { do: "furthest", by: "-1" },
  "Alt Shift ArrowDown": { do: "furthest", by: "1" },
  "+": { do: "count_on", by: "1" },
  "=": { do: "count_on", by: "1" },
  "-": { do: "count_on", by: "-1" },
  Delete: { do: "delete" },
  Backspace: { do: "delete" },
};
const TIME_KEYS = {
  ArrowLeft: { do: "pan", by: "-0.25" },
  ArrowRight: { do: "pan", by: "0.25" },
  "+": { do: "zoom", by: "2" },
  "=": { do: "zoom", by: "2" },
  "-": { do: "zoom", by: "0.5" },
};
const LEAST_DRAG = 4;
const SCROLLING_EDGE = 24;
const WHEEL_PAUSE_MS = 60;

function timelineKey(view, event, target) {
  if (event.ctrlKey || event.metaKey) return false;
  const name = event.altKey ? `Alt ${event.shiftKey ? "Shift " : ""}${event.key}` : event.key;
  const inListing = target.closest("[data-steps]") || (event.altKey && target.matches(".fv-tools button"));
  const action = inListing ? LISTING_KEYS[name] : target.closest("[data-pans]") && TIME_KEYS[name];
  if (action) view.link.act(action);
  return Boolean(action);
}

function rulesForLine(root, line, hasBars) {
  const listing = `#${root.id} > .fv-main`;
  const rules = `${listing} .fv-row[data-line="${line}"] { background: ${LIT}; }
    #${root.id} > .fv-extras rect[data-line="${line}"] { stroke: var(--accent); stroke-width: 2; }`;
  if (!hasBars) return rules;
  return `${rules} ${listing} path[data-of] { opacity: .4; }
    ${listing} path[data-of~="${line}"] { opacity: 1; stroke-width: 2.5; }`;
}

// Follows the pointer until it is let go. Escape gives the drag up, and a short one is a click.
function drag(view, start, { move, end }) {
  const over = new AbortController();
  const options = { signal: over.signal, capture: true };
  const finish = (event) => {
    over.abort();
    if (view.hasDragged) end(event.type === "pointerup" ? event : null);
    setTimeout(() => (view.hasDragged = false));
  };
  const follow = (event) => {
    view.hasDragged ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > LEAST_DRAG;
    if (view.hasDragged) move(event);
  };
  addEventListener("pointermove", follow, options);
  addEventListener("pointerup", finish, options);
  addEventListener("pointercancel", finish, options);
  addEventListener("keydown", (event) => event.key === "Escape" && (event.stopPropagation(), finish(event)), options);
}

function dragRow(view, start, row) {
  const pane = row.closest("[data-steps]");
  let onto, y, scroller;
  function aim() {
    const { top, bottom, left } = pane.getBoundingClientRect();
    const inside = Math.min(Math.max(y, top + SCROLLING_EDGE), top + pane.clientHeight - 2);
    if (y < top + SCROLLING_EDGE) pane.scrollTop += (y - top - SCROLLING_EDGE) / 3;
    if (y > bottom - SCROLLING_EDGE / 2) pane.scrollTop += (y - bottom + SCROLLING_EDGE / 2) / 3;
    const under = document.elementFromPoint(left + pane.clientWidth - 4, inside)?.closest(".fv-row[data-line]");
    if (!under || !pane.contains(under)) return;
    onto?.removeAttribute("data-drop");
    onto = under;
    const box = under.getBoundingClientRect();
    onto.dataset.drop = inside < box.top + box.height / 2 ? "before" : "after";
  }
  drag(view, start, {
    move(event) {
      y = event.clientY;
      scroller ??= setInterval(aim, 30);
      aim();
    },
    end(event) {
      clearInterval(scroller);
      if (event && onto) view.link.act({ do: "drop", line: row.dataset.line, side: onto.dataset.drop, onto: onto.dataset.line });
      onto?.removeAttribute("data-drop");
    },
  });
}

function plotOf(picture) {
  const { left, width } = picture.firstChild.getBoundingClientRect();
  return { left: left + width * picture.dataset.left, width: width * picture.dataset.width };
}

function dragTime(view, start, picture) {
  const { width } = plotOf(picture);
  drag(view, start, {
    move: (event) => (picture.firstChild.style.translate = `${event.clientX - start.clientX}px`),
    end(event) {
      picture.firstChild.style.translate = "";
      if (event) view.link.act({ do: "pan", by: String((start.clientX - event.clientX) / width) });
    },
  });
}

function listenForDrags(view, on) {
  on("pointerdown", (event, target) => {
    if (event.button || view.link.kernel === "gone") return;
    if (target.matches("[data-steps] .fv-row[data-line] > u")) dragRow(view, event, target.parentNode);
    else if (target.closest("[data-pans] svg")) dragTime(view, event, target.closest("[data-pans]"));
  });

  // A turn of the wheel is many events, which are sent as one.
  let factor = 1;
  let pause;
  on("wheel", (event, target) => {
    const picture = target.closest("[data-pans]");
    if (!picture || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    const { left, width } = plotOf(picture);
    const about = Math.min(Math.max((event.clientX - left) / width, 0), 1);
    factor = Math.min(Math.max(factor * 2 ** (-event.deltaY / 200), 1 / 64), 64);
    clearTimeout(pause);
    pause = setTimeout(() => {
      view.link.act({ do: "zoom", by: String(factor), about: String(about) });
      factor = 1;
    }, WHEEL_PAUSE_MS);
  });
}
