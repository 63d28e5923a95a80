"""`luckybox predict`: a table with the rules' answers beside it."""

import shutil
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from luckybox.cli.destinations import Destination, Force, is_standard_output
from luckybox.cli.options import ReadArgs, with_table_args
from luckybox.cli.output import note, watched


@with_table_args
def predict(
    rules: Annotated[Path, typer.Argument(help="A saved .json rule file, or a .sql file.")],
    table: Annotated[str, typer.Argument(help="A file, or a glob of Parquet files. It needs no target.")],
    table_args: ReadArgs,
    out: Annotated[
        Path | None, typer.Option(help="Write a .csv, .tsv, .jsonl or .parquet file instead of printing CSV.")
    ] = None,
    column: Annotated[str, typer.Option(help="The name of the added column.")] = "prediction",
    reason: Annotated[
        bool, typer.Option("--reason", help="Also add a column that names the box that decided each row.")
    ] = False,
    force: Force = False,
) -> None:
    """Add the rules' answer to each row of a table. It streams, so the table can be of any size."""
    from luckybox.atomic import replacing
    from luckybox.files.predictions import holds_predictions, write_predictions
    from luckybox.rules import Multibox

    if out and not out.suffix and is_standard_output(out):
        out = None
    saved = Destination("--out", out, table, [rules], force) if out else None
    multibox = Multibox.load(rules)
    with table_args.source(table, multibox) as source:
        if saved:
            saved.may_replace(
                "predictions for such a table", lambda path: holds_predictions(path, source, column)
            )
        # Even standard output gets all rows or none, so a dirty cell far down leaves no half result.
        printed = source.scratch / "predictions.csv"
        with replacing(saved.path) if saved else nullcontext(printed) as path, watched(source, "Predicting"):
            notes = write_predictions(multibox, source, path, column, reason)
        for line in notes:
            note(line)
        if not saved:
            with printed.open("rb") as result:
                shutil.copyfileobj(result, sys.stdout.buffer)
            sys.stdout.buffer.flush()
