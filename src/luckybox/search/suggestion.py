"""Given boxes that must stay, the best one to add."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from luckybox.goals import Goal, answers, default_goal
from luckybox.rules import Box, Multibox
from luckybox.search.jit import Progress
from luckybox.search.lists import fit
from luckybox.table import Dataset
from luckybox.words import counted, percent


@dataclass(frozen=True)
class Suggestion:
    rules: Multibox
    """The given boxes with the new one placed last, so that it wins where they overlap."""
    goal: Goal
    rows: int
    """How many rows the new box holds."""
    before: float
    """The goal's figure on these rows without the new box."""
    after: float

    @property
    def box(self) -> Box:
        return self.rules.boxes[-1]

    @property
    def text(self) -> str:
        """What it adds, in a sentence."""
        change = f"from {percent(self.before)} to {percent(self.after)}"
        return f"It holds {counted(self.rows, 'row')} and takes {self.goal.figure} here {change}."


def next_box(
    data: Dataset,
    rules: Multibox,
    *,
    goal: Goal | None = None,
    max_conditions: int = 4,
    columns: Collection[str] | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Suggestion | None:
    """The box that adds most to `rules`, using only `columns` if given; None where no box helps."""
    goal = goal or default_goal(data)[0]
    rules = with_default(rules, data, goal)
    if columns is not None:
        unwanted = set(data.table.names) - {data.table[name].name for name in columns}
        data = replace(data, left_out=data.left_out | unwanted)
    longer = fit(
        data,
        max_conditions=max_conditions,
        max_boxes=1,
        goal=goal,
        keep=rules,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
    )
    if len(longer.boxes) == len(rules.boxes):
        return None
    n_rows = int(np.count_nonzero(longer.decide(data.table) == len(rules.boxes)))
    return Suggestion(longer, goal, n_rows, goal.measure(rules, data), goal.measure(longer, data))


def with_default(rules: Multibox, data: Dataset, goal: Goal) -> Multibox:
    """Unless the goal abstains, a list with no default gets the commonest class of the rows that it misses.

    Otherwise the best box to add would always be one around everything.
    """
    defaults, n_classes = goal.payoffs(data).defaults, len(data.labels.levels)
    if rules.default is not None or defaults[0] == n_classes:
        return rules
    missed = answers(rules, data) == n_classes
    totals = np.bincount(
        data.labels.codes[missed], None if data.weights is None else data.weights[missed], n_classes
    )
    return replace(rules, default=data.labels.levels[max(defaults, key=totals.__getitem__)])
