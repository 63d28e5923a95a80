"""How the cells of a column are written, and the SQL that reads them.

A form is chosen from some of a column's cells. Its SQL then holds every cell to it, in memory or streamed,
and stops at the first that does not fit, so that no cell is misread for being late in the file.
"""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from unicodedata import normalize

from luckybox.table.columns import Kind
from luckybox.table.database import literal
from luckybox.table.markers import PLAIN_NUMBER

MISSING_TEXT = frozenset(["N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "<NA>", "\\N", "?"])
"""Missing even among categories. NA is not, since it is also Namibia and North America."""
_SIGNS = "[?.\u2013\u2014]|--?"
_MISSING = (
    rf"(?i)\s*(|n\.?a\.?|#?n/a|nan|nat|null|none|nil|missing|<na>|\\n|{_SIGNS}|#\S{{3,12}}[!?]|#n/?[vd])\s*"
)
is_missing = re.compile(_MISSING).fullmatch
"""Missing among numbers, dates and booleans."""
MISFIT = "misfit in "

_SPACES = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))  # what DuckDB trims
_GAPS = " '\xa0\u202f\u2019"
_MINUS = "\u2212"
_ISO_DAY = r"\d{4}(-\d\d?-|/\d\d?/)\d\d?"
_SECONDS = r":\d\d(\.\d+)?"
_CLOCK = rf"((,? |T)\d\d?:\d\d({_SECONDS})?( ?[ap]m)?)?"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M%p", " %I:%M:%S%p")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
is_short_date = re.compile(rf"(?i)(\d\d?[-/](\d\d?|{_MONTH})[-/]|\d\d\.\d\d\.)\d\d{_CLOCK}").fullmatch


@dataclass(frozen=True)
class Form:
    kind: Kind
    reading: str = ""
    """SQL on `$cell` that is NULL where the cell does not fit."""
    pattern: str = ""
    """What a trimmed cell in this form looks like."""
    option: str = ""
    """What the user says to choose this form over its rival."""
    zoned: bool = False
    is_iso: bool = False

    @cached_property
    def fits(self) -> Callable[[str], object]:
        return re.compile(self.pattern, re.ASCII).fullmatch

    def lenient(self, cell: str) -> str:
        return self.reading.replace("$cell", cell)

    def strict(self, alias: str, missing: Collection[str]) -> str:
        """SQL for a text column's values. A cell that neither fits nor is missing raises a `MISFIT` error."""
        misfit = f"error('{MISFIT}{alias}:' || hex(left({alias}, 200)))"
        value = f"coalesce({self.lenient(alias)}, CASE WHEN NOT {is_missing_sql(alias)} THEN {misfit} END)"
        return _unless_among(f"trim({alias})", missing, value)


@dataclass(frozen=True)
class Tidying:
    """How text is read: by SQL for every row that is streamed, or in Python for each distinct value."""

    verbatim: bool
    missing: frozenset[str]

    def sql(self, cell: str) -> str:
        if self.verbatim:
            return _unless_among(cell, self.missing, cell)
        text = f"trim(replace({cell}, chr(0), ''))"
        return _unless_among(text, self.missing, f"nfc_normalize({text})")

    def __call__(self, cell: str) -> str | None:
        text = cell if self.verbatim else cell.replace("\0", "").strip(_SPACES)
        return None if text in self.missing else text if self.verbatim else normalize("NFC", text)


TEXT = Form("text")
UNREADABLE = Form("numbers", "NULL::DOUBLE")
PLAIN = Form("numbers", "try_cast($cell AS DOUBLE)", PLAIN_NUMBER)
BOOLEANS = Form(
    "booleans", "CASE lower(trim($cell)) WHEN 'true' THEN true WHEN 'false' THEN false END", "(?i)true|false"
)
LOOSE_BOOLEANS = Form("booleans", "try_cast(trim($cell) AS BOOLEAN)", "(?i)true|false|yes|no|[tfyn01]")


def is_missing_sql(cell: str) -> str:
    return f"regexp_full_match(trim({cell}), {literal(_MISSING)})"


def typed_form(sql_type: str) -> Form | None:
    """A Parquet column says what it is, and gives the same values as in a dataframe. None if it is nested."""
    if re.fullmatch(r"(STRUCT|MAP|UNION|GEOMETRY).*|.*\]|BLOB|VARIANT", sql_type, re.DOTALL):
        return None
    if re.fullmatch("U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE", sql_type):
        return Form("numbers", "$cell::DOUBLE")
    if sql_type.startswith("DECIMAL"):  # its digits round rightly, where DuckDB's direct cast may not
        return Form("numbers", "$cell::VARCHAR::DOUBLE")
    if sql_type == "TIMESTAMP_NS":  # rounded down, as NumPy does
        nanos = "epoch_ns($cell)"
        return Form("dates", f"make_timestamp(({nanos} - ({nanos} % 1000 + 1000) % 1000) // 1000)")
    if sql_type == "TIMESTAMP WITH TIME ZONE":
        return Form("dates", "$cell", zoned=True)
    if sql_type.startswith(("DATE", "TIMESTAMP")):
        return Form("dates", "$cell::TIMESTAMP")
    return Form("booleans", "$cell") if sql_type == "BOOLEAN" else TEXT


@cache
def number_forms(decimal: str | None, units: tuple[str, ...]) -> list[Form]:
    """The quickest first."""
    marks = [decimal] if decimal else [".", ","]
    forms = [_numbers(mark, units) for mark in marks]
    return [PLAIN, *forms] if "." in marks else forms


@cache
def date_forms(dates: str | None) -> list[Form]:
    """A year of two digits could be the day too, so it is read only on the user's word."""
    iso, zone = rf"{_ISO_DAY}[ T]\d\d?:\d\d", r" ?(Z|UTC|[-+]\d\d(:?\d\d)?)"
    with_seconds = r"regexp_replace(trim($cell), '([ T]\d+:\d+) ?([-+ZU])', '\1:00\2')"
    instant = rf"try_cast(regexp_replace({with_seconds}, ' ?(Z|UTC)$| ([-+])', '\2') AS TIMESTAMPTZ)"
    naive = _guarded("dates", f"{_ISO_DAY}|{iso}({_SECONDS})?", "try_cast(trim($cell) AS TIMESTAMP)")
    forms = [
        replace(naive, is_iso=True),
        replace(_guarded("dates", f"{iso}({_SECONDS})?{zone}", instant), zoned=True, is_iso=True),
        _local_dates(r"\d{4}[-/.]\d\d?[-/.]\d\d?", ["%Y %m %d"]),
        _local_dates(rf"\d\d?[-. ]+{_MONTH}[-., ]+\d{{4}}", ["%d %b %Y", "%d %B %Y"]),
        _local_dates(rf"{_MONTH}[. ]+\d\d?,? \d{{4}}", ["%b %d %Y", "%B %d %Y"]),
    ]
    for order, start in (("day-first", "%d %m"), ("month-first", "%m %d")):
        if dates is None:
            forms.append(_local_dates(r"\d\d?[-/.]\d\d?[-/.]\d{4}", [f"{start} %Y"], f"--dates {order}"))
        elif dates == order:
            pattern = rf"\d\d?[-/.](\d\d?|{_MONTH})[-/.](\d\d)?\d\d"
            forms.append(_local_dates(pattern, [f"{start} %y", f"{start} %Y", "%d %b %y"]))
    return forms


def stated_dates(dates: str) -> Form:
    """The form of a format that the user gave. It has no pattern: only DuckDB can tell what fits it."""
    return Form("dates", f"try_strptime(trim($cell), {literal(dates)})", zoned="%z" in dates.lower())


def _numbers(decimal: str, units: Iterable[str]) -> Form:
    between = f"[{',' if decimal == '.' else '.'}{_GAPS}]"
    whole = rf"(\d+|[1-9]\d?\d?({between}\d\d\d?)*{between}\d\d\d)"
    digits = rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?|(?i:inf|infinity)"
    unit = "|".join(re.escape(each.strip()) for each in sorted(units, key=len, reverse=True) if each.strip())
    sign, beside = f"[-+{_MINUS}]?", f"([{_GAPS}]?({unit})[{_GAPS}]?)?" if unit else ""
    bare = f"regexp_replace($cell, {literal(f'{unit}|{between}' if unit else between)}, '', 'g')"
    reading = f"try_cast(translate({bare}, ',{_MINUS}', '.-') AS DOUBLE)"
    pattern = f"({sign}{beside}|{beside}{sign})({digits}){beside}"
    return _guarded("numbers", pattern, reading, f"--decimal {decimal}")


def _local_dates(pattern: str, days: list[str], option: str = "") -> Form:
    formats = ", ".join(literal(day + clock) for day in days for clock in _CLOCKS)
    spaced = r"regexp_replace(regexp_replace(trim($cell), '(\d)T', '\1 '), '[-/., ]+', ' ', 'g')"
    reading = rf"try_strptime(regexp_replace({spaced}, ' ([ap]m)$', '\1', 'i'), [{formats}])"
    return _guarded("dates", f"(?i){pattern}{_CLOCK}", reading, option)


def _guarded(kind: Kind, pattern: str, reading: str, option: str = "") -> Form:
    """DuckDB's casts take more than they should, such as '1 2 3' for a date, so the pattern comes first."""
    guarded = f"CASE WHEN regexp_full_match(trim($cell), {literal(pattern)}) THEN {reading} END"
    return Form(kind, guarded, pattern, option)


def _unless_among(text: str, missing: Collection[str], value: str) -> str:
    listed = ", ".join(map(literal, sorted(missing)))
    return f"CASE WHEN {text} NOT IN ({listed}) THEN {value} END" if missing else value
