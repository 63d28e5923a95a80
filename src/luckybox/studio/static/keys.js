/**
 * Keyboard shortcuts, and the list of them that the help shows.
 * @import { Session } from "./session.js"
 */

/** @typedef {[keys: string[], help: string, action?: (session: Session, which: number) => unknown]} Shortcut */

/** Those with no action belong to the plot. @type {Record<string, Shortcut[]>} */
export const SHORTCUTS = {
  Draw: [
    [["B"], "New box in the middle"],
    [["←↑↓→"], "Move the box, or pan"],
    [["Shift ←↑↓→"], "Move its right or top side"],
    [["Alt ←↑↓→"], "Move its left or bottom side"],
    [["Alt drag"], "Do not snap to round numbers"],
    [["Shift drag"], "Draw inside the selected box"],
    [
      ["Ctrl Z", "Ctrl Shift Z", "Ctrl Y"],
      "Undo, redo",
      (session, which) => travel(session, which ? "redo" : "undo"),
    ],
  ],
  Boxes: [
    [["[", "]"], "Select the box below, above", (session, which) => step(session, which ? 1 : -1)],
    [["{", "}"], "Move it down, up the list", (session, which) => session.reorder(which ? 1 : -1)],
    [["C"], "Change its label", relabel],
    [["R"], "Refine it in another view", (session) => session.refine()],
    [["H"], "Hide or show it", (session) => session.editLayer(session.layer?.hidden ? "show" : "hide")],
    [["L"], "Lock or unlock it", (session) => session.editLayer(session.layer?.locked ? "unlock" : "lock")],
    [["Delete", "Backspace"], "Delete it", (session) => session.editLayer("delete")],
  ],
  See: [
    [["V", "Shift V"], "Next, previous view", (session, which) => nextView(session, which ? -1 : 1)],
    [["X"], "Swap the axes", (session) => session.view.y && session.lookAt(session.view.y, session.view.x)],
    [["+", "-", "0"], "Zoom in, out, to everything"],
    [["Space drag"], "Pan"],
    [["I"], "Inspect the row in the middle"],
    [["E"], "Only the errors", (session) => only(session, "errors")],
    [["U"], "Only the uncovered rows", (session) => only(session, "uncovered")],
  ],
  Search: [
    [["S"], "Suggest the next box", (session) => session.ask("next box")],
    [["T"], "Tidy", (session) => session.ask("tidy")],
    [["Enter"], "Accept the proposal", (session) => session.accept()],
    [["Escape"], "Dismiss, stop or deselect", back],
    [["?"], "This list", (session) => session.update({ dialog: "keys" })],
  ],
};

/** @param {Session} session @param {KeyboardEvent} event */
export function onKey(session, event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.defaultPrevented || event.altKey || session.dialog) return;
  if (target.matches("input:not([type=checkbox], [type=range]), textarea, select")) {
    if (event.key === "Escape") session.focusPlot();
    return;
  }
  if (event.key === "Enter" && (target.matches("button") || !session.proposal)) return;
  const letter = /^[a-z]$/i.test(event.key);
  const parts = [(event.ctrlKey || event.metaKey) && "Ctrl", letter && event.shiftKey && "Shift"];
  const pressed = [...parts, letter ? event.key.toUpperCase() : event.key].filter(Boolean).join(" ");
  for (const [keys, , action] of Object.values(SHORTCUTS).flat()) {
    if (!action || !keys.includes(pressed)) continue;
    event.preventDefault();
    action(session, keys.indexOf(pressed));
    // The focused control may be about to go, and the keys would then go to the notebook.
    if (!session.dialog) session.focusPlot();
  }
}

/** @param {Session} session @param {"undo" | "redo"} action */
function travel(session, action) {
  if (session.state[action] || session.link.outbox.length) session.edit({ action });
}

/** @param {Session} session @param {number} by */
function step(session, by) {
  const { layers, selected } = session;
  const place = layers.findIndex(({ id }) => id === selected);
  const layer = layers.at(place < 0 ? -1 : (place + by) % layers.length);
  if (!layer) return;
  session.select(layer.id);
  session.reveal(layer);
}

/** @param {Session} session */
function relabel(session) {
  if (session.state.amount) return;
  session.editLayer("relabel", { label: ((session.layer?.label ?? 0) + 1) % session.state.classes.length });
}

/** @param {Session} session @param {number} by */
function nextView(session, by) {
  const { gallery, view } = session;
  if (!gallery?.length) return;
  const place = gallery.findIndex(({ scene }) => scene.x.column === view.x && scene.y.column === view.y);
  const scene = gallery.at(place < 0 ? 0 : (place + by) % gallery.length)?.scene;
  if (scene?.x.column) session.lookAt(scene.x.column, scene.y.column);
}

/** @param {Session} session @param {"errors" | "uncovered"} kind */
function only(session, kind) {
  if (kind === "errors" && session.state.amount) return;
  session.look({ only: session.view.only === kind ? "all" : kind });
}

/** @param {Session} session */
function back(session) {
  if (session.searching || session.advice) session.update({ searching: null, advice: null });
  else if (session.view.shuffle || session.view.within) session.look({ shuffle: 0, within: null });
  else session.select(null);
  session.update({ point: null });
}
