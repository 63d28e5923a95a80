"""Figures as text. Bounds are rounded outward, so words never claim more than numbers."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Literal

_NEGLIGIBLE = 1e-4  # a bound this close to saying nothing is printed as saying nothing


def percent(share: float | None, rounding: str = ROUND_HALF_EVEN) -> str:
    """A share with one decimal, or as many as it takes not to pass for 0% or 100%."""
    if share is None:
        return "n/a"
    nearest_end = min(share, 1 - share)
    decimals = min(6, max(1, -math.floor(math.log10(nearest_end * 100)))) if nearest_end > 0 else 0
    return f"{(Decimal(repr(float(share))) * 100).quantize(Decimal(1).scaleb(-decimals), rounding):f}%"


def percent_up(bound: float) -> str:
    return percent(1.0 if bound > 1 - _NEGLIGIBLE else bound, ROUND_CEILING)


def percent_down(bound: float) -> str:
    return percent(0.0 if bound < _NEGLIGIBLE else bound, ROUND_FLOOR)


def amount(value: float, rounding: Literal["nearest", "down", "up"] = "nearest") -> str:
    """A number to three significant digits, or to the unit where it is larger."""
    exact = Decimal(repr(float(value)))
    mode = {"nearest": ROUND_HALF_EVEN, "down": ROUND_FLOOR, "up": ROUND_CEILING}[rounding]
    if not 1e-6 <= abs(value) < 1e15:
        return f"{Context(prec=3, rounding=mode).create_decimal(exact).normalize():g}"
    return f"{exact.quantize(Decimal(1).scaleb(min(0, exact.adjusted() - 2)), mode):,f}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def confidence(delta: float) -> str:
    return f"{((1 - Decimal(repr(float(delta)))) * 100).normalize():f}% confidence"
