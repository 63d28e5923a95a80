"""Count lists on a file too large for memory: DuckDB counts, and only the counts come back."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from luckybox.certificate import code
from luckybox.certificate.tally import Counted, Evidence, Period, Tally, period_starts, tally_of_groups
from luckybox.dependence.doubts import Doubt, find_doubts, survey_size
from luckybox.dependence.probes import is_cleared
from luckybox.errors import InputError
from luckybox.files.fetching import as_float
from luckybox.files.predictions import on_source
from luckybox.files.reader import Reader
from luckybox.rules import Multibox
from luckybox.rules.condition import format_value
from luckybox.rules.count_query import count_query
from luckybox.rules.sql.writing import Writer
from luckybox.table import Dataset
from luckybox.table.database import literal

PROBED_ROWS, PROBED_CELLS = 2_000_000, 100_000_000
"""Past either, drawing a sample to look for copies in would take longer than the count itself."""

_MOST_COUNTS = 2_000_000

Row = dict[str, Any]


class StreamedRows:
    """Every labelled row of a file. `reader` was made for the rules that will be counted."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        reader.source.limit_memory()

    def count(self, rules: Multibox) -> Counted:
        reader = self._reader
        tally = self._tally(rules, self._count_all(rules))
        n_rows = int(tally.counts.sum())
        if not n_rows:
            raise InputError(f"The target {reader.target.name!r} is empty in every row; choose another.")
        if n_rows > code.MOST_SHUFFLED:
            anchors = reader.first_labelled(code.ANCHOR_ROWS, rules.columns)
        else:
            anchors = reader.columns_at(code.anchor_rows(n_rows), rules.columns)
        doubts = self._doubts(n_rows)
        evidence = [] if reader.group else [Evidence(tally, anchors)]
        for columns in (
            [(reader.group,)] if reader.group else [each.columns for each in doubts if each.discounted]
        ):
            draws = self._tally(rules, self._count_one_per(rules, columns))
            evidence.append(Evidence(draws.with_classes(tally.classes)))
        periods = self._periods(rules, reader.time) if reader.time else ()
        n_columns = max(1, len(reader.names))
        return Counted(
            tally, evidence, n_rows, anchors.table, n_columns, reader.group, False, doubts, periods
        )

    def _doubts(self, n_rows: int) -> list[Doubt]:
        reader = self._reader
        is_huge = n_rows >= PROBED_ROWS or reader.source.n_cells >= PROBED_CELLS
        if (
            reader.group
            or reader.roles.independent
            or (is_huge and reader.run(lambda: is_cleared(reader, n_rows)))
        ):
            return []
        return find_doubts(self._survey, n_rows)

    @cached_property
    def _survey(self) -> Dataset:
        return self._reader.dataset(survey_size(self._reader.n_labelled))

    def _count_all(self, rules: Multibox) -> list[Row]:
        """All the rows, by box and label."""

        def query() -> str:
            plain, selected = self._selection(rules)
            return count_query(plain, f"(SELECT {selected} FROM raw)", "label", runner_up=True)

        return self._reader.run(lambda: self._fetch(query()))

    def _count_one_per(self, rules: Multibox, columns: Sequence[str]) -> list[Row]:
        """The same, of a random row among those that are equal on `columns`.

        A row is packed into one integer, led by the hash of its place, which is blind to its cells and the
        same every time. The least of those is several times quicker to find than `arg_min` of a record.
        """
        spellings, n_regions = self._reader.spellings, len(rules.boxes) + 1
        known = ", ".join(f"({place}, {literal(each.text)})" for place, each in enumerate(spellings))

        def query() -> str:
            plain, selected = self._selection(rules)
            writer, unit = Writer(plain), ", ".join(map(self._reader.settler.key_sql, columns))
            rows = f"SELECT {selected}, place, hash({unit}) AS unit FROM {self._reader.labelled_rows()}"
            cell = f"(code::BIGINT * {n_regions} + box) * {n_regions} + {writer.runner_up('box')}"
            return (
                f"SELECT (drawn & {2**63 - 1})::BIGINT AS cell, count(*) AS n FROM ("
                f"SELECT min((hash(place)::UHUGEINT << 64) | ({cell})::UHUGEINT) AS drawn "
                f"FROM (SELECT *, {writer.numbered()} AS box FROM ({rows})) "
                f"JOIN (VALUES {known}) AS known(code, text) ON label::VARCHAR = text GROUP BY unit"
                ") GROUP BY cell"
            )

        def unpacked(row: Row) -> Row:
            rest, runner_up = divmod(row["cell"], n_regions)
            place, box = divmod(rest, n_regions)
            return {"box": box, "runner_up": runner_up, "label": spellings[place].cell, "n": row["n"]}

        return list(map(unpacked, self._reader.run(lambda: self._fetch(query()))))

    def _periods(self, rules: Multibox, time: str) -> tuple[Period, ...]:
        times = self._survey.times
        assert times is not None
        cuts = period_starts(times)[1:].tolist()

        def query() -> str:
            settler = self._reader.settler
            plain, selected = self._selection(rules)
            period = " + ".join(["0", *(f"(moment >= '{cut!r}'::DOUBLE)::INTEGER" for cut in cuts)])
            return (
                f"SELECT {period} AS period, {Writer(plain).numbered()} AS box, label, count(*) AS n, "
                "min(moment) AS earliest, max(moment) AS latest "
                f"FROM (SELECT {selected}, {as_float(settler.sql(time), settler.form(time))} AS moment "
                f"FROM {self._reader.labelled_rows()}) WHERE isfinite(moment) GROUP BY 1, 2, 3"
            )

        rows, periods = self._reader.run(lambda: self._fetch(query())), []
        for period in sorted({row["period"] for row in rows}):
            within = [row for row in rows if row["period"] == period]
            ends = min(row["earliest"] for row in within), max(row["latest"] for row in within)
            first, last = (format_value(times.to_user(end)) for end in ends)
            periods.append(Period.of(first, last, rules, self._tally(rules, within)))
        return tuple(periods)

    def _tally(self, rules: Multibox, rows: Sequence[Row]) -> Tally:
        counts: Counter[Any] = Counter()
        for row in rows:
            counts[row["label"]] += row["n"]
        label_of: dict[Any, Any] = self._reader.labels(counts)
        kept = [row for row in rows if label_of[row["label"]] is not None]
        names = ("box", "n", "runner_up") if rows and "runner_up" in rows[0] else ("box", "n")
        columns = (np.array([row[name] for row in kept], dtype=np.int64) for name in names)
        return tally_of_groups(rules, [label_of[row["label"]] for row in kept], *columns)

    def _selection(self, rules: Multibox) -> tuple[Multibox, str]:
        """The rules with plain column names, and the items of a SELECT that give those and the `label`."""
        plain, values = on_source(rules, self._reader.settler)
        return plain, ", ".join([*values, f"{self._reader.label_sql()} AS label"])

    def _fetch(self, query: str) -> list[Row]:
        result = self._reader.source.database.execute(f"FROM ({query}) LIMIT {_MOST_COUNTS}")
        names, rows = [column[0] for column in result.description], result.fetchall()
        if len(rows) == _MOST_COUNTS:
            raise InputError(f"The target {self._reader.target.name!r} looks like an ID; choose another.")
        return [dict(zip(names, row, strict=True)) for row in rows]
