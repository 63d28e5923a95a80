"""Tallies of a file that is too large for memory: DuckDB sums alike rows, and only the sums come back."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate.placement import MOST_JUDGED, Placement, Placer, placement_of_numbers
from luckybox.certificate.tally import Partition, Tally
from luckybox.dependence.units import Units
from luckybox.errors import InputError
from luckybox.files.fetching import as_float
from luckybox.files.predictions import on_source
from luckybox.files.reader import Reader, Spelling
from luckybox.rules import Box, Condition, Multibox, cover
from luckybox.rules.cover import Bitsets
from luckybox.rules.sql.dialects import get_dialect
from luckybox.rules.sql.formulas import formula_sql
from luckybox.rules.sql.writing import Writer
from luckybox.table import Categories, Level, Numbers
from luckybox.table.amounts import two_arms
from luckybox.table.arrays import first_seen, recoded
from luckybox.table.database import join_as_written
from luckybox.table.outcome import COUNT, SummedOutcome
from luckybox.table.screening import check_class_count
from luckybox.table.worth import Amount, amounts_in

MOST_SUMS = 1 << 20
"""About how many sums are brought into memory for one tally."""
_MANY_KINDS = 1_000
_CLASSES_AT_A_GUESS = 8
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


Kinds = Patterns | Deciders


class FileSums:
    """One list on every labelled row of a file. `amounts` are to be added up."""

    def __init__(self, reader: Reader, rules: Multibox, amounts: Sequence[Amount]) -> None:
        self._reader, self._rules, self._amounts = reader, rules, amounts
        own = reader.source.aliases if reader.target.expression else reader.names
        self.names = [*own, *(rules.used_derived.outputs if rules.used_derived else ())]
        """The columns that an amount may use."""
        self._n_patterns = _most_patterns(rules.conditions)
        are_few = min(reader.source.n_rows, self._n_patterns) <= MOST_SUMS
        self._kinds = Patterns(rules) if are_few and len(rules.boxes) <= MOST_JUDGED else Deciders(rules)
        self._measures = [f"amount{place}" for place in range(len(amounts))]
        self.target = reader.target.name if reader.roles.quantity else None
        """Where the target is an amount. It is then the last of the measures."""
        if self.target:
            self._measures.append("target")
        self._found: Sums | None = None

    @cached_property
    def whole(self) -> Tally:
        """Of the rows as they are."""
        return self._tally(self._labelled(self._all), self._kinds)

    def by_units(self, units: Units) -> Tally:
        """Of every unit, those that are alike merged; or, where too many differ, of some whole units."""
        kinds = self._kinds
        self._find_profiles(units, kinds)
        if self._n_sums(_CLASSES_AT_A_GUESS * self._n_patterns)[0] <= MOST_SUMS:
            found = self._of_profiles(units, kinds)
            # They tell of all the rows too, which saves a pass over the file.
            self._found = self._found or _repeated(found)
        else:
            kinds, found = self._of_varied_units(units)
        sums = self._labelled(found)
        _, firsts, numbers = np.unique(sums["unit"], return_index=True, return_inverse=True)
        sizes = np.bincount(numbers, sums["n"]).astype(np.int64)
        partition = Partition(
            units.name, numbers, sums["repeats"][firsts].astype(np.int64), sizes, units.kind == "blocks"
        )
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

    def _rows(self, kinds: Kinds, table: str = "raw", **extras: str) -> str:
        """For each row: its kind, its label, its amounts and the `extras`."""
        plain, values = on_source(self._rules, self._reader.settler)
        named = {"label": self._reader.label_sql(), **extras}
        if self.target:  # a row with no label may hold anything
            named["target"] = f"if({named['label']} IS NULL, 0, {self._reader.amount_sql()})"
        for measure, amount in zip(self._measures, self._amounts, strict=False):
            if formula := amount.formula(self.names):
                aliases = {name: f"{measure}_{place}" for place, name in enumerate(formula.inputs)}
                values += [f"{self._amount_sql(name, plain)} AS {alias}" for name, alias in aliases.items()]
                value = f"({formula_sql(formula.renamed(aliases), get_dialect('duckdb'))})::DOUBLE"
            else:
                value = self._amount_sql(amount.source, plain)
            value = f"coalesce(nullif({value}, 'nan'), 0)"
            if amount.cap is not None:
                cap = f"'{amount.cap!r}'::DOUBLE"
                value = f"({value} > {cap})::DOUBLE" if amount.marks_excess else f"least({value}, {cap})"
            named[measure] = value
        cells = ", ".join([*values, *(f"{sql} AS {name}" for name, sql in named.items())])
        kind = ", ".join(f"{sql} AS {name}" for name, sql in kinds.sql(Writer(plain)).items())
        return f"(SELECT {', '.join(named)}, {kind} FROM (SELECT {cells} FROM {table}))"

    def _amount_sql(self, name: str, plain: Multibox) -> str:
        """`plain` is the list as `on_source` gives it."""
        derived, settler = self._rules.used_derived, self._reader.settler
        if derived and plain.derived and name in derived.outputs:
            formula = plain.derived.formulas[derived.outputs.index(name)]
            return f"({formula_sql(formula, get_dialect('duckdb'))})::DOUBLE"
        if settler.form(name).kind != "numbers":
            raise InputError(f"The value column {name!r} must hold finite numbers, zero or more.")
        return self.number_sql(name)

    def _summing(self, rows: str, kinds: Kinds, keys: Sequence[str] = (), spans: Sequence[str] = ()) -> str:
        """Sums of the `rows` that are of one kind and label and equal on `keys`, with the ends of `spans`."""
        selected = [*self._names(kinds), *keys, "count(*) AS n"]
        for name in (*spans, *self._measures):
            selected += [f"min({name}) AS least_{name}", f"max({name}) AS most_{name}"]
        for name in self._measures:
            selected += [f"sum({name}) AS sum_{name}", f"sum({name} * {name}) AS squares_{name}"]
        summed = f"SELECT {', '.join(selected)} FROM {rows} GROUP BY ALL"
        return f"SELECT *, label::VARCHAR AS text FROM ({summed}) WHERE label IS NOT NULL"

    def _unit_rows(self, units: Units, kinds: Kinds) -> str:
        table = self._reader.labelled_rows() if units.kind == "blocks" else "raw"
        return self._rows(kinds, table, unit=f"hash({self._unit_sql(units)})")

    def _find_profiles(self, units: Units, kinds: Kinds) -> None:
        """Units with the same rows have the same sum of their rows' hashes, so one can stand for all."""

        def query() -> str:
            # A hash of several values is nearly linear in them, so it is hashed again before it is summed.
            row_hash = f"hash(hash({', '.join([*self._names(kinds), *self._measures])}))"
            # Each term is a little over 2**62, so the sum also tells the size, and spares a count.
            return (
                "CREATE OR REPLACE TABLE profiles AS "
                "SELECT min(unit) AS unit, count(*) AS repeats, signature >> 62 AS size FROM ("
                f"SELECT unit, sum(({row_hash} >> 6)::BIGINT + {2**62}) AS signature "
                f"FROM {self._unit_rows(units, kinds)} WHERE label IS NOT NULL GROUP BY unit"
                ") GROUP BY signature"
            )

        self._reader.run(lambda: self._reader.source.database.execute(query()))

    def _n_sums(self, n_kinds: int) -> tuple[int, int, int]:
        """At most how many sums the profiles have, and the units unmerged; and how many units there are."""
        totals = ", ".join(f"coalesce(sum({each}), 0)" for each in ("n", "n * repeats", "repeats"))
        query = (
            f"SELECT {totals} FROM (SELECT least(size, {min(n_kinds, 2**62)}) AS n, repeats FROM profiles)"
        )
        ((n_merged, n_unmerged, n_units),) = self._reader.source.database.execute(query).fetchall()
        return n_merged, n_unmerged, n_units

    def _of_profiles(self, units: Units, kinds: Kinds) -> Sums:
        # Left to guess at sizes, DuckDB may hash the whole table instead of the profiles.
        join_as_written(self._reader.source.database)
        return self._fetch(
            lambda: self._summing(
                f"{self._unit_rows(units, kinds)} JOIN profiles USING (unit)", kinds, ["unit", "repeats"]
            )
        )

    def _of_varied_units(self, units: Units) -> tuple[Kinds, Sums]:
        """Where the profiles may be too many. Detail is given up before any unit is."""
        kinds, n_kinds = self._kinds, len(self._all["n"])
        if self._n_sums(n_kinds)[0] > MOST_SUMS and n_kinds > _MANY_KINDS and isinstance(kinds, Patterns):
            kinds = Deciders(self._rules)
            n_kinds = min(n_kinds, (len(self._rules.boxes) + 1) ** 2 * len(self._label_of))
            self._find_profiles(units, kinds)
        n_merged, n_unmerged, n_units = self._n_sums(n_kinds)
        if n_merged <= MOST_SUMS or n_units <= _FEWEST_UNITS:
            return kinds, self._of_profiles(units, kinds)
        # These are the first units in the order of their hashes, and a bet may be stopped at any draw.
        last = int(max(MOST_SUMS / n_unmerged, _FEWEST_UNITS / n_units) * 2**64)

        def query() -> str:
            rows = (
                f"(SELECT *, 1 AS repeats FROM {self._unit_rows(units, kinds)} WHERE unit < {last}::UBIGINT)"
            )
            return self._summing(rows, kinds, ["unit", "repeats"])

        return kinds, self._fetch(query)

    def _unit_sql(self, units: Units) -> str:
        if units.kind != "blocks":
            return ", ".join(map(self._reader.settler.key_sql, units.columns))
        if not units.columns:
            return f"place // {units.length}"
        return f"(rank() OVER (ORDER BY {self.number_sql(units.columns[0])}) - 1) // {units.length}"

    def _names(self, kinds: Kinds) -> list[str]:
        return [*kinds.sql(Writer(on_source(self._rules, self._reader.settler)[0])), "label"]

    def _fetch(self, query: Callable[[], str]) -> Sums:
        """The query is written anew whenever a column turns out to need another type."""
        reader = self._reader

        def fetched(limit: str) -> Sums:
            found = reader.run(lambda: reader.source.database.execute(query() + limit).fetchnumpy())
            return {name: np.asarray(values) for name, values in found.items()}

        # An ID as the target shows before all its values are fetched. A class may be spelt in two ways.
        sums = fetched(f" LIMIT {2 * MOST_SUMS}")
        check_class_count(reader.label_name, len(set(sums["label"].tolist())) // 2)
        return sums if len(sums["n"]) < 2 * MOST_SUMS else fetched("")

    # From sums to tallies

    @property
    def _all(self) -> Sums:
        if self._found is None:
            self._found = self._fetch(lambda: self._summing(self._rows(self._kinds), self._kinds))
        return self._found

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
        classes = recoded(self._reader.label_name, np.arange(len(labels)), labels)
        if not classes.levels:
            raise InputError(f"The target {name!r} is empty in every row; choose another.")
        check_class_count(name, len(classes.levels))
        return two_arms(classes) if self._reader.between else classes

    def _labelled(self, sums: Sums) -> Sums:
        """Those whose label stands for a class, with the `code` of that."""
        places, cells = first_seen(sums["label"].tolist())
        code_of = dict[Any, int](self._classes.code_of)
        codes = np.array([code_of.get(self._label_of.get(cell), -1) for cell in cells], np.int32)[places]
        return {name: values[codes >= 0] for name, values in (sums | {"code": codes}).items()}

    def _tally(self, sums: Sums, kinds: Kinds) -> Tally:
        totals, extremes = {COUNT: sums["n"]}, {}
        names = [*(amount.name for amount in self._amounts), *filter(None, [self.target])]
        for measure, name in zip(self._measures, names, strict=True):
            extremes[name] = sums[f"least_{measure}"], sums[f"most_{measure}"]
            if name != self.target:
                amounts_in(Numbers(name, np.concatenate(extremes[name])))
            totals |= {(name,): sums[f"sum_{measure}"], (name, name): sums[f"squares_{measure}"]}
        labels = replace(self._classes, codes=sums["code"])
        return Tally(
            SummedOutcome(labels, target=self.target, sums=totals, extremes=extremes), kinds.placement(sums)
        )


def _repeated(sums: Sums) -> Sums:
    """The sums of profiles, as those of all the units that they stand for."""
    added = [name for name in sums if name == "n" or name.startswith(("sum_", "squares_"))]
    return sums | {name: sums[name] * sums["repeats"] for name in added}


def _most_patterns(conditions: Sequence[Condition]) -> int:
    """A limit on the ways to pass some of them: each column's values fall into only so many sets."""
    by_column = defaultdict(list)
    for each in set(conditions):
        by_column[each.column].append(each)
    return prod(
        min(2 ** len(tests), 2 + sum(len(each.value) if each.is_set else 2 for each in tests))
        for tests in by_column.values()
    )
