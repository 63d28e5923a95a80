"""The one hash of a row. Watch files and rule files store its values, so they must never change."""

from collections.abc import Iterable
from functools import reduce
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from luckybox.table.columns import Categories, Column, Numbers

Hashes = NDArray[np.uint64]

ODD = np.uint64(0x9E3779B97F4A7C15)


def row_hashes(columns: Iterable[Column], n_rows: int) -> Hashes:
    """Equal for equal rows of one table. To compare two tables, pass each column through `by_value`."""
    return reduce(mix, columns, np.zeros(n_rows, dtype=np.uint64))


def mix(hashes: Hashes, column: Column) -> Hashes:
    """Hashes of rows, taking in one more column."""
    values = column.codes.astype(np.float64) if isinstance(column, Categories) else column.values
    mixed = (hashes ^ np.where(column.missing(), np.nan, values).view(np.uint64)) + np.uint64(1)
    for _ in range(2):
        mixed ^= mixed >> np.uint64(32)
        mixed *= ODD
    return mixed


def by_value(column: Column) -> Numbers:
    """A category's code depends on what else its table holds, so it is named by its text."""
    if not isinstance(column, Categories):
        return column
    names = [int.from_bytes(sha256(ascii(level).encode()).digest()[:6]) for level in column.levels]
    return Numbers(column.name, np.array([*names, np.nan])[column.codes])
