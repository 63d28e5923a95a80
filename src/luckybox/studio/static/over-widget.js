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

/** An edit is sent again sooner, since only an edit is safe to repeat and must not be lost. */
const PATIENCE_MS = { edit: 4000, other: 30_000 };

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

  /** @type {Map<string, (reply: unknown) => void>} */
  const waiting = new Map();
  model.on("msg:custom", ({ id, reply }) => {
    waiting.get(id)?.(reply);
    if (!reply.state || reply.state.revision === model.get("revision")) return;
    model.set("revision", reply.state.revision);
    model.save_changes();
  });
  mount(root, {
    send(request) {
      const id = newId();
      return new Promise((resolve, reject) => {
        waiting.set(id, resolve);
        setTimeout(reject, PATIENCE_MS[request.kind === "edit" ? "edit" : "other"]);
        model.send({ id, request });
      }).finally(() => waiting.delete(id));
    },
    watch: (check) => model.on("change:revision", check),
    lostText: "The kernel is busy or has stopped.",
  });
}
