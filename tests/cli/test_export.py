import duckdb
import pandas as pd
import polars as pl
import pytest

from luckybox.certificate.counts import certify_from_counts
from luckybox.rules import Box, Condition, Multibox
from luckybox.rules.sql.dialects import DIALECTS

RULES = Multibox([Box("fraud", [Condition("amount\t€", ">", 900)])], "ok")
ROWS = {"amount\t€": [20.0, 1500.0, 1600.0], "y": ["ok", "fraud", "ok"], "shop": [1, 2, 3]}


@pytest.fixture
def path(tmp_path):
    RULES.save(tmp_path / "rules.json")
    return tmp_path / "rules.json"


@pytest.mark.parametrize("dialect", [name for name in DIALECTS if name != "bigquery"])
def test_sql_comes_out_untouched(run, path, dialect):
    assert run("export", path, "--to", "sql", "--dialect", dialect) == (0, RULES.to_sql(dialect) + "\n", "")


def test_printed_expressions_run(run, path):
    polars, pandas = (run("export", path, "--to", language)[1] for language in ("polars", "pandas"))
    assert pl.DataFrame(ROWS).select(eval(polars))["prediction"].to_list() == ["ok", "fraud", "fraud"]
    assert eval(pandas, {"pd": pd, "df": pd.DataFrame(ROWS)}).tolist() == ["ok", "fraud", "fraud"]


def test_the_count_query_takes_its_target_and_group_from_the_rules(run, path):
    RULES.with_origin(target="y", group="shop").save(path)
    with duckdb.connect() as connection:
        connection.from_df(pd.DataFrame(ROWS)).create("payments")
        counts = connection.sql(run("export", path, "--count-in", "main.payments", "--earnings")[1]).df()
    certificate = certify_from_counts(Multibox.load(path), counts)
    assert (certificate.error, certificate.group) == (1 / 3, "shop")
    assert certificate.boxes[0].bits_earned is not None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--dialect", "oracle"], "no SQL dialect 'oracle'"),
        (["--dialect", "bigquery"], "BigQuery allows no column"),
        (["--to", "polars", "--dialect", "sqlite"], "are for SQL"),
        (["--target", "y"], "add --count-in"),
        (["--count-in", "t"], "name it with --target"),
        (["--count-in", "t", "--target", "is in stock"], "double quotes"),
    ],
)
def test_a_mistake_is_one_line(run, path, options, cause):
    status, out, err = run("export", path, *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(("target", "sql"), [("is fraud?", '"is fraud?" AS'), ("loss > 5", '"loss" > 5')])
def test_a_remembered_target_needs_no_quotes(run, path, target, sql):
    RULES.with_origin(target=target).save(path)
    assert sql in run("export", path, "--count-in", "t")[1]
