/**
 * What a drag, a key or the wheel does to a box or to the window. Nothing here touches the page.
 * @import { Frame } from "./frame.js"
 * @import { Condition, Sides, Span, Window } from "./types.js"
 */

import { outline } from "./marks.js";
import { clamp } from "./paint.js";

/** @typedef {[number, number]} Point in pixels */
/** @typedef {"from" | "to" | "both" | null} Hold which of a box's sides a drag holds, along one axis */

const SNAP = 6;
const GRIP = { mouse: 7, finger: 16 };
const BORDER = 4;
const KEY_STEP = 14;

/** The sides under the pointer, or null away from the box. @param {Frame} frame @param {Condition[]} conditions @param {Point} point @returns {Hold[] | null} */
export function grip(frame, conditions, [x, y], finger = false) {
  const reach = finger ? GRIP.finger : GRIP.mouse;
  const rect = outline(frame, conditions);
  if (!rect) return null;
  const gaps = [
    [x - rect.x, rect.x + rect.width - x],
    [rect.y + rect.height - y, y - rect.y],
  ];
  if (gaps.flat().some((gap) => gap < -reach)) return null;
  const holds = gaps.map(([from, to]) => (Math.min(from, to) > reach ? null : from < to ? "from" : "to"));
  return holds.some(Boolean) ? holds : ["both", "both"];
}

/** @param {Hold[]} holds */
export function cursor([across, up]) {
  if (across === "both") return "move";
  if (across && up) return across === up ? "nesw-resize" : "nwse-resize";
  return across ? "ew-resize" : "ns-resize";
}

/** A new box between two corners. @param {Frame} frame @param {Point} start @param {Point} end @param {boolean} snap */
export function drawn(frame, start, end, snap) {
  return reshaped(frame, [], snap, (side) => {
    const [from, to] = [start, end].map((point) => frame.position(side, point[side])).sort((a, b) => a - b);
    return { from, to };
  });
}

/** What is left of a box inside two corners. @param {Frame} frame @param {Condition[]} conditions @param {Point} start @param {Point} end @param {boolean} snap */
export function narrowed(frame, conditions, start, end, snap) {
  const more = drawn(frame, start, end, snap);
  return frame.axes.reduce((changed, axis) => axis.narrow(changed, more), conditions);
}

/** @param {Frame} frame @param {Condition[]} conditions @param {Hold[]} holds @param {Point} start @param {Point} end @param {boolean} snap */
export function dragged(frame, conditions, holds, start, end, snap) {
  return reshaped(frame, conditions, snap, (side, [from, to]) => {
    const at = frame.position(side, end[side]);
    if (holds[side] === "from") return at < to ? { from: at } : { from: to, to: at };
    if (holds[side] === "to") return at > from ? { to: at } : { from: at, to: from };
    if (!holds[side] || Math.abs(end[side] - start[side]) < 3) return {};
    return shifted(frame, side, [from, to], at - frame.position(side, start[side]));
  });
}

/** One key press. It goes as far as it must to change the box. @param {Frame} frame @param {Condition[]} conditions @param {number} side @param {Hold} hold @param {number} direction */
export function nudged(frame, conditions, side, hold, direction) {
  const step = direction * Math.max(KEY_STEP * frame.grain(side), frame.axes[side].stride);
  const place = (/** @type {Condition[]} */ each) => String(frame.axes[side].runs(each));
  for (let distance = step; Math.abs(distance) < 1; distance += step) {
    const changed = reshaped(frame, conditions, true, (each, [from, to]) => {
      if (each !== side) return {};
      if (hold === "from") return from + distance < to ? { from: from + distance } : {};
      if (hold === "to") return to + distance > from ? { to: to + distance } : {};
      return shifted(frame, side, [from, to], distance);
    });
    if (place(changed) !== place(conditions)) return changed;
  }
  return conditions;
}

/** @param {Frame} frame @param {Point} centre @param {number} factor below 1 to come closer @returns {Window} */
export function zoomed(frame, centre, factor) {
  return mapWindow(frame.window, ([from, to], side) => {
    const at = clamp(frame.position(side, centre[side]), from, to);
    const length = clamp((to - from) * factor, 1e-6, 1);
    return [at - ((at - from) * length) / (to - from), length];
  });
}

/** @param {Frame} frame @param {Point} start @param {Point} end @returns {Window} */
export function panned(frame, start, end) {
  return mapWindow(frame.window, ([from, to], side) => [
    from + frame.position(side, start[side]) - frame.position(side, end[side]),
    to - from,
  ]);
}

/** @param {Window} window @param {(span: Span, side: number) => number[]} change gives a start and a length */
function mapWindow(window, change) {
  const spans = window.map(change).map(([start, length]) => {
    const from = clamp(start, 0, 1 - length);
    return [from, Math.min(1, from + length)];
  });
  return /** @type {Window} */ (spans);
}

/** Moving a box leaves its open sides open, and stops at the border. @param {Frame} frame @param {number} side @param {Span} extent @param {number} distance @returns {Sides} */
function shifted(frame, side, [from, to], distance) {
  const { gutter, starts, ends } = frame.axes[side].spec;
  const by = clamp(distance, starts[0] + 1e-6 - to, ends[ends.length - 1] - 1e-6 - from);
  if (to <= gutter) return {};
  return { from: from <= gutter ? undefined : from + by, to: to >= 1 ? undefined : to + by };
}

/** @param {Frame} frame @param {Condition[]} conditions @param {boolean} snap @param {(side: number, extent: Span) => Sides} sidesOf */
function reshaped(frame, conditions, snap, sidesOf) {
  return frame.axes.reduce((changed, axis, side) => {
    let { from, to } = sidesOf(side, axis.extent(conditions) ?? [0, 1]);
    const border = BORDER * frame.grain(side);
    // A side at the plot's border is open, however far the view is zoomed.
    if (from !== undefined && from < frame.window[side][0] + border) from = Math.min(from, axis.spec.gutter);
    if (to !== undefined && to > frame.window[side][1] - border) to = 1;
    // Both sides of a thin box must not snap to one value.
    const [low, high] = axis.extent(conditions) ?? [0, 1];
    const reach = Math.min(
      (snap ? SNAP : 0.5) * frame.grain(side),
      Math.abs((to ?? high) - (from ?? low)) / 3,
    );
    return axis.reshape(changed, { from, to }, reach);
  }, conditions);
}
