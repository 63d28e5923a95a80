"""A study as CSV files, for analysis elsewhere."""

import csv
from collections.abc import Iterable, Sequence
from math import isnan
from pathlib import Path

from luckybox.atomic import replacing
from luckybox.files.predictions import spreadsheet_safe
from luckybox.study import markers
from luckybox.study.protocol import PARTS
from luckybox.study.scoring import Score
from luckybox.study.standings import overall
from luckybox.study.store import Store, make_folder

_QUERIES = {
    "participants": ("player, kind, nickname, joined_at", "players WHERE kind != 'algorithm' ORDER BY rowid"),
    "edits": (
        "player, step, pair, size, at, action, boxes",
        "edits JOIN tasks USING (player, step) ORDER BY edit",
    ),
}
_ROUND_COLUMNS = [
    *("player", "kind", "pair", "x", "y", "size"),
    *("shown_at", "finished_at"),
    *("win", "boxes", "cells", "d1", "d2", "flagged"),
    *("e_in", "e_test", "e_out", "coverage", "net"),
    *(f"{part}_{count}" for part in PARTS for count in Score._fields),
    "win_alone",
]


FILE_NAMES = ("rounds.csv", *(f"{name}.csv" for name in _QUERIES))


def is_export(path: Path) -> bool:
    """By its header, so a file that has gained columns is someone's own. Format 1 had no `win_alone`."""
    headers = [
        _ROUND_COLUMNS,
        _ROUND_COLUMNS[:-1],
        *(columns.split(", ") for columns, _ in _QUERIES.values()),
    ]
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.readline(1 << 12).strip().split(",") in headers


def export(store: Store, folder: Path) -> list[Path]:
    """Write rounds.csv, edits.csv and participants.csv. No token is in them."""
    make_folder(folder)
    written = [_write(folder / "rounds.csv", _ROUND_COLUMNS, _rounds(store))]
    for name, (columns, source) in _QUERIES.items():
        rows = store.query(f"SELECT {columns} FROM {source}")
        written.append(_write(folder / f"{name}.csv", columns.split(", "), rows))
    return written


def _rounds(store: Store) -> Iterable[Sequence[object]]:
    plays = store.plays()
    everyone = overall(plays)
    tasks = store.query("SELECT player, pair, size, shown_at, finished_at FROM tasks")
    times = {(player, pair, size): moments for player, pair, size, *moments in tasks}
    for series in markers.all_series(plays):
        for play, flagged in zip(series, markers.flags(series, "section 10"), strict=True):
            yield (
                *(*play.player, play.pair, *store.columns[play.pair], play.size),
                *times.get((play.player.name, play.pair, play.size), (None, None)),
                *(everyone.wins[play], play.boxes, play.cells, play.d1, play.d2, int(flagged)),
                *(play.train.error, play.validation.error, play.out.error, play.out.coverage, play.out.net),
                *(*play.train, *play.validation, *play.out),
                everyone.wins_alone[play],
            )


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_cell, row) for row in (header, *rows))
    return path


def _cell(value: object) -> object:
    if isinstance(value, str):
        return spreadsheet_safe(value)
    return None if isinstance(value, float) and isnan(value) else value
