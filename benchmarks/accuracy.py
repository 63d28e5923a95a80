"""Accuracy, size and fit time beside the peers, by 5-fold cross-validation on one thread.

    python -m benchmarks.accuracy --tables DIR [--quick | --all] [--pyscm PYTHON]

DIR holds CSV files whose label is in the column `target`. pyscm-ml needs NumPy 1, so `--pyscm` names the
Python of an environment made with `pip install pyscm-ml "numpy<2"`.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.common import arguments_parser, duration, print_table
from luckybox import MultiboxClassifier, bounds, search

OURS, RIVAL, CEILING = "luckybox, at most 10", "FIGS, 10 splits", "LightGBM, a black box"


def main(argv: Sequence[str] | None = None) -> None:
    parser = arguments_parser(__doc__, tables=True)
    parser.add_argument("--pyscm", metavar="PYTHON", help="a Python that has pyscm-ml")
    parser.add_argument(
        "--all", action="store_true", help="every size and the slow peers: a quarter of an hour"
    )
    parser.add_argument("--seed", type=int, default=0, help="luckybox's seed")
    options = parser.parse_args(argv)

    sizes = (1, 2, 3, 5, 7, 10, 15) if options.all else (10,) if options.quick else (5, 10)
    ours = partial(peers.ours, seed=options.seed)
    learners = [make(size) for make in (ours, peers.cart, peers.figs) for size in sizes]
    if not options.quick:
        learners += [peers.lickety_split(0.005), peers.contree(2), peers.lightgbm()]
    if options.all:
        learners += [peers.lickety_split(0.002), peers.ripper(10), peers.prim()]
    search.warm_up()
    with threadpool_limits(1):
        scm = [peers.SetCover(options.pyscm)] if options.pyscm else []
        runs = pd.DataFrame(_cross_validate([*learners, *scm], options.tables))
        certified = pd.DataFrame(_bounds(options.tables))

    report(runs)
    _print_bounds(certified)


def report(runs: pd.DataFrame) -> None:
    by_table = runs.groupby(["family", "learner", "table"], sort=False).mean()
    _print_summary(_summarise(by_table))
    _print_tables(by_table.droplevel("family").accuracy.unstack("learner"))


def _folds(folder: Path) -> Iterator[tuple[str, pd.DataFrame, np.ndarray, np.ndarray, np.ndarray]]:
    """A random fold is independent draws from its table. In file order, some look like a series."""
    for path in sorted(folder.glob("*.csv*")):
        name, X = path.name.split(".")[0], pd.read_csv(path)
        print(name, file=sys.stderr, flush=True)
        y, random = pd.factorize(X.pop("target"), sort=True)[0], np.random.default_rng(0)
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
            yield name, X, y, random.permutation(train), test


def _cross_validate(learners: Sequence[peers.Learner | peers.SetCover], folder: Path) -> Iterator[dict]:
    if any(pd.read_csv(path, usecols=["target"]).target.nunique() > 2 for path in folder.glob("*.csv*")):
        learners = [learner for learner in learners if not learner.binary]
    for name, X, y, train, test in _folds(folder):
        for learner in learners:
            outcome = learner.run(X.iloc[train], y[train], X.iloc[test])
            yield {
                "family": learner.family,
                "learner": learner.name,
                "table": name,
                "accuracy": 100 * np.mean(outcome.predictions == y[test]),
                "conditions": outcome.n_conditions,
                "seconds": outcome.seconds,
            }


def _bounds(folder: Path) -> Iterator[dict]:
    """The default fit's error bound, beside an exact binomial bound on a quarter of the rows held out."""
    for name, X, y, train, _ in _folds(folder):
        model = MultiboxClassifier(n_jobs=1).fit(X.iloc[train], y[train], independent=True)
        held_out, rest = np.split(train, [len(train) // 4])
        plain = MultiboxClassifier(reserve=0, n_jobs=1).fit(X.iloc[rest], y[rest], independent=True)
        n_wrong = int(np.sum(plain.predict(X.iloc[held_out]) != y[held_out]))
        yield {
            "table": name,
            "rows": len(y),
            "bound": 100 * model.certificate_.error_upper,
            "hold_out": 100 * bounds.upper(n_wrong, len(held_out), 0.05),
        }


def _print_bounds(certified: pd.DataFrame) -> None:
    by_table = certified.groupby("table").mean()
    means = {"Mean": by_table.mean(), "Mean over 10,000 rows": by_table[by_table.rows > 10_000].mean()}
    lines = [*by_table.iterrows(), *means.items()]
    rows = ([name, f"{each.bound:.2f}%", f"{each.hold_out:.2f}%"] for name, each in lines)
    print_table("Error bound at 10 conditions", ["Table", "Certificate", "A 25% hold-out"], rows)


def _summarise(by_table: pd.DataFrame) -> pd.DataFrame:
    logged = by_table.assign(seconds=np.log(by_table.seconds))
    summary = logged.groupby(["family", "learner"], sort=False).mean().reset_index("family")
    return summary.assign(seconds=np.exp(summary.seconds))


def _print_summary(summary: pd.DataFrame) -> None:
    header = ["Learner", "Conditions", "Mean accuracy", "Fit, geometric mean", "Time against ours at 10"]
    rows = (
        [
            name,
            f"{size:,.1f}",
            f"{accuracy:.2f}%",
            duration(seconds),
            f"{seconds / summary.seconds[OURS]:.2f}x",
        ]
        for name, size, accuracy, seconds in summary[["conditions", "accuracy", "seconds"]].itertuples()
    )
    print_table("Accuracy on held-out rows", header, rows)


def _print_tables(accuracy: pd.DataFrame) -> None:
    wanted = ("luckybox, at most 5", OURS, RIVAL, "CART, 11 leaves", CEILING)
    shown = accuracy[[name for name in wanted if name in accuracy]]
    rows = ([name, *(f"{each:.1f}" for each in figures)] for name, *figures in shown.itertuples())
    print_table("Table by table", ["Table", *shown.columns], rows)
    lead = accuracy[OURS] - accuracy[RIVAL]
    print(f"\nAgainst FIGS at 10: ahead on {(lead > 0).sum()} tables and behind on {(lead < 0).sum()}.")


if __name__ == "__main__":
    main()
