"""Columns whose values name entities, such as patients: their rows are alike in label and in much else."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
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
from luckybox.table import Categories, Column, Dates, Level, Numbers, as_labels
from luckybox.table.screening import ID_NAME
from luckybox.table.shuffle import first_rows

_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+|\d+(\.\d+){3}")  # of e-mail or the internet
_DEVIATIONS = 3
_IN_STEP = 0.95
_MOST_PAIRS = 1024
_FEWEST_VALUES, _SEVERAL_VALUES, _MANY_VALUES = 2.5, 10, 50


def fewest_ids(n_rows: float) -> float:
    """Text with more values than this is too fine to be a category."""
    return max(100, n_rows / 50)


def are_addresses(values: Sequence[Level]) -> bool:
    some = values[:100]
    return 2 * sum(bool(_ADDRESS.fullmatch(str(value).strip())) for value in some) > len(some)


@dataclass(frozen=True)
class _Suspect:
    """A column whose repeated values go with like labels."""

    name: str
    n_values: float
    """As many values of equal size would repeat as often."""
    excess: float
    """The share that this likeness of labels adds to the variance of a class's count."""
    is_id: bool
    """Whether it has the look of an ID."""
    likeness: dict[str, float]
    """For each other column, how much of its variation is gone among rows that share a value."""

    @property
    def typical_likeness(self) -> float:
        """What half of the other columns reach, and at least two."""
        likeness = sorted(self.likeness.values(), reverse=True)
        return likeness[max(1, (len(likeness) - 1) // 2)] if len(likeness) > 1 else 0.0

    @property
    def is_entity(self) -> bool:
        """A category may go with a column or two. An entity marks most; the fewer the values, the more so."""
        return self.is_id or self.typical_likeness >= (0.3 if self.n_values >= _SEVERAL_VALUES else 0.7)


def _doubt(name: str, text: str, is_sure: bool = True) -> Doubt:
    cure = f"Give --group {name} if new rows will have new values of it, or else --independent."
    return Doubt(text, cure, Units("entity", (name,)) if is_sure else None)


class Entities:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey

    @cached_property
    def in_table(self) -> list[Doubt]:
        """Coarsest first. A column that only divides a coarser entity, or restates it, adds nothing."""
        found: list[_Suspect] = []
        for each in self._suspects:
            if each.is_entity and each.excess >= TOLERATED_TWINS and not self._is_covered(each, found):
                found.append(each)
        return [
            _doubt(
                each.name,
                f"rows that share a value of {each.name!r}, about {self._survey.n_rows / each.n_values:,.1f} "
                "at a time, are alike beyond chance",
            )
            for each in found[:2]
        ]

    def in_box(self, rows: Indices, n_rows: float) -> Doubt | None:
        """A few entities that fill a box. `rows` is a random sample of its `n_rows`."""
        whole = self._survey.whole
        for name in self._fine_ids:
            column = whole.table[name].take(rows)
            held = ~column.missing()
            ids = Coded.of(column.take(held))
            pairs = count_pairs(ids.sizes)
            if pairs < FEWEST_PAIRS or (found := twins(pairs, len(rows), n_rows)) < TOLERATED_IN_A_BOX:
                continue
            # Other boxes may be the reason for the box's own mix of labels, so the table's is the measure.
            if label_excess(ids.codes, whole.labels.codes[rows[held]], whole.labels.counts / whole.n_rows):
                in_table = self._survey.n_rows / _n_values(self._survey[name].sizes) - 1
                if found > 2 * in_table:
                    text = f"one box has about {1 + found:,.1f} rows to each value of {name!r}"
                    return _doubt(name, text)
        return None

    def behind_box(self, inside: NDArray[np.bool_], tested: Collection[str]) -> Doubt | None:
        """A column behind all of a box's evidence: among rows that share a value, the box says nothing.

        `inside` marks the box's rows in the survey.
        """
        for each in self._suspects:
            if each.n_values < _SEVERAL_VALUES or each.excess < TOLERATED_TWINS:
                continue
            coded = self._survey[each.name]
            if each.name in tested:  # a fine category, or a list of IDs learnt by heart
                fixes_a_column = max(each.likeness.values(), default=0) >= 0.9
                is_text = isinstance(coded.column, Categories)
                may_be_behind = is_text and (fixes_a_column or each.n_values >= _MANY_VALUES)
            else:
                least = 0.3 if each.n_values >= _MANY_VALUES else 0.9
                marks_most = each.typical_likeness >= 0.1
                may_be_behind = marks_most or any(each.likeness.get(name, 0) >= least for name in tested)
            if not each.is_id and any(self._is_banding(each.name, name) for name in tested):
                continue
            # A value that is alone is compared with nothing, and a pile at 0 is no entity.
            is_even = np.median(coded.sizes[coded.codes]) > max(1, len(coded.codes) / each.n_values / 4)
            if may_be_behind and is_even and _rests_on(coded.codes, inside, self._survey.labels.codes):
                text = f"one box only tells some values of {each.name!r} from others"
                return _doubt(each.name, text, is_sure=each.name not in tested)
        return None

    def _is_banding(self, name: str, tested: str) -> bool:
        """Whether `name` is text, such as a grade, whose sorted values follow the number `tested`."""
        survey = self._survey
        bands = survey[name].column
        if not isinstance(bands, Categories) or tested not in survey.whole.table:
            return False
        number = survey.whole.table[tested].take(survey.rows)
        if type(number) is not Numbers:
            return False
        held = ~bands.missing() & np.isfinite(number.values)
        codes, values = bands.codes[held], number.values[held]
        if not (len(codes) and np.ptp(codes) and np.ptp(values)):
            return False
        return bool(abs(np.corrcoef(codes, np.searchsorted(np.sort(values), values))[0, 1]) > _IN_STEP)

    @cached_property
    def _suspects(self) -> list[_Suspect]:
        suspects = filter(None, map(self._suspect, self._survey.possible_ids))
        return sorted(suspects, key=lambda each: (each.n_values, not each.is_id))

    @cached_property
    def _fine_ids(self) -> list[str]:
        names = [name for name in self._survey.possible_ids if self._is_id(self._survey.whole.table[name])]
        return list(dict.fromkeys([*names, *(each.name for each in self._suspects if each.is_entity)]))

    def _suspect(self, name: str) -> _Suspect | None:
        survey, whole = self._survey, self._survey.whole
        is_id = self._is_id(whole.table[name])
        # An ID may repeat too seldom for a sample to show, and one column is cheap to read whole.
        ids, labels = (
            (as_labels(whole.table[name]), whole.labels.codes) if is_id else (None, survey.labels.codes)
        )
        held = ~(survey[name].column if ids is None else ids).missing()
        codes = (survey[name] if ids is None else ids).codes[held].astype(np.intp)
        sizes = np.bincount(codes)
        pairs = count_pairs(sizes)
        if pairs < FEWEST_PAIRS or _n_values(sizes) < _FEWEST_VALUES:
            return None
        excess = label_excess(codes, labels[held]) * (survey.n_rows - 1) / (len(labels) - 1) * held.mean()
        if is_id and len(labels) < survey.n_rows and 2 * np.count_nonzero(sizes) > len(codes):
            # A sample in which few IDs meet twice cannot show that their labels are unrelated.
            excess = twins(pairs, len(labels), survey.n_rows)
        if not excess:
            return None
        n_values = survey.n_rows * held.mean() / (1 + twins(pairs, len(codes), survey.n_rows * held.mean()))
        return _Suspect(name, n_values, excess, is_id, {} if is_id else self._likeness(name))

    def _is_id(self, column: Column) -> bool:
        survey = self._survey
        if isinstance(column, Categories):
            n_values = int(np.count_nonzero(column.counts))
            if ID_NAME.search(column.name) or are_addresses(column.levels):
                return n_values >= _SEVERAL_VALUES
            share = survey.whole.n_rows / survey.n_rows
            return n_values >= min(fewest_ids(survey.n_rows), max(100, survey.n_rows * share / 2))
        if isinstance(column, Dates) or not ID_NAME.search(column.name):
            return False
        coded = survey[column.name]
        values = column.values[survey.rows]
        return len(coded.sizes) >= _SEVERAL_VALUES and not (values > np.floor(values)).any()

    def _likeness(self, name: str) -> dict[str, float]:
        """Compare rows of one label that share a value with rows of that label that need not.

        Rows with the next value of a measurement are nearly as alike, and with the next ID they are not.
        """
        survey, coded = self._survey, self._survey[name]
        shuffled = first_rows(len(survey), len(survey))
        shuffled = shuffled[~coded.column.missing()[shuffled]]
        labels = survey.labels.codes
        cells = labels * len(coded.sizes) + coded.codes
        order = shuffled[np.argsort(cells[shuffled], kind="stable")]
        places = np.flatnonzero(np.diff(cells[order]) == 0)
        if len(places) < FEWEST_PAIRS:
            return {}
        places = places[:: -(-len(places) // _MOST_PAIRS)]
        rows, twin = order[places], order[places + 1]
        others = [shuffled[np.argsort(labels[shuffled], kind="stable")][places]]
        if not isinstance(coded.column, Categories):
            run = np.bincount(cells[order])[cells[rows]]
            others.append(
                order[np.where(places + run < len(order), places + run, np.maximum(places - run, 0))]
            )
        apart = [survey.gaps(rows, each) for each in others]
        is_next_nearer = apart[-1].sum(axis=0) < apart[0].sum(axis=0)
        gains = np.where(is_next_nearer, apart[-1], apart[0]) - survey.gaps(rows, twin)
        gained, total = gains.sum(axis=0), apart[0].sum(axis=0)
        is_sure = gained > _DEVIATIONS * np.sqrt((gains * gains).sum(axis=0))
        shares = np.divide(gained, total, out=np.zeros_like(total), where=is_sure)
        return {
            other: float(share) for other, share in zip(survey.glanced, shares, strict=True) if other != name
        }

    def _is_covered(self, fine: _Suspect, coarser: list[_Suspect]) -> bool:
        codes = self._survey[fine.name].codes
        n_cells = (len(np.unique(self._survey[each.name].codes * len(codes) + codes)) for each in coarser)
        return any(count <= 1.05 * (codes.max() + 1) for count in n_cells)


def _n_values(sizes: Indices) -> float:
    return float(sizes.sum() ** 2 / max(1, sizes @ sizes))


def label_excess(
    ids: Indices, labels: NDArray[np.integer], shares: NDArray[np.float64] | None = None
) -> float:
    """The covariance of labels over pairs with one ID, against their variance; 0 if chance explains it."""
    if shares is None:
        shares = np.bincount(labels) / len(labels)
    agree = shares @ shares
    sizes, expected = np.bincount(ids), np.bincount(ids, shares[labels])
    same = count_pairs(np.unique(ids * len(shares) + labels, return_counts=True)[1])
    pairs = count_pairs(sizes)
    covariance = same - (sizes - 1) @ expected + pairs * agree
    spread = np.sqrt(pairs * max(0.0, agree - 2 * (shares**3).sum() + agree**2))
    if agree == 1 or covariance <= _DEVIATIONS * spread:
        return 0.0
    return float(2 * covariance / (len(labels) * (1 - agree)))


def _rests_on(ids: Indices, inside: NDArray[np.bool_], labels: Indices) -> bool:
    """Whether a box stands out, and nearly all of that is gone once each ID is compared only with itself."""
    if inside.all() or not inside.any():
        return False
    shares = np.bincount(labels) / len(labels)
    right = labels == np.argmax(np.bincount(labels[inside], minlength=len(shares)) / inside.sum() - shares)
    overall = (inside - inside.mean()) @ right
    sizes = np.bincount(ids)
    apart = inside - (np.bincount(ids, inside) / sizes)[ids]
    rates = (np.bincount(ids, right) / sizes)[ids]
    within, variance = apart @ right, apart**2 @ (rates * (1 - rates))
    stands_out = overall**2 > 25 * len(ids) * inside.var() * right.var()
    # Few IDs may have rows on both sides. If those show much the same gap, it is the box's own.
    is_as_wide = within * len(ids) * inside.var() >= overall * (apart @ apart) / 2
    if is_as_wide and within > _DEVIATIONS * np.sqrt(variance) + 1e-9:
        return False
    return bool(stands_out and within < overall / 2 and within <= 4 * np.sqrt(variance) + 1e-9)
