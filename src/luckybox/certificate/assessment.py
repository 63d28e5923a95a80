"""From a description of a list and its tally to bounds that hold for every list at once."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from luckybox import bounds
from luckybox.bounds.sums import mean_lower, mean_upper
from luckybox.certificate.claims import WHOLE_LIST, Claim, Question
from luckybox.certificate.evidence import Evidence
from luckybox.certificate.tally import Tally
from luckybox.table.outcome import WEIGHT

# An edit leaves most boxes' counts as they were.
_ON_COUNTS: dict[str, Callable[..., float]] = {
    "lower": lru_cache(maxsize=4096)(bounds.lower),
    "upper": lru_cache(maxsize=256)(bounds.upper),
}
_ON_SUMS: dict[str, Callable[..., float]] = {
    "lower": lru_cache(maxsize=4096)(mean_lower),
    "upper": lru_cache(maxsize=256)(mean_upper),
}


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
        anchors = evidence.without(bill.region_anchors[question.payer])
        return _bound(question, evidence.tally, *anchors, level, float(bill.region_bits[question.payer]))

    return list(map(bound, asked))


def _bound(
    question: Question, tally: Tally, anchors: Tally | None, dropped: int, level: float, bits: float
) -> float:
    ratio = question.ratio
    if tally.is_count(ratio):
        top, bottom = tally.totals(ratio)
        not_top, not_bottom = anchors.totals(ratio) if anchors else (0, 0)
        return _ON_COUNTS[question.side](int(top - not_top), int(bottom - not_bottom), level, bits)
    moments, cap = tally.moments(ratio)
    if anchors:
        moments -= anchors.moments(ratio)[0]
    # A cap that is read off the draws is a statement about the largest of them, which is then no evidence.
    if ratio.adds_up or ratio.bottom_amount != WEIGHT or tally.outcome.is_weighted:
        dropped += 1
    return _ON_SUMS[question.side](moments, *question.limits, level, bits, cap=cap, dropped=dropped)
