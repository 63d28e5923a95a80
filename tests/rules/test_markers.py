"""After `--missing -999`, every door takes -999 for missing."""

from datetime import datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from luckybox.files.predictions import write_predictions
from luckybox.files.reader import read_dataset
from luckybox.files.source import Source
from luckybox.rules import Box, Condition, Multibox
from luckybox.rules.count_query import count_query, label_sql
from luckybox.rules.python.dataframes import pandas_source, polars_source
from luckybox.rules.sql.dialects import DIALECTS
from luckybox.table import as_table
from luckybox.table.read_options import ReadOptions
from tests.engines import all_engines

READING = ReadOptions(missing=["-999", "0", "inf", "lost", "1900-01-01"])
OLD, NEW = datetime(1900, 1, 1), datetime(2024, 1, 1)
CELLS = {
    "x": ([-999.0, 0.0, float("inf"), -5.0, 7.0, None], 3),
    "n": ([-999, 0, 1, 1, 7, None], 2),
    "c": (["lost", "-999", "a", "b", "Lost", None], 2),
    "t": ([OLD, OLD, datetime(1899, 1, 1), NEW, NEW, None], 2),
    "b": ([True, False, True, False, True, None], 0),
}
"""Each column's cells, and how many at its top are markers."""
MARKED = pa.table({name: cells for name, (cells, _) in CELLS.items()})
BLANKED = pa.table({name: [None] * n + cells[n:] for name, (cells, n) in CELLS.items()})
TESTS = [
    *[("x", op, edge) for op in ("<", ">=") for edge in (-1000, 0, 5)],
    *[("t", op, datetime(2000, 1, 1)) for op in ("<", ">")],
    *[
        (name, op, values)
        for op in ("in", "not in")
        for name, values in [("n", [7]), ("n", [0]), ("n", [-999, 7]), ("c", ["a"]), ("b", [False])]
    ],
]
MISSING_TESTS = [Condition(name, op) for name in CELLS for op in ("is missing", "is not missing")]
CONDITIONS = [Condition(*test, or_missing) for test in TESTS for or_missing in (False, True)]
LISTS = [
    *(Multibox([Box(1, [each])], 0) for each in CONDITIONS + MISSING_TESTS),
    # A box beneath tells the column's kind.
    *(
        Multibox([Box(2, [typed]), Box(1, [each])], 0)
        for each in MISSING_TESTS
        for typed in [next(other for other in CONDITIONS if other.column == each.column)]
    ),
]
CASES = [(rules.with_origin(reading=READING), rules.classify(BLANKED).tolist()) for rules in LISTS]


@pytest.fixture(scope="module")
def engines():
    with all_engines() as running:
        yield running


def test_dataframes_and_their_exports():
    frame, polars = MARKED.to_pandas(), pl.from_arrow(MARKED)
    for rules, expected in CASES:
        assert rules.classify(frame).tolist() == expected, rules
        assert eval(pandas_source(rules), {"pd": pd, "df": frame}).tolist() == expected, rules
        for expression in (rules.to_polars(), eval(polars_source(rules), {"pl": pl})):
            assert polars.select(expression)["prediction"].to_list() == expected, rules


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres"])
def test_sql(engines, dialect):
    engine = engines[dialect].load(MARKED)
    for rules, expected in CASES:
        if dialect == "sqlite" and rules.columns == ["b"]:  # its false is the number 0, which is a marker
            continue
        assert engine.classify(rules) == expected, rules.to_sql(dialect)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_reads_back_with_the_same_answers(dialect):
    for rules, _ in CASES:
        if rules.columns in (["x"], ["n"]):
            marked = rules.with_origin(reading=ReadOptions(missing=["-999"]))
            read = Multibox.from_sql(marked.to_sql(dialect), dialect)
            assert read.classify(MARKED).tolist() == marked.classify(MARKED).tolist(), rules


def test_predict(tmp_path):
    pq.write_table(MARKED, tmp_path / "in.parquet")
    for rules, expected in CASES[::3]:
        with Source(tmp_path / "in.parquet", remembered=READING) as source:
            write_predictions(rules, source, tmp_path / "out.parquet")
        assert pq.read_table(tmp_path / "out.parquet")["prediction"].to_pylist() == expected, rules


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres"])
def test_a_marker_is_no_label_in_the_count_query(engines, dialect):
    engine = engines[dialect].load(MARKED)
    for target, default, n_labelled in [("n", 1, 4), ("c", "a", 3), ("x > 1", True, 2)]:
        rules = Multibox([], default).with_origin(reading=READING)
        label = label_sql(target, dialect, reading=READING)
        assert sum(row["n"] for row in engine.rows(count_query(rules, "t", label, dialect))) == n_labelled


@pytest.mark.parametrize("name", ["in.parquet", "in.csv"])
def test_a_marker_is_no_label_in_a_file(tmp_path, name):
    frame = pd.DataFrame({"x": [1, 2, 3], "y": [2, -999, 3]})
    (frame.to_csv if name == "in.csv" else frame.to_parquet)(tmp_path / name, index=False)
    assert read_dataset(tmp_path / name, "y", options=ReadOptions(missing=["-999"])).labels.levels == (2, 3)


def test_text_that_the_rules_name_is_a_value():
    rules = Multibox([Box(1, [Condition("c", "in", ["lost"])])], 0).with_origin(reading=READING)
    assert rules.classify(MARKED).tolist() == [1, 0, 0, 0, 0, 0]


def test_numbers_that_a_marker_turned_into_text_are_numbers_again():
    rules = Multibox([Box(1, [Condition("x", "<", 5)])], 0).with_origin(reading=READING)
    assert rules.classify(pd.DataFrame({"x": ["1.5", "lost", "9", "-999"]})).tolist() == [1, 0, 0, 0]


def test_a_table_with_no_markers_is_not_copied_and_the_digest_stays():
    table, rules = as_table(BLANKED), CASES[0][0]
    assert rules.as_read(table) is table
    assert rules.as_read(as_table(MARKED)).names == table.names
    assert rules.digest == LISTS[0].digest
