"""Units: the sets of rows that are taken to be independent of each other, where single rows are not."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError
from luckybox.table import Categories, Dataset
from luckybox.table.hashing import row_hashes


@dataclass(frozen=True)
class Units:
    """A recipe for a partition of a table's rows. `Units(**json)` reads what `dataclasses.asdict` wrote."""

    kind: Literal["group", "copies", "entity", "blocks"]
    columns: tuple[str, ...] = ()
    """Rows that are equal on these are one unit. For blocks, the time column; with none, the file's order."""
    length: int = 0
    """How many rows make a block. Rows of one moment stay together, so some blocks are longer."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", tuple(self.columns))

    @property
    def name(self) -> str:
        """What a claim is about, in the singular."""
        if self.kind == "blocks":
            return f"stretch of {self.length:,} rows"
        return "distinct row" if self.kind == "copies" else repr(self.columns[0])

    def number(self, data: Dataset) -> NDArray[np.intp]:
        """Each row's unit, from 0 as they first appear. Rows with no value might be one unit, so they are."""
        if self.kind == "blocks":
            return as_they_appear(self._ranks(data) // self.length)
        if self.kind == "group":
            if data.groups is None:
                raise InputError(f"These rules count by {self.name}; name that column with --group.")
            return as_they_appear(data.groups.codes)
        return as_they_appear(row_hashes(data.table.select(self.columns), data.n_rows))

    def as_groups(self, data: Dataset) -> "FoundGroups":
        """The units as if the user had named them."""
        numbers = self.number(data)
        name = self.columns[0] if self.kind in ("group", "entity") else self.name
        return FoundGroups(name, numbers.astype(np.int32), tuple(range(numbers.max(initial=-1) + 1)), self)

    def _ranks(self, data: Dataset) -> NDArray[np.intp]:
        """How many rows come before each. Undated rows come last."""
        if not self.columns:
            return np.arange(data.n_rows)
        if data.times is None:
            raise InputError(f"These rules count along {self.columns[0]!r}; name that column with --time.")
        return np.searchsorted(np.sort(data.times.values), data.times.values)


@dataclass(frozen=True, eq=False)
class FoundGroups(Categories):
    """`Dataset.groups` for some rows of a table, from units that were found on all of it."""

    units: Units


@dataclass(frozen=True)
class Doubt:
    text: str
    """The evidence, to follow "The rows may not be independent: "."""
    cure: str
    """One sentence that names the option that settles it."""
    units: Units | None = None
    """What to count in place of rows. With none, the verdict is only qualified."""


def as_they_appear(keys: NDArray[np.integer]) -> NDArray[np.intp]:
    """Equal keys get one number, from 0 in order of appearance, so that no code or hash leaves a trace."""
    if keys.dtype.kind == "u":
        keys = np.unique(keys, return_inverse=True)[1]
    firsts = np.full(int(keys.max(initial=0)) + 2, len(keys))
    np.minimum.at(firsts, keys, np.arange(len(keys)))
    return firsts.argsort(kind="stable").argsort()[keys]
