"""How fast each tail is inverted, how tight each bound is, and the figures of docs/appendix/luckiness.md.

python -m benchmarks.bounds [--quick] [--figures docs/images]
"""

import math
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import optimize, stats
from sklearn.datasets import make_circles
from sklearn.tree import DecisionTreeClassifier

import luckybox as lb
from benchmarks.common import arguments_parser, print_table
from luckybox import bounds
from luckybox.report.style import INK, colour, new_figure
from luckybox.words import counted, percent_up

SIZES = (1_000, 100_000, 1_000_000)
RATES = (0.0, 0.01, 0.1, 0.5, 0.9)
BITS = (0, 84, 2000)

INVERSIONS: dict[str, Callable[[int, int, float], float]] = {
    "upper": lambda k, n, bits: bounds.upper(k, n, 0.05, bits),
    "lower": lambda k, n, bits: bounds.lower(k, n, 0.05, bits),
    "kl_upper": lambda k, n, bits: bounds.kl_upper(k, n, 0.05, bits),
    "anytime_upper": lambda k, n, bits: bounds.anytime_upper(k, n, 0.05, bits),
    "running_upper": lambda k, n, bits: bounds.running_upper(k, n, 0.05),
    "compression": lambda k, n, bits: bounds.compression(n, 6, k, bits),
    "transductive": lambda k, n, bits: bounds.transductive(k, n, 10 * n, 0.05, bits),
    "hti": lambda k, n, bits: bounds.hti(k, n, 4 * n, 0.05, bits),
}

PLANTED = lb.Multibox(
    [
        lb.Box(True, [lb.Condition(f"x{2 * place}", ">", low), lb.Condition(f"x{2 * place + 1}", "<", high)])
        for place, (low, high) in enumerate([(0.6, 0.5), (0.7, 0.4), (0.5, 0.3)])
    ],
    default=False,
)


def main(argv: Sequence[str] | None = None) -> None:
    parser = arguments_parser(__doc__)
    parser.add_argument("--figures", type=Path, help="draw the figures into this folder instead")
    arguments = parser.parse_args(argv)
    if arguments.figures:
        lb.compare_bounds(PLANTED, *planted(2000, 0.02)).plot().savefig(
            arguments.figures / "bounds.png", dpi=110
        )
        rings().savefig(arguments.figures / "rings.png", dpi=110)
        return
    sizes = SIZES[:1] if arguments.quick else SIZES
    slowest_inversions(sizes)
    against_scipy(sizes[:2])
    tightness((500,) if arguments.quick else (500, 5_000, 100_000))


def slowest_inversions(sizes: Sequence[int]) -> None:
    def slowest(invert: Callable[[int, int, float], float], n: int) -> float:
        return max(
            milliseconds(partial(invert, int(rate * n), n, bits)) for rate, bits in product(RATES, BITS)
        )

    print_table(
        f"Slowest inversion over error rates {RATES} and bits {BITS}, in ms (goal: at most 1)",
        ["Function", *(f"{n:,} rows" for n in sizes)],
        ([f"`{name}`", *(f"{slowest(invert, n):.2f}" for n in sizes)] for name, invert in INVERSIONS.items()),
    )


def against_scipy(sizes: Sequence[int]) -> None:
    """At 84 bits, where SciPy is still right; at 2,000 its tails underflow."""
    level = 0.05 * 2.0**-84

    def binomial(k: int, n: int) -> float:
        return stats.beta.isf(level, k + 1, n - k)

    def hypergeometric(k: int, n: int) -> float:
        def excess(marked: float) -> float:
            return stats.hypergeom.cdf(k, 10 * n, math.floor(marked), n) - level

        return (optimize.bisect(excess, k, 9 * n, xtol=0.5) - k) / (9 * n)

    rows = []
    peers = [("upper", "`beta.isf`", binomial), ("transductive", "bisecting `hypergeom.cdf`", hypergeometric)]
    for (name, title, peer), n in product(peers, sizes):
        ours, theirs = partial(INVERSIONS[name], n // 10, n, 84), partial(peer, n // 10, n)
        times = milliseconds(ours), milliseconds(theirs)
        figures = [
            *(f"{each:.2f}" for each in times),
            f"{times[1] / times[0]:.1f}x",
            f"{abs(ours() - theirs()):.0e}",
        ]
        rows.append([f"`{name}`", title, f"{n:,}", *figures])
    header = ["Function", "SciPy's way", "Rows", "Ours, ms", "SciPy, ms", "Speed-up", "Difference"]
    print_table("Against SciPy, at 10% error and 84 bits", header, rows)


def tightness(sizes: Sequence[int]) -> None:
    found = [lb.compare_bounds(PLANTED, *planted(n, 0.1)).bounds for n in sizes]
    print_table(
        "Bound on the error of 3 boxes of 2 round edges, among 20 columns, with 10% error seen",
        ["Bound", *(f"{n:,} rows" for n in sizes)],
        ([name, *(f"{each[name]:.3f}" for each in found)] for name in sorted(found[-1], key=found[-1].get)),
    )


def planted(n_rows: int, noise: float) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    X = random.random((n_rows, 20))
    return X, PLANTED.classify(X) ^ (random.permutation(n_rows) < noise * n_rows)


def rings() -> Figure:
    """The list with the best bound on two rings: on the raw columns, and with graph features."""
    unlabelled, (X, y) = (
        make_circles(500, noise=0.025, factor=0.75, random_state=0)[0],
        make_circles(1000, noise=0.025, factor=0.75, random_state=1),
    )
    graph = lb.LaplacianFeatures().fit(unlabelled)
    trees = [DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0) for leaves in range(2, 30)]
    figure = new_figure(8.0, 3.9)
    raw, derived = figure.subplots(1, 2)
    for axes, table, names in ((raw, X, ("x0", "x1")), (derived, graph.transform(X), ("x2", "x3"))):
        choice = lb.select(trees, table, y)
        across, up = (table[:, int(name[1:])] for name in names)
        axes.scatter(across, up, s=6, c=[colour(label) for label in y], linewidths=0)
        grid = np.meshgrid(np.linspace(*axes.get_xlim(), 500), np.linspace(*axes.get_ylim(), 500))
        said = choice.multibox.classify(
            pd.DataFrame({name: each.ravel() for name, each in zip(names, grid, strict=True)})
        )
        axes.contour(*grid, said.reshape(500, 500), [0.5], colors=INK, linewidths=1.2)
        cuts, bound = choice.model.get_n_leaves() - 1, choice.certificate.error_upper
        axes.set_title(f"{counted(cuts, 'cut')}: error at most {percent_up(bound)}", fontsize=11)
    raw.set(xlabel="x0", ylabel="x1")
    derived.set(xlabel="first graph feature", ylabel="second graph feature")
    return figure


def milliseconds(call: Callable[[], object]) -> float:
    return 1000 * min(timeit.repeat(call, number=1, repeat=9))


if __name__ == "__main__":
    main()
