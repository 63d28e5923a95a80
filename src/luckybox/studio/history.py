"""A list as it is being edited, and every such draft so far: undo and redo, kept beside the rules."""

import json
import secrets
import sqlite3
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from luckybox.errors import InputError
from luckybox.goals import Goal, goal_from_json, goal_to_json
from luckybox.rules import Box, Multibox, rule_file
from luckybox.table import Level
from luckybox.table.derived import Derived

VERSION = 2

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS steps (number INTEGER PRIMARY KEY, action TEXT, rules TEXT, extras TEXT);
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT);
PRAGMA user_version = {VERSION};
"""


@dataclass(frozen=True)
class Layer:
    box: Box
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    hidden: bool = False
    """A hidden box is switched off: it is in neither the rule file nor the certificate."""
    locked: bool = False


@dataclass(frozen=True)
class Draft:
    layers: tuple[Layer, ...] = ()
    """In the order placed."""
    default: Level | None = None
    derived: Derived | None = None
    left_out: frozenset[str] = frozenset()
    goal: Goal | None = None
    low: bool = False
    """Whether the search looks for where an amount is low."""

    @property
    def shown(self) -> list[Layer]:
        return [layer for layer in self.layers if not layer.hidden]

    @property
    def rules(self) -> Multibox:
        return Multibox([layer.box for layer in self.shown], self.default, self.derived)

    @property
    def with_hidden(self) -> Multibox:
        return replace(self.rules, boxes=[layer.box for layer in self.layers])

    def layer(self, layer_id: str) -> Layer:
        for layer in self.layers:
            if layer.id == layer_id:
                return layer
        raise InputError("That box has been deleted.")

    def unlocked(self, layer_id: str) -> Layer:
        if (layer := self.layer(layer_id)).locked:
            raise InputError("That box is locked; unlock it first.")
        return layer

    def with_layer(self, changed: Layer) -> "Draft":
        return replace(self, layers=tuple(changed if each.id == changed.id else each for each in self.layers))

    def adopting(self, rules: Multibox) -> "Draft":
        """The draft whose rules are `rules`. Hidden boxes stay, and unchanged ones keep their layer."""
        known = defaultdict(list)
        for layer in self.shown:
            known[layer.box].append(layer)
        layers = []
        for box in rules.boxes:
            same = known[box].pop(0) if known[box] else Layer(box)
            layers.append(replace(same, box=box) if box.name else same)
        for place, layer in enumerate(self.layers):
            if layer.hidden:
                layers.insert(place, layer)
        return replace(self, layers=tuple(layers), default=rules.default, derived=rules.derived)


class History:
    """With no rule file, it is kept in memory. The caller keeps threads from using it at once."""

    def __init__(self, rule_file: Path | None) -> None:
        self._path = rule_file.with_name(f".{rule_file.name}.history") if rule_file else ":memory:"
        with self._plain_errors():
            self._db = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            weakref.finalize(self, self._db.close)
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise InputError(f"{self._path} was written by a newer luckybox; upgrade luckybox.")
            if version < VERSION:
                self._db.executescript(_SCHEMA)
        with self.transaction():
            self.id: str = self.get("id") or secrets.token_hex(8)
            self.set("id", self.id)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of its changes or none, while any other process on the same rules waits."""
        with self._plain_errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def get(self, name: str, default: Any = None) -> Any:
        row = self._db.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return json.loads(row[0]) if row else default

    def set(self, name: str, value: Any) -> None:
        self._db.execute("REPLACE INTO settings VALUES (?, ?)", [name, json.dumps(value)])

    def current(self) -> Draft | None:
        row = self._db.execute("SELECT rules, extras FROM steps WHERE number = ?", [self._cursor]).fetchone()
        if row is None:
            return None
        rules, extras = rule_file.from_json(row[0], str(self._path)), json.loads(row[1])
        layers = (Layer(box, *flags) for box, flags in zip(rules.boxes, extras["layers"], strict=True))
        goal = goal_from_json(extras["goal"]) if extras.get("goal") else None
        left_out, low = frozenset(extras["left_out"]), extras.get("low", False)
        return Draft(tuple(layers), rules.default, rules.derived, left_out, goal, low)

    def record(self, action: str, draft: Draft) -> None:
        """Add a step after the current one, in place of any that were undone."""
        rules = rule_file.to_json(draft.with_hidden)
        flags = [(layer.id, layer.hidden, layer.locked) for layer in draft.layers]
        goal, number = draft.goal and goal_to_json(draft.goal), self._cursor + 1
        extras = json.dumps(
            {"layers": flags, "left_out": sorted(draft.left_out), "goal": goal, "low": draft.low}
        )
        self._db.execute("DELETE FROM steps WHERE number >= ?", [number])
        self._db.execute("INSERT INTO steps VALUES (?, ?, ?, ?)", [number, action, rules, extras])
        self.set("cursor", number)

    def move(self, by: int) -> Draft:
        """Go one step back (-1) or forward (1)."""
        self.set("cursor", self._cursor + by)
        if (draft := self.current()) is None:
            raise InputError(f"There is nothing to {'undo' if by < 0 else 'redo'}.")
        return draft

    def neighbours(self) -> tuple[str | None, str | None]:
        """The actions that undo would take back and that redo would repeat."""
        query = "SELECT number, action FROM steps WHERE number > 1 AND number BETWEEN ? AND ?"
        actions = dict(self._db.execute(query, [self._cursor, self._cursor + 1]))
        return actions.get(self._cursor), actions.get(self._cursor + 1)

    def clear(self) -> None:
        self._db.execute("DELETE FROM steps")
        self.set("cursor", 0)

    @property
    def _cursor(self) -> int:
        return self.get("cursor", 0)

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot keep the undo history in {self._path}: {error}. "
                "Check that its folder exists and can be written to, or delete the file if it is damaged."
            ) from None
