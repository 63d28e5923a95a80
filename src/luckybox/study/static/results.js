/**
 * How a participant did against each algorithm, shown once they have finished.
 * @import { Result } from "./types.js"
 */

import { h } from "/static/studio/dom.js";
import { handOverButton } from "./joining.js";

/** @type {Record<string, [string, string]>} */
const ALGORITHMS = {
  random: ["Random", "places boxes by chance"],
  guided: ["Guided", "keeps the best of many random boxes"],
  scm: ["Set Covering Machine", "covers one colour with squares"],
  search: ["Search", "hunts for the purest boxes"],
  occam: ["Occam learner", "fits one tilted rectangle"],
};
const COLUMNS = ["Rounds won", "Accuracy", "Coverage", "Net score", "You ahead", "You behind"];

/** @param {number | null} share */
const percent = (share) => (share === null ? "–" : `${(100 * share).toFixed(1)}%`);
/** @param {number} wins */
const count = (wins) => String(Number(wins.toFixed(1)));

/** @param {Result[]} results the participant's first @param {number} rounds */
export function resultsView(results, rounds) {
  const [own] = results;
  const ranked = results.toSorted((a, b) => b.wins - a.wins || b.net - a.net);
  return h(
    "main.results",
    { key: "results", "data-testid": "results" },
    h("h2", {}, `You won ${count(own.wins)} of ${rounds} round${rounds === 1 ? "" : "s"}`),
    h(
      "p",
      {},
      "Thank you for taking part. Your boxes and the algorithms' were scored on points that none of you saw.",
    ),
    h(
      ".scroll",
      {},
      h(
        "table",
        {},
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            ["Player", ...COLUMNS].map((title) => h("th", { scope: "col" }, title)),
          ),
        ),
        h(
          "tbody",
          {},
          ranked.map((result) => row(result, result === own)),
        ),
      ),
    ),
    h(
      "p.hint",
      {},
      "A round goes to the best accuracy: the share of points inside the boxes that had the box's colour. ",
      "Ties share the round. Coverage is the share of points inside a box, and the net score is right minus wrong, over all points.",
    ),
    handOverButton(),
  );
}

/** @param {Result} result @param {boolean} own */
function row({ name, wins, accuracy, coverage, net, ahead, behind }, own) {
  const [title, about] = own ? ["You", name] : (ALGORITHMS[name] ?? [name, "the organiser's own"]);
  const netScore = net.toLocaleString("en", { minimumFractionDigits: 3, signDisplay: "exceptZero" });
  const cells = [
    count(wins),
    percent(accuracy),
    percent(coverage),
    netScore,
    ...(own ? ["", ""] : [ahead, behind]),
  ];
  return h(
    "tr",
    { class: own && "own" },
    h("th", { scope: "row" }, title, h("small", {}, about)),
    cells.map((cell, index) => h("td", { "data-title": COLUMNS[index] }, cell)),
  );
}
