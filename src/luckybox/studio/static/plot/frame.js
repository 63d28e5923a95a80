/**
 * The plot's rectangle in pixels, and what surrounds it: ticks, titles, gutters and marginal histograms.
 * @import { Axis } from "./axis.js"
 * @import { Layer } from "./cloud.js"
 * @import { Span, Tick, Window } from "./types.js"
 */

import { h } from "../dom.js";

const MARGINAL = 30;
const CHARACTER = 6.3;
const BINS = 50;
const LONGEST_TICK = 17;

export class Frame {
  #ticks;

  /** @param {number} width @param {number} height @param {Axis[]} axes @param {Window} window @param {boolean} anonymous */
  constructor(width, height, axes, window, anonymous) {
    this.axes = axes;
    this.window = window;
    this.anonymous = anonymous;
    const [across, up] = axes.map(({ spec }) =>
      Math.min(16, Math.max(0, ...spec.levels.map((each) => String(each).length))),
    );
    this.left = anonymous ? 8 : Math.max(axes[1].spec.kind === "dates" ? 112 : 82, 38 + up * CHARACTER);
    this.top = anonymous ? 8 : MARGINAL + 6;
    this.width = Math.max(20, width - this.left - this.top);
    this.slanted = axes[0].spec.levels.length * (across * CHARACTER + 6) > this.width * 0.9;
    this.below = anonymous ? 8 : this.slanted ? 44 + across * CHARACTER * 0.58 : 46;
    this.height = Math.max(20, height - this.top - this.below);
    this.right = this.left + this.width;
    this.bottom = this.top + this.height;
    this.#ticks = axes.map((axis, side) => {
      const room = axis.spec.kind === "categories" ? [this.slanted ? 17 : 0, 11] : [84, 52];
      return axis.ticks(window[side], (side ? this.height : this.width) / room[side]);
    });
  }

  /** @param {number} side 0 for x and 1 for y @param {number} at a position on that axis */
  pixel(side, at) {
    const [from, to] = this.window[side];
    const share = (at - from) / (to - from);
    return side ? this.bottom - share * this.height : this.left + share * this.width;
  }

  /** The same, kept within the plot. @param {number} side @param {number} at */
  clipped(side, at) {
    const [from, to] = this.window[side];
    return this.pixel(side, Math.min(to, Math.max(from, at)));
  }

  /** @param {number} side @param {number} pixel */
  position(side, pixel) {
    const share = side ? (this.bottom - pixel) / this.height : (pixel - this.left) / this.width;
    return this.window[side][0] + share * (this.window[side][1] - this.window[side][0]);
  }

  /** The length of a pixel along an axis. @param {number} side */
  grain(side) {
    return (this.window[side][1] - this.window[side][0]) / (side ? this.height : this.width);
  }

  /** SVG attributes for the part of a rectangle that is in view. @param {Span} across @param {Span} up */
  rect(across, up) {
    const [x, y] = [this.clipped(0, across[0]), this.clipped(1, up[1])];
    return { x, y, width: this.clipped(0, across[1]) - x, height: this.clipped(1, up[0]) - y };
  }

  backdrop() {
    const area = this.rect([0, 1], [0, 1]);
    const gutters = this.axes.map(({ spec: { gutter } }, side) => {
      const rect = side ? this.rect([0, 1], [0, gutter]) : this.rect([0, gutter], [0, 1]);
      return gutter > 0 && h("rect.gutter", rect);
    });
    const ticks = this.anonymous ? [] : [...this.#axis(0), ...this.#axis(1)];
    return [h("rect.area", area), ...gutters, ...ticks, h("rect.border", area)];
  }

  /** Each class's shape along both axes, scaled by its own size. @param {Layer[]} layers @param {string[]} colors */
  marginals(layers, colors) {
    if (this.anonymous) return [];
    return [0, 1].flatMap((side) => {
      const cuts = this.#cuts(side);
      const shapes = layers.map((layer) =>
        layer
          .histogram(side, cuts)
          .map((count, i) => count / Math.max(20, layer.rows) / Math.max(1 / BINS, cuts[i + 1] - cuts[i])),
      );
      const tallest = Math.max(1e-9, ...shapes.flat());
      /** @param {number} share @param {number} rise */
      const corner = (share, rise) =>
        side
          ? `${this.right + 3 + rise * MARGINAL},${this.bottom - share * this.height}`
          : `${this.left + share * this.width},${this.top - 3 - rise * MARGINAL}`;
      return shapes.map((shape, i) => {
        const steps = shape.flatMap((share, bin) =>
          [bin, bin + 1].map((at) => corner(cuts[at], share / tallest)),
        );
        return h("polygon.marginal", {
          points: [corner(0, 0), ...steps, corner(1, 0)].join(" "),
          "--color": colors[i],
        });
      });
    });
  }

  /** The histogram's bin edges, in shares of the window. None splits a band. @param {number} side */
  #cuts(side) {
    const { starts, ends, gutter } = this.axes[side].spec;
    const [from, to] = this.window[side];
    const bands = [[0, gutter], ...starts.map((start, i) => [start, ends[i]])].filter(
      ([start, end]) => end > start,
    );
    const inside = (/** @type {number} */ at) => bands.some(([start, end]) => at > start && at < end);
    const even = Array.from({ length: BINS }, (_, i) => from + (i / BINS) * (to - from)).filter(
      (at) => !inside(at),
    );
    const cuts = [0];
    for (const at of [...even, ...bands.flat()].sort((a, b) => a - b)) {
      const share = (at - from) / (to - from);
      if (share > cuts[cuts.length - 1] + 0.3 / BINS && share < 1) cuts.push(share);
    }
    return [...cuts, 1];
  }

  /** The category under a pixel, if the axis has had no room to name it. @param {number} side @param {number} pixel @returns {Tick | null} */
  unnamed(side, pixel) {
    const { starts, ends, levels } = this.axes[side].spec;
    const at = this.position(side, pixel);
    const band = levels.findIndex((_, i) => at >= starts[i] && at < ends[i]);
    const tick = { at: (starts[band] + ends[band]) / 2, text: String(levels[band]) };
    const isNamed = tick.text.length <= LONGEST_TICK && this.#ticks[side].some((each) => each.at === tick.at);
    return band < 0 || isNamed || this.anonymous ? null : tick;
  }

  /** Blank out the tick labels that a label over this spot would half cover. @param {number} side @param {number} centre @param {number} size both in pixels along the axis */
  blanks(side, centre, size) {
    return this.#ticks[side].map(({ at, text }) => {
      const [pixel, width] = [this.pixel(side, at), text.length * 7 + 4];
      if (Math.abs(pixel - centre) > (size + (side ? 12 : width)) / 2) return null;
      const [x, y] = side ? [this.left - 6 - width, pixel - 7] : [pixel - width / 2, this.bottom + 6];
      return h("rect.blank", { x, y, width, height: 14 });
    });
  }

  /** @param {number} side */
  #axis(side) {
    const axis = this.axes[side];
    const { column, gutter, kind } = axis.spec;
    const ticks = this.#ticks[side];
    const missing =
      gutter / 2 > this.window[side][0] && this.#tick(side, { at: gutter / 2, text: "missing" }, "missing");
    const roomy = ticks.filter(
      ({ at }) => !missing || kind === "categories" || at - gutter / 2 > this.grain(side) * (side ? 14 : 40),
    );
    const lines = (kind === "categories" ? [] : ticks).map(({ at }) => {
      const pixel = Math.round(this.pixel(side, at)) + 0.5;
      return h("path.grid", {
        d: side ? `M${this.left},${pixel}H${this.right}` : `M${pixel},${this.top}V${this.bottom}`,
      });
    });
    const place = side
      ? `translate(14,${this.top + this.height / 2}) rotate(-90)`
      : `translate(${this.left + this.width / 2},${this.bottom + this.below - 8})`;
    const labels = roomy.map((tick) => this.#tick(side, tick));
    return [...lines, ...labels, missing, h("text.title", { transform: place }, column ?? "")];
  }

  /** @param {number} side @param {Tick} tick */
  #tick(side, { at, text }, kind = "") {
    const pixel = this.pixel(side, at);
    const slanted = !side && this.slanted;
    const transform = side
      ? `translate(${this.left - 8},${pixel + 4})`
      : `translate(${pixel + (slanted ? 4 : 0)},${this.bottom + (slanted ? 13 : 17)}) rotate(${slanted ? -35 : 0})`;
    const short = text.length > LONGEST_TICK ? `${text.slice(0, 15)}…` : text;
    return h(
      "text.tick",
      { transform, class: kind, "text-anchor": side || slanted ? "end" : "middle" },
      short,
      h("title", {}, text),
    );
  }
}
