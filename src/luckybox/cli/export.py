"""`luckybox export`: rules as code, or the query that counts their hits in a warehouse."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from luckybox.cli.output import plain
from luckybox.errors import InputError

_COUNTING = "Count query"


class Language(StrEnum):
    sql = "sql"
    polars = "polars"
    pandas = "pandas"


def export(
    rules: Annotated[Path, typer.Argument(help="A saved .json rule file or a .sql file.")],
    to: Annotated[Language, typer.Option(help="The language to write.")] = Language.sql,
    dialect: Annotated[
        str | None,
        typer.Option(help="duckdb (the default), sqlite, postgres, mysql, spark, bigquery or snowflake."),
    ] = None,
    count_in: Annotated[
        str | None,
        typer.Option(
            metavar="TABLE",
            help="Print a query that counts hits in TABLE, written as it would follow FROM. "
            "`luckybox check RULES RESULT --counts` certifies from its result.",
            rich_help_panel=_COUNTING,
        ),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(help="The column or condition that gives the labels.", rich_help_panel=_COUNTING),
    ] = None,
    group: Annotated[
        str | None,
        typer.Option(help="Count the rows of each value of this column apart.", rich_help_panel=_COUNTING),
    ] = None,
    earnings: Annotated[
        bool,
        typer.Option(
            "--earnings", help="Also count what each box earns: a longer query.", rich_help_panel=_COUNTING
        ),
    ] = False,
) -> None:
    """Print rules as SQL, Polars or pandas that picks exactly the same rows."""
    from luckybox.rules import Multibox
    from luckybox.rules.count_query import count_query, label_sql
    from luckybox.rules.python.dataframes import pandas_source, polars_source

    if to != Language.sql and (dialect or count_in):
        raise InputError(f"--dialect and --count-in are for SQL; leave them out with --to {to}.")
    if not count_in and (target or group or earnings):
        raise InputError("--target, --group and --earnings shape the count query; add --count-in TABLE.")
    multibox, dialect = Multibox.load(rules), dialect or "duckdb"
    if count_in and multibox.origin.quantity:
        raise InputError("Segments cannot be counted in a warehouse; check them on a file of any size.")
    if count_in:
        if not (target := target or multibox.origin.target):
            raise InputError("These rules do not say which column holds the labels; name it with --target.")
        label = label_sql(target, dialect, target == multibox.origin.target, multibox.origin.reading)
        group = group or multibox.origin.group
        code = count_query(multibox, count_in, label, dialect, group=group, runner_up=earnings)
    elif to == Language.sql:
        code = multibox.to_sql(dialect)
    else:
        code = (polars_source if to == Language.polars else pandas_source)(multibox)
    # A name may hold a control character: a terminal must not obey it, and a file must keep it.
    print(plain(code) if sys.stdout.isatty() else code)
