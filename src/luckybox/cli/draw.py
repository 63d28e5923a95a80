"""`luckybox draw`: open the studio in a browser."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from luckybox.cli.destinations import Destination
from luckybox.cli.options import AmountArgs, Delta, SealShare, TableArgument, with_table_args
from luckybox.cli.output import note, note_rows, say
from luckybox.cli.searching import Derive
from luckybox.errors import InputError

_RULES_HELP = "The rule file to open, and to save every edit to. By default TABLE.rules.json, in this folder."


@with_table_args
def draw(
    table_args: AmountArgs,
    table: TableArgument = None,
    rules: Annotated[Path | None, typer.Option(help=_RULES_HELP, metavar="FILE")] = None,
    seal: SealShare = None,
    derive: Derive = None,
    port: Annotated[
        int | None, typer.Option(help="By default 8642, or any that is free.", metavar="N")
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the link.")] = False,
    delta: Delta = 0.05,
) -> None:
    """Draw boxes on a table in your browser, and watch the certificate."""
    import secrets
    import threading
    import webbrowser

    from luckybox.analysis import Analysis
    from luckybox.studio import serving
    from luckybox.studio.workspace import Workspace, existing_rules

    title = _title(table)
    rules = rules and rules.expanduser()
    start, path = existing_rules(rules or f"{title}.rules.json")  # which refuses any other kind of file
    if path:
        Destination("--rules", path, table)
    if (
        rules is None
        and table_args.target
        and (start.origin.target or table_args.target).casefold() != table_args.target.casefold()
    ):
        raise InputError(f"{path} holds rules for {start.origin.target!r}; name another file with --rules.")
    if rules and path and path != rules and path.exists():
        note(f"Opened {path}, where the drawing begun from {rules} is saved.")
    with serving.listen(port) as listener:
        with _naming(path if rules is None and start.boxes else None):
            analysis = Analysis.begin(table_args.rows(table, start), start, seal, delta, table_args.drop_seal)
            analysis = analysis.deriving(derive)
            note_rows(analysis)
            workspace = Workspace(analysis, path, title=title)
        token = secrets.token_urlsafe(16)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
        note(f"Every edit is saved to {path}. Stop with Ctrl+C.")
        say(url)
        if not no_browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        serving.run(serving.make_app(workspace, token), listener)


@contextmanager
def _naming(found: Path | None) -> Iterator[None]:
    """A rule file that was found, and not asked for, may be a cause that the user does not know of."""
    try:
        yield
    except InputError as error:
        if found is None:
            raise
        raise InputError(f"{error} The rules opened were {found}; --rules names another file.") from None


def _title(table: str | None) -> str:
    if table is None or table.startswith("example:"):
        return (table or "example:payments").split(":")[1]
    return Path(Path(table).name.removesuffix(".gz")).stem
