"""The options that name a goal."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from luckybox.cli.options import TableArgs
from luckybox.errors import InputError

if TYPE_CHECKING:
    from luckybox.goals import Goal
    from luckybox.table import Dataset, Level


class GoalName(StrEnum):
    accuracy = "accuracy"
    balanced = "balanced"


def _goal(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="The goal", show_default=False)


@dataclass
class GoalArgs(TableArgs):
    """A table, and what to be good at on it."""

    goal: Annotated[GoalName | None, _goal("Unless given: accuracy, or balanced where a class is rare.")] = (
        None
    )
    precision: Annotated[float | None, _goal("The most recall at this precision, such as 0.8.", "SHARE")] = (
        None
    )
    recall: Annotated[
        float | None, _goal("The fewest alerts that find this share, such as 0.95.", "SHARE")
    ] = None
    budget: Annotated[float | None, _goal("The most caught with alerts on this share of rows.", "SHARE")] = (
        None
    )
    value: Annotated[
        str | None, _goal("With --budget: catch the most of this column, such as money.", "COL")
    ] = None
    miss_cost: Annotated[
        str | None, _goal("The most net gain, where a miss costs this: 10, or '0.6 * amount'.", "COST")
    ] = None
    alert_cost: Annotated[
        str | None, _goal("What a false alert costs. Either is 1 unless given.", "COST")
    ] = None
    label: Annotated[str | None, _goal("The class to find; the rarest unless given.", "CLASS")] = None
    coverage: Annotated[float | None, _goal("The lowest error, answering this share of rows.", "SHARE")] = (
        None
    )

    def named_goal(self, data: "Dataset") -> "Goal | None":
        """The goal that the options name, if they name one."""
        from luckybox import goals

        self._check()
        if self.precision is not None:
            return goals.Recall(self.named_label(data), self.precision)
        if self.recall is not None:
            return goals.Precision(self.named_label(data), self.recall)
        if self.miss_cost is not None or self.alert_cost is not None:
            return goals.Costs(self.named_label(data), _cost(self.miss_cost), _cost(self.alert_cost))
        if self.budget is not None:
            return goals.Catch(self.named_label(data), self.budget, self.value)
        if self.coverage is not None:
            return goals.LowestError(self.coverage)
        if self.goal:
            return goals.Accuracy() if self.goal == GoalName.accuracy else goals.BalancedAccuracy()
        return None

    def named_label(self, data: "Dataset") -> "Level":
        outcome = data.outcome
        return outcome.rarest if self.label is None else outcome.classes[outcome.code(self.label)]

    @property
    def goal_options(self) -> list[str]:
        """Those that were given, of the options that each name a goal."""
        cost = "alert_cost" if self.miss_cost is None else "miss_cost"
        names = ("goal", "precision", "recall", "budget", cost, "coverage")
        return [f"--{name.replace('_', '-')}" for name in names if getattr(self, name) is not None]

    def _check(self) -> None:
        if len(self.goal_options) > 1:
            raise InputError(f"{' and '.join(self.goal_options)} each name a goal; give one.")
        if self.value is not None and self.budget is None:
            raise InputError(
                "--value says what to catch within an alert budget; add one, as in --budget 0.01."
            )
        if self.label is not None and self.goal_options in ([], ["--goal"], ["--coverage"]):
            raise InputError(
                "--label names the class to find; add --precision, --recall, --budget or --miss-cost."
            )


def _cost(text: str | None) -> float | str:
    try:
        return 1.0 if text is None else float(text)
    except ValueError:
        return str(text)
