"""Signs that rows are not independent: copies far beyond chance, and IDs that repeat."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from luckybox.dependence.units import Units
from luckybox.rules import Multibox
from luckybox.rules.cover import Bitsets
from luckybox.table import Categories, Column, Dataset, Dates, Level, Table, as_labels
from luckybox.table.hashing import mix, row_hashes
from luckybox.table.screening import ID_NAME, is_row_id
from luckybox.table.shuffle import first_rows

TOLERATED_TWINS = 0.2
_FEWEST_PAIRS = 10
_CURE = "Name what rows share with --group, or give --independent if they are alike by chance."
_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+|\d+(\.\d+){3}")  # of e-mail or the internet


@dataclass(frozen=True)
class Doubt:
    text: str
    """The evidence, to follow "The rows may not be independent: "."""
    cure: str
    """One sentence that names the option that settles it."""
    units: Units | None = None
    """What to count in place of rows. With none, the verdict is only qualified."""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.units.columns if self.units else ()

    @property
    def discounted(self) -> bool:
        return self.units is not None


class Dependence:
    """How the rows of a table hang together. With `n_rows`, `data` is a random sample of that many."""

    def __init__(self, data: Dataset, n_rows: int | None = None) -> None:
        self._data, self._n_rows = data, n_rows or data.n_rows

    @cached_property
    def units(self) -> Units | None:
        """What goes whole to one side when the rows are split. It depends on no list."""
        if self._data.groups is not None:
            return Units("group", (self._data.groups.name,))
        return next((doubt.units for doubt in reversed(self._doubts) if doubt.units), None)

    def doubts(self, rules: Multibox, regions: Bitsets) -> list[Doubt]:
        """Why the evidence for a list, whose boxes and then default decide `regions`, may be overstated."""
        return self._doubts

    @cached_property
    def _doubts(self) -> list[Doubt]:
        return find_doubts(self._data, self._n_rows)


def survey_size(n_rows: int) -> int:
    """Enough random rows to hold over a hundred equal pairs if each row of the table has one twin."""
    return max(4096, int(16 * n_rows**0.5))


def fewest_ids(n_rows: float) -> float:
    """A column of fewer values is a category, unless it is named like an ID."""
    return max(100, n_rows / 50)


def are_addresses(values: Sequence[Level]) -> bool:
    """Such a column is an ID whatever it is called."""
    some = values[:100]
    return 2 * sum(bool(_ADDRESS.fullmatch(str(value).strip())) for value in some) > len(some)


def find_doubts(data: Dataset, n_rows: int | None = None) -> list[Doubt]:
    """`data` may be a random sample of a table of `n_rows`: its rows are twins as often as the table's."""
    if data.independent or data.groups is not None:
        return []
    n_rows = n_rows or data.n_rows
    doubts = [_copies(data, n_rows), *(_repeated_id(column, data.labels, n_rows) for column in data.table)]
    return [doubt for doubt in doubts if doubt]


def suspected_groups(data: Dataset, doubts: Iterable[Doubt]) -> list[Categories]:
    """For each doubt that discounts rows, which rows count as one."""
    return [equal_rows(data.table.select(doubt.columns)) for doubt in doubts if doubt.discounted]


def _copies(data: Dataset, n_rows: int) -> Doubt | None:
    """Compare the equal pairs in a sample with those left when each column is shuffled by itself."""
    described = [column for column in data.features if not is_row_id(column)]
    if not described:
        return None
    columns, rows = [*described, data.labels], first_rows(data.n_rows, survey_size(n_rows))
    pairs = _equal_pairs(columns, rows, offset=0)
    twins = _twins(pairs, len(rows), n_rows)
    if not twins or pairs < 20 * _equal_pairs(columns, rows, offset=1):
        return None
    text = f"the average row appears {1 + twins:,.1f} times, far more often than chance gives"
    return Doubt(text, _CURE, Units("copies", tuple(column.name for column in described)))


def _twins(pairs: int, n_sampled: int, n_rows: float) -> float:
    """How many other rows of the table a row equals; 0 where that is too few to matter or to be sure of."""
    twins = 2 * pairs * (n_rows - 1) / max(1, n_sampled * (n_sampled - 1))
    return twins if pairs >= _FEWEST_PAIRS and twins >= TOLERATED_TWINS else 0.0


def equal_rows(table: Table) -> Categories:
    """Groups of equal rows, numbered as they first appear, so that the hash leaves no trace in a seal."""
    _, firsts, group = np.unique(row_hashes(table, table.n_rows), return_index=True, return_inverse=True)
    return Categories("rows", firsts.argsort().argsort().astype(np.int32)[group], tuple(range(len(firsts))))


def _equal_pairs(columns: Iterable[Column], rows: NDArray[np.intp], offset: int) -> int:
    """`rows` is in random order, so reading each column at its own offset makes them independent."""
    places = np.arange(len(rows))
    keys, sizes = np.zeros(len(rows), dtype=np.uint64), np.array([len(rows)])
    for index, column in enumerate(columns):
        keys = mix(keys, column.take(rows[(places + index * offset) % len(rows)]))
        _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        shared = sizes[group] > 1  # only rows that still have a twin need the next column
        places, keys = places[shared], keys[shared]
        if not len(places):
            break
    return int((sizes * (sizes - 1) // 2).sum())


def _repeated_id(column: Column, labels: Categories, n_rows: int) -> Doubt | None:
    named = bool(ID_NAME.search(column.name)) or (
        isinstance(column, Categories) and are_addresses(column.levels)
    )
    if isinstance(column, Dates) or not (named or isinstance(column, Categories)):
        return None
    ids = as_labels(column)
    if len(ids.levels) < 20:
        return None
    n_held, n_sampled = int(np.count_nonzero(ids.counts)), int(ids.counts.sum())
    n_filled = n_rows * n_sampled / len(ids)
    twins = _twins(int((ids.counts * (ids.counts - 1)).sum()) // 2, n_sampled, n_filled)
    if not twins or max(n_held, n_filled / (1 + twins)) < (20 if named else fewest_ids(n_rows)):
        return None
    # A sample in which few IDs meet twice cannot show that their rows have unrelated labels.
    testable = len(ids) == n_rows or 2 * n_held < n_sampled
    text = f"{column.name!r} looks like a repeated ID, with about {1 + twins:,.1f} rows to a value"
    discounted = not testable or _share_labels(ids, labels)
    return Doubt(text, _CURE, Units("entity", (column.name,)) if discounted else None)


def _share_labels(ids: Categories, labels: Categories) -> bool:
    """Whether rows with one ID have like labels: Pearson's chi-squared, three deviations above its mean."""
    known, n_classes = ~ids.missing(), len(labels.levels)
    cells, sizes = np.unique(
        ids.codes[known].astype(np.int64) * n_classes + labels.codes[known], return_counts=True
    )
    per_class, n_rows = labels.take(known).counts, int(sizes.sum())
    statistic = n_rows * (
        (sizes**2 / ids.counts[cells // n_classes] / per_class[cells % n_classes]).sum() - 1
    )
    freedom = (np.count_nonzero(ids.counts) - 1) * (np.count_nonzero(per_class) - 1)
    return bool(freedom and statistic > freedom + 3 * (2 * freedom) ** 0.5)
