"""The options that settle what a file leaves open, and the bar that shows it being read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from threading import Event, Thread
from typing import TYPE_CHECKING, Annotated, Any

import typer

from luckybox.cli.output import progress

if TYPE_CHECKING:
    from luckybox.files.source import Source

EXAMPLE = "example:"


def _option(text: str, metavar: str | None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Reading the file")


@dataclass
class ReadArgs:
    sheet: Annotated[str | None, _option("The sheet of a workbook.", "NAME")] = None
    separator: Annotated[str | None, _option("What stands between cells, such as ; or tab.", "CHAR")] = None
    encoding: Annotated[str | None, _option("If not UTF-8: cp1252, utf-16, ...", "NAME")] = None
    header_row: Annotated[int | None, _option("The row with the column names, from 1.", "N")] = None
    totals: Annotated[str | None, _option("What to do with a last row of totals.", "drop|keep")] = None
    number_duplicates: Annotated[bool, _option("Call a second x x_2.", None, "--number-duplicates")] = False
    decimal: Annotated[str | None, _option("The decimal mark.", ".|,")] = None
    dates: Annotated[str | None, _option("day-first, month-first, or a format: %y%m%d.", "ORDER")] = None
    unit: Annotated[list[str] | None, _option("A unit to drop from numbers. Repeatable.", "TEXT")] = None
    missing: Annotated[list[str] | None, _option("A cell that means no value. Repeatable.", "TEXT")] = None
    text: Annotated[list[str] | None, _option("A column to read as categories. Repeatable.", "COL")] = None
    label_case: Annotated[str | None, _option("For labels that differ only by case.", "merge|keep")] = None

    def source(self, table: str) -> "Source":
        from luckybox.files.source import Source
        from luckybox.table.examples import parse_example
        from luckybox.table.read_options import ReadOptions

        given = {each.name: getattr(self, each.name) for each in fields(ReadArgs)}
        options = ReadOptions(**{name: value for name, value in given.items() if value is not None})
        return Source(
            parse_example(table.removeprefix(EXAMPLE)) if table.startswith(EXAMPLE) else table, options
        )


@contextmanager
def watched(source: "Source", description: str) -> Iterator[None]:
    """A bar that follows whichever query DuckDB is running on `source`, once half a second has passed."""
    done = Event()
    source.database.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")

    def follow() -> None:
        if not done.wait(0.5):
            with progress(description) as report:
                while not done.wait(0.1):
                    report(max(0.0, source.database.query_progress() / 100))

    follower = Thread(target=follow)
    follower.start()
    try:
        yield
    finally:
        done.set()
        follower.join()
