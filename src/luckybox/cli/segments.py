"""`luckybox segments`: where a number is high, and where two groups differ."""

from dataclasses import replace
from typing import Annotated

import typer

from luckybox.cli.destinations import Force, RulesOut
from luckybox.cli.options import AmountArgs, AsJson, Delta, SealShare, TableArgument, with_table_args
from luckybox.cli.output import note, print_json, progress, say
from luckybox.cli.searching import Derive, Jobs, Out, Reserved, Seed, begin, reserve_share


@with_table_args
def segments(
    table_args: AmountArgs,
    table: TableArgument = None,
    low: Annotated[bool, typer.Option("--low", help="Look for where the value is low.")] = False,
    top: Annotated[int, typer.Option(min=1, max=50, metavar="N", help="The most segments.")] = 5,
    max_conditions: Annotated[
        int, typer.Option(min=1, max=50, help="The most edges, listed values and missing tests in each.")
    ] = 3,
    out: Out = None,
    force: Force = False,
    seal: SealShare = None,
    reserve: Reserved = None,
    seed: Seed = 0,
    derive: Derive = None,
    jobs: Jobs = None,
    delta: Delta = 0.05,
    as_json: AsJson = False,
) -> None:
    """Find where a number is high, or where two groups differ, and say whether that is real or luck."""
    from luckybox.analysis.segments import Segments, find

    table = table or "example:deliveries"
    saved = RulesOut(out, table, None, force) if out else None
    analysis = begin(table, replace(table_args, amount=True), None, saved, delta, seal).deriving(derive)
    with progress("Searching") as report:
        found = find(
            analysis, low, top, max_conditions, reserve_share(reserve), seed, n_jobs=jobs, progress=report
        )
    certificate = found.certify()
    for line in found.remarks:
        note(line)
    if saved:
        saved.save(found.remembered(certificate))
        note(f"Saved to {saved.path}.")
    result = Segments(found.rules, certificate)
    if as_json:
        print_json(result.to_dict())
    else:
        say(result)
