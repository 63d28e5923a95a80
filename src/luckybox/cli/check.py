"""`luckybox check`: certify saved rules on a table."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from luckybox.cli.destinations import Destination, Force, RuleFile, is_report
from luckybox.cli.options import AsJson, Delta, RequiredTable, RulesArgument, TableArgs, with_table_args
from luckybox.cli.output import note, note_rows, print_comparison, print_rules, say
from luckybox.errors import InputError

if TYPE_CHECKING:
    from luckybox.analysis import Analysis
    from luckybox.certificate import Certificate
    from luckybox.report.html import Context
    from luckybox.rules import Multibox

ALARM = 3
"""The exit status when a watched box has fallen below its certified precision."""

Fresh = Annotated[
    bool, typer.Option("--fresh", help="Your word that these rows played no part in making the rules.")
]
Label = Annotated[str | None, typer.Option(metavar="CLASS", help="The class to find, if not the goal's.")]
Value = Annotated[str | None, typer.Option(metavar="COL", help="An amount to catch, such as money.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a reviewer's report.")]
Dialect = Annotated[
    str | None, typer.Option(help="Of the report's SQL: duckdb (the default), postgres, and so on.")
]


@with_table_args
def check(
    rules_file: RulesArgument,
    table: RequiredTable,
    table_args: TableArgs,
    fresh: Fresh = False,
    open_seal: Annotated[
        bool, typer.Option("--open-seal", help="Certify on the sealed rows, once; or show that again.")
    ] = False,
    label: Label = None,
    value: Value = None,
    against: Annotated[
        Path | None, typer.Option(metavar="OLD", help="Also compare with these earlier rules.")
    ] = None,
    report: Report = None,
    dialect: Dialect = None,
    watch: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Add this batch to a running watch; exit with 3 on an alarm."),
    ] = None,
    counts: Annotated[
        bool, typer.Option("--counts", help="TABLE is the result of the query from `export --count-in`.")
    ] = False,
    columns: Annotated[
        int | None, typer.Option(metavar="N", help="With --counts: how many columns the counted table has.")
    ] = None,
    delta: Delta = 0.05,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Certify saved rules on a table: are they real, and how wrong can they be?"""
    from luckybox.analysis import Analysis
    from luckybox.analysis.comparison import compare, goal_for, stacked
    from luckybox.guards import watch as watching
    from luckybox.guards.seal import closed_seal
    from luckybox.guards.shortfall import shortfalls
    from luckybox.rules import Multibox

    if sum(map(bool, (open_seal, counts, watch))) > 1 or (open_seal and (fresh or table_args.drop_seal)):
        raise InputError(
            "Give only one of --open-seal, --counts and --watch; --open-seal takes no --fresh or --drop-seal."
        )
    if counts and (against or value):
        raise InputError("--against and --value need the rows themselves, so they take no --counts.")
    if watch:  # it is added to, and refuses for itself a file that is no watch on these rules
        watch = Destination("--watch", watch, table, [rules_file]).path
    report = report_path(report, dialect, table, [rules_file, watch, against], force)
    stored = RuleFile(rules_file)
    rules, analysis = Multibox.load(rules_file), None
    for_classes = {
        "--watch": watch,
        "--counts": counts,
        "--against": against,
        "--label": label,
        "--value": value,
    }
    if rules.origin.quantity and (given := [name for name, each in for_classes.items() if each]):
        raise InputError(f"{given[0]} is for rules that answer a class; these are segments of an amount.")
    old, goal = Multibox.load(against) if against else None, goal_for([rules], label, value)
    if old is not None and not fresh and closed_seal(old) not in (None, closed_seal(rules)):
        raise InputError(f"{against} keeps rows sealed, which this would show; use `luckybox compare`.")
    if counts:
        certificate = _from_counts(rules.with_origin(goal=goal), table, columns, delta, fresh)
    else:
        read_for = rules if old is None else replace(stacked(old, rules, fresh), origin=rules.origin)
        rows = table_args.rows(table, read_for, learning=False)
        if fresh or watch:
            analysis = Analysis.fresh(rows, rules, delta, "fresh" if fresh else "seen")
        else:
            analysis = Analysis.begin(rows, rules, delta=delta, drop_seal=table_args.drop_seal)
        analysis, certificate = _certified(analysis, goal, open_seal, rules, stored)
        rules = analysis.rules
    has_one_class = not certificate.amount and sum(each.rows > 0 for each in certificate.classes) < 2
    if has_one_class and not (fresh or watch or open_seal):
        raise InputError(
            "The target has only one class here, so nothing can be told from luck. "
            "Check the target, or give --fresh or --watch for a batch of new rows."
        )

    comparison = compare(analysis, old, label, value) if analysis and old is not None else None
    watched = watching.watch(rules, analysis.visible, watch, delta) if watch and analysis else None
    below = shortfalls(rules, certificate)
    more = {"watch": watched.to_dict()} if watched else {}
    more |= {"comparison": comparison.to_dict()} if comparison else {}
    print_rules(rules, certificate, as_json, below_bound=[each.box for each in below], **more)
    for line in () if as_json else [*below, *(watched.lines if watched else ())]:
        say(line)
    if comparison and not as_json:
        say(f"\nAgainst {against}:")
        print_comparison(comparison)
    if report:
        from luckybox.report.html import Context, Earlier

        earlier = (
            Earlier(against.name, old, comparison) if against and old is not None and comparison else None
        )
        context = Context(table, rules_file.name, dialect or "duckdb", earlier=earlier)
        write_report(report, rules, analysis, certificate, context)
    if watched and watched.alarm:
        raise typer.Exit(ALARM)


def _certified(
    analysis: "Analysis", goal: dict[str, Any] | None, open_seal: bool, stored: "Multibox", file: RuleFile
) -> "tuple[Analysis, Certificate]":
    """The rule file learns that its seal is spent before anything is shown. It never learns `goal`."""
    from luckybox.analysis.comparison import aiming

    if open_seal and not analysis.sealed_certificate:
        analysis = aiming(aiming(analysis, goal).open_seal(), analysis.rules.origin.goal)
    elif analysis.sealed_certificate:
        note(
            "This is what the seal said when it was opened."
            if open_seal
            else "--open-seal shows what the seal said."
        )
    seal = analysis.rules.origin.seal
    if stored.origin.seal and seal and seal != stored.origin.seal:
        file.save(analysis.remembered())
    certificate = (open_seal and analysis.sealed_certificate) or aiming(analysis, goal).certify()
    note_rows(analysis)
    return analysis, certificate


def _from_counts(
    rules: "Multibox", path: str, columns: int | None, delta: float, fresh: bool
) -> "Certificate":
    from luckybox.certificate.counts import COLUMNS_IF_UNKNOWN, certify_from_counts, columns_on_offer

    if not fresh and columns_on_offer(rules, columns) == COLUMNS_IF_UNKNOWN:
        note(
            "Counts do not show how many columns there were to choose from; --columns N tightens the bounds."
        )
    return certify_from_counts(
        rules, path, n_columns=columns, delta=delta, basis="fresh" if fresh else "seen"
    )


def report_path(
    report: Path | None, dialect: str | None, table: str, inputs: list[Path | None], force: bool
) -> Path | None:
    """Where a report may be written. Mistakes show before any work is done, or any seal is opened."""
    from luckybox.rules.sql.dialects import get_dialect

    if report is None:
        if dialect:
            raise InputError("--dialect is for the SQL in a report; add --report FILE.html.")
        return None
    get_dialect(dialect or "duckdb")
    page = Destination("--report", report, table, inputs, force)
    page.may_replace("a report", is_report)
    return page.path


def write_report(
    path: Path, rules: "Multibox", analysis: "Analysis | None", certificate: "Certificate", context: "Context"
) -> None:
    from luckybox.atomic import write_text
    from luckybox.report.html import render_report

    data, context = (
        (analysis.visible, context.completed(analysis, certificate)) if analysis else (None, context)
    )
    write_text(path, render_report(rules, data, certificate, context))
    note(f"Wrote {path}.")
