"""Give each column of a file its kind, once, for every query that reads it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar
from unicodedata import normalize

from luckybox.errors import InputError
from luckybox.files import cell_formats
from luckybox.files.cell_formats import Form, Tidying
from luckybox.files.choosing import Choice
from luckybox.files.source import Source
from luckybox.table.arrays import are_clock_times, clock_warning, merge_warning, text_warning
from luckybox.table.columns import Kind
from luckybox.table.markers import Markers
from luckybox.table.screening import folded, listing

Result = TypeVar("Result")

_SAMPLE_ROWS = 1_000
_MOST_NOTES_OF_A_KIND = 5
_respelt = re.compile(r"0*(\d+)(?:\.0*)?|(.*)[ t]00:00:00").fullmatch
_CLOCK_TYPES = ("TIME", "TIME_NS")
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(frozen=True)
class Need:
    """What some rules ask of a column. Their tests say what kind it is better than its cells can."""

    kind: Kind | None = None
    listed: frozenset[str] = frozenset()
    """The text values that they name, which must be read just as they are."""


class Settler:
    """The SQL that reads each column of a source. A column is settled only when it is asked for.

    A column in `optional` that is ambiguous or dirty is read as text; any other is an error.
    """

    def __init__(self, source: Source, needs: Mapping[str, Need], optional: Collection[str] = ()) -> None:
        self.source = source
        self.as_text = source.text_columns
        self._needs = defaultdict(Need, needs)
        self._optional = optional
        self._forms: dict[str, Form] = {}
        self._remarks: dict[str, str] = {}
        self._samples: dict[str, Counter[str]] = {}

    def form(self, name: str) -> Form:
        if name not in self._forms:
            try:
                self._forms[name] = self._settle(name)
            except InputError:
                if name not in self._optional:
                    raise
                self._forms[name] = cell_formats.TEXT if self._is_text(name) else cell_formats.UNREADABLE
        return self._forms[name]

    def tidying(self, name: str) -> Tidying:
        """Text in Parquet is taken as it is, and so is a column whose untidy values the rules name."""
        listed, is_typed = self._needs[name].listed, self.source.is_typed
        missing = {
            *self.source.options.missing,
            *(() if is_typed else ("", *cell_formats.MISSING_TEXT)),
        } - listed
        tidy = Tidying(False, frozenset(missing))
        return Tidying(is_typed or any(tidy(value) != value for value in listed), tidy.missing)

    def sql(self, name: str) -> str:
        """The column as DOUBLE, TIMESTAMP[TZ], BOOLEAN or VARCHAR. A missing value is NULL or NaN."""
        form, alias, missing = self.form(name), self.source.aliases[name], self.source.options.missing
        if form.kind == "text":
            return self.tidying(name).sql(self.text_sql(name))
        value = form.strict(alias, missing) if self._is_text(name) else form.lenient(alias)
        if form.kind == "numbers":
            for number in Markers(tuple(missing)).numbers:
                value = f"nullif({value}, '{number}'::DOUBLE)"
        elif form.kind == "dates":
            for moment in Markers(tuple(missing)).moments:
                value = f"nullif({value}, '{moment}'::{'TIMESTAMPTZ' if form.zoned else 'TIMESTAMP'})"
        return value

    def text_sql(self, name: str) -> str:
        """The column as text that is not yet tidied. A time of day is spelt as in a dataframe."""
        text = f"{self.source.aliases[name]}::VARCHAR"
        if self.source.types[name] in _CLOCK_TYPES:
            micros = f"if(contains({text}, '.'), rpad({text}, 15, '0'), {text})"
            return f"replace({micros}, '.000000', '')"  # what is left of a few nanoseconds
        return text

    def present_sql(self, name: str) -> str:
        """The same, with NULL for NaN too."""
        value = self.sql(name)
        return f"nullif({value}, 'nan'::DOUBLE)" if self.form(name).kind == "numbers" else f"({value})"

    def key_sql(self, name: str) -> str:
        """SQL for a column whose values must be told apart exactly: labels or groups."""
        alias, form = self.source.aliases[name], cell_formats.typed_form(self.source.types[name])
        if form and form.kind in ("numbers", "booleans") and name not in self.as_text:
            # 0.0 and -0.0 are one value, but have two spellings.
            return f"({alias} + 0)" if self.source.types[name] in ("FLOAT", "DOUBLE") else alias
        return self.tidying(name).sql(self.text_sql(name))

    def run(self, query: Callable[[], Result]) -> Result:
        """Run a query built on `sql`. If a late cell does not fit, settle its column anew and try again."""
        import duckdb

        with self.source.explained():
            while True:
                try:
                    return query()
                except duckdb.InvalidInputException as error:
                    misfit = re.search(rf"{cell_formats.MISFIT}c(\d+):(\w*)", str(error))
                    if not misfit:
                        raise
                    name = list(self.source.aliases)[int(misfit[1])]
                    self._reconsider(name, bytes.fromhex(misfit[2]).decode())

    def note_merging(self, name: str, rows: str) -> None:
        """Remark on a column of numbers if, among `rows`, two of its long integers are one float64."""
        digits = f"trim({self.source.aliases[name]}::VARCHAR)"
        query = (
            f"SELECT count(DISTINCT {digits}) > count(DISTINCT {self.sql(name)}) FROM {rows} "
            f"WHERE regexp_full_match({digits}, '-?[0-9]{{16,}}')"
        )
        if self.source.database.execute(query).fetchall()[0][0]:
            self._remarks[name] = merge_warning(name, f"say --text {name!r}")

    @property
    def notes(self) -> list[str]:
        """What was decided that the user might not expect."""
        decided, options = defaultdict(list), self.source.options
        for name, form in self._forms.items():
            is_missing = (
                self.tidying(name).missing.__contains__ if form.kind == "text" else cell_formats.is_missing
            )
            for cell in filter(is_missing, self._samples.get(name, ())):
                decided[f"Read {cell!r} as missing in"].append(name)
            if form.option and not (options.decimal if form.kind == "numbers" else options.dates):
                decided[f"Read as with {form.option!r}:"].append(name)
        lines = [f"{decision} {listing(names)}." for decision, names in decided.items()]
        remarks = list(filter(None, self._remarks.values()))
        return [*self.source.notes, *lines[:_MOST_NOTES_OF_A_KIND], *remarks[:_MOST_NOTES_OF_A_KIND]]

    def _is_text(self, name: str) -> bool:
        return self.source.types[name] == "VARCHAR"

    def _settle(self, name: str) -> Form:
        wanted = self._needs[name].kind or ("text" if name in self.as_text else None)
        if not self._is_text(name):
            form = cell_formats.typed_form(self.source.types[name])
            if form is None:
                raise InputError(f"Column {name!r} holds lists, records or bytes; flatten it or --leave-out.")
            if self.source.types[name] in _CLOCK_TYPES and not wanted:
                self._remarks[name] = clock_warning(name)
            return cell_formats.TEXT if name in self.as_text else form
        if wanted == "text":
            self._remarks[name] = self._near_miss(name)
        elif self.source.is_typed and not wanted:
            cells = sorted(self._counted(self.source.head[self.source.aliases[name]]))
            self._remarks[name] = (
                clock_warning(name) if are_clock_times(cells) else text_warning(name, cells) or ""
            )
        else:
            choice = self._choice(name)
            form = choice.form()
            self._remarks[name] = choice.remark
            if not choice.remark and form.kind == "text" and "NA" in self._sample(name):
                self._remarks[name] = (
                    f"'NA' is kept as a value of {name!r}; --missing NA reads it as missing."
                )
            return form
        return cell_formats.TEXT

    def _choice(self, name: str) -> Choice:
        cells = self._sample(name).copy()
        for cell in list(filter(cell_formats.is_missing, cells)):
            del cells[cell]
        return Choice(self.source, name, cells, self._needs[name].kind)

    def _near_miss(self, name: str) -> str:
        listed = self._needs[name].listed
        if "" in listed and not self.source.is_typed:
            return f"The rules test {name!r} for empty text; a cell is missing instead unless it is quoted."
        by_gist = {_gist(value): value for value in listed}
        for cell in self._sample(name) if listed else ():
            if _gist(cell) in by_gist and not {cell, self.tidying(name)(cell)} & listed:
                value = by_gist[_gist(cell)]
                show = ascii if normalize("NFKC", cell) == normalize("NFKC", value) else repr
                return f"Column {name!r} has {show(cell)}, which is not the rules' {show(value)}."
        return ""

    def _reconsider(self, name: str, cell: str) -> None:
        alias, failed = self.source.aliases[name], self._forms.pop(name)
        wider = self.source.database.execute(
            f"SELECT {alias} FROM (SELECT {alias}, row_number() OVER () AS place FROM raw) "
            f"WHERE NOT {cell_formats.is_missing_sql(alias)} ORDER BY hash(place) LIMIT {_SAMPLE_ROWS}"
        ).fetchall()
        known = Counter(self._sample(name).keys())
        self._samples[name] = known | self._counted([*(each for (each,) in wider), cell])
        if self.form(name) == failed:
            if name not in self._optional:
                raise self._choice(name).misfit(cell, failed.kind)
            self._forms[name] = cell_formats.TEXT

    def _sample(self, name: str) -> Counter[str]:
        if name not in self._samples:
            self._samples[name] = self._counted(self.source.head[self.source.aliases[name]])
            if all(map(cell_formats.is_missing, self._samples[name])) and not self._needs[name].kind:
                self._samples[name] += self._counted(self._further_down[self.source.aliases[name]])
        return self._samples[name]

    def _counted(self, cells: Iterable[str | None]) -> Counter[str]:
        counts = Counter(map(str.strip, filter(None, cells)))
        for nothing in ("", *self.source.options.missing):
            counts.pop(nothing, None)
        return counts

    @cached_property
    def _further_down(self) -> dict[str, Sequence[str | None]]:
        """For the columns that are empty at the top, their least and greatest cells, all in one pass."""
        head = self.source.head
        aliases = [alias for alias in head if all(map(cell_formats.is_missing, self._counted(head[alias])))]
        ends = ", ".join(f"[min({alias}), max({alias})]" for alias in aliases)
        return dict(
            zip(aliases, self.source.database.execute(f"SELECT {ends} FROM raw").fetchall()[0], strict=True)
        )


def _gist(text: str) -> str:
    """What survives a trip through a spreadsheet or a dataframe: 02134 may come back as 2134.0."""
    text = folded(text)
    return found[1] or found[2] if (found := _respelt(text)) else _TRUTHS.get(text, text)
