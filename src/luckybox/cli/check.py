"""`luckybox check`: certify saved rules on a table."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from luckybox.cli.output import AsJson, Delta, check_destination, note, print_rules, say
from luckybox.cli.table_args import TABLE_HELP, TableArgs, with_table_args
from luckybox.errors import InputError

if TYPE_CHECKING:
    from luckybox.certificate import Certificate
    from luckybox.rules import Multibox
    from luckybox.table import Dataset

ALARM = 3
"""The exit status when a watched box has fallen below its certified precision."""


@with_table_args
def check(
    rules_file: Annotated[Path, typer.Argument(metavar="RULES", help="A saved .json or a .sql file.")],
    table: Annotated[str, typer.Argument(help=TABLE_HELP)],
    table_args: TableArgs,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Your word that these rows played no part in making the rules.")
    ] = False,
    open_seal: Annotated[
        bool, typer.Option("--open-seal", help="Certify on the sealed rows, once. The rule file records it.")
    ] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a reviewer's report.")
    ] = None,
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
) -> None:
    """Certify saved rules on a table: are they real, and how wrong can they be?"""
    from luckybox.guards import seal, watch
    from luckybox.guards.shortfall import shortfalls
    from luckybox.rules import Multibox

    if open_seal + counts + bool(watch) > 1 or (open_seal and fresh):
        raise InputError(
            "Give only one of --open-seal, --counts and --watch, and no --fresh with --open-seal."
        )
    check_destination("--report", report, (".html", ".htm"), inputs=[rules_file, table, watch])
    rules = Multibox.load(rules_file)
    data = (
        table_args.dataset(table, rules, learning=False)
        if (report or watch or open_seal) and not counts
        else None
    )
    if counts:
        certificate = _from_counts(rules, table, columns, delta, fresh)
    elif data and open_seal:
        opened, certificate = seal.open_seal(rules, data, delta)
        opened.save(rules_file)
    else:
        certificate, data = table_args.certify(table, rules, delta, fresh=fresh, data=data)
        data = data and _unsealed(rules, data, rules_file, is_new=fresh or bool(watch))
    if not (fresh or watch or open_seal) and sum(each.rows > 0 for each in certificate.classes) < 2:
        raise InputError(
            "The target has only one class here, so nothing can be told from luck. "
            "Check the target, or give --fresh or --watch for a batch of new rows."
        )

    watched = watch.watch(rules, data, watch, delta) if watch and data else None
    below = shortfalls(rules, certificate)
    more = {"watch": watched.to_dict()} if watched else {}
    print_rules(rules, certificate, as_json, below_bound=[each.box for each in below], **more)
    for line in () if as_json else [*below, *(watched.lines if watched else ())]:
        say(line)
    if report:
        _write_report(report, rules, data, certificate)
    if watched and watched.alarm:
        raise typer.Exit(ALARM)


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


def _unsealed(rules: "Multibox", data: "Dataset", path: Path, is_new: bool) -> "Dataset":
    from luckybox.guards import seal

    seen = seal.visible(rules, data)
    if seen is not data:
        note(f"{data.n_rows - seen.n_rows:,} rows are sealed; --open-seal certifies on them, once.")
    elif not is_new and rules.origin.seal and not rules.origin.seal.opened:
        seal.begin(rules, data).save(path)
        note(
            "This is not the table that was sealed, yet may hold its rows, so from now on they count as seen."
        )
    return seen


def _write_report(path: Path, rules: "Multibox", data: "Dataset | None", certificate: "Certificate") -> None:
    from luckybox.atomic import write_text
    from luckybox.report.html import render_report

    write_text(path, render_report(rules, data, certificate))
    note(f"Wrote {path}.")
