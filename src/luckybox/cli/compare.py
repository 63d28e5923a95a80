"""`luckybox compare`: two lists on the same rows."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from luckybox.cli.check import Dialect, Fresh, Label, Report, Value, report_path, write_report
from luckybox.cli.destinations import Force
from luckybox.cli.options import AsJson, Delta, RequiredTable, TableArgs, with_table_args
from luckybox.cli.output import note_rows, print_comparison, print_json
from luckybox.errors import InputError


@with_table_args
def compare(
    old_file: Annotated[
        Path, typer.Argument(metavar="OLD", help="The rules in use: a .json or a .sql file.")
    ],
    new_file: Annotated[Path, typer.Argument(metavar="NEW", help="The rules that would replace them.")],
    table: RequiredTable,
    table_args: TableArgs,
    label: Label = None,
    value: Value = None,
    fresh: Fresh = False,
    report: Report = None,
    dialect: Dialect = None,
    delta: Delta = 0.05,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Compare two lists: which rows change answer, and is the new one really better?"""
    from luckybox.analysis.comparison import aiming, compare_in, goal_for, of_both, stacked
    from luckybox.rules import Multibox

    if table_args.drop_seal:
        raise InputError(
            "A comparison changes no rule file; give a seal up with `luckybox check --drop-seal`."
        )
    report = report_path(report, dialect, table, [old_file, new_file], force)
    old, new = Multibox.load(old_file), Multibox.load(new_file)
    rows = table_args.rows(table, stacked(old, new, fresh), learning=False)
    both = of_both(rows, old, new, delta, fresh)
    comparison = compare_in(both, old, new, label, value)
    note_rows(both)
    if as_json:
        print_json(comparison.to_dict())
    else:
        print_comparison(comparison)
    if report:
        from luckybox.report.html import Context, Earlier

        # Either list's seal hides its rows from the whole report.
        origin = replace(
            both.rules.origin, goal=new.origin.goal, promise=new.origin.promise, found=new.origin.found
        )
        analysis = replace(both, rules=replace(rows.matched(new), origin=origin))
        certificate = aiming(analysis, goal_for([new, old], label, value)).certify()
        context = Context(
            table, new_file.name, dialect or "duckdb", earlier=Earlier(old_file.name, old, comparison)
        )
        write_report(report, analysis.rules, analysis, certificate, context)
