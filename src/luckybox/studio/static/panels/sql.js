/**
 * The rules as SQL, out and in.
 * @import { Session } from "../session.js"
 */

import { h } from "../dom.js";
import { icon, select } from "./controls.js";

/** @param {Session} session */
export function sqlPanel(session) {
  const { dialect, dialects, pasted, state } = session;
  const paste = async (/** @type {boolean} */ replace) => {
    if (!(await session.edit({ action: "paste", sql: pasted, dialect, replace }))) return;
    session.update({ pasted: "", tab: "boxes" });
    const top = session.layers.at(-1);
    if (top) session.reveal(top);
    session.focusPlot();
  };
  const blank = !pasted.trim();
  return h(
    ".sql",
    { key: "sql" },
    h(
      ".line",
      {},
      select(
        "Dialect",
        dialect,
        dialects.map((name) => [name]),
        (next) => session.update({ dialect: next }),
        { class: "grow" },
      ),
      h("button", { onclick: () => copySql(session) }, icon("copy"), "Copy"),
    ),
    h("pre", { "data-testid": "sql", tabindex: 0 }, session.sql),
    h("h3", {}, "Bring your own rules"),
    h("textarea", {
      "aria-label": "SQL to paste",
      placeholder: "Paste a CASE expression, or the condition of a WHERE",
      rows: 4,
      spellcheck: "false",
      value: pasted,
      oninput: ({ target }) => session.update({ pasted: target.value }),
    }),
    h(
      ".line",
      {},
      h("button.primary", { disabled: blank, onclick: () => paste(false) }, "Add as boxes"),
      state.layers.length > 0 && h("button", { disabled: blank, onclick: () => paste(true) }, "Replace mine"),
    ),
  );
}

/** @param {Session} session */
export async function copySql(session) {
  await session.link.settled();
  const reply = await session.link.request({ kind: "sql", dialect: session.dialect });
  if ("error" in reply) return session.say({ text: reply.error, bad: true });
  try {
    await navigator.clipboard.writeText(reply.text);
    session.say({ text: `Copied the rules as SQL for ${session.dialect}.` });
  } catch {
    session.update({ tab: "sql" });
    session.say({ text: "The browser would not copy it. Select the SQL and copy it by hand.", bad: true });
  }
}
