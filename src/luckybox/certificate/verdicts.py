"""Real or luck? Tests of the whole list, of each box and of each condition. They all ignore weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, log2

import numpy as np
from numpy.typing import NDArray

from luckybox.bounds.chance import log2_chance, log2_chance_of_matches
from luckybox.bounds.sums import ContrastSums, Moments, log2_chance_of_contrast, log2_chance_of_wins
from luckybox.certificate.evidence import Evidence
from luckybox.certificate.placement import Part, regions
from luckybox.certificate.tally import Floats, Tally
from luckybox.rules import Multibox

_LEAST_VARIANCE = 4  # of a unit's count, below which ties would drown its wins
_PLAUSIBLE = log2(0.05)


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
    """A box must beat the rows whose answer it would change, so that it cannot ride on another box.

    That test depends on the whole list. At the box's own price it counts only beside the test of the box
    against all other rows, which depends on nothing else.
    """
    bill, has = evidence.bill, evidence.tally.placement.has
    changed = Part("contested", box) if has(Part("contested", box)) else Part("region", box)
    adds = [changed], [Part("rivals", box)]
    if evidence.is_determined:
        return _log2_p(evidence, *adds, label) + float(bill.box_bits[box])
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
    return 1 + min(by_itself, in_list)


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
    """A bet on the contrast, each unit counting as one row; or, where it is sharper, a count of units won."""
    units = tally.units
    assert units is not None
    is_label = np.arange(len(tally.classes)) == label
    hits_in, hits_out = (tally.by_unit(parts, is_label) for parts in (inside, outside))
    rows_in, rows_out = (tally.by_unit(parts, np.ones_like(is_label)) for parts in (inside, outside))
    held = np.flatnonzero(rows_in + rows_out)
    hits_in, hits_out, rows_in, rows_out, sizes, repeats = (
        each[held] for each in (hits_in, hits_out, rows_in, rows_out, units.sizes, units.repeats)
    )
    if not (rows_in.any() and rows_out.any()):
        return 0.0
    up, down = (1 / (sizes * (repeats * rows / sizes).sum()) for rows in (rows_in, rows_out))
    scores = Moments.of(up * hits_in - down * hits_out, up * rows_in - down * rows_out, repeats)
    pooled = Moments.of((hits_in + hits_out) / sizes, (rows_in + rows_out) / sizes, repeats)
    by_bet = log2_chance_of_contrast(
        ContrastSums(scores, up * rows_in, down * rows_out, pooled), 0, 1, dropped
    )
    if units.is_series:
        return by_bet
    # Wins ignore how large the differences are, so they count only where the bet finds those plausible.
    by_wins = _log2_chance_of_wins(hits_in, rows_in, hits_in + hits_out, rows_in + rows_out, repeats, dropped)
    return min(0.0, 1 + min(by_bet, by_wins if by_bet <= _PLAUSIBLE else 0.0))


def _log2_chance_of_wins(
    hits: Floats, inside: Floats, marked: Floats, rows: Floats, repeats: NDArray, dropped: int
) -> float:
    """If a unit's labels are in random order, its hits pass their mean, rounded up, at most half the time."""
    expected = inside * marked / rows
    telling = expected * (1 - inside / rows) * (1 - marked / rows) >= _LEAST_VARIANCE
    wins = int(repeats[telling & (hits > np.ceil(expected))].sum())
    return log2_chance_of_wins(max(0, wins - dropped), int(repeats[telling].sum()))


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
