"""From a description of a list and its tally to bounds that hold for every list at once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal

from luckybox import bounds
from luckybox.bounds.sums import mean_lower, mean_upper, share_lower, share_upper
from luckybox.certificate.claims import GAIN, NO_LIST, WHOLE_LIST, Claim, Question
from luckybox.certificate.evidence import Evidence
from luckybox.certificate.placement import Part
from luckybox.certificate.regions import decided_lower
from luckybox.certificate.tally import Ratio, Tally
from luckybox.table.outcome import WEIGHT

# An edit leaves most boxes' sums as they were.
_remembering: Any = lru_cache(maxsize=4096)
_ON_COUNTS = {"lower": _remembering(bounds.lower), "upper": _remembering(bounds.upper)}
_ON_SHARES = {"lower": _remembering(share_lower), "upper": _remembering(share_upper)}
_ON_SUMS = {"lower": _remembering(mean_lower), "upper": _remembering(mean_upper)}
_SIDES: tuple[Literal["lower", "upper"], ...] = ("lower", "upper")

Limits = tuple[float | None, float | None]


def assess(
    asked: Sequence[Question], descriptions: Sequence[Evidence], delta: float
) -> list[tuple[Claim, Evidence]]:
    """Each claim, from the description that bounds it best. Their budgets add up, so any may be used."""
    claims = []
    for question in asked:
        options = [
            (_limits(question, each, delta), each) for each in descriptions if each.budget[question.topic]
        ]
        (lower, upper), evidence = min(options, key=lambda option: (option[0][1] or 0) - (option[0][0] or 0))
        observed = question.observed(evidence.tally)
        claims.append((Claim(question.scope, question.measure, observed, lower, upper), evidence))
    return claims


def _limits(question: Question, evidence: Evidence, delta: float) -> Limits:
    if question.known is not None:
        return question.known, None
    if question.side == "neither":
        return None, None
    level = delta * evidence.budget[question.topic] * question.share
    tally, bill, box = evidence.tally, evidence.bill, question.payer
    if box == NO_LIST:
        anchors, dropped, bits = None, 0, 0.0
    elif box == WHOLE_LIST:
        (anchors, dropped), bits = (
            evidence.without(),
            bill.bits + (evidence.focus_bits if question.is_on_focus else 0.0),
        )
    elif question.ratio.parts[0].kind == "inside":
        (anchors, dropped), bits = evidence.without(bill.box_anchors[box]), float(bill.box_bits[box])
    else:
        return _precision(question, evidence, level), None
    if question.side != "both":
        bound = _bound(question, tally, anchors, dropped, level, bits)
        return (bound, None) if question.side == "lower" else (None, bound)

    # Each side of each mean has an even share.
    ratios = [question.ratio, *([question.minus] if question.minus else [])]
    (lower, upper), *taken = (
        [
            _bound(
                replace(question, ratio=ratio, side=side),
                tally,
                anchors,
                dropped,
                level / 2 / len(ratios),
                bits,
            )
            for side in _SIDES
        ]
        for ratio in ratios
    )
    return (lower - taken[0][1], upper - taken[0][0]) if taken else (lower, upper)


def _precision(question: Question, evidence: Evidence, level: float) -> float:
    """Of one region. In the fixed code, a box pays for its neighbours only as far as they take its rows."""
    box, tally, bill = question.payer, evidence.tally, evidence.bill
    (anchors, dropped), bits = evidence.without(bill.region_anchors[box]), float(bill.region_bits[box])
    inside = replace(question.ratio, parts=[Part("inside", box)])
    is_box = box < len(bill.box_bits) and tally.placement.has(inside.parts[0])
    if not (evidence.is_plain and is_box and tally.is_count(inside)):
        return _bound(question, tally, anchors, dropped, level, bits)
    alone = _counts(inside, tally, evidence.without(bill.box_anchors[box])[0])
    shaped, decided = (_counts(ratio, tally, anchors) for ratio in (inside, question.ratio))
    return decided_lower(alone, shaped, decided, float(bill.box_bits[box]), bits, level)


def _counts(ratio: Ratio, tally: Tally, anchors: Tally | None) -> tuple[int, int]:
    top, bottom = tally.totals(ratio)
    not_top, not_bottom = anchors.totals(ratio) if anchors else (0, 0)
    return int(top - not_top), int(bottom - not_bottom)


def _bound(
    question: Question, tally: Tally, anchors: Tally | None, dropped: int, level: float, bits: float
) -> float:
    ratio = question.ratio
    if tally.is_count(ratio):
        return _ON_COUNTS[question.side](*_counts(ratio, tally, anchors), level, bits)
    moments, cap = tally.moments(ratio)
    if anchors:
        moments -= anchors.moments(ratio)[0]
    # A cap that is read off the draws is a statement about the largest of them, which is then no evidence.
    if ratio.adds_up or ratio.bottom_amount != WEIGHT or tally.outcome.is_weighted:
        dropped += 1
        # The floor of a gain is read off one draw, and the cap on a draw's size may be off another.
        if ratio.top_amount == GAIN and (tally.units or tally.outcome.is_weighted):
            dropped += 1
    elif ratio.top_amount == WEIGHT or question.limits == (0, 1):
        return _ON_SHARES[question.side](moments, level, bits, dropped=dropped)
    return _ON_SUMS[question.side](moments, *question.limits, level, bits, cap=cap, dropped=dropped)
