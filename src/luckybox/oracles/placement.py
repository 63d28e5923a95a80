"""Boxes placed at random, and the most significant of many such: Holloway's Algorithms 2 to 4."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from luckybox.oracles.sample import Sample, rectangle
from luckybox.rules import Multibox

Rectangles = NDArray[np.float64]
"""One a row: x_low, x_high, y_low, y_high, label."""


@dataclass(frozen=True)
class RandomPlacement:
    """Rectangles with uniform corners and a random label.

    Parameters
    ----------
    boxes : int
        How many.

    Examples
    --------
    >>> len(RandomPlacement(boxes=3)(Sample(np.eye(2), np.int8([0, 1]))).boxes)
    3
    """

    boxes: int = 5

    def __call__(self, sample: Sample) -> Multibox:
        return _as_multibox(random_rectangles(sample, self.boxes))


@dataclass(frozen=True)
class GuidedPlacement:
    """The most significant of many random rectangles, the best on top.

    Parameters
    ----------
    boxes, candidates : int
        How many to keep, and how many to draw.
    alpha, beta : float
        The weights of a surprising number of points and of purity. With both zero this is `RandomPlacement`.
    as_printed : bool
        Keep Holloway's sign for purity, which rewards a rectangle for being wrong.

    Examples
    --------
    >>> len(GuidedPlacement(boxes=2, candidates=50)(Sample(np.eye(2), np.int8([0, 1]))).boxes)
    2
    """

    boxes: int = 5
    candidates: int = 100
    alpha: float = 0.5
    beta: float = 0.5
    as_printed: bool = False

    def __call__(self, sample: Sample) -> Multibox:
        rectangles = random_rectangles(sample, self.candidates)
        scores = significance(sample, rectangles, self.alpha, self.beta, self.as_printed)
        best = np.argsort(-scores, kind="stable")[: self.boxes]
        return _as_multibox(rectangles[best[np.argsort(scores[best], kind="stable")]])


def random_rectangles(sample: Sample, count: int) -> Rectangles:
    low, high = sample.extent()
    draws = np.random.default_rng(sample.seed).random((count, 5))
    corners = low[:, None] + np.sort(draws[:, :4].reshape(count, 2, 2)) * (high - low)[:, None]
    return np.column_stack([corners.reshape(count, 4), draws[:, 4] < 0.5])


def significance(
    sample: Sample, rectangles: Rectangles, alpha: float, beta: float, as_printed: bool = False
) -> NDArray[np.float64]:
    """`alpha` times the surprise at how many points each rectangle holds, plus `beta` times its purity."""
    from scipy.special import gammaln, xlogy

    low, high = sample.extent()
    starts, ends, labels = rectangles[:, 0:4:2], rectangles[:, 1:4:2], rectangles[:, 4:]
    inside = np.ones((len(rectangles), len(sample)), dtype=np.bool_)
    for axis, values in enumerate(sample.points.T):
        inside &= (starts[:, axis, None] <= values) & (values <= ends[:, axis, None])
    held, wrong = inside.sum(axis=1), (inside & (sample.labels != labels)).sum(axis=1)
    spans = np.divide(ends - starts, high - low, out=np.ones_like(starts), where=high > low)
    expected = len(sample) * spans.prod(axis=1)

    scores = np.zeros(len(rectangles))
    with np.errstate(divide="ignore", invalid="ignore"):
        if alpha:
            scores -= alpha * (xlogy(held, expected) - expected - gammaln(held + 1))
        if beta:
            scores -= beta * np.log(1 - wrong / held if as_printed else (wrong + 1) / (held + 2))
    if alpha or beta:
        scores[(held == 0) | (expected == 0)] = -np.inf
    return scores


def _as_multibox(rectangles: Rectangles) -> Multibox:
    return Multibox([rectangle(x0, x1, y0, y1, int(label)) for x0, x1, y0, y1, label in rectangles.tolist()])
