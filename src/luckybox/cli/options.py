"""The options of every command that reads a table, declared once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from luckybox.cli.output import watched

if TYPE_CHECKING:
    from luckybox.analysis import Request, TableRows
    from luckybox.files.source import Source
    from luckybox.rules import Multibox
    from luckybox.table import Dataset
    from luckybox.table.read_options import ReadOptions

EXAMPLE = "example:"
TABLE_HELP = (
    "A CSV, TSV, Parquet, JSON Lines or xlsx file; "
    "or example:payments, :cancer, :noise, :deliveries or :experiment."
)

TableArgument = Annotated[str | None, typer.Argument(help=TABLE_HELP, show_default=False)]
RequiredTable = Annotated[str, typer.Argument(help=TABLE_HELP)]
RulesArgument = Annotated[Path, typer.Argument(metavar="RULES", help="A saved .json or a .sql file.")]
Delta = Annotated[float, typer.Option(help="The chance that a bound fails.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of words.")]
SealShare = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Keep this share of the rows unseen, such as 0.2.")
]


def _reading(text: str, metavar: str | None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Reading the file")


def _table(text: str, metavar: str | None = "COL", *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="The table")


@dataclass
class ReadArgs:
    sheet: Annotated[str | None, _reading("The sheet of a workbook.", "NAME")] = None
    separator: Annotated[str | None, _reading("What stands between cells, such as ; or tab.", "CHAR")] = None
    encoding: Annotated[str | None, _reading("If not UTF-8: cp1252, utf-16, ...", "NAME")] = None
    header_row: Annotated[int | None, _reading("The row with the column names, from 1.", "N")] = None
    totals: Annotated[str | None, _reading("What to do with a last row of totals.", "drop|keep")] = None
    number_duplicates: Annotated[bool, _reading("Call a second x x_2.", None, "--number-duplicates")] = False
    decimal: Annotated[str | None, _reading("The decimal mark.", ".|,")] = None
    dates: Annotated[str | None, _reading("day-first, month-first, or a format: %y%m%d.", "ORDER")] = None
    unit: Annotated[list[str] | None, _reading("A unit to drop from numbers. Repeatable.", "TEXT")] = None
    missing: Annotated[
        list[str] | None,
        _reading("A cell that means no value: -999, or score=0 in one column. Repeatable.", "[COL=]TEXT"),
    ] = None
    text: Annotated[list[str] | None, _reading("Columns to read as categories. Repeatable.", "COL,...")] = (
        None
    )
    label_case: Annotated[str | None, _reading("For labels that differ only by case.", "merge|keep")] = None

    def source(self, table: str, rules: "Multibox") -> "Source":
        from luckybox.files.source import Source

        return Source(_example_or_path(table), self._options(), rules.origin.reading, quick=False)

    def _options(self) -> "ReadOptions":
        from luckybox.table.read_options import ReadOptions

        given = {each.name: getattr(self, each.name) for each in fields(ReadArgs)}
        return ReadOptions(**{name: value for name, value in given.items() if value is not None})


@dataclass
class TableArgs(ReadArgs):
    target: Annotated[str | None, _table('The column of labels, or an expression: "loss > 1000".')] = None
    group: Annotated[str | None, _table("What rows have in common, such as a customer.")] = None
    time: Annotated[str | None, _table("When each row happened. The latest rows are sealed.")] = None
    weight: Annotated[str | None, _table("How much each row counts, as where good rows were sampled.")] = None
    independent: Annotated[
        bool, _table("Your word that rows which look copied or grouped are not.", None, "--independent")
    ] = False
    leave_out: Annotated[list[str] | None, _table("Columns that no rule may use. Repeatable.", "COL,...")] = (
        None
    )
    sample: Annotated[int | None, _table("Work on this many random rows, and certify on all.", "N")] = None
    drop_seal: Annotated[
        bool, _table("Give up a closed seal, to work on a table that has changed.", None, "--drop-seal")
    ] = False

    def rows(self, table: str | None, rules: "Multibox", learning: bool = True) -> "TableRows":
        """The rows of `table`, or of the built-in example, read as these options and `rules` say."""
        from luckybox.analysis import FileRows, HeldRows

        request = self._request(rules)
        found = _example_or_path(table or EXAMPLE)
        if isinstance(found, str) or self.sample or rules.origin.sample:
            return FileRows(found, request, self._options(), rules, learning, watched)
        return HeldRows.of_example(found, request, rules, learning)

    def _request(self, rules: "Multibox") -> "Request":
        from luckybox.analysis import Request

        return Request(
            self.target,
            self.group,
            self.time,
            self.independent,
            self.leave_out or (),
            self.sample,
            weight=self.weight,
        )


@dataclass
class AmountArgs(TableArgs):
    """For commands whose target may be a number."""

    target: Annotated[
        str | None, _table('A column of numbers or of classes, or an expression: "loss_b - loss_a".')
    ] = None
    between: Annotated[str | None, _table("Two groups to compare, such as arms or periods.")] = None
    count: Annotated[str | None, _table("How many cases a row stands for. The target is their total.")] = None
    amount: Annotated[
        bool, _table("Take the target as a number to average, even if it has few values.", None, "--amount")
    ] = False

    def _request(self, rules: "Multibox") -> "Request":
        # Rules that were begun on classes stay with them.
        unless_said = False if rules.boxes else None
        return replace(
            super()._request(rules),
            as_amount=self.amount or unless_said,
            between=self.between,
            count=self.count,
        )


def _example_or_path(table: str) -> "str | Dataset":
    from luckybox.table.examples import parse_example

    return parse_example(table.removeprefix(EXAMPLE)) if table.startswith(EXAMPLE) else table


def with_table_args(command: Callable[..., None]) -> Callable[..., None]:
    """Let Typer see a command's parameter `table_args` as one option for each field of its class."""
    signature = inspect.signature(command, eval_str=True)
    kind = signature.parameters["table_args"].annotation
    options = sorted(fields(kind), key=lambda each: hasattr(ReadArgs, each.name))
    named = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        each.replace(kind=named) for each in signature.parameters.values() if each.name != "table_args"
    ]
    parameters += [
        inspect.Parameter(each.name, named, default=each.default, annotation=each.type) for each in options
    ]

    @wraps(command)
    def expanded(**arguments: Any) -> None:
        table_args = kind(**{each.name: arguments.pop(each.name) for each in options})
        command(table_args=table_args, **arguments)

    expanded.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded
