"""`luckybox reproduce`: Holloway's simulated experiment and figures."""

from pathlib import Path
from typing import Annotated

import typer

from luckybox.cli.destinations import Destination, Force, is_report
from luckybox.cli.output import note, progress
from luckybox.cli.study import print_findings


def reproduce(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the figures and findings.")],
    seeds: Annotated[int, typer.Option(min=1, help="How many random targets to learn.")] = 200,
    first_seed: Annotated[int, typer.Option(min=0, help="The figures show this one.")] = 0,
    nested: Annotated[
        bool, typer.Option("--nested", help="Grow one sample, instead of drawing each afresh.")
    ] = False,
    force: Force = False,
) -> None:
    """Rerun the simulated experiment of Holloway's "Imagination Sampling", and draw its figures."""
    from luckybox.study.reproduce import FIGURES, is_results, reproduce
    from luckybox.study.store import make_folder

    out = out.expanduser()
    make_folder(out)
    results = out / "results.json"
    # A picture is known by the results beside it.
    earlier = results.is_file() and is_results(results)
    for name in (results.name, *(f"{figure}.png" for figure in FIGURES)):
        Destination("--out", out / name, force=force).may_replace("an earlier result", lambda _: earlier)
    Destination("--out", out / "index.html", force=force).may_replace("a report", is_report)
    with progress("Learning tilted rectangles") as advance:
        findings = reproduce(out, range(first_seed, first_seed + seeds), nested, advance)
    print_findings(*findings)
    note(f"\nWrote the figures to {out}. Open {out / 'index.html'} to see them all.")
