"""Which rows of a watched batch hang together, and which are of customers that earlier batches held."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field

from luckybox.dependence.doubts import Dependence
from luckybox.dependence.entities import label_excess
from luckybox.dependence.survey import TOLERATED_TWINS
from luckybox.dependence.units import Units, as_they_appear
from luckybox.table import Categories, Column, Dataset
from luckybox.table.hashing import Hashes, by_value, row_hashes
from luckybox.table.screening import ID_NAME
from luckybox.table.shuffle import whole
from luckybox.versioned_json import Stored

_MOST_ROWS_KEPT = 1_000_000
_MOST_COLUMNS = 4
_FEWEST_IDS = 30


class Visitors(Stored):
    """The IDs of the latest rows. A batch may hold each customer once, so only a run of batches tells."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    ids: dict[str, bytes] = Field(default_factory=dict)
    """By column, a hash for each row, whose last bit says whether the rules were wrong on it."""
    entity: str | None = None
    """The column that was found to name entities. It does so from then on."""

    def add(self, data: Dataset, wrong: NDArray[np.bool_]) -> tuple[Units | None, NDArray[np.bool_]]:
        """Record a batch. Returns its units, and which rows are of units that were counted before."""
        units, nobody = Dependence(data).units, np.zeros(data.n_rows, dtype=np.bool_)
        if units and units.kind == "entity" and self.entity is None:
            self.entity = units.columns[0]
        for column in self._followed(data):
            stored = self.ids.get(column.name, b"")
            earlier, ids = np.frombuffer(stored, "<u8", len(stored) // 8), _hashes(column)
            named = nobody | (column is data.groups) | ~column.missing()
            kept = np.concatenate([earlier, (ids << 1 | wrong)[named]])[-_MOST_ROWS_KEPT:]
            self.ids[column.name] = kept.astype("<u8").tobytes()
            if column is data.groups:
                return units, np.isin(ids, earlier >> 1)
            if self.entity is None and _err_together(kept):
                self.entity = column.name
            if column.name == self.entity:
                return Units("entity", (column.name,)), np.isin(ids, earlier >> 1)
        return units, nobody

    def _followed(self, data: Dataset) -> list[Column]:
        if data.groups is not None:
            return [data.groups]
        if data.independent:
            return []
        if self.entity is not None and self.entity in data.table:
            return [data.table[self.entity]]
        columns = [each for each in data.table if each.name in self.ids or _may_be_id(each)]
        columns.sort(key=lambda each: (each.name not in self.ids, not ID_NAME.search(each.name), each.name))
        return columns[:_MOST_COLUMNS]


def _may_be_id(column: Column) -> bool:
    """Text or whole numbers, with many values."""
    if isinstance(column, Categories):
        n_values = int(np.count_nonzero(column.counts))
    elif (column.values > np.floor(column.values)).any() or column.holds == "dates":
        return False
    else:
        n_values = len(np.unique(column.values))
    is_plain = isinstance(column, Categories) or bool(ID_NAME.search(column.name))
    return n_values >= max(_FEWEST_IDS, len(column) / 50) if is_plain else 2 * n_values > len(column) > 100


def _hashes(column: Column) -> Hashes:
    if isinstance(column, Categories):
        column = replace(column, levels=tuple(map(whole, column.levels)))
    return row_hashes([by_value(column)], len(column)) >> np.uint64(1)


def _err_together(rows: Hashes) -> bool:
    """Whether errors repeat with the ID, and so strongly that it is no mere category or measurement."""
    if not len(rows):
        return False
    ids = as_they_appear(rows >> 1)
    sizes = np.bincount(ids)
    twins = float(sizes @ (sizes - 1)) / len(rows)
    return label_excess(ids, (rows & 1).astype(np.intp)) >= max(TOLERATED_TWINS, twins / 10)
