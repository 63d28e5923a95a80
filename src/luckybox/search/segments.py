"""Single boxes in which an amount is high, or in which two arms differ most.

A box scores its excess over the whole table, in standard errors. That is no sum over rows, so the walk cannot
serve: a beam grows boxes on histograms, and then each test of the best few is chosen again given the others.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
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
from luckybox.search.jit import Progress, count_threads, kernel
from luckybox.search.polishing import Polisher, edge_prices
from luckybox.search.sampling import Indices, SearchSample, draw_sample
from luckybox.table import Categories, Dataset, Table

Flags = NDArray[np.bool_]

MOST_SEGMENTS = 50

_SAMPLE_ROWS, _SAMPLE_ROWS_FOR_ARMS, _SAMPLE_CELLS = 1 << 15, 1 << 17, 1 << 22
_CUTS, _REACH = 63, 2
_BEAM, _REFINED = 6, 3
_FEWEST_ROWS = 10
_SAME = 0.5  # of the rows in either of two boxes, the share in both from which they are nearly the same

# In squared standard errors. A condition must also add a share of the score, or a large table buys clutter.
_CHARGE, _LEAST_GAIN = 5.0, 0.02
_ROWS, _WEIGHT, _TOTAL = range(3)  # the sums kept for each arm


class _Test(NamedTuple):
    column: int
    op: Op
    bins: tuple[int, ...]
    """The last bin on the low side of an edge, or those of the levels listed."""


Plan = frozenset[_Test]


def find_segments(
    data: Dataset,
    *,
    low: bool = False,
    top: int = 5,
    max_conditions: int = 3,
    known: Multibox | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Box]:
    """Up to `top` boxes, the best first, none nearly the same as another or as a `known` one.

    Each is sought in what the earlier ones leave unexplained. Once one has stood out from chance, those that
    do not are left off: they would only borrow its rows.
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
    has_signal = False

    def is_new(inside: Flags) -> bool:
        return whole.score_of(inside) > 0 and all(_overlap(inside, other) < _SAME for other in taken)

    while len(found) < top and left.spread > 1e-9 * whole.spread:
        search = _BoxSearch(left, binnings, bins, max_conditions)
        plan = next((each for each in search.ranked() if is_new(search.inside(each))), None)
        if plan is None:
            break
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
        return np.array([np.bincount(arms, term, self.n_arms) for term in terms], dtype=np.float64).T

    def scores(self, sums: Floats) -> Floats:
        """From `[..., arm, sum]`. It is 0 where an arm has too few rows."""
        fewest = min(_FEWEST_ROWS, max(2, len(self.values) // (10 * self.n_arms)))
        with np.errstate(all="ignore"):
            means, variances = sums[..., _TOTAL] / sums[..., _WEIGHT], 1 / sums[..., _WEIGHT]
            if self.n_arms == 1:
                scores = means[..., 0] / np.sqrt(variances[..., 0])
            else:
                scores = (means[..., 1] - means[..., 0]) / np.sqrt(variances[..., 1] + variances[..., 0])
            return np.where(sums[..., _ROWS].min(axis=-1) >= fewest, scores / self.spread, 0.0)

    def score_of(self, inside: Flags) -> float:
        return float(self.scores(self.sums(inside)))

    def own_score_of(self, inside: Flags) -> float:
        """By the box's own spread where that is greater, as it tends to be where values are high."""
        return self.score_of(inside) * self.spread / max(self.spread, float(self.values[inside].std()))

    def gains(self, inside: Flags) -> Floats:
        """About what each row adds to the score of this box by being in it."""
        sums = self.sums(inside)
        weights, score = sums[:, _WEIGHT], float(self.scores(sums))
        signs, variance = np.array([-1, 1])[-self.n_arms :], (1 / weights).sum()
        slopes = signs / weights / np.sqrt(variance) / self.spread
        offsets = score / (2 * variance * weights**2) - slopes * sums[:, _TOTAL] / weights
        return self.weights * (slopes[self.arms] * self.values + offsets[self.arms])


class _BoxSearch:
    """The best boxes of at most `max_size` edges, listed values and missing tests."""

    def __init__(self, amounts: _Amounts, binnings: Binnings, bins: Bins, max_size: int) -> None:
        self._amounts, self._bins, self._max_size = amounts, bins, max_size
        self._n_bins = np.array([each.n_bins for each in binnings])
        self._has_levels = np.array([isinstance(each, LevelBinning) for each in binnings])
        self._merits: dict[Plan, float] = {}
        self._extensions = cache(self._extend)

    def ranked(self) -> list[Plan]:
        """Every box met that is above the whole table, the best first."""
        self._extensions(frozenset())
        for size in range(1, self._max_size):
            for plan in self._best(each for each in self._merits if _size(each) == size)[:_BEAM]:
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
            self._merits[plan] = float(_merit(amounts.scores(sums[0].sum(axis=0)), _size(plan)))
        options = sorted(self._best_tests(sums, _size(plan), room), key=lambda each: -each[0])
        longer = {plan | {test}: merit for merit, test in options[: 2 * _BEAM] if test not in plan}
        self._merits |= longer
        return list(longer)

    def _best_tests(self, sums: Floats, size: int, room: int) -> Iterator[tuple[float, _Test]]:
        """For the best columns, the best test of each kind. `sums` is `[column, bin, arm, sum]`."""
        amounts, has_levels = self._amounts, self._has_levels[:, None]
        absent, present = sums[:, MISSING], sums[:, 1:]
        everyone, places = present.sum(axis=1), np.arange(present.shape[1])
        is_named = places < self._n_bins[:, None] - 2  # the last bin has no edge above it, or no one level
        sizes = np.where(has_levels, places + 1, 1)
        allowed, own, columns = is_named & (sizes <= room), amounts.scores(present), np.arange(len(sums))

        # A set is to its levels in order of score as an edge is to its bins.
        for is_kept, (for_edge, for_set) in ((True, ("<=", "in")), (False, (">", "not in"))):
            ranks = np.where(is_named, -own if is_kept else own, np.inf)
            order = np.where(has_levels, np.argsort(ranks, axis=1, kind="stable"), places)
            first = present[columns[:, None], order].cumsum(axis=1)
            scores = amounts.scores(first if is_kept else everyone[:, None] - first)
            merits = np.where(allowed, _merit(scores, size + sizes), -np.inf)
            # A single value is offered too, since it leaves room for other columns.
            singles = np.where(has_levels & (places == 0), merits, -np.inf)
            for each in (merits, singles):
                for column, last, merit in _leading(each):
                    if self._has_levels[column]:
                        listed = tuple(sorted((order[column, : last + 1] + 1).tolist()))
                        yield merit, _Test(column, for_set, listed)
                    else:
                        yield merit, _Test(column, for_edge, (last + 1,))
        has_gaps = absent[:, :, _ROWS].any(axis=1)
        for op, part in (("is missing", absent), ("is not missing", everyone)):
            merits = np.where(has_gaps, _merit(amounts.scores(part), size + 1), -np.inf)
            for column, _, merit in _leading(merits[:, None]):
                yield merit, _Test(column, op, ())


def _leading(merits: Floats) -> Iterator[tuple[int, int, float]]:
    """Of the columns with the greatest merits: each, the place of its best, and that merit."""
    best = merits.max(axis=1)
    for column in np.argsort(-best, kind="stable")[:_BEAM].tolist():
        if best[column] > -np.inf:
            yield column, int(merits[column].argmax()), float(best[column])


def _merit(scores: Floats, size: NDArray[np.integer] | int) -> Floats:
    return np.where(scores > 0, scores**2 * (1 - _LEAST_GAIN) ** size - _CHARGE * size, -np.inf)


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
