"""From a description of a list and its tally to bounds that hold for every list at once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from luckybox import bounds
from luckybox.bounds.sums import mean_lower, mean_upper, share_lower, share_upper
from luckybox.certificate.claims import WHOLE_LIST, Claim, Question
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


def assess(
    asked: Sequence[Question], descriptions: Sequence[Evidence], delta: float
) -> list[tuple[Claim, Evidence]]:
    """Each claim, from the description that bounds it best. Their budgets add up, so any may be used."""
    bounded = [_bounds(asked, evidence, delta) for evidence in descriptions]
    claims = []
    for question, options in zip(asked, zip(*bounded, strict=True), strict=True):
        bound = max(options) if question.side == "lower" else min(options)
        evidence = descriptions[options.index(bound)]
        observed = evidence.tally.observed(question.ratio)
        claims.append((Claim(question.scope, question.measure, observed, **{question.side: bound}), evidence))
    return claims


def _bounds(asked: Sequence[Question], evidence: Evidence, delta: float) -> list[float]:
    bill, for_list = evidence.bill, evidence.without()

    def bound(question: Question) -> float:
        if question.known is not None:
            return question.known
        level = delta * evidence.budget[question.topic] * question.share
        if question.payer == WHOLE_LIST:
            bits = bill.bits + (evidence.focus_bits if question.is_on_focus else 0.0)
            return _bound(question, evidence.tally, *for_list, level, bits)
        box, tally, bits = question.payer, evidence.tally, float(bill.region_bits[question.payer])
        anchors, dropped = evidence.without(bill.region_anchors[box])
        inside = replace(question.ratio, parts=[Part("inside", box)])
        is_box = box < len(bill.box_bits) and tally.placement.has(inside.parts[0])
        if not (evidence.is_plain and is_box and tally.is_count(inside)):
            return _bound(question, tally, anchors, dropped, level, bits)
        alone = _counts(inside, tally, evidence.without(bill.box_anchors[box])[0])
        shaped, decided = (_counts(ratio, tally, anchors) for ratio in (inside, question.ratio))
        return decided_lower(alone, shaped, decided, float(bill.box_bits[box]), bits, level)

    return list(map(bound, asked))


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
    elif ratio.top_amount == WEIGHT:
        return _ON_SHARES[question.side](moments, level, bits, dropped=dropped)
    return _ON_SUMS[question.side](moments, *question.limits, level, bits, cap=cap, dropped=dropped)
