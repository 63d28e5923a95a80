"""The options of the commands that search, declared once."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from luckybox.cli.output import note
from luckybox.cli.table_args import TableArgs
from luckybox.errors import InputError

if TYPE_CHECKING:
    from luckybox.search import Goal
    from luckybox.table import Dataset, Level

Jobs = Annotated[
    int | None, typer.Option(metavar="N", help="Threads; every core unless given.", show_default=False)
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same rules.")]
MaxConditions = Annotated[int, typer.Option(min=0, help="The most edges, listed values and missing tests.")]
RulesArgument = Annotated[Path, typer.Argument(metavar="RULES", help="A saved .json or a .sql file.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Save the rules here.", show_default=False)]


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
    budget: Annotated[float | None, _goal("The most caught with alerts on this share of rows.", "SHARE")] = (
        None
    )
    value: Annotated[
        str | None, _goal("With --budget: catch the most of this column, such as money.", "COL")
    ] = None
    label: Annotated[str | None, _goal("The class to find; the rarest unless given.", "CLASS")] = None
    coverage: Annotated[float | None, _goal("The lowest error, answering this share of rows.", "SHARE")] = (
        None
    )

    def choose_goal(self, data: "Dataset") -> "Goal":
        """The goal that the options name, or else the one that suits `data`. A note says which."""
        from luckybox import search

        self._check()
        why = ""
        goal: Goal
        if self.precision is not None:
            goal = search.Recall(self.choose_label(data), self.precision)
        elif self.budget is not None:
            goal = search.Catch(self.choose_label(data), self.budget, self.value)
        elif self.coverage is not None:
            goal = search.LowestError(self.coverage)
        elif self.goal:
            goal = search.Accuracy() if self.goal == GoalName.accuracy else search.BalancedAccuracy()
        else:
            goal, why = search.default_goal(data)
        note(f"{why} For another, use --goal, --precision or --budget." if why else f"The goal is {goal}.")
        return goal

    def choose_label(self, data: "Dataset") -> "Level":

        return (
            data.outcome.rarest if self.label is None else data.labels.levels[data.outcome.code(self.label)]
        )

    @property
    def goal_options(self) -> list[str]:
        """Those that were given, of the options that each name a goal."""
        return [
            f"--{name}"
            for name in ("goal", "precision", "budget", "coverage")
            if getattr(self, name) is not None
        ]

    def _check(self) -> None:
        if len(self.goal_options) > 1:
            raise InputError(f"{' and '.join(self.goal_options)} each name a goal; give one.")
        if self.value is not None and self.budget is None:
            raise InputError(
                "--value says what to catch within an alert budget; add one, as in --budget 0.01."
            )
        if self.label is not None and self.precision is None and self.budget is None:
            raise InputError("--label names the class to find; add --precision or --budget.")
