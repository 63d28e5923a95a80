"""Cells that stand for no value, such as -999, as each kind of column holds them."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from luckybox.table.arrays import recoded
from luckybox.table.columns import Categories, Column, Dates, Level, Numbers, position

PLAIN_NUMBER = r"(?i)[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)"
_is_plain = re.compile(PLAIN_NUMBER, re.ASCII).fullmatch
_has_decimal_comma = re.compile(r"[-+]?[0-9]+,[0-9]{1,2}").fullmatch
_starts_with_day = re.compile(r"\d{4}-\d\d-\d\d").match


@dataclass(frozen=True)
class Markers:
    """What `--missing` names. Among numbers -999 is -999.0 too, but text must match exactly."""

    texts: tuple[str, ...] = ()
    own: tuple[str, ...] = ()
    """Those of them that were named for this column alone."""

    @property
    def numbers(self) -> list[float]:
        return sorted({number for number in map(number_in, self.texts) if number is not None})

    @property
    def moments(self) -> list[datetime]:
        moments = []
        for text in filter(_starts_with_day, self.texts):
            with suppress(ValueError):  # 0000-00-00 can only be text
                moments.append(datetime.fromisoformat(text))
        return moments

    def without(self, named: Collection[Level]) -> "Markers":
        """Text that some rules name is a value to them, and never missing."""
        return Markers(tuple(text for text in self.texts if text not in named), self.own)

    def among_labels(self, answers: Collection[Level | None]) -> "Markers":
        """An answer of some rules is a class, and so are 0 and 1, which may be how booleans are stored."""
        classes = ({0, 1} - set(map(number_in, self.own)) | set(answers)) - {None}
        return Markers(tuple(text for text in self.texts if not {text, number_in(text)} & classes))

    def blank(self, column: Column) -> Column:
        """`column` with the markers missing, or the same object if it holds none."""
        if isinstance(column, Categories):
            marked = {*self.texts, *self.numbers}
            levels = [
                None if each in marked and not isinstance(each, bool) else each for each in column.levels
            ]
            return recoded(column.name, column.codes, levels) if None in levels else column
        values = list(map(position, self.moments)) if isinstance(column, Dates) else self.numbers
        found = np.isin(column.values, values)
        return replace(column, values=np.where(found, np.nan, column.values)) if found.any() else column


def number_in(text: str) -> float | None:
    return float(text.replace(",", ".")) if _is_plain(text) or _has_decimal_comma(text) else None


def as_numbers(column: Categories) -> Column:
    """A word for "no value" makes a dataframe hold numbers as text. This undoes that, if all are numbers."""
    if not all(_is_plain(str(level)) for level in column.levels):
        return column
    return Numbers(column.name, np.array([*map(float, column.levels), np.nan])[column.codes])
