import math
from datetime import time
from itertools import product

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings

from luckybox.errors import InputError
from luckybox.files.reader import read_dataset
from luckybox.rules import Box, Condition, Multibox
from luckybox.rules.count_query import count_query
from luckybox.rules.python.dataframes import pandas_source, polars_source
from luckybox.table import as_table
from luckybox.table.derived import Derived
from luckybox.table.embedding import Embedding
from tests.awkward import COLUMNS, awkward_rules, awkward_table, every_condition

TABLE = awkward_table()
TEXT = next(name for name, (dtype, _) in COLUMNS.items() if dtype == pa.string())
POLARS = pl.from_arrow(TABLE)
PANDAS = TABLE.to_pandas().set_axis([7] * len(TABLE))  # an index with repeats must not be aligned on
FRAMES = {
    "polars": POLARS,
    "polars categorical": POLARS.cast({TEXT: pl.Categorical}),
    "pandas": PANDAS,
    "pandas categorical": PANDAS.astype({TEXT: "category"}),
    "pandas nullable": PANDAS.astype(
        {"single": "Float32", "^small.*$": "Int16", "*": "boolean", TEXT: "string"}
    ),
    "pandas arrow": TABLE.to_pandas(types_mapper=pd.ArrowDtype),
}


def labels(rules, frame):
    if isinstance(frame, pd.DataFrame):
        return eval(pandas_source(rules), {"pd": pd, "df": frame}).tolist()
    printed = frame.select(eval(polars_source(rules), {"pl": pl}))
    assert printed.equals(frame.lazy().select(rules.to_polars()).collect())
    return printed["prediction"].to_list()


@pytest.mark.parametrize("frame", FRAMES)
@settings(max_examples=60)
@given(rules=awkward_rules)
def test_lists_give_the_same_labels(frame, rules):
    assert labels(rules, FRAMES[frame]) == rules.classify(TABLE).tolist()


@pytest.mark.parametrize("frame", ["polars", "pandas", "pandas arrow"])
@pytest.mark.parametrize("column", COLUMNS)
def test_tests_at_awkward_values_pick_the_same_rows(frame, column):
    table, conditions = as_table(TABLE, [column]), every_condition(column)
    for condition in [*conditions[:: 1 + len(conditions) // 60 * 2], *conditions[-2:]]:
        rules = Multibox([Box(1, [condition])], 0)
        assert labels(rules, FRAMES[frame]) == rules.classify(table).tolist(), condition


@pytest.fixture(params=[pl.from_arrow, pa.Table.to_pandas], ids=["polars", "pandas"])
def frame_of(request):
    return lambda values, dtype=None: request.param(pa.table({"x": pa.array(values, dtype)}))


def test_float32_is_compared_as_the_double_that_it_is(frame_of):
    assert labels(Multibox.from_sql("x <= 0.1"), frame_of([0.05, 0.1, 0.2], pa.float32())) == [
        True,
        False,
        False,
    ]


def test_nan_and_null_fail_an_edge_and_its_opposite(frame_of):
    frame = frame_of([1, math.nan, None, 9])
    assert labels(Multibox.from_sql("x > 5"), frame) == [False, False, False, True]
    assert labels(Multibox.from_sql("x > 5 AND x < 10"), frame) == [False, False, False, True]
    assert labels(Multibox.from_sql("x > 5 AND (x < 10 OR x IS NULL)"), frame) == [False, False, False, True]
    assert labels(Multibox.from_sql("NOT x > 5"), frame) == [True, False, False, False]


def test_nanoseconds_are_dropped(frame_of):
    frame = frame_of([-1, 0, 999, 1000], pa.timestamp("ns"))
    assert labels(Multibox.from_sql("x > '1970-01-01'"), frame) == [False, False, False, True]
    assert labels(Multibox.from_sql("x >= '1970-01-01'"), frame) == [False, True, True, True]


@pytest.mark.parametrize("n_rows", [0, 3])
@pytest.mark.parametrize(
    ("rules", "answer"), [(Multibox(), None), (Multibox([], 1), 1), (Multibox([Box("a")]), "a")]
)
def test_empty_models_label_every_row(frame_of, rules, answer, n_rows):
    assert labels(rules, frame_of([1.0] * n_rows, pa.float64())) == [answer] * n_rows


def test_thousands_of_boxes_run(frame_of):
    rules = Multibox([Box(at, [Condition("x", ">=", at)]) for at in range(2000)])
    assert labels(rules, frame_of([-1, 0, 1234.5, 5000])) == [None, 0, 1234, 1999]


@pytest.mark.parametrize(
    "export",
    [
        Multibox.to_sql,
        Multibox.to_polars,
        polars_source,
        pandas_source,
        lambda rules: count_query(rules, "t", "y"),
    ],
)
def test_every_export_refuses_derived_columns(export):
    embedding = Embedding(("x",), ("e1",), (1.0,), ((0.0,),), ((1.0,),))
    with pytest.raises(InputError, match="graph features"):
        export(Multibox([Box(1, [Condition("e1", ">", 0)])], 0, Derived([embedding])))


@pytest.mark.parametrize(
    "cells",
    [
        pd.cut([0.5, 1.5, math.nan, 2.5], [0, 1, 2, 3]),
        pd.arrays.IntervalArray.from_breaks([0, 1, 2, 3]),
        pd.PeriodIndex(["2024Q1", None, "2024Q2"], freq="Q"),
        [time(2), None, time(2, 0, 0, 5)],
        pd.array([time(2), None, time(3)], pd.ArrowDtype(pa.time64("us"))),
        [1, "1", "a", None],
    ],
)
def test_categories_that_pandas_does_not_hold_as_text(cells):
    frame = pd.DataFrame({"x": cells})
    for level, op in product(as_table(frame)["x"].levels, ["in", "not in"]):
        rules = Multibox([Box(1, [Condition("x", op, [level])])], 0)
        if isinstance(level, str):
            assert labels(rules, frame) == rules.classify(frame).tolist()


@pytest.mark.parametrize("names", [[0, 1], [1, "0"], [0.5, 1], [("a", 1), ("b", 1)]])
def test_pandas_names_that_are_not_text(names):
    frame = pd.DataFrame([[1, 9], [9, 1]], columns=names)
    first, second = map(str, frame.columns)
    rules = Multibox([Box(1, [Condition(first, ">", 5), Condition(second, "is not missing")])], 0)
    assert labels(rules, frame) == rules.classify(frame).tolist() == [0, 1]


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
@pytest.mark.parametrize("n_copies", [1, 100])
def test_dates_as_categories(zone, n_copies):
    days = pd.to_datetime(["2024-01-30", None, "2024-02-02"] * n_copies).tz_localize(zone)
    frame = pd.DataFrame({"x": pd.Categorical(days), "start": days[0]})
    for sql in ("x > '2024-02-01'", "x::TIMESTAMP - start > 1"):
        rules = Multibox.from_sql(sql)
        assert labels(rules, frame) == rules.classify(frame).tolist() == [False, False, True] * n_copies


@pytest.mark.filterwarnings("ignore:Column 'x' has times of day")
@pytest.mark.parametrize("dtype", [pl.Time, pl.String, pl.Categorical])
def test_fractions_of_a_second_in_polars_and_parquet(tmp_path, dtype):
    times = [time(2), None, time(2, 0, 0, 5), time(2, 0, 0, 500_000)]
    cells = times if dtype == pl.Time else [each and str(each) for each in times]
    frame = pl.DataFrame({"x": pl.Series(cells, dtype=dtype), "y": [0, 1, 0, 1]})
    frame.write_parquet(tmp_path / "t.parquet")
    stored = read_dataset(tmp_path / "t.parquet", "y").table
    for level in filter(None, times):
        rules = Multibox([Box(1, [Condition("x", "in", [str(level)])])], 0)
        expected = [int(each == level) for each in times]
        assert rules.classify(frame).tolist() == rules.classify(stored).tolist() == expected
        assert frame.select(rules.to_polars())["prediction"].to_list() == expected


@pytest.mark.filterwarnings("ignore:Column 'x' has times of day")
def test_nanoseconds_of_a_time_of_day_are_dropped_everywhere(tmp_path):
    frame = pl.DataFrame({"x": pl.Series([0, 5, 5005]).cast(pl.Time), "y": [0, 1, 0]})
    frame.write_parquet(tmp_path / "t.parquet")
    stored = read_dataset(tmp_path / "t.parquet", "y").table
    rules = Multibox([Box(1, [Condition("x", "in", ["00:00:00"])])], 0)
    assert rules.classify(frame).tolist() == rules.classify(stored).tolist() == [1, 1, 0]
    assert frame.select(rules.to_polars())["prediction"].to_list() == [1, 1, 0]
