"""The exact best rectangle of a pair of binned columns: a 2-D histogram, then Kadane's scan."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from luckybox.goals import Floats
from luckybox.search.binning import Bins
from luckybox.search.jit import inner, kernel

Ints = NDArray[np.int64]

_TOGETHER = 4  # histograms filled in one pass, which shares the loads and hides the stores' latency
_ROUNDING = 1e-10


class Contrast(NamedTuple):
    """How to score a cell for each class: `own` times the weight in its plane, plus `rest` times all.

    Two classes share one plane, with weights of opposite signs.
    """

    labels: Ints
    """The classes to find rectangles for. A tie goes to the earlier."""
    planes: NDArray[np.uint16]
    """For each row."""
    weights: Floats
    n_planes: int
    own: Floats
    rest: Floats
    orders: Bins
    """`[class, column, place]`: the bins in the order in which a rectangle may take a run of them."""


@kernel
def class_masses(
    column: Bins, codes: NDArray[np.int32], weights: Floats, n_classes: int, size: int
) -> Floats:
    """`[class, bin]`: the weight of the rows. NumPy's `bincount` would keep other threads waiting."""
    masses = np.zeros((n_classes, size))
    for row in range(len(column)):
        masses[codes[row], column[row]] += weights[row]
    return masses


@kernel
def best_rectangles(bins: Bins, x: int, ys: Ints, contrast: Contrast) -> tuple[Floats, Ints]:
    """For column `x` with each of `ys`: the best score, and its class and first and last places on each."""
    size = contrast.orders.shape[2]
    scores, found = np.zeros(len(ys)), np.zeros((len(ys), 5), dtype=np.int64)
    found[:, 0] = contrast.labels[0]
    offsets = np.empty(bins.shape[1], dtype=np.uint32)
    for row in range(len(offsets)):
        offsets[row] = (contrast.planes[row] * size + bins[x, row]) * size
    for first in range(0, len(ys), _TOGETHER):
        histograms = _histograms(bins, offsets, ys[first:], contrast.weights, contrast.n_planes * size * size)
        for pair in range(first, min(first + _TOGETHER, len(ys))):
            cells = histograms[pair - first]
            everyone = np.zeros(size * size)
            for start in range(0, len(cells), len(everyone)):
                for cell in range(len(everyone)):
                    everyone[cell] += cells[start + cell]
            for label in contrast.labels:
                sums = _running_sums(cells, everyone, contrast, label, x, ys[pair])
                score, left, right = _best_strip(sums)
                if score > scores[pair] + _ROUNDING:
                    low, high = _best_run(sums, left, right)
                    scores[pair] = score
                    for place, value in enumerate((label, left, right - 1, low, high)):
                        found[pair, place] = value
    return scores, found


@inner
def _histograms(bins: Bins, offsets: NDArray[np.uint32], ys: Ints, weights: Floats, n_cells: int) -> Floats:
    last = len(ys) - 1
    a, b, c, d = bins[ys[0]], bins[ys[min(1, last)]], bins[ys[min(2, last)]], bins[ys[min(3, last)]]
    histograms = np.zeros((_TOGETHER, n_cells))
    for row in range(len(offsets)):
        offset, weight = offsets[row], weights[row]
        histograms[0, offset + a[row]] += weight
        histograms[1, offset + b[row]] += weight
        histograms[2, offset + c[row]] += weight
        histograms[3, offset + d[row]] += weight
    return histograms


@inner
def _running_sums(cells: Floats, everyone: Floats, contrast: Contrast, label: int, x: int, y: int) -> Floats:
    """`[y place, x place]`: the score of the cells at that y which lie before that x."""
    across, up = contrast.orders[label, x], contrast.orders[label, y]
    size, own, rest = len(across), contrast.own[label], contrast.rest[label]
    plane = cells[label % contrast.n_planes * size * size :]
    sums = np.zeros((size, size + 1))
    for i in range(size):
        for j in range(size):
            cell = np.uintp(across[i] * size + up[j])
            sums[j, i + 1] = sums[j, i] + own * plane[cell] + rest * everyone[cell]
    return sums


@inner
def _best_strip(sums: Floats) -> tuple[float, int, int]:
    """The best rectangle's score and its range of x. All strips are scanned in step, to vectorise."""
    size = len(sums)
    runs, records = np.zeros((size, size)), np.zeros((size, size))
    for j in range(size):
        for left in range(size):
            before = sums[j, left]
            for last in range(size):
                run = max(runs[left, last], 0.0) + sums[j, last + 1] - before
                runs[left, last], records[left, last] = run, max(records[left, last], run)
    best = (0.0, 0, 1)
    for left in range(size):
        for last in range(left, size):
            if records[left, last] > best[0]:
                best = (records[left, last], left, last + 1)
    return best


@inner
def _best_run(sums: Floats, left: int, right: int) -> tuple[int, int]:
    record, best, run, start = 0.0, (0, 0), 0.0, 0
    for j in range(len(sums)):
        if run <= 0:
            run, start = 0.0, j
        run += sums[j, right] - sums[j, left]
        if run > record:
            record, best = run, (start, j)
    return best
