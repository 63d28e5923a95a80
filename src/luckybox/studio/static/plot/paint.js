/**
 * Rows on a transparent canvas, in colours that work on light and dark. Rare classes go on top.
 * @import { Layer } from "./cloud.js"
 * @import { Shades } from "./types.js"
 */

import { bytes } from "./cloud.js";

/** @typedef {{ width: number, height: number }} Size */
/** @typedef {(x: number, y: number, dot: number) => number[]} Tint the colour at a place, or of a dot */

const PATCH = 10;

/**
 * @param {HTMLCanvasElement} canvas @param {Layer[]} layers
 * @param {string[] | Shades} colors of the classes, or of an amount
 * @param {number} width @param {number} height in CSS pixels
 */
export function paint(canvas, layers, colors, width, height) {
  const ratio = devicePixelRatio;
  canvas.width = Math.max(1, Math.round(width * ratio));
  canvas.height = Math.max(1, Math.round(height * ratio));
  const image = new ImageData(canvas.width, canvas.height);
  const pixels = new Float32Array(image.data.length);
  const tints = Array.isArray(colors) ? colors.map(channels) : [];
  const shade = Array.isArray(colors) ? null : shader(colors);
  paintGrids(pixels, canvas, layers, tints, shade);

  const shown = layers.reduce((sum, layer) => sum + layer.rows, 0);
  const crowds = new Crowds(width, height);
  for (const [i, layer] of [...layers.entries()].sort((a, b) => b[1].rows - a[1].rows)) {
    // The more room each dot has, the larger and more solid it is.
    const rows = shade ? shown : layer.rows;
    const room = Math.sqrt((width * height) / Math.sqrt(Math.max(1, rows * Math.min(shown, 8 * rows))));
    const radius = clamp(0.75 + room / (shade ? 6 : 11), 1, Math.min(3.6, width / 90));
    const opacity = clamp(0.3 + room / 30 + (shade || rows < shown / 5 ? 0.15 : 0), 0.35, 0.85);
    const dots = shade ? layer.dots : crowds.admit(layer.dots, radius);
    paintDots(pixels, canvas, dots, shade ?? (() => tints[i]), radius * ratio, opacity);
  }
  for (let at = 0; at < pixels.length; at += 4) {
    const alpha = pixels[at + 3];
    if (!alpha) continue;
    for (let c = 0; c < 3; c++) image.data[at + c] = pixels[at + c] / alpha;
    image.data[at + 3] = alpha * 255;
  }
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

/** @param {Shades} shades @returns {Tint} */
function shader({ colors, dots, cells }) {
  const [tints, shades] = [colors.map(channels), bytes(dots ?? cells)];
  if (cells === undefined) return (_x, _y, dot) => tints[shades[dot]];
  const side = Math.sqrt(shades.length);
  return (x, y) => tints[shades[Math.floor(y * side) * side + Math.floor(x * side)]];
}

/** A class painted on top would hide the others wherever it is dense, and pass for the only one there. */
class Crowds {
  /** @param {number} width @param {number} height */
  constructor(width, height) {
    this.across = Math.ceil(width / PATCH);
    this.up = Math.ceil(height / PATCH);
    this.beneath = new Int32Array(this.across * this.up);
  }

  /** The dots to paint: in each patch, enough to cover about their share of it. @param {Float32Array} dots @param {number} radius */
  admit(dots, radius) {
    const { across, up, beneath } = this;
    const patches = Int32Array.from(
      { length: dots.length / 2 },
      (_, i) => Math.floor(dots[2 * i + 1] * up) * across + Math.floor(dots[2 * i] * across),
    );
    const own = new Int32Array(beneath.length);
    for (const patch of patches) own[patch]++;
    const filling = PATCH ** 2 / (Math.PI * radius ** 2);
    const room = Float32Array.from(
      own,
      (count, patch) => 2 + filling * Math.log1p((2 * count) / beneath[patch]),
    );
    const admitted = patches.map((patch) => Number(room[patch]-- > 0));
    for (const patch of patches) beneath[patch]++;
    return dots.filter((_, i) => admitted[i >> 1]);
  }
}

/**
 * Stamping pixels is many times faster than asking the canvas for 50,000 circles.
 * @param {Float32Array} pixels premultiplied by alpha
 * @param {Size} size
 * @param {Float32Array} dots @param {Tint} tint @param {number} radius @param {number} opacity
 */
function paintDots(pixels, { width, height }, dots, tint, radius, opacity) {
  const reach = radius + 0.5;
  for (let i = 0; i < dots.length; i += 2) {
    const [red, green, blue] = tint(dots[i], dots[i + 1], i / 2);
    const cx = dots[i] * width - 0.5;
    const cy = (1 - dots[i + 1]) * height - 0.5;
    for (let y = Math.max(0, Math.ceil(cy - reach)); y < Math.min(height, cy + reach); y++) {
      for (let x = Math.max(0, Math.ceil(cx - reach)); x < Math.min(width, cx + reach); x++) {
        const alpha = opacity * Math.min(1, reach - Math.sqrt((x - cx) * (x - cx) + (y - cy) * (y - cy)));
        if (alpha <= 0) continue;
        const at = 4 * (y * width + x);
        pixels[at] += (red - pixels[at]) * alpha;
        pixels[at + 1] += (green - pixels[at + 1]) * alpha;
        pixels[at + 2] += (blue - pixels[at + 2]) * alpha;
        pixels[at + 3] += (1 - pixels[at + 3]) * alpha;
      }
    }
  }
}

/**
 * A cell is the more solid the more rows it holds. Its hue is its shade, or else a mix in which small classes count for more.
 * @param {Float32Array} pixels @param {Size} size @param {Layer[]} layers @param {number[][]} tints @param {Tint | null} shade
 */
function paintGrids(pixels, { width, height }, layers, tints, shade) {
  const side = Math.max(...layers.map((layer) => layer.side));
  if (!side) return;
  const cells = new Float32Array(4 * side * side);
  const totals = new Float32Array(side * side);
  for (const [i, layer] of layers.entries()) {
    const boost = 1 / Math.sqrt(layer.rows);
    for (let cell = 0; cell < layer.cells.length; cell++) {
      const weight = (layer.cells[cell] * boost) ** 2;
      const tint =
        shade?.(((cell % side) + 0.5) / side, (Math.floor(cell / side) + 0.5) / side, 0) ?? tints[i];
      for (let c = 0; c < 3; c++) cells[4 * cell + c] += tint[c] * weight;
      cells[4 * cell + 3] += weight;
      totals[cell] += layer.cells[cell];
    }
  }
  const fullest = Math.log(totals.reduce((a, b) => Math.max(a, b), 8));
  // On a small plot several cells share a pixel. The fullest takes it, so that none vanishes between two.
  const [columns, rows] = [width, height].map((size) =>
    Int32Array.from({ length: side + 1 }, (_, i) => Math.floor((i * size) / side)),
  );
  for (let cell = 0; cell < totals.length; cell++) {
    if (!totals[cell]) continue;
    const alpha = 0.38 + (0.56 * Math.log(totals[cell])) / fullest;
    const scale = alpha / cells[4 * cell + 3];
    const i = cell % side;
    const j = side - 1 - (cell - i) / side;
    for (let y = rows[j]; y < Math.max(rows[j] + 1, rows[j + 1]); y++) {
      for (let x = columns[i]; x < Math.max(columns[i] + 1, columns[i + 1]); x++) {
        const at = 4 * (y * width + x);
        if (pixels[at + 3] > alpha) continue;
        for (let c = 0; c < 4; c++) pixels[at + c] = cells[4 * cell + c] * scale;
      }
    }
  }
}

/** @param {string} color as #rrggbb */
function channels(color) {
  return [1, 3, 5].map((at) => Number.parseInt(color.slice(at, at + 2), 16));
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.min(high, Math.max(low, value));
}
