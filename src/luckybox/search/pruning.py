"""Drop the conditions, listed values and boxes that do not pay."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import numpy as np

from luckybox.goals import Floats, Payoffs
from luckybox.rules import Box, Condition, Multibox, cover
from luckybox.search.revision import essentials, revise_boxes
from luckybox.table import Dataset, Table


def prune(
    rules: Multibox,
    data: Dataset,
    payoffs: Payoffs,
    locked: Collection[int],
    cost: Callable[[Box], float],
    slack: float = 0.0,
) -> Multibox:
    """A part of a box goes if it gains less than it adds to the `cost`, and a whole box if it gains nothing.

    All that goes may use up no more than `slack`.
    """

    def prune_box(box: Box, table: Table, stakes: Floats) -> Box | None:
        nonlocal slack
        while True:
            options = [box, *_simpler(box)]
            members = cover.inside(options, table)
            sums = [np.einsum("kr,r", stakes, cover.unpack(rows, table.n_rows)) for rows in members]
            gains, slacks = np.transpose(sums)
            affordable = slacks[0] - slacks <= max(slack, 0)
            best = np.where(affordable, gains - [cost(option) for option in options], -np.inf).argmax()
            if best == 0:
                break
            box, slack = options[best], slack - slacks[0] + slacks[best]
        if gains[0] > 0 or slacks[0] > max(slack, 0):
            return box
        slack -= slacks[0]
        return None

    data = essentials(rules, data, payoffs.value)
    anywhere = cover.inside([replace(box, conditions=[]) for box in rules.boxes], data.table)
    return revise_boxes(rules, data, payoffs, locked, prune_box, anywhere)


def _simpler(box: Box) -> Iterator[Box]:
    """The box with one condition, listed value or "or missing" less. Its last condition stays."""
    for place, condition in enumerate(box.conditions):
        options: list[list[Condition]] = [[]] if len(box.conditions) > 1 else []
        if condition.or_missing:
            options.append([replace(condition, or_missing=False)])
        if condition.is_set and len(condition.value) > 1:
            options += [
                [replace(condition, value=set(condition.value) - {level})] for level in condition.value
            ]
        for option in options:
            yield replace(box, conditions=[*box.conditions[:place], *option, *box.conditions[place + 1 :]])
