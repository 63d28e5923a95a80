"""Count lists on a file too large for memory: DuckDB sums alike rows, and only the sums come back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate import code
from luckybox.certificate.claims import Focus
from luckybox.certificate.counting import MemoryRows, amounts_in
from luckybox.certificate.evidence import Anchors, Counted, Period, period_starts
from luckybox.certificate.placement import Placer, placement_of_numbers
from luckybox.certificate.tally import Partition, Tally
from luckybox.dependence.doubts import Dependence, Doubt, survey_size
from luckybox.dependence.probes import is_cleared
from luckybox.dependence.units import Units, as_they_appear
from luckybox.errors import InputError
from luckybox.files.fetching import as_float
from luckybox.files.predictions import on_source
from luckybox.files.reader import Reader
from luckybox.rules import Box, Multibox, cover
from luckybox.rules.condition import format_value
from luckybox.rules.cover import Bitsets
from luckybox.rules.sql.writing import Writer
from luckybox.table import Dataset, Numbers
from luckybox.table.arrays import first_seen, recoded
from luckybox.table.outcome import COUNT, Outcome, SummedOutcome

PROBED_ROWS, PROBED_CELLS = 2_000_000, 100_000_000
"""Past either, drawing a sample to look for copies in would take longer than the count itself."""

_MOST_SUMS = 4_000_000
_MOST_CONDITIONS = 20
"""Up to this many, rows are grouped by which of them they pass, and that tells of every part of the list."""

Columns = dict[str, NDArray]


class StreamedRows:
    """Every labelled row of a file. `reader` was made for the rules that will be counted."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        reader.source.limit_memory()

    def count(self, rules: Multibox, focus: Focus | None) -> Counted:
        reader, amounts = self._reader, focus.amounts if focus else ()
        tally = self._tally(rules, amounts)[0]
        n_rows = int(tally.counts.sum())
        if not n_rows:
            raise InputError(f"The target {reader.target.name!r} is empty in every row; choose another.")
        anchors, doubts = self._anchors(rules, amounts, n_rows), self._doubts(rules, n_rows)
        named = [Units("group", (reader.group,))] if reader.group else []
        heeded = dict.fromkeys([*named, *(doubt.units for doubt in doubts if doubt.units)])
        return Counted(
            tally,
            anchors.table,
            max(1, len(reader.names)),
            by_units=[self._by_units(rules, amounts, units) for units in heeded],
            anchors=anchors,
            group=reader.group,
            doubts=doubts,
            periods=self._periods(rules, reader.time) if reader.time else (),
        )

    def _anchors(self, rules: Multibox, amounts: Sequence[str], n_rows: int) -> Anchors:
        names = list(dict.fromkeys([*rules.columns, *amounts]))
        if n_rows > code.MOST_SHUFFLED:
            rows = self._reader.first_labelled(code.ANCHOR_ROWS, names)
        else:
            rows = self._reader.columns_at(code.anchor_rows(n_rows), names)
        labels = self._classes.take(np.zeros(0, np.intp))
        codes = np.array([labels.code_of[level] for level in rows.labels.levels], dtype=np.int32)
        labels = replace(labels, codes=codes[rows.labels.codes])
        table = rules.derived.extend(rows.table) if rules.derived else rows.table
        return Anchors(
            table, Outcome(labels, None, {name: amounts_in(table[name]) for name in amounts}), n_rows
        )

    def _doubts(self, rules: Multibox, n_rows: int) -> list[Doubt]:
        reader = self._reader
        if reader.group or reader.roles.independent:
            return []
        is_huge = n_rows >= PROBED_ROWS or reader.source.n_cells >= PROBED_CELLS
        if is_huge and reader.run(lambda: is_cleared(reader, n_rows)):
            return []
        return Dependence(self._survey, n_rows).doubts(
            rules, MemoryRows(self._survey).tally(rules).placement.regions
        )

    @cached_property
    def _survey(self) -> Dataset:
        return self._reader.dataset(survey_size(self._reader.n_labelled))

    def _by_units(self, rules: Multibox, amounts: Sequence[str], units: Units) -> Tally:
        if units.kind == "blocks":
            order = f"ORDER BY {self._reader.settler.sql(units.columns[0])}" if units.columns else ""
            key = f"({'rank' if order else 'row_number'}() OVER ({order}) - 1) // {units.length}"
        else:
            key = f"hash({', '.join(map(self._reader.settler.key_sql, units.columns))})"
        tally, found = self._tally(rules, amounts, {"unit": key})
        numbers = as_they_appear(found["unit"].astype(np.uint64))
        sizes = np.bincount(numbers, found["n"]).astype(np.int64)
        return replace(
            tally, units=Partition(units.name, numbers, np.ones_like(sizes), sizes, units.kind == "blocks")
        )

    def _periods(self, rules: Multibox, time: str) -> tuple[Period, ...]:
        times, settler = self._survey.times, self._reader.settler
        assert times is not None
        moment = as_float(settler.sql(time), settler.form(time))
        later = (f"({moment} >= '{cut!r}'::DOUBLE)::INTEGER" for cut in period_starts(times)[1:].tolist())
        period = f"if(isfinite({moment}), {' + '.join(['0', *later])}, -1)"
        tally, found = self._tally(rules, (), {"period": period}, {"moment": moment})
        periods = []
        for number in np.unique(found["period"][found["period"] >= 0]):
            within = found["period"] == number
            ends = found["least_moment"][within].min(), found["most_moment"][within].max()
            first, last = (format_value(times.to_user(end)) for end in ends)
            periods.append(Period.of(first, last, rules, tally.only(cover.pack(within))))
        return tuple(periods)

    def _tally(
        self,
        rules: Multibox,
        amounts: Sequence[str],
        keys: Mapping[str, str] | None = None,
        spans: Mapping[str, str] | None = None,
    ) -> tuple[Tally, Columns]:
        """Sum the rows that are alike for the list and on the SQL `keys`, with the ends of the `spans`."""
        found = self._reader.run(lambda: self._fetch(rules, amounts, keys or {}, spans or {}))
        codes, cells = first_seen(found.pop("label").tolist())
        label_of = self._reader.labels(
            Counter(dict(zip(cells, np.bincount(codes, found["n"]).astype(int).tolist(), strict=True)))
        )
        labels = recoded(self._reader.target.name, codes, [label_of[cell] for cell in cells])
        labelled = ~labels.missing()
        found = {name: np.asarray(values)[labelled] for name, values in found.items()}
        self._classes = labels = labels.take(labelled)
        sums, extremes = {COUNT: found["n"]}, {}
        for place, name in enumerate(amounts):
            extremes[name] = found[f"least_a{place}"], found[f"most_a{place}"]
            amounts_in(Numbers(name, np.concatenate(extremes[name])))
            sums |= {(name,): found[f"sum_a{place}"], (name, name): found[f"squares_a{place}"]}
        if "passed" not in found:
            placement = placement_of_numbers(rules, found["box"] - 1, None)
            return Tally(SummedOutcome(labels, sums=sums, extremes=extremes), placement), found
        bit_of = {condition: 1 << place for place, condition in enumerate(_conditions(rules))}

        def inside(boxes: Sequence[Box]) -> Bitsets:
            needs = (sum(map(bit_of.__getitem__, box.conditions)) for box in boxes)
            return np.array([cover.pack(found["passed"] & bits == bits) for bits in needs])

        placement = Placer(inside, len(labels)).place(rules)
        return Tally(SummedOutcome(labels, sums=sums, extremes=extremes), placement), found

    def _fetch(
        self, rules: Multibox, amounts: Sequence[str], keys: Mapping[str, str], spans: Mapping[str, str]
    ) -> Columns:
        reader = self._reader
        plain, values = on_source(rules, reader.settler)
        writer, conditions = Writer(plain), _conditions(plain)
        if len(conditions) <= _MOST_CONDITIONS:
            bits = (
                f"if({writer.box(Box(0, [each]))}, {1 << place}, 0)" for place, each in enumerate(conditions)
            )
            place = f"{' + '.join(['0', *bits])} AS passed"
        else:
            place = f"{writer.numbered()} AS box"
        summed = {
            f"a{i}": f"nan_to_zero({as_float(reader.settler.sql(name), reader.settler.form(name))})"
            for i, name in enumerate(amounts)
        }
        extras = {"label": reader.label_sql(), **keys, **spans, **summed}
        selected = ", ".join([*values, *(f"{sql} AS {name}" for name, sql in extras.items())])
        rows = f"SELECT {selected} FROM raw WHERE label IS NOT NULL"
        totals = ["count(*) AS n"]
        totals += [f"min({name}) AS least_{name}, max({name}) AS most_{name}" for name in (*spans, *summed)]
        totals += [f"sum({name}) AS sum_{name}, sum({name} * {name}) AS squares_{name}" for name in summed]
        reader.source.database.execute("CREATE OR REPLACE MACRO nan_to_zero(x) AS if(isnan(x), 0, x)")
        summed_up = ", ".join([place, "label", *keys, *totals])
        query = f"SELECT {summed_up} FROM ({rows}) GROUP BY ALL LIMIT {_MOST_SUMS}"
        found: Any = reader.source.database.execute(query).fetchnumpy()
        if len(found["n"]) == _MOST_SUMS:
            raise InputError(f"The target {reader.target.name!r} looks like an ID; choose another.")
        return found


def _conditions(rules: Multibox) -> list:
    return list(dict.fromkeys(condition for box in rules.boxes for condition in box.conditions))
