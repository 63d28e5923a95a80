"""Run Holloway's simulated experiment, and write its findings and Figures 10.1 to 10.6 to a folder."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from itertools import compress
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from luckybox.atomic import replacing, write_text
from luckybox.oracles import Sample, Search
from luckybox.oracles.sample import GRID
from luckybox.report.style import INK, MUTED, RULE, colour, figure_svg, new_figure, render
from luckybox.study import complexity, markers, wording
from luckybox.study.complexity import CRITERIA
from luckybox.study.markers import Markers, Picking, Series
from luckybox.study.plot import Plot
from luckybox.study.report import caption, draw_hypothesis, intervals
from luckybox.study.simulation import CELLS, SIZES, World, simulate
from luckybox.study.standings import Estimate, binomial_test, sign_test
from luckybox.study.wording import Section, share

VERSION = 1
FIGURES = (*(f"figure-10-{number}" for number in range(1, 7)), "reliability")
Captioned = tuple[Figure, str]

_SIZE = 5.2, 4.6
_SHOWN_SAMPLES = 200


def reproduce(
    folder: Path, seeds: range, nested: bool, progress: Callable[[float], None]
) -> tuple[list[str], list[Section]]:
    """Write index.html, results.json and a PNG of each figure. Returns the findings and their tables."""
    plays = simulate(seeds, nested, progress)
    found: dict[str, Markers] = {criterion: markers.markers(plays, criterion) for criterion in CRITERIA}
    chosen: dict[str, Picking] = {criterion: markers.choice(plays, criterion) for criterion in CRITERIA}

    world = World.random(seeds[0], nested)
    pictures = [
        problem_domain(world),
        example_multibox(seeds[0]),
        acc_by_complexity(),
        acc_by_samples(),
        learnt_function(world),
        gradient_markers(plays[: len(SIZES)]),
        reliability(found, chosen),
    ]
    for name, (figure, _) in zip(FIGURES, pictures, strict=True):
        with replacing(folder / f"{name}.png") as scratch:
            figure.savefig(scratch, dpi=160)

    summary = _summary(len(seeds), nested, found["section 9"], chosen["section 9"])
    rules = " ".join(f"{name.capitalize()}: {rule}." for name, rule in CRITERIA.items())
    sections = [
        wording.markers_section("Criterion", found, rules),
        wording.choice_section("Criterion", chosen),
    ]
    shown = [(figure_svg(figure), caption) for figure, caption in pictures]
    page = render("reproduce.html", "luckybox.study", summary=summary, sections=sections, pictures=shown)
    write_text(folder / "index.html", page)
    write_text(folder / "results.json", _as_json(seeds, nested, found, chosen))
    return summary, sections


def _summary(n_seeds: int, nested: bool, found: Markers, chosen: Picking) -> list[str]:
    lines = [
        f"An Occam learner learnt {n_seeds:,} random tilted rectangles on the 100 x 100 grid, each from "
        f"{SIZES[0]} to {SIZES[-1]:,} samples, {'nested' if nested else 'drawn afresh each time'}. "
        f"Section 9's criterion flagged {found.flagged:,} of {found.rounds:,} rounds."
    ]
    if found.flagged:
        lines += [
            f"Flagged rounds sit at a minimum of E_out {share(found.flagged_minima / found.flagged)} of the "
            f"time, against {share(found.minima / found.rounds)} for all rounds: "
            f"{_verdict(found.minima_gain)}. Their accuracy is {share(found.mean_accuracy)}, and that of the "
            f"others {share(found.unflagged_accuracy)}.",
            f"Choosing by certificate gives an accuracy of {share(chosen.certificate.accuracy)}, against "
            f"{share(chosen.gradient.accuracy)} by gradient: {_verdict(chosen.accuracy_gain)}. "
            f"Taking the largest sample gives {share(chosen.largest.accuracy)}.",
        ]
    return [
        *lines,
        f"Holloway's own counts are not significant: 114 wins against 91 is p = {sign_test(114, 91):.2f}, "
        f"and 5 of 10 flagged rounds against 92 of 259 is p = {binomial_test(5, 10, 92 / 259):.2f}.",
    ]


def _verdict(gain: Estimate) -> str:
    if gain.low is None or gain.high is None:
        return "too few to tell"
    return "reliably better" if gain.low > 0 else "reliably worse" if gain.high < 0 else "no clear difference"


def _as_json(seeds: range, nested: bool, found: Mapping[str, Markers], chosen: Mapping[str, Picking]) -> str:
    criteria = {name: {"markers": asdict(found[name]), "choice": asdict(chosen[name])} for name in found}
    results = {
        "version": VERSION,
        "first_seed": seeds[0],
        "seeds": len(seeds),
        "sizes": list(SIZES),
        "nested": nested,
    }
    return json.dumps(results | {"criteria": criteria}, indent=2, allow_nan=False) + "\n"


def is_results(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(100).split()[:4] == [b"{", b'"version":', b"%d," % VERSION, b'"first_seed":']


def problem_domain(world: World) -> Captioned:
    figure, axes = _single("Figure 10.1: a target and a classification region")
    x, y = CELLS.T
    region = ((x > 12) & (x < 52) & (y > 44) & (y < 84)) | ((x > 44) & (x < 84) & (y > 20) & (y < 52))
    shades = {
        "target 0": "white",
        "target 1": "black",
        "0, in the region": "#cfd3da",
        "1, in the region": "#667085",
    }
    _draw_grid(axes, world.labels + 2 * region, shades)
    return figure, "The 100 x 100 grid. A hypothesis need classify only part of it."


def example_multibox(seed: int) -> Captioned:
    figure, axes = _single("Figure 10.2: boxes placed by an algorithm, not by a person")
    labels = (np.arange(300) % 2).astype(np.int8)
    centres = np.array([[-1.1, 0.9], [0.9, 1.0], [0.9, -0.9], [-0.9, -0.8]])[np.arange(300) % 4]
    sample = Sample(centres + np.random.default_rng(seed).normal(0, 0.75, (300, 2)), labels, seed)
    draw_hypothesis(axes, Plot(sample), Search()(sample), dot=16)
    return figure, (
        "A multibox placed by an algorithm, luckybox's search, on generated points. "
        "Holloway's was drawn by a person."
    )


def acc_by_complexity() -> Captioned:
    figure, axes = _single("Figure 10.3: acc, for 30 samples in 40 cells")
    complexities = np.linspace(0, 200, 201)
    axes.plot(complexities, [complexity.acc(30, 40, k) for k in complexities], linewidth=2)
    for k, text in ((0, "{:.2f} at K = 0, not 1"), (30, "{:.2f} where K equals the samples")):
        spot = k, complexity.acc(30, 40, k)
        axes.plot(*spot, "o", color=colour(0))
        axes.annotate(text.format(spot[1]), spot, (9, 2), textcoords="offset points", fontsize=9, color=INK)
    axes.set_ylim(0, 1)
    caption(axes, across="Complexity K(h), in bits", up="acc (a diagnostic, not a bound)")
    return figure, "Holloway's acc falls from below 1 towards 0 as the complexity grows."


def acc_by_samples() -> Captioned:
    figure, axes = _single("Figure 10.4: acc, with the complexity held at 10 bits")
    samples = range(1, 301)
    for sampled, name in (
        (1, "every cell sampled"),
        (0.75, "three cells in four"),
        (0.05, "one cell in twenty"),
    ):
        values = [complexity.acc(covered, covered / sampled, 10) for covered in samples]
        (line,) = axes.plot(samples, values, linewidth=2)
        end = samples[-1], values[-1]
        axes.annotate(
            name, end, (0, -16), textcoords="offset points", ha="right", fontsize=9, color=line.get_color()
        )
    axes.set_ylim(0, 1)
    caption(axes, across="Samples covered", up="acc (a diagnostic, not a bound)")
    return figure, "acc rises with the samples, but it nears 1 only if they fill the cells."


def learnt_function(world: World) -> Captioned:
    figure, axes = _single(f"Figure 10.5: the function learnt from {_SHOWN_SAMPLES} samples")
    learnt, sample = world.learnt_cells(_SHOWN_SAMPLES), world.sample(world.parts(_SHOWN_SAMPLES)[0])
    axes.add_patch(Polygon(world.target.corners(), fill=False, color=INK, linestyle="--", label="target"))
    for label in (0, 1):
        x, y = sample.points[sample.labels == label].T
        axes.scatter(x, y, 11, colour(label), linewidths=0, label=f"sample {label}")
    _draw_grid(axes, learnt, {"": "white", "learnt cells": "#f7dcc7"})
    return (
        figure,
        f"The learnt rectangle becomes one box for each of its {learnt.sum():,} cells.",
    )


def gradient_markers(series: Series) -> Captioned:
    figure = new_figure(*_SIZE)
    top, middle, bottom = panels = figure.subplots(3, 1, sharex=True)
    sizes = [play.size for play in series]
    measures = {"D1": [play.d1 for play in series], "D2": [play.d2 for play in series]}
    flagged = markers.flags(series, "section 9")
    for index, (axes, (name, values)) in enumerate(zip((top, bottom), measures.items(), strict=True)):
        axes.plot(sizes, values, color=colour(index), linewidth=1.8)
        caption(axes, up=name)
        for size in compress(sizes, complexity.valleys(values) & flagged):
            for panel in panels:
                panel.axvline(size, color=colour(index), alpha=0.45, linewidth=1, zorder=0)
    middle.plot(sizes, [play.out.accuracy for play in series], color=INK, linewidth=1.8)
    middle.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    caption(top, "Figure 10.6: the gradient markers on one run")
    caption(middle, up="Accuracy")
    caption(bottom, across="Samples")
    figure.align_ylabels()
    return figure, (
        "The first seed, not one picked for its looks. A vertical line marks a valley in the "
        "measure of its colour while the other falls."
    )


def reliability(found: Mapping[str, Markers], chosen: Mapping[str, Picking]) -> Captioned:
    figure = new_figure(9.4, 2.4)
    left, right = figure.subplots(1, 2, sharey=True)
    names = list(found)
    intervals(
        left,
        names,
        [each.minima_gain for each in found.values()],
        "Flagged rounds at a minimum, less the base rate",
    )
    intervals(
        right,
        names,
        [each.accuracy_gain for each in chosen.values()],
        "Accuracy: by certificate, less by gradient",
    )
    left.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    right.xaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    return figure, "Each of Holloway's four criteria over all seeds: means with 95% intervals."


def _single(title: str) -> tuple[Figure, Axes]:
    figure = new_figure(*_SIZE)
    axes = figure.subplots()
    caption(axes, title)
    return figure, axes


def _draw_grid(axes: Axes, cells: NDArray, shades: Mapping[str, str]) -> None:
    """`cells` indexes `shades`, whose names go in the legend."""
    colours = ListedColormap(list(shades.values()))
    image = cells.reshape(GRID, GRID).T
    axes.imshow(
        image,
        colours,
        interpolation="none",
        vmin=0,
        vmax=len(shades) - 1,
        origin="lower",
        extent=(0, GRID, 0, GRID),
    )
    axes.spines[:].set(visible=True, color=RULE)
    swatches = [
        Patch(facecolor=shade, edgecolor=MUTED, linewidth=0.5, label=name)
        for name, shade in shades.items()
        if name
    ]
    handles = [*axes.get_legend_handles_labels()[0], *swatches]
    axes.figure.legend(
        handles=handles, loc="outside lower center", ncols=4, frameon=False, fontsize=8, columnspacing=1.2
    )
