"""Argument parsing and printing. Commands import their heavy parts when they run, so `--help` is quick."""

import atexit
import gc
import io
import signal
import sys
import threading
from collections.abc import Sequence
from typing import NoReturn

import typer

from luckybox.cli import check, compare, draw, export, predict, reproduce, searching, segments, study
from luckybox.cli.output import print_mistake, release_notes
from luckybox.errors import InputError

app = typer.Typer(
    help="Draw boxes on your data. Get rules anyone can read. Know whether they are real or luck.",
    add_completion=False,
    pretty_exceptions_enable=False,
)

for command in (
    draw.draw,
    searching.fit,
    segments.segments,
    check.check,
    compare.compare,
    predict.predict,
    export.export,
):
    app.command(rich_help_panel="Make and use rules")(command)
for command in (searching.views, searching.suggest, searching.tidy, searching.curve):
    app.command(rich_help_panel="Ask the search")(command)
app.add_typer(study.study, name="study", rich_help_panel="People against algorithms")
app.command(rich_help_panel="People against algorithms")(reproduce.reproduce)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run one command. A user's mistake ends as one line on standard error, with exit status 2."""
    if arguments is None:  # the process is ours, and rescanning what libraries import takes a sixth of a fit
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    words = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # what `>` saves must read back, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8")
    if threading.current_thread() is threading.main_thread():
        signal.signal(
            signal.SIGTERM, signal.default_int_handler
        )  # unwind as on Ctrl+C, removing scratch files
    try:
        status = app(words or ["--help"], prog_name="luckybox", standalone_mode=False)
        release_notes()
        sys.exit(status)
    except InputError as error:
        message = str(error)
    except typer.TyperException as error:  # a mistake in the arguments themselves
        message = f"{error.format_message()} See --help."
    except OSError as error:  # such as a full disk behind `>`
        message = f"{error.filename or 'Cannot write the output'}: {error.strerror or error}."
    except MemoryError:
        message = "Out of memory. Work on fewer rows with --sample, or on fewer columns with --leave-out."
    print_mistake(message)
    sys.exit(2)
