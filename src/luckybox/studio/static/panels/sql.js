/**
 * The rules as SQL, out and in.
 * @import { Session } from "../session.js"
 */

import { h } from "../dom.js";
import { sleep } from "../link.js";
import { icon, select } from "./controls.js";

/** @param {Session} session */
export function sqlPanel(session) {
  const { dialect, dialects, pasted, state } = session;
  const paste = async (/** @type {boolean} */ replace) => {
    session.update({ pasted: "" }); // at once, so that a second click has nothing to add
    if (!(await session.edit({ action: "paste", sql: pasted, dialect, replace })))
      return session.update({ pasted: session.pasted || pasted });
    session.update({ tab: "boxes" });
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
    h("pre", { "data-testid": "sql", tabindex: 0 }, session.sql?.text ?? session.sql?.error),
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
  const { link } = session;
  const isFresh = () =>
    !link.outbox.length &&
    session.sql?.revision === session.state.revision &&
    session.sql.dialect === session.dialect;
  while (!isFresh() && !link.lost) await sleep(20);
  const { text, error, dialect } = session.sql ?? {};
  if (text === undefined) return session.say({ text: error ?? "Python has not sent the SQL.", bad: true });
  try {
    await navigator.clipboard.writeText(text);
    const age = isFresh() ? "" : ", without the latest edits, which Python has not answered";
    session.say({ text: `Copied the rules as SQL for ${dialect}${age}.` });
  } catch {
    session.update({ tab: "sql" });
    session.say({ text: "The browser would not copy it. Select the SQL and copy it by hand.", bad: true });
  }
}
