"""Rework a list one box at a time, knowing exactly what each row stands to gain from that box."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from luckybox.goals import Floats, Payoffs, answer_codes
from luckybox.rules import Box, Multibox, cover
from luckybox.table import Dataset, Table

Revision = Callable[[Box, Table, Floats], Box | None]
"""Given a box, the rows whose answer depends on it, and the gain and slack that each adds by being inside
(`[2, row]`), gives the box to put in its place, if any."""


def essentials(rules: Multibox, data: Dataset, value: str | None = None) -> Dataset:
    """`data` with just the columns that `rules` test, derived ones included, and the `value` column."""
    columns = {column.name: column for column in rules.table(data.table)}
    if value is not None:
        columns[value] = data.table[value]
    return Dataset(Table(columns.values(), data.n_rows), data.labels, data.weights)


def revise_boxes(
    rules: Multibox,
    data: Dataset,
    payoffs: Payoffs,
    locked: Collection[int],
    revise: Revision,
    movable: cover.Bitsets,
) -> Multibox:
    """Revise each box that is not locked, from the first placed to the last. `data` has the `essentials`.

    `movable` has, for each box, the rows that a revision may put in or out of it. It is shown no others.
    """
    codes, values = answer_codes(rules, data), payoffs.values(data)
    members = cover.inside(rules.boxes, data.table)
    overruled = np.zeros_like(members)
    overruled[:-1] = np.bitwise_or.accumulate(members[:0:-1])[::-1]
    told = np.full(data.n_rows, codes[-1])  # by the boxes so far
    boxes = []
    for index, (box, label, inside) in enumerate(zip(rules.boxes, codes, members, strict=False)):
        if index not in locked and box.conditions:
            rows = np.flatnonzero(cover.unpack(movable[index] & ~overruled[index], data.n_rows))
            rows = rows[told[rows] != label]
            cells = data.labels.codes[rows] * payoffs.gain.shape[1] + told[rows]
            stakes = np.array(
                [(each[:, [label]] - each).take(cells) for each in (payoffs.gain, payoffs.slack)]
            )
            if data.weights is not None:
                stakes *= data.weights[rows]
            if values is not None:
                stakes[0] *= values[rows]
            revised = revise(box, data.table.select(box.columns).take(rows), stakes)
            if revised is None:
                continue
            if revised != box:
                box, inside = revised, cover.inside([revised], data.table)[0]
        boxes.append(box)
        told[cover.unpack(inside, data.n_rows)] = label
    return replace(rules, boxes=boxes)
