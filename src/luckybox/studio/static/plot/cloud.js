/**
 * A scene's rows, decoded. It counts the rows in a rectangle at once, so a drag never waits for Python.
 * @import { LayerSpec, Scene, Span } from "./types.js"
 */

const FINE = 2000;

/** One class's rows. Positions are shares of the scene's window. */
export class Layer {
  /** @param {LayerSpec} spec @param {number} steps */
  constructor(spec, steps) {
    this.rows = spec.rows;
    this.total = spec.total;
    this.side = spec.side ?? 0;
    /** Pairs of x and y. */
    this.dots = Float32Array.from(new Uint16Array(bytes(spec.dots).buffer), (step) => (step + 0.5) / steps);
    const packed = bytes(spec.grid);
    /** Counts, row by row from the bottom. */
    this.cells = new Float32Array(packed.length);
    const counts = spec.counts ?? [];
    for (let i = 0; i < packed.length; i++) this.cells[i] = counts[packed[i]];
    this.amounts = new Float32Array(bytes(spec.sums).buffer);
    this.countsBelow = runningSums(this.cells, this.side);
    this.amountsBelow = spec.sums ? runningSums(this.amounts, this.side) : this.countsBelow;
  }

  /** The rows in a rectangle, or the sum of their amounts. @param {Span} across @param {Span} up */
  count([left, right], [bottom, top], ofAmounts = false) {
    const { dots, side, amounts } = this;
    let count = 0;
    for (let i = 0; i < dots.length; i += 2) {
      if (dots[i] >= left && dots[i] <= right && dots[i + 1] >= bottom && dots[i + 1] <= top)
        count += ofAmounts ? amounts[i / 2] : 1;
    }
    const [x0, x1, y0, y1] = [left, right, bottom, top].map((at) =>
      Math.round(Math.min(1, Math.max(0, at)) * side),
    );
    const [sums, width] = [ofAmounts ? this.amountsBelow : this.countsBelow, side + 1];
    return (
      count + sums[y1 * width + x1] - sums[y0 * width + x1] - sums[y1 * width + x0] + sums[y0 * width + x0]
    );
  }

  /** The rows between each cut and the next. @param {number} side 0 for x and 1 for y @param {number[]} cuts */
  histogram(side, cuts) {
    const below = new Float64Array(FINE + 1);
    for (let i = side; i < this.dots.length; i += 2) below[Math.floor(this.dots[i] * FINE) + 1]++;
    for (let i = 1; i <= FINE; i++) below[i] += below[i - 1];
    const upTo = cuts.map((at) => {
      if (!this.side) return below[Math.round(at * FINE)];
      // A cut through a cell takes a share of it, or bins would alternate between long and short.
      const cell = Math.floor(at * this.side);
      const [before, after] = [cell / this.side, (cell + 1) / this.side].map((to) =>
        side ? this.count([0, 1], [0, to]) : this.count([0, to], [0, 1]),
      );
      return before + (after - before) * (at * this.side - cell);
    });
    return upTo.slice(1).map((count, i) => count - upTo[i]);
  }
}

/** The sum below and to the left of each corner of a grid. @param {Float32Array} cells @param {number} side */
function runningSums(cells, side) {
  const sums = new Float64Array((side + 1) ** 2);
  for (let y = 0; y < side; y++) {
    let run = 0;
    for (let x = 0; x < side; x++) {
      run += cells[y * side + x];
      sums[(y + 1) * (side + 1) + x + 1] = sums[y * (side + 1) + x + 1] + run;
    }
  }
  return sums;
}

/** @param {Scene} scene */
export function decode(scene) {
  return scene.layers.map((layer) => new Layer(layer, scene.steps));
}

/** The class whose share is most above its share of the table; the rarest, if there are no rows. @param {number[]} counts @param {Layer[]} layers */
export function enriched(counts, layers) {
  const lifts = layers.map(({ total }, i) => (total ? (counts[i] + 1e-9) / total : -1));
  return lifts.indexOf(Math.max(...lifts));
}

/** The class with most rows; in a tie, the rarest. @param {number[]} counts @param {Layer[]} layers */
export function commonest(counts, layers) {
  const most = Math.max(...counts);
  return enriched(
    counts.map((count) => (count === most ? count : 0)),
    layers,
  );
}

export function bytes(base64 = "") {
  const text = atob(base64);
  const decoded = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) decoded[i] = text.charCodeAt(i);
  return decoded;
}
