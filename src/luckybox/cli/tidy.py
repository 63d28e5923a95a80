"""`luckybox tidy`: the same rules with rounder edges, fewer conditions and a better certificate."""

from typing import Annotated

import typer

from luckybox.cli.output import AsJson, Delta, say
from luckybox.cli.search_args import Out, RulesArgument
from luckybox.cli.table_args import TABLE_HELP, TableArgs, with_table_args
from luckybox.errors import InputError


@with_table_args
def tidy(
    rules_file: RulesArgument,
    table: Annotated[str, typer.Argument(help=TABLE_HELP)],
    table_args: TableArgs,
    lock: Annotated[
        list[int] | None, typer.Option(metavar="N", help="The number of a box to leave as it is. Repeatable.")
    ] = None,
    out: Out = None,
    delta: Delta = 0.05,
    as_json: AsJson = False,
) -> None:
    """Nudge edges and drop idle conditions, for the best certificate."""
    from luckybox import search
    from luckybox.cli.searching import Session, searching
    from luckybox.words import counted, percent_up

    session = Session(table, table_args, rules_file, out)
    rules = session.rules
    for number in lock or ():
        if not 1 <= number <= len(rules.boxes):
            boxes = counted(len(rules.boxes), "box", "boxes")
            raise InputError(f"There is no box {number} to lock; the rules have {boxes}.")
    before = session.certify(rules, delta)
    with searching("Tidying") as progress:
        tidied = search.tidy(session.visible, rules, [number - 1 for number in lock or ()], delta, progress)
    if not as_json:
        size, bound = counted(rules.n_conditions, "condition"), percent_up(before.error_upper)
        was = f"Before: {size}, {before.bits:.0f} bits, and wrong on at most {bound} of new rows. Now:"
        say(f"{was if tidied != rules else 'No nudge or cut improves the certificate.'}\n")
    earlier = {"n_conditions": rules.n_conditions, "bits": before.bits, "error_upper": before.error_upper}
    session.conclude(tidied, delta, as_json, before=earlier)
