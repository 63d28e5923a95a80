"""The search's half of an analysis: which rows it reads, what it aims for, and what its lists then cost."""

from collections.abc import Callable, Collection, Iterator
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
from luckybox.goals import Accuracy, BalancedAccuracy, Catch, Goal, Precision, Recall, confusion, goal_to_json
from luckybox.guards.seal import closed_seal
from luckybox.rules import Multibox
from luckybox.rules.provenance import Split
from luckybox.search.aiming import Aimed
from luckybox.search.curves import box_frontier, size_frontier
from luckybox.search.fitting import aimed_fit, check_settings
from luckybox.search.suggestion import aimed_box
from luckybox.table import Categories, Column, Dataset, Level, Table
from luckybox.table.screening import useless_columns
from luckybox.table.worth import Amount, round_cap
from luckybox.words import percent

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
        return reading.aimed(aimed_fit(reading.data, goal=aim, keep=kept, **reading.options), aim, kept)

    return _for_goal(reading, goal, find)


def suggest(
    analysis: "Analysis", goal: Goal | None, reserve: Share, columns: Collection[str] | None, **options: Any
) -> "tuple[Analysis, search.Suggestion | None]":
    rules = analysis.rules
    reading = Reading.of(analysis, "next box", reserve, goal, rules, {"max_conditions": 4} | options, columns)

    def find(aim: Goal) -> "Analysis":
        found = aimed_box(reading.data, rules, aim, **reading.options)
        longer = reading.aimed(found, aim, rules)
        if len(found.rules.boxes) > len(rules.boxes):
            return longer
        return replace(analysis.with_goal(aim), remarks=longer.remarks)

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
            asked.goal.payoffs(analysis.visible)  # a mistake in the goal is a mistake on any rows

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

    def aimed(self, aimed: Aimed, goal: Goal, kept: Multibox | None) -> "Analysis":
        """`found`, remembering what was kept, and with a remark on any target that cannot be met."""
        result = self.found(aimed.rules, goal)
        kept = kept if kept is not None and kept.boxes else None
        sql = kept.to_sql() if kept and kept.is_portable else None
        result = replace(result, rules=result.rules.with_origin(kept=sql))
        return replace(result, remarks=tuple(_unmet(aimed, goal, kept, self.analysis.visible)))

    def found(self, boxes: Multibox, goal: Goal, n_choices: int = 1) -> "Analysis":
        """The analysis with a list that the search found for `goal`, as one of `n_choices`."""
        result = self.analysis.with_boxes(replace(boxes, derived=self.analysis.rules.derived)).with_goal(goal)
        if isinstance(goal, Catch) and goal.value and (record := goal_to_json(goal)):
            # The rows read decide the cap, so on the others it is fixed in advance.
            is_sought = self.data.labels.codes == self.data.outcome.code(goal.label)
            cap = round_cap(Amount(goal.value).values(self.data.with_aside)[is_sought])
            result = replace(
                result, rules=result.rules.with_origin(goal=record | ({"cap": cap} if cap else {}))
            )
        if self.reserve is None:
            return result
        whole, split, settings = self.reserve
        bits = replace(settings, goal=goal).bits(self.data) + log2(n_choices)
        return replace(result, rules=whole.remembering(result.rules, split, bits))


def _unmet(aimed: Aimed, goal: Goal, kept: Multibox | None, data: Dataset) -> Iterator[str]:
    if kept and isinstance(goal, Catch | Recall):
        counts, code = confusion(kept, data), data.outcome.code(goal.label)
        n_alerts, stay = counts[:, code].sum(), "They keep all their rows, so narrow them or"
        if isinstance(goal, Catch) and (share := n_alerts / counts.sum()) > goal.budget:
            yield (
                f"The kept boxes alone alert on {percent(share)} of the rows, which breaks the budget of "
                f"{percent(goal.budget)}. {stay} raise it."
            )
        if isinstance(goal, Recall) and counts[code, code] < goal.precision * n_alerts:
            yield (
                f"The kept boxes alone are right on {percent(counts[code, code] / n_alerts)} of their "
                f"alerts, which is below the {percent(goal.precision)} asked for. {stay} lower it."
            )
    if isinstance(goal, Recall | Precision) and aimed.nearest is not None:
        name = "precision" if isinstance(goal, Recall) else "recall"
        offer = f"The nearest within reach is about {percent(aimed.nearest)}; ask for that instead."
        yield (
            f"A {name} of {percent(goal.target)} is out of reach: no list held it on rows that it was not "
            f"fitted to. {offer if aimed.nearest else 'None did clearly better than chance.'}"
        )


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
    return replace(result, remarks=(why, *result.remarks, *reading.remarks))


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
    aside = None if data.aside is None else data.aside.take(rows)
    read = Dataset(Table(columns, len(rows)), _own_levels(data.labels.take(rows)), weights, aside=aside)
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
