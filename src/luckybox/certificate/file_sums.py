"""Tallies of a file that is too large for memory: DuckDB sums alike rows, and only the sums come back."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate.counting import amounts_in
from luckybox.certificate.placement import MOST_JUDGED, Placement, Placer, placement_of_numbers
from luckybox.certificate.tally import Partition, Tally
from luckybox.dependence.units import Units
from luckybox.errors import InputError
from luckybox.files.fetching import as_float
from luckybox.files.predictions import on_source
from luckybox.files.reader import Reader, Spelling
from luckybox.rules import Box, Condition, Multibox, cover
from luckybox.rules.cover import Bitsets
from luckybox.rules.sql.writing import Writer
from luckybox.table import Categories, Level, Numbers
from luckybox.table.arrays import first_seen, recoded
from luckybox.table.outcome import COUNT, SummedOutcome
from luckybox.table.screening import check_class_count

MOST_SUMS = 1 << 20
"""About how many sums are brought into memory for one tally."""
_MOST_KINDS_IN_A_UNIT = 10_000
_FEWEST_UNITS = 1_000
_WORD = 62

Sums = dict[str, NDArray]
"""Columns of a query's result, in which each row stands for `n` that are alike."""


class Patterns:
    """Tells rows apart by the conditions that they pass, which tells of every part of the list."""

    def __init__(self, rules: Multibox) -> None:
        self._rules = rules

    def sql(self, writer: Writer) -> dict[str, str]:
        bits = [
            f"if({writer.box(Box(0, [each]))}, {1 << place % _WORD}, 0)"
            for place, each in enumerate(writer.rules.conditions)
        ]
        return {
            f"passed{start // _WORD}": " | ".join(["0", *bits[start : start + _WORD]])
            for start in range(0, len(bits) or 1, _WORD)
        }

    def placement(self, sums: Sums) -> Placement:
        passing = {
            each: cover.pack(sums[f"passed{place // _WORD}"] & (1 << place % _WORD) != 0)
            for place, each in enumerate(self._rules.conditions)
        }
        everyone = cover.pack(np.ones(len(sums["n"]), dtype=np.bool_))

        def inside(boxes: Sequence[Box]) -> Bitsets:
            tests = ([everyone, *(passing[each] for each in box.conditions)] for box in boxes)
            return np.array([np.bitwise_and.reduce(each) for each in tests])

        return Placer(inside, len(sums["n"])).place(self._rules)


class Deciders:
    """Tells rows apart by the box that decides them and the one that would next. It judges no condition."""

    def __init__(self, rules: Multibox) -> None:
        self._rules = rules

    def sql(self, writer: Writer) -> dict[str, str]:
        is_judged = len(self._rules.boxes) <= MOST_JUDGED
        return {"box": writer.numbered()} | ({"runner_up": writer.runner_up("box")} if is_judged else {})

    def placement(self, sums: Sums) -> Placement:
        runners_up = sums["runner_up"] - 1 if "runner_up" in sums else None
        return placement_of_numbers(self._rules, sums["box"] - 1, runners_up)


class FileSums:
    """One list on every labelled row of a file. `amounts` are the columns to add up."""

    def __init__(self, reader: Reader, rules: Multibox, amounts: Sequence[str]) -> None:
        self._reader, self._rules, self._amounts = reader, rules, amounts
        are_few = min(reader.source.n_rows, _most_patterns(rules.conditions)) <= MOST_SUMS
        self._kinds = Patterns(rules) if are_few and len(rules.boxes) <= MOST_JUDGED else Deciders(rules)
        self._measures = [f"amount{place}" for place in range(len(amounts))]

    @cached_property
    def whole(self) -> Tally:
        """Of the rows as they are."""
        return self._tally(self._labelled(self._all), self._kinds)

    def by_units(self, units: Units) -> Tally:
        """Of every unit, those that are alike merged; or, where too many differ, of some whole units."""
        kinds = self._kinds
        if len(self._all["n"]) > _MOST_KINDS_IN_A_UNIT and self._all["n"].sum() > MOST_SUMS:
            kinds = Deciders(self._rules)

        def rows() -> str:
            table = self._reader.labelled_rows() if units.kind == "blocks" else "raw"
            return self._rows(kinds, table, unit=f"hash({self._unit_sql(units)})")

        def query() -> str:
            return self._summing(self._some_units(rows(), kinds), kinds, keys=["unit", "repeats"])

        sums = self._labelled(self._fetch(query))
        _, firsts, numbers = np.unique(sums["unit"], return_index=True, return_inverse=True)
        sizes = np.bincount(numbers, sums["n"]).astype(np.int64)
        partition = Partition(units.name, numbers, sums["repeats"][firsts], sizes, units.kind == "blocks")
        return replace(self._tally(sums, kinds), units=partition)

    def by_period(self, time: str, cuts: Sequence[float]) -> list[tuple[float, float, Tally]]:
        """For each stretch of time between `cuts` that has rows: its first and last moment, and its tally."""

        def query() -> str:
            later = (f"(moment >= '{cut!r}'::DOUBLE)::INTEGER" for cut in cuts)
            rows = self._rows(self._kinds, moment=self.number_sql(time), period=" + ".join(["0", *later]))
            return self._summing(f"{rows} WHERE isfinite(moment)", self._kinds, ["period"], ["moment"])

        sums = self._labelled(self._fetch(query))
        if not len(sums["n"]):
            return []
        tally = self._tally(sums, self._kinds)
        return [
            (sums["least_moment"][rows].min(), sums["most_moment"][rows].max(), tally.only(cover.pack(rows)))
            for rows in (sums["period"] == number for number in np.unique(sums["period"]))
        ]

    def with_classes(self, labels: Categories) -> Categories:
        """The labels of some rows, numbered as those of all the rows are."""
        classes = self._classes
        codes = np.array([classes.code_of[level] for level in labels.levels], dtype=np.int32)
        return replace(classes, codes=codes[labels.codes])

    def number_sql(self, name: str) -> str:
        """A column of numbers or dates, with NaN for no value."""
        return as_float(self._reader.settler.sql(name), self._reader.settler.form(name))

    # Queries

    def _rows(self, kinds: Patterns | Deciders, table: str = "raw", **extras: str) -> str:
        """For each row: its kind, its label, its amounts and the `extras`."""
        plain, values = on_source(self._rules, self._reader.settler)
        named = {"label": self._reader.label_sql(), **extras}
        for measure, name in zip(self._measures, self._amounts, strict=True):
            named[measure] = f"coalesce(nullif({self.number_sql(name)}, 'nan'), 0)"
        cells = ", ".join([*values, *(f"{sql} AS {name}" for name, sql in named.items())])
        kind = ", ".join(f"{sql} AS {name}" for name, sql in kinds.sql(Writer(plain)).items())
        return f"(SELECT {', '.join(named)}, {kind} FROM (SELECT {cells} FROM {table}))"

    def _summing(
        self, rows: str, kinds: Patterns | Deciders, keys: Sequence[str] = (), spans: Sequence[str] = ()
    ) -> str:
        """Sums of the `rows` that are of one kind and label and equal on `keys`, with the ends of `spans`."""
        selected = [*self._names(kinds), *keys, "count(*) AS n"]
        for name in (*spans, *self._measures):
            selected += [f"min({name}) AS least_{name}", f"max({name}) AS most_{name}"]
        for name in self._measures:
            selected += [f"sum({name}) AS sum_{name}", f"sum({name} * {name}) AS squares_{name}"]
        return f"FROM (SELECT {', '.join(selected)} FROM {rows} GROUP BY ALL) WHERE label IS NOT NULL"

    def _some_units(self, rows: str, kinds: Patterns | Deciders) -> str:
        """The `rows` of enough units, each with the number of units that it stands for.

        Units with the same rows have the same sum of their rows' hashes, so one of them serves for all.
        """
        database = self._reader.source.database
        # A hash of several values is nearly linear in them, so it is hashed again before it is summed.
        row_hash = f"hash(hash({', '.join([*self._names(kinds), *self._measures])}))"
        database.execute(
            "CREATE OR REPLACE TABLE profiles AS "
            "SELECT min(unit) AS unit, count(*) AS repeats, min(size) AS size FROM ("
            f"SELECT unit, sum({row_hash}) AS signature, count(*) AS size FROM {rows} "
            "WHERE label IS NOT NULL GROUP BY unit) GROUP BY signature"
        )
        ((n_merged, n_unmerged, n_units),) = database.execute(
            "SELECT sum(n), sum(n * repeats), sum(repeats) "
            f"FROM (SELECT least(size, {len(self._all['n'])}) AS n, repeats FROM profiles)"
        ).fetchall()
        if n_merged <= MOST_SUMS or n_units <= _FEWEST_UNITS:
            # Left to guess at sizes, DuckDB may hash the whole table instead of the profiles.
            database.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
            return f"{rows} JOIN profiles USING (unit)"
        # These are the first units in the order of their hashes, and a bet may be stopped at any draw.
        share = max(MOST_SUMS / n_unmerged, _FEWEST_UNITS / n_units)
        return f"(SELECT *, 1::BIGINT AS repeats FROM {rows} WHERE unit < {int(share * 2**64)}::UBIGINT)"

    def _unit_sql(self, units: Units) -> str:
        if units.kind != "blocks":
            return ", ".join(map(self._reader.settler.key_sql, units.columns))
        if not units.columns:
            return f"place // {units.length}"
        return f"(rank() OVER (ORDER BY {self.number_sql(units.columns[0])}) - 1) // {units.length}"

    def _names(self, kinds: Patterns | Deciders) -> list[str]:
        return [*kinds.sql(Writer(on_source(self._rules, self._reader.settler)[0])), "label"]

    def _fetch(self, query: Callable[[], str]) -> Sums:
        """The query is written anew whenever a column turns out to need another type."""
        found = self._reader.run(lambda: self._reader.source.database.execute(query()).fetchnumpy())
        return {name: np.asarray(values) for name, values in found.items()}

    # From sums to tallies

    @cached_property
    def _all(self) -> Sums:
        def query() -> str:
            return f"SELECT *, label::VARCHAR AS text {self._summing(self._rows(self._kinds), self._kinds)}"

        sums = self._fetch(lambda: f"{query()} LIMIT {MOST_SUMS}")
        check_class_count(self._reader.target.name, len(set(sums["text"])) // 2)  # each may be spelt twice
        return sums if len(sums["n"]) < MOST_SUMS else self._fetch(query)

    @cached_property
    def _label_of(self) -> dict[Any, Level | None]:
        reader, counts = self._reader, Counter[Any]()
        cells = self._all["label"].tolist()
        for cell, n_rows in zip(cells, self._all["n"].tolist(), strict=True):
            counts[cell] += n_rows
        label_of, text_of = reader.labels(counts), dict(zip(cells, self._all["text"], strict=True))
        # The reader would go through the file again to learn the same.
        reader.spellings = [
            Spelling(cell, text_of[cell], n) for cell, n in counts.items() if label_of[cell] is not None
        ]
        return label_of

    @cached_property
    def _classes(self) -> Categories:
        name, labels = self._reader.target.name, list(self._label_of.values())
        classes = recoded(name, np.arange(len(labels)), labels)
        if not classes.levels:
            raise InputError(f"The target {name!r} is empty in every row; choose another.")
        check_class_count(name, len(classes.levels))
        return classes

    def _labelled(self, sums: Sums) -> Sums:
        """Those whose label stands for a class, with the `code` of that."""
        places, cells = first_seen(sums["label"].tolist())
        code_of = dict[Any, int](self._classes.code_of)
        codes = np.array([code_of.get(self._label_of.get(cell), -1) for cell in cells], np.int32)[places]
        return {name: values[codes >= 0] for name, values in (sums | {"code": codes}).items()}

    def _tally(self, sums: Sums, kinds: Patterns | Deciders) -> Tally:
        totals, extremes = {COUNT: sums["n"]}, {}
        for measure, name in zip(self._measures, self._amounts, strict=True):
            extremes[name] = sums[f"least_{measure}"], sums[f"most_{measure}"]
            amounts_in(Numbers(name, np.concatenate(extremes[name])))
            totals |= {(name,): sums[f"sum_{measure}"], (name, name): sums[f"squares_{measure}"]}
        labels = replace(self._classes, codes=sums["code"])
        return Tally(SummedOutcome(labels, sums=totals, extremes=extremes), kinds.placement(sums))


def _most_patterns(conditions: Sequence[Condition]) -> int:
    """A limit on the ways to pass some of them: each column's values fall into only so many sets."""
    by_column = defaultdict(list)
    for each in set(conditions):
        by_column[each.column].append(each)
    return prod(
        min(2 ** len(tests), 2 + sum(len(each.value) if each.is_set else 2 for each in tests))
        for tests in by_column.values()
    )
