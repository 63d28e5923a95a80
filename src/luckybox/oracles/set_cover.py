"""The Set Covering Machine's greedy choice of squares (Marchand and Shawe-Taylor, 2002).

One class is to be covered and the other spared. A square has a centre row and a border row, which
is a row to be spared. Centred on a row to be covered, it *fires* strictly inside its border; centred
on a row to be spared, strictly outside. Each centre's rows are sorted once into the order in which a
growing square would fire on them, so that every later choice is a running count.
"""

from dataclasses import dataclass, replace
from math import inf, isqrt

import numpy as np
from numpy.typing import NDArray

from luckybox.oracles.sample import Points, Sample, rectangle
from luckybox.rules import Box, Multibox
from luckybox.search.jit import kernel
from luckybox.table.shuffle import first_rows

MAX_DISTANCES = 1 << 27
"""Past this many pairs of rows (about 11,500 rows), only a fixed sample of the rows serve as centres."""

_BLOCK = 1 << 17
_SPARE, _COVER, _DONE = 0, 1, 2

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Square:
    centre: int
    border: int
    radius: float
    fires_inside: bool

    def fires(self, distances: NDArray[np.float64]) -> Mask:
        return distances < self.radius if self.fires_inside else distances > self.radius

    def among(self, rows: NDArray[np.intp]) -> "Square":
        """The same square, numbered as in the larger table from which its table took `rows`."""
        return replace(self, centre=int(rows[self.centre]), border=int(rows[self.border]))


@dataclass(frozen=True)
class SquareCover:
    """Holloway's variant as an oracle: squares around the rows of one class, and no answer elsewhere.

    Parameters
    ----------
    penalty, label
        What it costs to cover a row of the other class, and the class to cover.
    as_printed : bool
        Use only sqrt(N) of the N rows, as Holloway does.

    Examples
    --------
    >>> len(SquareCover()(Sample(np.array([[0.0, 0.0], [1.0, 1.0], [4.0, 4.0]]), np.int8([1, 1, 0]))).boxes)
    1
    """

    penalty: float = inf
    label: int = 1
    as_printed: bool = False

    def __call__(self, sample: Sample) -> Multibox:
        points, to_cover = sample.points, sample.labels == self.label
        if self.as_printed:
            kept = np.random.default_rng(sample.seed).permutation(len(sample))[: isqrt(len(sample))]
            points, to_cover = points[kept], to_cover[kept]
        squares = choose_squares(points, to_cover, self.penalty, len(points), inside_only=True)
        return Multibox([self._as_box(square, points) for square in reversed(squares)])

    def _as_box(self, square: Square, points: Points) -> Box:
        """Rounding in centre +/- radius must not move a row of the sample across a side."""
        sides = []
        for values, centre in zip(points.T, points[square.centre], strict=True):
            for sign in (-1, 1):
                outward = sign * values
                within = outward - sign * centre < square.radius
                limit = min(sign * centre + square.radius, outward[~within].min(initial=inf))
                sides.append(sign * max(np.nextafter(limit, -inf), outward[within].max()))
        x_low, x_high, y_low, y_high = sides
        return rectangle(x_low, x_high, y_low, y_high, self.label)


def choose_squares(
    points: NDArray[np.float64], to_cover: Mask, penalty: float, most: int, inside_only: bool = False
) -> list[Square]:
    """Take the square with the most rows newly covered, less `penalty` for each row newly not spared.

    Ties go to the larger difference of the two counts, and then to the earliest centre and border.
    """
    columns = np.ascontiguousarray(points.T, dtype=np.float64)
    centres = np.flatnonzero(to_cover) if inside_only else np.arange(len(points))
    centres = centres[np.sort(first_rows(len(centres), MAX_DISTANCES // len(points)))]
    orders = _firing_orders(columns, centres, to_cover)
    state = to_cover.astype(np.uint8)

    squares: list[Square] = []
    while len(squares) < most:
        best = _most_useful(orders, to_cover, state, float(penalty))
        if best < 0:
            break
        centre = int(centres[best])
        distances = distances_from(columns, points[centre])
        border = _best_border(distances if to_cover[centre] else -distances, to_cover, state, penalty)
        squares.append(Square(centre, border, float(distances[border]), bool(to_cover[centre])))
        state[squares[-1].fires(distances)] = _DONE
    return squares


def distances_from(columns: NDArray[np.float64], point: NDArray[np.float64]) -> NDArray[np.float64]:
    """The largest difference in any column between `point` and each row of `columns[column, row]`."""
    return _distances(columns, np.array([point], dtype=np.float64))[0]


def _firing_orders(columns: NDArray[np.float64], centres: NDArray[np.intp], to_cover: Mask) -> NDArray:
    """For each centre, the rows in firing order. Among equals, those to be spared come first."""
    n_rows = len(to_cover)
    orders = np.empty((len(centres), n_rows), dtype=np.uint16 if n_rows <= 1 << 16 else np.uint32)
    step = max(1, _BLOCK // n_rows)
    for start in range(0, len(centres), step):
        block = centres[start : start + step]
        # A distance sorts as its bits do, and its unused sign bit makes room for the tie-break.
        keys = _distances(columns, np.ascontiguousarray(columns[:, block].T)).view(np.uint64)
        np.invert(keys, out=keys, where=~to_cover[block, None])
        keys <<= np.uint64(1)
        keys |= to_cover
        orders[start : start + step] = keys.argsort(axis=1)
    return orders


def _best_border(reach: NDArray[np.float64], to_cover: Mask, state: NDArray[np.uint8], penalty: float) -> int:
    """For one centre, whose squares fire on the rows of lower `reach` than their border."""
    borders = np.flatnonzero(~to_cover)
    covered, lost = (np.sort(reach[state == kind]).searchsorted(reach[borders]) for kind in (_COVER, _SPARE))
    uses = covered - np.where(lost > 0, penalty, 0) * lost
    return int(borders[np.lexsort((lost - covered, -uses))[0]])


@kernel
def _distances(columns: NDArray[np.float64], centres: NDArray[np.float64]) -> NDArray[np.float64]:
    result = np.zeros((len(centres), columns.shape[1]))
    for index in range(len(centres)):
        farthest = result[index]
        for column in range(len(columns)):
            values, centre = columns[column], centres[index, column]
            for row in range(len(values)):
                farthest[row] = max(farthest[row], abs(values[row] - centre))
    return result


@kernel
def _most_useful(orders: NDArray, to_cover: Mask, state: NDArray[np.uint8], penalty: float) -> int:
    """The place in `orders` of the centre of the best square, or -1 if no square is of any use."""
    left = np.count_nonzero(state == _COVER)
    if left == 0:
        return -1
    best, best_use, best_gap = -1, 0.0, 0
    for index in range(len(orders)):
        covered, lost = 0, 0
        for row in orders[index]:
            use = covered - (penalty * lost if lost else 0.0)
            if use >= best_use and use > 0 and not to_cover[row]:
                if use > best_use or covered - lost > best_gap:
                    best, best_use, best_gap = index, use, covered - lost
            elif use + (left - covered) < best_use:  # covering all the rest would not catch up
                break
            covered += state[row] == _COVER
            lost += state[row] == _SPARE
    return best
