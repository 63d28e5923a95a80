"""Labels from a file, where all is text, as the values that the user meant."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from luckybox.errors import InputError
from luckybox.files import cell_formats
from luckybox.table.columns import Level
from luckybox.table.screening import folded, listing, look_alikes

_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})(\.0*)?").fullmatch
_DECIMAL = re.compile(r"[-+]?(0|[1-9][0-9]*)?(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?").fullmatch
_BOOLEANS = {"true": True, "false": False}


def meanings(
    cells: Collection[str], answers: Collection[Level], truths: Collection[str]
) -> dict[str, Level | None]:
    """Numbers or booleans if all are, and otherwise text as typed, so that yes and no stay yes and no.

    `truths` are the spellings that make booleans. Rules that answer in text have labels read as text.
    """
    if any(isinstance(answer, str) for answer in answers):
        return {cell: cell for cell in cells}
    values = {cell: _value(cell) if answers or cell in truths else _number(cell) for cell in cells}
    if not answers and any(isinstance(each, float) and str(each) != cell for cell, each in values.items()):
        return {cell: cell for cell in cells}  # 1.10 is no 1.1
    others = [cell for cell, value in values.items() if value is None]
    if len(others) < len(values) and all(map(cell_formats.is_missing, others)):
        return values
    return {cell: cell for cell in cells}


def as_answered(meant: Mapping[Any, Level | None], answers: Collection[Level]) -> dict[Any, Level | None]:
    """Labels in the rules' spelling. One file's TRUE is another's boolean, and a third's 1."""
    held = set(meant.values())
    absent = {_value(str(answer)): answer for answer in answers if answer not in held}
    absent.pop(None, None)
    return {
        cell: label if label in answers else absent.get(_value(str(label)), label)
        for cell, label in meant.items()
    }


def settle_case(
    name: str, counts: Mapping[Level, int], answers: Collection[Level], choice: str | None
) -> dict[Level, Level]:
    """What each label becomes. Of those that differ only by case, the rules' or the commonest is kept."""
    texts = [label for label, _ in Counter(counts).most_common() if isinstance(label, str)]
    spellings = [*(answer for answer in answers if isinstance(answer, str)), *texts]
    told_apart = look_alikes(list(answers)) is not None
    if choice == "keep" or told_apart:
        return {label: label for label in counts}
    pair = look_alikes([each for each in spellings if folded(each) not in _BOOLEANS])
    if pair and choice is None:
        raise InputError(
            f"The target {name!r} has labels that differ only by case or a final period, {listing(pair)}; "
            "say --label-case merge if they are one class, or --label-case keep."
        )
    kept = {folded(each): each for each in reversed(spellings)}
    return {label: kept[folded(label)] if isinstance(label, str) else label for label in counts}


def _value(cell: str) -> Level | None:
    return _BOOLEANS.get(cell.lower(), _number(cell))


def _number(cell: str) -> Level | None:
    if _WHOLE(cell):
        return int(cell.partition(".")[0])
    return float(cell) if _DECIMAL(cell) and cell_formats.PLAIN.fits(cell) else None
