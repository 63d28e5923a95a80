"""What the page paints: dots for small or rare classes and a grid of counts for the rest.

A scene has the same size whatever the number of rows. With an amount, the classes are its arms, and the scene
also has the shades, and the sums from which the page finds the mean in a rectangle.
"""

from base64 import b64encode
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from luckybox.report.axis import NO_AXIS, Axis, Scale, make_axis
from luckybox.report.shading import MOST_DOTS, SHADES, SIDE, Ramp, Shading, anchors
from luckybox.studio import Json
from luckybox.studio.pixels import SEED, STEPS, Positions, Span, place
from luckybox.table import Categories, Table
from luckybox.table.columns import Rows
from luckybox.table.shuffle import first_rows

Window = tuple[Span, Span]
Mask = NDArray[np.bool_]

WHOLE: Window = ((0.0, 1.0), (0.0, 1.0))
_AUTO: tuple[Scale, Scale] = ("auto", "auto")
_MOST_CELLS = 2 * 400**2
_GRID_SIDES = (400, 250, 200, 125, 100, 80, 50, 40, 25, 20, 10)  # each divides STEPS
_SKETCH_DOTS = 900
_SKETCH_ROWS = 30_000
_CHUNK = 1 << 19


class Scenes:
    """Draws views of one labelled table, keeping the last few axes' positions for the next view."""

    def __init__(self, table: Table, labels: Categories, shading: Shading | None = None) -> None:
        self._table, self._labels, self._shading = table, labels, shading
        self._axis = lru_cache(maxsize=256)(self._make_axis)
        self._positions = lru_cache(maxsize=6)(self._place)

    def draw(
        self,
        x: str,
        y: str | None,
        scales: tuple[Scale, Scale] = _AUTO,
        window: Window = WHOLE,
        shown: Mask | None = None,
        codes: NDArray[np.int32] | None = None,
        shading: Shading | None = None,
        nearby: bool = False,
    ) -> Json:
        """`shown` picks the rows to draw. `codes` and `shading` stand in for their true classes and amounts.

        A row has the shade of its own amount where that can be seen, or else that of the rows `nearby`.
        """
        across, up = self._both(x, y, scales, window)
        codes = self._labels.codes if codes is None else codes
        shown = _in_view(across, up, window, shown)
        counts = self._labels.counts
        if shown is not None:
            across, up, codes = across[shown], up[shown], codes[shown]
            counts = np.bincount(codes, minlength=len(counts))
        shading = shading or self._shading
        layers = _layers(across, up, codes, counts, (SIDE,) if shading else _GRID_SIDES)
        scene = self._scene(x, y, scales, window, layers)
        if shading is None:
            return scene
        rows, cells = slice(None) if shown is None else shown, _cells(across, up)
        deviations = shading.deviations[rows]
        for code, layer in enumerate(scene["layers"]):
            own = codes == code if shading.n_arms > 1 else slice(None)
            sums = np.bincount(cells[own], deviations[own], SIDE**2) if "grid" in layer else deviations[own]
            layer["sums"] = _text(sums.astype("<f4"))
        has_choice = shading.n_arms == 1 and len(codes) <= MOST_DOTS
        if nearby or not has_choice:
            shades = self._nearby(shading, cells, rows, (x, y), scales, window)
        else:
            ramp = Ramp.spanning(shading.deviations)
            shades = _key(shading, ramp) | {"dots": _text(ramp.shades(deviations))}
        return scene | {"shades": shades | {"has_choice": has_choice}}

    def sketcher(self, shown: Mask | None) -> Callable[[str, str | None], Json]:
        """Draws thumbnails from a few rows: of each class, in proportion to the cube root of its size."""
        rows = np.arange(len(self._labels)) if shown is None else np.flatnonzero(shown)
        if self._shading:
            return partial(self._shaded_sketch, self._shading, rows[first_rows(len(rows), _SKETCH_ROWS)])
        labels = self._labels if shown is None else self._labels.take(rows)
        weights = np.cbrt(labels.counts)
        chances = _SKETCH_DOTS * weights / max(1, weights.sum()) / np.maximum(labels.counts, 1)
        rows = rows[np.random.default_rng(SEED).random(len(rows)) < chances[labels.codes]]
        codes = self._labels.codes[rows]

        def sketch(x: str, y: str | None) -> Json:
            across, up = self._some(x, y, rows)
            return self._sketch(x, y, across, up, codes)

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

    def _some(self, x: str, y: str | None, rows: Rows) -> list[Positions]:
        return [
            place(self._axis(name, "auto"), (0, 1), self._table.n_rows, side, rows)
            for side, name in enumerate((x, y))
        ]

    def _sketch(
        self, x: str, y: str | None, across: Positions, up: Positions, codes: NDArray[np.int32]
    ) -> Json:
        counts = np.bincount(codes, minlength=len(self._labels.levels))
        return self._scene(x, y, _AUTO, WHOLE, _layers(across, up, codes, counts, _GRID_SIDES))

    def _shaded_sketch(self, shading: Shading, rows: NDArray[np.intp], x: str, y: str | None) -> Json:
        """Its shades rest on more rows than it draws."""
        across, up = self._some(x, y, rows)
        few = first_rows(len(rows), 3 * _SKETCH_DOTS)
        scene = self._sketch(x, y, across[few], up[few], self._labels.codes[rows[few]])
        return scene | {"shades": self._nearby(shading, _cells(across, up), rows, (x, y), _AUTO, WHOLE)}

    def _nearby(
        self,
        shading: Shading,
        cells: NDArray[np.int32],
        rows: Rows,
        names: tuple[str, str | None],
        scales: tuple[Scale, Scale],
        window: Window,
    ) -> Json:
        across, up = map(anchors, map(self._axis, names, scales), window)
        field, ramp = shading.nearby(cells, rows, (across, up))
        return _key(shading, ramp) | {"cells": _text(field)}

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
        if name is None:
            return NO_AXIS
        return make_axis(
            self._table[name], scale, self._labels, (), self._shading.pulls if self._shading else None
        )

    def _place(self, name: str | None, scale: Scale, span: Span, side: int) -> Positions:
        return place(self._axis(name, scale), span, self._table.n_rows, side)


def _in_view(across: Positions, up: Positions, window: Window, shown: Mask | None) -> Mask | None:
    if window == WHOLE:
        return shown
    inside = (across.view(np.uint16) < STEPS) & (up.view(np.uint16) < STEPS)
    return inside if shown is None else inside & shown


def _cells(across: Positions, up: Positions) -> NDArray[np.int32]:
    step = STEPS // SIDE
    return (up // step).astype(np.int32) * np.int32(SIDE) + across // step


def _key(shading: Shading, ramp: Ramp) -> Json:
    """What the shades and the sums stand for."""
    legend = shading.legend(ramp)
    return {"colors": SHADES, "legend": legend, "overall": shading.overall, "spread": shading.spread}


def _text(values: NDArray) -> str:
    return b64encode(values.data).decode()


def _layers(
    across: Positions,
    up: Positions,
    codes: NDArray[np.int32],
    counts: NDArray[np.int64],
    sides: Sequence[int],
) -> list[Json]:
    by_size = np.argsort(counts, kind="stable")
    dense = by_size[counts[by_size].cumsum() > MOST_DOTS]
    layers: list[Json] = [{"rows": count} for count in counts.tolist()]
    slots = np.full(len(counts), len(dense), dtype=np.int32)
    slots[dense] = np.arange(len(dense))
    if len(dense):
        side = next((side for side in sides if len(dense) * side**2 <= _MOST_CELLS), sides[-1])
        for code, grid in zip(dense, _grids(across, up, codes, slots, len(dense), side), strict=True):
            layers[code] |= _packed(grid)
    if len(dense) < len(counts):
        rows = np.flatnonzero((slots == len(dense)).take(codes))
        dots, classes = np.column_stack([across[rows], up[rows]]).astype("<u2"), codes[rows]
        for code in np.flatnonzero(slots == len(dense)):
            layers[code]["dots"] = _text(dots[classes == code])
    return layers


def _grids(
    across: Positions,
    up: Positions,
    codes: NDArray[np.int32],
    slots: NDArray[np.int32],
    n_grids: int,
    side: int,
) -> NDArray[np.int64]:
    """`[slot, y, x]` counts. Classes drawn as dots fall in a last slot, which is dropped."""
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
    return {"grid": _text(cells), "side": len(grid), "counts": counts.tolist()}
