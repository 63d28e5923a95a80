"""How each SQL engine is made to compare as luckybox does, and how it spells names and values.

In a template, `{0}` is a quoted column or a literal. The reader sees through the same templates.
"""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Literal

from luckybox.errors import InputError, unknown
from luckybox.rules.condition import format_value
from luckybox.table import Level

# Spliced in by code point, since editors, terminals and server settings change what these mean:
# control characters, lone backslashes where they may escape, and Spark's ${variable}.
_CONTROL = r"[\x00-\x1f\x7f-\x9f]"
_CONTROL_OR_BACKSLASH = rf"{_CONTROL}|\\"

SQLITE_FRACTION = "('0' || substr({0}, 20)) + 0"
SNOWFLAKE_EPOCH = "DATE_PART('epoch_microsecond', {0})"
# A DATE has no epoch part. Adding a unit of time makes it a timestamp, and leaves the other types alone.
_SNOWFLAKE_INSTANT = SNOWFLAKE_EPOCH.format("DATEADD('microsecond', 0, {0})")
_SQLITE_DIGITS = "('0' || substr({0}, 20, 7)) + 0"
_SQLITE_SECOND = "substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789')"


@dataclass(frozen=True)
class Dialect:
    quote: str = '"'
    apostrophe: str = "''"
    spliced: str = _CONTROL
    character: str = "chr({0})"
    case_sensitive_names: bool = False
    """If so, a name without quotes is folded to one case."""

    double: str = "CAST({0} AS DOUBLE)"
    decimals: bool = True
    """Whether 0.1 is a decimal, and a double only when written 0.1e0."""
    narrows: bool = False
    """Whether a literal may be rounded to float32 in order to meet a float32 column."""
    nan: Literal["absent", "greatest", "unordered"] = "greatest"
    is_nan: str = "isnan({0})"
    is_not_nan: str = "NOT isnan({0})"
    any_is_nan: str = ""
    """For a column of unknown type: it must compile on text and dates, and fail the text 'NaN'."""
    any_as_number: str = "TRY_CAST(CAST({0} AS STRING) AS DOUBLE)"
    """For a column of unknown type: the number that it holds or spells, or else NULL."""
    any_as_text: str = "CAST({0} AS STRING)"

    text: str = "{0}"
    """Makes equality heed case, accents and trailing spaces."""
    instant: str = "{0}"
    """Makes a date or time of any type a point on the UTC axis, whatever the session's time zone."""
    naive: str = "TIMESTAMP {0}"
    zoned: str = "TIMESTAMP {0}"
    microseconds: str = "epoch_us({0})::DOUBLE"
    """The same point, since 1970."""
    floor: str = "floor({0})"
    """A double, from a double."""
    greatest: str = "greatest"
    partition: str = "{0}"
    """Makes a column of any type something to partition by."""

    def name(self, name: str) -> str:
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def literal(self, value: Level | None) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, str):
            return self.string(value)
        return self.real(value) if isinstance(value, float) else str(value)

    def operand(self, value: Level) -> str:
        """`value` as something to compare a column with."""
        if isinstance(value, str) and reads_as_date(value):
            return self.join([self.string(value), "''"])  # so that it reads back as text
        return self.literal(value)

    def real(self, value: float) -> str:
        """A long decimal may be converted to the wrong double, so it is given an exponent."""
        text = repr(value)
        return text + "e0" if self.decimals and "e" not in text and _digits(value) > 15 else text

    def string(self, value: str) -> str:
        parts = [
            self.character.format(ord(part)) if index % 2 else "'" + part.replace("'", self.apostrophe) + "'"
            for index, part in enumerate(re.split(f"({self.spliced})", value))
            if part or not value
        ]
        return parts[0] if len(parts) == 1 else self.join(parts)

    def join(self, parts: list[str]) -> str:
        return f"({' || '.join(parts)})"

    def needs_double(self, value: float) -> bool:
        """Whether a column must be cast for its comparison with `value` to be that of float64."""
        if not self.narrows:
            return abs(value) >= 2**53 or (self.decimals and value % 1 != 0 and _digits(value) > 15)
        return not (abs(value) <= 2**24 and (value % 1 == 0 or (value * 16 % 1 == 0 and _digits(value) <= 7)))

    def date_edge(self, column: str, op: str, edge: datetime) -> str:
        literal = (self.zoned if edge.tzinfo else self.naive).format(f"'{edge.isoformat(sep=' ')}'")
        return f"{self.instant.format(column)} {op} {self.instant.format(literal)}"


class _SQLite(Dialect):
    """Dates are ISO text. Its date functions round to milliseconds, so the fraction is compared apart."""

    def date_edge(self, column: str, op: str, edge: datetime) -> str:
        whole = edge.replace(microsecond=0)
        left = self.instant.format(column)
        right = f"datetime('{format_value(whole)}')"
        if edge == whole and op in ("<", ">="):
            return f"{left} {op} {right}"
        fraction = f"0.{edge.microsecond:06}" if edge.microsecond else "0"
        return f"({left}, {SQLITE_FRACTION.format(column)}) {op} ({right}, {fraction})"

    def real(self, value: float) -> str:
        """Its parser can be a bit off where a decimal lies near halfway between two doubles, or is tiny."""
        if 0 < abs(value) < 1e-280:
            return f"({self.real(value * 2.0**300)} * {self.real(2.0**-300)})"
        gap = math.ulp(math.nextafter(value, 0))
        if abs(Fraction(repr(value)) - Fraction(value)) < Fraction(gap) * Fraction(49, 100):
            return repr(value)
        return f"{value:.17e}"


class _MySQL(Dialect):
    def join(self, parts: list[str]) -> str:
        return f"CONCAT({', '.join(parts)})"


class _BigQuery(Dialect):
    def name(self, name: str) -> str:
        if re.search(rf"[`.]|{_CONTROL_OR_BACKSLASH}", name):
            raise InputError(f"BigQuery allows no column named {name!r}; rename it.")
        return super().name(name)


DIALECTS = {
    "duckdb": Dialect(
        double="{0}::DOUBLE",
        narrows=True,
        any_is_nan="(typeof({0}) IN ('FLOAT', 'DOUBLE') AND isnan(TRY_CAST({0} AS DOUBLE)))",
        instant="epoch_us({0})",
        zoned="TIMESTAMPTZ {0}",
    ),
    # SQLite reads a misspelt "name" as a string, but refuses a misspelt `name`.
    "sqlite": _SQLite(
        quote="`",
        character="char({0})",
        double="CAST({0} AS REAL)",
        decimals=False,
        nan="absent",
        any_as_number="(CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS NUMERIC) END)",
        any_as_text="CAST({0} AS TEXT)",
        instant=f"datetime({_SQLITE_SECOND})",
        microseconds=f"(strftime('%s', {_SQLITE_SECOND}) * 1e6 + round(({_SQLITE_DIGITS}) * 1e6))",
        greatest="max",
    ),
    "postgres": Dialect(
        spliced=_CONTROL_OR_BACKSLASH,
        case_sensitive_names=True,
        double="{0}::float8",
        narrows=True,
        is_nan="{0} = 'NaN'::float8",
        is_not_nan="{0} <> 'NaN'::float8",
        any_is_nan="(pg_typeof({0}) IN ('float4', 'float8', 'numeric') AND {0}::text = 'NaN')",
        any_as_number="substring({0}::text FROM '^-?[0-9]+[.]?[0-9]*$')::float8",
        any_as_text="{0}::text",
        instant="extract(epoch FROM {0})",
        microseconds="(extract(epoch FROM {0}) * 1000000)::float8",
        zoned="TIMESTAMPTZ {0}",
    ),
    "mysql": _MySQL(
        quote="`",
        spliced=_CONTROL_OR_BACKSLASH,
        character="CONVERT(CHAR({0} USING utf32) USING utf8mb4)",
        nan="absent",
        any_as_number="CAST(REGEXP_SUBSTR(CAST({0} AS CHAR), '^-?[0-9]+[.]?[0-9]*$') AS DOUBLE)",
        any_as_text="CAST({0} AS CHAR) COLLATE utf8mb4_0900_bin",
        text="CAST({0} AS CHAR) COLLATE utf8mb4_0900_bin",
        microseconds="CAST(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0}) AS DOUBLE)",
    ),
    "spark": Dialect(
        quote="`",
        apostrophe=r"\'",
        spliced=rf"{_CONTROL_OR_BACKSLASH}|\$(?=\{{)",
        narrows=True,
        any_is_nan="(typeof({0}) IN ('float', 'double') AND CAST({0} AS STRING) = 'NaN')",
        naive="TIMESTAMP_NTZ {0}",
        microseconds="CAST(unix_micros(CAST({0} AS TIMESTAMP)) AS DOUBLE)",
        floor="CAST(floor({0}) AS DOUBLE)",
    ),
    "bigquery": _BigQuery(
        quote="`",
        apostrophe=r"\'",
        spliced=_CONTROL_OR_BACKSLASH,
        double="CAST({0} AS FLOAT64)",
        decimals=False,
        nan="unordered",
        is_nan="IS_NAN({0})",
        is_not_nan="NOT IS_NAN({0})",
        any_is_nan="{0} <> {0}",
        any_as_number="SAFE_CAST(CAST({0} AS STRING) AS FLOAT64)",
        instant="CAST({0} AS TIMESTAMP)",
        microseconds="CAST(UNIX_MICROS(CAST({0} AS TIMESTAMP)) AS FLOAT64)",
        partition="TO_JSON_STRING({0})",  # it refuses FLOAT64
        naive="{0}",
        zoned="{0}",
    ),
    "snowflake": Dialect(
        spliced=_CONTROL_OR_BACKSLASH,
        case_sensitive_names=True,
        double="{0}::DOUBLE",
        is_nan="{0}::DOUBLE = 'NaN'::DOUBLE",
        is_not_nan="{0}::DOUBLE <> 'NaN'::DOUBLE",
        any_is_nan="(TYPEOF({0}::VARIANT) = 'DOUBLE' AND {0}::VARCHAR = 'NaN')",
        instant=_SNOWFLAKE_INSTANT,
        microseconds=f"{_SNOWFLAKE_INSTANT}::DOUBLE",
        naive="{0}::TIMESTAMP_NTZ",
        zoned="{0}::TIMESTAMPTZ",
    ),
}


def reads_as_date(text: str) -> bool:
    """Whether `text`, as a plain literal, is taken for a date, since analysts write dates so."""
    return re.fullmatch(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d[\d:.+-]*(Z| ?UTC)?)?", text) is not None


def has_offset(value: object) -> bool:
    """Whether this is the text of a moment in a zone other than UTC."""
    found = reads_as_date(str(value)) and re.search(r":\d\d(?:\.\d+)?[+-]([\d:]+)$", str(value))
    return bool(found and found[1].strip("0:"))


def dialect_name(name: str) -> str:
    """`name` as `DIALECTS` and sqlglot know it."""
    folded = name.lower().replace("postgresql", "postgres")
    if folded not in DIALECTS:
        raise InputError(f"{unknown('SQL dialect', name, DIALECTS)} Use one of: {', '.join(DIALECTS)}.")
    return folded


def get_dialect(name: str) -> Dialect:
    return DIALECTS[dialect_name(name)]


def _digits(value: float) -> int:
    return len(Decimal(repr(float(value))).as_tuple().digits)
