"""The built-in luckiness functions, for two classes. docs/appendix/bounds.md derives each `eta` and `phi`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from luckybox.bounds.formulas import log2_sauer, weight_bits
from luckybox.bounds.luckiness import Unluckiness
from luckybox.bounds.tails import LN2, log_choose
from luckybox.errors import InputError


@dataclass(frozen=True)
class VCHierarchy(Unluckiness):
    """Nested classes fixed in advance.

    Parameters
    ----------
    dimension : callable
        From a hypothesis to the VC dimension of the first class that holds it.

    Examples
    --------
    >>> VCHierarchy(dimension=len)(None, [0.5, -1, 2])
    3
    """

    dimension: Callable[[Any], int]

    def __call__(self, X: Any, hypothesis: Any) -> float:
        return self.dimension(hypothesis)

    def log2_level(self, m: int, luck: float) -> float:
        return log2_sauer(m, math.ceil(luck))


@dataclass(frozen=True)
class CodeLength(Unluckiness):
    """A hypothesis's length in a prefix code fixed in advance.

    Parameters
    ----------
    bits : callable
        From a hypothesis to its length.

    Examples
    --------
    >>> CodeLength(bits=lambda text: 8 * len(text))(None, "x > 3")
    40
    """

    bits: Callable[[Any], float]

    def __call__(self, X: Any, hypothesis: Any) -> float:
        return self.bits(hypothesis)

    def log2_level(self, m: int, luck: float) -> float:
        return luck


@dataclass(frozen=True)
class Prior(Unluckiness):
    """A hypothesis's probability, fixed in advance. A bad prior is loose, never invalid.

    Parameters
    ----------
    mass : callable
        From a hypothesis to its probability.

    Examples
    --------
    >>> Prior(mass=lambda hypothesis: 1 / 8).log2_level(100, luck=1 / 8)
    3.0
    """

    mass: Callable[[Any], float]
    higher_is_luckier = True

    def __call__(self, X: Any, hypothesis: Any) -> float:
        return self.mass(hypothesis)

    def log2_level(self, m: int, luck: float) -> float:
        return weight_bits(luck, "A hypothesis's mass")


@dataclass(frozen=True)
class BoxCount(Unluckiness):
    """The boxes of a Multibox with a default, on `n_columns` complete numeric columns.

    Parameters
    ----------
    n_columns, max_edges : int
        The columns, and the most edges that a box may have, declared in advance. Four make a rectangle.

    Examples
    --------
    >>> len(BoxCount(n_columns=1, max_edges=1).labelings([[1], [2], [3]], luck=1))
    6
    """

    n_columns: int
    max_edges: int = 4

    def __call__(self, X: Any, hypothesis: Any) -> float:
        _require_columns(X, self.n_columns)
        fits = all(
            len(box.conditions) <= self.max_edges and all(each.is_edge for each in box.conditions)
            for box in hypothesis.boxes
        )
        if not fits or hypothesis.default is None or hypothesis.derived or len({*hypothesis.answers}) > 2:
            raise InputError(
                f"BoxCount covers two-class lists with a default and at most {self.max_edges} edges a box, "
                "on the table's own columns and with no other test; luckybox.certify prices any list."
            )
        return len(hypothesis.boxes)

    def log2_level(self, m: int, luck: float) -> float:
        return 1 + luck * (1 + self.max_edges * math.log2(2 * self.n_columns * m))

    def labelings(self, X: Any, luck: float) -> set[int]:
        return _labelings_by_lists(np.asarray(X, dtype=np.float64), int(luck), self.max_edges)


@dataclass(frozen=True)
class TreeLeaves(Unluckiness):
    """The leaves of a fitted decision tree on `n_columns` complete numeric columns.

    Parameters
    ----------
    n_columns : int

    Examples
    --------
    >>> len(TreeLeaves(n_columns=1).labelings([[1], [2], [3]], luck=2))
    6
    """

    n_columns: int

    def __call__(self, X: Any, hypothesis: Any) -> float:
        _require_columns(X, self.n_columns)
        if len(hypothesis.classes_) > 2:
            raise InputError("TreeLeaves covers two-class trees; luckybox.certify prices any tree.")
        return int(hypothesis.get_n_leaves())

    def log2_level(self, m: int, luck: float) -> float:
        splits = luck - 1
        shapes = log_choose(2 * splits, splits) / LN2 - math.log2(luck)
        return shapes + splits * math.log2(self.n_columns * (m + 1)) + luck

    def labelings(self, X: Any, luck: float) -> set[int]:
        return _labelings_by_trees(np.asarray(X, dtype=np.float64), int(luck))


@dataclass(frozen=True)
class SupportVectors(Unluckiness):
    """The support vectors of an SVM that they alone rebuild, with one of `grid` settings fixed in advance.

    Parameters
    ----------
    grid : int

    Examples
    --------
    >>> round(SupportVectors(grid=9).log2_level(1000, luck=20))
    165
    """

    grid: int = 1

    def __call__(self, X: Any, hypothesis: Any) -> float:
        if isinstance(getattr(hypothesis, "gamma", None), str) and hypothesis.kernel != "linear":
            raise InputError(
                "This SVM's gamma was computed from the data; give it a number fixed in advance."
            )
        rows = {row.tobytes() for row in np.asarray(X, dtype=np.float64)}
        inside = all(vector.tobytes() in rows for vector in hypothesis.support_vectors_)
        return len(hypothesis.support_vectors_) if inside else math.inf

    def log2_level(self, m: int, luck: float) -> float:
        return m if luck >= m else log2_sauer(m, int(luck)) + luck + math.log2(self.grid)


@dataclass(frozen=True)
class Margin:
    """How far a hyperplane through the origin, given by its weights, stays from every row.

    No row, seen or not, may be longer than `radius`. Unlike a size, a margin can shrink on new rows, so
    `eta` is not zero. The bound needs millions of rows; `svm_margin` is the practical one.

    Parameters
    ----------
    radius : float

    Examples
    --------
    >>> Margin(radius=5)([[3, 4], [-2, 0]], [1, 0])
    2.0
    """

    radius: float
    higher_is_luckier = True

    def __call__(self, X: Any, hypothesis: Any) -> float:
        rows, weights = np.asarray(X, dtype=np.float64), np.asarray(hypothesis, dtype=np.float64)
        if not (np.linalg.norm(rows, axis=1) <= self.radius * (1 + 1e-12)).all():
            raise InputError(f"A row is longer than the declared radius of {self.radius}, or incomplete.")
        return float(np.abs(rows @ weights).min() / np.linalg.norm(weights)) if weights.any() else 0.0

    def log2_level(self, m: int, luck: float) -> float:
        return min(m, _log2_signed_sums(m, self._updates(luck)))

    def log2_phi(self, m: int, luck: float, delta: float) -> float:
        return min(2 * m, _log2_signed_sums(2 * m, 4 * self._updates(luck)))

    def eta(self, m: int, luck: float, delta: float) -> float:
        updates = self._updates(luck)
        strays = _log2_signed_sums(2 * m, 16 * updates) + math.log2(updates * (updates + 1) / delta)
        return min(1.0, strays / (2 * m))

    def _updates(self, margin: float) -> float:
        """How often a perceptron can err at this margin."""
        return math.ceil((self.radius / margin) ** 2) if margin > 1e-6 * self.radius else math.inf


def _log2_signed_sums(m: int, terms: float) -> float:
    """lg of the number of sums of at most `terms` of `m` rows, each added or subtracted."""
    return math.inf if terms == math.inf else log_choose(2 * m + terms, terms) / LN2


def _require_columns(X: Any, n_columns: int) -> None:
    rows = np.asarray(X, dtype=np.float64)
    if rows.ndim != 2 or rows.shape[1] > n_columns or np.isnan(rows).any():
        raise InputError(f"X must be at most {n_columns} numeric columns with no missing value.")


# Below, a set of rows, and so a labeling, is the bits of an integer.


def _labelings_by_lists(X: NDArray[np.float64], n_boxes: int, max_edges: int) -> set[int]:
    """By lists of at most `n_boxes` boxes and a default: each box paints its rows over what lies below."""
    everyone = (1 << len(X)) - 1
    below = _cuts(X)
    sides = np.array([everyone, *below, *(everyone ^ rows for rows in below)])
    boxes = np.array([everyone])
    for _ in range(max_edges):
        boxes = np.unique(boxes[:, None] & sides)
    found = np.zeros(everyone + 1, dtype=np.bool_)
    found[[0, everyone]] = True
    for _ in range(min(n_boxes, len(X))):
        for labeling in np.flatnonzero(found):
            found[labeling | boxes] = found[labeling & ~boxes] = True
    return set(np.flatnonzero(found).tolist())


def _labelings_by_trees(X: NDArray[np.float64], n_leaves: int) -> set[int]:
    """By trees of at most `n_leaves` leaves."""
    cuts, every_labeling = _cuts(X), np.arange(1 << len(X))

    @cache
    def leaves_needed(rows: int) -> NDArray[np.int8]:
        """For each labeling, by the smallest tree that gets these rows right."""
        fewest = np.where(np.isin(every_labeling & rows, (0, rows)), 1, len(X) + 1).astype(np.int8)
        for left in {rows & cut for cut in cuts} - {0, rows}:
            np.minimum(fewest, leaves_needed(left) + leaves_needed(rows ^ left), out=fewest)
        return fewest

    return set(np.flatnonzero(leaves_needed((1 << len(X)) - 1) <= min(n_leaves, len(X))).tolist())


def _cuts(X: NDArray[np.float64]) -> set[int]:
    """The sets of rows at or below a threshold on some column."""
    places = 1 << np.arange(len(X))
    return {rows for column in X.T for rows in ((column <= column[:, None]) @ places).tolist()}
