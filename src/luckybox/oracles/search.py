"""luckybox's own search as an oracle."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from luckybox import search
from luckybox.goals import Floats
from luckybox.oracles.sample import Points, Sample
from luckybox.rules import Multibox
from luckybox.table import as_dataset

_SIGNAL_KEPT = 0.65
"""Less would win a little more often, and give up the net score that shows a hypothesis to be of use."""
_BINS = 64
_RANK_BLUR, _VALUE_BLUR = 0.25, 0.5
_TREND_ROWS = 2


@dataclass(frozen=True)
class Search:
    """Boxes on the surest parts of the plot, and no answer elsewhere.

    The purest spots of a small sample are mostly luck, so the search is given smoothed labels. It gains
    by answering the surest rows, and loses by answering the others.

    Parameters
    ----------
    boxes : int
        The most that it places.

    Examples
    --------
    >>> points = np.random.default_rng(0).random((200, 2))
    >>> Search(boxes=2)(Sample(points, np.int8(points[:, 0] > 0.5))).columns
    ['x0']
    """

    boxes: int = 5

    def __call__(self, sample: Sample) -> Multibox:
        chances = smoothed_labels(sample)
        margins = np.abs(2 * chances - 1)
        stakes = margins - _least_margin(margins)
        if not (stakes > 1e-9).any():
            return Multibox()
        # Each row is there once for each label. At a penalty of 3, half a row of each costs one to answer.
        sure, likelier = stakes > 0, chances > 0.5
        weights = [np.select([~sure, likelier == label], [-stakes / 2, stakes]) for label in (0, 1)]
        both_ways = as_dataset(
            np.tile(sample.points, (2, 1)),
            np.repeat([0, 1], len(sample)),
            sample_weight=np.concatenate(weights) + 1e-12,
        )
        return search.fit(
            both_ways,
            max_boxes=self.boxes,
            max_conditions=4 * self.boxes,
            goal=search.Net(3),
            seed=sample.seed,
            effort=0.05,
            cautious=False,
            n_jobs=1,
        )


def smoothed_labels(sample: Sample) -> Floats:
    """Each row's chance of being a 1: the share among its neighbours, or the trend where it has few.

    Ranks resolve the crowded parts of a plot, and values the sparse ones, so both find neighbours.
    """
    points = sample.points
    tamed = _unit_spread(np.arcsinh(2 * _unit_spread(points - np.median(points, axis=0))))
    ranks = np.column_stack(
        [sum(np.sort(each).searchsorted(each, side) for side in ("left", "right")) for each in points.T]
    )
    trend = _logistic_fit(tamed, sample.labels)
    # Both get the spread of a uniform draw from 0 to 1.
    spaces = (ranks / (2 * len(sample)), _RANK_BLUR), (tamed / np.sqrt(12), _VALUE_BLUR)
    sums = (_blurred(places, sample.labels, width * len(sample) ** (-1 / 6)) for places, width in spaces)
    return np.mean([(ones + _TREND_ROWS * trend) / (rows + _TREND_ROWS) for ones, rows in sums], axis=0)


def _least_margin(margins: Floats) -> float:
    """Between the surest rows, which hold `_SIGNAL_KEPT` of the squared margins, and the rest."""
    surest = np.sort(margins)[::-1]
    signal = np.cumsum(surest**2)
    last = surest[np.searchsorted(signal, _SIGNAL_KEPT * signal[-1])]
    return float(last + margins[margins < last].max(initial=0)) / 2


def _unit_spread(points: Points) -> Points:
    spread = points.std(axis=0)
    return points / np.where(spread > 0, spread, 1)


def _blurred(places: Points, labels: NDArray[np.int8], width: float) -> tuple[Floats, Floats]:
    """The ones and the rows around each row, under a Gaussian blur. A grid keeps the cost linear."""
    step = np.maximum(np.ptp(places, axis=0), width) / (_BINS - 1)
    x, y = np.rint((places - places.min(axis=0)) / step).astype(np.intp).T
    gaps = np.subtract.outer(np.arange(_BINS), np.arange(_BINS))
    across, up = (np.exp(-0.5 * (gaps * each / width) ** 2) for each in step)
    ones, rows = (
        (across @ np.bincount(x * _BINS + y, weights, _BINS**2).reshape(_BINS, _BINS) @ up)[x, y]
        for weights in (labels, None)
    )
    return ones, rows


def _logistic_fit(points: Points, labels: NDArray[np.int8]) -> Floats:
    """Ridge logistic regression by Newton's method: importing scikit-learn takes as long as 100 rounds."""
    terms = np.column_stack([points, np.ones(len(points))])
    slopes, chances = np.zeros(3), np.full(len(points), 0.5)
    for _ in range(6):
        curvature = (terms.T * chances * (1 - chances)) @ terms + 2 * np.eye(3)
        slopes += np.linalg.solve(curvature, terms.T @ (labels - chances) - 2 * slopes)
        chances = (1 + np.tanh(terms @ slopes / 2)) / 2
    return chances
