"""How a round is plotted: the same on a participant's page and in the report."""

from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from luckybox.oracles.sample import AXES, Points, Sample
from luckybox.report.axis import Axis, Scale, make_axis
from luckybox.studio import Json
from luckybox.studio.pixels import STEPS, place
from luckybox.studio.scene import Scenes
from luckybox.study.protocol import Pair
from luckybox.study.settings import Settings
from luckybox.table import Categories, as_table


@dataclass(frozen=True)
class Plot:
    sample: Sample
    scales: tuple[Scale, Scale] = ("linear", "linear")

    @classmethod
    def of(cls, pair: Pair, size: int, settings: Settings) -> "Plot":
        """A pair's largest training sample decides its scales, so that they hold as the sample grows."""
        x, y = cls(pair.round(settings.sizes[-1], settings).train, ("auto", "auto"))._axes()
        return cls(pair.round(size, settings).train, (cast(Scale, x.scale), cast(Scale, y.scale)))

    def scene(self) -> Json:
        return Scenes(as_table(self.sample.points), self._labels()).draw(*AXES, self.scales)

    def dots(self) -> Points:
        """Where the scene has each point, in shares of the plot."""
        steps = [place(axis, (0, 1), len(self.sample), side) for side, axis in enumerate(self._axes())]
        return (np.column_stack(steps) + 0.5) / STEPS

    def values(self, shares: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        """What lies at these shares of each axis. The margins have the extremes."""
        return [
            np.interp(shares, np.column_stack([axis.starts, axis.ends]).ravel(), axis.stops.repeat(2))
            for axis in self._axes()
        ]

    def _axes(self) -> list[Axis]:
        table, labels = as_table(self.sample.points), self._labels()
        return [make_axis(table[name], scale, labels) for name, scale in zip(AXES, self.scales, strict=True)]

    def _labels(self) -> Categories:
        return Categories("class", self.sample.labels.astype(np.int32), (0, 1))
