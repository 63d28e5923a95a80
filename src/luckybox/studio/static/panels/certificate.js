/**
 * The certificate, in Python's own words.
 * @import { Session } from "../session.js"
 */

import { h } from "../dom.js";
import { icon } from "./controls.js";

/** @param {Session} session */
export function certificatePanel(session) {
  const { state, link } = session;
  const { certificate, counting, figure_rows: rows, sealed } = state;
  const { judgement, reason, lines } = certificate;
  const empty = state.layers.every((layer) => layer.hidden);
  const isCrowded = certificate.headline.length > 3;
  const signed = (/** @type {string} */ bound) => bound.replace("at least", "≥").replace("at most", "≤");
  const figures = certificate.headline.map(({ figure, name, bound }) =>
    h(
      "div",
      { title: name },
      h("dd", {}, figure),
      " ",
      h("dt", {}, name),
      " ",
      bound && h("dt.bound", { title: bound }, isCrowded ? signed(bound) : bound),
      " ",
    ),
  );
  return h(
    "section.card.certificate",
    {
      class: certificate.real ? "real" : empty ? "empty" : "luck",
      "aria-label": "Certificate",
      "aria-busy": link.outbox.length > 0,
    },
    h(
      ".words",
      { "data-testid": "certificate" },
      h(
        ".verdict",
        { "aria-live": "polite" },
        icon(certificate.real ? "real" : "luck"),
        h("p", {}, h("strong", {}, `${judgement}:`), ` ${reason}`),
      ),
      h("dl", { class: isCrowded ? "crowded" : "" }, figures),
      h(
        "ul",
        { tabindex: 0 },
        lines.map((line) => h("li", {}, line)),
      ),
    ),
    rows &&
      h(
        "p.footing.muted",
        { "data-testid": "full-count", "aria-busy": counting },
        `Certified on ${rows}.`,
        counting && " Counting every row…",
      ),
    sealed &&
      h(
        ".footing",
        {},
        icon("lock"),
        h("span", {}, sealed),
        h("button", { disabled: empty, onclick: () => session.update({ dialog: "seal" }) }, "Open the seal…"),
      ),
  );
}
