"""`luckybox predict`: a table with the rules' answers beside it."""

import shutil
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from luckybox.cli.options import ReadArgs, with_table_args
from luckybox.cli.output import note, watched
from luckybox.errors import InputError


@with_table_args
def predict(
    rules: Annotated[Path, typer.Argument(help="A saved .json rule file, or a .sql file.")],
    table: Annotated[str, typer.Argument(help="A file, or a glob of Parquet files. It needs no target.")],
    table_args: ReadArgs,
    out: Annotated[
        Path | None, typer.Option(help="Write a .csv, .tsv, .jsonl or .parquet file instead of printing CSV.")
    ] = None,
    column: Annotated[str, typer.Option(help="The name of the added column.")] = "prediction",
) -> None:
    """Add the rules' answer to each row of a table. It streams, so the table can be of any size."""
    from luckybox.atomic import replacing
    from luckybox.files.predictions import write_predictions
    from luckybox.rules import Multibox

    if out and out.resolve() in (rules.resolve(), Path(table).resolve()):
        raise InputError(f"--out would overwrite {out}, which this command reads; name another file.")
    multibox = Multibox.load(rules)
    with table_args.source(table, multibox) as source:
        # Even standard output gets all rows or none, so a dirty cell far down leaves no half result.
        printed = source.scratch / "predictions.csv"
        with replacing(out) if out else nullcontext(printed) as path, watched(source, "Predicting"):
            notes = write_predictions(multibox, source, path, column)
        for line in notes:
            note(line)
        if not out:
            with printed.open("rb") as result:
                shutil.copyfileobj(result, sys.stdout.buffer)
            sys.stdout.buffer.flush()
