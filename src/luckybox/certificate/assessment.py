"""From a tally and a price to bounds that hold for every list at once, and to the verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import log2

import numpy as np
from numpy.typing import NDArray

from luckybox import bounds
from luckybox.bounds.chance import log2_chance, log2_chance_of_matches
from luckybox.certificate.claims import WHOLE_LIST, Question
from luckybox.certificate.price import Bill, Floats
from luckybox.certificate.tally import Evidence, Tally
from luckybox.rules import Multibox

# An edit leaves most boxes' counts as they were.
_BOUNDS: dict[str, Callable[..., float]] = {
    "lower": lru_cache(maxsize=4096)(bounds.lower),
    "upper": bounds.upper,
}


@dataclass(frozen=True)
class Assessment:
    """What some evidence shows of a list."""

    bounds: Sequence[float]
    """One for each question."""
    log2_p_luck: float
    bits: float
    costs: Floats
    earnings: Floats | None


def assess(
    rules: Multibox, asked: Sequence[Question], evidence: Evidence, bill: Bill, delta: float
) -> Assessment:
    tally, answers = evidence.tally, evidence.tally.answers(rules)
    for_list, for_regions = _without_anchors(rules, evidence, bill)
    bits = bill.bits + evidence.extra_bits

    def bound(question: Question) -> float:
        if question.known is not None:
            return question.known
        scored, price = for_list, bits
        if question.payer != WHOLE_LIST:
            scored, price = for_regions, bill.region_bits[question.payer] + evidence.extra_bits
        part, whole = int(scored.total(question.part)), int(scored.total(question.whole))
        return _BOUNDS[question.side](part, whole, delta * question.share, price)

    log2_p_luck = min(0.0, bits + _log2_chance_of_list(tally, answers))
    return Assessment(list(map(bound, asked)), log2_p_luck, bits, bill.costs, _earnings(tally, answers))


def weakest(asked: Sequence[Question], assessments: Sequence[Assessment]) -> Assessment:
    """What holds if any one of the assessments' assumptions does."""
    by_question = zip(asked, zip(*(each.bounds for each in assessments), strict=True), strict=True)
    return replace(
        assessments[0],
        bounds=[min(values) if question.side == "lower" else max(values) for question, values in by_question],
        log2_p_luck=max(each.log2_p_luck for each in assessments),
        earnings=assessments[-1].earnings,
    )


def _without_anchors(rules: Multibox, evidence: Evidence, bill: Bill) -> tuple[Tally, Tally]:
    """A row that a description points to is no evidence for it: for the whole list, and for each region."""
    tally, anchors = evidence.tally, evidence.anchors
    if anchors is None or not len(bill.anchors):
        return tally, tally
    tested = anchors.table.select({name for box in rules.boxes for name in box.columns})
    regions = Multibox(rules.boxes).decide(tested.take(bill.anchors))
    labels = [tally.classes.index(anchors.labels.levels[code]) for code in anchors.labels.codes[bill.anchors]]
    for_list, for_regions = tally.counts.copy(), tally.counts.copy()
    for anchor, (region, label) in enumerate(zip(regions, labels, strict=True)):
        for_list[region, label] -= 1
        if bill.region_anchors[region, anchor]:
            for_regions[region, label] -= 1
    return Tally(tally.classes, for_list), Tally(tally.classes, for_regions)


def _log2_chance_of_list(tally: Tally, answers: NDArray[np.intp]) -> float:
    """With more than two classes, the best of several tests, and its choice paid."""
    n_classes = len(tally.classes)
    if n_classes <= 2:
        return _log2_chance(tally, 0, _against_rest(tally, answers, 0))
    chances = [_log2_chance(tally, label, _against_rest(tally, answers, label)) for label in range(n_classes)]
    said = [int(tally.counts[answers == label].sum()) for label in range(n_classes)]
    overall = log2_chance_of_matches(tally.counts.sum(axis=0).tolist(), said, int(tally.right(answers).sum()))
    return min(*chances, overall) + log2(n_classes + 1)


def _earnings(tally: Tally, answers: NDArray[np.intp]) -> Floats | None:
    """For each box, the evidence in bits about its own class that the list would lose without it."""
    if tally.fallbacks is None:
        return None
    earnings = np.zeros(len(tally.fallbacks))
    for label in np.unique(answers[:-1][answers[:-1] < len(tally.classes)]).tolist():
        whole = _against_rest(tally, answers, label)
        for box in np.flatnonzero(answers[:-1] == label):
            without = whole + tally.fallbacks[box]
            without[0] -= tally.counts[box, label], tally.counts[box].sum() - tally.counts[box, label]
            earnings[box] = _log2_chance(tally, label, without) - _log2_chance(tally, label, whole)
    return earnings


def _against_rest(tally: Tally, answers: NDArray[np.intp], label: int) -> NDArray[np.int64]:
    """`[answer, truth]` counts, where index 0 is `label` and 1 is any other."""
    sides = (tally.counts[answers == label], tally.counts[(answers != label) & (answers >= 0)])
    return np.array([[side[:, label].sum(), side.sum() - side[:, label].sum()] for side in sides])


def _log2_chance(tally: Tally, label: int, confusion: NDArray[np.int64]) -> float:
    n_rows, positives = int(tally.counts.sum()), int(tally.counts[:, label].sum())
    return log2_chance(n_rows, positives, *confusion.sum(axis=1).tolist(), int(confusion.trace()))
