"""Drop what does not hold up: a test on a column that shows no sign of mattering needs evidence of its own.

On a noisy table, what a junk condition gains is no less than what a weak but real one does. Their columns
tell them apart. These tests only steer the search, so they are rough, and no certificate rests on them.
"""

from collections.abc import Collection
from dataclasses import replace
from math import sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from luckybox.goals import Floats, Payoffs, answers
from luckybox.rules import Box, Multibox
from luckybox.search.binning import MISSING, Binning, Binnings, Bins, NumberBinning
from luckybox.search.polishing import revise_whole_boxes
from luckybox.table import Dataset, Table

_LEVEL = 0.025  # the chance that noise passes, in each test
_GROUPS = 5
_MOST_LUCK = 1.5  # what a junk condition can gain, on the scale of luck
_TESTS_PER_COLUMN = 64  # how many unlike conditions the search may be taken to try on each


def doubtful_columns(binnings: Binnings, bins: Bins, classes: NDArray[np.int32]) -> frozenset[str]:
    """The columns that tell nothing of the classes one by one, unless they do so all together."""
    truth = _basis(_indicators(classes))
    groups = [_groups(binning, column) for binning, column in zip(binnings, bins, strict=True)]
    is_weak = [not _are_related(each, classes, _LEVEL / len(groups)) for each in groups]
    if not any(is_weak):
        return frozenset()
    weak, strong = [], [np.ones((len(classes), 1))]
    for binning, column, own, doubted in zip(binnings, bins, groups, is_weak, strict=True):
        if not doubted:
            strong.append(_indicators(own))
        else:  # one slope for a number, so that many faint trends add up
            weak.append(column[:, None] * 1.0 if isinstance(binning, NumberBinning) else _indicators(own))
    known = _basis(np.hstack(strong))
    left, offered = (_basis(each - known @ (known.T @ each)) for each in (truth, np.hstack(weak)))
    explained = (len(classes) - known.shape[1]) * float(((offered.T @ left) ** 2).sum())
    if _is_surprising(explained, offered.shape[1] * left.shape[1], _LEVEL):
        return frozenset()
    return frozenset(
        binning.column.name for binning, doubted in zip(binnings, is_weak, strict=True) if doubted
    )


def vet(rules: Multibox, data: Dataset, payoffs: Payoffs, doubtful: Collection[str], luck: float) -> Multibox:
    """`rules` without the conditions on `doubtful` columns that luck could explain, and the boxes they made.

    `luck` is the scale of what chance adds to a gain.
    """
    if not any(condition.column in doubtful for condition in rules.conditions):
        return rules
    needed = -NormalDist().inv_cdf(_LEVEL / (_TESTS_PER_COLUMN * len(doubtful)))

    def vet_box(box: Box, table: Table, stakes: Floats) -> Box | None:
        passing = {each: each.bind(table[each.column])(slice(None)) for each in box.conditions}

        def evidence(place: int) -> float:
            own, *others = np.roll(list(passing.values()), -place, axis=0)
            near = np.all(others, axis=0) if others else slice(None)
            return _standard_errors(own[near], stakes[0, near])

        while suspects := {
            each: evidence(place) for place, each in enumerate(passing) if each.column in doubtful
        }:
            weakest = min(suspects, key=suspects.__getitem__)
            if suspects[weakest] >= needed:
                break
            del passing[weakest]
        inside = np.all([np.ones(table.n_rows, dtype=np.bool_), *passing.values()], axis=0)
        return replace(box, conditions=list(passing)) if passing and stakes[0, inside].sum() > 0 else None

    def gain(option: Multibox) -> float:
        return float(payoffs.totals(data, answers(option, data))[0])

    vetted = revise_whole_boxes(rules, data, payoffs, vet_box)
    # The default may have been right only for the rows that a dropped box left to it.
    labels = [*data.labels.levels, None]
    vetted = max((replace(vetted, default=labels[code]) for code in payoffs.defaults), key=gain)
    n_dropped = rules.n_conditions - vetted.n_conditions
    return vetted if gain(rules) - gain(vetted) <= _MOST_LUCK * luck * n_dropped else rules


def _standard_errors(inside: NDArray[np.bool_], gains: Floats) -> float:
    """By how many the rows inside gain more than the others."""
    if not len(gains) or not (spread := inside.std() * gains.std()):
        return 0.0
    return float((gains[inside] - gains.mean()).sum() / spread / sqrt(len(gains)))


def _groups(binning: Binning, column: Bins) -> NDArray[np.intp]:
    """Each row's group: one of a few ranges or of the commonest levels, or missing."""
    counts = np.bincount(column)
    if isinstance(binning, NumberBinning):
        group_of = 1 + (np.cumsum(counts) - counts / 2) * _GROUPS // len(column)
        group_of[MISSING] = 0
    else:
        group_of = np.argsort(np.argsort(-counts, kind="stable")).clip(max=2 * _GROUPS)
    return group_of.astype(np.intp)[column]


def _are_related(groups: NDArray[np.intp], classes: NDArray[np.int32], level: float) -> bool:
    """Pearson's test."""
    n_classes = int(classes.max()) + 1
    counts = np.bincount(groups * n_classes + classes, minlength=(groups.max() + 1) * n_classes)
    counts = counts.reshape(-1, n_classes)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(classes)
    degrees = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return _is_surprising(float(((counts - expected) ** 2 / expected).sum()), degrees, level)


def _is_surprising(chi_squared: float, degrees: int, level: float) -> bool:
    """The cube root of a chi-squared variable is nearly normal."""
    if not degrees:
        return False
    variance = 2 / (9 * degrees)
    return (chi_squared / degrees) ** (1 / 3) > NormalDist(1 - variance, sqrt(variance)).inv_cdf(1 - level)


def _indicators(codes: NDArray[np.integer]) -> Floats:
    return (codes[:, None] == np.flatnonzero(np.bincount(codes))).astype(np.float64)


def _basis(vectors: Floats) -> Floats:
    """Orthonormal columns with the same span."""
    sizes, directions = np.linalg.eigh(vectors.T @ vectors)
    kept = sizes > 1e-6
    return vectors @ (directions[:, kept] / np.sqrt(sizes[kept]))
