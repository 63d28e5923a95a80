"""Trade-offs whose every point is a ready-made list."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from luckybox.goals import Accuracy, Goal, Precision, Recall, answers, confusion
from luckybox.rules import Multibox
from luckybox.search.fitting import ListSearch, with_default
from luckybox.search.jit import Progress, count_threads, spread
from luckybox.table import Dataset, Level

_DENSITIES = 16


@dataclass(frozen=True)
class Point:
    """A list and what it does on the rows that it was fitted to. Certify its `rules` to learn what will last.

    Attributes
    ----------
    coverage, error : float
        The share of the rows that it answers, and the share of those that it gets wrong.
    recall, precision : float
        For the class of interest. PRIM calls them coverage and density.
    figure : float
        What the goal measures.

    Examples
    --------
    >>> from luckybox import example, search
    >>> shortest = search.size_curve(example("payments"), max_conditions=1)[0]
    >>> shortest.n_conditions, shortest.coverage, shortest.recall
    (0, 1.0, 0.0)
    """

    rules: Multibox
    error: float
    coverage: float
    recall: float
    precision: float
    figure: float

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
    """The best list of each size that does better than every shorter one, the shortest first.

    Parameters
    ----------
    data, max_conditions, goal, seed, n_jobs, progress
        As in `fit`.

    Examples
    --------
    >>> from luckybox import example, search
    >>> [point.n_conditions for point in search.size_curve(example("cancer"), max_conditions=2)]
    [0, 1, 2]
    """
    goal = goal or Accuracy()
    payoffs = goal.payoffs(data)
    search = ListSearch(data, payoffs, max_conditions, seed=seed, threads=count_threads(n_jobs))
    lists = spread(search.best, range(max_conditions + 1), threads=1, progress=progress)
    return size_frontier(lists, data, goal)


def size_frontier(lists: Iterable[Multibox], data: Dataset, goal: Goal) -> list[Point]:
    """The lists that do better on `data` than every shorter one."""
    label, payoffs = getattr(goal, "label", data.outcome.rarest), goal.payoffs(data)
    points, record = [], -np.inf
    for rules in sorted(lists, key=lambda rules: rules.n_conditions):
        if isinstance(goal, Precision) and not rules.boxes:  # it has the fewest alerts, and finds nothing
            continue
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
    """Single boxes around one class, from the widest to the purest.

    Parameters
    ----------
    label : optional
        That class; the rarest unless given.
    data, max_conditions, seed, n_jobs, progress
        As in `fit`.

    Examples
    --------
    >>> from luckybox import example, search
    >>> widest, *_, purest = search.box_curve(example("cancer"), max_conditions=1)
    >>> widest.recall > purest.recall, purest.precision
    (True, 1.0)
    """
    label = data.outcome.rarest if label is None else label
    threads = count_threads(n_jobs)

    def widest_box(density: float) -> Multibox:
        goal = Recall(label, density)
        keep = with_default(Multibox(), data, goal)
        return ListSearch(
            data, goal.payoffs(data), max_conditions, 1, keep, seed, 0.5, threads=threads
        ).best()

    # Halfway between even and geometric steps, since a rare class may never reach a high density.
    densities = np.linspace(max(_base_rate(data, label), 1e-9) ** 0.5, 1, _DENSITIES + 1)[1:] ** 2
    return box_frontier(spread(widest_box, densities.tolist(), threads=1, progress=progress), data, label)


def box_frontier(lists: Iterable[Multibox], data: Dataset, label: Level) -> list[Point]:
    """The single boxes that are purer on `data` than every wider one."""
    found = [_point(rules, data, label, Recall(label, 1.0)) for rules in lists if rules.boxes]
    points: list[Point] = []
    for point in sorted(found, key=lambda point: (-point.recall, -point.precision, point.n_conditions)):
        if point.precision > (points[-1].precision if points else _base_rate(data, label)):
            points.append(point)
    return points


def _base_rate(data: Dataset, label: Level) -> float:
    totals = data.outcome.totals
    return float(totals[data.outcome.code(label)] / totals.sum())


def _point(rules: Multibox, data: Dataset, label: Level, goal: Goal) -> Point:
    code = data.outcome.code(label)
    counts = confusion(rules, data)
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
