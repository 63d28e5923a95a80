"""Certify on a file too large for memory: DuckDB counts, and only the counts come back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from luckybox.certificate import Certifier
from luckybox.certificate.counts import certify_from_counts
from luckybox.certificate.periods import period_starts
from luckybox.certificate.result import Basis, Certificate, Period
from luckybox.dependence.doubts import find_doubts, survey_size
from luckybox.dependence.probes import is_cleared
from luckybox.errors import InputError
from luckybox.files.fetching import as_float
from luckybox.files.predictions import on_source
from luckybox.files.reader import Reader
from luckybox.files.source import Source
from luckybox.guards import seal
from luckybox.rules import Multibox
from luckybox.rules.condition import format_value
from luckybox.rules.count_query import count_query, stamp
from luckybox.rules.sql.writing import Writer
from luckybox.table import Dataset
from luckybox.table.database import literal

STREAMED_CELLS = 20_000_000
"""Past this size a table is counted where it lies."""

PROBED_ROWS, PROBED_CELLS = 2_000_000, 100_000_000
"""Past either, drawing a sample to look for copies in would take longer than the count itself."""

_NOT_FRESH = "These rules were made on this very table, so its rows are not fresh."
_MOST_COUNTS = 2_000_000

Row = dict[str, Any]


def should_stream(rules: Multibox, source: Source, sampled: bool) -> bool:
    """Graph features are beyond SQL, and a count of every row would show the sealed ones."""
    is_sealed = rules.origin.seal and not rules.origin.seal.opened
    return (sampled or source.n_cells > STREAMED_CELLS) and not (rules.derived or is_sealed)


def certify_held(
    rules: Multibox, data: Dataset, whole: str | None, delta: float, basis: Basis
) -> Certificate:
    """Certify on the rows in memory that are not sealed. `whole` glimpses the table that they sample."""
    if basis == "fresh" and whole in rules.origin.seen:
        raise InputError(_NOT_FRESH)
    return Certifier(seal.visible(rules, data), delta, basis).certify(rules)


def certify_file(rules: Multibox, reader: Reader, delta: float = 0.05, basis: Basis = "seen") -> Certificate:
    """Certify on every labelled row. With no rows to point to, each value in `rules` is spelt out."""
    reader.source.limit_memory()
    counter = _Counter(rules, reader, delta, basis)
    certificate = counter.certify(counter.count())
    same_size = any(seen.startswith(f"{certificate.n_rows}:") for seen in rules.origin.seen)
    if basis == "fresh" and same_size and reader.glimpse() in rules.origin.seen:
        raise InputError(_NOT_FRESH)
    doubts, units = _dependence(reader, certificate.n_rows)
    for unit in units:
        certificate = certificate.weakened(counter.certify(counter.count_one_per(unit)))
    return replace(
        certificate,
        group=reader.group,
        doubts=doubts,
        discounted=bool(doubts and units),
        periods=counter.periods(reader.time) if reader.time else (),
    )


def _dependence(reader: Reader, n_rows: int) -> tuple[tuple[str, ...], list[str]]:
    """Doubts in words, and for each way in which rows may count for just one, SQL that is equal for them."""
    settler = reader.settler
    if reader.group:
        return (), [settler.key_sql(reader.group)]
    is_huge = n_rows >= PROBED_ROWS or reader.source.n_cells >= PROBED_CELLS
    if reader.roles.independent or (is_huge and reader.run(lambda: is_cleared(reader, n_rows))):
        return (), []
    sample = _survey(reader)
    doubts = find_doubts(sample, n_rows)
    units = [f"hash({', '.join(map(settler.key_sql, each.columns))})" for each in doubts if each.discounted]
    return tuple(each.text for each in doubts), units


def _survey(reader: Reader) -> Dataset:
    return reader.dataset(survey_size(reader.n_labelled))


class _Counter:
    def __init__(self, rules: Multibox, reader: Reader, delta: float, basis: Basis) -> None:
        self._rules, self._reader, self._delta, self._basis = rules, reader, delta, basis

    def count(self) -> list[Row]:
        """All the rows, by box and label."""

        def query() -> str:
            plain, selected = self._selection()
            return count_query(plain, f"(SELECT {selected} FROM raw)", "label", runner_up=True)

        return self._reader.run(lambda: self._fetch(query()))

    def count_one_per(self, unit: str) -> list[Row]:
        """The same, of a random row for each value of the SQL `unit`.

        A row is packed into one integer, led by the hash of its place, which is blind to its cells and the
        same every time. The least of those is several times quicker to find than `arg_min` of a record.
        """
        spellings, n_regions = self._reader.spellings, len(self._rules.boxes) + 1
        known = ", ".join(f"({code}, {literal(each.text)})" for code, each in enumerate(spellings))

        def query() -> str:
            plain, selected = self._selection()
            writer = Writer(plain)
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
            code, box = divmod(rest, n_regions)
            return {"box": box, "runner_up": runner_up, "label": spellings[code].cell, "n": row["n"]}

        return list(map(unpacked, self._reader.run(lambda: self._fetch(query()))))

    def periods(self, time: str) -> tuple[Period, ...]:
        times = _survey(self._reader).times
        assert times is not None
        cuts = period_starts(times)[1:].tolist()

        def query() -> str:
            settler = self._reader.settler
            plain, selected = self._selection()
            period = " + ".join(["0 * moment", *(f"(moment >= '{cut!r}'::DOUBLE)::INTEGER" for cut in cuts)])
            return (
                f"SELECT {period} AS period, {Writer(plain).numbered()} AS box, label, count(*) AS n, "
                "min(moment) AS earliest, max(moment) AS latest "
                f"FROM (SELECT {selected}, {as_float(settler.sql(time), settler.form(time))} AS moment "
                f"FROM {self._reader.labelled_rows()}) WHERE isfinite(moment) GROUP BY ALL"
            )

        rows, periods = self._reader.run(lambda: self._fetch(query())), []
        for period in sorted({row["period"] for row in rows}):
            within = [row for row in rows if row["period"] == period]
            ends = min(row["earliest"] for row in within), max(row["latest"] for row in within)
            first, last = (format_value(times.to_user(end)) for end in ends)
            seen = self.certify(within)
            periods.append(Period(first, last, seen.n_rows, seen.coverage, seen.error))
        return tuple(periods)

    def certify(self, rows: Sequence[Row]) -> Certificate:
        counts: Counter[Any] = Counter()
        for row in rows:
            counts[row["label"]] += row["n"]
        label_of = self._reader.labels(counts)
        kept: list[Row] = [
            row | {"label": label_of[row["label"]]} for row in rows if label_of[row["label"]] is not None
        ]
        frame = {"rules": stamp(self._rules), "total": sum(row["n"] for row in kept)}
        return certify_from_counts(
            self._rules.with_origin(group=None),
            [row | frame for row in kept],
            n_columns=max(1, len(self._reader.names)),
            delta=self._delta,
            basis=self._basis,
        )

    def _selection(self) -> tuple[Multibox, str]:
        """The rules with plain column names, and the items of a SELECT that give those and the `label`."""
        plain, values = on_source(self._rules, self._reader.settler)
        return plain, ", ".join([*values, f"{self._reader.label_sql()} AS label"])

    def _fetch(self, query: str) -> list[Row]:
        result = self._reader.source.database.execute(f"FROM ({query}) LIMIT {_MOST_COUNTS}")
        names, rows = [column[0] for column in result.description], result.fetchall()
        if len(rows) == _MOST_COUNTS:
            raise InputError(f"The target {self._reader.target.name!r} looks like an ID; choose another.")
        return [dict(zip(names, row, strict=True)) for row in rows]
