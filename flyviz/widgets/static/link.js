// One widget's line to its kernel, shared by all its views: what has been sent and not yet heard, whether the kernel
// is still there, and the picture and Python that a saved notebook keeps.

const REGIONS = ["controls", "menu", "editor", "problem", "main", "detail", "extras"];
const SAVED = ["_anywidget_id", "_esm", "_css", "_status"];
const QUIET_MS = 120;
const SILENCE_MS = 2500;
const PART_LENGTH = 1 << 20; // the server drops a message of over 10 MiB
const MAX_UPLOAD_GIB = 1; // as for load_study: a file chosen by mistake must not take all of the kernel's memory
const MAX_SAVED_PAGE = 120_000; // a larger result is saved as its picture
const ENDED = ["starting", "restarting", "autorestarting", "terminating", "dead"];

async function until(holds, patience) {
  const end = Date.now() + patience;
  while (!holds() && Date.now() < end) await new Promise((resume) => setTimeout(resume, 15));
}

function connect(model) {
  const status = () => model.get("_status");
  const keeper = keeperOf(model.widget_manager);
  const unheard = []; // messages, oldest first
  let asking; // the id of the newest request for the picture, while that is behind the page
  let quiet, silence;
  let isBehind = false;

  const link = {
    kernel: "live", // or "silent", or "gone"
    drafts: new Map(Object.entries(model.get("_drafts") ?? {})), // what is in a control, that Python has not heard
    kept: { python: model.get("_python") },
    views: new Set(),

    // Returns the message's id. Only the view that asked gets the reply.
    act(action, { draft, onReply, id = newId() } = {}) {
      if (link.kernel === "gone") return null;
      if (draft) link.drafts.set(draft, action.value);
      if (draft) keeper?.edited();
      unheard.push({ id, draft, onReply });
      if (action.value?.length > PART_LENGTH) {
        for (let at = 0; at < action.value.length; at += PART_LENGTH) model.send({ do: "part", id, value: action.value.slice(at, at + PART_LENGTH) });
        action = { ...action, value: "" };
      }
      model.send({ ...action, id });
      silence ??= setTimeout(setKernel, SILENCE_MS, "silent");
      return id;
    },

    async upload(action, file) {
      const id = newId();
      let failure = "";
      try {
        if (file.size > MAX_UPLOAD_GIB * 2 ** 30) throw new Error(`it is over ${MAX_UPLOAD_GIB} GiB.`);
        for (let at = 0; at < file.size; at += PART_LENGTH) {
          model.send({ do: "part", id }, undefined, [await file.slice(at, at + PART_LENGTH).arrayBuffer()]);
        }
      } catch (error) {
        failure = error.message;
      }
      link.act({ ...action, file: file.name, value: "", failure }, { id });
    },

    catchUp() {
      clearTimeout(quiet);
      if (isBehind && !asking && link.kernel !== "gone") model.send({ do: "keep", id: (asking = newId()) });
    },

    fallBehind() {
      isBehind = true;
      asking = null;
      clearTimeout(quiet);
      quiet = setTimeout(link.catchUp, QUIET_MS);
      for (const other of keeper?.links.values() ?? []) if (other.follower() === status().id) other.fallBehind();
    },

    follower: () => status().follower,
    isSettled: () => link.kernel === "gone" || !(isBehind || unheard.length || status().busy),

    settled: (patience) => until(() => (link.catchUp(), link.isSettled()), patience),

    // Why the page's result is not that of its controls, once the kernel has had time to answer; "" if it is.
    async whyOutOfDate() {
      const isHeard = () => (link.kernel === "gone" ? !link.drafts.size : !unheard.length);
      if (link.kernel === "live") await until(isHeard, SILENCE_MS);
      if (!isHeard()) return "the kernel has not heard your edit";
      return status().stale || status().faulty ? "your input has an error" : "";
    },

    region: (name) => model.get(name) ?? keeper?.pictureOf(status().id) ?? "",

    // Any version of anywidget may open it.
    saved() {
      const state = Object.fromEntries([...SAVED, ...REGIONS].map((name) => [name, model.get(name)]));
      const picture = link.kept.bundle?.["text/html"];
      if (picture && state.main.length + state.extras.length > MAX_SAVED_PAGE) {
        const isInAnOutput = keeper.pictureOf(status().id) === picture;
        Object.assign(state, { main: isInAnOutput ? null : picture, detail: "", extras: "" });
      }
      Object.assign(state, { _drafts: Object.fromEntries(link.drafts), _python: link.kept.python ?? "" });
      Object.assign(state, { _view_name: "AnyView", _view_module: "anywidget", _view_module_version: "*" });
      return { model_name: "AnyModel", model_module: "anywidget", model_module_version: "*", state };
    },
  };

  function setKernel(kernel) {
    if (link.kernel === "gone" || link.kernel === kernel) return;
    link.kernel = kernel;
    for (const view of link.views) view.draw();
  }

  model.on("change", () => {
    const heard = unheard.splice(0, unheard.findIndex(({ id }) => id === status().heard) + 1);
    for (const { draft } of heard) if (!unheard.some((message) => message.draft === draft)) link.drafts.delete(draft);
    if (heard.length) {
      keeper?.edited();
      clearTimeout(silence);
      silence = unheard.length ? setTimeout(setKernel, SILENCE_MS, "silent") : null;
      if (link.kernel === "silent") link.kernel = "live";
    }
    for (const view of link.views) view.draw();
    link.fallBehind();
  });

  model.on("msg:custom", (reply, buffers) => {
    unheard.find(({ id }) => id === reply.to)?.onReply?.(reply, buffers);
    if (reply.to !== asking) return;
    link.kept = reply.kept;
    isBehind = false;
    keeper?.caughtUp();
  });

  const onStatus = (_, now) => ENDED.includes(now) && setKernel("gone");
  const onOtherKernel = () => setKernel("gone");
  keeper?.links.set(status().id, link);
  keeper?.session.statusChanged.connect(onStatus);
  keeper?.session.kernelChanged.connect(onOtherKernel);
  // A model that was opened from a saved notebook has no kernel behind it.
  Promise.resolve(model.widget_manager?.get_model(status().id)).then((own) => (own?.comm_live === false ? setKernel("gone") : link.fallBehind()));

  link.close = () => {
    setKernel("gone");
    keeper?.links.delete(status().id);
    keeper?.session.statusChanged.disconnect(onStatus);
    keeper?.session.kernelChanged.disconnect(onOtherKernel);
  };
  return link;
}
