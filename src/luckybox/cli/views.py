"""`luckybox views`: which pairs of columns to look at."""

from pathlib import Path
from typing import Annotated

import typer

from luckybox.cli.output import AsJson, note, print_json, print_table, say
from luckybox.cli.search_args import Jobs
from luckybox.cli.table_args import TableArgs, TableArgument, with_table_args

_SHOWN = 10


@with_table_args
def views(
    table_args: TableArgs,
    table: TableArgument = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="Find rectangles for this class only.", show_default=False),
    ] = None,
    missed_by: Annotated[
        Path | None, typer.Option(metavar="RULES", help="Count only the rows in none of these boxes.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help=f"How many to list: {_SHOWN}, or all with --json.")
    ] = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Rank every pair of columns by the best rectangle that can be drawn on it."""
    from luckybox import search
    from luckybox.cli.searching import Session, searching

    session = Session(table, table_args, missed_by)
    top = top or (None if as_json else _SHOWN)
    if label is None and session.visible.outcome.has_rare_class:
        note(
            f"{session.visible.outcome.rarest!r} is rare, so the commonest class is skipped; see --label."
        )
    with searching("Ranking") as progress:
        ranked = search.rank_views(
            session.visible, label=label, missed_by=session.rules, top=top, n_jobs=jobs, progress=progress
        )
    if as_json:
        print_json([{"x": view.x, "y": view.y, "score": view.score, "box": str(view.box)} for view in ranked])
        return
    rows = [(view.x, view.y, f"{view.score:.3f}", view.box if view.score else "") for view in ranked]
    print_table(["x", "y", "Score", "Best rectangle"], rows, right=["Score"])
    say("\nThe score is the share of its class that the rectangle holds, less the share of the other rows.")
