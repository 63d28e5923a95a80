"""What a certificate claims, and how the chance of being wrong is shared among the claims."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import log2
from typing import Any, Literal

import numpy as np

from luckybox.certificate.code import decimal_bits
from luckybox.certificate.placement import regions
from luckybox.certificate.tally import Ratio, Tally
from luckybox.rules import Multibox
from luckybox.table import Level
from luckybox.table.outcome import WEIGHT
from luckybox.table.worth import Amount, cost_bits, source_bits

LIST, DEFAULT = "list", "default"
WHOLE_LIST, NO_LIST = -1, -2
GAIN = "(net gain)"
"""The amount that an alert on a row gains under costs."""

Topic = Literal["error", "boxes", "alerts", "classes"]
Budget = Mapping[Topic, float]
"""The share of delta for the claims on each topic. "alerts" has the coverage and all about the focus."""

# Seen rows have two descriptions, whose budgets sum to 1. Fresh rows have one. So all claims hold at once.
PLAIN: Budget = {"error": 0.125, "boxes": 0.125, "alerts": 0.02, "classes": 0.01}
RESERVE: Budget = {"error": 0.6, "boxes": 0.08, "alerts": 0.015, "classes": 0.025}
RESERVE_FOR_ALERTS: Budget = {"error": 0.04, "boxes": 0.1, "alerts": 0.56, "classes": 0.02}
FRESH: Budget = {"error": 0.5, "boxes": 0.25, "alerts": 0.125, "classes": 0.125}
FRESH_FOR_ALERTS: Budget = {"error": 0.1, "boxes": 0.2, "alerts": 0.65, "classes": 0.05}
# Where the outcome is an amount, "error" has the figure for the whole table.
PLAIN_FOR_AMOUNTS: Budget = {"error": 0.05, "boxes": 0.3}
RESERVE_FOR_AMOUNTS: Budget = {"error": 0.0, "boxes": 0.65}
FRESH_FOR_AMOUNTS: Budget = {"error": 0.2, "boxes": 0.8}


@dataclass(frozen=True)
class Claim:
    """A figure seen on the rows that its bounds rest on, and those bounds on new rows.

    Attributes
    ----------
    scope : str
        What it is about: "list", "box 1", "default" or "class fraud".
    measure : str
        Such as "error", "coverage", "precision", "recall", "alerts", "value caught", "mean" or "difference".
    observed, lower, upper : float or None
        Each is None where there is none.
    """

    scope: str
    measure: str
    observed: float | None
    lower: float | None = None
    upper: float | None = None


@dataclass(frozen=True)
class Focus:
    """The class that a list is meant to find, and the amount of it that matters, if any."""

    label: Level
    value: str | None = None
    is_goal: bool = False
    """Whether the goal names it. Otherwise it is the one label that all the boxes give."""
    cap: float | None = None
    """A round amount at which `value` is also counted, since a few huge rows loosen any bound on it."""
    miss: float | str | None = None
    alert: float | str | None = None
    """What a miss and a false alert cost."""

    @staticmethod
    def of(rules: Multibox, goal: Mapping[str, Any] | None) -> "Focus | None":
        if goal and "label" in goal:
            return Focus(goal["label"], goal.get("value"), True, *map(goal.get, ("cap", "miss", "alert")))
        labels = {box.label for box in rules.boxes}
        return Focus(labels.pop()) if len(labels) == 1 and rules.default not in labels else None

    @property
    def amounts(self) -> tuple[Amount, ...]:
        """Those to sum: the value, then its capped form and the rows above the cap; or the costs."""
        if self.value and self.cap:
            return Amount(self.value), Amount(self.value, self.cap), Amount(self.value, self.cap, True)
        sources = dict.fromkeys([self.value, self.miss, self.alert])
        return tuple(Amount(each) for each in sources if isinstance(each, str))

    def bits(self, n_classes: int, n_columns: int) -> float:
        """For having been chosen after looking. Half of the weight goes to the focus that is no choice."""
        if not self.is_goal:
            return 1.0
        if self.miss is not None and self.alert is not None:
            return 3 + log2(n_classes) + cost_bits(self.miss, n_columns) + cost_bits(self.alert, n_columns)
        if self.value:
            cap_bits = 1 + (decimal_bits(self.cap) if self.cap else 0.0)
            return 3 + log2(n_classes) + source_bits(self.value, n_columns) + cap_bits
        return 2 + log2(n_classes)


@dataclass(frozen=True, eq=False)
class Question:
    """A claim before it is counted."""

    scope: str
    measure: str
    ratio: Ratio
    side: Literal["lower", "upper", "both", "neither"]
    topic: Topic
    share: float = 1.0
    """Of its topic's budget."""
    payer: int = WHOLE_LIST
    """The region whose price it bears; or the box, where it is about all the rows inside."""
    limits: tuple[float, float] = (0.0, 1.0)
    """On the ratio in any one row."""
    is_on_focus: bool = False
    known: float | None = None
    """Its value, where that follows from the list alone."""
    minus: Ratio | None = None
    """Where set, the claim is about `ratio` less this."""

    def observed(self, tally: Tally) -> float | None:
        value, taken = tally.observed(self.ratio), tally.observed(self.minus) if self.minus else 0.0
        return None if value is None or taken is None else value - taken


def budget(description: Literal["plain", "reserve", "fresh"], tally: Tally, focus: Focus | None) -> Budget:
    """`focus` is the one that is part of the description."""
    if tally.outcome.target is not None:
        budgets = PLAIN_FOR_AMOUNTS, RESERVE_FOR_AMOUNTS, FRESH_FOR_AMOUNTS
    elif focus and focus.is_goal:
        budgets = PLAIN, RESERVE_FOR_ALERTS, FRESH_FOR_ALERTS
    else:
        budgets = PLAIN, RESERVE, FRESH
    return budgets[("plain", "reserve", "fresh").index(description)]


def box_scope(index: int) -> str:
    return f"box {index + 1}"


def class_scope(label: Level) -> str:
    return f"class {label}"


def questions(rules: Multibox, tally: Tally, focus: Focus | None) -> Iterator[Question]:
    """All that a certificate asks about `rules`."""
    answers, n_classes = tally.answers(rules), len(tally.classes)
    parts, right = regions(range(len(answers))), answers[:, None] == np.arange(n_classes)
    answered, everything = np.broadcast_to(answers[:, None] >= 0, right.shape), np.ones_like(right)
    yield Question(LIST, "error", Ratio(parts, answered & ~right, answered), "upper", "error")

    # Whether there is a default is part of any description, so the shares may depend on it.
    for_coverage = 0.5 if rules.default is None else 0.0
    known = None if rules.default is None else 1.0
    yield Question(
        LIST, "coverage", Ratio(parts, answered, everything), "lower", "alerts", for_coverage, known=known
    )
    if focus:
        asked = list(_on_focus(rules, tally, focus))
        total = sum(each.share for each in asked)
        for each in asked:
            yield replace(each, share=(1 - for_coverage) * each.share / total)

    # The regions share their topic's budget through their prices.
    for region in np.flatnonzero(answers >= 0).tolist():
        scope = box_scope(region) if region < len(rules.boxes) else DEFAULT
        ratio = Ratio(parts[region : region + 1], right[region : region + 1], everything[:1])
        yield Question(scope, "precision", ratio, "lower", "boxes", payer=region)

    for code, label in enumerate(tally.classes):
        of_class = np.broadcast_to(np.arange(n_classes) == code, right.shape)
        yield Question(
            class_scope(label),
            "recall",
            Ratio(parts, right & of_class, of_class),
            "lower",
            "classes",
            1 / n_classes,
        )


def _on_focus(rules: Multibox, tally: Tally, focus: Focus) -> Iterator[Question]:
    """Their shares are relative, and the figure that the goal is about has the largest."""
    parts, shape = regions(range(len(rules.answers))), tally.counts.shape
    alerts = np.broadcast_to(np.array([answer == focus.label for answer in rules.answers])[:, None], shape)
    sought = np.broadcast_to(np.array([label == focus.label for label in tally.classes]), shape)
    caught, everything = alerts & sought, np.ones(shape, dtype=np.bool_)
    ask = partial(Question, LIST, side="lower", topic="alerts", is_on_focus=True)
    yield ask("alerts", Ratio(parts, alerts, everything), side="upper")
    yield ask("precision", Ratio(parts, caught, alerts))
    yield ask("recall", Ratio(parts, caught, sought))
    if value := focus.value:
        yield ask("value caught", Ratio(parts, caught, sought, value, value, adds_up=True), share=4)
        per_row = Ratio(parts, caught, everything, value, WEIGHT, adds_up=True)
        yield ask("value caught per row", per_row, limits=(0.0, tally.outcome.limits(value)[1]))
    if value and focus.cap:
        capped, above = (each.name for each in focus.amounts[1:])
        yield ask("capped value caught", Ratio(parts, caught, sought, capped, capped, adds_up=True), share=2)
        yield ask("above cap", Ratio(parts, sought, sought, above, adds_up=True), side="neither", share=0)
    if focus.miss is not None:
        least, most = tally.outcome.limits(GAIN)
        # A constant cost is a floor whether or not any row here bears it.
        floor = min(least, 0.0) if isinstance(focus.alert, str) else -float(focus.alert or 0)
        gained = Ratio(parts, alerts, everything, GAIN, WEIGHT, adds_up=True)
        yield ask("net gain per row", gained, share=4, limits=(floor, max(most, 0.0)))
