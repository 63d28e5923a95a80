/**
 * The bar across the top: what is open, whether it is saved, and the ways out.
 * @import { Session } from "../session.js"
 */

import { h } from "../dom.js";
import { icon, iconButton } from "./controls.js";
import { copySql } from "./sql.js";

/** @param {Session} session */
export function header(session) {
  const { state } = session;
  const travel = (/** @type {"undo" | "redo"} */ action, /** @type {string} */ name) =>
    iconButton(
      action,
      `${name} ${state[action] ?? ""}`.trim(),
      () => [session.edit({ action }), session.focusPlot()],
      {
        disabled: !state[action],
      },
    );
  return h(
    "header",
    {},
    h("h1", {}, logo(), "luckybox"),
    h("p.subject", {}, state.title && h("b", {}, state.title), h("span", {}, state.rows)),
    status(session),
    h(".group", {}, travel("undo", "Undo"), travel("redo", "Redo")),
    h("button", { onclick: () => copySql(session) }, icon("copy"), "Copy SQL"),
    h(
      "button",
      {
        onclick: () => saveReport(session),
        disabled: session.reporting,
        title: "One HTML file for a reviewer",
      },
      icon("report"),
      session.reporting ? "Writing…" : "Report",
    ),
    h(
      ".group",
      {},
      document.body.matches(".lb") && themeButton(localStorage),
      iconButton("keys", "Keyboard shortcuts (?)", () => session.update({ dialog: "keys" })),
    ),
  );
}

function logo() {
  const pips = [8, 12, 16].map((at) => h("circle", { cx: at, cy: 24 - at, r: 2 }));
  return h(
    "svg.logo",
    { viewBox: "2 2 20 20", "aria-hidden": true },
    h("rect", { x: 2, y: 2, width: 20, height: 20, rx: 5 }),
    pips,
  );
}

/** @param {Session} session */
function status({ link, state }) {
  const untouched = !state.undo && !state.redo && !state.layers.length;
  const saved = state.file
    ? `${untouched ? "Saves" : "Saved"} to ${state.file}`
    : "Kept in Python as .multibox";
  const [kind, text] = link.status(saved);
  return h("p.status", { class: kind, "data-testid": "status", title: text }, text);
}

/** @param {Storage} storage */
function themeButton(storage) {
  const { dataset } = document.body;
  dataset.theme = storage.getItem("theme") ?? "";
  return iconButton("theme", "Light or dark", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (dataset.theme || system) === "dark" ? "light" : "dark";
    dataset.theme = next === system ? "" : next;
    storage.setItem("theme", dataset.theme);
  });
}

/** @param {Session} session */
async function saveReport(session) {
  session.update({ reporting: true });
  await session.link.settled();
  const reply = await session.link.job({ kind: "report", dialect: session.dialect });
  session.update({ reporting: false });
  if (!reply) return;
  if ("error" in reply) return session.say({ text: reply.error, bad: true });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([reply.text], { type: "text/html" }));
  link.download = `${session.state.title || "luckybox"}-report.html`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
