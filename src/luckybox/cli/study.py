"""`luckybox study`: run the imagination-sampling experiment on a table."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from luckybox.cli.destinations import Destination, Force, is_report
from luckybox.cli.options import AsJson, TableArgs, with_table_args
from luckybox.cli.output import note, note_rows, print_json, print_table, say
from luckybox.errors import InputError

if TYPE_CHECKING:
    from luckybox.study.store import Store
    from luckybox.study.wording import Section

study = typer.Typer(help="Let people and algorithms compete at drawing boxes.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")]


def _sampling(text: str, default: str | bool = True, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, help=text, show_default=default, rich_help_panel="Samples")


def _algorithm(text: str, default: str | bool = True, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, help=text, show_default=default, rich_help_panel="Algorithms")


@study.command()
@with_table_args
def new(
    folder: Folder,
    table: Annotated[
        str, typer.Option(help="The table to draw rows from. The study keeps its own copy of them.")
    ],
    table_args: TableArgs,
    pairs: Annotated[int | None, _sampling("How many pairs of columns.", "39, or all there are")] = None,
    column: Annotated[
        list[str] | None, _sampling("Pair only these columns; repeat it.", "every number")
    ] = None,
    sizes: Annotated[str | None, _sampling("Nested sample sizes.", "100,150,...,500")] = None,
    validation: Annotated[int | None, _sampling("Rows for E_test.", "500")] = None,
    out_of_sample: Annotated[int | None, _sampling("Rows for E_out.", "1000")] = None,
    complete_only: Annotated[
        bool, _sampling("Draw among complete rows, so that none is dropped.", False, "--complete-only")
    ] = False,
    equalise: Annotated[bool, _sampling("Thin the commoner class to match the other.")] = True,
    preprocess: Annotated[
        str | None, _sampling("How far to go: none, centre, scale or whiten.", "whiten")
    ] = None,
    seed: Annotated[int | None, _sampling("For pairs, rows and random boxes.", "0")] = None,
    boxes: Annotated[int | None, _algorithm("M: boxes for random, guided and search.", "5")] = None,
    candidates: Annotated[int | None, _algorithm("N: boxes that guided chooses among.", "100")] = None,
    alpha: Annotated[float | None, _algorithm("Guided's weight on density, 0 to 1.", "0.5")] = None,
    beta: Annotated[float | None, _algorithm("Guided's weight on purity, 0 to 1.", "0.5")] = None,
    penalty: Annotated[float | None, _algorithm("p: what an error costs the SCM.", "inf")] = None,
    cover: Annotated[int | None, _algorithm("Which class the SCM covers: 0 or 1.", "1")] = None,
    as_printed: Annotated[
        bool, _algorithm("Holloway's sign in guided, and his SCM on sqrt(N) rows.", False, "--as-printed")
    ] = False,
) -> None:
    """Choose column pairs and draw their samples."""
    from luckybox.analysis import Analysis
    from luckybox.rules import Multibox
    from luckybox.study import store
    from luckybox.study.design import draw_pairs, sparse_warning
    from luckybox.study.settings import Settings
    from luckybox.words import counted

    store.refuse_existing(folder)
    settings = Settings.from_options(
        pairs=pairs,
        sizes=None if sizes is None else sizes.split(","),
        validation=validation,
        out_of_sample=out_of_sample,
        complete_only=complete_only,
        equalise=equalise,
        preprocess=preprocess,
        seed=seed,
        boxes=boxes,
        candidates=candidates,
        alpha=alpha,
        beta=beta,
        penalty=penalty,
        cover=cover,
        as_printed=as_printed,
    )
    analysis = Analysis.look(table_args.rows(table, Multibox()), Multibox())
    note_rows(analysis)
    data = analysis.visible
    drawn = draw_pairs(data, settings, column or ())
    store.create(folder, settings, drawn, Path(table).name, data.labels)
    rounds = counted(len(drawn) * len(settings.sizes), "round")
    say(f"Made a study of {rounds} in {folder}: {counted(len(drawn), 'pair')} of number columns.")
    if warning := sparse_warning(data, settings, drawn, column or ()):
        note(warning)
    say(f"Next, `luckybox study run {folder}` lets the algorithms play, and `serve` lets people join.")


@study.command()
def run(
    folder: Folder,
    oracle: Annotated[
        list[str] | None,
        typer.Option(help="One more player: occam, or your own as module:function. Repeat it."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Processes to use.", show_default="as many as help")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(help="Play on the Dask cluster at this address.")] = None,
) -> None:
    """Let the algorithms play every round. After an interrupt, it goes on where it stopped."""
    from luckybox.study.store import Store
    from luckybox.words import counted

    with Store(folder) as store:
        played = _play(store, oracle or (), jobs, scheduler)
    done = f"Played {counted(played, 'round')}" if played else "Every round has been played already"
    say(f"{done}. See `luckybox study report {folder}`.")


@study.command()
def serve(
    folder: Folder,
    host: Annotated[
        str, typer.Option(help="This machine's address, or 0.0.0.0, to let others join.")
    ] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(help="Keep it the same, so that links last.")] = None,
    pairs_each: Annotated[int, typer.Option(min=1, help="Column pairs that each participant draws.")] = 2,
) -> None:
    """Print a link by which people join and draw."""
    from luckybox.studio import serving
    from luckybox.study.server import join_link, make_app
    from luckybox.study.store import Store

    with Store(folder) as store, serving.listen(port, host) as listener:
        _play(store)  # a participant who finishes is shown how the algorithms did
        app = make_app(store, pairs_each, host)
        say(f"Join link: {join_link(store, host, listener.getsockname()[1])}")
        if host in serving.LOOPBACK:
            note("It works on this machine only; pass --host to let others join. Press Ctrl+C to stop.")
        else:
            note("Anyone with the link can join, over plain HTTP. Press Ctrl+C to stop.")
        serving.run(app, listener)


@study.command()
def report(
    folder: Folder,
    as_json: AsJson = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page with figures.")
    ] = None,
    force: Force = False,
) -> None:
    """Show who won, with coverage, net scores, tests and Holloway's diagnostics."""
    from luckybox.atomic import write_text
    from luckybox.study import wording
    from luckybox.study.findings import analyse
    from luckybox.study.store import Store

    if html and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html would write over {html}; name a file that ends in .html.")
    if html:
        page = Destination("--html", html, force=force)
        page.may_replace("a report", is_report)
        html = page.path
    with Store(folder) as store:
        findings = analyse(store)
        if html:
            from luckybox.study.report import render_report

            write_text(html, render_report(store, findings))
            note(f"Wrote {html}.")
    if as_json:
        print_json(findings.to_dict())
    else:
        print_findings(wording.summary(findings), wording.sections(findings))


@study.command()
def export(
    folder: Folder,
    out: Annotated[Path | None, typer.Option(help="The folder to write to.", show_default="DIR")] = None,
    force: Force = False,
) -> None:
    """Write the rounds, edits and participants as CSV files."""
    from luckybox.study.export import FILE_NAMES, export, is_export
    from luckybox.study.store import Store, make_folder

    out = (out or folder).expanduser()
    with Store(folder) as store:
        make_folder(out)
        for name in FILE_NAMES:
            Destination("--out", out / name, force=force).may_replace("a study's export", is_export)
        for path in export(store, out):
            say(f"Wrote {path}.")


def print_findings(summary: Iterable[str], sections: Iterable["Section"]) -> None:
    from shutil import get_terminal_size
    from textwrap import fill

    width = get_terminal_size().columns if sys.stdout.isatty() else 200
    for line in summary:
        say(fill(line, min(width, 100)))
    for section in sections:
        say(f"\n\n{section.title}\n{fill(section.note, min(width, 100))}")
        for header, *rows in section.slices(width):
            say()
            print_table(header, rows, right=header[section.text_columns :])


def _play(
    store: "Store", more: Iterable[str] = (), jobs: int | None = None, scheduler: str | None = None
) -> int:
    from luckybox.cli.searching import searching
    from luckybox.study.run import run

    with searching("The algorithms are playing") as advance:
        return run(store, list(more), jobs, scheduler, advance)
