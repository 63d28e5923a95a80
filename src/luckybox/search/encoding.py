"""From binned rows and their payoffs to the walk's bitsets, and from its plans back to boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from luckybox.goals import Floats, Payoffs, answer_codes
from luckybox.rules import Box, Condition, Multibox
from luckybox.rules.sql.unions import Term, any_of
from luckybox.search.binning import MISSING, Binning, Binnings, Bins, LevelBinning, NumberBinning
from luckybox.search.jit import WORDS_PER_LINE, aligned_zeros, kernel
from luckybox.search.sampling import SearchSample
from luckybox.search.smoothing import synthesize
from luckybox.search.walk import (
    ABSENT,
    ANSWER,
    BOX,
    COLUMN,
    EDGE,
    IS_MISSING,
    KIND,
    LAST,
    LEVEL,
    LINK,
    LITERAL,
    OR,
    Board,
    Ints,
    Plan,
)
from luckybox.table import Dataset, Level

_N_SYNTHETIC = 1 << 13
_REAL_SHARE = 0.1
_GRADES_OF_CONFIDENCE = 24

_SCALE = 2.0**29  # what all the gains, and all the slacks, add up to at most: each must fit half an int64
_SHORTLISTED_CUTS = 8


@dataclass(frozen=True, eq=False)
class RowPayoffs:
    bins: Bins
    """`[column, row]`"""
    gain: Floats
    """`[row, answer]`"""
    slack: Floats
    kinds: Ints
    """Rows of one kind have so nearly the same payoffs that their mean will do for all."""

    @property
    def perfect(self) -> float:
        """The gain if every row got its best answer."""
        return float(reduce(np.maximum, self.gain.T).sum())

    def within_slack(self, price: float) -> float:
        """A limit on the gain of answers that keep their slack. Any `price` for slack gives one."""
        return min(self.perfect, float(reduce(np.maximum, (self.gain + price * self.slack).T).sum()))

    @cached_property
    def stakes(self) -> Floats:
        """How much the answer to each row matters."""
        # NumPy is slow along so short an axis, so this goes an answer at a time.
        return reduce(np.maximum, self.gain.T) - reduce(np.minimum, self.gain.T)


def real_rows(
    data: Dataset,
    sample: SearchSample,
    bins: Bins,
    payoffs: Payoffs,
    keep: Multibox | None,
    on_top: bool = False,
) -> RowPayoffs:
    """With boxes to `keep`, giving a row no answer leaves it with theirs.

    Unless new boxes go `on_top`, so does giving any answer to a row in a kept box.
    """
    gain, slack = (each[sample.classes] * sample.weights[:, None] for each in (payoffs.gain, payoffs.slack))
    kinds = sample.classes.astype(np.int64) * 256 + _grade(sample.weights)
    if (values := payoffs.values(data)) is not None:
        gain *= values[sample.rows, None]
        kinds = kinds * 256 + _grade(values[sample.rows])
    if keep is not None:
        deciders = keep.decide(data.table.select(keep.columns).take(sample.rows))
        current, settled = answer_codes(keep, data)[deciders], (deciders >= 0) & (not on_top)
        for each in (gain, slack):
            each[:, -1] = each[np.arange(len(current)), current]
            each[settled] = each[settled, -1:]
        kinds = (kinds * gain.shape[1] + current) * 2 + settled
    return RowPayoffs(bins, gain, slack, kinds)


def smoothed(
    real: RowPayoffs, sample: SearchSample, binnings: Binnings, payoffs: Payoffs, seed: int, threads: int
) -> RowPayoffs:
    """Synthetic rows, and the real ones for a small share of the gain. The goal must have no slack."""
    ordered = np.array([isinstance(binning, NumberBinning) for binning in binnings])
    # The ensemble sees each class in proportion to its stakes, so they must not count a second time.
    bins, chances = synthesize(real.bins, ordered, sample.classes, real.stakes, _N_SYNTHETIC, seed, threads)
    class_stakes = np.ptp(payoffs.gain, axis=1, keepdims=True)
    per_stake = payoffs.gain / np.where(class_stakes > 0, class_stakes, 1)
    gain = np.einsum("rc,ca->ra", chances, per_stake[: chances.shape[1]])
    gain *= (1 - _REAL_SHARE) * real.stakes.sum() / len(chances)
    confidence = (reduce(np.maximum, chances.T) * (_GRADES_OF_CONFIDENCE - 1)).astype(np.int64)
    kinds = chances.argmax(axis=1) * _GRADES_OF_CONFIDENCE + confidence
    gain = np.vstack([real.gain * _REAL_SHARE, gain])
    kinds = np.append(real.kinds, -1 - kinds)
    return RowPayoffs(np.hstack([real.bins, bins]), gain, np.zeros_like(gain), kinds)


def _grade(sizes: Floats) -> Ints:
    """A number below 256 that is the same for sizes within a tenth of each other."""
    shares = np.maximum(sizes / (sizes.max() or 1), 2.0**-31)
    return np.rint(-8 * np.log2(shares)).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Encoding:
    """The walk's bitsets, and what it takes to decode a plan made from them."""

    board: Board
    binnings: Binnings
    bins: Ints
    """The bin that each test names."""
    unit: float
    """The walk's whole-number score for a gain of 1."""


def encode(rows: RowPayoffs, binnings: Binnings, labels: tuple[int, ...]) -> Encoding:
    """`labels` are the answers that a box may give."""
    _, kind_of, sizes = np.unique(rows.kinds, return_inverse=True, return_counts=True)
    n_words = -(-sizes // 64)
    n_words[-1] += -n_words.sum() % WORDS_PER_LINE
    # Each kind starts a new word. Small types sort by radix, which is far quicker.
    places = np.empty(len(kind_of), dtype=np.int64)
    order = np.argsort(kind_of.astype(np.min_scalar_type(len(sizes))), kind="stable")
    places[order] = np.arange(len(kind_of))
    places += (64 * (np.cumsum(n_words) - n_words) - (np.cumsum(sizes) - sizes))[kind_of]

    def whole_numbers(payoffs: Floats) -> tuple[Ints, float]:
        means = np.array([np.bincount(kind_of, answer) for answer in payoffs.T]) / sizes
        unit = _SCALE / (np.abs(means).max(axis=0) @ sizes or 1)
        return np.repeat(np.rint(means * unit).astype(np.int64), n_words, axis=1), unit

    (gain, unit), (slack, _) = whole_numbers(rows.gain), whole_numbers(rows.slack)
    tests, named, shortlist = _list_tests(binnings, rows.bins.min(axis=1) == MISSING)
    payoffs = np.add(gain << 32, slack, out=aligned_zeros(*gain.shape))
    bits, everyone = aligned_zeros(len(tests), gain.shape[1]), aligned_zeros(gain.shape[1])
    _set_bits(rows.bins, places, tests, named, bits, everyone)
    answers, no_scratch = np.array(labels, dtype=np.int64), np.empty(0, dtype=np.int64)
    board = Board(bits, tests, np.arange(len(tests)), everyone, payoffs, answers, shortlist, no_scratch)
    return Encoding(board, binnings, named, unit)


def _list_tests(binnings: Binnings, has_missing: NDArray[np.bool_]) -> tuple[Ints, Ints, Ints]:
    """`Board.tests`, the bin that each names, and the shortlist."""
    tests, named, shortlist = [np.array([[-1, EDGE, 0, 0, 0]])], [np.array([0])], [np.arange(0)]
    first = 1
    for column, (binning, gaps) in enumerate(zip(binnings, has_missing.tolist(), strict=True)):
        bins = np.arange(0 if gaps else 1, binning.n_bins - 1)
        kind = EDGE if isinstance(binning, NumberBinning) else LEVEL
        own = np.full((len(bins), 5), [column, kind, first if gaps else 0, first, first + len(bins)])
        if gaps:
            own[0, [KIND, ABSENT]] = IS_MISSING, 0
        shortlist.append(first + np.flatnonzero((bins == MISSING) | _is_shortlisted(binning, bins)))
        tests.append(own)
        named.append(bins)
        first += len(bins)
    return np.concatenate(tests), np.concatenate(named), np.concatenate(shortlist)


def _is_shortlisted(binning: Binning, bins: Ints) -> NDArray[np.bool_]:
    if isinstance(binning, NumberBinning):
        stride = -(-binning.n_bins // _SHORTLISTED_CUTS)
        return bins % stride == stride // 2
    return bins < (2 if binning.is_binary else binning.n_bins)


@kernel
def _set_bits(bins: Bins, places: Ints, tests: Ints, named: Ints, bits: Ints, everyone: Ints) -> None:
    """Fill in the rows that pass each test, and all the rows. Row i is bit `places[i]`."""
    for place in places:
        everyone[place >> 6] |= 1 << (place & 63)
    test = 1
    while test < len(tests):
        cells, first, last = bins[tests[test, COLUMN]], test, tests[test, LAST]
        shift = first - named[first]
        for row in range(len(cells)):
            if cells[row] + shift < last:
                bits[cells[row] + shift, places[row] >> 6] |= 1 << (places[row] & 63)
        for test in range(first, last):
            if tests[test, KIND] == EDGE and named[test] > 1:
                for word in range(len(everyone)):
                    bits[test, word] |= bits[test - 1, word]
        test = last


def decode(plan: Plan, encoding: Encoding, classes: Sequence[Level]) -> list[Box]:
    """The boxes in the order placed, which is the reverse of the plan's."""

    def conditions_of(box: Plan) -> Term:
        clauses = np.split(box[:, LITERAL], np.flatnonzero(box[:, LINK] != OR))[1:]
        conditions = [_either([_condition(each, encoding) for each in clause.tolist()]) for clause in clauses]
        return tuple(_in_reading_order(_merge_exclusions(conditions)))

    parts = np.split(plan, np.flatnonzero(plan[:, LINK] == BOX))[1:-1]
    # Neighbours with one label, such as `x is a` and `x is b`, may be one box.
    runs = groupby(parts, key=lambda box: classes[box[0, ANSWER]])
    boxes = [Box(label, term) for label, run in runs for term in any_of([conditions_of(box)] for box in run)]
    return boxes[::-1]


def _condition(literal: int, encoding: Encoding) -> Condition:
    test, opposite = divmod(literal, 2)
    binning, bin_ = encoding.binnings[encoding.board.tests[test, COLUMN]], encoding.bins[test]
    passing = Condition(binning.column.name, "is missing") if bin_ == MISSING else binning.test(bin_)
    if not opposite:
        return passing
    if bin_ != MISSING and isinstance(binning, LevelBinning) and binning.is_binary:
        return binning.test(3 - bin_)  # `is True` reads better than `is not False`
    return replace(passing.negated(), or_missing=False)


def _in_reading_order(conditions: Sequence[Condition]) -> list[Condition]:
    """Each column's tests side by side, a lower edge before an upper one."""
    columns = [condition.column for condition in conditions]
    return sorted(conditions, key=lambda each: (columns.index(each.column), each.op.startswith("<")))


def _either(options: list[Condition]) -> Condition:
    """The one condition that passes what any of these does."""
    valued = [each for each in options if each.op != "is missing"]
    if len(options) == 1:
        return options[0]
    value = [level for each in valued for level in each.value] if valued[0].is_set else valued[0].value
    return replace(valued[0], value=value, or_missing=len(valued) < len(options))


def _merge_exclusions(conditions: list[Condition]) -> list[Condition]:
    """`x is not a and x is not b` as `x not in (a, b)`."""
    merged: dict[object, Condition] = {}
    for condition in conditions:
        key = condition.column if condition.op == "not in" else condition
        if condition.op == "not in" and (earlier := merged.get(key)):
            or_missing = earlier.or_missing and condition.or_missing
            condition = replace(condition, value=earlier.value + condition.value, or_missing=or_missing)
        merged[key] = condition
    return list(merged.values())
