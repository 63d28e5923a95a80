/**
 * Between positions on an axis (0 to 1) and conditions in the user's units. `runs` says where a box's
 * conditions lie, and `reshape` gives the conditions whose sides are at new positions.
 * @import { AxisSpec, Condition, Level, Op, Sides, Span, Tick } from "./types.js"
 */

import { dateText, evenDates, evenNumbers, numberText, roundDate, roundNumber } from "./round.js";

/** @param {AxisSpec} spec */
export function makeAxis(spec) {
  if (spec.kind === "none") return new Axis(spec);
  return spec.kind === "categories" ? new CategoryAxis(spec) : new NumberAxis(spec);
}

/** On its own, an axis with no column: it only spreads the rows out. */
export class Axis {
  /** @param {AxisSpec} spec */
  constructor(spec) {
    this.spec = spec;
  }

  /** @param {Condition[]} conditions */
  own(conditions) {
    return conditions.filter((each) => each.column === this.spec.column);
  }

  /**
   * The stretches that pass, from left to right.
   * @param {Condition[]} conditions @param {number} blur how far from its value a pile may be drawn
   * @returns {Span[]}
   */
  runs(conditions, blur = 0) {
    const own = this.own(conditions);
    const values = own.some((each) => each.op === "is missing") ? [] : this.valueRuns(own, blur);
    /** @type {Span[]} */
    const runs = this.spec.gutter && own.every(passesMissing) ? [[0, this.spec.gutter]] : [];
    for (const [from, to] of values) {
      const last = runs.at(-1);
      if (last && from <= last[1] + 1e-9) last[1] = to;
      else runs.push([from, to]);
    }
    return runs;
  }

  /** Where its handles go: a gutter that does not touch the rest is left out. @param {Condition[]} conditions */
  extent(conditions) {
    const all = this.runs(conditions);
    const runs = all.length > 1 && all[0][1] <= this.spec.gutter ? all.slice(1) : all;
    return runs.length ? /** @type {Span} */ ([runs[0][0], runs[runs.length - 1][1]]) : null;
  }

  /**
   * @param {Condition[]} conditions on any columns; those on other columns are kept
   * @param {Sides} sides
   * @param {number} reach how far a side may move to find a round value
   * @returns {Condition[]}
   */
  reshape(conditions, sides, reach) {
    const { column, gutter } = this.spec;
    if (column === null || (sides.from === undefined && sides.to === undefined)) return conditions;
    const own = this.own(conditions);
    const [from, to] = this.extent(own) ?? [0, 1];
    const apart = from >= gutter && own.length > 0 && own.every(passesMissing);
    const missing = gutter
      ? apart || (sides.from ?? from) < gutter * 0.75
      : own.length > 0 && own.every(passesMissing);
    const onlyMissing = gutter > 0 && (sides.to ?? to) < this.spec.starts[0];
    const valued = own.filter((each) => each.value !== null);
    const tests = onlyMissing ? [] : this.reshapeValues(valued, sides, reach);
    const changed = tests.map((each) => ({ ...each, or_missing: missing }));
    if (onlyMissing) changed.push(this.condition("is missing", null));
    else if (gutter && !missing && !tests.length) changed.push(this.condition("is not missing", null));
    return this.#withOwn(conditions, changed);
  }

  /** The rows that pass both, with no test that another makes idle. @param {Condition[]} conditions @param {Condition[]} more */
  narrow(conditions, more) {
    const own = this.own([...conditions, ...more]);
    if (!this.own(more).length) return conditions;
    const missing = own.every(passesMissing);
    const valued = own.filter((each) => each.value !== null);
    const onlyMissing = own.find((each) => each.op === "is missing");
    let tests = tightest(valued).map((each) => ({ ...each, or_missing: missing }));
    if (onlyMissing) tests = missing ? [onlyMissing] : own;
    else if (!valued.length) tests = own.slice(0, 1);
    return this.#withOwn(conditions, tests);
  }

  /** @param {Condition[]} conditions @param {Condition[]} tests in place of those on this column */
  #withOwn(conditions, tests) {
    const others = conditions.filter((each) => each.column !== this.spec.column);
    const place = conditions.findIndex((each) => each.column === this.spec.column);
    return others.toSpliced(place < 0 ? others.length : place, 0, ...tests);
  }

  /** @param {Op} op @param {Condition["value"]} value @returns {Condition} */
  condition(op, value) {
    return { column: this.spec.column ?? "", op, value, or_missing: false };
  }

  /** @param {Condition[]} _own @param {number} _blur @returns {Span[]} */
  valueRuns(_own, _blur) {
    return [[0, 1]];
  }

  /** @param {Condition[]} own @param {Sides} _sides @param {number} _reach */
  reshapeValues(own, _sides, _reach) {
    return own;
  }

  /** @param {Span} _span @param {number} _count @returns {Tick[]} */
  ticks(_span, _count) {
    return [];
  }

  /** The values of a box's edges, where they lie. @param {Condition[]} _conditions @returns {Tick[]} */
  edges(_conditions) {
    return [];
  }

  /** How far one key press moves a side at least. */
  get stride() {
    return Math.min(...this.spec.ends.map((end, i) => end - this.spec.starts[i]));
  }
}

class NumberAxis extends Axis {
  /** @override @param {Condition[]} own @param {number} blur @returns {Span[]} */
  valueRuns(own, blur) {
    const from = Math.max(this.spec.gutter, ...own.filter(isLow).map((each) => this.#edgeAt(each, blur)));
    const to = Math.min(1, ...own.filter(isHigh).map((each) => this.#edgeAt(each, blur)));
    /** @type {Span[]} */
    let runs = from <= to ? [[from, to]] : [];
    for (const { op, value } of own) {
      if (!Array.isArray(value)) continue;
      const bands = value.map((each) => this.#blurred(Number(each), blur));
      const bounds = op === "in" ? bands.flat() : [0, ...bands.flat(), 1];
      runs = runs.flatMap(([start, end]) =>
        bounds.flatMap((bound, i) => {
          const run = /** @type {Span} */ ([Math.max(start, bound), Math.min(end, bounds[i + 1])]);
          return i % 2 === 0 && run[0] <= run[1] ? [run] : [];
        }),
      );
    }
    return runs;
  }

  /** @override @param {Condition[]} own @param {Sides} sides @param {number} reach */
  reshapeValues(own, { from, to }, reach) {
    const { starts, ends } = this.spec;
    const low =
      from === undefined ? own.filter(isLow) : from <= starts[0] ? [] : [this.#edge(from, reach, true)];
    const high =
      to === undefined
        ? own.filter(isHigh)
        : to >= ends[ends.length - 1]
          ? []
          : [this.#edge(to, reach, false)];
    return [...low, ...high, ...own.filter((each) => Array.isArray(each.value))];
  }

  /** @override @param {Span} span @param {number} count */
  ticks([from, to], count) {
    const { kind, scale, whole, starts, ends } = this.spec;
    const [low, high] = [this.#valueAt(from), this.#valueAt(to)];
    const gap = (to - from) / count;
    let values = kind === "dates" ? mostDates(low, high, count) : evenNumbers(low, high, count, whole);
    if (scale === "log" && low > 0 && high / low > 30) values = decades(low, high, count);
    else if (scale !== "linear") {
      const wide = starts.flatMap((start, i) => (ends[i] - start > gap / 3 ? [(start + ends[i]) / 2] : []));
      const spaced = Array.from({ length: Math.ceil(count) + 1 }, (_, i) => from + i * gap);
      values = [...wide.map((at) => this.#round(at, 0)), ...spaced.map((at) => this.#round(at, gap * 0.4))];
    }
    /** @type {Tick[]} */
    const ticks = [];
    for (const value of values) {
      const at = this.#middle(value);
      const clear = scale === "linear" || ticks.every((tick) => Math.abs(tick.at - at) > gap * 0.5);
      if (clear && at >= from && at <= to) ticks.push({ at, text: this.#text(value) });
    }
    return ticks;
  }

  /** @override @param {Condition[]} conditions */
  edges(conditions) {
    const edges = this.own(conditions).filter((each) => isLow(each) || isHigh(each));
    const text = this.spec.kind === "dates" ? wholeDateText : numberText;
    const signs = { ">=": "≥", "<=": "≤" };
    return edges.map((each) => ({
      at: this.#edgeAt(each),
      text: `${Reflect.get(signs, each.op) ?? each.op} ${text(position(each.value))}`,
    }));
  }

  /** @param {number} value */
  #text(value) {
    return this.spec.kind === "dates" ? dateText(value) : numberText(value);
  }

  /**
   * The roundest edge within reach that leaves every pile on the side of it where the pointer left it.
   * A pile in a band is as far as its middle.
   * @param {number} at @param {number} reach @param {boolean} low
   */
  #edge(at, reach, low) {
    const { piles, stops } = this.spec;
    const fences = [stops[0], ...piles, stops[stops.length - 1]];
    const least = fences.findLast((pile) => this.#middle(pile) < at);
    const most = fences.find((pile) => this.#middle(pile) > at);
    const value = this.#round(at, reach, least, most);
    const [start, end] = this.#band(value);
    const offset = end > start || fences.includes(value) ? at - this.#middle(value) : 0;
    const [before, after] = offset ? [offset < 0, offset > 0] : [low, !low];
    const op = low ? (before ? ">=" : ">") : after ? "<=" : "<";
    if (this.spec.kind !== "dates") return this.condition(op, value);
    return this.condition(op, new Date(value / 1e3).toISOString().slice(0, this.spec.zoned ? undefined : -1));
  }

  /** @param {number} at @param {number} reach */
  #round(at, reach, least = -Infinity, most = Infinity) {
    const [low, aim, high] = [at - reach, at, at + reach].map((each) =>
      Math.min(most, Math.max(least, this.#valueAt(each))),
    );
    return this.spec.kind === "dates"
      ? roundDate(low, aim, high)
      : roundNumber(low, aim, high, this.spec.whole);
  }

  /** @param {Condition} edge */
  #edgeAt({ op, value }, blur = 0) {
    return this.#blurred(position(value), blur)[op === ">=" || op === "<" ? 0 : 1];
  }

  /** @param {number} value @param {number} blur @returns {Span} */
  #blurred(value, blur) {
    const [start, end] = this.#band(value);
    return start === end && this.spec.piles.includes(value) ? [start - blur, end + blur] : [start, end];
  }

  /** @param {number} value */
  #middle(value) {
    const [start, end] = this.#band(value);
    return (start + end) / 2;
  }

  /** Values beyond the data lie in the margin, short of the border, which means open. @param {number} value @returns {Span} */
  #band(value) {
    const { stops, starts, ends, gutter } = this.spec;
    const i = stops.findLastIndex((stop) => stop <= value);
    if (stops[i] === value) return [starts[i], ends[i]];
    let at = i < 0 ? (gutter + starts[0]) / 2 : (ends[i] + 1) / 2;
    if (i >= 0 && i + 1 < stops.length) {
      // Halves, since the distance between two numbers may be too large for a number.
      const share = (value / 2 - stops[i] / 2) / (stops[i + 1] / 2 - stops[i] / 2);
      at = ends[i] + share * (starts[i + 1] - ends[i]);
    }
    return [at, at];
  }

  /** @param {number} at */
  #valueAt(at) {
    const { stops, starts, ends } = this.spec;
    const i = starts.findLastIndex((start) => start <= at);
    if (i < 0 || at <= ends[i] || i + 1 === stops.length) return stops[Math.max(i, 0)];
    const half = ((at - ends[i]) / (starts[i + 1] - ends[i])) * (stops[i + 1] / 2 - stops[i] / 2);
    return stops[i] + half + half;
  }
}

class CategoryAxis extends Axis {
  /** @override @param {Condition[]} own @returns {Span[]} */
  valueRuns(own) {
    const { starts, ends, gutter } = this.spec;
    const last = starts.length - 1;
    return starts.flatMap((start, i) =>
      this.#passes(own, i) ? [/** @type {Span} */ ([i ? start : gutter, i < last ? ends[i] : 1])] : [],
    );
  }

  /** Categories between the old sides keep their state, so a set with holes can be stretched. @override @param {Condition[]} own @param {Sides} sides */
  reshapeValues(own, sides) {
    const { starts, ends, levels } = this.spec;
    const [oldFrom, oldTo] = this.extent(own) ?? [0, 0];
    const [from, to] = [sides.from ?? oldFrom, sides.to ?? oldTo];
    const centres = starts.map((start, i) => (start + ends[i]) / 2);
    const moved = sides.from !== undefined && sides.to !== undefined;
    const chosen = centres.map(
      (at, i) => at >= from && at <= to && (moved || at < oldFrom || at > oldTo || this.#passes(own, i)),
    );
    if (!chosen.includes(true))
      chosen[
        Math.max(
          0,
          starts.findLastIndex((start) => start <= (from + to) / 2),
        )
      ] = true;
    const [inside, outside] = [true, false].map((side) => levels.filter((_, i) => chosen[i] === side));
    const hasOthers = starts.length > levels.length;
    const negated = hasOthers ? chosen[levels.length] : outside.length < inside.length;
    const op = negated ? "not in" : "in";
    const unshown = own.flatMap((each) => (each.op === op && Array.isArray(each.value) ? each.value : []));
    const listed = [...(negated ? outside : inside), ...unshown.filter((level) => !levels.includes(level))];
    return listed.length ? [this.condition(op, listed)] : [];
  }

  /** Where there is no room to name them all, the commonest come first. @override @param {Span} span @param {number} count */
  ticks([from, to], count) {
    const { starts, ends, levels, rows } = this.spec;
    const bands = [...starts.keys()].sort((a, b) => (rows[b] ?? Infinity) - (rows[a] ?? Infinity));
    /** @type {Tick[]} */
    const ticks = [];
    for (const band of bands) {
      const at = (starts[band] + ends[band]) / 2;
      if (at >= from && at <= to && ticks.every((tick) => Math.abs(tick.at - at) >= (to - from) / count))
        ticks.push({ at, text: String(levels[band] ?? "(others)") });
    }
    return ticks.sort((a, b) => a.at - b.at);
  }

  /** @param {Condition[]} own @param {number} band */
  #passes(own, band) {
    return passes(own, this.spec.levels[band]);
  }
}

/** One column's tests as at most two edges and a set. @param {Condition[]} tests */
function tightest(tests) {
  const isStrict = (/** @type {Condition} */ { op }) => Number(op.length === 1);
  /** @param {Condition[]} edges @param {number} sign */
  const innermost = (edges, sign) =>
    edges
      .sort((a, b) => sign * (position(b.value) - position(a.value)) || isStrict(b) - isStrict(a))
      .slice(0, 1);
  const sets = tests.filter((each) => Array.isArray(each.value));
  const first = sets.find(({ op }) => op === "in") ?? sets[0];
  const listed = [...new Set(sets.flatMap(({ value }) => /** @type {Level[]} */ (value)))];
  const value = listed.filter((level) => passes(sets, level) === (first.op === "in"));
  // Sets with nothing in common cannot be written as one.
  const merged = value.length ? [{ ...first, value }] : sets;
  return [...innermost(tests.filter(isLow), 1), ...innermost(tests.filter(isHigh), -1), ...merged];
}

/** @param {Condition[]} tests @param {Level | undefined} level none stands for the unlisted ones */
function passes(tests, level) {
  return tests.every(
    ({ op, value }) => !Array.isArray(value) || value.some((each) => same(each, level)) === (op === "in"),
  );
}

/** As in Python, true is 1. @param {Level} a @param {Level | undefined} b */
function same(a, b) {
  return a === b || (typeof a !== "string" && typeof b !== "string" && Number(a) === Number(b));
}

/** @param {number} low @param {number} high @param {number} count */
function decades(low, high, count) {
  const first = Math.floor(Math.log10(low));
  const powers = Array.from({ length: Math.ceil(Math.log10(high)) - first }, (_, i) => first + i);
  const digits = powers.length * 2.5 < count ? [1, 2, 5] : powers.length * 1.5 < count ? [1, 3] : [1];
  const values = digits.flatMap((digit) => powers.map((power) => Number(`${digit}e${power}`)));
  return values.filter((each) => each >= low && each <= high);
}

/** The calendar's steps are far apart, so take the finest that fits. @param {number} low @param {number} high @param {number} count */
function mostDates(low, high, count) {
  const choices = [2, 1.4, 1].map((more) => evenDates(low, high, count * more));
  return choices.find(({ length }) => length <= count + 1) ?? choices[2];
}

/** An edge is a moment, so it never reads as a whole month. @param {number} micros */
function wholeDateText(micros) {
  return new Date(micros / 1e3)
    .toISOString()
    .replace(/(T00:00:00|:00)?\.000Z$|Z$/, "")
    .replace("T", " ");
}

/** A moment with no time zone is read as UTC. @param {Condition["value"]} value */
function position(value) {
  if (typeof value !== "string") return Number(value);
  const moment = value.includes(":") ? value.replace(" ", "T") : `${value}T00:00`;
  return Date.parse(/Z$|[+-]\d\d:\d\d$/.test(moment) ? moment : `${moment}Z`) * 1e3;
}

/** @param {Condition} condition */
const passesMissing = ({ op, or_missing }) => or_missing || op === "is missing";
/** @param {Condition} condition */
const isLow = ({ op }) => op === ">" || op === ">=";
/** @param {Condition} condition */
const isHigh = ({ op }) => op === "<" || op === "<=";
