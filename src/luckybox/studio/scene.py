"""What the page paints: dots for small or rare classes and a grid of counts for the rest.

A scene has the same size whatever the number of rows.
"""

from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from luckybox.report.axis import NO_AXIS, Axis, Scale, make_axis
from luckybox.studio import Json
from luckybox.studio.pixels import SEED, STEPS, Positions, Span, place
from luckybox.table import Categories, Table

Window = tuple[Span, Span]
Mask = NDArray[np.bool_]

WHOLE: Window = ((0.0, 1.0), (0.0, 1.0))
_MOST_DOTS = 50_000
_MOST_CELLS = 2 * 400**2
_GRID_SIDES = (400, 250, 200, 125, 100, 80, 50, 40, 25, 20, 10)  # each divides STEPS
_SKETCH_DOTS = 900
_CHUNK = 1 << 19


class Scenes:
    """Draws views of one labelled table, keeping the last few axes' positions for the next view."""

    def __init__(self, table: Table, labels: Categories) -> None:
        self._table, self._labels = table, labels
        self._axis = lru_cache(maxsize=256)(self._make_axis)
        self._positions = lru_cache(maxsize=6)(self._place)

    def draw(
        self,
        x: str,
        y: str | None,
        scales: tuple[Scale, Scale] = ("auto", "auto"),
        window: Window = WHOLE,
        shown: Mask | None = None,
        codes: NDArray[np.int32] | None = None,
    ) -> Json:
        """`shown` picks the rows to draw, and `codes` stands in for their true classes."""
        across, up = self._both(x, y, scales, window)
        codes = self._labels.codes if codes is None else codes
        shown = _in_view(across, up, window, shown)
        counts = self._labels.counts
        if shown is not None:
            across, up, codes = across[shown], up[shown], codes[shown]
            counts = np.bincount(codes, minlength=len(counts))
        return self._scene(x, y, scales, window, _layers(across, up, codes, counts))

    def sketcher(self, shown: Mask | None) -> Callable[[str, str | None], Json]:
        """Draws thumbnails from a few rows: of each class, in proportion to the cube root of its size."""
        rows = np.arange(len(self._labels)) if shown is None else np.flatnonzero(shown)
        labels = self._labels if shown is None else self._labels.take(rows)
        weights = np.cbrt(labels.counts)
        chances = _SKETCH_DOTS * weights / max(1, weights.sum()) / np.maximum(labels.counts, 1)
        rows = rows[np.random.default_rng(SEED).random(len(rows)) < chances[labels.codes]]
        codes = self._labels.codes[rows]

        def sketch(x: str, y: str | None) -> Json:
            across, up = (
                place(self._axis(name, "auto"), (0, 1), self._table.n_rows, side, rows)
                for side, name in enumerate((x, y))
            )
            layers = _layers(across, up, codes, np.bincount(codes, minlength=len(weights)))
            return self._scene(x, y, ("auto", "auto"), WHOLE, layers)

        return sketch

    def nearest(
        self,
        x: str,
        y: str | None,
        scales: tuple[Scale, Scale],
        window: Window,
        shown: Mask | None,
        point: Span,
        reach: Span,
    ) -> tuple[int, Span] | None:
        """The row drawn nearest to `point` and where, if within `reach`. All are in shares of the plot."""
        across, up = self._both(x, y, scales, window)
        centre, radius = np.multiply(point, STEPS), np.multiply(reach, STEPS)
        rows = np.flatnonzero((across >= int(centre[0] - radius[0])) & (across <= int(centre[0] + radius[0])))
        if (shown := _in_view(across, up, window, shown)) is not None:
            rows = rows[shown[rows]]
        distance = np.hypot((across[rows] - centre[0]) / radius[0], (up[rows] - centre[1]) / radius[1])
        rows, distance = rows[distance <= 1], distance[distance <= 1]
        # Rare classes are painted on top, so they are what a click on a crowd means.
        buried = self._labels.counts[self._labels.codes[rows]] / len(self._labels)
        if not len(rows):
            return None
        row = int(rows[(distance + buried / 2).argmin()])
        return row, (float(across[row] + 0.5) / STEPS, float(up[row] + 0.5) / STEPS)

    def _scene(
        self, x: str, y: str | None, scales: tuple[Scale, Scale], window: Window, layers: list[Json]
    ) -> Json:
        totals = self._labels.counts.tolist()
        return {
            "x": self._axis(x, scales[0]).to_wire(),
            "y": self._axis(y, scales[1]).to_wire(),
            "window": window,
            "steps": STEPS,
            "layers": [layer | {"total": total} for layer, total in zip(layers, totals, strict=True)],
        }

    def _both(self, x: str, y: str | None, scales: tuple[Scale, Scale], window: Window) -> list[Positions]:
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(self._positions, (x, y), scales, window, (0, 1)))

    def _make_axis(self, name: str | None, scale: Scale) -> Axis:
        return NO_AXIS if name is None else make_axis(self._table[name], scale, self._labels)

    def _place(self, name: str | None, scale: Scale, span: Span, side: int) -> Positions:
        return place(self._axis(name, scale), span, self._table.n_rows, side)


def _in_view(across: Positions, up: Positions, window: Window, shown: Mask | None) -> Mask | None:
    if window == WHOLE:
        return shown
    inside = (across.view(np.uint16) < STEPS) & (up.view(np.uint16) < STEPS)
    return inside if shown is None else inside & shown


def _layers(
    across: Positions, up: Positions, codes: NDArray[np.int32], counts: NDArray[np.int64]
) -> list[Json]:
    by_size = np.argsort(counts, kind="stable")
    dense = by_size[counts[by_size].cumsum() > _MOST_DOTS]
    layers: list[Json] = [{"rows": count} for count in counts.tolist()]
    slots = np.full(len(counts), len(dense), dtype=np.int32)
    slots[dense] = np.arange(len(dense))
    if len(dense):
        for code, grid in zip(dense, _grids(across, up, codes, slots, len(dense)), strict=True):
            layers[code] |= _packed(grid)
    if len(dense) < len(counts):
        rows = np.flatnonzero((slots == len(dense)).take(codes))
        dots, classes = np.column_stack([across[rows], up[rows]]).astype("<u2"), codes[rows]
        for code in np.flatnonzero(slots == len(dense)):
            layers[code]["dots"] = b64encode(dots[classes == code].data).decode()
    return layers


def _grids(
    across: Positions, up: Positions, codes: NDArray[np.int32], slots: NDArray[np.int32], n_grids: int
) -> NDArray[np.int64]:
    """`[slot, y, x]` counts. Classes drawn as dots fall in a last slot, which is dropped."""
    side = next((side for side in _GRID_SIDES if n_grids * side**2 <= _MOST_CELLS), _GRID_SIDES[-1])
    step, offsets = STEPS // side, slots * side**2
    counts = np.zeros((n_grids + 1) * side**2, dtype=np.int64)
    for start in range(0, len(codes), _CHUNK):
        rows = slice(start, start + _CHUNK)
        cells = offsets.take(codes[rows]) + (up[rows] // step) * np.int32(side) + across[rows] // step
        counts += np.bincount(cells, minlength=len(counts))
    return counts.reshape(-1, side, side)[:-1]


def _packed(grid: NDArray[np.int64]) -> Json:
    """One byte a cell, which indexes `counts`: exact up to 127, and in equal ratios beyond."""
    counts = np.concatenate([np.arange(128), np.geomspace(128, max(grid.max(), 255), 128).round()])
    cells = grid.astype(np.uint8)
    crowded = grid > 127
    cells[crowded] = np.searchsorted((counts[1:] + counts[:-1]) / 2, grid[crowded])
    return {"grid": b64encode(cells.data).decode(), "side": len(grid), "counts": counts.tolist()}
