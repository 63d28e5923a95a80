/** Round numbers and dates: what edges snap to and ticks are put at. Dates are microseconds since 1970. */

const MINUTE = 60e6;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const MONTH_STEPS = [1200, 120, 60, 12, 6, 3, 1];
const TIME_STEPS = [DAY, 6 * HOUR, HOUR, 15 * MINUTE, 5 * MINUTE, MINUTE, 10e6, 1e6, 1e5, 1e4, 1e3];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/**
 * The roundest number from `low` to `high`, and of those the nearest to `aim`.
 * @param {number} low @param {number} aim @param {number} high @param {boolean} whole
 */
export function roundNumber(low, aim, high, whole) {
  if (low <= 0 && high >= 0) return 0;
  const top = Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high))));
  for (let power = top; power >= (whole ? 0 : top - 16); power--) {
    // In the order of their price in the certificate: 500, then 400, then 250, then 450.
    for (const digit of whole && power === 0 ? [5, 1] : [5, 1, 2.5]) {
      const count = aim / (digit * 10 ** power);
      // Going through text gives 0.3, where multiplying gives 0.30000000000000004.
      const found = within(low, high, count, (n) => Number(`${n * digit}e${power}`));
      if (found !== undefined) return found;
    }
  }
  return whole ? Math.round(aim) : aim;
}

/** @param {number} low @param {number} aim @param {number} high */
export function roundDate(low, aim, high) {
  const date = new Date(aim / 1e3);
  const month = date.getUTCFullYear() * 12 + date.getUTCMonth() + date.getUTCDate() / 32;
  const candidates = [
    ...MONTH_STEPS.map((step) => within(low, high, month / step, (n) => monthStart(n * step))),
    ...TIME_STEPS.map((step) => within(low, high, aim / step, (n) => n * step)),
  ];
  return candidates.find((each) => each !== undefined) ?? Math.round(aim / 1e3) * 1e3;
}

/** About `count` evenly spaced round values. @param {number} low @param {number} high @param {number} count */
export function evenNumbers(low, high, count, whole = false) {
  const rough = Math.max(high / count - low / count, whole ? 1 : 0);
  if (!(rough > 0 && Number.isFinite(rough))) return [low];
  const power = Math.floor(Math.log10(rough));
  const digit = [1, 2, 5].find((each) => each * 10 ** power >= rough) ?? 10;
  return multiples(low, high, digit * 10 ** power).map((n) => Number(`${n * digit}e${power}`));
}

/** @param {number} low @param {number} high @param {number} count */
export function evenDates(low, high, count) {
  const rough = (high - low) / count;
  if (rough <= 14 * DAY) {
    const step = [14 * DAY, 7 * DAY, 2 * DAY, ...TIME_STEPS].findLast((each) => each >= rough) ?? DAY;
    return multiples(low, high, step).map((n) => n * step);
  }
  const month = 30.437 * DAY;
  const step = [12000, 240, 24, 2, ...MONTH_STEPS].filter((each) => each * month >= rough);
  const months = Math.min(...step);
  return multiples(low / month + 1970 * 12 - 1, high / month + 1970 * 12 + 1, months)
    .map((n) => monthStart(n * months))
    .filter((each) => each >= low && each <= high);
}

/** Exact, and short enough for a tick. @param {number} value */
export function numberText(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential().replace("e+", "e");
  const compact = size >= 1e4 && Number(value.toPrecision(3)) === value;
  return value.toLocaleString("en-US", {
    notation: compact ? "compact" : "standard",
    maximumSignificantDigits: 15,
  });
}

/** Only as much of a date as is not zero. @param {number} micros */
export function dateText(micros) {
  const date = new Date(micros / 1e3);
  const [month, year] = [MONTHS[date.getUTCMonth()], date.getUTCFullYear()];
  if (micros % DAY) {
    return `${date.getUTCDate()} ${month} ${date
      .toISOString()
      .slice(11, -1)
      .replace(/(:00)?\.000$/, "")}`;
  }
  return date.getUTCDate() > 1 ? `${date.getUTCDate()} ${month} ${year}` : `${month} ${year}`;
}

/** @param {number} low @param {number} high @param {number} count @param {(n: number) => number} nth */
function within(low, high, count, nth) {
  const nearest = Math.round(count);
  return [nearest, nearest + Math.sign(count - nearest)].map(nth).find((each) => each >= low && each <= high);
}

/** @param {number} low @param {number} high @param {number} step */
function multiples(low, high, step) {
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => first + i);
}

/** @param {number} month since the year 0 */
function monthStart(month) {
  return new Date(0).setUTCFullYear(Math.floor(month / 12), month % 12) * 1e3;
}
