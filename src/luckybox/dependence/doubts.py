"""Every reason to think that a table's rows, or those behind a list, are not independent."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from luckybox.dependence.copies import Copies, made_up_rows
from luckybox.dependence.entities import Entities
from luckybox.dependence.series import STRETCH_ROWS, Series
from luckybox.dependence.survey import Indices, Survey, some_rows, survey_size
from luckybox.dependence.units import Doubt, FoundGroups, Units
from luckybox.rules import Box, Multibox, cover
from luckybox.rules.cover import Bitsets
from luckybox.table import Dataset
from luckybox.table.shuffle import first_rows

__all__ = ["STRETCH_ROWS", "Dependence", "Doubt", "series_doubts", "survey_size"]

_BOX_ROWS = 1024
_MOST_BOXES, _BOXES_KEPT = 32, 256


class Dependence:
    """How the rows of a table hang together.

    With `n_rows`, `data` is a random sample of so many, in their order, and `stretch` is their first rows.
    """

    def __init__(self, data: Dataset, n_rows: int | None = None, stretch: Dataset | None = None) -> None:
        self._data, self._n_rows = data.as_classes(), n_rows or data.n_rows
        self._stretch = stretch and stretch.as_classes()
        self._is_settled = data.independent or data.groups is not None or not data.n_rows
        self._boxes: dict[tuple, Doubt | None] = {}

    @cached_property
    def units(self) -> Units | None:
        """What goes whole to one side when the rows are split. It depends on no list."""
        if isinstance(self._data.groups, FoundGroups):
            return self._data.groups.units
        if self._data.groups is not None:
            return Units("group", (self._data.groups.name,))
        found = [doubt.units for doubt in self.general if doubt.units]
        return found[0] if found else None

    @cached_property
    def general(self) -> list[Doubt]:
        """The doubts about any model of these rows. A named group is not among them."""
        return self._doubts([], ())

    def doubts(self, rules: Multibox, regions: Sequence[Bitsets] | Bitsets) -> list[Doubt]:
        """The doubts about a list whose boxes, and then its default, decide `regions`."""
        if self._is_settled or any(doubt.units for doubt in self._shared):
            return self._doubts([], rules.columns)
        places = range(len(rules.boxes))[-_MOST_BOXES:]
        found = (self._of_box(rules.boxes[place], regions[place]) for place in places)
        return self._doubts(_one_of_each(filter(None, found)), rules.columns)

    def _doubts(self, of_boxes: list[Doubt], tested: Sequence[str]) -> list[Doubt]:
        given = [Doubt(*each) for each in self._data.doubts]
        if self._is_settled:
            return given
        serial = [each.doubts(tested) for each in self._series]
        longest = max(serial, key=lambda found: found[0].units.length if found and found[0].units else 0)
        return [*self._shared, *longest, *of_boxes, *given]

    @cached_property
    def _survey(self) -> Survey:
        return Survey(self._data, self._n_rows)

    @cached_property
    def _copies(self) -> Copies:
        return Copies(self._survey)

    @cached_property
    def _entities(self) -> Entities:
        return Entities(self._survey)

    @cached_property
    def _shared(self) -> list[Doubt]:
        """Of rows that share an entity or are copies, wherever they lie."""
        entities, copies = self._entities.in_table, self._copies.in_table
        if copies and copies.units:
            # Each column of a copied row looks like an entity too, and says no more than the copies do.
            entities = [each for each in entities if self._joins_more(each, copies.units)]
        return list(filter(None, [*entities, copies, made_up_rows(self._survey)]))

    def _joins_more(self, entity: Doubt, copies: Units) -> bool:
        assert entity.units is not None
        name = entity.units.columns[0]
        if name not in copies.columns:
            return True
        n_distinct = copies.number(some_rows(self._data, self._survey.rows, list(copies.columns))).max() + 1
        return bool(2 * len(self._survey[name].sizes) < n_distinct)

    @cached_property
    def _series(self) -> list[Series]:
        """At two scales: the first rows, and rows from all over a longer table."""
        data, survey = self._data, self._survey
        names = list(dict.fromkeys([*survey.glanced, *survey.possible_ids]))
        scales = []
        if self._stretch is not None:
            scales.append((self._stretch, 1.0))
        elif data.n_rows == self._n_rows:
            scales.append((some_rows(data, _earliest(data), names), 1.0))
        if not scales or self._n_rows > STRETCH_ROWS:
            scales.append((some_rows(data, survey.rows, names), self._n_rows / len(survey)))
        shared = next((doubt.units for doubt in self._shared if doubt.units), None)
        return [_series(rows, names, step, self._n_rows, shared) for rows, step in scales]

    def _of_box(self, box: Box, region: Bitsets) -> Doubt | None:
        key = hash(region.tobytes()), box.conditions, box.label
        if key not in self._boxes:
            if len(self._boxes) >= _BOXES_KEPT:
                self._boxes.clear()
            self._boxes[key] = self._look_inside(box, cover.unpack(region, self._data.n_rows))
        return self._boxes[key]

    def _look_inside(self, box: Box, inside: NDArray[np.bool_]) -> Doubt | None:
        labels = self._data.labels
        # A rare class's copies may be all of a box's evidence, and yet few of its rows.
        right = inside & (labels.codes == labels.code_of.get(box.label, -1))
        for members in (
            (right, inside) if 2 * np.count_nonzero(right) < np.count_nonzero(inside) else (inside,)
        ):
            rows = np.flatnonzero(members)
            n_rows = len(rows) * self._n_rows / self._data.n_rows
            rows = rows[first_rows(len(rows), _BOX_ROWS)]
            if doubt := self._copies.in_box(rows, n_rows) or self._entities.in_box(rows, n_rows):
                return doubt
        return self._entities.behind_box(inside[self._survey.rows], [each.column for each in box.conditions])


def series_doubts(rules: Multibox, stretch: Dataset, n_rows: int) -> list[Doubt]:
    """The doubts that the first rows of a table raise, where it is known to have no copies or entities."""
    return _series(stretch.as_classes(), stretch.table.names, 1.0, n_rows, None).doubts(rules.columns)


def _series(rows: Dataset, names: list[str], step: float, n_rows: int, shared: Units | None) -> Series:
    """Rows of one unit are often neighbours, which is no news, so only the first of each is looked at."""
    if shared and all(name in rows.table for name in shared.columns):
        firsts = np.unique(shared.number(rows), return_index=True)[1]
        rows, step = rows.take(firsts), step * rows.n_rows / len(firsts)
    return Series(rows, [name for name in names if name in rows.table], step, n_rows)


def _earliest(data: Dataset) -> Indices | slice:
    if data.times is None or data.n_rows <= STRETCH_ROWS:
        return slice(STRETCH_ROWS)
    return np.sort(np.argpartition(data.times.values, STRETCH_ROWS)[:STRETCH_ROWS])


def _one_of_each(doubts: Iterable[Doubt]) -> list[Doubt]:
    return list({(doubt.units, doubt.cure): doubt for doubt in doubts}.values())
