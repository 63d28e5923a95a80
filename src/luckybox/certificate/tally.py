"""Sums by part of a list, class and independent unit: all that a certificate needs to know of a table.

The rows of a tally may each stand for many alike, so memory, a file and a warehouse all end here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from luckybox.bounds.sums import Moments
from luckybox.certificate.placement import NumberedRegions, Part, Placement
from luckybox.errors import InputError
from luckybox.rules import Multibox, cover
from luckybox.rules.cover import Bitsets
from luckybox.table import Level
from luckybox.table.outcome import COUNT, WEIGHT, Outcome, Statistic

Floats = NDArray[np.float64]

_MOST_KEPT = 1 << 24  # sums by unit, which several claims share


@dataclass(frozen=True, eq=False)
class Ratio:
    """A sum over some rows, divided by a sum over those and perhaps more."""

    parts: Sequence[Part]
    """They share no row."""
    top: NDArray
    bottom: NDArray
    """`[part, class]`: 1 where such a row counts in that sum, and 0 where not."""
    top_amount: str = WEIGHT
    bottom_amount: str = WEIGHT
    """What a row adds to each sum."""
    adds_up: bool = False
    """Whether a larger unit counts for more, as money does. Otherwise each unit counts as one row."""


@dataclass(frozen=True, eq=False)
class Partition:
    """Rows that may depend on each other, numbered by unit."""

    name: str
    """What one unit is, such as "'customer'" or "distinct row"."""
    numbers: NDArray[np.integer]
    repeats: NDArray[np.integer]
    """For each number, how many units are just like it."""
    sizes: NDArray
    """For each number, its rows."""
    is_series: bool = False
    """Whether the order of the rows within a unit matters."""


@dataclass(frozen=True, eq=False)
class Tally:
    """One list on some rows. Each sum is worked out when it is first asked for."""

    outcome: Outcome
    placement: Placement
    within: Bitsets | None = None
    """Where set, only these rows count."""
    units: Partition | None = None
    _known: dict[tuple, NDArray] = field(default_factory=dict, init=False)

    @property
    def classes(self) -> Sequence[Level]:
        return self.outcome.classes

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """`[region, class]`. The regions are the boxes in the order placed, and then the rows in no box."""
        regions, sizes = self.placement.regions, self.outcome.statistic(COUNT)
        if not isinstance(regions, NumberedRegions):
            return np.array([self._sum(rows, COUNT) for rows in regions])
        rows = slice(None) if self.within is None else cover.unpack(self.within, len(regions.deciders))
        if sizes is not None:
            sizes = (sizes * self.units.repeats[self.units.numbers] if self.units else sizes)[rows]
        cells = (
            regions.deciders[rows].astype(np.intp) % len(regions) * len(self.classes)
            + self.outcome.labels.codes[rows]
        )
        return (
            np.bincount(cells, sizes, len(regions) * len(self.classes))
            .astype(np.int64)
            .reshape(len(regions), -1)
        )

    def only(self, rows: Bitsets) -> "Tally":
        return replace(self, within=rows if self.within is None else rows & self.within)

    def answers(self, rules: Multibox) -> NDArray[np.intp]:
        """The class that each region is given: -1 for no answer, past the end for a label in no row."""
        code_of = dict(self.outcome.labels.code_of)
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
        return self.counts.sum(axis=1, where=answers[:, None] == np.arange(len(self.classes)))

    def sums(self, parts: Sequence[Part], statistic: Statistic = COUNT) -> NDArray:
        """`[part, class]`"""
        statistic = self.outcome.simplest(statistic)
        is_worth_counting_all = len(parts) > 1 or "counts" in vars(self)
        if statistic == COUNT and is_worth_counting_all and all(part.kind == "region" for part in parts):
            return self.counts[[part.box for part in parts]]
        return np.array([self._part_sum(part, statistic) for part in parts]).reshape(-1, len(self.classes))

    def is_count(self, ratio: Ratio) -> bool:
        """Whether `ratio` is a share of independent rows, for which there are exact bounds."""
        is_share = ratio.top_amount == ratio.bottom_amount == WEIGHT
        return is_share and self.units is None and not self.outcome.is_weighted

    def totals(self, ratio: Ratio) -> tuple[float, float]:
        """Its top and its bottom, over the rows as they are."""
        top = bottom = self.sums(ratio.parts, (ratio.top_amount,))
        if ratio.bottom_amount != ratio.top_amount:
            bottom = self.sums(ratio.parts, (ratio.bottom_amount,))
        return (top * ratio.top).sum().item(), (bottom * ratio.bottom).sum().item()

    def observed(self, ratio: Ratio) -> float | None:
        """What the bound on `ratio` is a bound on, as it comes out here."""
        if self.units:
            return self.moments(ratio)[0].ratio
        top, bottom = self.totals(ratio)
        return top / bottom if bottom else None

    def moments(self, ratio: Ratio) -> tuple[Moments, float]:
        """Of the independent draws that `ratio` is about, and the most that one could add to its bottom."""
        a, b = ratio.top_amount, ratio.bottom_amount
        cap = self.outcome.largest(b, np.asarray(ratio.bottom.any(axis=0)))
        if self.units is None:
            terms = [(COUNT, ratio.bottom), ((a,), ratio.top), ((b,), ratio.bottom)]
            terms += [((a, a), ratio.top), ((a, b), ratio.top), ((b, b), ratio.bottom)]
            return Moments(
                *(float((self.sums(ratio.parts, each) * cells).sum()) for each, cells in terms)
            ), cap
        n_rows = self.by_unit(ratio.parts, ratio.bottom)
        tops, bottoms = (
            self.by_unit(ratio.parts, ratio.top, (a,)),
            self.by_unit(ratio.parts, ratio.bottom, (b,)),
        )
        held = np.flatnonzero(n_rows)
        if ratio.adds_up:
            return Moments.of(tops[held], bottoms[held], self.units.repeats[held]), float(
                bottoms.max(initial=0)
            )
        return Moments.of(
            tops[held] / n_rows[held], bottoms[held] / n_rows[held], self.units.repeats[held]
        ), cap

    def by_unit(self, parts: Sequence[Part], cells: NDArray, statistic: Statistic = COUNT) -> Floats:
        """For each unit, the sum over those of its rows that `cells[part, class]` marks."""
        assert self.units is not None
        statistic, total = self.outcome.simplest(statistic), np.zeros(len(self.units.repeats))
        for place, code in zip(*np.nonzero(cells * self.sums(parts)), strict=True):
            total += self._unit_sum(parts[place], int(code), statistic)
        return total

    def _part_sum(self, part: Part, statistic: Statistic) -> NDArray:
        if (part, statistic) not in self._known:
            self._known[part, statistic] = self._sum(self.placement.rows(part), statistic)
        return self._known[part, statistic]

    def _sum(self, rows: Bitsets, statistic: Statistic) -> NDArray:
        """For each class."""
        rows = self._counted(rows)
        if statistic != COUNT and self.outcome.target and not self.units:
            return self.outcome.sum_over(rows, statistic)
        if (values := self.outcome.statistic(statistic)) is None:
            return cover.count(rows & self.outcome.by_class)
        chosen = np.flatnonzero(cover.unpack(rows, len(values)))
        values = (
            values[chosen] * self.units.repeats[self.units.numbers[chosen]] if self.units else values[chosen]
        )
        sums = np.bincount(self.outcome.labels.codes[chosen], values, len(self.classes))
        return sums.astype(np.int64) if statistic == COUNT else sums

    def _unit_sum(self, part: Part, code: int, statistic: Statistic) -> Floats:
        assert self.units is not None
        key = part, code, statistic
        if (sums := self._known.get(key)) is None:
            rows = self._counted(self.placement.rows(part)) & self.outcome.by_class[code]
            chosen, values = (
                np.flatnonzero(cover.unpack(rows, len(self.outcome.labels))),
                self.outcome.statistic(statistic),
            )
            sums = np.bincount(
                self.units.numbers[chosen],
                None if values is None else values[chosen],
                len(self.units.repeats),
            ).astype(np.float64, copy=False)
            if len(self._known) * len(sums) < _MOST_KEPT:
                self._known[key] = sums
        return sums

    def _counted(self, rows: Bitsets) -> Bitsets:
        return rows if self.within is None else rows & self.within
