"""What a formula means, in steps that NumPy and every engine take to the same last bit.

All is float64. Engines disagree on overflow, so the sizes of inputs are limited until there can be none.
"""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from luckybox.errors import InputError
from luckybox.table.columns import Kind

Value = TypeVar("Value")

LEAVES: dict[str, Kind | None] = {"number": "numbers", "moment": "dates", "text": "text", "cell": None}
COMPARISONS: dict[str, Any] = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARISONS |= {"=": operator.eq, "<>": operator.ne}
LOGS = {"ln": 1e9, "log10": 434294481.9032518, "log2": 1442695040.8889635}
"""From a natural logarithm to billionths of each. The digits past those vary with the machine."""

_HOUR, _DAY = 3.6e9, 8.64e10
_FACTOR_DIGITS, _TERM_DIGITS, _FLOAT_DIGITS, _PRECISION = 38, 300, 307, 16


@dataclass(frozen=True)
class Node:
    """A column (an `op` in `LEAVES`, its name the `value`), a "constant", a "day" since 1970, or a step."""

    op: str
    parts: tuple["Node", ...] = ()
    value: str | float | None = None

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def is_moment(self) -> bool:
        return self.op in ("moment", "date", "day")


class Sizes(NamedTuple):
    """Of a number that is not 0."""

    least: float
    most: float


class Arithmetic(Protocol[Value]):
    """The steps in some language. Each gives a missing value for a missing one."""

    def number(self, name: str) -> Value: ...

    def microseconds(self, name: str) -> Value: ...

    def constant(self, value: float) -> Value: ...

    def combine(self, op: str, left: Value, right: Value) -> Value:
        """+, -, * or one of `COMPARISONS`."""

    def divide(self, left: Value, right: Value) -> Value:
        """Missing where `right` is 0."""

    def divide_by(self, left: Value, constant: float) -> Value: ...

    def call(self, function: str, value: Value) -> Value:
        """One of abs, floor and ln, which is missing unless `value` is above 0."""

    def compare_cells(self, op: str, left: str, right: str, kind: Kind | None) -> Value:
        """Two columns of text, or of one kind that is not known."""


def compute(node: Node, steps: Arithmetic[Value]) -> Value:
    """A moment is microseconds since 1970 in UTC, and the difference of two is in days."""
    op, value = node.op, node.value
    if isinstance(value, str):
        return steps.microseconds(value) if op == "moment" else steps.number(value)
    if value is not None:
        return steps.constant(value * _DAY if op == "day" else value)
    first, last = node.parts[0], node.parts[-1]
    if first.op in ("text", "cell"):
        return steps.compare_cells(op, str(first.value), str(last.value), LEAVES[first.op])
    left = compute(first, steps)
    if len(node.parts) == 1:
        return _function(op, left, steps)
    if op == "/" and isinstance(last.value, float):
        return steps.divide_by(left, last.value)
    right = compute(last, steps)
    result = steps.divide(left, right) if op == "/" else steps.combine(op, left, right)
    return steps.divide_by(result, _DAY) if op == "-" and first.is_moment else result


def _function(op: str, value: Value, steps: Arithmetic[Value]) -> Value:
    def apply(op: str, left: Value, constant: float) -> Value:
        return steps.combine(op, left, steps.constant(constant))

    def whole(left: Value, unit: float) -> Value:
        return steps.call("floor", steps.divide_by(left, unit))

    if op == "neg":
        return apply("*", value, -1.0)
    if op == "abs":
        return steps.call(op, value)
    if op in LOGS:
        billionths = apply("*", steps.call("ln", value), LOGS[op])
        return steps.divide_by(steps.call("floor", apply("+", billionths, 0.5)), 1e9)
    days = whole(value, _DAY)
    if op == "date":
        return apply("*", days, _DAY)
    if op == "hour":
        return steps.combine("-", whole(value, _HOUR), apply("*", days, 24.0))
    days = apply("+", days, 4.0 if op == "weekday" else 3.0)  # 1970 began on a Thursday
    weekday = steps.combine("-", days, apply("*", whole(days, 7.0), 7.0))
    return weekday if op == "weekday" else apply("+", weekday, 1.0)


def allowed_sizes(tree: Node) -> dict[str, Sizes]:
    """For each column of numbers: narrow where it is multiplied or divided, and else all but infinite."""
    factors = set(_factors(tree, False))
    narrow, wide = Sizes(float(f"1e-{_FACTOR_DIGITS}"), float(f"1e{_FACTOR_DIGITS}")), Sizes(0.0, 1e300)
    names = (str(node.value) for node in tree.walk() if node.op == "number")
    return {name: narrow if name in factors else wide for name in names}


def check_range(tree: Node) -> None:
    """Refuse a formula that could overflow or underflow on inputs of the allowed sizes."""
    for node in tree.walk():
        least, most, _ = _digits(node)
        if most > (_TERM_DIGITS if node.op == "constant" else _FLOAT_DIGITS) or (
            node.op in ("*", "/") and least < -_FLOAT_DIGITS
        ):
            raise InputError(
                "The formula could leave the range of float64; use fewer factors or milder constants, "
                "or add logarithms."
            )


def _factors(node: Node, is_factor: bool) -> Iterator[str]:
    if node.op == "number" and is_factor:
        yield str(node.value)
    for part in node.parts:
        yield from _factors(part, node.op in ("*", "/") or (is_factor and node.op not in LOGS))


def _digits(node: Node) -> tuple[float, float, float]:
    """The log10 of the least and the most that it can be, 0 aside, and of the step between its values."""
    least: float = -_FACTOR_DIGITS
    most: float = _FACTOR_DIGITS
    if node.op in ("neg", "abs"):
        return _digits(node.parts[0])
    if node.op == "constant":
        least = most = math.log10(abs(float(node.value or 1)))
    elif node.op in ("+", "-", "*", "/") and not node.parts[0].is_moment:
        (low, high, step), (other_low, other_high, other_step) = map(_digits, node.parts)
        if node.op in "+-":  # a sum can cancel down to the finer of the two steps
            return min(step, other_step), max(high, other_high) + math.log10(2), min(step, other_step)
        least, most = (
            (low + other_low, high + other_high) if node.op == "*" else (low - other_high, high - other_low)
        )
    elif node.op != "number":  # a logarithm, or days
        least, most = -11, 9
    return least, most, least - _PRECISION
