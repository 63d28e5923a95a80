"""The look that every figure and HTML page shares."""

from base64 import b64encode
from io import BytesIO
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from luckybox.report.axis import PALETTE

INK, MUTED, RULE = "#1c2430", "#667085", "#d9dee7"


class _Figure(Figure):
    """Needs no pyplot, so it is safe in a server's threads, and still shows itself in a notebook."""

    def add_subplot(self, *args: Any, **kwargs: Any) -> Any:
        axes: Axes = super().add_subplot(*args, **kwargs)
        axes.set_prop_cycle(color=PALETTE)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(RULE)
        axes.tick_params(color=RULE, labelcolor=MUTED, labelsize=9)
        return axes

    def _repr_png_(self) -> bytes:
        return _saved(self, "png")


def new_figure(width: float = 7.0, height: float = 4.2) -> Figure:
    """Sizes are in inches. Add axes with `.subplots()`."""
    return _Figure(figsize=(width, height), layout="constrained")


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def shortened(text: object, width: int = 60) -> str:
    line = " ".join(str(text).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def literal(text: object, width: int = 60) -> str:
    """Users' text for Matplotlib, which would read dollar signs as mathematics."""
    return shortened(text, width).replace("$", r"\$")


def figure_svg(figure: Figure) -> str:
    """A `data:` URL for an `<img>`, in which nothing can run."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "luckybox"}):
        return (
            "data:image/svg+xml;base64," + b64encode(_saved(figure, "svg", metadata={"Date": None})).decode()
        )


def render(template: str, package: str = "luckybox.report", **values: Any) -> str:
    """Fill a template from `package`'s templates folder; it may extend base.html. Values are escaped."""
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    loader = ChoiceLoader([PackageLoader(package), PackageLoader("luckybox.report")])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return pages.get_template(template).render(values)


def _saved(figure: Figure, kind: str, **options: Any) -> bytes:
    buffer = BytesIO()
    figure.savefig(buffer, format=kind, dpi=144, **options)
    return buffer.getvalue()
