"""What every export needs to know of a list, with no table to look at."""

from datetime import datetime
from typing import Literal

from luckybox.errors import InputError
from luckybox.rules.box import Box
from luckybox.rules.condition import Condition
from luckybox.rules.multibox import Multibox

Kind = Literal["number", "date", "text", "flag"]
"""A flag is tested only against TRUE and FALSE, or 1 and 0, so it may hold booleans or numbers."""


def check_portable(rules: Multibox) -> None:
    if rules.derived:
        raise InputError(
            "These rules test graph features, which only luckybox can compute, so they cannot be exported; "
            "save them as .json and run `luckybox predict`, or fit without graph features."
        )


def kind_of(condition: Condition) -> Kind | None:
    """What its column must hold. A test for a missing value suits any column."""
    if condition.is_edge:
        return "date" if isinstance(condition.value, datetime) else "number"
    if not condition.is_set:
        return None
    if any(isinstance(value, str) for value in condition.value):
        return "text"
    return "flag" if set(condition.value) <= {0, 1} else "number"


def capped_columns(box: Box) -> set[str]:
    """Most engines rank NaN above every number. An upper edge keeps it out, so these need no other guard."""
    return {each.column for each in box.conditions if each.op in ("<", "<=") and not each.or_missing}


def column_kinds(rules: Multibox) -> dict[str, Kind]:
    """The kind of each column that some condition gives away."""
    kinds: dict[str, Kind] = {}
    for condition in (condition for box in rules.boxes for condition in box.conditions):
        if (kind := kind_of(condition)) and kinds.get(condition.column, "flag") == "flag":
            kinds[condition.column] = kind
    return kinds
