"""Trade-offs whose every point is a ready-made list."""

from dataclasses import dataclass

import numpy as np

from luckybox.goals import Accuracy, Goal, Recall, answers
from luckybox.rules import Multibox
from luckybox.search.jit import Progress, count_threads, spread
from luckybox.search.lists import Search, fit
from luckybox.table import Dataset, Level

_DENSITIES = 16


@dataclass(frozen=True)
class Point:
    """A list and what it does on the rows that it was fitted to. Certify it to learn what will last."""

    rules: Multibox
    error: float
    """Of the rows that it answers."""
    coverage: float
    """The share of the rows that it answers."""
    recall: float
    """The share of the class of interest that it finds, which PRIM calls coverage."""
    precision: float
    """The share of the rows given that class that have it, which PRIM calls density."""
    figure: float
    """What the goal measures."""

    @property
    def n_conditions(self) -> int:
        return self.rules.n_conditions


def size_curve(
    data: Dataset,
    *,
    max_conditions: int = 10,
    goal: Goal | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Point]:
    """The best list of each size that does better than every shorter one, the shortest first."""
    goal = goal or Accuracy()
    payoffs = goal.payoffs(data)
    search = Search(data, payoffs, max_conditions, seed=seed, threads=count_threads(n_jobs))
    lists = spread(search.best, range(max_conditions + 1), threads=1, progress=progress)
    label = getattr(goal, "label", data.outcome.rarest)
    points, record = [], -np.inf
    for rules in sorted(lists, key=lambda rules: rules.n_conditions):
        if (gain := payoffs.totals(data, answers(rules, data))[0]) > record:
            points.append(_point(rules, data, label, goal))
            record = gain
    return points


def box_curve(
    data: Dataset,
    label: Level | None = None,
    *,
    max_conditions: int = 6,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Point]:
    """Single boxes around `label` (the rarest class, unless given), from the widest to the purest."""
    label = data.outcome.rarest if label is None else label
    totals = data.outcome.totals
    base_rate = totals[data.outcome.code(label)] / totals.sum()

    def widest_box(density: float) -> Point:
        goal = Recall(label, density)
        nothing = Multibox(default=data.labels.levels[goal.payoffs(data).defaults[0]])
        rules = fit(
            data,
            max_conditions=max_conditions,
            max_boxes=1,
            goal=goal,
            keep=nothing,
            seed=seed,
            effort=0.5,
            n_jobs=n_jobs,
        )
        return _point(rules, data, label, goal)

    # Halfway between even and geometric steps, since a rare class may never reach a high density.
    densities = np.linspace(max(base_rate, 1e-9) ** 0.5, 1, _DENSITIES + 1)[1:] ** 2
    found = spread(widest_box, densities.tolist(), threads=1, progress=progress)
    points: list[Point] = []
    for point in sorted(found, key=lambda point: (-point.recall, -point.precision, point.n_conditions)):
        if point.rules.boxes and point.precision > (points[-1].precision if points else base_rate):
            points.append(point)
    return points


def _point(rules: Multibox, data: Dataset, label: Level, goal: Goal) -> Point:
    n_classes, code = len(data.labels.levels), data.outcome.code(label)
    cells = data.labels.codes * (n_classes + 1) + answers(rules, data)
    counts = np.bincount(cells, data.weights, n_classes * (n_classes + 1)).reshape(n_classes, -1)
    answered, hits = counts[:, :-1].sum(), counts[code, code]
    return Point(
        rules,
        error=_share(answered - counts.trace(), answered),
        coverage=_share(answered, counts.sum()),
        recall=_share(hits, counts[code].sum()),
        precision=_share(hits, counts[:, code].sum()),
        figure=goal.measure(rules, data),
    )


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0
