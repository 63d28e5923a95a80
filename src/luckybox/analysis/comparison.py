"""Two lists on one table. Seals, groups and what the rules remember are minded as for one list."""

from dataclasses import replace

from luckybox.analysis.analysis import Analysis
from luckybox.analysis.rows import TableRows
from luckybox.certificate.claims import Focus
from luckybox.certificate.comparison import Comparison, compare_on
from luckybox.certificate.counting import MemoryRows
from luckybox.errors import InputError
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
    pair = Pair(*(each.with_origin(reading=both.rules.origin.reading) for each in (pair.old, pair.new)))
    goal = both.rules.origin.goal
    focus = focus_for(Focus.of(pair.new, goal) or Focus.of(pair.old, goal), label, value)
    rows = MemoryRows((None if visible else both.rows.counted(both.rules)) or both.visible)
    return compare_on(rows, pair, focus, both.delta, both.basis)


def focus_for(usual: Focus | None, label: Level | None, value: str | None) -> Focus | None:
    """What the user asks for now, with its gaps filled by the `usual` focus."""
    if label is None and value is None:
        return usual
    if usual and (label is None or str(label) == str(usual.label)):
        return replace(usual, value=value or usual.value, is_goal=True)
    if label is None:
        raise InputError(f"Say which class's {value} is to be caught, with --label (label= in Python).")
    return Focus(label, value, is_goal=True)


def _pair(old: Multibox, new: Multibox, fresh: bool) -> Pair:
    """No seal concerns fresh rows."""
    return Pair.of(*(each.with_origin(seal=None) if fresh else each for each in (old, new)))
