"""Sums by region and class: all that a certificate needs to know of a table, wherever the table is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from luckybox.dependence.doubts import Doubt
from luckybox.errors import InputError
from luckybox.rules import Multibox
from luckybox.table import Dataset, Level, Numbers, Table
from luckybox.table.screening import check_class_count

Cells = tuple[Any, ...]
"""Some cells of a tally, as NumPy indices of their regions and their classes."""


@dataclass(frozen=True)
class Tally:
    classes: Sequence[Level]
    counts: NDArray
    """`[region, class]`. The regions are the boxes in the order placed, and then the rows in no box."""
    fallbacks: NDArray[np.int64] | None = None
    """`[box, answer, truth]`: what the rows of a box would be told without it. Index 0 is the box's own
    label and 1 is any other; rows that would get no answer are left out. None where it is not known."""

    def total(self, cells: Cells) -> float:
        return self.counts[cells].sum().item()

    def with_classes(self, classes: Sequence[Level]) -> "Tally":
        """The same sums, among more classes."""
        counts = np.zeros((len(self.counts), len(classes)), dtype=self.counts.dtype)
        counts[:, [classes.index(label) for label in self.classes]] = self.counts
        return Tally(classes, counts, self.fallbacks)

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


def tally_of_groups(
    rules: Multibox,
    labels: Sequence[Level],
    boxes: NDArray[np.int64],
    sizes: NDArray[np.int64],
    runners_up: NDArray[np.int64] | None = None,
) -> Tally:
    """The tally of rows that SQL has grouped by label and box. Boxes are numbered from 1, and 0 is none."""
    classes = sorted(set(labels), key=lambda label: (isinstance(label, str), label))
    check_class_count("label", len(classes))
    code_of = {label: code for code, label in enumerate(classes)}
    codes, regions = np.array([code_of[label] for label in labels], dtype=np.intp), boxes - 1
    tally = Tally(classes, np.zeros((len(rules.boxes) + 1, len(classes)), dtype=np.int64))
    np.add.at(tally.counts, (regions, codes), sizes)
    if runners_up is None:
        return tally
    answers = tally.answers(rules)
    own, other = answers[regions], answers[runners_up - 1]
    fallbacks = np.zeros((len(answers), 2, 2), dtype=np.int64)
    cells = regions, np.where(other == own, 0, 1), np.where(codes == own, 0, 1)
    np.add.at(fallbacks, cells, np.where(other >= 0, sizes, 0))
    return Tally(classes, tally.counts, fallbacks[:-1])


@dataclass(frozen=True)
class Evidence:
    """A tally of independent draws, on which bounds can rest."""

    tally: Tally
    anchors: Dataset | None = None
    """Those of its rows that a description may point to, in order: the columns tested, and the labels."""
    extra_bits: float = 0.0
    """What it cost to choose the draws."""


@dataclass(frozen=True)
class Period:
    """What was observed in one stretch of time. No bound goes with it."""

    first: str
    last: str
    rows: int
    coverage: float
    error: float | None

    @staticmethod
    def of(first: str, last: str, rules: Multibox, tally: Tally) -> "Period":
        answers = tally.answers(rules)
        n_rows, covered = int(tally.counts.sum()), int(tally.counts[answers >= 0].sum())
        error = 1 - int(tally.right(answers).sum()) / covered if covered else None
        return Period(first, last, n_rows, covered / n_rows, error)


@dataclass(frozen=True)
class Counted:
    """One list on some rows."""

    observed: Tally
    evidence: Sequence[Evidence]
    """One for each way in which the rows might depend on each other. A claim must hold on all."""
    n_rows: int
    columns: Table
    """The columns tested, for their kinds."""
    n_columns: int
    """How many columns there were to choose from."""
    group: str | None = None
    weighted: bool = False
    doubts: Sequence[Doubt] = ()
    periods: tuple[Period, ...] = ()


class Rows(Protocol):
    """Labelled rows that lists can be counted on: in memory, in a file or in a warehouse."""

    def count(self, rules: Multibox) -> Counted: ...


def period_starts(times: Numbers) -> NDArray[np.float64]:
    """Five stretches of time with about as many rows each."""
    dated = times.values[np.isfinite(times.values)]
    return np.unique(np.quantile(dated, np.arange(5) / 5, method="higher")) if len(dated) else dated
