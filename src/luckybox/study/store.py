"""A study's folder: one SQLite file with the settings, every row drawn and every round played.

It needs nothing outside itself, so the table may move or change.
"""

import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from threading import RLock
from typing import Any, Self

import numpy as np

from luckybox.atomic import replacing
from luckybox.errors import InputError
from luckybox.rules import Box, Condition, Multibox
from luckybox.study.protocol import PARTS, Draw, Pair
from luckybox.study.scoring import Play, Player, Score
from luckybox.study.settings import Settings
from luckybox.table import Categories
from luckybox.versioned_json import parse

VERSION = 2
FILE_NAME = "study.sqlite"
_APPLICATION = int.from_bytes(b"luck")


class Store:
    """An open study, which threads may share. Close it, or use it in a `with` block."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / FILE_NAME
        if not self.path.is_file():
            raise InputError(f"There is no study in {folder}; make one with `luckybox study new`.")
        self._lock = RLock()
        with self._explaining_faults():
            self._db = sqlite3.connect(self.path, timeout=30, isolation_level=None, check_same_thread=False)
        try:
            self._check_format()
            self.query("PRAGMA synchronous = FULL")
            self.query("PRAGMA foreign_keys = ON")
            (about,) = self.query("SELECT * FROM study")
            self.table_name, self.target, *self.classes, settings, self.join_token = about
            self.settings = parse(Settings, settings, self.path, "a study")
        except InputError:
            self.close()
            raise
        self.columns = {pair: (x, y) for pair, x, y in self.query("SELECT * FROM pairs ORDER BY pair")}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def query(self, sql: str, *values: Any) -> list[Any]:
        with self._lock, self._explaining_faults():
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """What is written inside is on disk when the block ends, or is not written at all."""
        with self._lock, self._explaining_faults(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def pair(self, number: int) -> Pair:
        draws = []
        for part in PARTS:
            select = "SELECT table_row, x, y, label FROM draws WHERE pair = ? AND part = ? ORDER BY position"
            rows = np.array(self.query(select, number, part), dtype=np.float64)
            draws.append(Draw(rows[:, 0].astype(np.intp), rows[:, 1:3], rows[:, 3].astype(np.int8)))
        return Pair(number, self.columns[number], tuple(draws))

    def add_play(self, play: Play, packed_rules: str) -> None:
        """Call it inside a transaction. A round that is already recorded stays as it was."""
        values = [play.player.name, play.pair, play.size, play.boxes, play.cells, play.d1]
        values += [*play.train, *play.validation, *play.out, packed_rules]
        self.query("INSERT INTO players (player, kind) VALUES (?, ?) ON CONFLICT DO NOTHING", *play.player)
        self.query(
            f"INSERT INTO rounds VALUES ({', '.join('?' * len(values))}) ON CONFLICT DO NOTHING", *values
        )

    def plays(self) -> list[Play]:
        """Every round played, by player in the order of joining, then by pair and size."""
        counts = ", ".join(f"{part}_{count}" for part in PARTS for count in Score._fields)
        rows = self.query(
            f"SELECT player, kind, pair, size, boxes, cells, d1, {counts}"
            " FROM rounds JOIN players USING (player) ORDER BY kind, players.rowid, pair, size"
        )
        return [
            Play(Player(name, kind), pair, size, boxes, cells, d1, *map(Score._make, (n[:3], n[3:6], n[6:])))
            for name, kind, pair, size, boxes, cells, d1, *n in rows
        ]

    def rules(self, play: Play) -> Multibox:
        select = "SELECT rules FROM rounds WHERE player = ? AND pair = ? AND size = ?"
        [(text,)] = self.query(select, play.player.name, play.pair, play.size)
        return _unpack(text)

    def nicknames(self) -> dict[str, str]:
        return dict(self.query("SELECT player, nickname FROM players WHERE nickname != ''"))

    def upgrade(self) -> None:
        """Only recording edits needs today's format, so a study that is just read stays as it was."""
        with self.transaction():
            if self.query("PRAGMA user_version") == [(1,)]:
                self.query("ALTER TABLE edits ADD COLUMN id TEXT")
                self.query("PRAGMA user_version = 2")

    def _check_format(self) -> None:
        [(application,)], [(version,)] = (
            self.query("PRAGMA application_id"),
            self.query("PRAGMA user_version"),
        )
        if application != _APPLICATION:
            raise InputError(f"{self.path} is not a luckybox study; restore a copy.")
        if version > VERSION:
            raise InputError(
                f"{self.path} is in format {version}, newer than this luckybox reads ({VERSION}); "
                "upgrade luckybox."
            )

    @contextmanager
    def _explaining_faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise StoreError(
                f"Cannot use {self.path}: {error}. Check its permissions and the disk, or restore a copy."
            ) from error


class StoreError(InputError):
    """The file, rather than the request, is at fault: the same request may succeed later."""


def create(
    folder: Path, settings: Settings, pairs: Sequence[Pair], table_name: str, labels: Categories
) -> None:
    """Write a new study. It appears whole or not at all, and never in place of another."""
    refuse_existing(folder)
    make_folder(folder)
    about = table_name, labels.name, *map(str, labels.compact().levels), settings.model_dump_json()
    with replacing(folder / FILE_NAME) as scratch, closing(sqlite3.connect(scratch)) as db:
        schema = files("luckybox.study").joinpath("schema.sql").read_text(encoding="utf-8")
        db.executescript(
            f"BEGIN; PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {VERSION}; {schema}"
        )
        db.execute("INSERT INTO study VALUES (?, ?, ?, ?, ?, ?)", (*about, secrets.token_urlsafe(12)))
        db.executemany("INSERT INTO pairs VALUES (?, ?, ?)", [(pair.number, *pair.columns) for pair in pairs])
        db.executemany("INSERT INTO draws VALUES (?, ?, ?, ?, ?, ?, ?)", _drawn_rows(pairs))
        db.commit()
        db.execute("PRAGMA journal_mode = WAL")  # a report can then be read while people draw


def refuse_existing(folder: Path) -> None:
    if (folder / FILE_NAME).exists():
        raise InputError(f"{folder} already holds a study, which was left as it is; name another folder.")


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Name another.") from None


def pack(rules: Multibox) -> str:
    """A hypothesis as JSON that lists each condition once. As rule files, cell boxes would take gigabytes."""
    places: dict[Condition, int] = {}
    boxes = [
        [box.label, [places.setdefault(each, len(places)) for each in box.conditions]] for box in rules.boxes
    ]
    conditions = [[each.column, each.op, each.value, each.or_missing] for each in places]
    return json.dumps(
        {"conditions": conditions, "boxes": boxes, "default": rules.default}, separators=(",", ":")
    )


def _unpack(text: str) -> Multibox:
    packed = json.loads(text)
    conditions = [Condition(*each) for each in packed["conditions"]]
    boxes = [Box(label, [conditions[place] for place in places]) for label, places in packed["boxes"]]
    return Multibox(boxes, packed["default"])


def _drawn_rows(pairs: Iterable[Pair]) -> Iterator[tuple[Any, ...]]:
    for pair in pairs:
        for part, draw in zip(PARTS, pair.draws, strict=True):
            rows = zip(draw.table_rows.tolist(), *draw.points.T.tolist(), draw.labels.tolist(), strict=True)
            yield from ((pair.number, part, position, *row) for position, row in enumerate(rows))
