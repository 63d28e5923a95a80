/**
 * Boxes, their handles and the running count, as SVG.
 * @import { Count } from "./counter.js"
 * @import { Frame } from "./frame.js"
 * @import { ClassStyle, Condition, PlotBox, Span, Tick } from "./types.js"
 */

import { h } from "../dom.js";

const CHARACTER = 6.4;

/** Whether a box says anything about this view. @param {Frame} frame @param {PlotBox} box */
export function isInView(frame, box) {
  return frame.axes.some((axis) => axis.own(box.conditions).length) || !box.conditions.length;
}

/** Whether a box also tests columns that are not in view. @param {Frame} frame @param {PlotBox} box */
export function isPartial(frame, box) {
  return box.conditions.some(({ column }) => frame.axes.every((axis) => axis.spec.column !== column));
}

/** The rectangles that make up a box here. @param {Frame} frame @param {Condition[]} conditions @param {number[]} blurs see `Axis.runs` @returns {[Span, Span][]} */
export function pieces(frame, conditions, blurs = [0, 0]) {
  const [across, up] = frame.axes.map((axis, side) => axis.runs(conditions, blurs[side]));
  return across.flatMap((x) => up.map((y) => /** @type {[Span, Span]} */ ([x, y])));
}

/** The pixels that a box's handles surround. @param {Frame} frame @param {Condition[]} conditions */
export function outline(frame, conditions) {
  const [across, up] = frame.axes.map((axis) => axis.extent(conditions));
  const inView = [across, up].every(
    (span, side) => span && span[1] >= frame.window[side][0] && span[0] <= frame.window[side][1],
  );
  return across && up && inView ? frame.rect(across, up) : null;
}

/**
 * A box that also tests other columns is dashed: it holds only some of the rows drawn inside it.
 * @param {Frame} frame @param {PlotBox} box @param {ClassStyle | undefined} style @param {boolean} selected
 */
export function boxMark(frame, box, style, selected) {
  const rect = outline(frame, box.conditions);
  if (!rect) return null;
  const partial = isPartial(frame, box);
  const kinds = Object.entries({ selected, partial, ghost: box.ghost }).flatMap(([name, on]) =>
    on ? [name] : [],
  );
  const title = shorten(box.title ?? style?.name ?? "", 28);
  const width = title.length * CHARACTER + 12;
  const [x, y] = [Math.min(rect.x, frame.right - width), rect.y - 18 < frame.top ? rect.y : rect.y - 18];
  return h(
    "g.box",
    {
      class: kinds.join(" "),
      "--color": style?.color ?? "#8a8f98",
      "data-testid": box.ghost ? "ghost" : "box",
    },
    pieces(frame, box.conditions).map(([across, up]) => h("rect.piece", frame.rect(across, up))),
    title &&
      h(
        "g.tag",
        {},
        h("rect", { x: x - 1, y, width, height: 18, rx: 3 }),
        h("text", { x: x + width / 2 - 1, y: y + 13 }, title),
      ),
  );
}

/** Handles, and each edge's value on its axis. @param {Frame} frame @param {PlotBox} box @param {string} color */
export function selectionMark(frame, box, color) {
  const rect = outline(frame, box.conditions);
  if (!rect) return null;
  const spots = [0, 0.5, 1]
    .flatMap((i) => [0, 0.5, 1].map((j) => [i, j]))
    .filter(([i, j]) => i !== 0.5 || j !== 0.5);
  const handles = spots.map(([i, j]) =>
    h("rect.handle", {
      x: rect.x + i * rect.width - 4,
      y: rect.y + j * rect.height - 4,
      width: 8,
      height: 8,
      rx: 2,
    }),
  );
  const edges = frame.axes.flatMap((axis, side) =>
    axis.edges(box.conditions).map(({ at, text }, i, all) => {
      if (at < frame.window[side][0] || at > frame.window[side][1]) return { blanks: [], label: null };
      const width = text.length * CHARACTER + 10;
      // The two labels of a thin box step aside for each other.
      const crowding =
        all.length === 2 ? Math.max(0, (side ? 19 - rect.height : width + 2 - rect.width) / 2) : 0;
      const pixel = frame.pixel(side, at) + crowding * (i ? 1 : -1) * (side ? -1 : 1);
      const [x, y] = side
        ? [Math.max(0, frame.left - width - 3), pixel - 9]
        : [pixel - width / 2, frame.bottom + 4];
      const label = edgeLabel(x, y, width, text);
      return { blanks: frame.blanks(side, pixel, side ? 18 : width), label };
    }),
  );
  const values = [edges.flatMap(({ blanks }) => blanks), edges.map(({ label }) => label)];
  return h("g", { "--color": color }, !frame.anonymous && values, !box.locked && !box.refining && handles);
}

/** The name of a category that its axis has no room for. @param {Frame} frame @param {number} side @param {Tick} tick */
export function bandMark(frame, side, { at, text }) {
  const name = shorten(text, 60);
  const [width, pixel] = [name.length * CHARACTER + 10, frame.pixel(side, at)];
  const [x, y] = side
    ? [Math.max(0, frame.left - width - 3), pixel - 9]
    : [Math.max(0, Math.min(frame.right - width, pixel - width / 2)), frame.bottom + 4];
  return h("g", {}, side ? frame.blanks(side, pixel, 18) : null, edgeLabel(x, y, width, name));
}

/** @param {number} x @param {number} y @param {number} width @param {string} text */
function edgeLabel(x, y, width, text) {
  return h(
    "g.edge",
    {},
    h("rect", { x, y, width, height: 18, rx: 4 }),
    h("text", { x: x + width / 2, y: y + 13 }, text),
  );
}

/** @param {Frame} frame @param {PlotBox} box @param {ClassStyle | undefined} style @param {Count | null} count */
export function countMark(frame, box, style, count) {
  const rect = outline(frame, box.conditions) ?? frame.rect([0, 1], [0, 1]);
  const text = count ? countText(count, style) : "counting…";
  const width = text.length * 6.8 + 18;
  const x = Math.max(frame.left + 4, Math.min(frame.right - width - 4, rect.x + rect.width / 2 - width / 2));
  const below = rect.y + rect.height + 10;
  const y = below + 30 < frame.bottom ? below : rect.y - 52 > frame.top ? rect.y - 52 : frame.bottom - 38;
  return h(
    "g.count",
    { "data-testid": "running-count" },
    h("rect", { x, y, width, height: 26, rx: 6 }),
    h("text", { x: x + width / 2, y: y + 17.5 }, text),
  );
}

/** @param {Count} count @param {ClassStyle | undefined} style */
function countText({ counts, label, value, rough }, style) {
  const rows = Math.round(counts.reduce((a, b) => a + b, 0));
  const text = `${rough ? "≈ " : ""}${rows.toLocaleString("en-US")} ${rows === 1 ? "row" : "rows"}`;
  if (!rows || !style) return text;
  if (value === null) return `${text} · all in one arm`;
  if (value !== undefined) return `${text} · ${style.measure} ${value}`;
  return `${text} · ${((100 * counts[label]) / rows).toFixed(1)}% ${shorten(style.name, 20)}`;
}

/** @param {string} text @param {number} length */
function shorten(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}
