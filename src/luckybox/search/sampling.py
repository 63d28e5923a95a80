"""The rows that a search looks at: all of a small table's, and a fair sample of a large one's.

A row of whole weight w is the same as w copies of it, and a small table's order does not matter.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from luckybox.goals import Floats
from luckybox.table import Categories, Dataset
from luckybox.table.hashing import row_hashes

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class SearchSample:
    rows: Indices
    """A row may appear more than once."""
    classes: NDArray[np.int32]
    weights: Floats
    """How much of the table each stands for."""
    share: float
    """Of the table's rows, or of its weight where that counts rows."""

    @property
    def balanced_weights(self) -> Floats:
        """Weights under which every class counts the same."""
        return self.weights / np.bincount(self.classes, self.weights)[self.classes]


def draw_sample(data: Dataset, limit: int, seed: int) -> SearchSample:
    """At most about `limit` rows. Rare classes are kept whole, and common ones share what is left."""
    totals = data.outcome.totals
    counted = data.weights is None or bool((data.weights == np.floor(data.weights)).all())
    sizes = totals if counted else data.labels.counts.astype(np.float64)
    if sizes.sum() <= limit:
        return _all_rows(data, counted)

    random = np.random.default_rng(seed)
    quotas = _quotas(sizes, limit)
    rows, weights = [], []
    for code in np.flatnonzero(quotas):
        members = np.flatnonzero(data.labels.codes == code)
        # One from each stretch of the class: spread through the table, and in step with no period of it.
        limits = np.floor(np.linspace(0, sizes[code], quotas[code] + 1))
        places = np.floor(limits[:-1] + random.random(quotas[code]) * np.diff(limits))
        if data.weights is not None:
            marks = (places + 0.5) * (totals[code] / sizes[code])
            places = np.searchsorted(np.cumsum(data.weights[members])[:-1], marks)
        rows.append(members[places.astype(np.intp)])
        weights.append(np.full(quotas[code], totals[code] / quotas[code]))
    chosen = np.concatenate(rows)
    return SearchSample(chosen, data.labels.codes[chosen], np.concatenate(weights), len(chosen) / sizes.sum())


def _quotas(sizes: Floats, limit: int) -> Indices:
    """Places go by the classes' sizes, but each may have half an even share, so that none is too thin."""
    even = limit / np.count_nonzero(sizes)
    wanted = np.maximum(sizes * (limit / sizes.sum()), even / 2)
    return np.ceil(np.minimum(sizes, wanted)).astype(np.intp)


def _all_rows(data: Dataset, counted: bool) -> SearchSample:
    # Sorting by hashes shuffles the rows, the same way whatever their order and their unused levels.
    columns = (each.compact() if isinstance(each, Categories) else each for each in data.features)
    rows = np.argsort(row_hashes([data.labels.compact(), *columns], data.n_rows), kind="stable")
    weights = np.ones(data.n_rows) if data.weights is None else data.weights[rows]
    if counted:
        rows = np.repeat(rows, weights.astype(np.intp))
        weights = np.ones(len(rows))
    return SearchSample(rows, data.labels.codes[rows], weights, share=1.0)
