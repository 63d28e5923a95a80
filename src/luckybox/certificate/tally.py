"""Counts of rows by deciding box and class: all that a certificate needs to know of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError
from luckybox.rules import Box, Multibox, cover
from luckybox.rules.cover import Bitsets
from luckybox.table import Dataset, Level, Table


@dataclass(frozen=True)
class Tally:
    classes: Sequence[Level]
    counts: NDArray[np.int64] | NDArray[np.float64]
    """`[region, class]`. The regions are the boxes in the order placed, and then the rows in no box."""
    fallbacks: NDArray[np.int64] | None = None
    """`[box, answer, truth]`: what the rows of a box would be told without it. Index 0 is the box's own
    label and 1 is any other; rows that would get no answer are left out. None where it is not known."""

    def answers(self, rules: Multibox) -> NDArray[np.intp]:
        """The class that each region is given: -1 for no answer, past the end for a label in no row."""
        code_of = {label: code for code, label in enumerate(self.classes)}
        spelt = {str(label) for label in self.classes}
        strangers = [label for label in dict.fromkeys(rules.answers) if label not in (*code_of, None)]
        if strangers and (
            spelt.intersection(map(str, strangers))
            or (len(code_of) > 1 and not code_of.keys() & set(rules.answers))
        ):
            raise InputError(
                f"The rules answer {strangers[0]!r}, but the target's labels are "
                f"{', '.join(map(repr, self.classes[:5]))}; check the target, or spell the labels alike."
            )
        code_of |= {label: code for code, label in enumerate(strangers, len(code_of)) if label is not None}
        return np.array([-1 if label is None else code_of[label] for label in rules.answers], dtype=np.intp)

    def right(self, answers: NDArray[np.intp]) -> NDArray:
        """For each region, how many of its rows have the class that it is given."""
        return (self.counts * (answers[:, None] == np.arange(len(self.classes)))).sum(axis=1)


class Counter:
    """Tallies lists on one dataset. It remembers the last list's boxes, so an edit recounts only one."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        codes = data.labels.codes
        self._classes = np.array([cover.pack(codes == code) for code in range(len(data.labels.levels))])
        self._everyone = cover.pack(np.ones(data.n_rows, dtype=np.bool_))
        self._remembered: dict[tuple, Bitsets] = {}

    def regions(self, rules: Multibox, table: Table) -> tuple[Bitsets, Bitsets]:
        """The rows inside each box, and the rows of each region. `table` has the columns that it tests."""
        known = self._remembered
        keys = [(box.conditions, rules.derived) for box in rules.boxes]
        new: dict[tuple, Box] = {
            key: box for key, box in zip(keys, rules.boxes, strict=True) if key not in known
        }
        known = known | dict(zip(new, cover.inside(list(new.values()), table), strict=True))
        self._remembered = {key: known[key] for key in keys}
        layers = np.array([self._everyone, *(known[key] for key in keys)])
        return layers[1:], np.roll(cover.regions(layers), -1, axis=0)

    def tally(self, rules: Multibox, members: Bitsets, regions: Bitsets) -> Tally:
        tally = Tally(self.data.labels.levels, self.count(regions))
        return replace(tally, fallbacks=self._fallbacks(tally.answers(rules), members, regions))

    def count(self, regions: Bitsets) -> NDArray[np.int64]:
        return np.array([cover.count(rows & self._classes) for rows in regions])

    def weigh(self, regions: Bitsets) -> Tally:
        """The tally in which each row counts as often as its weight."""
        labels = self.data.labels
        cells = cover.deciders(regions, self.data.n_rows).astype(np.intp) * len(labels.levels) + labels.codes
        totals = np.bincount(cells, self.data.weights, minlength=len(regions) * len(labels.levels))
        return Tally(labels.levels, totals.reshape(len(regions), -1))

    def _fallbacks(self, answers: NDArray[np.intp], members: Bitsets, regions: Bitsets) -> NDArray[np.int64]:
        # Going up the list, `told[y]` holds the rows that the boxes so far would call y.
        told = {int(answer): np.zeros_like(self._everyone) for answer in answers}
        told[int(answers[-1])] = self._everyone.copy()
        fallbacks = np.zeros((len(members), 2, 2), dtype=np.int64)
        for box, (label, rows, own) in enumerate(zip(answers.tolist(), members, regions, strict=False)):
            same = own & told[label]
            other = own & ~(same | told[-1]) if -1 in told else own ^ same
            for side, group in enumerate((same, other)):
                if not group.any():
                    continue
                right = cover.count(group & self._classes[label]) if label < len(self._classes) else 0
                fallbacks[box, side] = right, cover.count(group) - right
            outside = ~rows
            for rows_told in told.values():
                rows_told &= outside
            told[label] |= rows
        return fallbacks
