"""Rules meet a table. What SQL means depends on its columns' names and types, which only a table can tell."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Literal

import numpy as np

from luckybox.errors import InputError
from luckybox.rules.condition import Condition, format_value
from luckybox.table.arrays import LONG
from luckybox.table.columns import Categories, Column, Dates, Numbers, Table, position
from luckybox.table.derived import Derived
from luckybox.table.formula import Formula, kind_of
from luckybox.table.markers import number_in
from luckybox.table.screening import folded
from luckybox.table.target import find_column

if TYPE_CHECKING:
    from luckybox.rules.multibox import Multibox

About = Literal[
    "name", "qualifier", "kinds", "quotes", "text", "numbers", "fraction", "boolean", "division",
    "digits", "undated", "case", "single", "long", "zone", "time", "spelling", "days",
]  # fmt: skip

_DAY = 86_400e6


@dataclass(frozen=True)
class Assumption:
    """What was taken for granted of some columns, in order to read SQL with no table."""

    about: About
    columns: tuple[str, ...]
    text: str = ""
    """The constant, qualifier or formula that raised the question."""


def matched(
    rules: "Multibox",
    names: Collection[str],
    column_of: Callable[[str], Column],
    top_of: Callable[[str], Column] | None = None,
) -> "Multibox":
    """`rules` in the names and types of a table, or an `InputError` where an engine would pick other rows.

    `column_of` need only give each value of a column once, and `top_of` only its first values.
    """
    if not (rules.assumed or rules.derived):
        return rules
    loose = {each.columns[0] for each in rules.assumed if each.about == "name"}
    there = set(map(folded, names)) if loose else set()
    rules = rules.renamed({name: find_column(name, names) for name in loose if folded(name) in there})
    column_of = cache(column_of)
    top_of = cache(top_of or column_of)
    # The rest waits for a table that has those columns. If they are needed now, that is said elsewhere.
    open_now = dict.fromkeys(each for each in rules.assumed if all(name in names for name in each.columns))
    for each in open_now:
        if each.about == "qualifier":
            _check_qualifier(each.columns[0], each.text, names)
        elif each.about in _DOUBTS:
            _check_values(each, column_of, top_of)
    quoted = {each.columns[0] for each in open_now if each.about == "quotes"}
    numeric = {name for name in quoted if kind_of(top_of(name)) == "numbers"}
    boxes = [
        replace(box, conditions=[_unquoted(c) if c.column in numeric else c for c in box.conditions])
        for box in rules.boxes
    ]
    untyped = {each.text for each in open_now if each.about == "kinds"}
    derivations = [
        _typed(each, top_of) if isinstance(each, Formula) and each.name in untyped else each
        for each in _computable(rules, names)
    ]
    waiting = tuple(each for each in rules.assumed if each not in open_now)
    return replace(rules, boxes=boxes, derived=Derived(derivations) if derivations else None, assumed=waiting)


def renamed_assumptions(assumed: Iterable[Assumption], names: Mapping[str, str]) -> tuple[Assumption, ...]:
    return tuple(replace(each, columns=tuple(names.get(c, c) for c in each.columns)) for each in assumed)


def plain_number(text: object) -> int | float | None:
    """The number that is printed as `text`. '0742' and a long ID are none, so they stay text."""
    number = number_in(text) if isinstance(text, str) else None
    if number is None or not abs(number) < LONG or format_value(number) != text:
        return None
    return int(number) if number.is_integer() else number


def _computable(rules: "Multibox", names: Collection[str]) -> list:
    """A formula that no box tests is only on offer, so a table need not have its inputs."""
    used = rules.used_derived.derivations if rules.used_derived else ()
    return [
        each
        for each in (rules.derived.derivations if rules.derived else ())
        if each in used or all(name in names for name in each.inputs)
    ]


def _typed(formula: Formula, column_of: Callable[[str], Column]) -> Formula:
    return Formula.parse(formula.name, formula.expression, Table(map(column_of, formula.inputs), 0))


def _unquoted(condition: Condition) -> Condition:
    if not condition.is_set:
        return condition
    numbers = map(plain_number, condition.value)
    values = [
        text if number is None else number for text, number in zip(condition.value, numbers, strict=True)
    ]
    return replace(condition, value=values)


def _check_values(
    assumed: Assumption, column_of: Callable[[str], Column], top_of: Callable[[str], Column]
) -> None:
    """A huge file is read only where the top of a column leaves the question open."""
    about, columns = assumed.about, list(map(top_of, assumed.columns))
    if (about == "single" and not _is_single(columns[0])) or (
        about == "time" and not _is_whole(columns[0], _DAY)
    ):
        return
    if about not in ("text", "numbers", "undated", "zone"):
        columns = list(map(column_of, assumed.columns))
    if doubt := _DOUBTS[about](assumed.text, *columns):
        raise InputError(f"The SQL would pick other rows in a database than here: {doubt}.")


def _check_qualifier(name: str, qualifier: str, names: Collection[str]) -> None:
    owners = {folded(part) for part in qualifier.split(".")}
    if any(folded(each) in owners or folded(each).startswith(f"{folded(qualifier)}.") for each in names):
        raise InputError(
            f"{qualifier}.{name} may be a field of {qualifier!r}, or the column {name!r}; "
            'write the column\'s whole name alone, in "double quotes".'
        )


# Each gives the doubt that a column raises, with its cure, or else nothing.


def _values(column: Column) -> np.ndarray:
    """Those that are numbers or moments."""
    if isinstance(column, Numbers):
        return column.values[~column.missing()]
    return np.array([level for level in column.levels if not isinstance(level, str)], dtype=np.float64)


def _is_whole(column: Column, unit: float = 1.0) -> bool:
    values = _values(column)
    return bool(np.isfinite(values).all() and (values % unit == 0).all())


def _is_single(column: Column) -> bool:
    values = _values(column)
    with np.errstate(over="ignore"):
        return bool((values.astype(np.float32) == values).all())


def _has_day(column: Column, text: str) -> bool:
    day = position(datetime.fromisoformat(text[:10])) // _DAY
    return isinstance(column, Dates) and bool((_values(column) // _DAY == day).any())


def _text(text: str, column: Column) -> str | None:
    if kind_of(column) == "numbers" and len(_values(column)):
        return f"{column.name!r} holds numbers, which it tests with and without quotes; drop the quotes"
    return None


def _numbers(text: str, column: Column) -> str | None:
    if kind_of(column) == "text":
        return (
            f"{column.name!r} holds text, which is compared with '{text}' letter by letter; make it numbers"
        )
    return None


def _fraction(text: str, column: Column) -> str | None:
    if len(_values(column)) and _is_whole(column):
        return f"'{text}' is rounded to meet the whole numbers of {column.name!r}; write it without quotes"
    return None


def _boolean(text: str, column: Column) -> str | None:
    if not np.isin(_values(column), (0, 1)).all():
        return (
            f"{column.name!r} stands alone as a test, but holds more than 0 and 1; write {column.name} <> 0"
        )
    return None


def _division(text: str, *columns: Column) -> str | None:
    if all(map(_is_whole, columns)):
        return (
            f"{text} drops the remainder of whole numbers; cast one side to a double, or multiply it by 1.0"
        )
    return None


def _digits(text: str, column: Column) -> str | None:
    kept = 6 if _is_single(column) and not _is_whole(column) else 15
    if any(float(f"{value:.{kept}g}") != value for value in np.unique(_values(column)).tolist()):
        return f"as numeric, the floats of {column.name!r} are rounded; leave out the cast"
    return None


def _undated(text: str, column: Column) -> str | None:
    if isinstance(column, Dates):
        return (
            f"this dialect takes the dates of {column.name!r} for numbers; use DATEDIFF, or derive a column"
        )
    return None


def _case(text: str, *columns: Column) -> str | None:
    """Of one column and a constant, or of two columns."""
    sides = [each.levels if isinstance(each, Categories) else () for each in columns]
    first, second = sides if len(sides) == 2 else (sides[0], (text,))
    spellings: dict[str, set[object]] = {}
    for level in second:
        spellings.setdefault(_without_marks(level), set()).add(level)
    for level in first:
        if twins := spellings.get(_without_marks(level), set()) - {level}:
            return (
                f"MySQL may take {level!r} in {columns[0].name!r} for {min(twins, key=str)!r}; "
                "write BINARY before the column, and list each spelling that you mean"
            )
    return None


def _without_marks(level: object) -> str:
    """MySQL's usual collations ignore case and accents. The older ones also ignore spaces at the end."""
    letters = unicodedata.normalize("NFKD", str(level))
    return "".join(each for each in letters if not unicodedata.combining(each)).casefold().rstrip(" ")


def _single(text: str, column: Column) -> str | None:
    if _is_single(column) and (_values(column) == float(np.float32(text))).any():
        return f"{text} is rounded to meet the float32 of {column.name!r}; cast the column to a double"
    return None


def _long(text: str, column: Column) -> str | None:
    if (_values(column) == float(text)).any():
        return f"{text} cannot be told from its neighbours in {column.name!r}; cast the column to a double"
    return None


def _zone(text: str, column: Column) -> str | None:
    if isinstance(column, Dates) and not column.zoned:
        return f"{column.name!r} has no time zone, so the offset of '{text}' may be ignored; leave it out"
    return None


def _time(text: str, column: Column) -> str | None:
    if _has_day(column, text) and _is_whole(column, _DAY):
        return (
            f"{column.name!r} holds days, so the time of '{text}' may be ignored; write TIMESTAMP before it"
        )
    return None


def _spelling(text: str, column: Column) -> str | None:
    if _has_day(column, text) and (len(text) > 10 or not _is_whole(column, _DAY)):
        return f"SQLite compares {column.name!r} with '{text}' as text; use >= or < with a day, or date()"
    return None


def _days(text: str, *columns: Column) -> str | None:
    if any(isinstance(each, Dates) and not _is_whole(each, _DAY) for each in columns):
        return (
            f"SQLite compares {columns[0].name!r} and {columns[-1].name!r} as text; derive a column instead"
        )
    return None


_DOUBTS: dict[About, Callable[..., str | None]] = {
    "text": _text,
    "numbers": _numbers,
    "fraction": _fraction,
    "boolean": _boolean,
    "division": _division,
    "digits": _digits,
    "undated": _undated,
    "case": _case,
    "single": _single,
    "long": _long,
    "zone": _zone,
    "time": _time,
    "spelling": _spelling,
    "days": _days,
}
