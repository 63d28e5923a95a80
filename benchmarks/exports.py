"""What exactness costs: each export against the one that a person would write, and the time to write SQL.

python -m benchmarks.exports [--quick]
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import sqlglot

from benchmarks.common import arguments_parser, best_time, duration, print_table
from luckybox.rules import Box, Condition, Multibox
from luckybox.rules.count_query import count_query
from luckybox.rules.python.dataframes import pandas_source

N_COLUMNS = 8
COMPARE = {">": operator.gt, "<=": operator.le}


def make_table(n_rows: int) -> pa.Table:
    """Values with two decimals, as prices have. Half the columns are float32, and 2% of cells are NaN."""
    random, columns = np.random.default_rng(0), {}
    for index in range(N_COLUMNS):
        values = np.where(random.random(n_rows) < 0.02, np.nan, random.random(n_rows).round(2))
        columns[f"x{index}"] = values.astype(np.float32 if index % 2 else np.float64)
    return pa.table(columns | {"y": random.integers(2, size=n_rows)})


def make_rules(n_boxes: int) -> Multibox:
    random = np.random.default_rng(1)

    def box(label: int) -> Box:
        columns = random.choice(N_COLUMNS, 3, replace=False)
        edges = random.uniform(0.3, 0.7, 3).round(2)
        return Box(
            label,
            [
                Condition(f"x{j}", op, edge)
                for j, op, edge in zip(columns, [">", "<=", ">"], edges, strict=True)
            ],
        )

    return Multibox([box(1 + index % 2) for index in range(n_boxes)], 0)


def naive_sql(rules: Multibox) -> str:
    branches = (f"WHEN {box.text} THEN {box.label}" for box in reversed(rules.boxes))
    return f"CASE {' '.join(branches)} ELSE {rules.default} END"


def naive_tests(rules: Multibox, column: Callable[[str], Any]) -> list[tuple[Any, Any]]:
    return [
        (
            reduce(
                operator.and_, (COMPARE[each.op](column(each.column), each.value) for each in box.conditions)
            ),
            box.label,
        )
        for box in reversed(rules.boxes)
    ]


def running(table: pa.Table, rules: Multibox) -> Iterable[list[str]]:
    truth, frame, df = rules.classify(table), pl.from_arrow(table), table.to_pandas()
    database = duckdb.connect()
    database.from_arrow(table).create("t")

    def in_duckdb(sql: str) -> Any:
        return database.execute(f"SELECT {sql} AS answer FROM t").fetchnumpy()["answer"]

    def in_polars(expression: pl.Expr) -> Any:
        return frame.select(expression).to_series()

    chain = reduce(lambda so_far, case: so_far.when(case[0]).then(case[1]), naive_tests(rules, pl.col), pl)
    pairs = {
        "DuckDB": (partial(in_duckdb, rules.to_sql()), partial(in_duckdb, naive_sql(rules))),
        "Polars": (partial(in_polars, rules.to_polars()), partial(in_polars, chain.otherwise(0))),
        "pandas": (
            partial(eval, pandas_source(rules), {"pd": pd, "df": df}),
            lambda: np.select(*map(list, zip(*naive_tests(rules, df.get), strict=True)), 0),
        ),
    }
    for engine, pair in pairs.items():
        wrong = (f"{np.count_nonzero(np.asarray(work()) != truth):,}" for work in pair)
        yield [engine, f"{len(rules.boxes)}", *wrong, *compared(*pair)]

    by_hand = f"SELECT {naive_sql(rules)}, y, COUNT(*) FROM t GROUP BY ALL"
    counts = (database.sql(query).fetchall for query in (count_query(rules, "t", "y"), by_hand))
    yield ["Count query", f"{len(rules.boxes)}", "", "", *compared(*counts)]


def compared(exact: Callable[[], object], plain: Callable[[], object]) -> list[str]:
    ours, theirs = best_time(exact), best_time(plain)
    return [duration(ours), duration(theirs), f"{ours / theirs:.2f}"]


def translating(rules: Multibox) -> list[str]:
    sql = rules.to_sql()
    assert Multibox.from_sql(sql) == rules
    parse = partial(sqlglot.parse_one, sql, dialect="duckdb")
    works = rules.to_sql, partial(parse().sql, "duckdb"), partial(Multibox.from_sql, sql), parse
    return [f"{len(rules.boxes):,}", *(duration(best_time(work)) for work in works)]


def main(argv: Sequence[str] | None = None) -> None:
    quick = arguments_parser(__doc__).parse_args(argv).quick
    table = make_table(50_000 if quick else 5_000_000)
    print_table(
        f"Running the export on {len(table):,} generated rows, against the plain translation",
        ["Engine", "Boxes", "Rows wrong", "Rows wrong, plain", "Time", "Time, plain", "Ratio"],
        (row for n_boxes in (4, 30) for row in running(table, make_rules(n_boxes))),
    )
    print_table(
        "Writing and reading SQL, beside sqlglot alone on the same text",
        ["Boxes", "to_sql", "sqlglot prints", "from_sql", "sqlglot parses"],
        (translating(make_rules(n_boxes)) for n_boxes in ((4, 100) if quick else (4, 500, 2000))),
    )


if __name__ == "__main__":
    main()
