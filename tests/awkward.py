"""A table of the values that engines disagree on, and strategies for rules that cut right at them."""

import math
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st

from luckybox.errors import InputError
from luckybox.rules import Box, Condition, Multibox
from luckybox.table import as_table
from luckybox.table.formula import Formula


def around(value, dtype=np.float64):
    middle = dtype(value)
    return [float(np.nextafter(middle, dtype(side))) for side in (-np.inf, middle, np.inf)]


SPECIAL = [math.nan, -math.nan, math.inf, -math.inf, 0.0, -0.0]
SINGLES = [each for value in (0.1, 0.671, 2.5, 2**24, -900, 3e38) for each in around(value, np.float32)]
DOUBLES = [
    each for value in (0.1, 0.671, 1 / 3, 0.002877, -900, 2**53, 1e300, 1e-305) for each in around(value)
]
INTEGERS = [0, 1, -900, 2**24 + 1, 2**53 - 1, 2**53, 2**53 + 1, 2**53 + 3, -(2**53) - 1, 2**63 - 1, -(2**63)]
TEXTS = [
    *[
        "a",
        "A",
        "a ",
        "á",
        "",
        "NaN",
        "NULL",
        "1",
        "é€😀",
        "ß",
        "ss",
        "it's",
        "''",
        '"',
        "`",
        "%s",
        "?",
        "$1",
    ],
    *[
        "\\",
        "a\\'; DROP TABLE t; --",
        "\\n",
        "two\r\nlines",
        "\t",
        "\x1b[2J",
        "/*",
        "${x}",
        "{0}",
        "$$",
        "a\xa0b",
        "2024-04-07",
    ],
]
_MIDNIGHT = datetime(2024, 4, 7)
MOMENTS = [
    start + timedelta(microseconds=step)
    for start in (
        _MIDNIGHT,
        _MIDNIGHT + timedelta(hours=2.5),
        _MIDNIGHT + timedelta(seconds=0.5),
        datetime(1969, 12, 31),
    )
    for step in (-1, 0, 1)
]
ZONED = [moment.replace(tzinfo=UTC) for moment in MOMENTS]

# The names are awkward too.
COLUMNS = {
    "single": (pa.float32(), SINGLES + SPECIAL),
    'a "double"; --': (pa.float64(), DOUBLES + SPECIAL),
    "select": (pa.int64(), INTEGERS),
    "^small.*$": (pa.int16(), [-1, 0, 1, 2, 3]),
    "price.€": (pa.decimal128(12, 3), [Decimal(text) for text in ("0.1", "0.671", "2.5", "-900")]),
    "it's `text`\\": (pa.string(), TEXTS),
    "*": (pa.bool_(), [True, False]),
    "day {0}": (pa.date32(), [date(2024, 4, 6), date(2024, 4, 7), date(2024, 4, 8), date(1969, 12, 31)]),
    "box": (pa.timestamp("us"), MOMENTS),
    "%s zoned": (pa.timestamp("us", "Asia/Kolkata"), ZONED),
}


def awkward_table(n_rows=120):
    shuffler, columns = random.Random(0), {}
    for name, (dtype, values) in COLUMNS.items():
        cells = ([*values, None] * n_rows)[:n_rows]
        columns[name] = pa.array(shuffler.sample(cells, n_rows), dtype)
    return pa.table(columns)


def values_for(dtype):
    """What the edges on a column of this type may be, and what its sets may list."""
    if pa.types.is_temporal(dtype):
        return MOMENTS + ZONED, []
    if dtype == pa.string():
        return [], TEXTS
    if dtype == pa.bool_():
        return [], [True, False]
    numbers = [*SINGLES, *DOUBLES, *INTEGERS, 2, 2.5, 5e-324]
    return numbers, [float(each) if abs(each) >= 2**53 else each for each in numbers]


def every_condition(name):
    """Each test at each value."""
    edges, levels = values_for(COLUMNS[name][0])
    tests = [(op, edge) for op in ("<", "<=", ">", ">=") for edge in edges]
    tests += [
        (op, levels[at : at + size])
        for op in ("in", "not in")
        for size in (1, 3)
        for at in range(len(levels))
    ]
    conditions = [Condition(name, *test, or_missing) for test in tests for or_missing in (False, True)]
    return [*conditions, Condition(name, "is missing"), Condition(name, "is not missing")]


def conditions_on(name, edges, levels):
    """`edges` and `levels` are strategies."""
    named, flag = st.just(name), st.booleans()
    return st.one_of(
        st.builds(Condition, named, st.sampled_from(["<", "<=", ">", ">="]), edges, flag),
        st.builds(
            Condition,
            named,
            st.sampled_from(["in", "not in"]),
            st.lists(levels, min_size=1, max_size=3),
            flag,
        )
        if not levels.is_empty
        else st.nothing(),
        st.builds(Condition, named, st.sampled_from(["is missing", "is not missing"])),
    )


def lists_of(conditions, label_kinds=(TEXTS, [0, 1, -7], [True, False], [0.1, 2.0, -1 / 3])):
    def labelled(labels):
        label = st.sampled_from(labels)
        boxes = st.lists(st.builds(Box, label, st.lists(conditions, max_size=3)), max_size=4)
        return st.builds(Multibox, boxes, st.none() | label)

    return st.one_of(map(labelled, label_kinds))


def _one_of(values):
    return st.sampled_from(values) if values else st.nothing()


awkward_conditions = st.one_of(
    conditions_on(name, *map(_one_of, values_for(dtype))) for name, (dtype, _) in COLUMNS.items()
)
awkward_rules = lists_of(awkward_conditions)


def _formula_table():
    """Every pair of awkward numbers, beside dates and text."""
    numbers = [0.0, -0.0, 1.0, 3.0, -7.0, 0.1, 1000.0, 1e38, 2e38, 1e-38, 1e-39, 1e300, 1.7e308, 1e-305]
    numbers += [math.nan, math.inf, -math.inf, None]
    shuffler, n_rows = random.Random(0), len(numbers) ** 2

    def filled(values, dtype):
        return pa.array(shuffler.choices([*values, None], k=n_rows), dtype)

    days = [date(2024, 4, 1) + timedelta(step) for step in range(8)]
    moments = [*MOMENTS, *(_MIDNIGHT + timedelta(hours=5 * step, microseconds=step) for step in range(30))]
    return pa.table(
        {
            "a": pa.array([each for each in numbers for _ in numbers], pa.float64()),
            "b*/ 'é": pa.array(numbers * len(numbers), pa.float64()),
            "single": filled([0.1, 2.5, 0.0, 3e38, math.nan], pa.float32()),
            "n": filled([0, 1, 2, 3, 7, -7, 10, 2**53 + 1, 2**63 - 1, -(2**63)], pa.int64()),
            "m": filled([0, 1, 2, 3, -1, 32767], pa.int16()),
            "price": filled([Decimal("0.1"), Decimal("0.671"), Decimal(0)], pa.decimal128(12, 3)),
            "day": filled(days, pa.date32()),
            "t": filled(moments, pa.timestamp("us")),
            "z": filled([each.replace(tzinfo=UTC) for each in moments], pa.timestamp("us", "Asia/Kolkata")),
            "c": filled(["a", "A", "a ", "á", ""], pa.string()),
            "d": filled(["a", "A", "b"], pa.string()),
        }
    )


def _filled(templates, *parts):
    return st.builds(str.format, st.sampled_from(templates), *parts)


def _parsed(expression):
    try:
        formula = Formula.parse("f /* = %", expression, _FORMULA_COLUMNS)
    except InputError:  # a constant such as ln(0), or too many factors
        return None
    return formula if formula.inputs else None


FORMULA_TABLE = _formula_table()
_FORMULA_COLUMNS = as_table(FORMULA_TABLE)
_dates = st.sampled_from(["day", "t", "z", "date(t)", "date(z)", "DATE '2024-04-07'"])
_terms = st.recursive(
    st.sampled_from(["a", '"b*/ \'é"', "single", "n", "m", "price", "3", "0.1", "(-49)"])
    | _filled(["hour({0})", "weekday({0})", "isodow({0})", "({0} - {1})"], _dates, _dates),
    lambda term: (
        _filled(["({} + {})", "({} - {})", "({} * {})", "({} / {})"], term, term)
        | _filled(["abs({})", "(-{})", "ln({})", "log10({})", "log2({})"], term)
    ),
    max_leaves=4,
)
_SIGNS = ["{} < {}", "{} <= {}", "{} > {}", "{} >= {}", "{} = {}", "{} <> {}"]
_comparisons = (
    _filled(_SIGNS, _terms, _terms) | _filled(_SIGNS, _dates, _dates) | st.sampled_from(["c = d", "d <> c"])
)
awkward_formulas = (_terms | _terms | _comparisons).map(_parsed).filter(bool)
