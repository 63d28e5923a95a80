"""The bounds on one model, against the number of rows."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from luckybox.report.style import INK, MUTED, PALETTE, colour, new_figure
from luckybox.theory.comparison import CERTIFICATE, HOLD_OUT, Comparison


def plot_bounds(comparison: Comparison) -> Figure:
    """One line a bound, from a tenth of the rows at hand to a hundred times as many."""
    certificate = comparison.certificate
    n_rows, error = certificate.n_rows, certificate.error or 0.0
    sizes = np.unique(np.geomspace(max(10, n_rows / 10), 100 * n_rows, 60).round(-1).astype(int)).tolist()
    figure = new_figure(8.0, 4.4)
    axes = figure.subplots()
    colours = {name: colour(index) for index, name in enumerate(comparison.curves)} | {HOLD_OUT: INK}
    recoloured = list(colours)[len(PALETTE) :]
    here = comparison.bounds
    for name in sorted(here, key=here.__getitem__, reverse=True):  # the legend reads as the lines are stacked
        axes.plot(
            sizes,
            [comparison.curves[name](size) for size in sizes],
            label=name,
            color=colours[name],
            linewidth=3.2 if name == CERTIFICATE else 1.2,
            linestyle="--" if name == HOLD_OUT else "-." if name in recoloured else "-",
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
