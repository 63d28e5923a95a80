"""Results go to standard output; notes and progress go to standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from luckybox.analysis import Analysis
    from luckybox.certificate import Certificate
    from luckybox.certificate.comparison import Comparison
    from luckybox.files.source import Source
    from luckybox.rules import Multibox

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_held_notes: list[str] = []


def plain(text: object) -> str:
    """Users' text with control characters spelt out, so that a cell cannot drive the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def say(text: object = "") -> None:
    release_notes()
    print(plain(text), flush=True)


def note(text: object, now: bool = False) -> None:
    """Off a terminal a note waits for the result, so that a script that fails reads just the cause."""
    _held_notes.append(plain(text))
    if now or sys.stderr.isatty():
        release_notes()


def note_rows(analysis: "Analysis") -> None:
    """How the table was read, and what became of its seal."""
    for line in (*analysis.notes, *analysis.remarks):
        note(line)
    if n_sealed := analysis.n_sealed:
        note(
            f"{n_sealed:,} rows are sealed; `luckybox check --open-seal` certifies saved rules on them, once."
        )


def release_notes() -> None:
    while _held_notes:
        print(_held_notes.pop(0), file=sys.stderr, flush=True)


def print_mistake(message: str) -> None:
    _held_notes.clear()
    note(f"luckybox: {' '.join(message.splitlines())}", now=True)


def print_json(data: Any) -> None:
    release_notes()
    print(json.dumps(data, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], right: Iterable[str] = ()) -> None:
    """`right` names the columns to align right."""
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table, aligned = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False), set(right)
    for title in header:
        table.add_column(Text(plain(title)), justify="right" if title in aligned else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    release_notes()
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def print_rules(rules: "Multibox", certificate: "Certificate", as_json: bool, **more: Any) -> None:
    """A list with its certificate. `more` adds keys to the JSON."""
    from luckybox.analysis.segments import Segments
    from luckybox.certificate.wording import box_rows

    segments = Segments(rules, certificate) if certificate.amount else None
    if as_json:
        sql = rules.to_sql() if rules.is_portable else None
        figures = {"certificate": certificate.to_dict()} if segments is None else segments.to_dict()
        print_json({"sql": sql, "n_conditions": rules.n_conditions, **figures, **more})
        return
    if segments is not None:
        say(segments)
        return
    header, *rows = box_rows(rules, certificate)
    print_table(header, rows, right=header[3:])
    for definition in rules.definitions:
        say(f"where {definition}")
    say()
    say(certificate)


def print_comparison(comparison: "Comparison") -> None:
    from luckybox.certificate.comparison_wording import change_lines, figure_rows, footnotes

    header, *rows = figure_rows(comparison)
    for line in (comparison.verdict, *change_lines(comparison), ""):
        say(line)
    print_table(header, rows, right=header[1:-1])
    for line in ("", *footnotes(comparison)):
        say(line)


@contextmanager
def progress(description: str) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal's standard error. Call what it yields with the share done, from 0 to 1."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(plain(description)), total=None)
        yield lambda share: bar.update(task, completed=share, total=1)


@contextmanager
def watched(source: "Source", description: str) -> Iterator[None]:
    """A bar that follows whichever query DuckDB is running on `source`, once half a second has passed."""
    done = Event()

    def follow() -> None:
        if not done.wait(0.5):
            with progress(description) as report:
                while not done.wait(0.1):
                    report(source.progress)

    follower = Thread(target=follow)
    follower.start()
    try:
        yield
    finally:
        done.set()
        follower.join()
