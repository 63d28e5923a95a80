"""Given boxes that must stay, the best one to add."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from luckybox.goals import Goal, default_goal
from luckybox.rules import Box, Multibox
from luckybox.search.fitting import ListSearch, with_default
from luckybox.search.jit import Progress, count_threads
from luckybox.table import Dataset
from luckybox.words import counted, percent


@dataclass(frozen=True)
class Suggestion:
    """What `next_box` found.

    Attributes
    ----------
    rules : Multibox
        The given boxes with the new `box` placed last, so that it wins where they overlap.
    rows : int
        How many rows the new box holds.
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
        """What the last box of `rules` adds for `goal` on `data`."""
        without = replace(rules, boxes=rules.boxes[:-1])
        n_rows = int(np.count_nonzero(rules.decide(data.table) == len(without.boxes)))
        return Suggestion(rules, goal, n_rows, goal.measure(without, data), goal.measure(rules, data))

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
    rules = with_default(rules, data, goal)
    if columns is not None:
        unwanted = set(data.table.names) - {data.table[name].name for name in columns}
        data = replace(data, left_out=data.left_out | unwanted)
    payoffs, threads = goal.payoffs(data), count_threads(n_jobs)
    search = ListSearch(
        data, payoffs, max_conditions, max_boxes=1, keep=rules, seed=seed, threads=threads, on_top=True
    )
    longer = search.best(progress=progress)
    return Suggestion.of(longer, goal, data) if len(longer.boxes) > len(rules.boxes) else None
