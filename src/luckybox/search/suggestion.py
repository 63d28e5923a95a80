"""Given boxes that must stay, the best one to add."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from luckybox.goals import ClassGoal, Goal, default_goal
from luckybox.rules import Box, Multibox
from luckybox.search.aiming import Aimed
from luckybox.search.fitting import aimed_fit
from luckybox.search.jit import Progress
from luckybox.table import Dataset
from luckybox.words import counted, percent


@dataclass(frozen=True)
class Suggestion:
    """What `next_box` found.

    Attributes
    ----------
    rules : Multibox
        The given boxes and the new `box`, at the index `place`. It is last, and wins where they overlap,
        unless the goal finds a class: then it is first, and they keep all their rows.
    rows : int
        How many rows the new box decides.
    goal, before, after
        The goal, and its figure on these rows without the new box and with it.

    Examples
    --------
    >>> from luckybox.search import Accuracy
    >>> Suggestion(Multibox(), Accuracy(), rows=40, before=0.9, after=0.95).text
    'It holds 40 rows and takes accuracy here from 90.0% to 95.0%.'
    """

    rules: Multibox
    goal: Goal
    rows: int
    before: float
    after: float

    @staticmethod
    def of(rules: Multibox, goal: Goal, data: Dataset) -> "Suggestion":
        """What the new box of `rules` adds for `goal` on `data`."""
        place = _new_place(rules, goal)
        without = replace(rules, boxes=[*rules.boxes[:place], *rules.boxes[place + 1 :]])
        n_rows = int(np.count_nonzero(rules.decide(data.table) == place))
        return Suggestion(rules, goal, n_rows, goal.measure(without, data), goal.measure(rules, data))

    @property
    def place(self) -> int:
        return _new_place(self.rules, self.goal)

    @property
    def box(self) -> Box:
        return self.rules.boxes[self.place]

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
    """The box that adds most to `rules`, or None where no box helps.

    Parameters
    ----------
    rules : Multibox
        The boxes so far, which stay as they are.
    goal : Goal, optional
        `default_goal(data)` unless given.
    columns : collection of str, optional
        The only columns that the new box may test.
    data, max_conditions, seed, n_jobs, progress
        As in `fit`.

    Examples
    --------
    >>> from luckybox import example, search
    >>> search.next_box(example("payments"), Multibox(), columns=["amount"]).box.columns
    ['amount']
    """
    goal = goal or default_goal(data)[0]
    if columns is not None:
        unwanted = set(data.table.names) - {data.table[name].name for name in columns}
        data = replace(data, left_out=data.left_out | unwanted)
    longer = aimed_box(data, rules, goal, max_conditions, seed=seed, n_jobs=n_jobs, progress=progress).rules
    return Suggestion.of(longer, goal, data) if len(longer.boxes) > len(rules.boxes) else None


def aimed_box(data: Dataset, rules: Multibox, goal: Goal, max_conditions: int, **options: Any) -> Aimed:
    """`rules`, with the best box added if one helps."""
    return aimed_fit(data, max_conditions, 1, goal, rules, on_top=not isinstance(goal, ClassGoal), **options)


def _new_place(rules: Multibox, goal: Goal) -> int:
    return 0 if isinstance(goal, ClassGoal) else len(rules.boxes) - 1
