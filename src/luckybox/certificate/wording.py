"""A certificate in plain words."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from luckybox.certificate.claims import LIST, Claim
from luckybox.words import confidence, counted, percent, percent_down, percent_up

if TYPE_CHECKING:
    from luckybox.certificate.certificate import BoxCertificate, Certificate
    from luckybox.rules import Multibox

_THIN_CLASS = 30

_RARE_SHARE = 0.2
_MOST_LINES_OF_A_KIND = 3


def judgement(certificate: "Certificate") -> str:
    if not (certificate.boxes and certificate.is_real):
        return "Could be luck"
    return "Real only if the rows are independent" if certificate.doubts else "Real"


def verdict(certificate: "Certificate") -> str:
    return f"{judgement(certificate)}: {reason(certificate)}."


def reason(certificate: "Certificate") -> str:
    if not certificate.boxes:
        return "with no boxes, there is nothing to tell from chance"
    if not certificate.is_real:
        who = "a list this long" if certificate.basis == "seen" else "guessing"
        return f"on these rows, {who} could do as well by chance"
    tries = math.floor(min(1e6, 1 / certificate.p_luck))
    scale = 10 ** (len(str(tries)) - 1)
    odds = "a million" if tries == 1e6 else f"{tries // scale * scale:,}"
    return f"pure luck would do this well less than once in {odds} tries"


def lines(certificate: "Certificate") -> list[str]:
    parts = (_performance, _classes, _idle_boxes, _periods, _assumptions)
    return [verdict(certificate), *(line for part in parts for line in part(certificate))]


def error_line(error: Claim, delta: float, about: str = "new rows") -> str:
    return (
        f"Wrong on {percent(error.observed)} of the rows it answers here; "
        f"on {about} at most {percent_up(error.upper or 0.0)} ({confidence(delta)})."
    )


def box_figures(certificate: "Certificate") -> list[dict[str, str]]:
    """The printed figures of each box in the order placed, and then of the default if there is one."""
    return [_figures(box) for box in (*certificate.boxes, certificate.default) if box]


def box_rows(rules: "Multibox", certificate: "Certificate") -> list[list[str]]:
    """A header, and a row of text for each box, the deciding one first, and for the default."""
    titles = {"rows": "Rows", "precision": "Right", "at_least": "At least", "lift": "Lift"}
    if certificate.basis == "seen":
        titles |= {"cost": "Bits cost", "earned": "Earned"}
    regions = [
        [f"{number} {box.name}".strip(), str(box.label), box.text]
        for number, box in enumerate(rules.boxes, 1)
    ]
    regions.append(["", str(rules.default), "otherwise"])
    rows = [
        [*region, *map(figures.__getitem__, titles)]
        for region, figures in zip(regions, box_figures(certificate), strict=False)
    ]
    n_boxes = len(rules.boxes)
    return [["Box", "Says", "If", *titles.values()], *reversed(rows[:n_boxes]), *rows[n_boxes:]]


def _figures(box: "BoxCertificate") -> dict[str, str]:
    return {
        "rows": f"{box.rows:,.0f}",
        "precision": percent(box.precision),
        "at_least": percent_down(box.precision_lower),
        "lift": "n/a" if box.lift is None else f"{box.lift:,.1f}x",
        "cost": str(math.ceil(box.bits_cost)),
        "earned": "" if box.bits_earned is None else f"{max(0, math.floor(box.bits_earned)):,}",
    }


def _performance(certificate: "Certificate") -> Iterator[str]:
    if certificate.error is None:
        yield "Answers no row here, so there is no error to bound."
        return
    new = f"a random row of a new {certificate.group!r}" if certificate.group else "new rows"
    yield error_line(certificate.claim(LIST, "error"), certificate.delta, new)
    if certificate.default is None:
        yield (
            f"Answers {percent(certificate.coverage)} of the rows here; "
            f"on {new} at least {percent_down(certificate.coverage_lower)}."
        )


def _classes(certificate: "Certificate") -> Iterator[str]:
    by_size = sorted((each for each in certificate.classes if each.rows), key=lambda each: each.rows)
    commonest = by_size[-1]
    yield f"Always answering {commonest.label!r} would be wrong on {percent(1 - commonest.share)}."
    rare = [each for each in by_size[:-1] if each.share < _RARE_SHARE / (len(by_size) - 1)]
    for each in rare[:_MOST_LINES_OF_A_KIND]:
        yield (
            f"{each.label!r} is {percent(each.share)} of the rows. Finds {percent(each.recall)} of those "
            f"here; of new ones at least {percent_down(each.recall_lower)}."
        )
    if by_size[0].rows < _THIN_CLASS and not certificate.weighted:
        rows = "1 row is" if by_size[0].rows == 1 else f"{by_size[0].rows} rows are"
        yield f"The evidence is thin: only {rows} {by_size[0].label!r}."


def _idle_boxes(certificate: "Certificate") -> Iterator[str]:
    idle = [
        (number, box.bits_cost, box.bits_earned)
        for number, box in enumerate(certificate.boxes, 1)
        if box.bits_earned is not None and box.bits_earned < box.bits_cost and certificate.basis == "seen"
    ]
    for number, cost, earned in idle[:_MOST_LINES_OF_A_KIND]:
        yield (
            f"Box {number} does not pay for itself: "
            f"it costs {math.ceil(cost)} bits and earns {max(0, math.floor(earned))}."
        )
    if more := len(idle[_MOST_LINES_OF_A_KIND:]):
        yield "Nor does one more box." if more == 1 else f"Nor do {more:,} more boxes."


def _periods(certificate: "Certificate") -> Iterator[str]:
    for period in certificate.periods:
        answered = "" if certificate.default else f", answering {percent(period.coverage)}"
        span = f"From {period.first} to {period.last}, {counted(period.rows, 'row')}"
        yield f"{span}: wrong on {percent(period.error)}{answered}."


def _assumptions(certificate: "Certificate") -> Iterator[str]:
    for doubt in certificate.doubts:
        yield f"The rows may not be independent: {doubt}."
    if certificate.doubts:
        discount = "The bounds and verdict count such rows once. " if certificate.discounted else ""
        yield (
            f"{discount}Name what rows have in common with --group (groups= in Python), "
            "or say that they are --independent."
        )
    if certificate.weighted:
        yield "Figures are weighted. The bounds assume that no new row weighs more than the heaviest here."
    if certificate.basis == "fresh":
        yield "Assumes that these rows played no part in choosing the rules, and are used this way once."
    elif certificate.basis == "sealed":
        yield f"Rests on {certificate.n_rows:,} rows that were sealed until now, and now count as seen."
    if certificate.group:
        yield assumption(f"new values of {certificate.group!r}")
    else:
        yield ASSUMPTION


def assumption(units: str) -> str:
    return f"Assumes that {units} come from the same source as these, independently."


ASSUMPTION = assumption("new rows")
