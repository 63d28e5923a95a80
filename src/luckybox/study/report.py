"""A study's report as one HTML file that needs nothing else, and its figures."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.ndimage import binary_erosion

from luckybox.report.style import INK, MUTED, RULE, colour, figure_svg, literal, new_figure, render
from luckybox.rules import Multibox
from luckybox.study import wording
from luckybox.study.findings import Findings
from luckybox.study.plot import Plot
from luckybox.study.standings import ALGORITHMS, Estimate, by_round, by_side
from luckybox.study.store import Store

_PIXELS = 360
_MOST_DOTS = 400
_MOST_PANELS = 8


def by_size(study: Findings, contest: str) -> Figure:
    """Each side's share of wins and net score as the sample grows."""
    figure = new_figure(9.4, 3.6)
    wins, net = figure.subplots(1, 2)
    for name, record in study.contests[contest].items():
        sizes, standings = list(record.by_size), record.by_size.values()
        style = {"color": colour(list(study.sides).index(name)), "marker": "o", "markersize": 4}
        wins.plot(sizes, [each.wins_alone / each.plays for each in standings], label=literal(name), **style)
        net.plot(sizes, [each.mean_net for each in standings], **style)
    wins.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    wins.set_ylim(-0.02, 1.02)
    net.axhline(0, color=RULE, zorder=0)
    caption(wins, "Share of rounds won" if contest == ALGORITHMS else "Share won alone", "Rows drawn")
    caption(net, "Net score", "Rows drawn")
    figure.legend(loc="outside lower center", ncols=6, frameon=False, fontsize=9)
    return figure


def accuracy_against_coverage(study: Findings) -> Figure:
    """Every round of each side, which shows how covering little buys extreme accuracies."""
    sides = by_side(study.plays)
    figure, panels = _panels(len(sides), shared=True)
    for index, (axes, name) in enumerate(zip(panels, study.sides, strict=True)):
        plays = sides[name]
        outs = [play.out for play in plays[:: -(-len(plays) // _MOST_DOTS)]]
        coverages, accuracies = [out.coverage for out in outs], [out.accuracy for out in outs]
        axes.scatter(coverages, accuracies, 9, colour(index), alpha=0.45, linewidths=0)
        axes.axhline(0.5, color=RULE, zorder=0)
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        caption(axes, name, "Coverage", "Accuracy" if index == 0 else "")
    return figure


def differences(study: Findings) -> Figure:
    """Each head-to-head difference with its interval."""
    compared = study.comparisons
    figure = new_figure(9.4, 0.9 + 0.3 * len(compared))
    accuracy, net = figure.subplots(1, 2, sharey=True)
    names = [literal(f"{each.first} minus {each.second}") for each in compared]
    intervals(accuracy, names, [each.accuracy for each in compared], "Difference in accuracy")
    intervals(net, names, [each.net for each in compared], "Difference in net score")
    return figure


def one_round(plot: Plot, hypotheses: Mapping[str, Multibox]) -> Figure:
    figure, panels = _panels(len(hypotheses), shared=False)
    for axes, (name, rules) in zip(panels, hypotheses.items(), strict=True):
        draw_hypothesis(axes, plot, rules, dot=7)
        caption(axes, name)
    return figure


def draw_hypothesis(axes: Axes, plot: Plot, rules: Multibox, dot: float) -> None:
    """The sample over a picture of the answers, which suits any number and any kind of boxes."""
    shares = np.linspace(0, 1, _PIXELS)
    xs, ys = plot.values(shares)
    deciders = rules.decide(np.reshape(np.meshgrid(xs, ys), (2, -1)).T).reshape(_PIXELS, _PIXELS)
    answers = np.array([2 if answer is None else int(answer) for answer in rules.answers])[deciders]
    tints = ListedColormap([(colour(0), 0.16), (colour(1), 0.16), "white"])
    extent = 0, 1, 0, 1
    axes.imshow(
        answers, tints, aspect="auto", interpolation="nearest", vmin=0, vmax=2, origin="lower", extent=extent
    )
    for label in (0, 1):
        # Just inside the region, so that a shared border shows both colours.
        inner = binary_erosion(answers == label, border_value=1)
        if inner.any() and not inner.all():
            axes.contour(shares, shares, inner, [0.5], colors=colour(label), linewidths=0.9)
    x, y = plot.dots().T
    axes.scatter(x, y, dot, [colour(label) for label in plot.sample.labels], alpha=0.8, linewidths=0)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color=RULE)


def intervals(axes: Axes, names: Sequence[str], estimates: Sequence[Estimate], title: str) -> None:
    for row, estimate in enumerate(estimates):
        if estimate.low is not None and estimate.high is not None:
            axes.plot([estimate.low, estimate.high], [row, row], color=colour(0), linewidth=2)
        if estimate.mean is not None:
            axes.plot(estimate.mean, row, "o", color=colour(0), markersize=5)
    # An interval from two or three clusters is vast: it runs off the plot, and leaves the others legible.
    reach = 3 * max((abs(each.mean or 0) for each in estimates), default=0) or 1
    axes.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
    axes.set_xlim(*np.clip(axes.get_xlim(), -reach, reach))
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.locator_params("x", nbins=6)
    caption(axes, title)


def caption(axes: Axes, title: str = "", across: str = "", up: str = "") -> None:
    if title:
        axes.set_title(literal(title, 90), loc="left", fontsize=10, color=INK)
    if across:
        axes.set_xlabel(across, color=MUTED, fontsize=9)
    if up:
        axes.set_ylabel(up, color=MUTED, fontsize=9)


def _panels(count: int, shared: bool) -> tuple[Figure, list[Axes]]:
    across = count if count <= 5 else 3 if count == 6 else 4
    down = -(-count // across)
    figure = new_figure(9.4, 2.5 * down)
    grid = figure.subplots(
        down, across, sharex=shared, sharey=shared, squeeze=False, gridspec_kw={"wspace": 0.06}
    )
    panels = list(grid.flat)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def render_report(store: Store, study: Findings) -> str:
    pictures = {
        f"sizes of {contest}": (by_size(study, contest), "Means over column pairs.")
        for contest in study.contests
    }
    pictures[f"standings of {next(reversed(study.contests))}"] = (
        accuracy_against_coverage(study),
        "Each dot is one round, scored out of sample.",
    )
    if study.comparisons:
        pictures["comparisons"] = differences(study), "Means with 95% intervals."

    # The first pair, at the size where most have played, so that nothing is picked for its looks.
    first = min(play.pair for play in study.plays)
    rounds = by_round(play for play in study.plays if play.pair == first)
    pair, size = max(rounds, key=lambda key: (len(rounds[key]), key))
    hypotheses = {play.player.name: store.rules(play) for play in rounds[pair, size][:_MOST_PANELS]}
    (x, y), (zero, one) = store.columns[pair], study.classes
    plot = Plot.of(store.pair(pair), size, store.settings)
    pictures["errors"] = (
        one_round(plot, hypotheses),
        f"One round, on the participants' axes: {x} across ({plot.scales[0]} scale) and {y} up "
        f"({plot.scales[1]} scale), {size:,} rows drawn. Blue is {zero} and orange is {one}.",
    )
    return render(
        "study.html",
        package="luckybox.study",
        study=study,
        summary=wording.summary(study),
        sections=wording.sections(study),
        pictures={key: (figure_svg(figure), text) for key, (figure, text) in pictures.items()},
    )
