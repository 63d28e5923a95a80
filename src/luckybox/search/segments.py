"""Single boxes in which an amount is high, or in which two arms differ most.

A box scores its excess over the whole table, in standard errors. That is no sum over rows, so the walk cannot
serve: a beam grows boxes on histograms, and then each test of the best few is chosen again given the others.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, islice
from math import isqrt, log
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate.price import Pricer
from luckybox.errors import InputError
from luckybox.goals import Accuracy, Floats
from luckybox.rules import Box, Condition, Multibox
from luckybox.rules.condition import Op
from luckybox.search.binning import MISSING, Binnings, Bins, LevelBinning, bin_sample, cuts_by_name
from luckybox.search.jit import Progress, count_threads, inner, kernel
from luckybox.search.polishing import Polisher, edge_prices
from luckybox.search.sampling import Indices, SearchSample, draw_sample
from luckybox.table import Categories, Dataset, Table

Flags = NDArray[np.bool_]

MOST_SEGMENTS = 50

_SAMPLE_ROWS, _SAMPLE_ROWS_FOR_ARMS, _SAMPLE_CELLS = 1 << 15, 1 << 17, 1 << 22
_CUTS, _REACH = 63, 2
_BEAM, _REFINED, _FEW_CELLS = 6, 3, 1 << 17
_FEWEST_ROWS = (10, 30)  # for a mean, and in each of two arms
_RIVALS, _BORNE_OUT = 100, 5  # boxes tried, and the standard errors across units that one must reach
_SAME = 0.5  # of the rows in either of two boxes, the share in both from which they are nearly the same

# In squared standard errors. A condition must also add a share of the score, or a large table buys clutter.
_CHARGE, _EVENNESS, _LEAST_GAIN = 2.0, 4.0, 0.02
_ROWS, _WEIGHT, _TOTAL = range(3)  # the sums kept for each arm
_FIRST, _REST, _ABSENT, _PRESENT, _N_KINDS = (
    0,
    1,
    4,
    5,
    6,
)  # kinds of test; 2 and 3 are 0 and 1 for several levels


class _Test(NamedTuple):
    column: int
    op: Op
    bins: tuple[int, ...]
    """The last bin on the low side of an edge, or those of the levels listed."""


Plan = frozenset[_Test]


class _Scale(NamedTuple):
    spread: float
    shared_variance: float
    """Of the whole table's difference, of which a box's is a part. It is 0 for a mean."""
    fewest_rows: int


def find_segments(
    data: Dataset,
    *,
    low: bool = False,
    top: int = 5,
    max_conditions: int = 3,
    known: Multibox | None = None,
    units: Indices | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Box]:
    """Up to `top` boxes, the best first, none nearly the same as another or as a `known` one.

    Each is sought in what the earlier ones leave unexplained. Once one has stood out from chance, those that
    do not are left off: they would only borrow its rows. `units` number the rows that hang together; a box
    that rests on only a few of them then gives way to one that many bear out.
    """
    check_limits(top, max_conditions)
    if not data.features.names:
        return []
    sample = _draw(data, seed)
    binnings, bins = bin_sample(data.features, sample, _CUTS, count_threads(n_jobs))
    whole = left = _Amounts.of(data, sample, low)

    def members(box: Box) -> Flags:
        return Multibox([box]).decide(data.table.select(box.columns).take(sample.rows)) == 0

    taken = [members(box) for box in (known.boxes if known else ())]
    if taken:
        left = whole.without(taken)
    found: list[tuple[float, Box]] = []
    has_signal, members_of = False, None if units is None else units[sample.rows]

    def is_new(inside: Flags) -> bool:
        return whole.score_of(inside) > 0 and all(_overlap(inside, other) < _SAME for other in taken)

    while len(found) < top and left.spread > 1e-9 * whole.spread:
        search = _BoxSearch(left, binnings, bins, max_conditions)
        plans = (each for each in search.ranked() if is_new(search.inside(each)))
        if (plan := next(plans, None)) is None:
            break
        if members_of is not None:
            options = chain([plan], islice(plans, _RIVALS))
            plan = next(
                (each for each in options if left.is_borne_out(search.inside(each), members_of)), plan
            )
        box, inside = _decode(plan, binnings), search.inside(plan)
        stands_out = left.own_score_of(inside) ** 2 > _by_chance(len(binnings), box.n_conditions)
        if has_signal and not stands_out:
            break
        polished = _polish(box, inside, left, data.table.select(box.columns).take(sample.rows), binnings)
        if is_new(moved := members(polished)):
            box, inside = polished, moved
        found.append((whole.score_of(inside), box))
        taken.append(inside)
        has_signal, left = has_signal or stands_out, whole.without(taken)
        if progress:
            progress(len(found) / top)
    return [box for _, box in sorted(found, key=lambda each: -each[0])]


def check_limits(top: int, max_conditions: int) -> None:
    for name, count in {"top": top, "max_conditions": max_conditions}.items():
        if not isinstance(count, Integral) or not 1 <= count <= MOST_SEGMENTS:
            raise InputError(f"{name} must be a whole number from 1 to {MOST_SEGMENTS}, not {count!r}.")


def _draw(data: Dataset, seed: int) -> SearchSample:
    """Rare rows are kept whole: a small arm, or the few that are not zero."""
    kinds = 2 * data.labels.codes + data.as_classes().labels.codes
    strata = Categories("strata", kinds, tuple(range(4)))
    most = _SAMPLE_ROWS_FOR_ARMS if data.between else _SAMPLE_ROWS
    limit = min(max(_SAMPLE_CELLS // len(data.features.names), _SAMPLE_ROWS // 8), most)
    return draw_sample(Dataset(data.features, strata.compact()), limit, seed)


def _by_chance(n_columns: int, size: int) -> float:
    """About the greatest squared score that noise gives a box of this size."""
    return 2 * size * log(8 * n_columns) + 4


def _overlap(one: Flags, other: Flags) -> float:
    return np.count_nonzero(one & other) / np.count_nonzero(one | other)


@dataclass(frozen=True, eq=False)
class _Amounts:
    """The sampled rows' values, each taken from the mean of its arm, with high as the way to look."""

    values: Floats
    weights: Floats
    """Their mean is 1."""
    arms: NDArray[np.int32]
    n_arms: int
    spread: float

    @staticmethod
    def of(data: Dataset, sample: SearchSample, low: bool) -> "_Amounts":
        assert data.amount is not None
        values = data.amount.values[sample.rows]
        weights = sample.weights if data.weights is None else sample.weights * data.weights[sample.rows]
        # A box around a few extreme rows would score well here and nowhere else.
        n_extreme, ordered = isqrt(len(values)) // 8, np.sort(values)
        least, most = ordered[n_extreme], ordered[-1 - n_extreme]
        values = values.clip(least, most) if least < most else values
        arms, n_arms = data.labels.codes[sample.rows], len(data.labels.levels)
        return _Amounts._centred(-values if low else values, weights / weights.mean(), arms, n_arms)

    @staticmethod
    def _centred(values: Floats, weights: Floats, arms: NDArray[np.int32], n_arms: int) -> "_Amounts":
        means = np.bincount(arms, weights * values, n_arms) / np.bincount(arms, weights, n_arms)
        values = values - means[arms]
        return _Amounts(values, weights, arms, n_arms, float(np.sqrt((weights * values**2).mean())))

    def without(self, boxes: list[Flags]) -> "_Amounts":
        """What is left, in each arm, once each box has been given the lift that fits best."""
        values, design = self.values.copy(), np.array([np.ones(len(self.values)), *boxes])
        for arm in range(self.n_arms):
            own = np.where(self.arms == arm, design, 0)
            products = np.einsum("ir,jr->ij", own * self.weights, own)
            lifts = np.linalg.lstsq(products, np.einsum("ir,r", own, self.weights * self.values))[0]
            values -= np.einsum("i,ir", lifts, own)
        return self._centred(values, self.weights, self.arms, self.n_arms)

    def sums(self, inside: Flags) -> Floats:
        """`[arm, sum]`"""
        arms, weights = self.arms[inside], self.weights[inside]
        terms = (None, weights, weights * self.values[inside])
        return np.array([np.bincount(arms, term, self.n_arms) for term in terms], dtype=np.float64).T.copy()

    @cached_property
    def scale(self) -> "_Scale":
        sums = self.sums(np.ones(len(self.values), dtype=np.bool_))
        fewest = min(_FEWEST_ROWS[self.n_arms - 1], max(2, len(self.values) // (10 * self.n_arms)))
        shared = float((1 / sums[:, _WEIGHT]).sum()) if self.n_arms == 2 else 0.0
        return _Scale(self.spread, shared, fewest)

    def score_of(self, inside: Flags) -> float:
        return _score(self.sums(inside), self.scale)

    def own_score_of(self, inside: Flags) -> float:
        """By the box's own spread where that is greater, as it tends to be where values are high."""
        return self.score_of(inside) * self.spread / max(self.spread, float(self.values[inside].std()))

    def is_borne_out(self, inside: Flags, units: Indices) -> bool:
        """Whether the box still stands out with each unit's rows summed as one draw."""
        slopes = np.array([-1, 1])[-self.n_arms :] / self.sums(inside)[:, _WEIGHT]
        draws = np.bincount(units[inside], slopes[self.arms[inside]] * (self.weights * self.values)[inside])
        return bool(draws.sum() > _BORNE_OUT * np.sqrt((draws**2).sum()))

    def gains(self, inside: Flags) -> Floats:
        """About what each row adds to the score of this box by being in it."""
        sums = self.sums(inside)
        weights, score = sums[:, _WEIGHT], _score(sums, self.scale)
        signs, variance = np.array([-1, 1])[-self.n_arms :], (1 / weights).sum() - self.scale.shared_variance
        slopes = signs / weights / np.sqrt(variance) / self.spread
        offsets = score / (2 * variance * weights**2) - slopes * sums[:, _TOTAL] / weights
        return self.weights * (slopes[self.arms] * self.values + offsets[self.arms])


class _BoxSearch:
    """The best boxes of at most `max_size` edges, listed values and missing tests."""

    def __init__(self, amounts: _Amounts, binnings: Binnings, bins: Bins, max_size: int) -> None:
        self._amounts, self._bins, self._max_size = amounts, bins, max_size
        self._n_bins = np.array([each.n_bins for each in binnings], dtype=np.intp)
        self._has_levels = np.array([isinstance(each, LevelBinning) for each in binnings])
        self._beam = _BEAM if bins.size > _FEW_CELLS else 2 * _BEAM
        self._merits: dict[Plan, float] = {}
        self._extensions = cache(self._extend)

    def ranked(self) -> list[Plan]:
        """Every box met that is above the whole table, the best first."""
        self._extensions(frozenset())
        for size in range(1, self._max_size):
            for plan in self._best(each for each in self._merits if _size(each) == size)[: self._beam]:
                self._extensions(plan)
        for plan in self._best(self._merits)[:_REFINED]:
            self._refine(plan)
        return self._best(self._merits)

    def inside(self, plan: Plan) -> Flags:
        inside = np.ones(self._bins.shape[1], dtype=np.bool_)
        for test in plan:
            inside &= _passes(test, self._bins[test.column])
        return inside

    def _best(self, plans: Iterable[Plan]) -> list[Plan]:
        return sorted(plans, key=lambda plan: -self._merits[plan])

    def _refine(self, plan: Plan) -> None:
        """Choose each test again given the others, until none changes."""
        while True:
            options = (each for test in sorted(plan) for each in self._extensions(plan - {test}))
            best = self._best([plan, *options])[0]
            if best == plan:
                return
            plan = best

    def _extend(self, plan: Plan) -> list[Plan]:
        """`plan` with each of the best few tests added."""
        amounts, room = self._amounts, self._max_size - _size(plan)
        sums = np.zeros((len(self._bins), self._n_bins.max(), amounts.n_arms, 3))
        rows = np.flatnonzero(self.inside(plan))
        _add_up(self._bins, rows, amounts.arms, amounts.weights, amounts.values, sums)
        if plan:
            self._merits[plan] = _merit(sums[0].sum(axis=0), _size(plan), amounts.scale)
        merits, lasts, orders = _scan(sums, self._n_bins, self._has_levels, _size(plan), room, amounts.scale)
        longer = []
        for place in np.argsort(-merits, axis=None, kind="stable")[: 2 * self._beam].tolist():
            column, kind = divmod(place, merits.shape[1])
            test = self._test(column, kind, int(lasts[column, kind]), orders[column])
            if merits[column, kind] > -np.inf and test not in plan:
                longer.append(plan | {test})
                self._merits[longer[-1]] = float(merits[column, kind])
        return longer

    def _test(self, column: int, kind: int, last: int, orders: Indices) -> _Test:
        if kind >= _ABSENT:
            return _Test(column, "is missing" if kind == _ABSENT else "is not missing", ())
        if not self._has_levels[column]:
            return _Test(column, "<=" if kind == _FIRST else ">", (last + 1,))
        listed = tuple(sorted(orders[kind % 2, : last + 1].tolist()))
        return _Test(column, "in" if kind % 2 == _FIRST else "not in", listed)


def _size(plan: Plan) -> int:
    return sum(len(test.bins) or 1 for test in plan)


def _passes(test: _Test, bins: Bins) -> Flags:
    if test.op == "is missing":
        return bins == MISSING
    if test.op == "is not missing":
        return bins != MISSING
    if test.op == ">":
        return bins > test.bins[0]
    if test.op == "<=":
        return (bins <= test.bins[0]) & (bins != MISSING)
    is_listed = np.logical_or.reduce([bins == each for each in test.bins])
    return is_listed if test.op == "in" else ~is_listed & (bins != MISSING)


@kernel
def _add_up(
    bins: Bins, rows: Indices, arms: NDArray[np.int32], weights: Floats, values: Floats, sums: Floats
) -> None:
    """Add these rows to `sums[column, bin, arm]`."""
    for column in range(len(bins)):
        cells, own = bins[column], sums[column]
        for row in rows:
            cell, arm, weight = cells[row], arms[row], weights[row]
            own[cell, arm, _ROWS] += 1
            own[cell, arm, _WEIGHT] += weight
            own[cell, arm, _TOTAL] += weight * values[row]


@kernel
def _scan(
    sums: Floats, n_bins: Indices, has_levels: Flags, size: int, room: int, scale: _Scale
) -> tuple[Floats, Indices, Indices]:
    """For each column and kind of test: the best merit, and its last place in the order of the bins.

    A set is to its levels in order of score as an edge is to its bins. `sums` is `[column, bin, arm, sum]`.
    """
    n_columns, width, n_arms, n_sums = sums.shape
    merits, lasts = np.full((n_columns, _N_KINDS), -np.inf), np.zeros((n_columns, _N_KINDS), dtype=np.intp)
    orders, ranks = np.zeros((n_columns, 2, width), dtype=np.intp), np.zeros(width)
    present, running = np.zeros((n_arms, n_sums)), np.zeros((n_arms, n_sums))
    for column in range(n_columns):
        own, n_named = sums[column], n_bins[column] - 2  # the last bin has no edge above it, or no one level
        present.fill(0)
        for cell in range(1, width):
            _add(present, own[cell], 1.0)
        if own[MISSING, 0, _ROWS] + own[MISSING, n_arms - 1, _ROWS]:
            merits[column, _ABSENT] = _merit(own[MISSING], size + 1, scale)
            merits[column, _PRESENT] = _merit(present, size + 1, scale)
        for side in (_FIRST, _REST):
            sign = 1.0 if side == _FIRST else -1.0
            running.fill(0)
            if side == _REST:
                _add(running, present, 1.0)
            for cell in range(n_named):
                ranks[cell] = sign * _score(own[cell + 1], scale) if has_levels[column] else -cell
            for last in range(min(n_named, room) if has_levels[column] else n_named):
                best = ranks[:n_named].argmax()
                orders[column, side, last], ranks[best] = best + 1, -np.inf
                _add(running, own[best + 1], sign)
                merit = _merit(running, size + (last + 1 if has_levels[column] else 1), scale)
                # A single level is kept beside the best set, since it leaves room for other columns.
                kind = side + 2 if has_levels[column] and last else side
                if merit > merits[column, kind]:
                    merits[column, kind], lasts[column, kind] = merit, last
    return merits, lasts, orders


@inner
def _add(total: Floats, part: Floats, sign: float) -> None:
    for arm in range(len(total)):
        for term in range(total.shape[1]):
            total[arm, term] += sign * part[arm, term]


@kernel
def _score(sums: Floats, scale: _Scale) -> float:
    """From `[arm, sum]`. It is 0 where an arm has too few rows, or the box is the whole table."""
    excess, variance = 0.0, -scale.shared_variance
    for arm in range(len(sums)):
        if sums[arm, _ROWS] < scale.fewest_rows:
            return 0.0
        excess = sums[arm, _TOTAL] / sums[arm, _WEIGHT] - excess
        variance += 1 / sums[arm, _WEIGHT]
    return excess / variance**0.5 / scale.spread if variance > 1e-6 * scale.shared_variance else 0.0


@kernel
def _merit(sums: Floats, size: int, scale: _Scale) -> float:
    score = _score(sums, scale)
    if score <= 0:
        return -np.inf
    merit: float = score**2 * (1 - _LEAST_GAIN) ** size - _CHARGE * size * min(size, 3)
    if len(sums) == 2:
        # Differences are faint, and the many boxes that hold few rows, or nearly all, are mostly noise.
        share = scale.shared_variance / (1 / sums[0, _WEIGHT] + 1 / sums[1, _WEIGHT])
        merit += _EVENNESS * np.log(share * (1 - share))
    return merit


def _decode(plan: Plan, binnings: Binnings) -> Box:
    def condition(test: _Test) -> Condition:
        binning = binnings[test.column]
        if not test.bins:
            return Condition(binning.column.name, test.op)
        if not isinstance(binning, LevelBinning):
            return replace(binning.test(test.bins[0]), op=test.op)
        if binning.is_binary and test.op == "not in" and len(test.bins) == 1:
            return binning.test(3 - test.bins[0])  # `is True` reads better than `is not False`
        return Condition(binning.column.name, test.op, [binning.test(each).value[0] for each in test.bins])

    in_order = sorted(plan, key=lambda test: (binnings[test.column].column.name, test.op != ">", test.bins))
    return Box(True, [condition(test) for test in in_order])


def _polish(box: Box, inside: Flags, amounts: _Amounts, table: Table, binnings: Binnings) -> Box:
    """Near one box the score is a sum over rows, so its edges can be placed as those of a class's box are."""
    gains, score = amounts.gains(inside), amounts.score_of(inside)
    signs = Dataset(table, Categories("gains", (gains > 0).astype(np.int32), (False, True)), np.abs(gains))
    if not signs.outcome.totals.all():
        return box
    polisher = Polisher(
        Accuracy().payoffs(signs),
        edge_prices(Pricer(table.take(slice(0)))),
        cuts_by_name(binnings),
        reach=_REACH,
        bit_worth=min(0.25 / score, 0.01 * score) + 0.0005 * score,
    )
    return polisher.polish(Multibox([box], False), signs)[0].boxes[0]
