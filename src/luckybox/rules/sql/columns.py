"""What the SQL being read asks of columns: the formulas on them, and what it takes them to hold."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import numpy as np
from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from luckybox.errors import InputError
from luckybox.rules.condition import Op, format_value
from luckybox.rules.matching import About, Assumption, plain_number
from luckybox.rules.sql.dialects import DIALECTS, has_offset, reads_as_date
from luckybox.rules.sql.formulas import formula_in, formula_sql
from luckybox.table.arrays import LONG
from luckybox.table.columns import Level
from luckybox.table.expressions import TreeReader, bare, expression_text, leaf, short_sql
from luckybox.table.formula import Formula
from luckybox.table.markers import number_in

_KEEP_WHOLE = (exp.Paren, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg, exp.Abs, exp.Nullif)


class Columns:
    """Gathers them for one rule. `matching` settles the assumptions once there is a table."""

    def __init__(self, dialect: str, rule: exp.Expr) -> None:
        self._dialect = dialect
        self.formulas: dict[str, Formula] = {}
        self._assumed: dict[Assumption, None] = {}
        self._numeric: set[str] = set()
        self._names: set[str] = set()
        for cast in rule.find_all(exp.Cast):
            self._note_cast(cast)
        for column in rule.find_all(exp.Column):
            self._names.add(column.name)
            if not (DIALECTS[dialect].case_sensitive_names and column.this.args.get("quoted")):
                self.assume("name", [column.name])
            if column.table:
                self.assume("qualifier", [column.name], ".".join(part.name for part in column.parts[:-1]))

    @property
    def assumptions(self) -> tuple[Assumption, ...]:
        """Boxes that no row could pass are dropped unseen, so text cannot later be mixed with numbers."""
        return tuple(
            replace(each, about="text")
            if each.about == "quotes" and each.columns[0] in self._numeric
            else each
            for each in self._assumed
        )

    def assume(self, about: About, columns: Iterable[str], text: str = "") -> None:
        self._assumed[Assumption(about, tuple(dict.fromkeys(columns)), text)] = None

    def may_be_text(self, node: exp.Expr) -> bool:
        """Whether this is a name in "double quotes", which people also put around text."""
        return DIALECTS[self._dialect].quote == '"' and bool(node.this.args.get("quoted"))

    def note_test(self, column: str, op: Op, value: Level | datetime | None, node: exp.Expr) -> None:
        """Note what could make an engine pick other rows, where a bare `column` meets a constant."""
        if isinstance(value, str) and reads_as_date(value) and (node.is_string or op != "in"):
            self._note_date(column, op, value)
        elif isinstance(value, str) and op == "in":
            if (number := plain_number(value)) is not None:
                self.assume("quotes", [column])
                self._note_number(column, op, number, node)
            if self._dialect == "mysql" and node.find(exp.Cast) is None:
                self.assume("case", [column], value)
        elif isinstance(value, str):
            self._numeric.add(column)
            self.assume("numbers", [column], value)
            self._note_number(column, op, number_in(value) or 0.0, node)
        elif isinstance(value, int | float):
            self._numeric.add(column)
            self._note_number(column, op, value, node)

    def _note_cast(self, cast: exp.Cast) -> None:
        if self._dialect == "sqlite" and cast.to.this in exp.DataType.TEMPORAL_TYPES:
            raise InputError(f"SQLite makes a number of {short_sql(cast)}; write date() or datetime().")
        if cast.to.is_type("decimal"):
            for column in cast.find_all(exp.Column):
                self.assume("digits", [column.name])

    def _note_date(self, column: str, op: Op, text: str) -> None:
        if has_offset(text) and self._dialect in ("mysql", "sqlite"):
            raise InputError(f"{self._dialect} may ignore the offset of '{text}'; write the moment in UTC.")
        if has_offset(text):
            self.assume("zone", [column], text)
        if self._dialect == "sqlite" and (len(text) > 10 or op not in ("<", ">=")):
            self.assume("spelling", [column], text)
        elif self._dialect != "mysql" and text[10:].strip(" T0:.+Z"):
            self.assume("time", [column], text)

    def _note_number(self, column: str, op: Op, value: float, node: exp.Expr) -> None:
        if self._dialect == "duckdb" and node.is_string and value % 1:
            self.assume("fraction", [column], format_value(value))
        if LONG <= abs(value) < 2**64:
            self.assume("long", [column], format_value(value))
        # DuckDB gives a decimal the column's type, and PostgreSQL does so to text and in a list.
        narrows = self._dialect == "duckdb" or (
            self._dialect == "postgres" and (node.is_string or op == "in")
        )
        if narrows and abs(value) < 1e38 and float(np.float32(value)) != value:
            self.assume("single", [column], format_value(value))

    def formula(self, node: exp.Expr, of_dates: bool = False) -> str:
        """The name of the derived column that `node` computes."""
        formula = self._exported(node) or self._written(bare(node), of_dates)
        for name in (formula.name, formula.expression, f"({formula.expression})"):
            named = replace(formula, name=name)
            if name not in self._names and self.formulas.setdefault(name, named) == named:
                if set(formula.kinds.values()) & {None, "numbers"} and not isinstance(node, exp.Case):
                    self.assume("kinds", formula.inputs, name)
                return name
        raise InputError(
            f"The SQL has both a column and a formula called {formula.name!r}; rename the column."
        )

    def _exported(self, node: exp.Expr) -> Formula | None:
        """The formula in the comment after `node`, provided that the SQL is still just what it exports."""
        if not isinstance(node, exp.Case):
            return None
        is_default = self._dialect == "duckdb"
        kin = [each for each in DIALECTS.values() if is_default and each.quote == '"']
        for formula in filter(None, map(formula_in, node.comments or ())):
            for dialect in (DIALECTS[self._dialect], *kin):
                if _parsed(formula_sql(formula, dialect), self._dialect) == node.sql(comments=False):
                    if None in formula.kinds.values():
                        self.assume("kinds", formula.inputs, formula.name)
                    return formula
        raise InputError(
            f"A box cannot express {short_sql(node)}: only an exported formula, unchanged and with its "
            "comment, may be a CASE; write it like amount / income."
        )

    def _written(self, node: exp.Expr, of_dates: bool) -> Formula:
        reader = TreeReader(self._dialect, lambda column: leaf(column.name, "dates" if of_dates else None))
        tree = reader.formula(node)
        formula = Formula(expression_text(tree, typed=False), tree)
        if not formula.inputs:
            raise InputError(f"A box cannot express {short_sql(node)}: it names no column.")
        if formula.kind == "booleans" and tree.parts[0] == tree.parts[1]:
            raise InputError(f"A box cannot express {short_sql(node)}: NaN and NULL are both missing here.")
        for division in node.find_all(exp.Div):
            if division.args.get("typed") and _may_be_whole(division):
                names = [column.name for column in division.find_all(exp.Column)]
                if not names:
                    raise InputError(f"{short_sql(division)} drops its remainder; write its value instead.")
                self.assume("division", names, short_sql(division.transform(_untyped)))
        if self._dialect == "mysql" and tree.op == "=" and all(part.op == "cell" for part in tree.parts):
            self.assume("case", formula.inputs)
        if self._dialect == "sqlite" and None in formula.kinds.values():
            self.assume("days", formula.inputs)
        if self._dialect in ("mysql", "sqlite"):  # these subtract the digits of dates
            for name in formula.sizes:
                self.assume("undated", [name])
        return formula


def _parsed(sql: str, dialect: str) -> str | None:
    with suppress(SqlglotError):
        return parse_one(sql, dialect=dialect).sql(comments=False)
    return None


def _untyped(node: exp.Expr) -> exp.Expr:
    if isinstance(node, exp.Div):
        node.set("typed", False)
        node.set("safe", False)
    return node


def _may_be_whole(node: exp.Expr) -> bool:
    if isinstance(node, _KEEP_WHOLE):
        return all(map(_may_be_whole, node.iter_expressions()))
    return (
        isinstance(node, exp.Column)
        or node.is_int
        or (isinstance(node, exp.Cast) and node.to.is_type("date"))
    )
