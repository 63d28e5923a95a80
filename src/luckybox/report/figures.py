"""What the `.plot()` methods draw with Matplotlib: the boxes of a list, and the bounds on a model."""

from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from luckybox.analysis import Analysis
from luckybox.analysis.rows import HeldRows, Request
from luckybox.guards.seal import closed_seal
from luckybox.report.pictures import MOST_PICTURES, Picture, picture_boxes
from luckybox.report.style import INK, MUTED, colour, literal, new_figure
from luckybox.rules import Multibox
from luckybox.table import Dataset, as_dataset, as_table
from luckybox.theory.comparison import CERTIFICATE, HOLD_OUT, Comparison


def plot_boxes(rules: Multibox, X: Any, y: Any) -> Figure:
    """One panel for each box, the deciding one first."""
    data = _unsealed(rules, X, y)
    numbered = list(enumerate(rules.boxes, 1))[::-1][:MOST_PICTURES]
    across = min(3, max(1, len(numbered)))
    down = max(1, -(-len(numbered) // across))
    figure = new_figure(4.8 * across, 4.0 * down)
    pictures = picture_boxes([box for _, box in numbered], data.table, data.labels, data.amount)
    for place, ((number, box), picture) in enumerate(zip(numbered, pictures, strict=True), 1):
        axes = figure.add_subplot(down, across, place)
        _draw(axes, picture)
        axes.set_title(
            fill(literal(f"Box {number}: {box.text if data.amount else box}", 150), 56),
            loc="left",
            fontsize=9,
            color=INK,
            pad=22,
        )
    if len(numbered) < len(rules.boxes) or not numbered:
        figure.suptitle(f"The top {len(numbered)} of {len(rules.boxes):,} boxes" if numbered else "No boxes")
    return figure


def _unsealed(rules: Multibox, X: Any, y: Any) -> Dataset:
    """The columns that the boxes test, on the rows that may be looked at."""
    if rules.origin.quantity:
        seen = Analysis.look(HeldRows.of_frame(X, Request(y), rules, learning=False), rules).visible
    else:
        table = X if closed_seal(rules) else as_table(X, rules.columns)
        seen = Analysis.look(as_dataset(table, y), rules).visible
    return Dataset(rules.table(seen.table), seen.labels, amount=seen.amount)


def _draw(axes: Axes, picture: Picture) -> None:
    x, y, tint, width = picture.x, picture.y, picture.tint, picture.dot_width
    for each in picture.classes:
        axes.scatter(each.x, each.y, width**2, each.colour, alpha=0.55, linewidths=0, rasterized=True)
    for (left, right), (bottom, top) in picture.rectangles:
        corner, size = (left, bottom), (right - left, top - bottom)
        axes.add_patch(
            Rectangle(corner, *size, facecolor=(tint, 0.1), edgecolor=tint, linewidth=1.5, zorder=3)
        )
    if picture.legend:
        axes.legend(
            [Line2D([], [], color=each.colour, marker="o", linestyle="") for each in picture.legend],
            [literal(each.name) for each in picture.legend],
            loc="lower right",
            bbox_to_anchor=(1, 1),
            borderaxespad=0,
            borderpad=0.2,
            ncols=4,
            frameon=False,
            fontsize=9,
            handletextpad=0,
            columnspacing=0.8,
        )
    rotation, side = (35, "right") if picture.is_crowded else (0, "center")
    axes.set_xticks(list(x.ticks), map(literal, x.ticks.values()), rotation=rotation, ha=side)
    axes.set_yticks(list(y.ticks), map(literal, y.ticks.values()))
    axes.set_xlabel(literal(x.title), color=MUTED)
    axes.set_ylabel(literal(y.title), color=MUTED)
    axes.set(xlim=(0, 1), ylim=(0, 1))


def plot_bounds(comparison: Comparison) -> Figure:
    """One line a bound, from a tenth of the rows at hand to a hundred times as many."""
    certificate = comparison.certificate
    n_rows, error = certificate.n_rows, certificate.error or 0.0
    sizes = np.unique(np.geomspace(max(10, n_rows / 10), 100 * n_rows, 60).round(-1).astype(int)).tolist()
    figure = new_figure(8.0, 4.4)
    axes = figure.subplots()
    colours = {name: colour(index) for index, name in enumerate(comparison.curves)} | {HOLD_OUT: INK}
    here = comparison.bounds
    for name in sorted(here, key=here.__getitem__, reverse=True):  # the legend reads as the lines are stacked
        axes.plot(
            sizes,
            [comparison.curves[name](size) for size in sizes],
            label=name,
            color=colours[name],
            linewidth=3.2 if name == CERTIFICATE else 1.2,
            linestyle="--" if name == HOLD_OUT else "-",
            zorder=2 if name == CERTIFICATE else 3,
        )
    axes.axhline(error, color=MUTED, linestyle=":", linewidth=1.2, label="Error seen", clip_on=False)
    axes.plot(n_rows, here[CERTIFICATE], "o", color=colours[CERTIFICATE], zorder=4, label="These rows")
    top = min(1.0, max(0.5, 1.25 * here[CERTIFICATE]))
    axes.set(
        xscale="log",
        xlim=(sizes[0], sizes[-1]),
        ylim=(0, top),
        xlabel="Rows",
        ylabel="Error on new rows, at most",
    )
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    return figure
