"""The rows that a list is scored on, real or made up, with what each answer to them is worth."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from luckybox.goals import Floats, Payoffs, answers
from luckybox.rules import Multibox
from luckybox.search.binning import Axis, Bins, NumberAxis
from luckybox.search.sampling import Sample
from luckybox.search.smoothing import imagine
from luckybox.table import Dataset

_MADE_UP_ROWS = 1 << 13
_REAL_SHARE = 0.1
_GRADES_OF_CONFIDENCE = 24


@dataclass(frozen=True, eq=False)
class Rows:
    bins: Bins
    """`[column, row]`"""
    gain: Floats
    """`[row, answer]`"""
    slack: Floats
    kinds: NDArray[np.int64]
    """Rows of one kind have so nearly the same payoffs that their mean will do for all."""

    @property
    def perfect(self) -> float:
        """The gain if every row got its best answer."""
        return float(reduce(np.maximum, self.gain.T).sum())

    @cached_property
    def stakes(self) -> Floats:
        """How much the answer to each row matters."""
        # NumPy is slow along so short an axis, so this goes an answer at a time.
        return reduce(np.maximum, self.gain.T) - reduce(np.minimum, self.gain.T)


def real_rows(data: Dataset, sample: Sample, bins: Bins, payoffs: Payoffs, keep: Multibox | None) -> Rows:
    """With boxes to `keep`, giving a row no answer leaves it with theirs."""
    gain, slack = (each[sample.classes] * sample.weights[:, None] for each in (payoffs.gain, payoffs.slack))
    kinds = sample.classes.astype(np.int64) * 256 + _grade(sample.weights)
    if (values := payoffs.values(data)) is not None:
        gain *= values[sample.rows, None]
        kinds = kinds * 256 + _grade(values[sample.rows])
    if keep is not None:
        told = answers(keep, Dataset(data.table.select(keep.columns), data.labels).take(sample.rows))
        for each in (gain, slack):
            each[:, -1] = each[np.arange(len(told)), told]
        kinds = kinds * gain.shape[1] + told
    return Rows(bins, gain, slack, kinds)


def smoothed(real: Rows, sample: Sample, axes: list[Axis], payoffs: Payoffs, seed: int, threads: int) -> Rows:
    """Made-up rows, and the real ones for a small share of the gain. The goal must have no slack."""
    ordered = np.array([isinstance(axis, NumberAxis) for axis in axes])
    # The teacher sees each class in proportion to its stakes, so they must not count a second time.
    made_up, chances = imagine(real.bins, ordered, sample.classes, real.stakes, _MADE_UP_ROWS, seed, threads)
    class_stakes = np.ptp(payoffs.gain, axis=1, keepdims=True)
    per_stake = payoffs.gain / np.where(class_stakes > 0, class_stakes, 1)
    gain = np.einsum("rc,ca->ra", chances, per_stake[: chances.shape[1]])
    gain *= (1 - _REAL_SHARE) * real.stakes.sum() / len(chances)
    confidence = (reduce(np.maximum, chances.T) * (_GRADES_OF_CONFIDENCE - 1)).astype(np.int64)
    kinds = chances.argmax(axis=1) * _GRADES_OF_CONFIDENCE + confidence
    gain = np.vstack([real.gain * _REAL_SHARE, gain])
    return Rows(np.hstack([real.bins, made_up]), gain, np.zeros_like(gain), np.append(real.kinds, -1 - kinds))


def _grade(sizes: Floats) -> NDArray[np.int64]:
    """A number below 256 that is the same for sizes within a tenth of each other."""
    shares = np.maximum(sizes / (sizes.max() or 1), 2.0**-31)
    return np.rint(-8 * np.log2(shares)).astype(np.int64)
