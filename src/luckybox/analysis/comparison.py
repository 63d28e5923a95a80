"""Two lists on one table. Seals, groups and what the rules remember are minded as for one list."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from luckybox.analysis.analysis import Analysis
from luckybox.analysis.rows import TableRows
from luckybox.certificate.claims import Focus
from luckybox.certificate.comparison import Comparison, compare_on
from luckybox.errors import InputError, unknown
from luckybox.rules import Multibox
from luckybox.rules.pairing import Pair
from luckybox.table import Dataset, Level


def compare(
    analysis: Analysis,
    old: Multibox,
    label: Level | None = None,
    value: str | None = None,
    visible: bool = False,
) -> Comparison:
    """The analysis's rules against `old`, on every row that is not sealed, or just on the `visible` ones.

    Rows that are only counted, and never held, must have been opened for `stacked(old, new)`.
    """
    both = of_both(analysis.rows, old, analysis.rules, analysis.delta, analysis.basis != "seen")
    return compare_in(both, old, analysis.rules, label, value, visible)


def stacked(old: Multibox, new: Multibox, fresh: bool = False) -> Multibox:
    """The list to open a table for, so that it serves both."""
    return _pair(old, new, fresh).stacked


def of_both(
    rows: TableRows | Dataset, old: Multibox, new: Multibox, delta: float, fresh: bool = False
) -> Analysis:
    """The analysis of `stacked(old, new)`. It seals nothing, and keeps either list's seal closed."""
    rules = stacked(old, new, fresh)
    return Analysis.fresh(rows, rules, delta) if fresh else Analysis.look(rows, rules, delta)


def compare_in(
    both: Analysis,
    old: Multibox,
    new: Multibox,
    label: Level | None = None,
    value: str | None = None,
    visible: bool = False,
) -> Comparison:
    """`both` is `of_both` these lists. A `label` and a `value` take the place of the goal's."""
    pair = _pair(old, new, both.basis != "seen").as_in(both.rules)
    goal = goal_for([pair.new, pair.old], label, value)
    focus = Focus.of(pair.new, goal) or Focus.of(pair.old, goal)
    remarks = [*_on_markers("old", pair.old, both.rules), *_on_markers("new", pair.new, both.rules)]
    with both.rows.counting(both.rules, both.delta, both.basis, visible) as rows:
        comparison = compare_on(rows, pair, focus, both.delta, both.basis)
    return replace(comparison, assumptions=(*remarks, *comparison.assumptions))


def _on_markers(which: str, rules: Multibox, both: Multibox) -> Iterator[str]:
    """The table is read once, so a cell that is missing to one list is missing to the other."""
    for column in rules.columns:
        own, shared = (set(each.markers_of(column).texts) for each in (rules, both))
        if own - shared:
            raise InputError(
                f"The {which} rules take {min(own - shared)} in {column!r} for missing, unlike the others; "
                "name every such cell with --missing."
            )
        if shared - own:
            yield f"Here the {which} rules take {min(shared - own)} in {column!r} for missing too."


def goal_for(lists: Sequence[Multibox], label: Level | None, value: str | None) -> dict[str, Any] | None:
    """What the claims on alerts are to be about: the first goal that `lists` remember, changed as asked.

    It may name no goal that a search could have, so it must not be saved.
    """
    goal = next((each.origin.goal for each in lists if each.origin.goal), None)
    if label is None and value is None:
        return goal
    usual = next(filter(None, (Focus.of(each, goal) for each in lists)), None)
    if label is None and usual is None:
        raise InputError(f"Say which class's {value} is to be caught, with --label (label= in Python).")
    answers = [answer for each in lists for answer in each.answers if answer is not None]
    if label is None:
        assert usual is not None
        label = usual.label
    elif label not in answers:
        printed = {str(answer).casefold(): answer for answer in answers}
        if str(label).casefold() not in printed:
            raise unknown("answer of these rules", str(label), map(str, dict.fromkeys(answers)))
        label = printed[str(label).casefold()]
    known = goal if goal and goal.get("label") == label else {"label": label}
    return {"label": label, "value": value} if value and value != known.get("value") else known


def aiming(analysis: Analysis, goal: dict[str, Any] | None) -> Analysis:
    """With a goal from `goal_for`."""
    return replace(analysis, rules=analysis.rules.with_origin(goal=goal))


def kept_rules(rules: Multibox) -> Multibox | None:
    """The list that the search was told to build on, unless it was empty or the rules are still the same."""
    sql = rules.origin.kept
    kept = Multibox.from_sql(sql) if sql else None
    return kept if kept and kept.boxes and rules.is_portable and sql != rules.to_sql() else None


def _pair(old: Multibox, new: Multibox, fresh: bool) -> Pair:
    """No seal concerns fresh rows."""
    if old.origin.quantity or new.origin.quantity:
        raise InputError("Only rules that answer a class can be compared; these are segments of an amount.")
    return Pair.of(*(each.with_origin(seal=None) if fresh else each for each in (old, new)))
