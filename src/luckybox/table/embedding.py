"""Graph features: a `Derivation` that is a fixed map from some numbers to others."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError
from luckybox.table.columns import Numbers, Table

NOT_PORTABLE = (
    "These rules test graph features, which only luckybox can compute, so they cannot be exported; "
    "save them as .json and run `luckybox predict`, or fit without graph features."
)

_BLOCK_CELLS = 1 << 17
_DECIMALS = 9
"""Outputs are about 1 in size. Their last digits vary with the machine, and must not decide a row."""


@dataclass(frozen=True)
class Embedding:
    """Graph-Laplacian eigenvectors of some landmark rows, extended to any row by Nystrom's formula."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    widths: tuple[float, ...]
    """The Gaussian kernel's width along each input, in that column's own units."""
    landmarks: tuple[tuple[float, ...], ...]
    coordinates: tuple[tuple[float, ...], ...]
    """For each landmark, its entry in each eigenvector divided by the eigenvalue."""
    bits: float = 0.0
    """What choosing this map among a declared grid of settings adds to the price of a list."""

    def __post_init__(self) -> None:
        names = [*self.inputs, *self.outputs]
        if not (self.inputs and self.outputs and len(set(names)) == len(names)):
            raise InputError("Graph features need input and output columns, all named differently.")
        if len(self.widths) != len(self.inputs) or not all(0 < width < math.inf for width in self.widths):
            raise InputError("Graph features need one positive width for each input column.")
        if not (
            len(self.landmarks) == len(self.coordinates)
            and _is_matrix(self.landmarks, len(self.inputs))
            and _is_matrix(self.coordinates, len(self.outputs))
        ):
            raise InputError("Each landmark needs a finite number for every input and output column.")
        if not 0 <= self.bits < math.inf:
            raise InputError(f"Graph features cannot cost {self.bits} bits.")

    def __hash__(self) -> int:
        return hash((self.outputs, self.widths))  # enough to tell maps apart, without reading every landmark

    def evaluate(self, table: Table) -> list[Numbers]:
        """The derived columns. A row with a missing or infinite input has missing outputs."""
        from scipy.spatial.distance import cdist

        derived = np.empty((len(self.outputs), table.n_rows))
        coordinates, step = np.array(self.coordinates), max(1, _BLOCK_CELLS // len(self.landmarks))
        with np.errstate(invalid="ignore", over="ignore"):
            points, landmarks = self._points(table) / self.widths, np.divide(self.landmarks, self.widths)
            for start in range(0, table.n_rows, step):
                squares = cdist(points[start : start + step], landmarks, "sqeuclidean")
                # Relative to the nearest landmark, and floored: underflow is slow and changes no digit kept.
                nearness = np.exp(np.maximum((squares.min(axis=1, keepdims=True) - squares) / 2, -50))
                derived[:, start : start + step] = (nearness @ coordinates).T / nearness.sum(axis=1)
        return list(map(Numbers, self.outputs, derived.round(_DECIMALS)))

    def bits_among(self, n_columns: int) -> float:
        return self.bits

    def require_unseen(self, table: Table) -> None:
        """Refuse a table that holds the landmarks far more often than equal rows turn up by chance."""
        n_landmarks, n_rows = len(self.landmarks), table.n_rows
        points = np.concatenate([self.landmarks, self._points(table)])
        with np.errstate(invalid="ignore", over="ignore"):
            keys = (points / self.widths * np.sqrt(np.arange(len(self.inputs)) + np.pi)).sum(axis=1)
        within = _equal_pairs(keys[:n_landmarks]) + _equal_pairs(keys[n_landmarks:])
        chance = within / max(1, math.comb(n_landmarks, 2) + math.comb(n_rows, 2))
        if _equal_pairs(keys) - within > 2 * chance * n_landmarks * n_rows + 5:
            raise InputError(
                "The graph features were fitted on some of these rows, so no certificate can rest on them; "
                "leave out the transformer's `set_aside_` rows, or fit it on other rows."
            )

    def _points(self, table: Table) -> NDArray[np.float64]:
        inputs = []
        for column in table.select(self.inputs):
            if not isinstance(column, Numbers):
                raise InputError(f"Column {column.name!r} must hold numbers for the graph features.")
            inputs.append(column.values)
        return np.column_stack(inputs)


def _is_matrix(rows: tuple[tuple[float, ...], ...], width: int) -> bool:
    return {len(row) for row in rows} == {width} and bool(np.isfinite(rows).all())


def _equal_pairs(keys: NDArray[np.float64]) -> int:
    sizes = np.unique(keys[np.isfinite(keys)], return_counts=True)[1]
    return int((sizes * (sizes - 1) // 2).sum())
