"""The fixed code for everything that steers a search, which is all that a found list is charged for.

The weights of all settings sum to at most 1. They may depend on the rows read, and on no others.
"""

from dataclasses import dataclass, field
from decimal import Decimal
from math import comb, inf, log2, prod
from typing import Literal

from luckybox.certificate.code import decimal_bits, level_bits
from luckybox.dependence.units import Units
from luckybox.goals import Accuracy, BalancedAccuracy, Catch, Costs, Goal, LowestError, Net, Precision, Recall
from luckybox.table import Dataset, Level
from luckybox.table.read_options import ReadOptions
from luckybox.table.worth import cost_bits, source_bits

Task = Literal["list", "next box", "size curve", "box curve"]

N_SEEDS = 16
"""Seeds this far apart give one search, so that no seed is dear."""

_ALL_USUAL = 0.85
_ODDS = {
    "units": 0.15,
    "max_conditions": 0.15,
    "goal": 0.1,
    "task": 0.1,
    "left_out": 0.08,
    "kept": 0.06,
    "seed": 0.06,
    "reading": 0.04,
    "share": 0.03,
    "max_boxes": 0.02,
    "effort": 0.02,
    "seal": 0.02,
    "derived": 0.02,
    "sample": 0.01,
    "cautious": 0.005,
}
"""That each setting is unusual, given that some are."""

_TASKS: dict[Task, float] = {"next box": 0.5, "size curve": 0.3, "box curve": 0.2}
_SIZES = (0.005, 0.07, 0.1, 0.13, 0.1, 0.2, 0.1, 0.03, 0.05, 0.015, 0.02)  # 0, 1, 2, ...
_ROUND_SHARES = (0.001, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7, 0.8, 0.9, 0.95)
_USUAL_MARKERS = ("-1", "-9", "-99", "-999", "-9999", "0", "9", "99", "999", "9999", "?", "-", ".", "unknown")
_ROUND, _RAREST = 0.75, 0.8
_DECIMAL_PLACES = (0.3, 0.5)


@dataclass(frozen=True)
class Settings:
    """With the rows that were read, these determine the list."""

    task: Task = "list"
    max_conditions: int = 10
    max_boxes: int | None = None
    seed: int = 0
    effort: float = 1.0
    cautious: bool = True
    goal: Goal | None = None
    share: float | None = None
    sample: int | None = None
    seal: float | None = None
    units: Units | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    n_columns: int = 1
    n_left_out: int = 0
    """Of the columns that the rows read give no reason to leave out."""
    derived_bits: float | None = None
    kept_bits: float | None = None

    def bits(self, read: Dataset) -> float:
        """Infinite for a goal of the user's own making, which could hide anything."""
        unusual = {name: bits for name, bits in self._prices(read).items() if bits is not None}
        # Where a class is rare no goal is unusual, so each is paid for whatever else is.
        goal = (
            _rare_goal_bits(self.goal or Accuracy(), read, self.n_columns)
            if read.outcome.has_rare_class
            else 0
        )
        if not unusual:
            return -log2(_ALL_USUAL) + goal
        which = prod(_ODDS[name] for name in unusual) / (prod(1 + odds for odds in _ODDS.values()) - 1)
        return -log2((1 - _ALL_USUAL) * which) + sum(unusual.values()) + goal

    def _prices(self, read: Dataset) -> dict[str, float | None]:
        """What each setting costs given that it is unusual, or None where it is not."""
        usual_size = 4 if self.task == "next box" else 10
        goal = None if read.outcome.has_rare_class else self.goal
        return {
            "units": None if self.units is None else _units_bits(self.units, self.n_columns),
            "max_conditions": None if self.max_conditions == usual_size else _size_bits(self.max_conditions),
            "goal": _goal_bits(goal or Accuracy(), read, self.n_columns),
            "task": None if self.task == "list" else -log2(_TASKS[self.task]),
            "left_out": _subset_bits(self.n_left_out, self.n_columns) if self.n_left_out else None,
            "reading": _reading_bits(self.reading, self.n_columns),
            "kept": self.kept_bits,
            "seed": log2(N_SEEDS - 1) if self.seed else None,
            "share": None if self.share is None else _share_bits(self.share),
            "max_boxes": None if self.max_boxes is None else _size_bits(self.max_boxes),
            "effort": None if self.effort == 1 else decimal_bits(float(self.effort)),
            "seal": None if self.seal is None else _share_bits(self.seal),
            "derived": self.derived_bits,
            "sample": None if self.sample is None else decimal_bits(float(self.sample)),
            "cautious": None if self.cautious else 0.0,
        }


def _rare_goal_bits(goal: Goal, read: Dataset, n_columns: int) -> float:
    """Balanced accuracy has half of the weight, accuracy a quarter, and all other goals the rest."""
    if type(goal) is BalancedAccuracy:
        return 1.0
    return 2 + (_goal_bits(goal, read, n_columns) or 0.0)


def _goal_bits(goal: Goal, read: Dataset, n_columns: int) -> float | None:
    if type(goal) is Accuracy:
        if not goal.class_weight:
            return None
        weights = goal.payoffs(read).gain.diagonal().tolist()
        return 3.5 + sum(1 if weight == 1 else 1 + decimal_bits(weight) for weight in weights)
    if type(goal) is BalancedAccuracy:
        return 2.0
    if type(goal) is Recall:
        return 2.5 + _label_bits(goal.label, read) + _share_bits(goal.precision)
    if type(goal) is Precision:
        return 3.5 + _label_bits(goal.label, read) + _share_bits(goal.recall)
    if type(goal) is Costs:
        return (
            3
            + _label_bits(goal.label, read)
            + sum(cost_bits(each, n_columns) for each in (goal.miss, goal.alert))
        )
    if type(goal) is Catch:
        value_bits = 1 if goal.value is None else 1 + source_bits(goal.value, n_columns)
        return 2.5 + _label_bits(goal.label, read) + _share_bits(goal.budget) + value_bits
    if type(goal) is LowestError:
        return 4 + _share_bits(goal.coverage)
    if type(goal) is Net:
        return 5 + (1 if goal.penalty == 1 else 1 + decimal_bits(float(goal.penalty)))
    return inf


def _label_bits(label: Level, read: Dataset) -> float:
    outcome = read.outcome
    if outcome.code(label) == outcome.code(outcome.rarest):
        return -log2(_RAREST)
    return log2((len(outcome.classes) - 1) / (1 - _RAREST))


def _units_bits(units: Units, n_columns: int) -> float:
    if units.kind == "copies":
        return 1.0
    if units.kind == "blocks":
        return 3 + decimal_bits(float(units.length)) + (1 + log2(n_columns) if units.columns else 1)
    if units.kind == "group":  # one more, for groups that are given beside the table
        return 2 + log2(n_columns + 1)
    return 3 + _subset_bits(len(units.columns), n_columns) + log2(len(units.columns))  # and which is first


def _reading_bits(reading: ReadOptions, n_columns: int) -> float | None:
    """The options that change cells. Each says what kind it is, and whether another follows."""
    column = log2(n_columns)
    options = [
        *(1 + _marker_bits(marker) for marker in reading.missing),
        *(3 + column + _marker_bits(marker) for _, marker in reading.missing_in),
        *[3 + column] * (len(reading.text) + len(reading.unit)),
        *(6 for option in (reading.dates, reading.decimal) if option),
    ]
    return sum(options) + len(options) if options else None


def _marker_bits(marker: str) -> float:
    return (
        log2(len(_USUAL_MARKERS) / _ROUND)
        if marker in _USUAL_MARKERS
        else level_bits(marker) - log2(1 - _ROUND)
    )


def _size_bits(size: int) -> float:
    if size < len(_SIZES):
        return -log2(_SIZES[size])
    # The weights 1/k - 1/(k + 1) from k = len(_SIZES) on sum to 1/len(_SIZES).
    return log2(size * (size + 1) / len(_SIZES) / (1 - sum(_SIZES)))


def _share_bits(share: float) -> float:
    """A number above 0 and at most 1: a round one, or how many decimal places it has and its digits."""
    if share in _ROUND_SHARES:
        return log2(len(_ROUND_SHARES) / _ROUND)
    places = max(1, -int(Decimal(repr(float(share))).normalize().as_tuple().exponent))
    beyond = places - len(_DECIMAL_PLACES)
    weight = (
        (1 - sum(_DECIMAL_PLACES)) / (beyond * (beyond + 1)) if beyond > 0 else _DECIMAL_PLACES[places - 1]
    )
    return places * log2(10) - log2((1 - _ROUND) * weight)


def _subset_bits(size: int, n_columns: int) -> float:
    """One or more columns: how many are taken or how many are not, and then which."""
    rest = n_columns - size + 1
    return log2(comb(n_columns, size)) - log2(0.75 / (size * (size + 1)) + 0.25 / (rest * (rest + 1)))
