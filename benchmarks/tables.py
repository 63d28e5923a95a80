"""Reading beside pandas, a whole fit beside Polars and LightGBM, and streaming beside DuckDB by itself."""

import compileall
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd
import polars as pl

import luckybox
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
WIDE_RULES = Multibox.from_sql("CASE WHEN x1 > 1 AND x700 < 0 THEN 'a' WHEN x1999 > 2 THEN 'a' ELSE 'b' END")
ONE_TREE = """
import sys, lightgbm, polars as pl
table = pl.read_csv(sys.argv[1], try_parse_dates=True)
y = (table["target"] == "fraud").to_numpy()
X = table.drop("target").with_columns(pl.col(pl.String).cast(pl.Categorical)).select(pl.all().to_physical())
texts = [place for place, name in enumerate(X.columns) if table[name].dtype == pl.String]
tree = lightgbm.LGBMClassifier(n_estimators=1, num_leaves=11, verbose=-1)
tree.fit(X.to_numpy(), y, categorical_feature=texts)
"""
BY_ITSELF = "import duckdb, sys; duckdb.execute('SET enable_progress_bar = false;' + sys.argv[1]).fetchall()"
PARTS = ("reading", "fit", "check", "predict", "large")


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def main(argv: Sequence[str] | None = None) -> None:
    parser = arguments_parser(__doc__, tables=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    arguments = parser.parse_args(argv)
    n_rows, n_large = (100_000, 4_000_000) if arguments.quick else (2_000_000, 100_000_000)
    compileall.compile_dir(Path(luckybox.__file__).parent, quiet=1)  # as pip does, and did for the peers
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with Source(payments(n_rows)) as source:
            rows = source.database.sql(f"FROM raw AS named({', '.join(source.header[:-1])}, target)")
            rows.write_csv(str(folder / "payments.csv"))
            rows.write_parquet(str(folder / "payments.parquet"))
        if "reading" in arguments.only:
            print_table(
                "From a file to screened, typed columns; the peers only parse it",
                ["File", "luckybox", "pandas at its quickest", "Polars", "Ratio to pandas"],
                _reading(folder, n_rows, arguments.tables),
            )
            print_table(
                f"From a dataframe of {n_rows:,} payments to typed columns",
                ["Library", "luckybox"],
                _converting(folder / "payments.parquet"),
            )
        print_table(
            "Whole processes; a ratio is our time over the peer's",
            ["Command", "luckybox", "Peak memory", "Peer", "Its time", "Ratio", "Ratio of CPU time"],
            _commands(folder, n_rows, n_large, arguments.only),
        )


def _reading(folder: Path, n_rows: int, tables: Path) -> Iterator[list[str]]:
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
        readers = [partial(read_dataset, target="target"), pl.read_parquet, pd.read_parquet]
        if paths[0].suffix != ".parquet":
            engines = (partial(pd.read_csv, engine=engine) for engine in ("c", "pyarrow"))
            readers[1:] = partial(pl.read_csv, ignore_errors=True), *engines
        ours, polars, *pandas = (sum(best_time(partial(read, path)) for path in paths) for read in readers)
        yield [title, *map(duration, (ours, min(pandas), polars)), f"{ours / min(pandas):.2f}"]


def _converting(path: Path) -> Iterator[list[str]]:
    frame = pl.read_parquet(path)
    for library, data in {"pandas": frame.to_pandas(), "Polars": frame, "Arrow": frame.to_arrow()}.items():
        yield [library, duration(best_time(partial(as_table, data)))]


def _commands(folder: Path, n_rows: int, n_large: int, parts: Sequence[str]) -> Iterator[list[str]]:
    if "fit" in parts:
        table = folder / "payments.csv"
        peer = "Polars and one LightGBM tree"
        yield _beside(f"fit, {n_rows:,} rows of CSV", ["fit", table], peer, [ONE_TREE, table], repeats=4)
    if {"check", "large"} & set(parts):
        yield from _past_memory(folder, n_large, parts)
    if "predict" in parts:
        table, random = folder / "wide.parquet", np.random.default_rng(0)
        columns = {f"x{place}": random.normal(size=n_rows // 20).round(3) for place in range(2000)}
        pl.DataFrame(columns).write_parquet(table)
        yield _predicting(f"predict, {n_rows // 20:,} x 2,000 of Parquet", WIDE_RULES, table)


def _past_memory(folder: Path, n_rows: int, parts: Sequence[str]) -> Iterator[list[str]]:
    table, rules = folder / "large.parquet", folder / "rules.json"
    duckdb.execute(f"SET enable_progress_bar = false; COPY ({LARGE_TABLE.format(n_rows)}) TO '{table}'")
    RULES.save(rules)
    check, title = ["check", rules, table, "--target", "status"], f"{n_rows:,} rows of Parquet"
    if "check" in parts:
        count = [BY_ITSELF, f"SELECT {RULES.to_sql()}, status, count(*) FROM '{table}' GROUP BY ALL"]
        yield _beside(f"check, {title}", check, "DuckDB", count, repeats=3)
        yield _beside("check --independent", [*check, "--independent"], "DuckDB", count, repeats=3)
    if "large" in parts:
        errors = f"SELECT avg(({RULES.to_sql()} <> status)::INT) AS error FROM '{table}' GROUP BY"
        for groups, column in {"millions of groups": "paid_at", "2,000 groups": "age"}.items():
            query = f"SELECT avg(error), var_pop(error) FROM ({errors} {column})"
            yield _beside(
                f"check --group, {groups}", [*check, "--group", column], "DuckDB", [BY_ITSELF, query]
            )
        yield _predicting(f"predict, {title}", RULES, table)
        run = _measure("-m", "luckybox", "fit", table, "--target", "status")
        yield [
            "fit on a sample, certify on all",
            duration(run.seconds),
            f"{run.megabytes:,.0f} MB",
            *[""] * 4,
        ]


def _predicting(title: str, rules: Multibox, table: Path) -> list[str]:
    saved, out = table.with_suffix(".json"), table.with_suffix(".out.parquet")
    rules.save(saved)
    copy = f"COPY (SELECT *, {rules.to_sql()} AS prediction FROM '{table}') TO '{out}'"
    return _beside(title, ["predict", saved, table, "--out", out], "DuckDB", [BY_ITSELF, copy])


def _beside(
    title: str, words: Sequence[object], peer: str, script: Sequence[object], repeats: int = 2
) -> list[str]:
    """A command and a peer's script, run in turn; of each, the quickest run counts."""
    runs = [(_measure("-m", "luckybox", *words), _measure("-c", *script)) for _ in range(repeats)]
    ours, theirs = map(min, zip(*runs, strict=True))
    ratios = (f"{ours.seconds / theirs.seconds:.2f}", f"{ours.cpu_seconds / theirs.cpu_seconds:.2f}")
    return [
        title,
        duration(ours.seconds),
        f"{ours.megabytes:,.0f} MB",
        peer,
        duration(theirs.seconds),
        *ratios,
    ]


def _measure(*arguments: object) -> Run:
    """One run of Python."""
    # A small go-between starts it, since a process inherits the peak of the one that it is forked from.
    script = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    command = [sys.executable, "-c", script, sys.executable, *map(str, arguments)]
    seconds, cpu_seconds, peak = map(float, subprocess.check_output(command).split())
    return Run(seconds, cpu_seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))


if __name__ == "__main__":
    main()
