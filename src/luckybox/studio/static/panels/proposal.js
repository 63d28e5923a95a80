/**
 * What the search proposes, scored beside what the user has.
 * @import { Session } from "../session.js"
 * @import { Advice, Comparison } from "../types.js"
 */

import { h } from "../dom.js";
import { evenNumbers, numberText } from "../plot/round.js";
import { classChip, clauses } from "./controls.js";
import { figures } from "./layers.js";

const TITLES = { "next box": "Suggested box", tidy: "Tidied list", rival: "Yours against the machine's" };
const TONES = { Better: "good", Worse: "bad", "Could be luck": "luck" };
const CHART = { left: 44, right: 284, top: 10, bottom: 110 };

/** @type {WeakSet<object>} */
const seen = new WeakSet();

/** @param {Session} session */
export function proposalCard(session) {
  const { advice, proposal, searching, state } = session;
  const dismiss = () => [session.update({ advice: null, searching: null }), session.focusPlot()];
  const ref = (/** @type {HTMLElement} */ card) => {
    const subject = searching ?? advice;
    if (subject && !seen.has(subject)) card.parentElement?.scrollTo(0, 0);
    if (subject) seen.add(subject);
  };
  if (searching) {
    const text = searching.share === null ? "Preparing the search…" : "Searching…";
    const bar = h("span.progress", { role: "progressbar", "--share": searching.share ?? 0 });
    return h(
      ".proposal.line",
      { key: "searching", ref },
      h("span", {}, text),
      bar,
      h("button", { onclick: dismiss }, "Stop"),
    );
  }
  if (!advice || !proposal) return null;
  const boxes = advice.topic === "next box" ? session.proposedBoxes : proposal.boxes;
  const items = boxes
    .toReversed()
    .map((box) =>
      h(
        "li",
        { "--color": session.color(box.label) },
        h(
          "button.quiet",
          { title: "Show it", onclick: () => session.reveal(box) },
          classChip(session, box.label, box.says),
          h("span.rule", {}, clauses(box.text)),
        ),
        state.amount && figures(proposal.figures[proposal.boxes.indexOf(box)]),
      ),
    );
  const scores = proposal.score.map(([name, theirs], i) =>
    h("tr", {}, h("th", {}, name), h("td", {}, state.score[i][1]), h("td", {}, theirs)),
  );
  const comparison = session.comparison && "figures" in session.comparison ? session.comparison : null;
  const hasDefault = advice.topic !== "next box" && !state.amount;
  return h(
    ".proposal",
    { key: "proposal", "data-testid": "proposal", ref },
    h(
      ".line",
      {},
      h("h3.grow", {}, Reflect.get(TITLES, advice.topic) ?? "Proposed list"),
      h("button.quiet", { onclick: dismiss }, "Dismiss"),
      h(
        "button.primary",
        { onclick: () => session.accept(), title: "Enter", disabled: session.dropsLocked },
        "Accept",
      ),
    ),
    h(
      "p.muted",
      {},
      advice.text,
      session.dropsLocked && " It would replace a locked box; unlock that to accept it.",
    ),
    advice.remarks?.map((remark) => h("p.remark", {}, remark)),
    advice.axes && curve(session, advice, advice.axes),
    h("ul", {}, items, hasDefault && h("li.muted", {}, `Otherwise ${proposal.otherwise}`)),
    !state.amount && changes(session.comparison),
    h(
      "table",
      {},
      state.score_rows && h("caption.muted", {}, `Both are scored on ${state.score_rows}.`),
      h(
        "tr",
        {},
        h("th"),
        h("th", {}, "Yours"),
        h("th", {}, advice.topic === "next box" ? "With it" : "Machine's"),
      ),
      comparison ? differences(comparison) : null,
      scores,
    ),
    comparison?.notes.map((note) => h("p.note.muted", {}, note)),
  );
}

/** The verdict on the two lists, and the rows on which they differ. @param {Session["comparison"]} comparison */
function changes(comparison) {
  if (!comparison) return h("p.muted", {}, "Comparing it with yours…");
  if ("error" in comparison) return h("p.remark", {}, comparison.error);
  const { judgement, reason } = comparison;
  return h(
    ".changes",
    { "data-testid": "comparison", class: Reflect.get(TONES, judgement) },
    h("p", {}, h("strong", {}, `${judgement}:`), ` ${reason}`),
    comparison.changes.map((line) => h("p.muted", {}, line)),
  );
}

/** @param {Comparison} comparison */
function differences({ figures: claims, where }) {
  return claims.flatMap(({ title, old, new: next, change, bounds, verdict }) => [
    h("tr", {}, h("th", {}, title), h("td", {}, old), h("td", {}, next)),
    h(
      "tr.change",
      { title: `A change of ${change}` },
      h("th", { colspan: 2 }, `${bounds} ${where}`),
      h("td", { class: verdict === "real" ? "real" : "" }, verdict),
    ),
  ]);
}

/** @param {Session} session @param {Advice} advice @param {string[]} names of the two axes */
function curve(session, { proposals }, names) {
  const { left, right, top, bottom } = CHART;
  const points = proposals.map(({ at = [0, 0] }) => at);
  const [widest, tallest] = [0, 1].map((side) => Math.max(...points.map((point) => point[side])) || 1);
  const x = (/** @type {number} */ value) => left + (value / widest) * (right - left);
  const lowest = Math.max(0, Math.min(...points.map((point) => point[1])) - 0.05 * tallest);
  const y = (/** @type {number} */ value) =>
    bottom - ((value - lowest) / (tallest - lowest)) * (bottom - top);
  const percent = (/** @type {number} */ share) => `${numberText(Number((share * 100).toPrecision(12)))}%`;
  const counts = names[0] === "conditions";
  const chart = h(
    "svg.curve",
    { viewBox: "0 0 300 142", "aria-hidden": true },
    evenNumbers(lowest, tallest, 5).map((tick) => [
      h("path.grid", { d: `M${left},${y(tick)}H${right}` }),
      h("text", { x: left - 9, y: y(tick) + 3, "text-anchor": "end" }, percent(tick)),
    ]),
    evenNumbers(0, widest, 6, counts).map((tick) =>
      h("text", { x: x(tick), y: bottom + 14 }, counts ? tick : percent(tick)),
    ),
    h("text", { x: (left + right) / 2, y: bottom + 29 }, `${names[1]} against ${names[0]}`),
    h("polyline", { points: points.map(([across, up]) => `${x(across)},${y(up)}`).join(" ") }),
    points.map(([across, up], i) =>
      h("circle", {
        cx: x(across),
        cy: y(up),
        r: 4.5,
        class: i === session.choice ? "chosen" : "",
        onclick: () => session.choose(i),
      }),
    ),
  );
  const oninput = (/** @type {{ target: HTMLInputElement }} */ { target }) =>
    session.choose(Number(target.value));
  return [
    chart,
    h("input", {
      type: "range",
      "aria-label": "Point on the curve",
      max: points.length - 1,
      value: session.choice,
      oninput,
    }),
  ];
}
