import math
import random
import sqlite3
import struct
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from luckybox.errors import InputError
from luckybox.rules import Box, Condition, Multibox
from luckybox.rules.sql.dialects import DIALECTS
from luckybox.rules.sql.writing import Writer
from tests.awkward import COLUMNS, around, awkward_rules, awkward_table, every_condition
from tests.engines import DIALECTS_RUN, all_engines

TABLE = awkward_table()


@pytest.fixture(scope="module")
def engines():
    with all_engines() as running:
        yield running


@pytest.fixture(scope="module", params=DIALECTS_RUN)
def engine(request, engines):
    return engines[request.param]


def one_box(*condition, **options):
    return Multibox([Box(1, [Condition(*condition, **options)])], default=0)


def disagreements(engine, table, conditions):
    """The conditions that pass other rows in `engine` than in Python. One query tries hundreds."""
    found, writer = [], Writer(Multibox(), engine.dialect)
    for start in range(0, len(conditions), 200):
        batch = conditions[start : start + 200]
        tests = ", ".join(f"{writer.condition(each)} AS c{place}" for place, each in enumerate(batch))
        rows = engine.rows(f"SELECT {tests} FROM t ORDER BY place")
        for place, each in enumerate(batch):
            if [bool(row[f"c{place}"]) for row in rows] != Multibox([Box(True, [each])], False).classify(
                table
            ).tolist():
                found.append(writer.condition(each))
    return found


@pytest.mark.parametrize("column", COLUMNS)
def test_every_test_at_every_awkward_value_picks_the_same_rows(engine, column):
    table = engine.holdable(TABLE.select([column]))
    assert disagreements(engine.load(table), table, every_condition(column)) == []


def test_lists_give_the_same_labels(engine):
    table = engine.holdable(TABLE)
    engine.load(table)

    @settings(max_examples=150)
    @given(awkward_rules)
    def check(rules):
        assert engine.classify(rules) == rules.classify(table).tolist()

    check()


@settings(max_examples=30)
@given(
    st.sampled_from(
        [
            (pa.float32(), st.floats(width=32)),
            (pa.float64(), st.floats()),
            (pa.int64(), st.integers(-(2**63), 2**63 - 1)),
        ]
    ),
    st.data(),
)
def test_any_numbers_cut_at_their_own_values(engine, kind, data):
    values = data.draw(st.lists(kind[1], min_size=1, max_size=6))
    table = engine.holdable(pa.table({"x": pa.array(values, kind[0])}))
    edges = [
        edge for value in values if abs(value) < 1e308 for edge in (*around(value), float(f"{value:.6g}"))
    ]
    conditions = [Condition("x", op, edge) for edge in edges for op in ("<=", ">=", "in")]
    assert disagreements(engine.load(table), table, conditions) == []


def test_every_literal_is_read_as_the_very_double(engine):
    draw = random.Random(0)
    values = [round(draw.random(), draw.randint(1, 17)) for _ in range(8000)]
    values += [float(f"{draw.random():.{draw.randint(1, 15)}f}e{draw.randint(-8, 17)}") for _ in range(8000)]
    values += filter(math.isfinite, struct.unpack("4000d", draw.randbytes(32000)))
    dialect = DIALECTS[engine.dialect]
    for start in range(0, len(values), 1000):
        batch = values[start : start + 1000]
        casts = (dialect.double.format(f"({dialect.literal(value)})") for value in batch)
        assert list(engine.connection.execute(f"SELECT {', '.join(casts)}").fetchone()) == batch


def test_float32_is_compared_as_the_double_that_it_is(engine):
    engine.load(pa.table({"x": pa.array([0.1, 0.2, *around(0.671, np.float32)], pa.float32())}))
    assert engine.classify(one_box("x", "<=", 0.1)) == [0, 0, 0, 0, 0]
    assert engine.classify(one_box("x", "<=", 0.671)) == [1, 1, 1, 0, 0]


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
@pytest.mark.parametrize("cells", [[True, False, None], [1.0, 0.0, math.nan, None], [1, 0, 2]])
def test_true_and_one_are_the_same_value(engines, dialect, cells):
    table = pa.table({"x": cells})
    tests = product(["in", "not in"], [[True], [0], [False, True]], [False, True])
    assert disagreements(engines[dialect].load(table), table, [Condition("x", *test) for test in tests]) == []


def test_nan_and_null_fail_an_edge_and_its_opposite(engine):
    engine.load(pa.table({"x": [1, math.nan, None, 9]}))
    assert engine.classify(one_box("x", ">", 5)) == [0, 0, 0, 1]
    assert engine.classify(one_box("x", "<=", 5)) == [1, 0, 0, 0]
    assert engine.classify(one_box("x", "<=", 5, or_missing=True)) == [1, 1, 1, 0]
    assert engine.classify(one_box("x", "is missing")) == [0, 1, 1, 0]


@pytest.mark.parametrize(("or_missing", "guards"), [(False, 0), (True, 1)])
def test_an_upper_edge_stands_in_for_the_nan_guard(engine, or_missing, guards):
    rules = Multibox([Box(1, [Condition("x", ">", 5), Condition("x", "<", 10, or_missing)])], 0)
    assert engine.load(pa.table({"x": [1, math.nan, None, 9]})).classify(rules) == [0, 0, 0, 1]
    assert rules.to_sql().count("NOT isnan") == guards


@pytest.mark.parametrize(
    ("rules", "answer"),
    [
        (Multibox(), None),
        (Multibox([], "ok"), "ok"),
        (Multibox([Box("all")]), "all"),
        (Multibox([Box(1)], 0), 1),
    ],
)
def test_empty_models_run(engine, rules, answer):
    assert engine.load(pa.table({"x": [1, 2]})).classify(rules) == [answer, answer]


def test_thousands_of_boxes_run(engine):
    rules = Multibox([Box(at, [Condition("x", ">=", at)]) for at in range(3000)])
    assert engine.load(pa.table({"x": [-1, 0, 1234.5, 5000]})).classify(rules) == [None, 0, 1234, 2999]


def test_a_misspelt_column_fails_loudly_in_sqlite(engines):
    engine = engines["sqlite"].load(pa.table({"amount": [1]}))
    with pytest.raises(sqlite3.OperationalError, match="no such column: amout"):
        engine.classify(one_box("amout", ">", 5))


def test_sqlite_reads_each_spelling_of_a_moment(engines):
    same = ["2024-01-05", "2024-01-05 00:00", "2024-01-05T00:00:00Z", "2024-01-05 02:00:00.000+02:00"]
    engine = engines["sqlite"].load(
        pa.table({"at": ["2024-01-04 23:59:59.999999", *same, "2024-01-04T19:00:00.000001-05:00"]})
    )
    for op, expected in {">=": [0, 1, 1, 1, 1, 1], ">": [0, 0, 0, 0, 0, 1]}.items():
        assert (
            engine.classify(Multibox.from_sql(f"CASE WHEN \"at\" {op} '2024-01-05' THEN 1 ELSE 0 END"))
            == expected
        )


def test_nanoseconds_are_dropped_in_duckdb(engines):
    table = pa.table({"x": pa.array([-1001, -1000, -1, 0, 1, 999, 1000], pa.timestamp("ns"))})
    edges = pa.array([-1, 0, 1], pa.timestamp("us")).to_pylist()
    conditions = [Condition("x", op, edge) for op in (">", ">=") for edge in edges]
    assert disagreements(engines["duckdb"].load(table), table, conditions) == []


@pytest.mark.parametrize(
    ("dialect", "test"),
    [
        ("duckdb", """"amount" > 900 AND NOT isnan("amount") AND "country" = 'NG'"""),
        ("sqlite", "`amount` > 900 AND `country` = 'NG'"),
        ("PostgreSQL", """"amount" > 900 AND "amount" <> 'NaN'::float8 AND "country" = 'NG'"""),
        ("mysql", "`amount` > 900 AND CAST(`country` AS CHAR) COLLATE utf8mb4_0900_bin = 'NG'"),
        ("spark", "`amount` > 900 AND NOT isnan(`amount`) AND `country` = 'NG'"),
        ("bigquery", "`amount` > 900 AND `country` = 'NG'"),
        ("snowflake", """"amount" > 900 AND "amount"::DOUBLE <> 'NaN'::DOUBLE AND "country" = 'NG'"""),
    ],
)
def test_the_text_is_as_plain_as_the_dialect_allows(dialect, test):
    rules = Multibox(
        [Box("fraud", [Condition("amount", ">", 900), Condition("country", "in", ["NG"])])], "ok"
    )
    assert rules.to_sql(dialect) == f"CASE\n  WHEN {test} THEN 'fraud'\n  ELSE 'ok'\nEND"


def test_names_that_an_engine_would_confuse_are_refused():
    rules = Multibox([Box(1, [Condition("a", ">", 0), Condition("A", "<", 0)])])
    assert Multibox.from_sql(rules.to_sql("postgres"), "postgres") == rules
    with pytest.raises(InputError, match="cannot tell column 'a' from 'A'"):
        rules.to_sql("sqlite")


def test_an_unknown_dialect_lists_the_known():
    with pytest.raises(InputError, match=r"'postgre'.*duckdb, sqlite, postgres"):
        Multibox().to_sql("postgre")
