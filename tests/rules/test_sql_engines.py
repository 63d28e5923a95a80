"""For any condition that an engine runs, `from_sql` picks the engine's rows or refuses by name."""

import random
import sqlite3
from datetime import UTC, date, datetime

import duckdb
import pandas as pd
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pymysql
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from luckybox.errors import InputError
from luckybox.files.predictions import write_predictions
from luckybox.files.source import Source
from luckybox.rules import Multibox
from luckybox.rules.rule_file import from_json, to_json
from tests.engines import DIALECTS_RUN, all_engines

MOMENTS = [datetime(2024, 1, day, hour) for day in (1, 2, 7) for hour in (0, 4, 12, 23)]
COLUMNS = {
    "n": (pa.int64(), [0, 1, 2, 3, -1]),
    "m": (pa.int64(), [1, 2, 4, 7995]),
    "big": (pa.int64(), [2**53, 2**53 + 1, 5]),
    "x": (pa.float64(), [0.25, 0.3, 1.0, 1.5, 500.0]),
    "r": (pa.float32(), [0.1, 0.3, 1.5]),
    "c": (pa.string(), ["ng", "NG", "ng ", "é", "e", "a\tb", "it's"]),
    "k": (pa.string(), ["a", "b", "ng"]),
    "code": (pa.string(), ["500", "1000", "60", "7995", "0742"]),
    "f": (pa.bool_(), [True, False]),
    "d": (pa.date32(), [date(2024, 1, 1), date(2024, 1, 2), date(2024, 1, 7)]),
    "e": (pa.date32(), [date(2024, 1, 1), date(2024, 1, 5)]),
    "s": (pa.timestamp("us"), MOMENTS),
    "z": (pa.timestamp("us", "Asia/Kolkata"), [each.replace(tzinfo=UTC) for each in MOMENTS]),
}
TABLE = pa.table(
    {
        name: pa.array(random.Random(name).choices([*values, None], k=150), dtype)
        for name, (dtype, values) in COLUMNS.items()
    }
)
SUBJECTS = [*COLUMNS, "N", "t.x", "COALESCE(n, 0)", "COALESCE(k, 'a')", "CAST(s AS DATE)", "DATE(s)"]
SUBJECTS += [
    "(code)::text",
    "(n)::numeric",
    "(r)::numeric",
    "r::float8",
    "BINARY c",
    "n / m",
    "x / m",
    "n * 1.0 / m",
]
SUBJECTS += [
    "n - m",
    "d - e",
    "s - z",
    "abs(n) + x",
    "ln(x)",
    "log10(m)",
    "log(m)",
    "EXTRACT(hour FROM s)",
    "-n",
]
SUBJECTS += ["EXTRACT(dow FROM d)", "EXTRACT(isodow FROM z)", "dayofweek(s)", "weekday(s)", "DATEDIFF(s, e)"]
SUBJECTS += ["date_diff('day', e, s)", "hour(z)", "COALESCE(x / m, 0)"]
CONSTANTS = [
    "0",
    "1",
    "2",
    "6",
    "0.3",
    "1.5",
    "'1'",
    "'1.5'",
    "'0.3'",
    "'500'",
    "'7995'",
    "'0742'",
    "500",
    "TRUE",
]
CONSTANTS += [
    "9007199254740993",
    "'ng'",
    "'e'",
    "'a'",
    "'a'::text",
    "'it''s'",
    r"E'a\tb'",
    "'-1'::integer",
    "NULL",
]
CONSTANTS += ["'2024-01-02'", "'2024-01-02 04:00:00'", "'2024-01-02 05:00:00+02:00'", "DATE '2024-01-02'"]
CONSTANTS += ["TIMESTAMP '2024-01-02 04:00:00'", "TIMESTAMP '2024-01-02 05:00:00+02:00'", "INTERVAL '1 day'"]
CONSTANTS += ["m", "k", "e", "x"]
TESTS = ["{} = {}", "{} > {}", "{} <= {}", "{} NOT IN ({}, {})", "{} = ANY (ARRAY[{}, {}])"]
LONE = ["n", "f", "x", "n IS TRUE", "n IS NOT FALSE", "COALESCE(n, FALSE)", "k <> ALL (ARRAY['a', 'b'])"]
ENGINE_ERRORS = (duckdb.Error, sqlite3.Error, psycopg.Error, pymysql.Error)


@pytest.fixture(scope="module")
def engines():
    with all_engines() as running:
        yield running


@pytest.fixture(scope="module", params=DIALECTS_RUN)
def engine(request, engines):
    engine = engines[request.param].load(TABLE)
    if engine.dialect in ("duckdb", "postgres"):  # SQL that names no zone is read as in UTC
        engine.connection.execute("SET TimeZone = 'UTC'")
    return engine


def outcome(engine, condition):
    try:
        rows = engine.rows(f"SELECT CASE WHEN {condition} THEN 1 ELSE 0 END AS hit FROM t ORDER BY place")
    except ENGINE_ERRORS:
        return "invalid"
    try:
        picked = Multibox.from_sql(condition, engine.dialect).classify(TABLE).tolist()
    except InputError:
        return "refused"
    return "same" if picked == [bool(row["hit"]) for row in rows] else "different"


def every_test(step):
    """Each subject with each constant, in one of the tests."""
    pairs = [(subject, constant) for subject in SUBJECTS for constant in CONSTANTS]
    tests = [test.format(subject, value, value) for subject, value in pairs for test in TESTS]
    return [*LONE, *random.Random(0).sample(tests, len(tests) // step)]


def test_one_test_picks_the_engines_rows_or_is_refused(engine):
    outcomes = {condition: outcome(engine, condition) for condition in every_test(5)}
    different = [condition for condition, found in outcomes.items() if found == "different"]
    assert not different, "\n".join(different)
    assert list(outcomes.values()).count("same") > 100


def test_so_do_tests_that_are_joined(engine):
    readable = st.sampled_from([each for each in every_test(40) if outcome(engine, each) == "same"])
    joins = st.sampled_from(["({}) AND ({})", "({}) OR ({})", "NOT (({}) OR ({}))", "({}) IS NULL OR ({})"])

    @settings(max_examples=100)
    @given(st.recursive(readable, lambda inner: st.builds(str.format, joins, inner, inner), max_leaves=4))
    def check(condition):
        assert outcome(engine, condition) in ("same", "refused")

    check()


@pytest.mark.parametrize(
    ("dialect", "condition"),
    [
        ("postgres", "(k)::text = 'a'::text"),
        ("postgres", "(k)::text = ANY ((ARRAY['a'::character varying, 'b'::character varying])::text[])"),
        ("postgres", "k = ANY ('{a,b}'::text[]) AND m <> ALL (ARRAY[1, 2])"),
        ("postgres", r"c = E'a\tb'"),
        ("postgres", "((n)::numeric > 1.5) AND (x > ('-5'::integer)::double precision)"),
        ("postgres", "M IN ('7995') AND X > 1"),
        ("postgres", "s - z > INTERVAL '12 hours' AND n::float8 / m > 0.4 AND d - e >= 1"),
        ("duckdb", "N > 0 AND n < 3 AND f"),
        ("duckdb", "n / m > 0.4 OR c = k OR EXTRACT(hour FROM s) >= 22"),
        ("duckdb", "z > '2024-01-02 05:00:00+02:00'"),
        ("sqlite", "m IN ('7995') AND d <= '2024-01-02' AND x / m < 1"),
        ("mysql", "k = 'ng' OR BINARY c = 'ng'"),
    ],
)
def test_what_analysts_write_is_read(engines, dialect, condition):
    assert outcome(engines[dialect].load(TABLE), condition) == "same"


@pytest.mark.parametrize(
    ("dialect", "condition", "named"),
    [
        ("duckdb", "n", "n <> 0"),
        ("duckdb", "code >= '500'", "'code' holds text"),
        ("duckdb", "s > '2024-01-02 05:00:00+02:00'", "'s' has no time zone"),
        ("duckdb", "r <= 0.3", "float32 of 'r'"),
        ("duckdb", "k.c = 'ng'", "field of 'k'"),
        ("postgres", "n / m > 0.4", "n / m drops the remainder"),
        ("mysql", "c = 'ng'", "'NG' in 'c' for 'ng'"),
        ("spark", "c = 'it''s'", "two quotes after 'it'"),
    ],
)
def test_a_refusal_names_its_cause_in_memory_and_in_a_file_and_after_saving(
    tmp_path, dialect, condition, named
):
    def rules():
        return from_json(to_json(Multibox.from_sql(condition, dialect)))

    pq.write_table(TABLE, tmp_path / "t.parquet")
    with pytest.raises(InputError, match=named):
        rules().classify(TABLE)
    with Source(tmp_path / "t.parquet") as source, pytest.raises(InputError, match=named):
        write_predictions(rules(), source, tmp_path / "out.parquet")


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_a_file_gives_the_rows_that_memory_does(tmp_path, name):
    frame = TABLE.select(["m", "n", "k", "d", "s", "code"]).to_pandas()
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    for condition in (
        "M IN ('7995') OR code = '0742'",
        "N / m > 0.4",
        "s - d > 0.5 OR hour(s) = 4",
        "k <> code",
    ):
        rules = Multibox.from_sql(condition)
        with Source(tmp_path / name) as source:
            write_predictions(rules, source, tmp_path / "out.parquet")
        assert (
            pd.read_parquet(tmp_path / "out.parquet")["prediction"].tolist() == rules.classify(frame).tolist()
        )


@pytest.mark.parametrize(
    ("dialect", "condition", "columns"),
    [
        ("duckdb", "Amount > 5 AND amount < 9", ["Amount"]),
        ("duckdb", 'amount > 5 AND "AMOUNT" < 9', ["AMOUNT"]),
        ("postgres", 'AMOUNT > 5 AND "amount" < 9', ["amount"]),
        ("snowflake", "amount > 5 AND Amount < 9", ["AMOUNT"]),
    ],
)
def test_names_fold_as_in_the_dialect_and_match_the_table(dialect, condition, columns):
    rules, frame = Multibox.from_sql(condition, dialect), pd.DataFrame({"aMount": [5, 6, 9]})
    assert rules.columns == columns
    assert rules.classify(frame).tolist() == [False, True, False]
    assert rules.matched(frame).columns == ["aMount"]


def test_names_that_differ_by_case_alone():
    frame = pd.DataFrame({"Amount": [9], "amount": [1]})
    assert Multibox.from_sql("""Amount < 5 AND "Amount" > 5""", "postgres").classify(frame).tolist() == [True]
    with pytest.raises(InputError, match="could be any of"):
        Multibox.from_sql("AMOUNT > 5").classify(frame)
    with pytest.raises(InputError, match="no column 'AMOUNT'"):
        Multibox.from_sql('"AMOUNT" > 5', "postgres").classify(frame)
