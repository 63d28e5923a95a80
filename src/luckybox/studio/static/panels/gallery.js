/**
 * Thumbnails of the views most worth a look.
 * @import { Scene } from "../plot/types.js"
 * @import { Box, RankedView } from "../types.js"
 * @import { Session } from "../session.js"
 */

import { h } from "../dom.js";
import { makeAxis } from "../plot/axis.js";
import { decode } from "../plot/cloud.js";
import { paint } from "../plot/paint.js";

const [WIDTH, HEIGHT] = [140, 84];

/** @type {WeakMap<HTMLCanvasElement, Scene>} */
const painted = new WeakMap();

/** @param {Session} session */
export function gallery(session) {
  const { gallery: views, view, state, ranking } = session;
  let subtitle = state.layers.some((layer) => !layer.hidden) ? "for what is still missed" : "for a first box";
  if (view.within) subtitle = "inside this box";
  const waiting = session.preparing ? "preparing the search…" : "ranking…";
  const placeholders = Array.from({ length: 6 }, () => h(".thumbnail.waiting"));
  const best = views?.[0]?.score || 1;
  return h(
    "nav.gallery",
    { "aria-label": "Best views", "aria-busy": ranking },
    h("h2", {}, "Best views", h("small", {}, views ? subtitle : waiting)),
    h(
      ".thumbnails",
      {},
      views?.map((each) => thumbnail(session, each, best)) ?? placeholders,
      views?.length === 0 && h("p.muted", {}, "Nothing is left to tell apart."),
    ),
  );
}

/** @param {Session} session @param {RankedView} view @param {number} best the top score */
function thumbnail(session, { scene, score, box }, best) {
  const names = [scene.x.column, scene.y.column];
  const current = names.includes(session.view.x) && names.includes(session.view.y);
  const ref = (/** @type {HTMLCanvasElement} */ canvas) => {
    if (painted.get(canvas) === scene) return;
    painted.set(canvas, scene);
    const colors = scene.shades ?? scene.layers.map((_, label) => session.color(label));
    paint(canvas, decode(scene), colors, WIDTH, HEIGHT);
  };
  return h(
    "button.thumbnail",
    {
      "aria-current": current,
      title: names.filter(Boolean).join(" and "),
      "--merit": score / best,
      onclick: () => [session.lookAt(names[0] ?? "", names[1]), session.focusPlot()],
    },
    h(".picture", {}, h("canvas", { ref }), hint(session, scene, box)),
    names.map((name) => h("span", {}, name)),
  );
}

/** Where to look: the rectangle that earned the view its place. @param {Session} session @param {Scene} scene @param {Box} box */
function hint(session, scene, { conditions, label }) {
  const [across, up] = [scene.x, scene.y].map((spec) => makeAxis(spec).runs(conditions));
  const rects = across.flatMap(([left, right]) =>
    up.map(([bottom, top]) => h("rect", { x: left, y: 1 - top, width: right - left, height: top - bottom })),
  );
  return h(
    "svg",
    { viewBox: "0 0 1 1", preserveAspectRatio: "none", "--color": session.color(label) },
    rects,
  );
}
