"""The colours of an amount, or of its difference between two arms: blue below the table's own, orange above.

One row shows no difference, and a crowd hides its rows' values, so those take the mean of the rows nearby.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from luckybox.report.axis import Axis, Floats
from luckybox.table import Categories, Dataset
from luckybox.table.columns import Rows
from luckybox.words import amount

SHADES = (
    *("#1668b0", "#2a7fc0", "#4593cb", "#6aa6d0", "#93b5d0", "#b9bdc4"),
    *("#d6b08f", "#e69a5c", "#ec812e", "#e26410", "#c9470a"),
)
"""The middle is a grey that shows on light and on dark."""
DIRECTIONS = ("lower", "higher")
SIDE = 200
"""Cells along each side of the grid on which nearby rows are averaged."""
MOST_DOTS = 50_000

_MIDDLE = len(SHADES) // 2
_ANCHORS = 64
_BLURS = np.geomspace(0.004, 1, 12)
_STANDARD_ERRORS = 4
"""The full colour is at least this far out, so that noise stays pale."""


@dataclass(frozen=True)
class Ramp:
    """How far below and above the table's own value the colours are full, in standard deviations."""

    below: float
    above: float

    @staticmethod
    def spanning(deviations: NDArray, least: float = 0.0) -> "Ramp":
        """It leaves out the furthest of each side, which would make all the others grey."""
        some = deviations[:: max(1, len(deviations) // MOST_DOTS)]
        sides = -some[some < 0], some[some > 0]
        below, above = (float(np.quantile(side, 0.9)) if len(side) else 0.0 for side in sides)
        return Ramp(max(below, least), max(above, least))

    def shades(self, deviations: NDArray) -> NDArray[np.uint8]:
        """Indices into `SHADES`."""
        reach = np.where(deviations < 0, self.below, self.above).clip(min=1e-30)
        return (_MIDDLE + np.rint(_MIDDLE * (deviations / reach).clip(-1, 1))).astype(np.uint8)


class Shading:
    """A dataset's amount, as each row's distance from the mean of its arm."""

    def __init__(self, data: Dataset) -> None:
        assert data.amount is not None
        self.data, self.name, self._values = data, data.amount.name, data.amount.values
        self.n_arms = len(data.labels.levels)
        self._means = np.nan_to_num(self._arm_means(slice(None)))
        deviations = self._values - self._means[data.labels.codes]
        largest = np.abs(deviations).max(initial=0.0)
        self.spread = float(largest * (deviations / largest).std()) if largest else 1.0
        self.deviations = deviations / self.spread
        self.overall = float(_compared(self._means))

    def value(self, rows: Rows) -> float | None:
        """The mean of these rows, or the second arm's less the first's. None if an arm has no row."""
        value = float(_compared(self._arm_means(rows)))
        return None if np.isnan(value) else value

    @cached_property
    def pulls(self) -> Floats:
        """Summed over a box, these are in proportion to its share of the rows times how far it stands out."""
        if self.n_arms == 1:
            return self.deviations
        return self.deviations * ([-1, 1] / self.data.outcome.totals.clip(min=1e-300))[self.data.labels.codes]

    @cached_property
    def as_classes(self) -> Dataset:
        """Rows that pull up, as True, against those that pull down, each weighing as much as it pulls."""
        pulls, weights = self.pulls, self.data.weights
        sizes = np.abs(pulls) if weights is None else np.abs(pulls) * weights
        labels = Categories(self.name, (pulls > 0).astype(np.int32), (False, True))
        return replace(self.data, labels=labels, weights=sizes / (sizes.mean() or 1) + 1e-9, amount=None)

    def nearby(self, cells: NDArray, rows: Rows, anchors: tuple[Floats, Floats]) -> tuple[NDArray, Ramp]:
        """The shade of each of `SIDE` squared cells, given the cell of each of these rows.

        A cell averages over the least distance at which the mean is steady.
        """
        (xs, x_of), (ys, y_of) = (np.unique(each, return_inverse=True) for each in anchors)
        merged = (y_of[:, None] * len(xs) + x_of).ravel()
        shape, held = (self.n_arms, len(ys), len(xs)), merged[cells]
        slots = self.data.labels.codes[rows] * (len(ys) * len(xs)) + held
        weights, deviations = self.data.weights, self.deviations[rows]
        weights = None if weights is None else weights / weights.mean()
        statistics = (None, deviations) if weights is None else (weights[rows], weights[rows] * deviations)
        masses, sums = (np.bincount(slots, each, np.prod(shape)).reshape(shape) for each in statistics)
        # More rows buy both a sharper picture and a steadier one. A difference is the harder to see.
        wanted = np.sqrt((1 / masses.sum(axis=(1, 2)).clip(min=1)).sum()) * (1 if self.n_arms == 1 else 0.35)
        local = _blurred(masses, sums, xs, ys, wanted).ravel()
        ramp = Ramp.spanning(
            local[held[:: max(1, len(held) // MOST_DOTS)]], _STANDARD_ERRORS * np.sqrt(wanted)
        )
        if self.n_arms == 1:  # no mean lies beyond the rows themselves
            ramp = Ramp(min(ramp.below, -self.deviations.min()), min(ramp.above, self.deviations.max()))
        return ramp.shades(local)[merged], ramp

    def legend(self, ramp: Ramp) -> list[str]:
        """The values of the first, the middle and the last shade."""
        ends = self.overall + self.spread * np.array([-ramp.below, 0, ramp.above])
        return [amount(0.0 if abs(end) < 1e-9 * self.spread else end) for end in ends]

    def _arm_means(self, rows: Rows) -> Floats:
        arms, values = self.data.labels.codes[rows], self._values[rows]
        weights = None if self.data.weights is None else self.data.weights[rows]
        sums = np.bincount(arms, values if weights is None else values * weights, self.n_arms)
        with np.errstate(invalid="ignore"):
            return sums / np.bincount(arms, weights, self.n_arms)


def title(name: str, arms: Categories) -> str:
    """What the value of a box is."""
    if len(arms.levels) == 1:
        return f"mean of {name}"
    first, second = arms.levels
    column = "" if isinstance(first, str) else f"{arms.name} "
    return f"difference in {name} ({column}{second} minus {first})"


def direction(value: float | None, overall: float | None) -> int:
    """An index into `DIRECTIONS`, and into the palette."""
    return int(value is None or overall is None or value >= overall)


def anchors(axis: Axis, span: tuple[float, float] = (0.0, 1.0)) -> Floats:
    """Where each cell along `span` counts as lying. A band is one place, however its rows are spread."""
    shares = (np.arange(SIDE) + 0.5) / SIDE
    places = span[0] + shares * (span[1] - span[0])
    starts, ends = np.append(0.0, axis.starts), np.append(axis.gutter, axis.ends)
    band = np.searchsorted(starts, places, "right") - 1
    middles = ((starts + ends)[band] / 2 - span[0]) / (span[1] - span[0])
    return np.where(places < ends[band], middles, (np.floor(shares * _ANCHORS) + 0.5) / _ANCHORS)


def _compared(by_arm: NDArray) -> NDArray:
    return by_arm[0] if len(by_arm) == 1 else by_arm[1] - by_arm[0]


def _blurred(masses: NDArray, sums: NDArray, xs: Floats, ys: Floats, wanted: float) -> Floats:
    """`[y, x]` from `[arm, y, x]`: each at the least Gaussian blur that brings its variance to `wanted`."""
    local = np.zeros(masses.shape[1:])
    for blur in _BLURS[::-1]:
        across, up = (np.exp(-((np.subtract.outer(at, at) / blur).clip(-9, 9) ** 2) / 2) for at in (xs, ys))
        total = (up @ masses @ across).clip(min=1e-100)
        variance = ((up**2 @ masses @ across**2) / total**2).sum(axis=0)
        is_steady = (total.min(axis=0) > 1) & ((variance <= wanted) | (blur == _BLURS[-1]))
        local = np.where(is_steady, _compared(up @ sums @ across / total), local)
    return local
