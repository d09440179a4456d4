// What a notebook keeps of its widgets, in JupyterLab and Notebook 7. As it is saved, each widget's output gets a
// current picture, and its page goes into the notebook's widget state, from which it opens again with no kernel.

const VIEW = "application/vnd.jupyter.widget-view+json";
const STATE = "application/vnd.jupyter.widget-state+json";
const KEEPER = Symbol.for("flyviz.keeper.1"); // each widget loads its own copy of this script

function keeperOf(manager) {
  const context = manager?.context;
  if (!context?.model?.sharedModel?.cells) return null;
  return (context[KEEPER] ??= newKeeper(context, manager));
}

function newKeeper(context, manager) {
  const links = new Map();
  let isSaving = false;
  let savedTooSoon = false;
  const allSettled = () => [...links.values()].every((link) => link.isSettled());

  // A save that began while some result was on its way is followed by another, but never overlapped by it.
  function saveAgainIfDue() {
    if (!savedTooSoon || isSaving || !allSettled()) return;
    savedTooSoon = false;
    context.save().catch(() => {}); // the notebook shows a failure itself
  }

  // Set through the shared document, an output changes without being drawn again, which would take the focus.
  function renewPictures() {
    for (const output of widgetOutputs(context)) {
      const data = output.get("data");
      const bundle = links.get(data[VIEW].model_id)?.kept.bundle;
      if (!bundle || bundle["text/html"] === data["text/html"]) continue;
      output.set("data", { ...data, ...bundle });
      context.model.dirty = true;
    }
  }

  context.saveState.connect((_, stage) => {
    isSaving = stage === "started";
    if (stage === "failed") savedTooSoon = false;
    if (!isSaving) return void setTimeout(saveAgainIfDue);
    renewPictures();
    keepPages(context, manager, links);
    savedTooSoon = !allSettled();
    for (const link of links.values()) link.catchUp();
  });

  return {
    links,
    session: context.sessionContext,
    pictureOf: (id) => widgetOutputs(context).map((output) => output.get("data")).find((data) => data[VIEW].model_id === id)?.["text/html"],
    edited: () => (context.model.dirty = true),
    caughtUp() {
      renewPictures();
      saveAgainIfDue();
    },
  };
}

function widgetOutputs(context) {
  const outputs = context.model.sharedModel.cells.flatMap((cell) => cell.youtputs?.toArray() ?? []);
  return outputs.filter((output) => output.get?.("data")?.[VIEW]);
}

// Keeps the widgets that some output shows, with any boxes that hold them. Those of earlier runs are dropped.
function keepPages(context, manager, links) {
  const isOurs = (model) => Boolean(model.state._anywidget_id?.startsWith("flyviz."));
  const shown = widgetOutputs(context).map((output) => output.get("data")[VIEW].model_id);
  const before = context.model.getMetadata("widgets")?.[STATE]?.state ?? {};
  const live = shown.every((id) => links.has(id)) ? {} : manager.get_state_sync({ drop_defaults: true }).state;

  function gather(id, found) {
    const model = found.has(id) ? null : (links.get(id)?.saved() ?? live[id] ?? before[id]);
    if (!model) return found;
    found.set(id, model);
    const references = () => [...JSON.stringify(model.state).matchAll(/(?:IPY_MODEL_|"model_id":")(\w+)/g)].map((match) => match[1]);
    for (const child of isOurs(model) ? [model.state._status.follower] : references()) gather(child, found);
    return found;
  }

  const state = Object.fromEntries(Object.entries(before).filter(([, model]) => !isOurs(model)));
  for (const id of shown) {
    const tree = gather(id, new Map());
    if ([...tree.values()].some(isOurs)) Object.assign(state, Object.fromEntries(tree));
  }
  if (Object.keys(state).length) context.model.setMetadata("widgets", { [STATE]: { version_major: 2, version_minor: 0, state } });
  else context.model.deleteMetadata("widgets");
}
