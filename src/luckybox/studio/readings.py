"""A certificate's figures as the page sets them: the headline, each box's card, and the scoreboard."""

import math
from typing import Literal

import numpy as np

from luckybox.certificate import Certificate, comparison_wording, wording
from luckybox.certificate.certificate import Measured
from luckybox.certificate.claims import LIST, Claim, box_scope, class_scope
from luckybox.certificate.comparison import Comparison
from luckybox.certificate.segment_wording import bound_text, figure, value_claim
from luckybox.report.shading import direction
from luckybox.rules import Multibox
from luckybox.studio import Json
from luckybox.table import Level
from luckybox.words import amount, percent, percent_down, percent_up

_GAIN = "net gain per row"
_SUFFIXES = (1e9, "B"), (1e6, "M"), (1e3, "K")
_ALERTS = {
    _GAIN: "net gain",
    "alerts": "flagged",
    "precision": "right",
    "recall": "found",
    "value caught": "of value",
}


def headline(certificate: Certificate) -> list[Json]:
    """The few claims to set large: each figure, what it is of, and its bound unless that is set large too."""
    if certificate.amount:
        return _headline_of_amount(certificate)
    if wording.leads_with_alerts(certificate):
        claims = {claim.measure: claim for claim in certificate.claims if claim.scope == LIST}
        return [
            {"figure": _observed(certificate, claim), "name": name, "bound": _bound(certificate, claim)}
            for measure, name in _ALERTS.items()
            if (claim := claims.get(measure))
        ]
    error, rarest = certificate.claim(LIST, "error"), certificate.rarest.label
    recall = certificate.claim(class_scope(rarest), "recall")
    where = "" if (LIST, "error") in certificate.on_unread else " here"
    return [
        {"figure": _observed(certificate, error), "name": f"wrong{where}"},
        {"figure": percent_up(certificate.error_upper), "name": f"at most {_new(certificate)}"},
        {"figure": _observed(certificate, recall), "name": f"of {_class_name(rarest)} found"},
    ]


def cards(certificate: Certificate) -> list[Json]:
    """Of each box, and then of the default if there is one."""
    regions = filter(None, [*certificate.boxes, certificate.default])
    own = _cards_of_amount(certificate) if certificate.amount else _cards_of_classes(certificate)
    return [
        card
        | {
            "rows": f"{box.rows:,.0f}",
            "real": box.is_real,
            "verdict": wording.box_verdict(certificate, box),
            "conditions": [{"text": each.text, "real": each.is_real} for each in box.conditions],
        }
        for box, card in zip(regions, own, strict=True)
    ]


def directions(certificate: Certificate) -> list[int]:
    """For each box of an amount, whether it is lower or higher than the whole table."""
    overall = value_of(certificate.overall)
    return [direction(value_of(box.inside), overall) for box in certificate.boxes]


def value_of(measured: Measured | None) -> float | None:
    return measured.value if measured else None


def score(rules: Multibox, certificate: Certificate) -> list[tuple[str, str]]:
    """One list's side of the scoreboard. What is claimed of the two lists is in their comparison."""
    if certificate.amount:
        n_real = sum(bool(box.is_real) for box in certificate.boxes)
        own = "Boxes that are real", f"{n_real} of {len(certificate.boxes)}"
    else:
        own = f"Wrong {_new(certificate)}, at most", percent_up(certificate.error_upper)
    return [own, ("Conditions", f"{rules.n_conditions:,}"), ("Verdict, by itself", certificate.judgement)]


def differences(comparison: Comparison) -> Json:
    """How a proposal differs from the present list, row by row."""
    judgement, _, reason = comparison.verdict.partition(": ")
    names = "title", "old", "new", "change", "bounds", "verdict"
    header, *rows = comparison_wording.figure_rows(comparison)
    return {
        "judgement": judgement,
        "reason": reason,
        "changes": comparison_wording.change_lines(comparison),
        "where": header[names.index("bounds")].lower(),
        "figures": [dict(zip(names, row, strict=True)) for row in rows],
        "notes": comparison_wording.footnotes(comparison),
    }


def _headline_of_amount(certificate: Certificate) -> list[Json]:
    """The whole table, the box that is surest to stand out, and how many do."""
    claim, boxes = value_claim(certificate, LIST), certificate.boxes
    bounds = f"{amount(claim.lower or 0, 'down')} to {amount(claim.upper or 0, 'up')}"
    figures = [{"figure": figure(claim.observed), "name": f"{claim.measure} overall", "bound": bounds}]

    def margin(index: int) -> tuple[bool, float]:
        own, overall = value_claim(certificate, box_scope(index)), claim.observed or 0
        return bool(boxes[index].is_real), max((own.lower or 0) - overall, overall - (own.upper or 0))

    valued = [index for index, box in enumerate(boxes) if value_of(box.inside) is not None]
    if valued:
        best = max(valued, key=margin)
        value = _value(certificate, best)
        figures.append(
            {"figure": value, "name": f"in box {best + 1}", "bound": bound_text(certificate, best)}
        )
    if len(boxes) > 1:
        n_real = sum(bool(box.is_real) for box in boxes)
        figures.append({"figure": f"{n_real} of {len(boxes)}", "name": "boxes are real"})
    return figures


def _cards_of_classes(certificate: Certificate) -> list[Json]:
    regions = filter(None, [*certificate.boxes, certificate.default])
    return [
        {
            "figure": ["", text["precision"], f" right, at least {text['at_least']}"]
            if box.rows
            else ["decides no row"],
            "against": f"lift {text['lift']}",
            "bits": f"It costs {text['cost']} bits to write down, and earns {text['earned']} of evidence.",
            "bar": [box.precision_lower, box.precision or 0],
        }
        for box, text in zip(regions, wording.box_figures(certificate), strict=True)
    ]


def _cards_of_amount(certificate: Certificate) -> list[Json]:
    """All the bars share one scale. It is set by the values, since a small box's bounds are very wide."""
    whole = value_claim(certificate, LIST)
    overall, values = whole.observed or 0.0, [value_of(box.inside) for box in certificate.boxes]
    distances = [abs(value - overall) for value in values if value is not None]
    reach = 1.5 * max([*distances, (whole.upper or 0) - overall]) or 1.0
    found = []
    for index, (box, value) in enumerate(zip(certificate.boxes, values, strict=True)):
        claim, rest = value_claim(certificate, box_scope(index)), value_of(box.outside)
        card: Json = {
            "figure": ["an arm has no row in it" if box.rows else "holds no row"],
            "against": "" if rest is None else f"{figure(rest)} elsewhere",
            "bits": f"It costs {math.ceil(box.bits_cost)} bits to write down.",
            "bar": [],
        }
        if value is not None:
            marks = np.array([claim.lower, value, claim.upper, overall])
            card["figure"] = [
                f"{claim.measure} ",
                _value(certificate, index),
                f", {bound_text(certificate, index)}",
            ]
            card["bar"] = (0.5 + (marks - overall) / (2 * reach)).clip(0, 1).tolist()
        found.append(card)
    return found


def _value(certificate: Certificate, index: int) -> str:
    return figure(value_of(certificate.boxes[index].inside))


def _observed(certificate: Certificate, claim: Claim) -> str:
    """The certificate's lines say what the star means."""
    star = wording.UNREAD if (claim.scope, claim.measure) in certificate.on_unread else ""
    if claim.measure == _GAIN:
        return _short((claim.observed or 0.0) * certificate.n_rows, "nearest") + star
    return percent(claim.observed) + star


def _bound(certificate: Certificate, claim: Claim) -> str:
    if claim.measure == _GAIN:
        return f"at least {_short((claim.lower or 0.0) * certificate.n_rows, 'down')}"
    if claim.upper is None:
        return f"at least {percent_down(claim.lower or 0.0)}"
    return f"at most {percent_up(claim.upper)}"


def _short(value: float, rounding: Literal["nearest", "down"]) -> str:
    scale, suffix = next((each for each in _SUFFIXES if abs(value) >= each[0]), (1, ""))
    return amount(value / scale, rounding) + suffix


def _new(certificate: Certificate) -> str:
    return "for a new group" if certificate.unit else "on new rows"


def _class_name(label: Level) -> str:
    return repr(label) if isinstance(label, str) else f"class {label}"
