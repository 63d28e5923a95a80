"""Real or luck? Tests of the whole list, of each box and of each condition. They all ignore weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, log2

import numpy as np
from numpy.typing import NDArray

from luckybox.bounds.chance import log2_chance, log2_chance_of_matches
from luckybox.certificate.contrasts import Contrast, Side
from luckybox.certificate.evidence import Evidence
from luckybox.certificate.placement import Part, regions
from luckybox.certificate.tally import Tally
from luckybox.rules import Multibox


@dataclass(frozen=True)
class BoxVerdict:
    """Each is None where the counts cannot tell."""

    is_real: bool | None
    conditions: tuple[bool | None, ...]

    @staticmethod
    def of_all(verdicts: Sequence["BoxVerdict"]) -> "BoxVerdict":
        def agreed(each: Sequence[bool | None]) -> bool | None:
            return None if None in each else all(each)

        conditions = zip(*(each.conditions for each in verdicts), strict=True)
        return BoxVerdict(agreed([each.is_real for each in verdicts]), tuple(map(agreed, conditions)))


def log2_p_of_list(rules: Multibox, evidence: Evidence) -> float:
    """Anchors show no label, so this test, which takes the columns as given, keeps them."""
    tally, answers = evidence.tally, evidence.tally.answers(rules)
    bits = min(evidence.bill.bits, inf if evidence.verdict_bits is None else evidence.verdict_bits)
    chance = _across_units(tally, answers) if tally.units else _across_rows(tally, answers)
    return min(0.0, chance + bits - log2(evidence.verdict_share))


def box_verdicts(rules: Multibox, descriptions: Sequence[Evidence], chance: float) -> list[BoxVerdict]:
    """`chance` is that of any box, or of any condition, being wrongly called real by one description."""
    placement, answers = descriptions[0].tally.placement, descriptions[0].tally.answers(rules)
    level = log2(chance)
    verdicts = []
    for index, box in enumerate(rules.boxes):
        label, nears = (
            int(answers[index]),
            [Part("near", index, place) for place in range(len(box.conditions))],
        )
        is_real = None
        if placement.has(Part("rivals", index)):
            is_real = any(_log2_p_of_box(each, index, label) <= level for each in descriptions)
        conditions = (
            any(_log2_p_of_condition(each, near, label) + log2(len(nears)) <= level for each in descriptions)
            if placement.has(near)
            else None
            for near in nears
        )
        verdicts.append(BoxVerdict(is_real, tuple(conditions)))
    return verdicts


def earnings(rules: Multibox, tally: Tally) -> list[float | None]:
    """For each box, the evidence in bits about its own class that the list would lose without it."""
    answers = tally.answers(rules)
    earned: list[float | None] = []
    if not tally.placement.has(Part("contested", 0)):
        return [None for _ in rules.boxes]
    for box, label in enumerate(answers[:-1].tolist()):
        if label >= len(tally.classes):
            earned.append(0.0)
            continue
        whole = _against_rest(tally, answers, label)
        contested, unanswered = _split(tally.sums([Part("contested", box), Part("unanswered", box)]), label)
        without = whole + np.array([-contested, contested - unanswered])
        earned.append(_log2_chance(tally, label, without) - _log2_chance(tally, label, whole))
    return earned


def _log2_p_of_box(evidence: Evidence, box: int, label: int) -> float:
    """At the list's price, a box must beat the rows whose answer it would change.

    At its own price it must beat all other rows. It must then pass the first test too, which is a check
    against riding on another box, though no proof.
    """
    bill, has = evidence.bill, evidence.tally.placement.has
    changed = Part("contested", box) if has(Part("contested", box)) else Part("region", box)
    adds = [changed], [Part("rivals", box)]
    # A found box is tested in its own list, and again in any edited one. The two share its weight.
    as_found, as_edited = (-log2(0.7), -log2(0.3)) if evidence.is_unread else (0.0, 1.0)
    if evidence.is_determined:
        return _log2_p(evidence, *adds, label) + float(bill.box_bits[box]) + as_found
    if has(Part("inside", box)):
        alone, bits, anchors = (
            ([Part("inside", box)], [Part("outside", box)]),
            bill.box_bits[box],
            bill.box_anchors[box],
        )
    else:
        others = regions([other for other in range(len(bill.region_bits)) if other != box])
        alone, bits, anchors = (
            ([Part("region", box)], others),
            bill.region_bits[box],
            bill.region_anchors[box],
        )
    by_itself = max(_log2_p(evidence, *sides, label, anchors) for sides in (alone, adds)) + float(bits)
    # The list's price leaves open the order of like boxes, on which a region depends.
    n_boxes = len(bill.box_bits)
    in_list = (
        _log2_p(evidence, *adds, label) + bill.bits + (n_boxes if changed.kind == "region" else log2(n_boxes))
    )
    return as_edited + min(by_itself, in_list)


def _log2_p_of_condition(evidence: Evidence, near: Part, label: int) -> float:
    bill = evidence.bill
    chance = _log2_p(evidence, [Part("inside", near.box)], [near], label, bill.box_anchors[near.box])
    return chance + float(bill.box_bits[near.box])


def _log2_p(
    evidence: Evidence,
    inside: Sequence[Part],
    outside: Sequence[Part],
    label: int,
    pointed_to: NDArray[np.bool_] | None = None,
) -> float:
    """Of "the class `label` is no commoner inside than outside": Fisher's exact test, or one across units."""
    tally = evidence.tally
    if label >= len(tally.classes):
        return 0.0
    anchors, dropped = evidence.without(pointed_to)
    if tally.units:
        return _log2_p_across_units(tally, inside, outside, label, dropped)
    counts = np.array(
        [
            tally.sums(parts).sum(axis=0) - (anchors.sums(parts).sum(axis=0) if anchors else 0)
            for parts in (inside, outside)
        ]
    )
    (hits, misses), (others, _) = _split(counts, label).tolist()
    return log2_chance(int(counts.sum()), hits + others, hits + misses, 0, hits)


def _across_units(tally: Tally, answers: NDArray[np.intp]) -> float:
    """The best of a test for each label that the list gives, and that choice paid."""
    labels = [label for label in dict.fromkeys(answers.tolist()) if 0 <= label < len(tally.classes)]
    if len(tally.classes) == 2 and set(answers.tolist()) == {0, 1}:  # the two tests are one
        labels = labels[:1]
    chances = [
        _log2_p_across_units(
            tally, regions(np.flatnonzero(answers == label)), regions(np.flatnonzero(answers != label)), label
        )
        for label in labels
    ]
    return min(chances) + log2(len(chances)) if chances else 0.0


def _log2_p_across_units(
    tally: Tally, inside: Sequence[Part], outside: Sequence[Part], label: int, dropped: int = 0
) -> float:
    classes = np.ones(len(tally.classes), dtype=np.bool_)
    return Contrast(tally, [Side(inside, classes, 1), Side(outside, classes, -1)], label).log2_p_by_wins_too(
        dropped
    )


def _across_rows(tally: Tally, answers: NDArray[np.intp]) -> float:
    """With more than two classes, the best of several tests, and its choice paid."""
    n_classes = len(tally.classes)
    if n_classes <= 2:
        return _log2_chance(tally, 0, _against_rest(tally, answers, 0))
    chances = [_log2_chance(tally, label, _against_rest(tally, answers, label)) for label in range(n_classes)]
    said = [int(tally.counts[answers == label].sum()) for label in range(n_classes)]
    overall = log2_chance_of_matches(tally.counts.sum(axis=0).tolist(), said, int(tally.right(answers).sum()))
    return min(*chances, overall) + log2(n_classes + 1)


def _against_rest(tally: Tally, answers: NDArray[np.intp], label: int) -> NDArray[np.int64]:
    """`[answer, truth]` counts, where index 0 is `label` and 1 is any other."""
    sides = (tally.counts[answers == label], tally.counts[(answers != label) & (answers >= 0)])
    return _split(np.array([side.sum(axis=0) for side in sides]), label)


def _split(counts: NDArray, label: int) -> NDArray[np.int64]:
    """Counts by class, as those of `label` and those of any other."""
    return np.column_stack([counts[:, label], counts.sum(axis=1) - counts[:, label]])


def _log2_chance(tally: Tally, label: int, confusion: NDArray[np.int64]) -> float:
    n_rows, positives = int(tally.counts.sum()), int(tally.counts[:, label].sum())
    return log2_chance(n_rows, positives, *confusion.sum(axis=1).tolist(), int(confusion.trace()))
