"""What the studio and the report draw alike: the classes' colours, and a column's axis from 0 to 1.

Every scale is the same thing: ascending `stops`, each with a band from its start to its end, and straight
lines between bands. A band with width holds a category or a much-repeated value, and its rows are spread
across it. The page gets the same stops, so both sides agree on every position.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from luckybox.table import Categories, Column, Dates, Numbers
from luckybox.table.outcome import Outcome
from luckybox.table.shuffle import first_rows

Scale = Literal["auto", "linear", "log", "quantile"]
Floats = NDArray[np.float64]

PALETTE = (
    *("#2f8fd0", "#ea6a12", "#009e73", "#cc79a7", "#d9a400", "#7fc8f2", "#9470c4", "#8a8f98"),
    *("#999933", "#b0446e", "#44aa99", "#a6611a", "#5b5fd6", "#ee8866", "#117733", "#ffaabb"),
    *("#bbcc33", "#aa4499", "#3d6b80", "#d62f3a"),
)
"""The first eight follow Okabe and Ito, and stay distinct with any common colour blindness."""
GUTTER = 0.055
"""The share of the axis that holds missing values, where there are any."""
BLOCK = 1 << 16
"""Rows handled at once, few enough to stay in the processor's cache."""

_MARGIN = 0.025
_SAMPLE = 1 << 14
_MOST_LEVELS = 40
_MOST_WHOLE_BANDS = 120
_WIDEST_BAND = 0.25
_PILE = 0.008
"""The least share of the rows that makes a repeated value stand out."""


def class_colours(labels: Categories) -> list[str]:
    """By class code. The commonest is blue and the next is orange, so the rare one stands out."""
    return [PALETTE[rank % len(PALETTE)] for rank in np.argsort(-labels.counts, kind="stable").argsort()]


@dataclass(frozen=True, eq=False)
class Axis:
    column: Column | None
    scale: str
    stops: Floats
    starts: Floats
    ends: Floats
    gutter: float = 0.0
    whole: bool = False
    codes: tuple[int, ...] = ()
    """The category in each band. Any others share one more band at the end."""
    piles: tuple[float, ...] = ()
    """Values that many rows share, with a band or not. An edge never snaps across one."""

    def bands(self, cells: NDArray) -> tuple[Floats, Floats]:
        """Where each value, or category's code, starts and ends. Beyond the stops it lies in the margin."""
        if isinstance(self.column, Categories):
            band_of = np.full(len(self.column.levels) + 1, len(self.stops) - 1)
            band_of[list(self.codes)] = np.arange(len(self.codes))
            return self.starts[band_of[cells]], self.ends[band_of[cells]]
        # Scaled to about 1, since a distance or a slope may be too large for a number.
        shift = -np.frexp(np.abs(self.stops).max())[1]
        with np.errstate(over="ignore"):
            scaled, knots = np.ldexp(cells, shift), np.ldexp(self.stops, shift).repeat(2)
        places = np.column_stack([self.starts, self.ends]).ravel()
        at = np.interp(scaled, knots, places, self.gutter + _MARGIN / 2, 1 - _MARGIN / 2)
        at[np.isinf(cells)] += np.sign(cells[np.isinf(cells)]) * _MARGIN / 4
        nearest = np.searchsorted(self.stops, cells).clip(max=len(self.stops) - 1)
        on_stop = self.stops[nearest] == cells
        return np.where(on_stop, self.starts[nearest], at), np.where(on_stop, self.ends[nearest], at)

    def to_wire(self) -> dict[str, Any]:
        column = self.column
        return {
            "column": None if column is None else column.name,
            "kind": "none" if column is None else column.holds,
            "scale": self.scale,
            "stops": self.stops.tolist(),
            "starts": self.starts.tolist(),
            "ends": self.ends.tolist(),
            "gutter": self.gutter,
            "whole": self.whole,
            "zoned": isinstance(column, Dates) and column.zoned,
            "levels": [column.levels[code] for code in self.codes] if isinstance(column, Categories) else [],
            "rows": column.counts[list(self.codes)].tolist() if isinstance(column, Categories) else [],
            "piles": list(self.piles),
        }


NO_AXIS = Axis(None, "none", np.zeros(1), np.zeros(1), np.ones(1))
"""Spreads the rows out, where there is no second column."""


class _Distinct(NamedTuple):
    """Some of a column's distinct values, its extremes included, with each one's share of the rows."""

    values: Floats
    masses: Floats
    repeated: NDArray[np.bool_]


def make_axis(
    column: Column, scale: Scale, labels: Categories, named: Sequence[int] = (), merits: Floats | None = None
) -> Axis:
    """`named` has the codes of categories that get a band of their own, however rare they are.

    Categories are in the order of their rows' mean `merits`, or else of their share of the rarest class.
    """
    if isinstance(column, Categories):
        is_rarest = labels.codes == Outcome(labels).held[-1]
        return _of_categories(column, is_rarest if merits is None else merits, named)
    low, high, has_missing = _extent(column)
    sample, dates = _sample(column, labels, low, high), isinstance(column, Dates)
    whole = not dates and bool((sample.values == np.rint(sample.values)).all())
    banded = whole and high - low < _MOST_WHOLE_BANDS and abs(high) < 1e15
    if scale == "auto" or (scale == "log" and dates):
        scale = _fitting_scale(sample, banded, dates)
    if low == high:
        stops, widths, gaps = np.array([low]), np.ones(1), np.zeros(0)
    elif scale == "quantile":
        stops, widths, gaps = _quantile_stops(sample)
    elif scale == "linear" and banded:
        stops = np.arange(low, high + 1)
        widths, gaps = np.ones(len(stops)), np.zeros(len(stops) - 1)
    else:
        stops = _log_stops(sample.values) if scale == "log" else np.array([low, high])
        widths, gaps = np.zeros(len(stops)), np.ones(len(stops) - 1)
    piles = tuple(sample.values[sample.repeated & (sample.masses >= _PILE)].tolist())
    return Axis(column, scale, stops, *_lay_out(widths, gaps, has_missing), whole=whole, piles=piles)


def _of_categories(column: Categories, merits: NDArray, named: Sequence[int]) -> Axis:
    """The commonest levels, in such an order that one drag takes the best."""
    codes = np.argsort(-column.counts, kind="stable")[:_MOST_LEVELS]
    codes = np.append(codes, np.setdiff1d(named, codes).astype(np.intp))
    hits = np.bincount(column.codes + 1, merits, len(column.levels) + 1)[1:]
    codes = codes[np.argsort(hits[codes] / np.maximum(column.counts[codes], 1), kind="stable")]
    n_bands = max(1, min(len(column.levels), len(codes) + 1))
    layout = _lay_out(np.ones(n_bands), np.zeros(n_bands - 1), bool(column.counts.sum() < len(column)))
    return Axis(column, "categories", np.arange(n_bands, dtype=float), *layout, codes=tuple(codes.tolist()))


def _extent(column: Numbers) -> tuple[float, float, bool]:
    """The least and greatest finite values, and whether any is missing."""
    low, high, has_missing = np.inf, -np.inf, False
    for start in range(0, len(column), BLOCK):
        block = np.ascontiguousarray(column.values[start : start + BLOCK])
        least, greatest = block.min(), block.max()
        has_missing |= bool(np.isnan(least))
        if not (np.isfinite(least) and np.isfinite(greatest)):
            finite = block[np.isfinite(block)]
            least, greatest = finite.min(initial=np.inf), finite.max(initial=-np.inf)
        low, high = min(low, least), max(high, greatest)
    return (float(low), float(high), has_missing) if low <= high else (0.0, 0.0, has_missing)


def _sample(column: Numbers, labels: Categories, low: float, high: float) -> _Distinct:
    rows = first_rows(len(column), _SAMPLE)
    rows = rows[np.isfinite(column.values[rows])]
    values, which = np.unique(np.append(column.values[rows], [low, high]), return_inverse=True)
    # Rare classes tend to live in the tails, which plain quantiles would squeeze into a sliver.
    weights = labels.counts[labels.codes[rows]] ** -0.5
    masses = np.bincount(which[:-2], weights, len(values)) + 1e-12
    return _Distinct(values, masses / masses.sum(), np.bincount(which[:-2], minlength=len(values)) > 1)


def _fitting_scale(sample: _Distinct, banded: bool, dates: bool) -> Scale:
    """The plainest scale on which most rows are not crowded into a sliver."""
    low, high = sample.values[0], sample.values[-1]
    if low == high or (banded and high - low < 25):
        return "linear"
    if len(sample.values) <= 12 or sample.masses.max() > 0.2:
        return "quantile"
    on_line = _evenness(sample, np.array([low, high]))
    on_log = _evenness(sample, _log_stops(sample.values)) if low >= 0 and not dates and not banded else 0.0
    if max(on_line, on_log) < 0.25:
        return "quantile"
    return "log" if on_log > 1.6 * on_line else "linear"


def _evenness(sample: _Distinct, stops: Floats) -> float:
    """Roughly the share of the axis that the rows would fill: the perplexity of their histogram."""
    places = np.interp(sample.values / 2, stops / 2, np.linspace(0, 1, len(stops)))
    shares = np.histogram(places, 40, (0, 1), weights=sample.masses)[0]
    return float(np.exp(-shares @ np.log(shares.clip(min=1e-300))) / len(shares))


def _log_stops(values: Floats) -> Floats:
    """Logarithmic, with a straight stretch through zero where not every value is positive."""
    low, high = values[0], values[-1]
    if low > 0:
        stops = np.geomspace(low, high, 129)
    else:
        sizes = np.abs(values[values != 0])
        knee = max(np.quantile(sizes, 0.002, method="lower"), sizes.max() * 1e-30)
        stops = knee * np.sinh(np.linspace(np.arcsinh(low / knee), np.arcsinh(high / knee), 129))
    return np.unique([low, *stops[1:-1].clip(low, high), high])


def _quantile_stops(sample: _Distinct) -> tuple[Floats, Floats, Floats]:
    """Stops, band widths and the gaps between bands, each in proportion to its rows."""
    through, last = sample.masses.cumsum(), len(sample.values) - 1
    shares = np.concatenate([np.linspace(0, 1, 65), [0.002, 0.005, 0.995, 0.998]])
    chosen = np.unique([*np.searchsorted(through, shares).clip(max=last), last])
    own = sample.masses[chosen]
    widths = np.where(sample.repeated[chosen] & (own >= _PILE), own, 0.0)
    rest = (own - widths) / 2
    gaps = (np.diff(through[chosen]) - own[1:]).clip(min=0) + rest[1:] + rest[:-1] + 0.002
    # One value in nine rows out of ten must still leave room for the others.
    widest = max(_WIDEST_BAND, 1 / (len(chosen) - 1)) * (widths.sum() + gaps.sum() - widths.max())
    return sample.values[chosen], np.minimum(widths, widest), gaps


def _lay_out(widths: Floats, gaps: Floats, has_missing: bool) -> tuple[Floats, Floats, float]:
    gutter = GUTTER if has_missing else 0.0
    lengths = np.column_stack([np.append(0.0, gaps), widths]).ravel().cumsum()
    places = gutter + _MARGIN + lengths / lengths[-1] * (1 - gutter - 2 * _MARGIN)
    return places[::2], places[1::2], gutter
