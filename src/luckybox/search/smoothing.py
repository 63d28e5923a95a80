"""A small table, made large and smooth.

On a few hundred rows the list that fits best has mostly fitted noise. So the search is shown many
synthetic rows instead, each with the class probabilities that an averaged ensemble gives it. The
certificate is counted on the real rows, and does not care how a list was found.

The ensemble is boosted trees that ask the same question at every node of a level, which makes them
hard to overfit and very quick to apply. Each member holds some rows out, and stops when they say so.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from luckybox.goals import Floats
from luckybox.search.binning import Bins
from luckybox.search.jit import inner, kernel, spread
from luckybox.search.walk import Ints

Flags = NDArray[np.bool_]

_SWAPPED = 0.2  # the share of a synthetic row's cells that come from other rows
_FOLDS = 10
_MANY_ROWS, _MEMBERS_FOR_MANY = 2000, 4  # a member for each fold, unless they would hardly differ
_DEPTH, _RATE, _RIDGE = 4, 0.2, 1.0
_MAX_TREES, _PATIENCE = 150, 20
_FEWEST_COLUMNS, _CUTS_TRIED = 3, 3  # for each question; so few keep the members unlike each other


class _Training(NamedTuple):
    """What one member learns from."""

    bins: Bins
    tops: Ints
    """Each column's last bin."""
    ordered: Flags
    truth: Floats
    """1 for the class asked about, and 0 for the others."""
    weights: Floats
    n_train: int
    """The rows after these are held out."""


def synthesize(
    bins: Bins,
    ordered: Flags,
    classes: NDArray[np.int32],
    weights: Floats,
    n_rows: int,
    seed: int,
    threads: int,
) -> tuple[Bins, Floats]:
    """`n_rows` synthetic rows, `[column, row]`, and their `[row, class]` probabilities."""
    by_class = np.argsort(classes, kind="stable")
    bins, classes, weights = bins.take(by_class, axis=1), classes[by_class], weights[by_class]
    weights = weights / weights.mean()
    tops = bins.max(axis=1).astype(np.int64)
    sources = np.searchsorted(np.cumsum(weights)[:-1], (np.arange(n_rows) + 0.5) * (len(weights) / n_rows))
    first, last = (np.searchsorted(classes, classes[sources], side) for side in ("left", "right"))
    synthetic = _mix_rows(bins, sources, first, last, np.random.default_rng(seed))

    held = np.unique(classes)
    asked = held[1:] if len(held) == 2 else held
    n_members = _FOLDS if len(classes) < _MANY_ROWS else _MEMBERS_FOR_MANY

    def member(job: tuple[int, int]) -> Floats:
        place, fold = job
        held_out = np.arange(len(classes)) % _FOLDS == fold
        order = np.argsort(held_out, kind="stable")
        truth, n_train = (classes[order] == asked[place]).astype(np.float64), int(np.sum(~held_out))
        training = _Training(bins.take(order, axis=1), tops, ordered, truth, weights[order], n_train)
        prior = np.average(np.append(truth, 0.5), weights=np.append(training.weights, 1))
        questions, steps = _fit_trees(
            training, prior / (1 - prior), np.random.default_rng([seed, place, fold])
        )
        return prior / (prior + (1 - prior) * np.exp(-_add_up(synthetic, questions, steps)))

    votes = spread(member, np.ndindex(len(asked), n_members), threads)
    chances = np.zeros((n_rows, held[-1] + 1))
    chances[:, asked] = np.reshape(votes, (len(asked), n_members, n_rows)).mean(axis=1).T
    if len(held) == 2:
        chances[:, held[0]] = 1 - chances[:, held[1]]
    return synthetic, chances / chances.sum(axis=1, keepdims=True)


@kernel
def _mix_rows(bins: Bins, sources: Ints, first: Ints, last: Ints, random: Generator) -> Bins:
    """Copies of the `sources`, with some cells taken from another row of the same class."""
    synthetic = np.empty((len(bins), len(sources)), dtype=np.uint8)
    for column in range(len(bins)):
        for i in range(len(sources)):
            draw = random.random() / _SWAPPED
            row = first[i] + int(draw * (last[i] - first[i])) if draw < 1 else sources[i]
            synthetic[column, i] = bins[column, row]
    return synthetic


@kernel
def _fit_trees(training: _Training, prior_odds: float, random: Generator) -> tuple[Ints, Floats]:
    """The trees that suit the held-out rows: `[tree, level]` questions and `[tree, leaf]` steps."""
    truth, weights, n_train = training.truth, training.weights, training.n_train
    odds, slopes, curves = np.full(len(truth), prior_odds), np.empty(n_train), np.empty(n_train)
    questions, steps = np.empty((_MAX_TREES, _DEPTH, 3), dtype=np.int64), np.empty((_MAX_TREES, 1 << _DEPTH))
    n_kept, lowest = 0, np.inf
    for tree in range(_MAX_TREES):
        loss = 0.0
        for i in range(n_train, len(truth)):
            loss += weights[i] * (odds[i] / (1 + odds[i]) - truth[i]) ** 2
        if loss < lowest:
            n_kept, lowest = tree, loss
        elif tree - n_kept > _PATIENCE:
            break
        for i in range(n_train):
            chance = odds[i] / (1 + odds[i])
            slopes[i], curves[i] = weights[i] * (truth[i] - chance), weights[i] * chance * (1 - chance)
        leaves = np.zeros(len(truth), dtype=np.uint8)
        for level in range(_DEPTH):
            _choose_question(training, leaves, 1 << level, slopes, curves, random, questions[tree, level])
            _descend(training.bins, questions[tree, level], leaves)
        _take_step(leaves, slopes, curves, steps[tree], odds)
    return questions[:n_kept], steps[:n_kept]


@kernel
def _add_up(bins: Bins, questions: Ints, steps: Floats) -> Floats:
    """What the trees add to each row's log-odds."""
    total = np.zeros(bins.shape[1])
    for tree in range(len(steps)):
        leaves = np.zeros(len(total), dtype=np.uint8)
        for level in range(_DEPTH):
            _descend(bins, questions[tree, level], leaves)
        for i in range(len(total)):
            total[i] += steps[tree, leaves[i]]
    return total


@inner
def _take_step(leaves: Bins, slopes: Floats, curves: Floats, steps: Floats, odds: Floats) -> None:
    """Set each leaf's Newton step, and apply it to the odds of its rows."""
    sums, factors = np.zeros((len(steps), 2)), np.empty(len(steps))
    for i in range(len(slopes)):
        sums[leaves[i], 0] += slopes[i]
        sums[leaves[i], 1] += curves[i]
    for leaf in range(len(steps)):
        steps[leaf] = _RATE * sums[leaf, 0] / (sums[leaf, 1] + _RIDGE)
        factors[leaf] = np.exp(steps[leaf])
    for i in range(len(odds)):
        odds[i] *= factors[leaves[i]]


@inner
def _descend(bins: Bins, question: Ints, leaves: Bins) -> None:
    """Send each row down one level, by whether its bin in a column lies in a range."""
    cells, low, high = bins[question[0]], np.uint8(question[1]), np.uint8(question[2])
    for i in range(len(leaves)):
        leaves[i] = 2 * leaves[i] + ((cells[i] >= low) & (cells[i] <= high))


@inner
def _choose_question(
    training: _Training,
    leaves: Bins,
    n_leaves: int,
    slopes: Floats,
    curves: Floats,
    random: Generator,
    best: Ints,
) -> None:
    """Set `best` to the best of a few random questions: a column, and the first and last bins of a range."""
    bins, tops, ordered = training.bins, training.tops, training.ordered
    most = -1.0
    for _ in range(max(_FEWEST_COLUMNS, int(np.sqrt(len(bins))))):
        column = int(random.random() * len(bins))
        cells, top = bins[column], tops[column]
        sums = np.zeros((top + 2, n_leaves, 2))
        for i in range(len(slopes)):
            cell, leaf = np.uintp(cells[i] + 1), leaves[i]
            sums[cell, leaf, 0] += slopes[i]
            sums[cell, leaf, 1] += curves[i]
        below, flat = sums.reshape(-1), sums[1:].reshape(-1)
        for i in range(len(flat)):  # made cumulative over the bins
            flat[i] += below[i]
        stride = 1 + top // _CUTS_TRIED if ordered[column] else 1
        for high in range(int(random.random() * stride), top + 1, stride):
            low = 0 if ordered[column] else high
            gain = 0.0
            for leaf in range(n_leaves):
                slope = sums[high + 1, leaf, 0] - sums[low, leaf, 0]
                curve = sums[high + 1, leaf, 1] - sums[low, leaf, 1]
                gain += slope**2 / (curve + _RIDGE)
                gain += (sums[top + 1, leaf, 0] - slope) ** 2 / (sums[top + 1, leaf, 1] - curve + _RIDGE)
            if gain > most:
                most, best[0], best[1], best[2] = gain, column, low, high
