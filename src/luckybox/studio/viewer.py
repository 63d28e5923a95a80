"""Looking at the rows: which of them a view shows, and what lies under a click."""

from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from luckybox.report.axis import Scale
from luckybox.report.shading import Shading, direction
from luckybox.rules import Box, Multibox, cover
from luckybox.rules.condition import format_value
from luckybox.studio import Json, Message
from luckybox.studio.edits import Edit, decided
from luckybox.studio.pixels import Span
from luckybox.studio.readings import value_of
from luckybox.studio.scene import WHOLE, Mask, Scenes
from luckybox.studio.workspace import Snapshot
from luckybox.table import Categories, Column, Dataset, Numbers
from luckybox.table.derived import Derived
from luckybox.table.shuffle import first_rows
from luckybox.words import amount

_BOX_ROWS = 30
_MOST_COLUMNS = 60
_MOST_LEVELS = 500
_RIVALS = 10


def _on_axis(span: Span) -> Span:
    if not 0 <= span[0] < span[1] <= 1:
        raise ValueError("a window runs from 0 to 1 at most")
    return span


AxisSpan = Annotated[Span, AfterValidator(_on_axis)]


class Viewport(Message):
    """What the plot shows."""

    x: str
    y: str | None
    scales: tuple[Scale, Scale] = ("auto", "auto")
    window: tuple[AxisSpan, AxisSpan] = WHOLE
    only: Literal["all", "errors", "uncovered"] = "all"
    within: str | None = None
    """The layer being refined: only rows that pass its conditions on other columns are shown."""
    shuffle: int = 0
    """Above 0, the seed with which the labels are shuffled."""
    nearby: bool = False
    """Whether a row takes the shade of the mean around it, even where its own amount could be shown."""


class Viewer:
    """Views of one dataset, with the columns that `derived` derives."""

    def __init__(self, data: Dataset, derived: Derived | None) -> None:
        self.data = replace(data, table=derived.extend(data.table)) if derived else data
        self.shading = None if data.amount is None else Shading(self.data)
        self.scenes = Scenes(self.data.table, data.labels, self.shading)
        self.inside = lru_cache(maxsize=2)(self._inside)
        self._deciders = lru_cache(maxsize=1)(self._decide)
        self._dealt = lru_cache(maxsize=1)(self._shuffled)

    def scene(self, snapshot: Snapshot, view: Viewport) -> Json:
        (data, shading), shown = self._dealt(view.shuffle), self._shown(snapshot, view)
        return self.scenes.draw(
            view.x, view.y, view.scales, view.window, shown, data.labels.codes, shading, view.nearby
        )

    def preview(self, snapshot: Snapshot, edit: Edit, layer: str, shuffle: int) -> Json:
        """What `edit` would make of a box, found by making it on a draft that is then thrown away."""
        data, shading = self._dealt(shuffle)
        draft = edit.apply(replace(snapshot.draft, derived=None), data)  # `data` has those columns
        if shading and shuffle:
            rows = np.flatnonzero(self.inside(draft.layer(layer).box))
            return _measured(len(rows), shading.value(rows), shading.overall)
        if shading:  # only the certificate knows whether its mean is over rows, or over groups of them
            draft = replace(draft, derived=snapshot.draft.derived)
            certificate = snapshot.analysis.with_boxes(draft.rules).certify_visible()
            box, whole = certificate.boxes[draft.shown.index(draft.layer(layer))], certificate.overall
            return _measured(box.rows, value_of(box.inside), value_of(whole))
        label = data.labels.code_of.get(draft.layer(layer).box.label, -1)
        return {"label": label, "counts": decided(draft, layer, data).tolist()}

    def first_view(self, snapshot: Snapshot) -> Viewport:
        """The top box's columns, or else those that say most about the label, each by itself.

        The search ranks views far better, but the first screen must not wait for it.
        """
        boxes, features = snapshot.rules.boxes, self.data.features
        rows = first_rows(self.data.n_rows, max(500, min(20_000, 400_000 // max(1, len(features.names)))))
        labels = (self.shading.as_classes if self.shading else self.data).labels.codes[rows]
        offered = [each.take(rows) for each in features]
        ranked = sorted(offered or self.data.table.take(rows), key=lambda column: -_promise(column, labels))
        ranked[1:] = sorted(ranked[1:_RIVALS], key=lambda column: _echoes(column, ranked[0]))
        names = [*dict.fromkeys([*(boxes[-1].columns if boxes else []), *(each.name for each in ranked)])]
        return Viewport(x=names[0], y=names[1] if len(names) > 1 else None)

    def box_rows(self, snapshot: Snapshot, layer_id: str) -> Json:
        """Some rows inside a box."""
        box = snapshot.draft.layer(layer_id).box
        rows = first_rows(self.data.n_rows, 1 << 14)
        found = rows[Multibox([box]).decide(self.data.table.select(box.columns).take(rows)) == 0]
        if len(found) < _BOX_ROWS and len(rows) < self.data.n_rows:
            found = np.flatnonzero(self.inside(box))
        return self._rows(snapshot, found[:_BOX_ROWS], box.columns)

    def row_at(self, snapshot: Snapshot, view: Viewport, point: Span, reach: Span) -> Json | None:
        shown = self._shown(snapshot, view)
        found = self.scenes.nearest(view.x, view.y, view.scales, view.window, shown, point, reach)
        if found is None:
            return None
        row, spot = found
        return self._rows(snapshot, np.array([row]), [view.x, view.y or view.x]) | {"spot": spot}

    def uncovered(self, snapshot: Snapshot) -> Mask:
        return self._deciders(snapshot.rules) < 0

    def levels(self, name: str) -> list:
        """A column's commonest categories, to choose from."""
        column = self.data.table[name]
        if not isinstance(column, Categories):
            return []
        return [column.levels[code] for code in np.argsort(-column.counts, kind="stable")[:_MOST_LEVELS]]

    def _rows(self, snapshot: Snapshot, rows: NDArray[np.intp], leading: list[str]) -> Json:
        names = list(dict.fromkeys([*leading, *self.data.table.names]))[:_MOST_COLUMNS]
        boxes = snapshot.rules.boxes
        table = self.data.table.select({*names, *(name for box in boxes for name in box.columns)}).take(rows)
        members = cover.unpack(cover.inside(boxes, table), len(rows))
        outcome = [] if self.data.amount is None else self.data.outcome_columns[::-1]
        cells = [*(column.take(rows) for column in outcome), *(table[name] for name in names)]
        return {
            "columns": [column.name for column in cells],
            "rows": [
                {
                    "label": int(self.data.labels.codes[row]),
                    "boxes": (np.flatnonzero(members[:, i])[::-1] + 1).tolist(),
                    "cells": [_cell(column, i) for column in cells],
                }
                for i, row in enumerate(rows)
            ],
        }

    def _shown(self, snapshot: Snapshot, view: Viewport) -> Mask | None:
        masks = []
        if view.within:
            box = snapshot.draft.layer(view.within).box
            if elsewhere := [each for each in box.conditions if each.column not in (view.x, view.y)]:
                masks.append(self.inside(Box(box.label, elsewhere)))
        if view.only == "uncovered":
            masks.append(self.uncovered(snapshot))
        elif view.only == "errors" and not self.shading:
            code_of, answers = self.data.labels.code_of, snapshot.rules.answers
            codes = np.array([-1 if each is None else code_of.get(each, len(code_of)) for each in answers])
            told = codes.astype(np.int32)[self._deciders(snapshot.rules)]
            truth = self._dealt(view.shuffle)[0].labels.codes
            masks.append((told != truth) & (told >= 0))
        return np.logical_and.reduce(masks) if masks else None

    def _inside(self, box: Box) -> Mask:
        return cover.unpack(cover.inside([box], self.data.table)[0], self.data.n_rows)

    def _decide(self, rules: Multibox) -> NDArray[np.signedinteger]:
        return replace(rules, derived=None).decide(self.data.table)

    def _shuffled(self, seed: int) -> tuple[Dataset, Shading | None]:
        """Seed 0 leaves the rows as they are. An amount keeps its arm, so the overall difference stays."""
        if not seed:
            return self.data, self.shading
        order = np.random.default_rng(abs(seed)).permutation(self.data.n_rows)
        data = replace(self.data, labels=self.data.labels.take(order))
        if data.amount is None:
            return data, None
        data = replace(data, amount=data.amount.take(order))
        return data, Shading(data)


def _measured(n_rows: float, value: float | None, overall: float | None) -> Json:
    text = None if value is None else amount(value)
    return {"label": direction(value, overall), "counts": [n_rows], "value": text}


def _echoes(column: Column, other: Column) -> bool:
    """Whether one nearly follows from the other, so that together they draw only a line."""
    if not (isinstance(column, Numbers) and isinstance(other, Numbers)):
        return False
    ranks = [np.searchsorted(np.sort(each.values), each.values) for each in (column, other)]
    return all(map(np.ptp, ranks)) and abs(np.asarray(np.corrcoef(ranks))[0, 1]) > 0.8


def _promise(column: Column, labels: NDArray[np.int32]) -> float:
    """Chi-squared beyond chance between the label and the column's deciles, less where it has few values."""
    values = column.values if isinstance(column, Numbers) else column.codes
    ordered = np.sort(values)
    bins = np.searchsorted(ordered[len(ordered) * np.arange(1, 10) // 10], values)
    counts = np.bincount(labels * 10 + bins, minlength=10 * (labels.max() + 1)).reshape(-1, 10)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(labels)
    held = expected > 0
    excess = ((counts - expected)[held] ** 2 / expected[held]).sum() - held.sum() / 2
    # A cloud of dots invites a first drag more than a few stripes do.
    is_cloud = isinstance(column, Numbers) and len(np.unique(bins)) > 7
    return float(max(excess, 0) + 1) * (1 if is_cloud else 0.15)


def _cell(column: Column, row: int) -> str | None:
    if isinstance(column, Categories):
        return None if column.codes[row] < 0 else str(column.levels[column.codes[row]])[:80]
    value = float(column.values[row])
    if not np.isfinite(value):
        return None if np.isnan(value) else str(value)
    return format_value(column.to_user(value))
