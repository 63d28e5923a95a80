"""Shapes that the page and Python share. A condition is as in the rule file, with a date as ISO text."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from luckybox.errors import InputError
from luckybox.rules import Condition
from luckybox.rules.condition import Op
from luckybox.studio import Json as Json
from luckybox.studio import Message as Message
from luckybox.table import Categories, Column, Dates, Level


class WireCondition(Message):
    column: str
    op: Op
    value: float | str | list[Level] | None = None
    or_missing: bool = False

    def parsed(self) -> Condition:
        value: Any = self.value
        if isinstance(value, str):
            try:
                value = datetime.fromisoformat(value.strip())
            except ValueError:
                raise InputError(f"{value!r} is not a date; write it like 2024-03-01 14:30.") from None
        return Condition(self.column, self.op, value, self.or_missing)


class Question(Message):
    """For the search."""

    topic: Literal["views", "next box", "tidy", "list", "rival", "size curve", "box curve"]
    goal: Literal["auto", "accuracy", "balanced", "recall", "catch", "lowest error"] = "auto"
    label: int = 0
    share: float = Field(0.8, gt=0, le=1)
    """The goal's precision, budget or coverage."""
    size: int = Field(10, ge=1, le=200)
    within: str | None = None
    """The layer whose rows the views are to be ranked on."""


def to_wire(condition: Condition) -> Json:
    value = condition.value.isoformat() if isinstance(condition.value, datetime) else condition.value
    return {
        "column": condition.column,
        "op": condition.op,
        "value": value,
        "or_missing": condition.or_missing,
    }


def kind_of(column: Column) -> str:
    if isinstance(column, Categories):
        return "categories"
    return "dates" if isinstance(column, Dates) else "numbers"


def label_at(labels: Categories, index: int) -> Level:
    """The page names a class by its index, since JSON cannot tell 1 from 1.0."""
    if not 0 <= index < len(labels.levels):
        raise InputError(f"There is no class number {index + 1}.")
    return labels.levels[index]
