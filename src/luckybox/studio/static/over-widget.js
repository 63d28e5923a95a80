/**
 * The studio in a notebook cell. A shadow root keeps the notebook's styles out and ours in.
 */

import { mount } from "./app.js";
import { newId } from "./link.js";

/**
 * @typedef {object} Model
 * @property {(name: string) => any} get
 * @property {(name: string, value: string) => void} set
 * @property {() => void} save_changes
 * @property {(message: object) => void} send
 * @property {(event: string, listener: (message: any) => void) => void} on
 */

/** A silent kernel is soon reported. A request that may itself be slow is not repeated as soon. */
const PATIENCE_MS = { quick: 4000, other: 30_000 };
const QUICK = ["hello", "poll", "edit"];
const BUSY = "The kernel is busy or has stopped. Edits wait here, unsaved, until it answers.";
const GONE =
  "Disconnected: the kernel has restarted or stopped, so nothing is being saved. " +
  "Copy SQL still gives the rules as they were. Run the cell again to go on.";

/** @param {Model} model @param {HTMLElement} cell @param {string} css */
export function show(model, cell, css) {
  const host = cell.appendChild(document.createElement("div"));
  host.dataset.lmSuppressShortcuts = "true";
  host.style.width = "100%";
  const shadow = host.attachShadow({ mode: "open" });
  shadow.appendChild(document.createElement("style")).textContent = css;
  const root = shadow.appendChild(document.createElement("div"));
  root.className = "lb cell";
  for (const type of ["keydown", "keyup", "keypress"])
    root.addEventListener(type, (event) => event.stopPropagation());

  // Notebooks name their themes in many ways, but in every dark one the text is light.
  const followTheme = () => {
    const [red = 0] = (getComputedStyle(host).color.match(/\d+/g) ?? []).map(Number);
    root.dataset.theme = red > 128 ? "dark" : "light";
  };
  new MutationObserver(() => setTimeout(followTheme, 300)).observe(document.body, { attributes: true });
  new IntersectionObserver(followTheme).observe(host);

  mount(root, overKernel(model, root));
}

/** @param {Model} model @param {HTMLElement} root @returns {import("./link.js").Line} */
function overKernel(model, root) {
  /** @type {Map<string, (reply: unknown) => void>} */
  const waiting = new Map();
  /** A request that is repeated keeps its id, so that a slow reply to an earlier try still counts. @type {WeakMap<object, string>} */
  const ids = new WeakMap();
  let check = () => {};
  let gone = false;
  model.on("msg:custom", ({ id, reply, changed }) => {
    gone = false;
    if (changed) return check();
    waiting.get(id)?.(reply);
    if (!reply.state || reply.state.revision === model.get("revision")) return;
    model.set("revision", reply.state.revision);
    model.save_changes();
  });
  // Jupyter announces both the loss of the channel and its return alike. Any reply shows that it is the return.
  for (const event of ["comm_live_update", "comm:close"])
    model.on(event, () => {
      gone = true;
      for (const answer of waiting.values()) answer(null);
      check();
    });
  return {
    send(request) {
      const id = ids.get(request) ?? newId();
      ids.set(request, id);
      return new Promise((resolve, reject) => {
        waiting.set(id, (reply) => (reply ? resolve(reply) : reject()));
        setTimeout(reject, gone ? 1000 : PATIENCE_MS[QUICK.includes(request.kind) ? "quick" : "other"]);
        model.send({ id, request });
      }).finally(() => waiting.delete(id));
    },
    // A timer would keep the kernel busy, so the rule file is looked at when the user comes to the widget.
    watch(poll) {
      check = poll;
      model.on("change:revision", poll);
      root.addEventListener("pointerenter", poll);
    },
    get lostText() {
      return gone ? GONE : BUSY;
    },
    storage: model.get("_has_file") ? browserStorage() : undefined,
  };
}

/** A notebook that shows its outputs in sandboxed frames has none. */
function browserStorage() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}
