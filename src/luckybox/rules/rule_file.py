"""The rule file: versioned JSON with one condition a line, so that a change is a one-line diff."""

import json
import os
import re
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from luckybox.atomic import write_text
from luckybox.errors import InputError
from luckybox.rules.box import Box
from luckybox.rules.condition import Condition, Op
from luckybox.rules.matching import Assumption
from luckybox.rules.multibox import Multibox
from luckybox.rules.provenance import Provenance
from luckybox.rules.sql.unions import MAX_BOXES
from luckybox.table import Level
from luckybox.table.derived import Derivation, Derived
from luckybox.table.embedding import Embedding
from luckybox.table.formula import Formula
from luckybox.versioned_json import Stored, parse, read_text

VERSION = 2
_WHAT = "a rule file"


class SavedCondition(Stored):
    """A condition as JSON has it, in a rule file or on its way from the page."""

    column: str
    op: Op
    value: float | str | list[Level] | None = None
    """Text is an ISO 8601 date; categories are always in a list."""
    or_missing: bool = False

    def parsed(self) -> Condition:
        try:
            value = datetime.fromisoformat(self.value.strip()) if isinstance(self.value, str) else self.value
        except ValueError:
            raise InputError(f"{self.value!r} is not a date; write it like 2024-03-01 14:30.") from None
        return Condition(self.column, self.op, value, self.or_missing)


class SavedBox(Stored):
    label: Level
    name: str = ""
    conditions: list[SavedCondition]


class SavedRules(Stored):
    format: Literal["luckybox rules"]
    version: int = Field(ge=1, le=VERSION)
    formulas: dict[str, str] = {}  # noqa: RUF012  (pydantic copies it)
    boxes: list[SavedBox]
    default: Level | None
    origin: Provenance = Provenance()
    embedding: Embedding | None = None
    assumed: tuple[Assumption, ...] = ()


def condition_to_json(condition: Condition) -> dict[str, Any]:
    """The fields of its `SavedCondition`."""
    value = list(condition.value) if condition.is_set else condition.value
    return vars(condition) | {"value": value.isoformat() if isinstance(value, datetime) else value}


def to_json(rules: Multibox) -> str:
    _check_size(len(rules.boxes), "The list")
    formulas = rules.derived.formulas if rules.derived else ()
    saved = SavedRules(
        format="luckybox rules",
        version=VERSION,
        formulas={each.name: each.expression for each in formulas},
        boxes=[],
        default=rules.default,
        origin=rules.origin,
        embedding=_embedding(rules.derived) if rules.derived else None,
        assumed=rules.assumed,
    )
    boxes = [_box_to_json(box, box.spelling) for box in rules.boxes]
    return _layout(saved.model_dump(mode="json", exclude_defaults=True) | {"boxes": boxes}) + "\n"


class _LaidOut(str):
    """JSON that is ready for its place in the file."""


@lru_cache(maxsize=1 << 12)
def _box_to_json(box: Box, _spelling: str) -> _LaidOut:
    """The studio saves the whole list after each edit, which leaves most boxes as they were."""
    conditions = [SavedCondition(**condition_to_json(each)) for each in box.conditions]
    saved = SavedBox(label=box.label, name=box.name, conditions=conditions)
    return _LaidOut(_layout(saved.model_dump(mode="json", exclude_defaults=True), "    "))


def from_json(text: str, source: str = "The rule file") -> Multibox:
    listed = text.partition('"result":')[0]  # an opened seal's result goes through the boxes again
    _check_size(len(re.findall(r'"conditions"\s*:', listed)), source)  # before parsing takes gigabytes
    saved = parse(SavedRules, text, source, _WHAT)
    try:
        boxes = [Box(box.label, [each.parsed() for each in box.conditions], box.name) for box in saved.boxes]
        derivations: list[Derivation] = [*_formulas(saved.formulas), *filter(None, [saved.embedding])]
        derived = Derived(derivations) if derivations else None
    except ValueError as error:
        raise InputError(f"{source} is damaged. {error}") from None
    origin = _with_sample(saved.origin) if saved.version == 1 else saved.origin
    return Multibox(boxes, saved.default, derived, origin, saved.assumed)


def save(rules: Multibox, path: str | os.PathLike[str]) -> None:
    """Write a rule file, or just the `CASE` expression where the name ends in `.sql`."""
    write_text(path, rules.to_sql() + "\n" if is_sql(path) else to_json(rules))


def load(path: str | os.PathLike[str]) -> Multibox:
    text = read_text(path, _WHAT)
    return Multibox.from_sql(text) if is_sql(path) else from_json(text, str(path))


def is_sql(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".sql"


def _formulas(definitions: dict[str, str]) -> list[Formula]:
    formulas: list[Formula] = []
    for name, expression in definitions.items():
        formulas.append(Formula.parse(name, expression, known=formulas))
    return formulas


def _embedding(derived: Derived) -> Embedding | None:
    match [each for each in derived.derivations if not isinstance(each, Formula)]:
        case []:
            return None
        case [Embedding() as only] if not any(
            set(only.outputs) & set(each.inputs) for each in derived.formulas
        ):
            return only
    raise InputError("A rule file holds formulas on the table's own columns, and one set of graph features.")


def _with_sample(origin: Provenance) -> Provenance:
    """Format 1 did not say that it had sealed a sample, but it lists the whole table and then the sample."""
    sizes = [int(size) for size in re.findall(r"(\d+):\w{12}\b", " ".join(origin.seen))]
    if origin.seal and not origin.seal.opened and len(sizes) > 1 and sizes[-1] < sizes[-2]:
        return replace(origin, sample=sizes[-1], seal=replace(origin.seal, sample=sizes[-1]))
    return origin


def _check_size(n_boxes: int, what: str) -> None:
    if n_boxes > MAX_BOXES:
        raise InputError(f"{what} has {n_boxes:,} boxes, and a rule file holds {MAX_BOXES:,}; keep fewer.")


def _layout(node: Any, indent: str = "") -> str:
    """Indented JSON, except that a condition or a list of plain values stays on one line."""
    inner = indent + "  "
    if isinstance(node, dict) and node and not {"op", "about"} & node.keys():
        items = [f"{inner}{json.dumps(key)}: {_layout(value, inner)}" for key, value in node.items()]
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(node, list) and node and isinstance(node[0], dict | list | _LaidOut):
        return "[\n" + ",\n".join(inner + _layout(item, inner) for item in node) + f"\n{indent}]"
    return node if isinstance(node, _LaidOut) else json.dumps(node, ensure_ascii=False)
