import math
from datetime import datetime
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from luckybox.errors import InputError
from luckybox.table import as_table
from luckybox.table.arithmetic import Node
from luckybox.table.derived import Derived
from luckybox.table.formula import CHANCES, Formula, constant_bits, split_definition
from tests.awkward import FORMULA_TABLE, awkward_formulas

NAN = math.nan


def computed(expression, **columns):
    table = as_table(pd.DataFrame(columns))
    (column,) = Formula.parse("f", expression, table).evaluate(table)
    if hasattr(column, "levels"):
        return [[*column.levels, None][code] for code in column.codes]
    return [None if math.isnan(value) else value for value in column.values.tolist()]


@pytest.mark.parametrize(
    ("expression", "a", "b", "expected"),
    [
        ("a / b", [7, -7, 1, 0, NAN, 0], [2, 2, 0, 0, 1, -5], [3.5, -3.5, None, None, None, 0]),
        ("a / NULLIF(b, 0)", [1, 1], [0, 4], [None, 0.25]),
        ("a * b", [1e38, 1e39, 1e-39, math.inf, 2**62], [2, 1, 1, 0, 4], [2e38, None, None, None, 2.0**64]),
        ("a - b - 1", [1e300, 1e301, 5e-324], [0, 0, 0], [1e300, None, -1]),
        ("ln(a) * 2", [1, 0, -1, math.e, 1e-300], [0] * 5, [0, None, None, 2, -1381.551055796]),
        ("log10(a) + log2(b)", [1000, 0.001], [8, 0.5], [6, -4]),
        ("-abs(a - b) + 2 * 3", [1, 5], [4, 4], [3, 5]),
        ("a > 0.5 * b", [1, 1, NAN], [1, 2, 1], [True, False, None]),
        ("a <> b", ["x", "x", None, "X"], ["x", "y", "x", "x"], [False, True, None, True]),
        ("a + b", [True, False], [1, 1], [2, 1]),
    ],
)
def test_the_stated_meaning(expression, a, b, expected):
    assert computed(expression, a=a, b=b) == expected


def test_dates_agree_with_pandas():
    draw = np.random.default_rng(0)
    a, b = (pd.to_datetime(draw.integers(-3e15, 4e15, 500), unit="us") for _ in range(2))
    assert computed("hour(a)", a=a) == a.hour.tolist()
    assert computed("hour(a)", a=a.tz_localize("UTC").tz_convert("Asia/Kolkata")) == a.hour.tolist()
    assert computed("isodow(a)", a=a) == (a.day_of_week + 1).tolist()
    assert computed("weekday(a)", a=a) == ((a.day_of_week + 1) % 7).tolist()
    assert computed("a - b", a=a, b=b) == pytest.approx(((a - b) / pd.Timedelta(days=1)).tolist(), rel=1e-14)
    assert computed("date_diff('day', b, a)", a=a, b=b) == (a.normalize() - b.normalize()).days.tolist()
    assert computed("a < b", a=a, b=b) == (a < b).tolist()
    assert computed("DATE '2024-01-31' - a", a=[datetime(2024, 1, 29, 12), None]) == [1.5, None]


@settings(max_examples=200)
@given(awkward_formulas)
def test_its_text_reads_back_and_it_never_overflows(formula):
    assert Formula.parse(formula.name, formula.expression) == formula
    (column,) = formula.evaluate(as_table(FORMULA_TABLE))
    assert not np.isinf(getattr(column, "values", 0)).any()


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        ("a / incme", "no column 'incme'"),
        ("a +", "Cannot read"),
        ("a) FROM (x", "Cannot read"),
        ("(SELECT 1)", "a formula has only"),
        ("a // 2", "a formula has only"),
        ("random() * a", "a formula has only"),
        ("a / (1 - 1)", "divides by zero"),
        ("a * ln(0)", "no finite number"),
        ("c * 2", "holds text"),
        ("t + a", "holds dates"),
        ("hour(a)", "holds numbers"),
        ("c < c", "order text"),
        ("(a > 1) + 1", "a formula has only"),
        ("*".join("a" * 9), "range of float64"),
        ("+".join("a" * 60), "the limit"),
        ("x.a", "double quotes"),
    ],
)
def test_a_bad_formula_is_refused_in_one_line(expression, named):
    table = as_table(pd.DataFrame({"a": [1], "c": ["x"], "t": [datetime(2024, 1, 1)]}))
    with pytest.raises(InputError, match=named) as error:
        Formula.parse("f", expression, table)
    assert "\n" not in str(error.value)


def test_a_definition_is_split_at_its_first_sign():
    assert split_definition('"same place" = a = b') == ("same place", "a = b")
    for text in ("a / b", "a >= b", " = a", "a ="):
        with pytest.raises(InputError, match="defines no column"):
            split_definition(text)


def test_the_code_for_constants_keeps_to_kraft():
    values = {float(f"{sign}{m}e{e}") for sign in "+-" for m in range(1000) for e in range(-30, 30)}
    assert 0.3 < sum(2 ** -constant_bits(value) for value in values) <= 1


@pytest.mark.parametrize("n_columns", [1, 3])
def test_the_code_for_formulas_keeps_to_kraft(n_columns):
    """Every tree of up to four parts is listed, whether or not it means anything."""
    assert sum(CHANCES.values()) == pytest.approx(1)
    leaves = [Node("number", value=f"x{place}") for place in range(n_columns)]
    leaves += [Node(op, value=value) for op in ("constant", "day") for value in (0.0, 1.0, -1.0, 2.0)]
    binary = ["+", "-", "*", "/", "<", "<=", ">", ">=", "=", "<>"]
    unary = sorted(set(CHANCES) - {*binary, "column", "constant", "day"})
    by_size = {1: leaves}
    for size in (2, 3, 4):
        by_size[size] = [Node(op, (part,)) for op in unary for part in by_size[size - 1]]
        for left in range(1, size - 1):
            pairs = product(by_size[left], by_size[size - 1 - left])
            by_size[size] += [Node(op, pair) for pair in pairs for op in binary]
    one = sum(2 ** -Formula("f", tree).bits_among(n_columns) for trees in by_size.values() for tree in trees)
    assert 0.3 < one <= 0.5  # so sequences of one or more add up to at most 1/2 + 1/4 + ...


def test_a_ratio_costs_its_sign_and_two_columns_whatever_it_is_called():
    ratios = Derived([Formula.parse("r", "a / b"), Formula.parse("a much longer name", "b / a")])
    assert ratios.bits_among(32) == 2 * (1 + 4 + 2 * (1 + 5))
    assert ratios.only(["r", "a"]).bits_among(32) == 17
    assert ratios.only(["a"]) is None
