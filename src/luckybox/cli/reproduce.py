"""`luckybox reproduce`: the imagination-sampling chapter's simulated experiment and figures."""

from pathlib import Path
from typing import Annotated

import typer

from luckybox.cli.output import note, progress
from luckybox.cli.study import print_findings


def reproduce(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the figures and findings.")],
    seeds: Annotated[int, typer.Option(min=1, help="How many random targets to learn.")] = 200,
    first_seed: Annotated[int, typer.Option(min=0, help="The figures show this one.")] = 0,
    nested: Annotated[
        bool, typer.Option("--nested", help="Grow one sample, instead of drawing each afresh.")
    ] = False,
) -> None:
    """Rerun the simulated experiment of Holloway's "Imagination Sampling", and draw its figures."""
    from luckybox.study.reproduce import reproduce

    with progress("Learning tilted rectangles") as advance:
        findings = reproduce(out, range(first_seed, first_seed + seeds), nested, advance)
    print_findings(*findings)
    note(f"\nWrote the figures to {out}. Open {out / 'index.html'} to see them all.")
