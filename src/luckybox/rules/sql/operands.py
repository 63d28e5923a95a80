"""The two sides of a SQL comparison: a column, perhaps wrapped, and a constant."""

import math
import operator
import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from typing import Any

from sqlglot import exp, parse_one

from luckybox.errors import InputError
from luckybox.rules.sql.columns import Columns
from luckybox.rules.sql.dialects import DIALECTS, SNOWFLAKE_EPOCH, SQLITE_FRACTION, has_offset, reads_as_date
from luckybox.table import Level
from luckybox.table.expressions import MOMENT_TYPES, bare, drops_time, short_sql

Constant = Level | datetime | None

_ARITHMETIC: dict[type, Any] = {exp.Add: operator.add, exp.Sub: operator.sub, exp.Mul: operator.mul}
_TYPE = exp.DataType.Type
_NAIVE = {_TYPE.DATETIME, _TYPE.TIMESTAMP, _TYPE.TIMESTAMPNTZ}
_TEXTS = {*exp.DataType.TEXT_TYPES, _TYPE.BPCHAR}
_WRAPPERS = ("double", "text", "instant", "any_as_number", "any_as_text")
_SQLITE_PAIR = ["instant", "fraction"]


@dataclass(frozen=True)
class Subject:
    """The column side of a comparison."""

    column: str
    dated: bool = False
    by_day: bool = False
    """Whether the time of day has been dropped."""
    if_missing: Constant = None
    """What COALESCE puts in place of NULL."""
    wrapped: bool = False
    """Whether the SQL says what it holds, by a cast or a formula."""


def inexpressible(node: exp.Expr, reason: str) -> InputError:
    return InputError(f"A box cannot express {short_sql(node)}: {reason}.")


class Operands:
    """Reads operands as parsed in one dialect, seeing through what any of our exports wraps them in."""

    def __init__(self, dialect: str, columns: Columns) -> None:
        self._dialect, self._columns = dialect, columns
        self._idioms = _idioms(dialect)
        self._exact = Decimal if DIALECTS[dialect].decimals else float
        self._doubles = {_TYPE.DOUBLE, _TYPE.FLOAT} if dialect == "sqlite" else {_TYPE.DOUBLE}

    def idiom(self, node: exp.Expr) -> tuple[str, exp.Expr] | tuple[None, None]:
        """Which template of `Dialect` `node` is, and the column or typed literal that fills it in."""
        fillings: list[exp.Expr] = []
        if type(node) in self._idioms:
            role = self._idioms[type(node)].get(_shape(node, fillings))
            if role and len({each.name for each in fillings}) == 1:
                return role, fillings[0]
        return None, None

    def subject(self, node: exp.Expr) -> Subject:
        node = bare(node)
        if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
            return Subject(node.name)
        role, filling = self.idiom(node)
        if role in _WRAPPERS and isinstance(filling, exp.Column):
            return Subject(filling.name, dated=role == "instant", wrapped=True)
        if isinstance(node, exp.Tuple) and [self.idiom(each)[0] for each in node.expressions] == _SQLITE_PAIR:
            return self.subject(node.expressions[0])
        if isinstance(node, exp.Coalesce) and len(node.expressions) == 1:
            inner = self.subject(node.this)
            if inner.if_missing is None and not inner.by_day:
                return replace(inner, if_missing=self.constant(node.expressions[0]))
        if (drops_time(node) or _casts_to_moment(node)) and isinstance(bare(node.this), exp.Column):
            return Subject(bare(node.this).name, dated=True, by_day=drops_time(node), wrapped=True)
        if self._keeps_value(node) and isinstance(column := bare(node.this), exp.Column):
            return Subject(column.name, wrapped=True)
        return Subject(self._columns.formula(node), wrapped=True)

    def _keeps_value(self, node: exp.Expr) -> bool:
        """The casts that PostgreSQL prints in a view, and MySQL's ways to heed letter case."""
        if isinstance(node, exp.Collate):
            return self._dialect == "mysql" and node.expression.name.lower().endswith("_bin")
        kept = {"postgres": [_TYPE.DECIMAL], "mysql": [_TYPE.BINARY]}.get(self._dialect, [])
        return (
            isinstance(node, exp.Cast)
            and not node.to.expressions
            and node.to.this in {*kept, *self._doubles, _TYPE.TEXT, _TYPE.VARCHAR}
        )

    def items(self, node: exp.Expr) -> list[exp.Expr]:
        """Those of the array in `= ANY (...)` or `<> ALL (...)`."""
        node = bare(node)
        if isinstance(node, exp.Cast) and node.to.this == _TYPE.ARRAY:
            return [
                exp.Cast(this=each.copy(), to=node.to.expressions[0].copy()) for each in self.items(node.this)
            ]
        if isinstance(node, exp.Array) and node.expressions:
            return node.expressions
        if node.is_string and re.fullmatch(r"\{[\w.-]+(,[\w.-]+)*\}", node.name):
            words = node.name[1:-1].split(",")
            return [exp.Null() if word.upper() == "NULL" else exp.Literal.string(word) for word in words]
        raise inexpressible(node, "list the values as IN ('a', 'b')")

    def constant(self, node: exp.Expr) -> Constant:
        node = bare(node)
        if isinstance(node, exp.Literal):
            return node.this if node.is_string else number(node.this, node)
        if isinstance(node, exp.Boolean | exp.Null):
            return node.to_py()
        if isinstance(node, exp.RawString | exp.National):
            return node.name
        if isinstance(node, exp.ByteString) and self._dialect in ("postgres", "duckdb"):  # E'a\tb'
            if not node.name.isascii() and re.search(r"[\x80-\xff]", node.name):
                raise inexpressible(node, "an escape may stand for a byte, so write it without the E")
            return node.name
        if isinstance(node, exp.Cast):
            return self._cast(node)
        if isinstance(node, exp.Neg | exp.Add | exp.Sub | exp.Mul):
            return self._arithmetic(node)
        if isinstance(node, exp.DPipe | exp.Concat | exp.Chr):
            return self._text(node)
        return self._moment(node)

    def _arithmetic(self, node: exp.Expr) -> Constant:
        values: list[Any] = [self.constant(each) for each in node.iter_expressions()]
        if not all(type(value) in (int, float) for value in values):
            raise inexpressible(node, "write its value instead")
        if isinstance(node, exp.Neg):
            return -values[0]
        return number(str(_ARITHMETIC[type(node)](*(self._exact(repr(value)) for value in values))), node)

    def _text(self, node: exp.Expr) -> str:
        parts = node.flatten(unnest=False) if isinstance(node, exp.DPipe) else node.expressions
        values: list[Any] = [self.constant(each) for each in parts]
        with suppress(TypeError, ValueError, OverflowError):
            return "".join(map(chr, values) if isinstance(node, exp.Chr) else values)
        raise inexpressible(node, "write its value instead")

    def _cast(self, node: exp.Cast) -> Constant:
        value, to = self.constant(node.this), node.to
        if value is None:
            return None
        is_naive = to.this in {*_NAIVE, _TYPE.DATE} and self._dialect not in ("mysql", "bigquery")
        if is_naive and has_offset(value):
            raise inexpressible(node, "engines ignore or apply this offset, so write TIMESTAMPTZ")
        if _casts_to_moment(node):
            return moment(value, node)
        if to.this == _TYPE.DATE:
            return _day(value, node)
        is_exact = to.this == _TYPE.DECIMAL and self._dialect == "postgres" and not to.expressions
        if to.this in self._doubles or is_exact:
            return number(str(value), node)
        if to.this in exp.DataType.INTEGER_TYPES and re.fullmatch(r"-?\d+", str(value)):
            return int(str(value))
        unchanged = {*_TEXTS, _TYPE.CHARACTER_SET, *([_TYPE.BINARY] if self._dialect == "mysql" else [])}
        if isinstance(value, str) and to.this in unchanged and not to.expressions:
            return value
        raise inexpressible(node, "write its value instead")

    def _moment(self, node: exp.Expr) -> datetime:
        parts = list(node.iter_expressions())
        if isinstance(node, exp.Tuple) and len(parts) == 2:  # SQLite's seconds and their fraction
            whole, fraction = map(self.constant, parts)
            if isinstance(whole, datetime) and isinstance(fraction, int | float) and 0 <= fraction < 1:
                return whole + timedelta(seconds=fraction)
        if drops_time(node):
            return _day(self.constant(node.this), node)
        role, filling = self.idiom(node)
        if role == "instant" and filling:
            return moment(self.constant(filling), node)
        is_call = isinstance(node, exp.Datetime | exp.Timestamp) or node.name.lower() == "datetime"
        if is_call and len(parts) == 1:
            return moment(self.constant(parts[0]), node)
        raise inexpressible(node, "a column must be compared with a fixed number, text or date")


def number(text: str, node: exp.Expr) -> int | float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return int(text) if re.fullmatch(r"-?\d+", text) else value
    raise inexpressible(node, "an edge is a finite number or a date such as '2024-01-31'")


def moment(value: Constant, node: exp.Expr) -> datetime:
    if isinstance(value, datetime):
        return value
    if reads_as_date(str(value)):
        with suppress(ValueError, OverflowError):
            parsed = datetime.fromisoformat(re.sub(r" ?UTC$", "Z", str(value)))
            return parsed.astimezone(UTC) if parsed.tzinfo else parsed
    raise inexpressible(node, "write a date as '2024-01-31' or '2024-01-31 18:30:00+01:00'")


def _day(value: Constant, node: exp.Expr) -> datetime:
    return datetime.combine(moment(value, node).date(), time())


def _casts_to_moment(node: exp.Expr) -> bool:
    return isinstance(node, exp.Cast) and node.to.this in MOMENT_TYPES and not node.to.expressions


def _shape(node: Any, fillings: list[exp.Expr], depth: int = 8) -> Any:
    """The top of a tree, less its columns and date literals, which are added to `fillings`."""
    if isinstance(node, list):
        return tuple(_shape(each, fillings, depth) for each in node)
    if not isinstance(node, exp.Expr):
        return node
    if isinstance(node, exp.Column) or (_casts_to_moment(node) and node.this.is_string):
        fillings.append(node)
        return exp.Column
    parts = ((key, _shape(each, fillings, depth - 1)) for key, each in node.args.items() if each and depth)
    return type(node), frozenset(parts)


@cache
def _idioms(dialect: str) -> dict[type, dict[Hashable, str]]:
    """DuckDB, the default, can also read the other dialects that quote names as it does."""
    kin = [each for each in DIALECTS.values() if each.quote == '"'] if dialect == "duckdb" else []
    roles = (*_WRAPPERS, "is_nan", "is_not_nan", "any_is_nan")
    templates = {getattr(each, role): role for each in (*kin, DIALECTS[dialect]) for role in roles}
    idioms: dict[type, dict[Hashable, str]] = {}
    templates[SQLITE_FRACTION] = "fraction"
    if dialect in ("duckdb", "snowflake"):
        templates[SNOWFLAKE_EPOCH] = "instant"
    for template, role in templates.items():
        if template not in ("", "{0}"):
            node = bare(parse_one(template.format("x"), dialect=dialect))
            idioms.setdefault(type(node), {})[_shape(node, [])] = role
    return idioms
