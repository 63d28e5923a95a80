"""Rules on formulas: every export, reading back, the rule file, and files."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from luckybox.errors import InputError
from luckybox.rules import Box, Condition, Multibox
from luckybox.rules.count_query import count_query, label_sql
from luckybox.rules.python.dataframes import pandas_source, polars_source
from luckybox.rules.rule_file import from_json, to_json
from luckybox.rules.sql.dialects import DIALECTS
from luckybox.table import as_table
from luckybox.table.derived import Derived
from luckybox.table.formula import Formula
from luckybox.table.read_options import ReadOptions
from tests.awkward import FORMULA_TABLE, awkward_formulas
from tests.engines import DIALECTS_RUN, all_engines

LOANS = pd.DataFrame({"amount": [50, 30, 50, -999], "income": [100, 100, 0, -999], "age": [20, 30, 40, 50]})
LOAD = Multibox.from_sql("load > 0.4").deriving({"load": "amount / income", "old": "age * 2"}, LOANS)


def cutting(formula, table):
    """A list that tells some of the formula's own values from their neighbours, to the last bit."""
    (column,) = formula.evaluate(as_table(table))
    if formula.kind == "booleans":
        tests = [("in", [False], True), ("not in", [False]), ("is missing",)]
    else:
        values = np.unique(column.values[~column.missing()])
        tests = [(op, value) for value in values[:: 1 + len(values) // 5] for op in (">=", ">")]
        tests = [("is not missing",), *tests, ("is missing",)]
    boxes = [Box(place, [Condition(formula.name, *test)]) for place, test in enumerate(tests)]
    return Multibox(boxes, -1, Derived([formula]))


@pytest.fixture(scope="module")
def engines():
    with all_engines() as running:
        yield running


def run(rules, table, how, engines):
    if how == "pandas":
        return eval(
            pandas_source(rules), {"pd": pd, "df": table.to_pandas().set_axis([7] * len(table))}
        ).tolist()
    if how == "polars":
        frame = pl.from_arrow(table)
        printed = frame.select(eval(polars_source(rules), {"pl": pl}))
        assert printed.equals(frame.lazy().select(rules.to_polars()).collect())
        return printed["prediction"].to_list()
    return engines[how].classify(rules)


def loaded(table, how, engines):
    if how in DIALECTS_RUN:
        table = engines[how].holdable(table)
        engines[how].load(table)
    return table


@pytest.mark.parametrize("how", [*DIALECTS_RUN, "polars", "pandas"])
def test_every_export_picks_the_same_rows(engines, how):
    table = loaded(FORMULA_TABLE, how, engines)

    @settings(max_examples=60)
    @given(awkward_formulas)
    def check(formula):
        rules = cutting(formula, table)
        assert run(rules, table, how, engines) == rules.classify(table).tolist(), formula

    check()


@pytest.mark.parametrize("how", [*DIALECTS_RUN, "polars", "pandas"])
def test_markers_and_comparisons_of_unknown_kind_export(engines, how):
    days = [date(2024, 1, day) for day in (1, 2, 3, 4)]
    extra = {"x": [1.0, np.nan, 3.0, None], "first": days, "last": days[::-1]}
    table = loaded(pa.Table.from_pandas(LOANS.assign(**extra)), how, engines)
    marked = LOAD.with_origin(reading=ReadOptions(missing=["-999"]))
    assert run(marked, table, how, engines) == marked.classify(table).tolist() == [True, False, False, False]
    assert run(LOAD, table, how, engines) == [True, False, False, True]
    assert run(Multibox.from_sql("x < age"), table, how, engines) == [True, False, True, False]
    assert run(Multibox.from_sql("NOT first > last"), table, how, engines) == [True, True, False, False]


@pytest.mark.parametrize("dialect", DIALECTS_RUN)
def test_the_count_query_inlines_them(engines, dialect):
    engine = engines[dialect].load(pa.Table.from_pandas(LOANS))
    rows = engine.rows(count_query(LOAD, "t", label_sql("age > 25", dialect), dialect, runner_up=True))
    assert sorted((row["box"], bool(row["label"]), row["n"]) for row in rows) == [
        (0, 1, 2),
        (1, 0, 1),
        (1, 1, 1),
    ]


@settings(max_examples=60)
@given(awkward_formulas, st.sampled_from(list(DIALECTS)))
def test_sql_and_the_rule_file_read_back(formula, dialect):
    rules = cutting(formula, FORMULA_TABLE.slice(40, 1))
    sql = rules.to_sql(dialect)
    for read in (Multibox.from_sql(sql, dialect), Multibox.from_sql(sql), from_json(to_json(rules))):
        assert (read, read.digest) == (rules, rules.digest), sql


@pytest.mark.parametrize(("old", "new"), [('"amount"::DOUBLE /', '"age"::DOUBLE /'), ("/* load", "/* ")])
def test_an_export_is_not_read_by_a_comment_that_it_no_longer_matches(old, new):
    with pytest.raises(InputError, match="unchanged and with its comment"):
        Multibox.from_sql(LOAD.to_sql().replace(old, new.replace("/* ", "/* load = age")))


def test_an_unused_formula_is_kept_but_neither_needed_nor_part_of_the_meaning():
    assert from_json(to_json(LOAD)).derived.outputs == ("load", "old")
    assert LOAD.columns == ["amount", "income"]
    assert LOAD.classify(LOANS[["income", "amount"]]).tolist() == [True, False, False, True]
    assert LOAD.digest == replace(LOAD, derived=LOAD.used_derived).digest
    assert "age" not in LOAD.to_sql()
    other = Multibox.from_sql("load > 0.4").deriving({"load": "income / amount"}, LOANS)
    assert other.digest != LOAD.digest


def test_a_formula_may_use_an_earlier_one_and_be_given_again():
    rules = LOAD.deriving(["load = AMOUNT/income", "old = age * 3", "risk = load * old"], LOANS)
    assert [str(each) for each in rules.derived.formulas][1:] == [
        "old = age * 3",
        "risk = amount / income * (age * 3)",
    ]


@pytest.mark.parametrize(
    ("target", "definition", "named"),
    [
        ("loss", "f = LOSS / amount", "gives the target"),
        ("age > 30", "f = age + amount", "gives the target"),
        (None, "Age = amount * 2", "names a column"),
        (None, "load = amount * 2", "test another 'load'"),
        (None, "f = 3", "names no column"),
    ],
)
def test_bad_definitions_are_refused(target, definition, named):
    with pytest.raises(InputError, match=named):
        LOAD.with_origin(target=target).deriving([definition], LOANS)


def test_kinds_are_settled_by_the_first_table():
    frame = pd.DataFrame(
        {"a": pd.to_datetime(["2024-01-05", "2024-01-02"]), "b": pd.to_datetime(["2024-01-01"] * 2)}
    )
    rules = Multibox.from_sql("wait > 3").deriving(["wait = a - b"], ["a", "b"])
    assert rules.classify(frame).tolist() == [True, False]
    assert rules.matched(frame).derived.formulas == (Formula.parse("wait", "a::TIMESTAMP - b"),)
    with pytest.raises(InputError, match="needs dates in column 'a', which holds numbers"):
        rules.matched(frame).classify(pd.DataFrame({"a": [1], "b": [2]}))


def test_a_comparison_of_columns_prints_as_it_was_written():
    assert Multibox.from_sql("a > b AND NOT a = c").boxes[0].text == "a > b and not (a = c)"


def test_a_list_prints_the_formulas_that_it_tests():
    assert str(LOAD).splitlines()[2:] == ["Where: load = amount / income"]
    assert Multibox.from_sql("AMOUNT / income > 2").matched(LOANS).definitions == []
