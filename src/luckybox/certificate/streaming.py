"""Count lists on a file too large for memory, as `counting` would if the rows were held."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from luckybox.certificate import code
from luckybox.certificate.claims import Focus
from luckybox.certificate.evidence import Anchors, Counted, Period, period_starts
from luckybox.certificate.file_sums import FileSums
from luckybox.certificate.placement import Placer
from luckybox.certificate.tally import Tally
from luckybox.dependence.doubts import STRETCH_ROWS, Dependence, Doubt, series_doubts, survey_size
from luckybox.dependence.probes import is_cleared
from luckybox.dependence.units import Units
from luckybox.files.reader import Reader
from luckybox.rules import Multibox, cover
from luckybox.rules.condition import format_value
from luckybox.table import Dataset, Table
from luckybox.table.outcome import Outcome
from luckybox.table.preparation import as_times
from luckybox.table.worth import Amount

PROBED_ROWS, PROBED_CELLS = 2_000_000, 100_000_000
"""Past either, drawing a sample to look for copies in would take longer than the count itself."""

_STRETCH_COLUMNS = 50


class StreamedRows:
    """Every labelled row of a file. `reader` was made for the rules that will be counted."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        reader.source.limit_memory()

    def count(self, rules: Multibox, focus: Focus | None) -> Counted:
        reader = self._reader
        amounts = focus.amounts if focus and not reader.roles.quantity else ()
        sums = FileSums(reader, rules, amounts)
        by_units = [sums.by_units(Units("group", (reader.group,)))] if reader.group else []
        n_rows = _n_rows(sums.whole)
        anchors, doubts = self._anchors(rules, amounts, sums, n_rows), self._doubts(rules, sums, n_rows)
        by_units += map(sums.by_units, dict.fromkeys(doubt.units for doubt in doubts if doubt.units))
        # An anchor is paid for as a row of a unit that is counted, so none serves where units are left out.
        has_all_units = all(_n_rows(tally) == n_rows for tally in by_units)
        return Counted(
            sums.whole,
            anchors.table,
            max(1, len(reader.names)),
            by_units=by_units,
            anchors=anchors if has_all_units else None,
            group=reader.group,
            doubts=doubts,
            periods=self._periods(rules, sums),
        )

    def _anchors(self, rules: Multibox, amounts: Sequence[Amount], sums: FileSums, n_rows: int) -> Anchors:
        own = self._reader.source.aliases
        inputs = (name for each in amounts for name in each.inputs(sums.names) if name in own)
        names = list(dict.fromkeys([*rules.columns, *inputs]))
        if n_rows > code.MOST_SHUFFLED:
            rows = self._reader.first_labelled(code.ANCHOR_ROWS, names)
        else:
            rows = self._reader.columns_at(code.anchor_rows(n_rows), names)
        table = _extended(rules, rows.table)
        values = {each.name: each.values(table) for each in amounts}
        values |= rows.outcome.amounts
        return Anchors(table, Outcome(sums.with_classes(rows.labels), None, values, sums.target), n_rows)

    def _doubts(self, rules: Multibox, sums: FileSums, n_rows: int) -> list[Doubt]:
        reader = self._reader
        if reader.group or reader.roles.independent:
            return []
        stretch = self._stretch(rules, sums)
        is_huge = n_rows >= PROBED_ROWS or reader.source.n_cells >= PROBED_CELLS
        # Periods need the sample anyway.
        may_skip_sample = is_huge and not reader.time and not Dependence(stretch).general
        if may_skip_sample and reader.run(lambda: is_cleared(reader, n_rows)):
            return series_doubts(rules, stretch, n_rows)
        table = _extended(rules, self._survey.table)
        regions = Placer(lambda boxes: cover.inside(boxes, table), table.n_rows).place(rules).regions
        is_whole = self._survey.n_rows == n_rows
        return Dependence(self._survey, n_rows, None if is_whole else stretch).doubts(rules, regions)

    def _stretch(self, rules: Multibox, sums: FileSums) -> Dataset:
        """The first labelled rows: in time where that is named, and otherwise in the file."""
        reader, time = self._reader, self._reader.time
        names = list(dict.fromkeys([*reader.names[:_STRETCH_COLUMNS], *rules.columns, *filter(None, [time])]))
        if not time:
            return replace(reader.first_labelled(STRETCH_ROWS, names), left_out=frozenset(reader.left_out))

        def earliest() -> list[int]:
            order = f"ORDER BY {sums.number_sql(time)}, place LIMIT {STRETCH_ROWS}"
            found = reader.source.database.execute(f"SELECT place FROM {reader.labelled_rows()} {order}")
            return sorted(place for (place,) in found.fetchall())

        rows = reader.columns_at(reader.run(earliest), names)
        return replace(
            rows, times=as_times(rows.table[time], rows.n_rows), left_out=frozenset(reader.left_out)
        )

    @cached_property
    def _survey(self) -> Dataset:
        return self._reader.dataset(survey_size(self._reader.n_labelled))

    def _periods(self, rules: Multibox, sums: FileSums) -> tuple[Period, ...]:
        if not self._reader.time or sums.target or (times := self._survey.times) is None:
            return ()
        return tuple(
            Period.of(format_value(times.to_user(first)), format_value(times.to_user(last)), rules, tally)
            for first, last, tally in sums.by_period(self._reader.time, period_starts(times)[1:].tolist())
        )


def _extended(rules: Multibox, table: Table) -> Table:
    return rules.used_derived.extend(table) if rules.used_derived else table


def _n_rows(tally: Tally) -> int:
    return int(tally.counts.sum())
