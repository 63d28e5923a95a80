/**
 * Whatever interrupts: a passing message, a dialog.
 * @import { Session } from "../session.js"
 */

import { h } from "../dom.js";
import { SHORTCUTS } from "../keys.js";
import { iconButton } from "./controls.js";

/** @param {Session} session */
export function earlierDrawing(session) {
  const { earlier, layers } = session;
  if (!earlier) return null;
  const close = () => [session.update({ earlier: null }), session.focusPlot()];
  const restore = () => [session.edit({ action: "accept", rules: earlier.rules }), close()];
  const boxes = earlier.boxes === 1 ? "a box" : `${earlier.boxes} boxes`;
  return h(
    ".notice",
    { key: "earlier", role: "status" },
    h("p", {}, `You drew ${boxes} on this table earlier.`),
    h("button.primary", { onclick: restore }, layers.length ? "Restore, in place of these" : "Restore"),
    iconButton("close", "Dismiss", close),
  );
}

/** @param {Session} session */
export function toast(session) {
  if (!session.toast) return null;
  const { text, bad } = session.toast;
  const close = () => [session.update({ toast: null }), session.focusPlot()];
  return h(
    ".notice",
    { key: "toast", class: bad ? "bad" : "", role: bad ? "alert" : "status" },
    h("p", {}, text),
    iconButton("close", "Dismiss", close),
  );
}

/** @param {Session} session */
export function dialog(session) {
  if (!session.dialog) return null;
  const close = () => [session.update({ dialog: null }), queueMicrotask(session.focusPlot)];
  const [title, body] =
    session.dialog === "keys"
      ? ["Keyboard shortcuts", keyList()]
      : ["Open the seal?", sealWarning(session, close)];
  return h(
    "dialog.card",
    {
      key: session.dialog,
      "aria-label": title,
      onclose: close,
      ref: (element) => element.open || element.showModal(),
    },
    h(".line", {}, h("h2.grow", {}, title), iconButton("close", "Close", close)),
    body,
  );
}

function keyList() {
  const groups = Object.entries(SHORTCUTS).map(([group, shortcuts]) =>
    h(
      "section",
      {},
      h("h3", {}, group),
      shortcuts.map(([keys, help]) =>
        h(
          ".line",
          {},
          h("span.grow", {}, help),
          keys.slice(0, help.split(",").length).map((key) => h("kbd", {}, key)),
        ),
      ),
    ),
  );
  return h(".keys", {}, groups);
}

/** @param {Session} session @param {() => unknown} close */
function sealWarning(session, close) {
  const open = () => [session.edit({ action: "open seal" }), close()];
  return h(
    ".warning",
    {},
    h(
      "p",
      {},
      "Your rules, as they are now, will be certified on the sealed rows, which nobody has seen. No bits are charged there, so the bound is usually tighter.",
    ),
    h(
      "p",
      {},
      "You get this once, and it cannot be undone. Afterwards every row counts as seen, so finish drawing first.",
    ),
    h(
      ".line",
      {},
      h("span.grow"),
      h("button", { onclick: close }, "Not yet"),
      h("button.primary", { onclick: open }, "Open it"),
    ),
  );
}
