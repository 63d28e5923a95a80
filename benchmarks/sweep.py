"""Every feature, through Python and the command line, on odd shapes at three sizes; and start-up.

A cell shows the time on the largest table, and how many times longer that is than on a tenth of it.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from numpy.typing import NDArray

import luckybox as lb
from benchmarks.common import arguments_parser, best_time, duration, print_table
from benchmarks.shapes import SHAPES, amounts
from luckybox import search
from luckybox.report.html import render_report
from luckybox.table import Categories, Dataset

SIZES = (1_000, 100_000, 1_000_000)
FORMULA = "gap = x0 - x1"

Features = dict[str, Callable[[], object]]


def main(argv: Sequence[str] | None = None) -> None:
    parser = arguments_parser(__doc__)
    parser.add_argument("--door", choices=["python", "command", "start-up"], help="just this part")
    arguments = parser.parse_args(argv)
    sizes = (1_000, 10_000) if arguments.quick else SIZES
    search.warm_up()
    with TemporaryDirectory() as scratch:
        if arguments.door in (None, "start-up"):
            header = ["Command", "Time", "Against `import sklearn.tree`"]
            print_table("Start-up", header, start_up(Path(scratch)))
        if arguments.door in (None, "python"):
            sweep("Python, on a Polars table", in_python, sizes, repeats=2)
        if arguments.door in (None, "command"):
            sweep("The command line, on Parquet", partial(as_commands, Path(scratch)), sizes, repeats=1)


def sweep(
    title: str, door: Callable[[Dataset, lb.Multibox], Features], sizes: Sequence[int], repeats: int
) -> None:
    cells: dict[str, list[str]] = {}
    for shape in SHAPES.values():
        runs = [
            {name: best_time(work, repeats) for name, work in door(*shape(size)).items()} for size in sizes
        ]
        for name in runs[0]:
            small, tenth, largest = (runs[place][name] for place in (0, -2, -1))
            cells.setdefault(name, []).append(
                f"{duration(small)} / {duration(largest)} (x{largest / tenth:.1f})"
            )
    title = f"{title}: {sizes[0]:,} rows / {sizes[-1]:,} rows (growth from {sizes[-2]:,})"
    print_table(title, ["Feature", *SHAPES], ([name, *row] for name, row in cells.items()))


def in_python(data: Dataset, rules: lb.Multibox) -> Features:
    X, y = as_frame(data), data.labels.codes
    certificate, spend, customers = lb.certify(rules, X, y), amounts(data), groups(data)
    arms, derived = np.arange(data.n_rows) % 2, with_derived(rules, data)
    return {
        "classify": lambda: rules.classify(X),
        "certify": lambda: lb.certify(rules, X, y),
        "certify, by group": lambda: lb.certify(rules, X, y, groups=customers),
        "certify, a derived column": lambda: lb.certify(derived, X, y),
        "compare": lambda: lb.compare(without_first(rules), rules, X, y),
        "segments": lambda: lb.segments(X, spend),
        "segments, between arms": lambda: lb.segments(X, spend, between=arms),
        "fit": lambda: lb.MultiboxClassifier().fit(X, y),
        "rank_views": lambda: lb.rank_views(X, y, top=10),
        "next_box": lambda: search.next_box(data, rules),
        "tidy": lambda: search.tidy(data, rules),
        "size_curve": lambda: search.size_curve(data),
        "report": lambda: render_report(rules, data, certificate),
        "SQL out and in": lambda: lb.Multibox.from_sql(rules.to_sql()),
    }


def as_commands(folder: Path, data: Dataset, rules: lb.Multibox) -> Features:
    as_frame(data).with_columns(target=data.labels.codes).write_parquet(folder / "table.parquet")
    extras = {"spend": amounts(data), "arm": np.arange(data.n_rows) % 2}
    as_frame(data).with_columns(**extras).write_parquet(folder / "amounts.parquet")
    grouped = as_frame(data).with_columns(customer=groups(data), target=data.labels.codes)
    grouped.write_parquet(folder / "grouped.parquet")
    rules.save(folder / "rules.json")
    without_first(rules).save(folder / "old.json")
    with_derived(rules, data).save(folder / "derived.json")
    commands = {
        "predict": "predict rules.json table.parquet --out predicted.parquet",
        "check": "check rules.json table.parquet",
        "check, by group": "check rules.json grouped.parquet --group customer",
        "check, a derived column": "check derived.json table.parquet",
        "compare": "compare old.json rules.json table.parquet",
        "segments": "segments amounts.parquet --target spend",
        "segments, between arms": "segments amounts.parquet --target spend --between arm",
        "fit": "fit table.parquet",
        "views": "views table.parquet",
        "export": "export rules.json --to sql",
    }
    return {name: partial(python, folder, "-m", "luckybox", *line.split()) for name, line in commands.items()}


def groups(data: Dataset) -> NDArray[np.int64]:
    """About five rows to a customer."""
    return np.random.default_rng(3).integers(data.n_rows // 5, size=data.n_rows)


def without_first(rules: lb.Multibox) -> lb.Multibox:
    return replace(rules, boxes=rules.boxes[1:])


def with_derived(rules: lb.Multibox, data: Dataset) -> lb.Multibox:
    box = lb.Box(1, [lb.Condition("gap", ">", 0.8)])
    return replace(rules.deriving([FORMULA], data.table), boxes=[*rules.boxes, box])


def start_up(folder: Path) -> Iterator[list[str]]:
    yardstick = best_time(partial(python, folder, "-c", "import sklearn.tree"), 5)
    luckybox = partial(python, folder, "-m", "luckybox")
    times = {
        "`luckybox --help`": best_time(partial(luckybox, "--help"), 5),
        "`luckybox fit`, the first time ever": best_time(
            partial(luckybox, "fit", NUMBA_CACHE_DIR=str(folder)), 1
        ),
        "`luckybox fit`, warm": best_time(partial(luckybox, "fit"), 5),
    }
    return ([name, duration(time), f"{time / yardstick:.2f}x"] for name, time in times.items())


def python(folder: Path, *arguments: str, **variables: str) -> None:
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(arguments)}: {done.stderr}")


def as_frame(data: Dataset) -> pl.DataFrame:
    return pl.DataFrame(
        {
            each.name: pl.Series(each.levels).gather(each.codes)
            if isinstance(each, Categories)
            else each.values
            for each in data.table
        }
    )


if __name__ == "__main__":
    main()
