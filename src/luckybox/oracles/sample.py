"""The protocol that every oracle follows, a user's own included: a sample in, a `Multibox` out."""

import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError
from luckybox.rules import Box, Condition, Multibox
from luckybox.rules.condition import Op

Points = NDArray[np.float64]
"""One row a point, in two columns."""

AXES = ("x0", "x1")
"""What a hypothesis calls the two columns, and so what `Multibox.classify` calls those of `points`."""

GRID = 100
"""Cells a side, wherever the plane is treated as a grid."""


@dataclass(frozen=True, eq=False)
class Sample:
    """What an oracle is shown.

    Parameters
    ----------
    points, labels : ndarray
        A row of two coordinates for each point, and its label, 0 or 1.
    seed : int
        An oracle that needs chance takes it from here, so that a study can be repeated.

    Examples
    --------
    >>> Sample(np.array([[0.0, 3.0], [1.0, 2.0]]), np.int8([0, 1])).extent()
    (array([0., 2.]), array([1., 3.]))
    """

    points: Points
    labels: NDArray[np.int8]
    seed: int = 0

    def __len__(self) -> int:
        return len(self.labels)

    def extent(self) -> tuple[Points, Points]:
        """The lowest and the highest corner of the box around the points."""
        return self.points.min(axis=0), self.points.max(axis=0)


Oracle = Callable[[Sample], Multibox]
"""Any such function, as in `lambda sample: Multibox([rectangle(0, 1, 0, 1, label=1)])`."""


def rectangle(x_low: float, x_high: float, y_low: float, y_high: float, label: int) -> Box:
    """A box that includes its edges.

    Parameters
    ----------
    x_low, x_high, y_low, y_high, label
        Its sides, of which an infinite one is open, and its answer.

    Examples
    --------
    >>> rectangle(0, 1, -np.inf, 2, label=1).n_conditions
    3
    """
    x, y = AXES
    sides: list[tuple[str, Op, float]]
    sides = [(x, ">=", x_low), (x, "<=", x_high), (y, ">=", y_low), (y, "<=", y_high)]
    return Box(label, [Condition(axis, op, edge) for axis, op, edge in sides if isfinite(edge)])


def cell_centres(low: Points, high: Points) -> Points:
    """The middle of every cell of a grid over a box, in the order of `x * GRID + y`."""
    steps = np.indices((GRID, GRID)).reshape(2, -1).T + 0.5
    return low + steps * (high - low) / GRID


@dataclass(frozen=True)
class Plugin:
    """A user's own oracle. It travels to other processes as its name, and each imports it for itself.

    Parameters
    ----------
    name, folder : str
        `module:function`, and one more place to look for the module. `named` gives the current folder.

    Examples
    --------
    >>> Plugin("my_oracles:leftmost", folder=".").name
    'my_oracles:leftmost'
    """

    name: str
    folder: str

    @classmethod
    def named(cls, name: str) -> "Plugin":
        plugin = cls(name, str(Path.cwd()))
        plugin._load()
        return plugin

    def __call__(self, sample: Sample) -> Multibox:
        rules = self._load()(Sample(sample.points.copy(), sample.labels.copy(), sample.seed))
        if not isinstance(rules, Multibox):
            kind = type(rules).__name__
            raise InputError(f"The oracle {self.name} returned {kind}; it must return a Multibox.")
        if not (set(rules.columns) <= set(AXES) and set(rules.answers) <= {0, 1, None}):
            raise InputError(f"The oracle {self.name} must test only columns x0 and x1, and answer 0 or 1.")
        return rules

    def _load(self) -> Oracle:
        if self.folder not in sys.path:
            sys.path.append(self.folder)
        try:
            oracle = pkgutil.resolve_name(self.name)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(
                f"Cannot load the oracle {self.name}: {error}. Name it as module:function."
            ) from None
        if not callable(oracle):
            raise InputError(f"The oracle {self.name} is not a function. Name it as module:function.")
        return oracle
