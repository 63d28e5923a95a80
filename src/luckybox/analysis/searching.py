"""The search's half of an analysis: which rows it reads, what it aims for, and what its lists then cost."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from math import inf, log2
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from luckybox import search
from luckybox.certificate.reserve import Reserve, checksum
from luckybox.certificate.settings import N_SEEDS, Settings, Task
from luckybox.dependence.units import Units
from luckybox.errors import InputError
from luckybox.goals import Accuracy, BalancedAccuracy, Goal, Recall
from luckybox.guards.seal import closed_seal
from luckybox.rules import Multibox
from luckybox.rules.provenance import Split
from luckybox.search.curves import box_frontier, size_frontier
from luckybox.search.fitting import check_settings
from luckybox.table import Categories, Column, Dataset, Level, Table
from luckybox.table.screening import useless_columns

if TYPE_CHECKING:
    from luckybox.analysis.analysis import Analysis

Share = float | Literal["auto"]
Curve = list[tuple[search.Point, "Analysis"]]

_STEERING = ("max_conditions", "max_boxes", "seed", "effort", "cautious")
_ROWS_TO_ORDER_COLUMNS = 1024
_BITS_SAVED, _BITS_SAVED_PER_CONDITION = 15, 6
"""Roughly the dearest settings under which the reserve still beats the plain code on every row."""


def fit(analysis: "Analysis", goal: Goal | None, keep: bool, reserve: Share, **options: Any) -> "Analysis":
    kept = analysis.rules if keep else None
    reading = Reading.of(analysis, "list", reserve, goal, kept, options)

    def find(aim: Goal) -> "Analysis":
        return reading.found(search.fit(reading.data, goal=aim, keep=kept, **reading.options), aim)

    return _for_goal(reading, goal, find)


def suggest(
    analysis: "Analysis", goal: Goal | None, reserve: Share, columns: Collection[str] | None, **options: Any
) -> "tuple[Analysis, search.Suggestion | None]":
    rules = analysis.rules
    reading = Reading.of(analysis, "next box", reserve, goal, rules, {"max_conditions": 4} | options, columns)

    def find(aim: Goal) -> "Analysis":
        found = search.next_box(reading.data, rules, goal=aim, **reading.options)
        return reading.found(found.rules, aim) if found else analysis.with_goal(aim)

    longer = _for_goal(reading, goal, find)
    if len(longer.rules.boxes) == len(rules.boxes):
        return longer, None
    return longer, search.Suggestion.of(longer.rules, goal or longer.choose_goal()[0], analysis.visible)


def size_curve(analysis: "Analysis", goal: Goal | None, reserve: Share, **options: Any) -> Curve:
    reading = Reading.of(analysis, "size curve", reserve, goal, None, options)
    aim, why = analysis.choose_goal(goal, reading.data)
    lists = [point.rules for point in search.size_curve(reading.data, goal=aim, **reading.options)]
    return [
        (point, replace(reading.found(point.rules, aim, len(lists)), remarks=(why,)))
        for point in size_frontier(lists, searchable(analysis, analysis.visible), aim)
    ]


def box_curve(analysis: "Analysis", label: Level, reserve: Share, **options: Any) -> Curve:
    aim = Recall(label, 1.0)  # it names the class, and pays for that
    reading = Reading.of(analysis, "box curve", reserve, aim, None, {"max_conditions": 6} | options)
    lists = [point.rules for point in search.box_curve(reading.data, label, **reading.options)]
    return [
        (point, reading.found(point.rules, aim, len(lists)).with_goal(None))
        for point in box_frontier(lists, searchable(analysis, analysis.visible), label)
    ]


@dataclass(frozen=True, eq=False)
class Reading:
    """All that one search is given. With no `reserve` it reads every row, and its lists pay in full."""

    analysis: "Analysis"
    data: Dataset
    options: dict[str, Any]
    reserve: tuple[Reserve, Split, Settings] | None = None
    remarks: tuple[str, ...] = ()

    @staticmethod
    def of(
        analysis: "Analysis",
        task: Task,
        reserve: Share,
        goal: Goal | None,
        kept: Multibox | None,
        options: dict[str, Any],
        columns: Collection[str] | None = None,
    ) -> "Reading":
        share, rules = _checked_share(reserve), analysis.rules
        steering = {name: options[name] for name in _STEERING if name in options}
        asked = Settings(task, **steering, goal=goal or analysis.goal, share=share)
        check_settings(asked.max_conditions, asked.max_boxes, asked.seed, asked.effort)
        visible = searchable(analysis, analysis.visible, columns)
        if asked.goal:
            asked.goal.payoffs(visible)  # a mistake in the goal is a mistake on any rows

        def everything(reason: str) -> Reading:
            remarks = (f"The search read every row, with no reserve: {reason}.",) if share else ()
            return Reading(analysis, visible, options, remarks=remarks)

        if visible.outcome.is_weighted:  # weights made from a model would carry in the unread labels
            return everything("weights have no price")
        sample = rules.origin.sample if analysis.is_sample else None
        whole = None if share == 0 else analysis.rows.reserve(rules, analysis.delta)
        if not whole or not (split := whole.split(share, sample)):
            return everything("the table is too large to need one")
        read, n_left_out = _read_alone(
            searchable(analysis, whole.data, columns), ~whole.unread(split), whole.units
        )
        if not _shows_enough(read, asked.goal):
            return everything("the other rows lack a class")

        seal, n_names = closed_seal(rules), len(read.table.names)
        n_columns = max(n_names, rules.origin.n_columns)
        settings = replace(
            asked,
            seed=asked.seed % N_SEEDS,
            sample=sample,
            seal=seal.fraction if seal else None,
            units=whole.units,
            reading=rules.origin.reading,
            n_columns=n_columns,
            n_left_out=n_left_out + n_columns - n_names,
            derived_bits=rules.derived.bits_among(len(whole.data.table.names)) if rules.derived else None,
            kept_bits=_kept_bits(whole, split, kept, task),
        )
        bits = settings.bits(read)
        if bits == inf:
            return everything("a goal of your own making has no price")
        if share is None and bits > _BITS_SAVED + _BITS_SAVED_PER_CONDITION * settings.max_conditions:
            return everything("it would not pay")
        return Reading(analysis, read, options | {"seed": settings.seed}, (whole, split, settings))

    def found(self, boxes: Multibox, goal: Goal, n_choices: int = 1) -> "Analysis":
        """The analysis with a list that the search found for `goal`, as one of `n_choices`."""
        result = self.analysis.with_boxes(replace(boxes, derived=self.analysis.rules.derived)).with_goal(goal)
        if self.reserve is None:
            return result
        whole, split, settings = self.reserve
        bits = replace(settings, goal=goal).bits(self.data) + log2(n_choices)
        return replace(result, rules=whole.remembering(result.rules, split, bits))


def _kept_bits(whole: Reserve, split: Split, kept: Multibox | None, task: Task) -> float | None:
    """A next box always builds on something, so there it is usual to keep an empty list."""
    if kept is None or (task == "next box" and not kept.boxes and kept.default is None):
        return None
    return whole.bits_given_read(kept, split)


def _for_goal(reading: Reading, goal: Goal | None, find: Callable[[Goal], "Analysis"]) -> "Analysis":
    """With no goal given or remembered, accuracy gives way where it would ignore a class."""
    analysis, rarest = reading.analysis, reading.data.outcome.rarest
    chosen, why = analysis.choose_goal(goal, reading.data)
    result = find(chosen)
    if not (goal or analysis.goal or chosen != Accuracy() or rarest in result.rules.answers):
        balanced = find(BalancedAccuracy())
        if rarest in balanced.rules.answers and balanced.certify_visible().is_real:
            result = balanced
            why = (
                f"The most accurate rules never answer {rarest!r}, so the goal is now balanced "
                "accuracy: every class counts the same."
            )
    return replace(result, remarks=(why, *reading.remarks))


def _checked_share(reserve: object) -> float | None:
    if isinstance(reserve, str) and reserve == "auto":
        return None
    if not isinstance(reserve, Real) or not 0 <= float(reserve) < 1:
        raise InputError(
            "The reserve is the share of the rows that the search leaves unread, such as 0.25, "
            f"or 0 for none; not {reserve!r}."
        )
    return float(reserve)


def searchable(analysis: "Analysis", data: Dataset, columns: Collection[str] | None = None) -> Dataset:
    """`data` with the derived columns, and with all but `columns` left out if any are named."""
    if derived := analysis.rules.derived:
        data = replace(data, table=derived.extend(data.table))
    if columns is not None:
        unwanted = set(data.table.names) - set(data.table.select(columns).names)
        data = replace(data, left_out=data.left_out | unwanted)
    return data


def _read_alone(data: Dataset, is_read: np.ndarray, units: Units | None) -> tuple[Dataset, int]:
    """The rows read, with no trace of the others; and how many columns they give no reason to leave out.

    Columns are ordered by what they hold, so that neither their places nor their names steer the search.
    """
    rows = np.flatnonzero(is_read)
    columns: list[Column] = [
        _own_levels(each) if isinstance(each, Categories) else each for each in data.table.take(rows)
    ]
    columns.sort(key=lambda each: (checksum(each.take(slice(_ROWS_TO_ORDER_COLUMNS))), each.name))
    weights = None if data.weights is None else data.weights[rows]
    read = Dataset(Table(columns, len(rows)), _own_levels(data.labels.take(rows)), weights)
    if data.amount is not None:  # its arms keep their order
        read = replace(read, labels=data.labels.take(rows), amount=data.amount.take(rows))
    useless = frozenset[str]().union(*useless_columns(read).values())
    # The search would learn such a column by heart. The units pay for naming it.
    group = set(units.columns[:1]) if units and units.kind in ("group", "entity") else set()
    chosen = (data.left_out - useless - group).intersection(data.table.names)
    return replace(read, left_out=data.left_out | useless | group), len(chosen)


def _own_levels(column: Categories) -> Categories:
    """With just the levels that it holds, in an order that no other row has a say in."""
    column = column.compact()
    order = sorted(range(len(column.levels)), key=lambda code: _sort_key(column.levels[code]))
    renumbered = np.append(np.argsort(order), -1).astype(np.int32)
    return replace(
        column, codes=renumbered[column.codes], levels=tuple(column.levels[code] for code in order)
    )


def _sort_key(level: Level) -> tuple[bool, Level]:
    return isinstance(level, str), level


def _shows_enough(read: Dataset, goal: Goal | None) -> bool:
    """Whether the rows read hold two classes, and every class that the goal names."""
    if read.amount is not None:
        return bool(read.labels.counts.all())
    try:
        (goal or Accuracy()).payoffs(read)
    except InputError:
        return False
    return len(read.outcome.classes) > 1
