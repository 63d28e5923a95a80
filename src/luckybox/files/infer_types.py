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
from luckybox.files.source import Source
from luckybox.table.arrays import are_clock_times, clock_warning, merge_warning, text_warning
from luckybox.table.columns import Kind
from luckybox.table.database import errors
from luckybox.table.screening import folded, listing

Result = TypeVar("Result")

_SAMPLE_ROWS = 1_000
_MOST_NOTES_OF_A_KIND = 5
_respelt = re.compile(r"0*(\d+)(?:\.0*)?|(.*)[ t]00:00:00").fullmatch
_CLOCK_TYPES = ("TIME", "TIME_NS")
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_FEW_VALUES = 10
_has_digit = re.compile(r"\d").search
_has_leading_zero = re.compile(r"0\d+").fullmatch
_may_have_thousands_point = re.compile(r"-?(\d{1,3}|[1-9]\d{0,2}\.\d{3})").fullmatch
_are_plain_lines = re.compile(r"(?:-?+(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?+\n)++").fullmatch
_dressed_number = re.compile(
    r"[-+(]?(?P<before>[$€£¥₹]|[A-Z]{3}(?= ))? ?-?\d+([,. ]\d{3})*([.,]\d+)?[-)]?"
    r"\s?(?P<after>[%$€£]|°?[^\W\d]{1,8}(/\w+)?)?"
).fullmatch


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
        self._keys: set[str] = set()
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
            *self.source.options.markers(name).texts,
            *(() if is_typed else ("", *cell_formats.MISSING_TEXT)),
        } - listed
        tidy = Tidying(False, frozenset(missing))
        return Tidying(is_typed or any(tidy(value) != value for value in listed), tidy.missing)

    def sql(self, name: str) -> str:
        """The column as DOUBLE, TIMESTAMP[TZ], BOOLEAN or VARCHAR. A missing value is NULL or NaN."""
        form, alias, markers = self.form(name), self.source.aliases[name], self.source.options.markers(name)
        if form.kind == "text":
            return self.tidying(name).sql(self.text_sql(name))
        value = form.strict(alias, markers.texts) if self._is_text(name) else form.lenient(alias)
        if form.kind == "numbers":
            for number in markers.numbers:
                value = f"nullif({value}, '{number}'::DOUBLE)"
        elif form.kind == "dates":
            for moment in markers.moments:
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
        self._keys.add(name)
        return self.tidying(name).sql(self.text_sql(name))

    def run(self, query: Callable[[], Result]) -> Result:
        """Run a query built on `sql`. If a late cell does not fit, settle its column anew and try again."""
        with self.source.explained():
            while True:
                try:
                    return query()
                except errors().InvalidInputException as error:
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
        if padded := self._padded():
            lines.insert(
                0,
                f"Spaces were trimmed from the name or the cells of {listing(padded)}. Exported rules test "
                "a table as it is, so trim them too where you load this file.",
            )
        remarks = list(filter(None, self._remarks.values()))
        return [*self.source.notes, *lines[:_MOST_NOTES_OF_A_KIND], *remarks[:_MOST_NOTES_OF_A_KIND]]

    def _padded(self) -> list[str]:
        source, padded = self.source, []
        for (name, alias), spelt in zip(source.aliases.items(), source.header, strict=True):
            if name in self._forms or name in self._keys:
                is_text = name in self._keys or self._forms[name].kind == "text"
                cells = source.head.get(alias, ()) if is_text and not self.tidying(name).verbatim else ()
                if any(cell and cell.strip() not in ("", cell) for cell in {spelt, *cells}):
                    padded.append(name)
        return [] if source.is_typed else padded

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
            cells = sorted(self._cell_counts(name, self.source.head[self.source.aliases[name]]))
            self._remarks[name] = (
                clock_warning(name) if are_clock_times(cells) else text_warning(name, cells) or ""
            )
        elif wanted in (None, "numbers") and self._is_plainly_numbers(name):
            return cell_formats.PLAIN
        else:
            chooser = self._chooser(name)
            form = chooser.form()
            self._remarks[name] = chooser.remark
            if not chooser.remark and form.kind == "text" and "NA" in self._sample(name):
                self._remarks[name] = (
                    f"'NA' is kept as a value of {name!r}; --missing NA reads it as missing."
                )
            return form
        return cell_formats.TEXT

    def _is_plainly_numbers(self, name: str) -> bool:
        """Whether the top of a column leaves `FormChooser` nothing to weigh, which most columns do."""
        options = self.source.options
        if name in self._samples or options.decimal or options.dates or options.markers(name).texts:
            return False
        cells = list(filter(None, self.source.head[self.source.aliases[name]]))
        lines = "\n".join([*cells, ""])
        return (
            bool(_are_plain_lines(lines))
            and lines.count("\n") == len(cells)
            and not ("." in lines and all(map(_may_have_thousands_point, cells)))
        )

    def _chooser(self, name: str) -> "FormChooser":
        cells = self._sample(name).copy()
        for cell in list(filter(cell_formats.is_missing, cells)):
            del cells[cell]
        return FormChooser(self.source, name, cells, self._needs[name].kind)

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
        self._samples[name] = known | self._cell_counts(name, [*(each for (each,) in wider), cell])
        if self.form(name) == failed:
            if name not in self._optional:
                raise self._chooser(name).misfit(cell, failed.kind)
            self._forms[name] = cell_formats.TEXT

    def _sample(self, name: str) -> Counter[str]:
        if name not in self._samples:
            self._samples[name] = self._cell_counts(name, self.source.head[self.source.aliases[name]])
            if all(map(cell_formats.is_missing, self._samples[name])) and not self._needs[name].kind:
                self._samples[name] += self._cell_counts(name, self._further_down[self.source.aliases[name]])
        return self._samples[name]

    def _cell_counts(self, name: str, cells: Iterable[str | None]) -> Counter[str]:
        counts = Counter(map(str.strip, filter(None, cells)))
        for nothing in ("", *self.source.options.markers(name).texts):
            counts.pop(nothing, None)
        return counts

    @cached_property
    def _further_down(self) -> dict[str, Sequence[str | None]]:
        """For the columns that are empty at the top, their least and greatest cells."""
        head = self.source.head
        aliases = [
            alias
            for name, alias in self.source.aliases.items()
            if alias in head and all(map(cell_formats.is_missing, self._cell_counts(name, head[alias])))
        ]
        return self.source.ends(aliases)


def _gist(text: str) -> str:
    """What survives a trip through a spreadsheet or a dataframe: 02134 may come back as 2134.0."""
    text = folded(text)
    return found[1] or found[2] if (found := _respelt(text)) else _TRUTHS.get(text, text)


@dataclass
class FormChooser:
    """From some cells of a text column to its form, or to the question that the user must answer."""

    source: Source
    name: str
    cells: Counter[str]
    """Trimmed, and without those that stand for no value."""
    wanted: Kind | None
    """The kind that some rules test it as."""
    remark: str = ""

    def form(self) -> Form:
        options = self.source.options
        if stated := self._stated_dates():
            return stated
        padded = all(map(str.isdecimal, self.cells)) and next(filter(_has_leading_zero, self.cells), None)
        if padded and not self.wanted:
            self.remark = f"Column {self.name!r} is read as text, since {padded!r} has a leading zero."
            return cell_formats.TEXT
        if not self.wanted and are_clock_times(self.cells):
            self.remark = clock_warning(self.name)
            return cell_formats.TEXT
        candidates = [
            *cell_formats.number_forms(options.decimal, tuple(options.unit)),
            *cell_formats.date_forms(options.dates),
            cell_formats.LOOSE_BOOLEANS if self.wanted else cell_formats.BOOLEANS,
        ]
        if self.wanted:  # a test for true, or for 1, suits numbers and booleans alike
            kinds = ("booleans", "numbers") if self.wanted == "booleans" else (self.wanted,)
            candidates = [form for form in candidates if form.kind in kinds]
        fitting = (form for form in candidates if all(map(form.fits, self.cells)))
        form = next(fitting, None)
        if form is None:
            self._check_strays(candidates)
            return cell_formats.TEXT
        if form is cell_formats.PLAIN and not options.decimal:
            self._check_thousands_points()
        rival = next(fitting, None) if form.option else None
        return self._break_tie(form, rival) if rival and rival.option else form

    def misfit(self, cell: str, kind: Kind) -> InputError:
        cure = "fix that cell, or name it with --missing if it stands for no value"
        dressed = _dressed_number(cell)
        if kind == "numbers" and dressed and (unit := dressed["before"] or dressed["after"]):
            cure = f"say --unit {unit!r} to drop the unit"
        elif kind == "numbers" and any(form.fits(cell) for form in cell_formats.number_forms(None, ())):
            cure = "write all its numbers in one way, and name that with --decimal"
        elif kind == "dates":
            cure = "fix that cell, give the format with --dates, or name it with --missing"
        return self._question(f"Column {self.name!r} should hold {kind}, but has {cell[:60]!r}; {cure}")

    def _question(self, text: str) -> InputError:
        return InputError(
            f"{text}." if self.wanted else f"{text}. --text {self.name!r} reads it as categories."
        )

    def _ambiguous(self, cell: str, *options: str) -> InputError:
        return self._question(
            f"In column {self.name!r}, {cell!r} can be read in more than one way; "
            f"say {' or '.join(map(repr, options))}"
        )

    def _stated_dates(self) -> Form | None:
        dates = self.source.options.dates
        if not (dates and "%" in dates and self.cells and self.wanted in (None, "dates")):
            return None
        form = cell_formats.stated_dates(dates)
        query = f"SELECT count({form.lenient('cell')}) >= 0.9 * count(*) FROM unnest($1) AS sample(cell)"
        return form if self.source.database.execute(query, [list(self.cells)]).fetchall()[0][0] else None

    def _check_thousands_points(self) -> None:
        """1.234 is a plain number, unless the file shows signs of coming from where it is a thousand."""
        if all(map(_may_have_thousands_point, self.cells)):
            dotted = [cell for cell in self.cells if "." in cell]
            if not dotted:
                return
            marks, separator = self.source.decimal_marks, self.source.separator
            is_suspect = separator == ";" or (separator == "\t" and len(dotted) < len(self.cells))
            if "," in marks or (is_suspect and not marks):
                raise self._ambiguous(dotted[0], "--decimal .", "--decimal ,")

    def _break_tie(self, first: Form, second: Form) -> Form:
        """Any cell of the whole column that fits only one of two forms chooses between them."""
        alias = self.source.aliases[self.name]
        one, other = first.lenient(alias), second.lenient(alias)
        n_first, n_second, disputed = self.source.database.execute(
            f"SELECT count({one}), count({other}), min({alias}) FILTER ({one} <> {other}) "
            f"FROM (SELECT DISTINCT {alias} FROM raw)"
        ).fetchall()[0]
        if n_first == n_second and disputed:
            raise self._ambiguous(disputed, first.option, second.option)
        return first if n_first >= n_second else second

    def _check_strays(self, candidates: list[Form]) -> None:
        """Refuse a column that no form fits, if it is clearly meant to be more than text."""
        cells, total = self.cells, self.cells.total()
        if not self.wanted and not any(map(_has_digit, cells)):
            return
        form = max(candidates, key=lambda form: sum(n for cell, n in cells.items() if form.fits(cell)))
        strays = Counter({cell: n for cell, n in cells.items() if not form.fits(cell)})
        stray, n_fitting = next(iter(strays)), total - strays.total()
        if all(map(cell_formats.is_short_date, strays)) and self.wanted in (None, "dates"):
            raise self._ambiguous(stray, "--dates day-first", "--dates month-first", "--dates %y-%m-%d")
        is_varied = len(cells) > min(_FEW_VALUES, total / 2)  # "36 months" and "60 months" are categories
        n_odd = sum(n for cell, n in strays.items() if not (is_varied and _dressed_number(cell)))
        if self.wanted or n_odd <= total / 10 or n_odd == 1 < n_fitting:
            raise self.misfit(stray, form.kind)
        if n_fitting >= total / 3:
            others = listing(strays, 2)
            self.remark = f"Column {self.name!r} is read as text, since beside {form.kind} it has {others}."
