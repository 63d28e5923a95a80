"""Choices of rows that are random yet the same every time, and how to recognise a table again.

The seeds are fixed so that nobody can shop for a kind shuffle. They use NumPy's `RandomState`, whose
streams never change, because a stored seal must name the same rows in every later release.
"""

from collections.abc import Callable
from functools import lru_cache
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from luckybox.table.columns import Categories, Level
from luckybox.table.dataset import Dataset

GLIMPSED_ROWS = 256

_ORDER, _SEAL = 1998, 2001


@lru_cache(maxsize=16)
def first_rows(n_rows: int, count: int) -> NDArray[np.intp]:
    """The first `count` rows of a shuffle of the table, without paying to shuffle the rest."""
    random = np.random.RandomState(_ORDER)
    if n_rows <= 4 * count:
        rows = random.permutation(n_rows)[:count]
    else:
        drawn = random.randint(n_rows, size=2 * count + 64, dtype=np.int64)
        rows = drawn[np.sort(np.unique(drawn, return_index=True)[1])[:count]]
    rows.flags.writeable = False
    return rows.astype(np.intp, copy=False)


def one_per_group(groups: Categories) -> NDArray[np.intp]:
    """A random row of each group. Rows with no group might all be one group, so they count as one."""
    ranks = np.arange(len(groups), dtype=np.uint64)
    for _ in range(2):  # DuckDB's `hash(place)`, so that a streamed file gives the same rows; it has no ties
        ranks = (ranks ^ (ranks >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    ranks ^= ranks >> np.uint64(32)
    least = np.full(len(groups.levels) + 1, np.iinfo(np.uint64).max, dtype=np.uint64)
    np.minimum.at(least, groups.codes, ranks)
    return np.flatnonzero(ranks == least[groups.codes])


def sealed_rows(data: Dataset, fraction: float) -> NDArray[np.bool_]:
    """About `fraction` of the rows: whole groups if there are groups, the latest if there are times."""
    units = np.arange(data.n_rows) if data.groups is None else data.groups.codes + 1
    n_units = int(units.max()) + 1
    if data.times is None:
        lateness = np.random.RandomState(_SEAL).permutation(n_units).astype(np.float64)
    else:  # a group is as late as its first row, and an undated row is never late
        lateness = np.full(n_units, np.inf)
        np.minimum.at(lateness, units, np.nan_to_num(data.times.values, nan=-np.inf))
    return _latest(lateness[units], fraction)


def sealed_groups(groups: NDArray[np.intp], times: NDArray[np.float64], fraction: float) -> NDArray[np.bool_]:
    """About `fraction` of the rows, as whole `groups` (numbered from 0): the latest to begin of each size.

    A group with many rows has many chances to begin early, so the latest of all would be the smallest.
    Groups that follow each other, such as days, have no such bias, and the latest of all are taken.
    """
    sizes, times = np.bincount(groups), np.nan_to_num(times, nan=-np.inf)
    first, last = np.full(len(sizes), np.inf), np.full(len(sizes), -np.inf)
    np.minimum.at(first, groups, times)
    np.maximum.at(last, groups, times)
    if (np.sort(first)[1:] >= np.sort(last)[:-1]).all():
        return _latest(first[groups], fraction)
    random = np.random.RandomState(_SEAL)
    strata = np.frexp(sizes.astype(np.float64) ** 2)[1]  # two to each doubling of the size
    order = np.lexsort((random.permutation(len(sizes)), first, strata))
    counts = np.bincount(strata)
    ranks = order.argsort() - (counts.cumsum() - counts)[strata]
    return _latest(((ranks + random.random_sample(len(counts))[strata]) / counts[strata])[groups], fraction)


def _latest(lateness: NDArray[np.float64], fraction: float) -> NDArray[np.bool_]:
    n_seen = max(1, len(lateness) - round(fraction * len(lateness)))
    return lateness > np.partition(lateness, n_seen - 1)[n_seen - 1]


def fingerprint(data: Dataset, spell: Callable[[object], str] = ascii) -> str:
    """Changes with any value, label, group, time or the order of the rows, and not with the file format."""
    digest = sha256()
    roles = data.labels, data.groups, data.times, data.amount
    for column in [*sorted(data.table, key=lambda each: each.name), *roles]:
        if isinstance(column, Categories):
            held = column.compact()
            digest.update(spell(tuple(map(whole, held.levels))).encode())
            digest.update(held.codes.astype("<i4").data)
        elif column is not None:
            digest.update(np.where(column.missing(), np.nan, column.values).astype("<f8", copy=False).data)
    return digest.hexdigest()[:32]


def has_fingerprint(data: Dataset, stored: str) -> bool:
    """Whether `stored` is its fingerprint, or a glimpse's share of that.

    Format 1 spelt categories with `repr`, whose escapes depend on the version of Python.
    """
    return any(fingerprint(data, spell)[: max(12, len(stored))] == stored for spell in (ascii, repr))


def whole(level: Level) -> Level:
    """An ID is 7 in one library's hands and 7.0 in another's."""
    return int(level) if isinstance(level, float) and level.is_integer() else level
