"""`luckybox compare`: two lists on the same rows."""

from pathlib import Path
from typing import Annotated

import typer

from luckybox.cli.check import Fresh, Label, Value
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
    delta: Delta = 0.05,
    as_json: AsJson = False,
) -> None:
    """Compare two lists: which rows change answer, and is the new one really better?"""
    from luckybox.analysis.comparison import compare_in, of_both, stacked
    from luckybox.rules import Multibox

    if table_args.drop_seal:
        raise InputError(
            "A comparison changes no rule file; give a seal up with `luckybox check --drop-seal`."
        )
    old, new = Multibox.load(old_file), Multibox.load(new_file)
    rows = table_args.rows(table, stacked(old, new, fresh), learning=False)
    both = of_both(rows, old, new, delta, fresh)
    comparison = compare_in(both, old, new, label, value)
    note_rows(both)
    if as_json:
        print_json(comparison.to_dict())
    else:
        print_comparison(comparison)
