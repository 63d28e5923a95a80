"""Reading tables beside pandas and Polars, and a table past memory beside DuckDB by itself."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd
import polars as pl

from benchmarks.common import arguments_parser, best_time, duration, print_table
from luckybox import Multibox
from luckybox.files.reader import read_dataset
from luckybox.files.source import Source
from luckybox.table import as_table
from luckybox.table.examples import payments

RULES = Multibox.from_sql(
    """CASE WHEN amount > 1500 AND age < 200 THEN 'fraud'
    WHEN country IN ('BR', 'JP') AND recent >= 28 THEN 'fraud' ELSE 'ok' END"""
)
LARGE_TABLE = """
    SELECT *, if(random() < 0.02 OR (amount > 1500 AND age < 200), 'fraud', 'ok') AS status FROM (
        SELECT round(exp(8 * random()), 2) AS amount, (2000 * random())::INT AS age, random() AS score,
            (30 * random())::INT AS recent,
            (['US', 'DE', 'FR', 'BR', 'JP'])[1 + (4 * random())::INT] AS country,
            make_timestamp(1735689600000000 + 1000000 * (3e7 * random())::BIGINT) AS paid_at
        FROM range({}))"""


def main(argv: Sequence[str] | None = None) -> None:
    arguments = arguments_parser(__doc__, tables=True).parse_args(argv)
    n_rows, n_large = (100_000, 4_000_000) if arguments.quick else (2_000_000, 100_000_000)
    with TemporaryDirectory() as scratch:
        print_table(
            "From a file to screened, typed columns; the peers only parse it",
            ["File", "luckybox", "pandas", "Polars"],
            _reading(Path(scratch), n_rows, arguments.tables),
        )
        print_table(
            f"From a dataframe of {n_rows:,} payments to typed columns",
            ["Library", "luckybox"],
            _converting(Path(scratch) / "payments.parquet"),
        )
        print_table(
            f"{n_large:,} rows of Parquet, each a whole process",
            ["Command", "luckybox", "Peak memory", "DuckDB by itself", "Ratio"],
            _past_memory(Path(scratch), n_large),
        )


def _reading(folder: Path, n_rows: int, tables: Path) -> Iterator[list[str]]:
    with Source(payments(n_rows)) as source:
        rows = source.database.sql(f"FROM raw AS named({', '.join(source.header[:-1])}, target)")
        rows.write_csv(str(folder / "payments.csv"))
        rows.write_parquet(str(folder / "payments.parquet"))
    random = np.random.default_rng(0)
    wide = pl.DataFrame(random.normal(size=(n_rows // 1000, 2000)).round(3))
    wide.with_columns(target=random.integers(2, size=len(wide))).write_csv(folder / "wide.csv")
    files = {
        f"{n_rows:,} payments, CSV": [folder / "payments.csv"],
        f"{n_rows:,} payments, Parquet": [folder / "payments.parquet"],
        f"{len(wide):,} rows of 2,000 columns, CSV": [folder / "wide.csv"],
    }
    if found := sorted(tables.glob("*.csv.gz")):
        files[f"{len(found)} small tables, gzipped CSV, in all"] = found
    for title, paths in files.items():
        readers = [partial(read_dataset, target="target"), pd.read_parquet, pl.read_parquet]
        if paths[0].suffix != ".parquet":
            readers[1:] = pd.read_csv, partial(pl.read_csv, ignore_errors=True)
        yield [title, *(duration(sum(best_time(partial(read, path)) for path in paths)) for read in readers)]


def _converting(path: Path) -> Iterator[list[str]]:
    frame = pl.read_parquet(path)
    for library, data in {"pandas": frame.to_pandas(), "Polars": frame, "Arrow": frame.to_arrow()}.items():
        yield [library, duration(best_time(partial(as_table, data)))]


def _past_memory(folder: Path, n_rows: int) -> Iterator[list[str]]:
    table, rules, out = folder / "large.parquet", folder / "rules.json", folder / "out.parquet"
    duckdb.execute(f"SET enable_progress_bar = false; COPY ({LARGE_TABLE.format(n_rows)}) TO '{table}'")
    RULES.save(rules)
    count = f"SELECT {RULES.to_sql()}, status, count(*) FROM '{table}' GROUP BY ALL"
    copy = f"COPY (SELECT *, {RULES.to_sql()} AS prediction FROM '{table}') TO '{out}'"
    errors = f"SELECT avg(({RULES.to_sql()} <> status)::INT) AS error FROM '{table}' GROUP BY"
    commands = {
        "check": (["check", rules, table, "--target", "status"], count),
        "check --independent": (["check", rules, table, "--target", "status", "--independent"], count),
        **{
            f"check --group, {groups}": (
                ["check", rules, table, "--target", "status", "--group", column],
                f"SELECT avg(error), var_pop(error) FROM ({errors} {column})",
            )
            for groups, column in {"millions of groups": "paid_at", "2,000 groups": "age"}.items()
        },
        "predict": (["predict", rules, table, "--out", out], copy),
    }
    by_itself = "import duckdb, sys; duckdb.execute(sys.argv[1]).fetchall()"
    for title, (words, query) in commands.items():
        runs = [(_measure("-m", "luckybox", *words), _measure("-c", by_itself, query)) for _ in range(2)]
        (ours, memory), (theirs, _) = map(min, zip(*runs, strict=True))
        yield [title, duration(ours), f"{memory:,.0f} MB", duration(theirs), f"{ours / theirs:.2f}"]
    seconds, memory = _measure("-m", "luckybox", "fit", table, "--target", "status")
    yield ["fit on a sample, certify on all", duration(seconds), f"{memory:,.0f} MB", "", ""]


def _measure(*arguments: object) -> tuple[float, float]:
    """The seconds and peak megabytes of one run of Python."""
    # A small go-between starts it, since a process inherits the peak of the one that it is forked from.
    script = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", script, sys.executable, *map(str, arguments)]
    seconds, peak = map(float, subprocess.check_output(command).split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


if __name__ == "__main__":
    main()
