"""Python source text, made by doing to a stand-in what would be done to the real object.

So an export is written once, as code, and its printed form cannot drift from it. Users' text enters
only through `repr`, and so stays text.
"""

from collections.abc import Callable
from typing import Any

_STARTS_A_LINE = ("when", "otherwise")


def _operator(symbol: str) -> Callable[["Source", Any], "Source"]:
    def apply(left: "Source", right: Any) -> "Source":
        # A run of one operator needs no inner brackets: a & b & c.
        first = left._text if symbol in "&|" and left._symbol == symbol else _operand(left)
        return Source(f"{first} {symbol} {_operand(right)}", symbol)

    return apply


class Source:
    """
    >>> df = Source("df")
    >>> (df["a"].abs() > 2) & ~df["it's"].isin([1, 2])
    (df['a'].abs() > 2) & ~df["it's"].isin([1, 2])
    """

    def __init__(self, text: str, symbol: str = "") -> None:
        self._text, self._symbol = text, symbol

    def __repr__(self) -> str:
        return self._text

    def __getattr__(self, name: str) -> "Source":
        if name in _STARTS_A_LINE and self._text.endswith(")"):
            return Source(f"{self}\n    .{name}")
        return Source(f"({self}).{name}" if self._symbol else f"{self}.{name}")

    def __getitem__(self, key: Any) -> "Source":
        return Source(f"{self}[{key!r}]")

    def __call__(self, *arguments: Any, **options: Any) -> "Source":
        written = [*map(_argument, arguments), *(f"{key}={value!r}" for key, value in options.items())]
        return Source(f"{self}({', '.join(written)})")

    def __invert__(self) -> "Source":
        return Source(f"~{_operand(self)}", "~")

    __lt__, __le__, __gt__, __ge__ = map(_operator, ["<", "<=", ">", ">="])
    __and__, __or__ = map(_operator, "&|")


def _operand(value: Any) -> str:
    return f"({value})" if isinstance(value, Source) and value._symbol not in ("", "~") else repr(value)


def _argument(value: Any) -> str:
    """A list of anything but plain values gets a line for each item."""
    if isinstance(value, list) and isinstance(value[0], Source | tuple):
        return "[\n" + "".join(f"    {item!r},\n" for item in value) + "]"
    return repr(value)
