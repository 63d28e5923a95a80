"""Put rows on an axis: each gets one of `STEPS` positions across the part that is in view.

NumPy alone does this, so that no view ever waits for a compiler.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from luckybox.report.axis import BLOCK, Axis, Floats
from luckybox.table import Categories
from luckybox.table.columns import Rows

STEPS = 2000
SEED = 1998_2002
"""Not 0, or a table generated from that seed would be spread and sampled by its own values."""
Span = tuple[float, float]
Positions = NDArray[np.int16]
Lookup = Callable[[NDArray], tuple[NDArray, NDArray]]
"""From values to the first step that each may take, and how many more."""

_SHIFT = 11
_HALF = 1 << (31 - _SHIFT)


def place(axis: Axis, span: Span, n_rows: int, side: int, rows: Rows = slice(None)) -> Positions:
    """Rows out of view get -1 or `STEPS`. The two sides of a plot spread their bands independently."""
    edges = np.linspace(*span, STEPS + 1)
    if axis.column is None:
        cells, lookup = np.broadcast_to(0, n_rows)[rows], _by_band(axis, edges, np.zeros(1, dtype=np.intp))
    elif isinstance(axis.column, Categories):
        bands = np.full(len(axis.column.levels), len(axis.stops) - 1)
        bands[list(axis.codes)] = np.arange(len(axis.codes))
        cells, lookup = axis.column.codes[rows], _by_band(axis, edges, bands)
    else:
        cells = axis.column.values[rows]
        lookup = _by_value(axis, edges, many=len(cells) > BLOCK)
    positions = np.empty(len(cells), dtype=np.int16)
    for start in range(0, len(cells), BLOCK):
        first, width = lookup(cells[start : start + BLOCK])
        positions[start : start + BLOCK] = first + (width * _spread(side)[: len(first)] >> 16)
    return positions


@cache
def _spread(side: int) -> NDArray[np.int32]:
    """Sixteen-bit fractions that keep clear of a band's borders, so that bands read as separate."""
    return np.random.default_rng([SEED, side]).integers(2**16 // 10, 9 * 2**16 // 10, BLOCK, dtype=np.int32)


def _steps(edges: Floats, starts: Floats, ends: Floats) -> tuple[Positions, Positions]:
    first, last = np.searchsorted(edges, starts, "right") - 1, np.searchsorted(edges, ends, "right") - 1
    return first.astype(np.int16), (last - first).astype(np.int16)


def _by_band(axis: Axis, edges: Floats, bands: NDArray[np.intp]) -> Lookup:
    # The gutter comes last, where the code -1 finds it.
    first, width = _steps(edges, np.append(axis.starts[bands], 0), np.append(axis.ends[bands], axis.gutter))
    return lambda codes: (first.take(codes), width.take(codes))


def _by_value(axis: Axis, edges: Floats, many: bool) -> Lookup:
    knots = np.column_stack([axis.starts, axis.ends]).ravel()
    cuts = np.interp(edges, knots, axis.stops.repeat(2) / 2, left=-np.inf, right=np.inf) * 2
    gutter = _steps(edges, np.zeros(1), np.array([axis.gutter]))
    low, high = axis.stops[0], axis.stops[-1]

    def exactly(values: Floats) -> tuple[NDArray, NDArray]:
        values = values.clip(low, high)
        below, missing = np.searchsorted(cuts, values), np.isnan(values)
        width = np.searchsorted(cuts, values, "right") - below
        return np.where(missing, gutter[0], below - 1), np.where(missing, gutter[1], width)

    if not many:
        return exactly
    # Leading bits are finest near zero, so move zero to where that tells most cuts apart.
    told_apart = {centre: len(np.unique(_keys(cuts, centre))) for centre in (np.median(axis.stops), 0.0, low)}
    centre = max(told_apart, key=told_apart.__getitem__)
    coarse = np.unique(cuts[::4])
    precise = len(np.unique(_keys(coarse, centre))) == len(coarse)
    return _by_table(cuts, centre, (low, high), gutter) if precise else exactly


def _by_table(cuts: Floats, centre: float, extent: Span, gutter: tuple[Positions, Positions]) -> Lookup:
    """A binary search a row is too slow for millions, so look the answer up by the value's leading bits."""
    keys = _keys(cuts, centre).astype(np.int64)
    ranks = np.where(keys < _HALF, _HALF + keys, 2 * _HALF - 1 - keys)  # negative floats count down
    ordered = np.arange(-1, STEPS + 1, dtype=np.int16).repeat(
        np.diff(ranks, prepend=-1, append=2 * _HALF - 1)
    )
    first, width = np.concatenate([ordered[_HALF:], ordered[:_HALF][::-1]]), np.zeros(2 * _HALF, np.int16)
    tied, repeats = np.unique(keys, return_counts=True)
    width[tied[repeats > 1]] = repeats[repeats > 1]
    missing = _keys(np.array([np.nan, -np.nan]), centre)
    first[missing], width[missing] = gutter

    def lookup(values: Floats) -> tuple[NDArray, NDArray]:
        found = _keys(values.clip(*extent), centre).astype(np.intp)
        return first.take(found), width.take(found)

    return lookup


def _keys(values: Floats, centre: float) -> NDArray[np.integer]:
    with np.errstate(over="ignore"):
        return (values + (0.0 - centre)).astype(np.float32).view(np.uint32) >> _SHIFT
