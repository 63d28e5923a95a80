"""Aim a precision or a recall at new rows.

A list that only just meets its target on the rows that it was fitted to falls short on others. So the search
is first tried on parts of its rows and scored on the rest, at a few sizes and with stricter targets,
and the best way to make the target hold there is used.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, floor, sqrt

import numpy as np

from luckybox.goals import Floats, Goal, Precision, Recall, confusion
from luckybox.rules import Multibox
from luckybox.table import Categories, Dataset
from luckybox.table.hashing import row_hashes

Find = Callable[[Dataset, Goal, int], Multibox]
"""The search, given its rows, its goal and the most conditions."""

_FOLDS = 4
_FEWEST_SOUGHT = 20  # the trials could tell nothing from fewer
_MOST_SOUGHT = 4000  # with more, a short list does as well on new rows as on its own
_FEWEST_ALERTS = 10
_MARGIN = 0.75  # standard errors
_SHRINKING = (1, 0.5, 0.2)  # a stricter target is met by fitting more noise, which a shorter list cannot


@dataclass(frozen=True)
class Aimed:
    rules: Multibox
    nearest: float | None = None
    """Where the target is out of reach on new rows: a round one that is not, or 0 if none is known."""


@dataclass(frozen=True)
class _Trial:
    """The search with one target and size, on each fold."""

    target: float
    size: int
    fitted: Floats
    held_out: Floats
    """Each is the rows that count for the target, and those that it is a share of."""
    merit: float
    """The goal's own figure on the held-out rows."""

    @property
    def share(self) -> float:
        return float(self.held_out[0] / self.held_out[1]) if self.held_out[1] else 0.0

    def falls_short(self, wanted: float, errors: float) -> bool:
        """By more than so many standard errors. A handful of rows can vouch for nothing."""
        n_rows = self.held_out[1]
        return bool(
            n_rows < _FEWEST_ALERTS or self.share < wanted - errors * sqrt(wanted * (1 - wanted) / n_rows)
        )


def aimed(data: Dataset, goal: Goal, size: int, find: Find) -> Aimed:
    """The list that `find` gives with whatever target and size make `goal` hold on new rows."""
    if not isinstance(goal, Recall | Precision) or size == 0:
        return Aimed(find(data, goal, size))
    is_sought = data.labels.codes == data.outcome.code(goal.label)
    n_sought = np.count_nonzero(is_sought)
    if not _FEWEST_SOUGHT <= n_sought <= _MOST_SOUGHT:
        rules = find(data, goal, size)
        if rules.boxes or isinstance(goal, Precision) or n_sought < _FEWEST_SOUGHT:
            return Aimed(rules)
    trials = _Trials(data, goal, find)
    wanted = goal.target
    # The trial with the most recall tends to be one whose precision was lucky, so each must clear a margin.
    margin = _MARGIN * sqrt(wanted * (1 - wanted) / n_sought) if isinstance(goal, Recall) else 0.0
    needed = min(wanted + margin, (1 + wanted) / 2)
    tried: list[_Trial] = []
    holding: list[_Trial] = []
    for n_conditions in dict.fromkeys(ceil(size * part) for part in _SHRINKING):
        tried.append(plain := trials.run(wanted, n_conditions))
        if not plain.falls_short(needed, 0.25):
            holding.append(plain)
            break
        if not plain.held_out[1]:
            break
        tried.append(strict := trials.run(_stricter(plain, needed), n_conditions))
        if not strict.falls_short(needed, 0.25):
            holding.append(_between(plain, strict, needed))

    best = max(holding, key=lambda each: each.merit) if holding else max(tried, key=_surely)
    for target, n_conditions in dict.fromkeys([(best.target, best.size), (wanted, size)]):
        if (rules := find(data, goal.aiming_at(target), n_conditions)).boxes:
            break
    if rules.boxes and not best.falls_short(wanted, 1.5):
        return Aimed(rules)
    return Aimed(rules, trials.nearest(tried, size))


class _Trials:
    def __init__(self, data: Dataset, goal: Recall | Precision, find: Find) -> None:
        self._data, self._goal, self._find = data, goal, find
        # Copies go to one fold, and the order of the rows has no say.
        columns = (each.compact() if isinstance(each, Categories) else each for each in data.features)
        self._folds = row_hashes(columns, data.n_rows) % _FOLDS

    def run(self, target: float, size: int) -> _Trial:
        goal, fitted, held_out = self._goal.aiming_at(target), np.zeros(3), np.zeros(3)
        for fold in range(_FOLDS):
            is_held = self._folds == fold
            if is_held.any() and not is_held.all():
                rest = self._data.take(~is_held)
                rules = self._find(rest, goal, size)
                fitted += self._counts(rules, rest)
                held_out += self._counts(rules, self._data.take(is_held))
        return _Trial(target, size, fitted[:2], held_out[:2], held_out[0] / max(held_out[2], 1))

    def nearest(self, tried: list[_Trial], size: int) -> float:
        """The best that any trial did on held-out rows, with easier ones added, rounded down."""
        wanted, totals = self._goal.target, self._data.outcome.totals
        easiest = 0.0
        if isinstance(self._goal, Recall):
            easiest = totals[self._data.outcome.code(self._goal.label)] / totals.sum()
            for step in (0.75, 0.5, 0.25):
                tried = [*tried, self.run(easiest * (wanted / easiest) ** step, min(size, 4))]
        best = min(max(map(_surely, tried)), wanted * 0.99)
        steps = 20 if best >= 0.2 else 100
        rounded = floor(best * steps) / steps
        return rounded if rounded > easiest else 0.0

    def _counts(self, rules: Multibox, data: Dataset) -> Floats:
        counts, code = confusion(rules, data), data.outcome.code(self._goal.label)
        wholes = counts[:, code].sum(), counts[code].sum()
        for_target, for_merit = wholes if isinstance(self._goal, Recall) else wholes[::-1]
        # Weights that are shares would make the evidence look thinner than it is.
        scale = max(1.0, self._data.n_rows / self._data.outcome.totals.sum())
        return scale * np.array([counts[code, code], for_target, for_merit])


def _surely(trial: _Trial) -> float:
    """Its held-out share less a standard error, so that a few lucky alerts do not win."""
    return trial.share - 0.5 / sqrt(max(trial.held_out[1], 1))


def _between(plain: _Trial, strict: _Trial, wanted: float) -> _Trial:
    """`strict`, eased as far as it went beyond what is `wanted`."""
    spare = max(strict.share - wanted, 0) / max(strict.share - plain.share, 1e-9)
    return replace(
        strict,
        target=strict.target - spare * (strict.target - plain.target),
        merit=strict.merit - spare * (strict.merit - plain.merit),
    )


def _stricter(trial: _Trial, wanted: float) -> float:
    """What the trial met on its own rows, raised by the odds that it lacked on the others."""

    def odds(counts: Floats) -> float:
        return float((counts[0] + 0.5) / (counts[1] - counts[0] + 0.5))

    if wanted == 1:
        return 1.0
    raised = odds(trial.fitted) * wanted / (1 - wanted) / odds(trial.held_out)
    return max(raised / (1 + raised), trial.target)
