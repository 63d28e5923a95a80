/**
 * Keeps the scene, the gallery, a box's rows, the SQL, a proposal's comparison and the count of every row in step with the session.
 * @import { Session } from "./session.js"
 */

import { Follower } from "./follower.js";
import { sleep } from "./link.js";

/** Long work waits for a pause in the editing, which it would otherwise compete with. */
const EDITING_PAUSE_MS = 350;
const KEEPING_PAUSE_MS = 300;

/** @param {Session} session @returns {() => void} to call after every change */
export function fetcher(session) {
  const [scene, gallery, boxRows, sql, fullCount, keptView] = Array.from({ length: 6 }, () => new Follower());
  const comparison = new Follower();
  const { link } = session;

  return () => {
    const { state, view, selected, tab, dialect } = session;
    const saved = (/** @type {string | null} */ id) => state.layers.find((layer) => layer.id === id);
    const rules = [
      state.default.label,
      state.layers.map((layer) => !layer.hidden && [layer.label, layer.conditions]),
    ];
    const refined = saved(view.within);
    if (view.within && !refined) return;

    const elsewhere = refined?.conditions.filter(({ column }) => column !== view.x && column !== view.y);
    const formulas = state.columns.filter(({ formula }) => formula);
    scene.follow([view, formulas, state.sealed, view.only !== "all" && rules, elsewhere], async () => {
      const reply = await link.request({ kind: "scene", view });
      if ("error" in reply) session.say({ text: reply.error, bad: true });
      // While zooming, a scene that is a little behind is better than none.
      else if (view.x === session.view.x && view.y === session.view.y) session.update({ scene: reply.scene });
    });

    const leftOut = state.columns.filter((column) => column.left_out);
    gallery.follow([refined?.conditions ?? rules, leftOut, formulas, state.sealed], async (isNewest) => {
      session.update({ ranking: true });
      await sleep(session.wantsBestView ? 0 : EDITING_PAUSE_MS);
      if (!isNewest()) return;
      const reply = await link.job({ kind: "views", within: view.within }, (share) => {
        if (session.preparing && share !== null) session.update({ preparing: false });
        return true;
      });
      if (!reply || !isNewest()) return;
      if ("error" in reply) session.say({ text: reply.error, bad: true });
      session.update({ gallery: "error" in reply ? [] : reply.views, ranking: false });
      const scenes = session.gallery?.map((each) => each.scene) ?? [];
      const best = scenes.find(({ x, y }) =>
        [x, y].some(({ column }) => column !== view.x && column !== view.y),
      );
      if (session.wantsBestView && best?.x.column) session.lookAt(best.x.column, best.y.column);
    });

    boxRows.follow([selected, saved(selected) && rules, state.sealed], async (isNewest) => {
      if (!selected || !saved(selected)) return;
      const reply = await link.request({ kind: "box rows", layer: selected });
      if (isNewest()) session.update({ boxRows: "error" in reply ? null : reply.rows });
    });

    const proposed = !state.amount && session.proposal?.rules;
    comparison.follow([proposed, proposed && state.revision], async (isNewest) => {
      if (session.comparison) session.update({ comparison: null });
      const reply = proposed && (await link.job({ kind: "compare", rules: proposed }));
      if (reply && isNewest()) session.update({ comparison: reply });
    });

    // It is fetched even while it is out of sight, so that it can still be copied if Python goes away.
    sql.follow([state.revision, dialect, tab === "sql"], async (isNewest) => {
      if (tab !== "sql") await sleep(EDITING_PAUSE_MS);
      const reply = isNewest() && (await link.request({ kind: "sql", dialect }));
      if (reply) session.update({ sql: { ...reply, revision: state.revision, dialect } });
    });

    fullCount.follow(state.counting && state.revision, async (isNewest) => {
      if (!state.counting) return;
      await sleep(EDITING_PAUSE_MS);
      const reply = isNewest() && (await link.job({ kind: "count all" }));
      if (!reply) return;
      if ("error" in reply) session.say({ text: reply.error, bad: true });
      else if (reply.state.revision === session.state.revision) session.update({ state: reply.state });
    });

    keptView.follow(view, async (isNewest) => {
      await sleep(KEEPING_PAUSE_MS);
      if (isNewest()) await link.request({ kind: "keep view", view });
    });
  };
}
