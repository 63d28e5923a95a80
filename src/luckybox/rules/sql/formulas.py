"""Formulas as SQL. Each carries its definition in a comment, for a reviewer and for reading it back."""

import re
from contextlib import suppress
from urllib.parse import unquote

from luckybox.errors import InputError
from luckybox.rules.sql.dialects import Dialect
from luckybox.table.arithmetic import compute
from luckybox.table.columns import Kind
from luckybox.table.formula import Formula

# What could end or nest a comment, or mean something to a client, is percent-encoded.
_UNSAFE = re.compile(r"[^\w +\-*/().,:<>=\"]|(?<=/)\*|(?<=\*)/|(?<=-)-")


def formula_sql(formula: Formula, dialect: Dialect) -> str:
    """NULL wherever the formula is missing, and never NaN, infinite or an error."""
    steps = _InSQL(dialect)
    guards = [steps.guard(name, formula) for name in formula.inputs]
    value = compute(formula.tree, steps)
    name = "" if formula.name == formula.expression else _escaped(formula.name).replace("=", "%3D") + " "
    note = f"{name}= {_escaped(formula.expression)}"
    return f"CASE WHEN {' AND '.join(filter(None, guards)) or 'TRUE'} THEN {value} END /* {note} */"


def formula_in(comment: str) -> Formula | None:
    """The formula that a comment of `formula_sql` defines."""
    name, _, expression = comment[1:-1].partition("= ")
    with suppress(InputError):
        return Formula.parse(unquote(name[:-1] or expression), unquote(expression))
    return None


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), text)


class _InSQL:
    """`Arithmetic` as text. Every step is in brackets, so that none is reordered."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect

    def guard(self, name: str, formula: Formula) -> str:
        dialect, kind = self._dialect, formula.kinds[name]
        if kind is None and dialect.nan != "absent":
            return f"NOT {dialect.any_is_nan.format(dialect.name(name))}"
        if kind != "numbers":
            return ""
        size, (least, most) = f"abs({self.number(name)})", formula.sizes[name]
        return f"({size} BETWEEN {least:g} AND {most:g} OR {size} = 0)" if least else f"{size} <= {most:g}"

    def number(self, name: str) -> str:
        return self._dialect.double.format(self._dialect.name(name))

    def microseconds(self, name: str) -> str:
        return self._dialect.microseconds.format(self._dialect.name(name))

    def constant(self, value: float) -> str:
        literal = self._dialect.real(value).removesuffix(".0")
        return f"({literal})" if literal.startswith("-") else literal

    def combine(self, op: str, left: str, right: str) -> str:
        return f"({left} {op} {right})"

    def divide(self, left: str, right: str) -> str:
        return f"({left} / NULLIF({right}, 0))"

    def divide_by(self, left: str, constant: float) -> str:
        return f"({left} / {self.constant(constant)})"

    def call(self, function: str, value: str) -> str:
        if function == "ln":
            return f"ln(NULLIF({self._dialect.greatest}({value}, 0), 0))"
        return self._dialect.floor.format(value) if function == "floor" else f"abs({value})"

    def compare_cells(self, op: str, left: str, right: str, kind: Kind | None) -> str:
        template = self._dialect.text if kind == "text" else "{0}"
        return self.combine(op, *(template.format(self._dialect.name(name)) for name in (left, right)))
