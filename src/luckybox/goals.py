"""What a list should be good at.

Every goal comes down to `Payoffs`, so that one search serves them all.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError
from luckybox.rules import Multibox
from luckybox.table import Dataset, Level
from luckybox.table.worth import Amount
from luckybox.words import percent

Floats = NDArray[np.float64]

_TIE_BREAK = 1e-3


@dataclass(frozen=True, eq=False)
class Payoffs:
    """What each answer to each row is worth: maximise the total gain, keeping the total slack at 0 or more.

    Both tables are `[true class, answer]`. The answers are the classes, and last of all no answer.
    """

    gain: Floats
    slack: Floats
    labels: tuple[int, ...]
    """The answers that a box may give."""
    defaults: tuple[int, ...]
    """The answers that a row in no box may get, the usual one first."""
    value: tuple[Amount | None, ...] | None = None
    """For each true class, any amount that multiplies the gain of its rows."""

    @property
    def constrained(self) -> bool:
        return bool(self.slack.any())

    def values(self, data: Dataset) -> Floats | None:
        if self.value is None:
            return None
        values, table = np.ones(data.n_rows), data.with_aside
        for amount in dict.fromkeys(filter(None, self.value)):
            is_worth_it = np.array([each == amount for each in self.value])
            values = np.where(is_worth_it[data.labels.codes], amount.values(table), values)
        return values

    def totals(self, data: Dataset, answers: NDArray[np.integer]) -> Floats:
        """The gain and the slack of giving these answers to the rows of `data`."""
        cells = data.labels.codes * self.gain.shape[1] + answers
        counts = worth = np.bincount(cells, data.weights, self.gain.size)
        if (values := self.values(data)) is not None:
            worth = np.bincount(
                cells, values if data.weights is None else values * data.weights, self.gain.size
            )
        return np.array([worth @ self.gain.ravel(), counts @ self.slack.ravel()])


class Goal(ABC):
    """`str(goal)` says it in words."""

    figure: ClassVar[str]
    """The name of what `measure` gives."""

    @abstractmethod
    def payoffs(self, data: Dataset) -> Payoffs: ...

    def measure(self, rules: Multibox, data: Dataset) -> float:
        """The share of the greatest possible gain that `rules` win on `data`."""
        payoffs = self.payoffs(data)
        perfect = payoffs.totals(data, data.labels.codes)[0]
        return float(payoffs.totals(data, answers(rules, data))[0] / perfect) if perfect else 0.0


@dataclass(frozen=True)
class Accuracy(Goal):
    """The most rows right. A class counts as often as its `class_weight`, or once."""

    class_weight: Mapping[Level, float] | None = None
    figure = "accuracy"

    def payoffs(self, data: Dataset) -> Payoffs:
        stakes = np.ones(len(data.labels.levels))
        for label, weight in (self.class_weight or {}).items():
            if not 0 <= weight < np.inf:
                raise InputError(f"The weight of class {label!r} must be zero or more, not {weight}.")
            stakes[data.outcome.code(label)] = weight
        return _always_answering(data, stakes)

    def __str__(self) -> str:
        return "the best accuracy" + (" under the class weights" if self.class_weight else "")


@dataclass(frozen=True)
class BalancedAccuracy(Goal):
    """The best mean recall: every class counts the same, however rare."""

    figure = "balanced accuracy"

    def payoffs(self, data: Dataset) -> Payoffs:
        totals = data.outcome.totals
        return _always_answering(
            data, np.divide(totals.mean(), totals, np.zeros(len(totals)), where=totals > 0)
        )

    def __str__(self) -> str:
        return "the best balanced accuracy"


@dataclass(frozen=True)
class ClassGoal(Goal):
    """A goal that finds the class `label`. All its boxes are for that class, so each can be read alone."""

    label: Level


@dataclass(frozen=True)
class Recall(ClassGoal):
    """The most rows of `label` found, while at least `precision` of the rows so labelled are right."""

    precision: float
    figure = "recall"

    def __post_init__(self) -> None:
        _check_share("precision", self.precision)

    @property
    def target(self) -> float:
        return self.precision

    def aiming_at(self, target: float) -> Self:
        return replace(self, precision=target)

    def payoffs(self, data: Dataset) -> Payoffs:
        right, said = _alerts(data, self.label)
        return _alerting(data, self.label, right - _TIE_BREAK * (said - right), right - self.precision * said)

    def measure(self, rules: Multibox, data: Dataset) -> float:
        return _share_caught(rules, data, self.label)

    def __str__(self) -> str:
        return f"the most recall of {self.label!r} at {percent(self.precision)} precision"


@dataclass(frozen=True)
class Precision(ClassGoal):
    """The fewest alerts that find at least `recall` of the rows of `label`."""

    recall: float
    figure = "precision"

    def __post_init__(self) -> None:
        _check_share("recall", self.recall)

    @property
    def target(self) -> float:
        return self.recall

    def aiming_at(self, target: float) -> Self:
        return replace(self, recall=target)

    def payoffs(self, data: Dataset) -> Payoffs:
        right, said = _alerts(data, self.label)
        slack = right - self.recall * right.sum(axis=1, keepdims=True)
        return _alerting(data, self.label, 1 - said + _TIE_BREAK * right, slack)

    def measure(self, rules: Multibox, data: Dataset) -> float:
        right, said = Payoffs(*_alerts(data, self.label), (), ()).totals(data, answers(rules, data))
        return float(right / said) if said else 0.0

    def __str__(self) -> str:
        return f"the fewest alerts that find {percent(self.recall)} of {self.label!r}"


@dataclass(frozen=True)
class Catch(ClassGoal):
    """The most rows of `label` found, or the most of their `value`, with alerts on `budget` of the rows.

    `value` is a column, or an expression of the row.
    """

    budget: float
    value: str | None = None
    figure = "catch"

    def __post_init__(self) -> None:
        _check_share("alert budget", self.budget)

    def payoffs(self, data: Dataset) -> Payoffs:
        right, said = _alerts(data, self.label)
        gain = right - _TIE_BREAK * (said - right)
        return _alerting(data, self.label, gain, self.budget - said, self.value, self.value)

    def measure(self, rules: Multibox, data: Dataset) -> float:
        return _share_caught(rules, data, self.label, self.value)

    def __str__(self) -> str:
        catch = f"{self.value} of {self.label!r}" if self.value else repr(self.label)
        return f"the most {catch} caught with alerts on {percent(self.budget)} of the rows"


@dataclass(frozen=True)
class Costs(ClassGoal):
    """The most net gain over raising no alert: the misses that are saved, less the false alerts.

    Missing a row of `label` costs `miss`, and an alert on any other costs `alert`. Each is a number, a column
    or an expression of the row, such as "0.6 * amount".
    """

    miss: float | str = 1.0
    alert: float | str = 1.0
    figure = "share of the loss saved"

    def __post_init__(self) -> None:
        for what, cost in (("a miss", self.miss), ("a false alert", self.alert)):
            if not (isinstance(cost, str) or (isinstance(cost, Real) and 0 < cost < np.inf)):
                raise InputError(f"The cost of {what} is a number above zero or an expression, not {cost!r}.")

    def payoffs(self, data: Dataset) -> Payoffs:
        right, said = _alerts(data, self.label)
        miss, alert = (1.0 if isinstance(cost, str) else cost for cost in (self.miss, self.alert))
        gain = miss * right - alert * (said - right)
        return _alerting(data, self.label, gain, np.zeros_like(gain), self.miss, self.alert)

    def __str__(self) -> str:
        miss, alert = (cost if isinstance(cost, str) else f"{cost:,g}" for cost in (self.miss, self.alert))
        return f"the most net gain, where a missed {self.label!r} costs {miss} and a false alert {alert}"


@dataclass(frozen=True)
class LowestError(Goal):
    """The lowest error while answering at least `coverage` of the rows. The rest get no answer."""

    coverage: float
    figure = "accuracy where it answers"

    def __post_init__(self) -> None:
        _check_share("coverage", self.coverage)

    def payoffs(self, data: Dataset) -> Payoffs:
        right, answered = _answered(data)
        held = data.outcome.held
        gain = right - answered + 10 * _TIE_BREAK * answered
        return Payoffs(gain, answered - self.coverage, held, (len(right), *held))

    def measure(self, rules: Multibox, data: Dataset) -> float:
        right, answered = Payoffs(*_answered(data), (), ()).totals(data, answers(rules, data))
        return float(right / answered) if answered else 0.0

    def __str__(self) -> str:
        return f"the lowest error at {percent(self.coverage)} coverage"


@dataclass(frozen=True)
class Net(Goal):
    """The most rows right, less `penalty` for each row wrong. A row in no box gets no answer."""

    penalty: float = 1.0
    figure = "right minus wrong"

    def __post_init__(self) -> None:
        if not 0 <= self.penalty < np.inf:
            raise InputError(f"The penalty for a wrong answer must be zero or more, not {self.penalty}.")

    def payoffs(self, data: Dataset) -> Payoffs:
        right, answered = _answered(data)
        # Of two lists with the same net score, the one that is wrong less often is the more accurate.
        gain = right - (self.penalty + _TIE_BREAK) * (answered - right)
        return Payoffs(gain, np.zeros_like(gain), data.outcome.held, (len(right),))

    def __str__(self) -> str:
        return "the most right minus wrong"


_NAMED: dict[str, type[Goal]] = {
    "accuracy": Accuracy,
    "balanced": BalancedAccuracy,
    "recall": Recall,
    "precision": Precision,
    "catch": Catch,
    "costs": Costs,
    "lowest error": LowestError,
    "net": Net,
}


def goal_to_json(goal: Goal) -> dict[str, Any] | None:
    """What a rule file keeps of a goal. A user's own subclass cannot be kept, since loading runs no code."""
    name = next((name for name, kind in _NAMED.items() if type(goal) is kind), None)
    if name is None:
        return None
    fields = {key: _plain(value) for key, value in vars(goal).items() if value is not None}
    return {"name": name, **fields}


def goal_from_json(saved: Mapping[str, Any]) -> Goal:
    try:
        fields = {key: dict(value) if isinstance(value, list) else value for key, value in saved.items()}
        fields.pop("cap", None)  # it concerns only the certificate
        return _NAMED[str(fields.pop("name"))](**fields)
    except (KeyError, TypeError, ValueError):
        raise InputError(f"The rule file's goal is damaged ({saved}); restore it from a copy.") from None


def _plain(value: Any) -> Any:
    """JSON's keys are text, and a label need not be, so a mapping is kept as pairs."""
    if isinstance(value, Mapping):
        return [[_plain(key), _plain(each)] for key, each in value.items()]
    return value.item() if isinstance(value, np.generic) else value


def default_goal(data: Dataset) -> tuple[Goal, str]:
    """Accuracy, unless that would ignore a rare class. The sentence says why, and is empty for accuracy."""
    if not data.outcome.has_rare_class:
        return Accuracy(), ""
    label, totals = data.outcome.rarest, data.outcome.totals
    share = totals[data.outcome.code(label)] / totals.sum()
    return BalancedAccuracy(), (
        f"Only {percent(share)} of the rows are {label!r}, and plain accuracy could ignore them, "
        "so the goal is balanced accuracy: every class counts the same."
    )


def answers(rules: Multibox, data: Dataset) -> NDArray[np.int32]:
    """The answer that each row gets, as `Payoffs` numbers them."""
    return answer_codes(rules, data).take(rules.decide(data.table))


def confusion(rules: Multibox, data: Dataset) -> Floats:
    """`[true class, answer]`: the weight of the rows, with the answers as `Payoffs` numbers them."""
    n_classes = len(data.labels.levels)
    cells = data.labels.codes.astype(np.intp) * (n_classes + 1) + answers(rules, data)
    return (
        np.bincount(cells, data.weights, n_classes * (n_classes + 1))
        .reshape(n_classes, -1)
        .astype(np.float64)
    )


def answer_codes(rules: Multibox, data: Dataset) -> NDArray[np.int32]:
    """Each box's answer and then the default. A label that no row holds is as good as no answer."""
    code_of = data.labels.code_of
    codes = [len(code_of) if label is None else code_of.get(label, len(code_of)) for label in rules.answers]
    return np.array(codes, dtype=np.int32)


def _answered(data: Dataset) -> tuple[Floats, Floats]:
    """Which cells are right, and which have an answer."""
    n_classes = len(data.labels.levels)
    right = np.eye(n_classes, n_classes + 1)
    return right, np.broadcast_to(right.sum(axis=0), right.shape)


def _alerts(data: Dataset, label: Level) -> tuple[Floats, Floats]:
    """Which cells are true alerts, and which are alerts."""
    right, _ = _answered(data)
    said = np.broadcast_to(right[data.outcome.code(label)], right.shape)
    return right * said, said


def _always_answering(data: Dataset, stakes: Floats) -> Payoffs:
    gain = _answered(data)[0] * stakes[:, None]
    return Payoffs(gain, np.zeros_like(gain), data.outcome.held, data.outcome.held)


def _alerting(
    data: Dataset,
    label: Level,
    gain: Floats,
    slack: Floats,
    of_sought: float | str | None = None,
    of_others: float | str | None = None,
) -> Payoffs:
    """A row with no alert gets the commonest other class. Text names what multiplies a row's gain."""
    alert = data.outcome.code(label)
    quiet = next((code for code in data.outcome.held if code != alert), alert)
    sought, others = (Amount(each) if isinstance(each, str) else None for each in (of_sought, of_others))
    for amount in filter(None, {sought, others}):
        amount.values(data.with_aside)  # a mistake in it is best told before a search
    value = tuple(sought if code == alert else others for code in range(len(gain)))
    return Payoffs(gain, slack, (alert,), (quiet,), value if sought or others else None)


def _share_caught(rules: Multibox, data: Dataset, label: Level, value: str | None = None) -> float:
    right, _ = _alerts(data, label)
    caught = _alerting(data, label, right, right, value)
    whole = caught.totals(data, data.labels.codes)[0]
    return float(caught.totals(data, answers(rules, data))[0] / whole) if whole else 0.0


def _check_share(what: str, share: float) -> None:
    if not 0 < share <= 1:
        raise InputError(f"The {what} is a share above 0 and at most 1, such as 0.2, not {share}.")
