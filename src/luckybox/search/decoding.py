"""From the walk's plans back to boxes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from luckybox.rules import Box, Condition
from luckybox.rules.sql.unions import Term, any_of
from luckybox.search.binning import MISSING, LevelAxis
from luckybox.search.board import Layout
from luckybox.search.walk import ANSWER, BOX, COLUMN, LINK, LITERAL, OR, Plan
from luckybox.table import Level


def boxes_of(plan: Plan, layout: Layout, classes: Sequence[Level]) -> list[Box]:
    """The boxes in the order placed, which is the reverse of the plan's."""

    def conditions_of(box: Plan) -> Term:
        clauses = np.split(box[:, LITERAL], np.flatnonzero(box[:, LINK] != OR))[1:]
        conditions = [_either([_condition(each, layout) for each in clause.tolist()]) for clause in clauses]
        return tuple(_in_reading_order(_merge_exclusions(conditions)))

    parts = np.split(plan, np.flatnonzero(plan[:, LINK] == BOX))[1:-1]
    # Neighbours with one label, such as `x is a` and `x is b`, may be one box.
    runs = groupby(parts, key=lambda box: classes[box[0, ANSWER]])
    return [Box(label, term) for label, run in runs for term in any_of([conditions_of(box)] for box in run)][
        ::-1
    ]


def _condition(literal: int, layout: Layout) -> Condition:
    test, opposite = divmod(literal, 2)
    axis, bin_ = layout.axes[layout.board.tests[test, COLUMN]], layout.bins[test]
    passing = Condition(axis.column.name, "is missing") if bin_ == MISSING else axis.test(bin_)
    if not opposite:
        return passing
    if bin_ != MISSING and isinstance(axis, LevelAxis) and axis.is_binary:
        return axis.test(3 - bin_)  # `is True` reads better than `is not False`
    return replace(passing.negated(), or_missing=False)


def _in_reading_order(conditions: Sequence[Condition]) -> list[Condition]:
    """Each column's tests side by side, a lower edge before an upper one."""
    columns = [condition.column for condition in conditions]
    return sorted(conditions, key=lambda each: (columns.index(each.column), each.op.startswith("<")))


def _either(options: list[Condition]) -> Condition:
    """The one condition that passes what any of these does."""
    valued = [each for each in options if each.op != "is missing"]
    if len(options) == 1:
        return options[0]
    value = [level for each in valued for level in each.value] if valued[0].is_set else valued[0].value
    return replace(valued[0], value=value, or_missing=len(valued) < len(options))


def _merge_exclusions(conditions: list[Condition]) -> list[Condition]:
    """`x is not a and x is not b` as `x not in (a, b)`."""
    merged: dict[object, Condition] = {}
    for condition in conditions:
        key = condition.column if condition.op == "not in" else condition
        if condition.op == "not in" and (earlier := merged.get(key)):
            or_missing = earlier.or_missing and condition.or_missing
            condition = replace(condition, value=earlier.value + condition.value, or_missing=or_missing)
        merged[key] = condition
    return list(merged.values())
