"""Rows that are copies of each other, or that were made up between others."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from luckybox.dependence.survey import (
    FEWEST_PAIRS,
    TOLERATED_IN_A_BOX,
    TOLERATED_TWINS,
    Coded,
    Indices,
    Survey,
    count_pairs,
    twins,
)
from luckybox.dependence.units import Doubt, Units
from luckybox.table import Categories, Dates
from luckybox.table.hashing import Hashes, mix, row_hashes

_CURE = "Give --independent if such rows are equal by chance."
_BEYOND_CHANCE = 20
_MEASURED_VALUES = 20
_FEWEST_FLAGS = 5
_MOST_CLASSES = 8
_PROBES, _NEIGHBOURS = 48, 12


class Copies:
    """Looks for rows that are equal on all that describes them."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey

    @cached_property
    def in_table(self) -> Doubt | None:
        survey = self._survey
        for names, units in self._ways:
            _, sizes = self._repeated(names, survey.rows)
            if count_pairs(sizes) < FEWEST_PAIRS:
                continue
            pairs = self._unexplained_pairs(names, survey.rows)
            found = twins(pairs, len(survey), survey.n_rows)
            if (pairs >= FEWEST_PAIRS and found >= TOLERATED_TWINS) or self._is_oversampled(names):
                times = 1 + twins(count_pairs(sizes), len(survey), survey.n_rows)
                text = f"the average row appears {times:,.1f} times, far more often than chance gives"
                return Doubt(text, _CURE, units)
        return None

    def in_box(self, rows: Indices, n_rows: float) -> Doubt | None:
        """`rows` is a random sample of a box's `n_rows`."""
        for names, units in self._ways:
            pairs = self._unexplained_pairs(names, rows)
            if pairs >= FEWEST_PAIRS and (found := twins(pairs, len(rows), n_rows)) >= TOLERATED_IN_A_BOX:
                return Doubt(f"the average row of one box appears {1 + found:,.1f} times", _CURE, units)
        return None

    @cached_property
    def _ways(self) -> list[tuple[list[str], Units]]:
        """The columns to compare, finest first, and their units: without any time stamps, and then with."""
        survey = self._survey
        stamps = {name for name in survey.glanced if _is_stamp(survey[name])}
        ways = []
        for skipped in [stamps, set()] if stamps else [stamps]:
            names = [name for name in survey.glanced if name not in skipped]
            names.sort(key=lambda name: -len(survey[name].sizes))
            if len(names) > 1:
                ways.append((names, Units("copies", tuple(n for n in survey.described if n not in skipped))))
        return ways

    def _repeated(self, names: list[str], rows: Indices) -> tuple[Indices, Indices]:
        """One of each set of `rows` that are equal on `names` and the label, and the sizes of those sets."""
        whole = self._survey.whole
        keys = row_hashes([whole.labels.take(rows)], len(rows))
        for place, name in enumerate(names):
            keys = mix(keys, whole.table[name].take(rows))
            if place in (0, 2, 8):  # only rows that still have a twin need the next columns
                _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
                rows, keys = rows[sizes[group] > 1], keys[sizes[group] > 1]
            if not len(rows):
                break
        _, firsts, sizes = np.unique(keys, return_index=True, return_counts=True)
        return rows[firsts[sizes > 1]], sizes[sizes > 1]

    def _unexplained_pairs(self, names: list[str], rows: Indices) -> int:
        """Pairs of equal rows whose three rarest values would seldom meet by chance.

        More values would count columns that depend on each other as if they did not.
        """
        survey = self._survey
        firsts, sizes = self._repeated(names, rows)
        if not len(firsts):
            return 0
        n_distinct = len(self._repeated(names, survey.rows)[1]) if len(survey[names[0]].sizes) > 5 else np.inf
        if len(survey[names[1]].sizes) < min(_MEASURED_VALUES, max(6, 0.9 * n_distinct)):
            return 0
        shares = np.sort([self._shares(name, firsts) for name in names], axis=0)
        by_chance = len(survey) * shares[:3].prod(axis=0)
        return count_pairs(sizes[_BEYOND_CHANCE * by_chance < sizes - 1])

    def _shares(self, name: str, rows: Indices) -> NDArray[np.float64]:
        """The share of the survey that has the value of each of `rows`."""
        held = np.sort(row_hashes([self._survey[name].column], len(self._survey)))
        asked = row_hashes([self._survey.whole.table[name].take(rows)], len(rows))
        return (held.searchsorted(asked, "right") - held.searchsorted(asked)) / len(held)

    def _is_oversampled(self, names: list[str]) -> bool:
        """Whether some class has copies, in columns of so few values that rows also meet by chance."""
        survey = self._survey
        for label in np.argsort(-survey.labels.sizes, kind="stable")[:_MOST_CLASSES]:
            rows = np.flatnonzero(survey.labels.codes == label)
            hashes = [_salted(survey[name].codes[rows], place) for place, name in enumerate(names)]
            sizes = _sizes(np.sum(hashes, axis=0))
            pairs, alone = count_pairs(sizes), np.count_nonzero(sizes == 1) / len(rows)
            n_rows = survey.n_rows * len(rows) / len(survey)
            if (
                np.count_nonzero(sizes > 1) < FEWEST_PAIRS
                or twins(pairs, len(rows), n_rows) < TOLERATED_TWINS
            ):
                continue
            least = 0.2 if alone < 0.2 else 0.8
            shares = list(_copied_shares(hashes, pairs))
            if len(shares) >= _FEWEST_FLAGS and min(shares) > max(least, 3 / pairs**0.5):
                return True
        return False


def _copied_shares(hashes: list[Hashes], pairs: int) -> Iterator[float]:
    """For each column, the share of the equal `pairs` that is not explained by pairs equal but for it.

    Rows that meet by chance miss each other by one column about as often; copies do not. A column that
    the others determine, as the last of a one-hot set, shows nothing and is set aside first.
    """
    whole, telling = np.sum(hashes, axis=0), []
    for column in hashes:
        if count_pairs(_sizes(whole - column)) == pairs:
            whole = whole - column
        else:
            telling.append(column)
    for column in telling:
        agree = count_pairs(_sizes(column)) / count_pairs(np.array([len(column)]))
        yield (1 - agree * count_pairs(_sizes(whole - column)) / pairs) / (1 - agree)


def _salted(codes: Indices, place: int) -> Hashes:
    """Hashes that can be summed over columns, so that one column can be taken out again."""
    return mix(np.full(len(codes), place, dtype=np.uint64), Categories("", codes.astype(np.int32), ()))


def _sizes(keys: Hashes) -> Indices:
    return np.unique(keys, return_counts=True)[1]


def _is_stamp(coded: Coded) -> bool:
    """A time, or a serial number under any name."""
    column = coded.column
    if isinstance(column, Dates):
        return 2 * len(coded.sizes) > len(coded.codes)
    if isinstance(column, Categories) or len(coded.sizes) < 0.99 * len(coded.codes):
        return False
    return bool((column.values == np.floor(column.values)).all() or (np.diff(coded.codes) >= 0).all())


def made_up_rows(survey: Survey) -> Doubt | None:
    """SMOTE puts each new row on the line between two rows of its class. Which two is lost."""
    if survey.n_rows > 16 * len(survey):  # so thin a sample seldom holds two rows of one line
        return None
    columns = [survey[name] for name in survey.glanced if 2 * len(survey[name].sizes) > len(survey)]
    numbers = [each.column.values for each in columns if not isinstance(each.column, Categories)]
    numbers = [values for values in numbers if np.isfinite(values).all()][:16]
    labels = np.flatnonzero(survey.labels.sizes > 4 * _NEIGHBOURS)[:_MOST_CLASSES]
    if len(numbers) < 2 or len(labels) < 2:
        return None
    points = np.column_stack([values / np.abs(values).max() for values in numbers])
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    shares = [_share_in_line(points[survey.labels.codes == label]) for label in labels]
    if max(shares) < 0.25 or min(shares) > max(shares) / 4:
        return None
    return Doubt(
        "many rows of one class lie on straight lines between others, as after SMOTE",
        "Use the rows as they were, with --goal balanced for a rare class; or give --independent.",
    )


def _share_in_line(points: NDArray[np.float64]) -> float:
    """The share of some rows that are in line with two of their neighbours."""
    probes = points[:: max(1, len(points) // _PROBES)][:_PROBES]
    distances = (points**2).sum(axis=1) + (probes**2).sum(axis=1)[:, None] - 2 * probes @ points.T
    distances[distances < 1e-12] = np.inf
    steps = points[np.argpartition(distances, _NEIGHBOURS)[:, :_NEIGHBOURS]] - probes[:, None]
    directions = steps / np.maximum(np.linalg.norm(steps, axis=2, keepdims=True), 1e-300)
    cosines = np.triu(np.abs(directions @ directions.transpose(0, 2, 1)), 1)
    cosines[np.triu((steps[:, :, None] == steps[:, None]).all(axis=3))] = 0  # a copy is in line with anything
    angle = min(0.01, 1e-4 ** (1 / (points.shape[1] - 1)))
    return float((cosines.max(axis=(1, 2)) > np.cos(angle)).mean())
