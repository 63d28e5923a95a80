"""Python source text, made by doing to a stand-in what would be done to the real object.

So an export is written once, as code, and its printed form cannot drift from it. Users' text enters
only through `repr`, and so stays text.
"""

from collections.abc import Callable
from typing import Any

_STARTS_A_LINE = ("when", "otherwise")


def _operator(symbol: str) -> Callable[["Code", Any], "Code"]:
    def apply(left: "Code", right: Any) -> "Code":
        # A run of one operator needs no inner brackets: a & b & c.
        first = left._text if symbol in "&|" and left._symbol == symbol else _operand(left)
        return Code(f"{first} {symbol} {_operand(right)}", symbol)

    return apply


def _reflected(symbol: str) -> Callable[["Code", Any], "Code"]:
    return lambda right, left: Code(f"{left!r} {symbol} {_operand(right)}", symbol)


class Code:
    """
    >>> df = Code("df")
    >>> (df["a"].abs() > 2) & ~df["it's"].isin([1, 2])
    (df['a'].abs() > 2) & ~df["it's"].isin([1, 2])
    """

    def __init__(self, text: str, symbol: str = "") -> None:
        self._text, self._symbol = text, symbol

    def __repr__(self) -> str:
        return self._text

    def __getattr__(self, name: str) -> "Code":
        if name in _STARTS_A_LINE and self._text.endswith(")") and not self._symbol:
            return Code(f"{self}\n    .{name}")
        return Code(f"({self}).{name}" if self._symbol else f"{self}.{name}")

    def __getitem__(self, key: Any) -> "Code":
        return Code(f"{self}[{key!r}]")

    def __call__(self, *arguments: Any, **options: Any) -> "Code":
        written = [*map(_argument, arguments), *(f"{key}={value!r}" for key, value in options.items())]
        return Code(f"{self}({', '.join(written)})")

    def __invert__(self) -> "Code":
        return Code(f"~{_operand(self)}", "~")

    __lt__, __le__, __gt__, __ge__ = map(_operator, ["<", "<=", ">", ">="])
    __and__, __or__, __add__, __sub__, __mul__, __truediv__ = map(_operator, "&|+-*/")
    __radd__, __rsub__, __rmul__, __rtruediv__ = map(_reflected, "+-*/")


def _operand(value: Any) -> str:
    return f"({value})" if isinstance(value, Code) and value._symbol not in ("", "~") else repr(value)


def _argument(value: Any) -> str:
    """A list of anything but plain values gets a line for each item."""
    if isinstance(value, list) and isinstance(value[0], Code | tuple):
        return "[\n" + "".join(f"    {item!r},\n" for item in value) + "]"
    return repr(value)
