"""From the rows drawn for a pair of columns to the samples of one round (Holloway's section 6)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from luckybox.oracles.sample import Points, Sample
from luckybox.study.settings import Preprocess, Settings

PARTS = ("train", "validation", "out")


class Draw(NamedTuple):
    """Rows in the order drawn, in the table's own units, NaN where missing."""

    table_rows: NDArray[np.intp]
    points: Points
    labels: NDArray[np.int8]

    def usable(self, equalise: bool, first: int | None = None) -> NDArray[np.intp]:
        """Which of the `first` rows are complete and, if so asked, make two equal classes.

        The earliest of each class are kept, so a smaller sample stays inside a larger one.
        """
        complete = np.flatnonzero(np.isfinite(self.points[:first]).all(axis=1))
        if not equalise:
            return complete
        zeros, ones = (complete[self.labels[complete] == label] for label in (0, 1))
        return np.union1d(zeros[: len(ones)], ones[: len(zeros)])


@dataclass(frozen=True, eq=False)
class Pair:
    """Two columns, and the three separate sets of rows drawn for them."""

    number: int
    columns: tuple[str, str]
    draws: tuple[Draw, ...]
    """In the order of `PARTS`."""

    def round(self, size: int, settings: Settings) -> "Round":
        kept = [
            draw.usable(settings.equalise, first)
            for draw, first in zip(self.draws, (size, None, None), strict=True)
        ]
        transform = fit_transform(self.draws[0].points[kept[0]], settings.preprocess)
        seed = int(np.random.SeedSequence([settings.seed, self.number, size]).generate_state(1)[0])
        samples = (
            Sample(transform(draw.points[rows]), draw.labels[rows], seed)
            for draw, rows in zip(self.draws, kept, strict=True)
        )
        return Round(self.number, size, *samples)


@dataclass(frozen=True, eq=False)
class Round:
    """An oracle is shown `train`, and nothing else."""

    pair: int
    size: int
    train: Sample
    validation: Sample
    out: Sample


def fit_transform(train: Points, step: Preprocess) -> Callable[[Points], Points]:
    """Centring, scaling and whitening, as far as `step`, fitted on `train` and applicable to any rows.

    Whitening is the symmetric kind (ZCA), which keeps each axis as near its column as any whitening can.
    """
    varies = np.ptp(train, axis=0) > 0
    centre = np.zeros(2) if step == "none" else np.where(varies, train.mean(axis=0), train[0])
    scale = np.where(varies, train.std(axis=0), 1.0) if step in ("scale", "whiten") else np.ones(2)
    correlation = float(((train - centre) / scale).prod(axis=1).mean()) if step == "whiten" else 0.0
    # Along the two diagonals the variances are 1 + r and 1 - r. One with none has nothing to whiten.
    rising, falling = (
        spread**-0.5 if spread > 1e-12 else 1.0 for spread in (1 + correlation, 1 - correlation)
    )
    own, other = (rising + falling) / 2, (rising - falling) / 2

    def transform(points: Points) -> Points:
        scaled = (points - centre) / scale
        return own * scaled + other * scaled[:, ::-1]

    return transform
