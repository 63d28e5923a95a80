"""The simulated oracle: a learner that knows its target to be a tilted rectangle."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from luckybox.oracles.sample import AXES, GRID, Points, Sample, cell_centres
from luckybox.rules import Box, Condition, Multibox

_ANGLES = np.linspace(0, np.pi / 2, 180, endpoint=False)
_SLACK = 1e-9  # a point that sets a side must stay inside it, however the rotation rounds


@dataclass(frozen=True, eq=False)
class TiltedRectangle:
    """The points that lie between `low` and `high` on axes turned by `angle`."""

    angle: float
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    def contains(self, points: Points) -> NDArray[np.bool_]:
        x, y = _turn(points, np.array([self.angle]))[:, 0]
        (left, bottom), (right, top) = self.low, self.high
        return (left <= x) & (x <= right) & (bottom <= y) & (y <= top)

    def corners(self) -> Points:
        (left, bottom), (right, top) = self.low, self.high
        turned = np.array([[left, bottom], [right, bottom], [right, top], [left, top]])
        return _turn(turned, np.array([-self.angle]))[:, 0].T


class OccamLearner:
    """The learnt rectangle as one box for each cell of a grid over the sample, and no answer elsewhere.

    Examples
    --------
    >>> corners = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    >>> len(OccamLearner()(Sample(corners, np.int8([1, 1, 1, 1]))).boxes)
    10000
    """

    def __call__(self, sample: Sample) -> Multibox:
        low, high = sample.extent()
        learnt = tightest_rectangle(sample)
        return cell_boxes(learnt.contains(cell_centres(low, high)), low, high) if learnt else Multibox()


def tightest_rectangle(sample: Sample) -> TiltedRectangle | None:
    """Of the rectangles around all the ones, the smallest that holds the fewest zeros. None with no ones."""
    is_one = sample.labels == 1
    if not is_one.any():
        return None
    ones, zeros = _turn(sample.points[is_one], _ANGLES), _turn(sample.points[~is_one], _ANGLES)
    low, high = ones.min(axis=2) - _SLACK, ones.max(axis=2) + _SLACK
    wrong = ((low[..., None] <= zeros) & (zeros <= high[..., None])).all(axis=0).sum(axis=1)
    best = np.lexsort(((high - low).prod(axis=0), wrong))[0]
    return TiltedRectangle(float(_ANGLES[best]), low[:, best], high[:, best])


def cell_boxes(chosen: NDArray[np.bool_], low: Points, high: Points) -> Multibox:
    """A box labelled 1 for each chosen cell. They share their edges, so each edge is tested only once."""
    columns, rows = (
        [(Condition(axis, ">=", edges[cell]), Condition(axis, "<=", edges[cell + 1])) for cell in range(GRID)]
        for axis, edges in zip(AXES, np.linspace(low, high, GRID + 1).T.tolist(), strict=True)
    )
    cells = np.argwhere(chosen.reshape(GRID, GRID)).tolist()
    return Multibox([Box(1, columns[x] + rows[y]) for x, y in cells])


def _turn(points: Points, angles: NDArray[np.float64]) -> NDArray[np.float64]:
    """`[axis, angle, point]`: where each point lies on axes turned by each angle."""
    cos, sin, (x, y) = np.cos(angles)[:, None], np.sin(angles)[:, None], points.T
    return np.array([x * cos + y * sin, y * cos - x * sin])
