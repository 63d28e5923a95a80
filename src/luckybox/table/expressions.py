"""A formula's tree from SQL, and back to the text that a rule file keeps."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta

from sqlglot import Dialect, ErrorLevel, exp
from sqlglot.errors import SqlglotError

from luckybox.errors import InputError
from luckybox.table.arithmetic import COMPARISONS, LEAVES, Node, check_range
from luckybox.table.columns import Kind, Table
from luckybox.table.formula import Formula, kind_of
from luckybox.table.target import find_column

MAX_PARTS = 100

_TYPE = exp.DataType.Type
MOMENT_TYPES = {_TYPE.DATETIME, _TYPE.TIMESTAMP, _TYPE.TIMESTAMPNTZ, _TYPE.TIMESTAMPTZ, _TYPE.TIMESTAMPLTZ}
SIGNS: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.SafeDivide: "/"}
SIGNS |= {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=", exp.EQ: "=", exp.NEQ: "<>"}

_LEAF_OF = {kind: op for op, kind in LEAVES.items()} | {"booleans": "cell"}
_CAST_OF = {"number": "DOUBLE", "moment": "TIMESTAMP", "text": "TEXT"}
_BINDING = dict.fromkeys(COMPARISONS, 0) | {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3}
_DATE_PARTS = {"hour": "hour", "dow": "weekday", "weekday": "weekday", "isodow": "isodow"}
_EPOCH = date(1970, 1, 1)
_ONE = Node("constant", value=1.0)
_OFFER = "a formula has only + - * /, abs, ln, log10, log2, hour, weekday, isodow, date and one comparison"


def parse_expression(text: str, names: Table | Collection[str] | None, known: Mapping[str, Node]) -> Node:
    def column(node: exp.Column) -> Node:
        if node.table:
            raise _refusal(node, 'put a name that has a dot in "double quotes"')
        if names is None:
            return known.get(node.name) or leaf(node.name, None)
        name = find_column(
            node.name, dict.fromkeys([*(names.names if isinstance(names, Table) else names), *known])
        )
        if name in known:
            return known[name]
        is_typed = isinstance(names, Table) and not (len(names[name]) and names[name].missing().all())
        return leaf(name, kind_of(names[name]) if isinstance(names, Table) and is_typed else None)

    try:
        duckdb = Dialect.get_or_raise("duckdb")
        sql = f"SELECT ({text}\n)"  # after SELECT, a column called `load` does not start a statement
        (query,) = duckdb.parser(max_nodes=20 * MAX_PARTS).parse(duckdb.tokenize(sql), sql)
        assert query is not None
        (node,) = query.iter_expressions()
        return TreeReader("duckdb", column).formula(node)
    except InputError:
        raise
    except (SqlglotError, ValueError, RecursionError):
        raise InputError(
            f"Cannot read the formula {text[:80]!r}; write it like amount / income, "
            'with "double quotes" around a name that has spaces.'
        ) from None


def leaf(name: str, kind: Kind | None) -> Node:
    return Node(_LEAF_OF[kind], value=name)


def bare(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def short_sql(node: exp.Expr) -> str:
    text = " ".join(node.sql(comments=False, unsupported_level=ErrorLevel.IGNORE).split())
    return text if len(text) <= 80 else text[:77] + "..."


def drops_time(node: exp.Expr) -> bool:
    if isinstance(node, exp.Cast):
        return node.to.this == _TYPE.DATE
    return isinstance(node, exp.Date | exp.TsOrDsToDate) and len(list(node.iter_expressions())) == 1


class TreeReader:
    """Reads SQL that was parsed in `dialect`. A column of unknown kind takes the one that its place needs."""

    def __init__(self, dialect: str, column: Callable[[exp.Column], Node]) -> None:
        self._dialect, self._column = dialect, column

    def formula(self, node: exp.Expr) -> Node:
        node = bare(node)
        op = SIGNS.get(type(node), "")
        tree = self._comparison(op, node) if op in COMPARISONS else self._number(node)
        parts = list(tree.walk())
        leaves = {(each.value, each.op) for each in parts if each.op in LEAVES}
        if len(leaves) > len(dict(leaves)):
            raise _refusal(node, "it takes one column for both numbers and dates")
        if len(parts) > MAX_PARTS:
            raise _refusal(node, f"it has over {MAX_PARTS} parts, which is the limit")
        check_range(tree)
        return tree

    def _comparison(self, op: str, node: exp.Expr) -> Node:
        sides = self._read(node.this), self._read(node.expression)
        if any(each.is_moment for each in sides):
            kind = "moment"
        elif any(each.op == "text" for each in sides):
            kind = "text"
        else:
            kind = "cell" if all(each.op == "cell" for each in sides) else "number"
        if kind == "text" and op not in ("=", "<>"):
            raise _refusal(node, "engines order text differently, so compare it with = or <>")
        if not any(each.op in LEAVES for side in sides for each in side.walk()):
            raise _refusal(node, "it names no column")
        return Node(op, (_as(kind, sides[0], node.this), _as(kind, sides[1], node.expression)))

    def _number(self, node: exp.Expr) -> Node:
        return _as("number", self._read(node), node)

    def _moment(self, node: exp.Expr) -> Node:
        if (node := bare(node)).is_string:
            with suppress(ValueError):
                return Node("day", value=float((date.fromisoformat(node.name) - _EPOCH).days))
            raise _refusal(node, "write a day as DATE '2024-01-31'")
        return _as("moment", self._read(node), node)

    def _read(self, node: exp.Expr) -> Node:
        match node := bare(node):
            case exp.Column(this=exp.Identifier()):
                tree = self._column(node)
                if tree.op in COMPARISONS:
                    raise _refusal(node, "a comparison must be the whole formula")
                return tree
            case exp.Literal(is_string=False):
                return _constant(float(node.this), node)
            case exp.Add() | exp.Sub() | exp.Mul() | exp.Div() | exp.SafeDivide():
                return self._arithmetic(SIGNS[type(node)], node)
            case exp.Neg() | exp.Abs():
                return _step(node.key, node, self._number(node.this))
            case exp.Ln() | exp.Log():
                return self._logarithm(node)
            case exp.DateDiff() if node.text("unit").lower() in ("", "day"):
                return Node("-", (_day_of(self._moment(node.this)), _day_of(self._moment(node.expression))))
            case exp.Cast() if not drops_time(node):
                return self._cast(node)
        return _day_of(self._moment(node.this)) if drops_time(node) else self._date_part(node)

    def _arithmetic(self, op: str, node: exp.Expr) -> Node:
        second = bare(node.expression)
        if op == "/" and isinstance(second, exp.Nullif) and self._read(second.expression).value == 0:
            second = second.this  # a division by zero is missing anyway
        left, right = self._read(node.this), self._read(second)
        kind = "moment" if op == "-" and (left.is_moment or right.is_moment) else "number"
        if kind == "moment" and self._dialect in ("mysql", "sqlite"):
            raise _refusal(node, f"{self._dialect} does not subtract dates so")
        if op == "/" and right.value == 0:
            raise _refusal(node, "it divides by zero")
        return _step(op, node, _as(kind, left, node.this), _as(kind, right, second))

    def _logarithm(self, node: exp.Expr) -> Node:
        if node.expression is None:
            return _step("ln" if isinstance(node, exp.Ln) else "log10", node, self._number(node.this))
        base = self._read(node.this).value
        if base not in (2, 10):
            raise _refusal(node, "the base of a logarithm is 2, 10 or e")
        return _step("log2" if base == 2 else "log10", node, self._number(node.expression))

    def _cast(self, node: exp.Cast) -> Node:
        to = node.to.this
        is_double = to == _TYPE.DOUBLE or (to == _TYPE.FLOAT and self._dialect == "sqlite")
        if not node.to.expressions:
            if is_double or (to == _TYPE.DECIMAL and self._dialect == "postgres"):
                inner = bare(node.this)  # PostgreSQL prints a constant as '0.4'::double precision
                with suppress(ValueError):
                    return _constant(float(inner.name), node) if inner.is_string else self._number(inner)
            if to in MOMENT_TYPES:
                return self._moment(node.this)
            if to in (_TYPE.TEXT, _TYPE.VARCHAR):
                return _as("text", self._read(node.this), node)
        raise _refusal(node, "a formula casts only to DOUBLE, TIMESTAMP, DATE and TEXT")

    def _date_part(self, node: exp.Expr) -> Node:
        part, shift = "", ""
        match node:
            case exp.Hour() | exp.DayOfWeekIso():
                part, moment = "hour" if isinstance(node, exp.Hour) else "isodow", node.this
            case exp.DayOfWeek():
                part, moment, shift = "weekday", node.this, "" if node.args.get("zero_based") else "+"
            case exp.Extract():
                part, moment = _DATE_PARTS.get(node.this.name.lower(), ""), node.expression
            case exp.Anonymous(expressions=[unit, moment]) if node.name.lower() == "date_part":
                part = _DATE_PARTS.get(unit.name.lower(), "")
            case exp.Anonymous(expressions=[moment]) if node.name.lower() == "weekday":
                part, shift = "isodow", "-"  # MySQL and Spark count from Monday as 0
        if not part:
            raise _refusal(node, _OFFER)
        tree = _step(part, node, self._moment(moment))
        return Node(shift, (tree, _ONE)) if shift else tree


def _as(kind: str, tree: Node, node: exp.Expr) -> Node:
    if tree.op == "cell":
        return replace(tree, op=kind)
    held = "moment" if tree.is_moment else "text" if tree.op == "text" else "number"
    if held != kind:
        raise _refusal(
            node, f"it holds {LEAVES[held]}, where {LEAVES[kind]} are needed".replace("text are", "text is")
        )
    return tree


def _step(op: str, node: exp.Expr, *parts: Node) -> Node:
    """A step on constants is taken at once, since engines would take it in decimals."""
    tree = Node(op, parts)
    if any(each.parts or each.op in LEAVES for each in parts):
        return tree
    return _constant(float(Formula("", tree).evaluate(Table([], 1))[0].values[0]), node)  # type: ignore[union-attr]


def _constant(value: float, node: exp.Expr) -> Node:
    if not math.isfinite(value):
        raise _refusal(node, "it is no finite number")
    return Node("constant", value=value + 0.0)


def _day_of(moment: Node) -> Node:
    return Node("date", (moment,)) if moment.op == "moment" else moment


def _refusal(node: exp.Expr, reason: str) -> InputError:
    return InputError(f"Cannot compute {short_sql(node)}: {reason}.")


def expression_text(node: Node, typed: bool = True, is_plain: bool = True) -> str:
    """If `typed`, a column is cast wherever its place does not make its kind `is_plain`."""
    op, parts = node.op, node.parts
    if isinstance(node.value, str):
        return _name(node.value) + (f"::{_CAST_OF[op]}" if typed and not is_plain and op != "cell" else "")
    if node.value is not None:
        return (
            f"DATE '{_EPOCH + timedelta(node.value)}'" if op == "day" else repr(node.value).removesuffix(".0")
        )
    if op not in _BINDING:
        return f"{op}({expression_text(parts[0], typed)})"
    is_open = all(each.op in LEAVES for each in parts) and (op in COMPARISONS or parts[0].is_moment)
    texts = []
    for place, part in enumerate(parts):
        text = expression_text(part, typed, not is_open)
        is_loose = _BINDING.get(part.op, 9) < _BINDING[op] + (place or op == "neg")
        texts.append(f"({text})" if is_loose else text)
    return f"-{texts[0]}" if op == "neg" else f" {op} ".join(texts)


def _name(name: str) -> str:
    duckdb = Dialect.get_or_raise("duckdb")
    words = (duckdb.tokenizer_class.KEYWORDS, duckdb.parser_class.NO_PAREN_FUNCTION_PARSERS)
    if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and not any(name.upper() in each for each in words):
        return name
    return '"' + name.replace('"', '""') + '"'
