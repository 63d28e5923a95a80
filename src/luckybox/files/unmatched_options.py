"""A marker or a unit that no cell has is a slip, and is refused. A remembered one may well be absent."""

import shlex
from collections.abc import Iterable

from luckybox.errors import InputError
from luckybox.files.infer_types import Settler
from luckybox.files.source import Source
from luckybox.table.database import literal
from luckybox.table.markers import Markers
from luckybox.table.read_options import ReadOptions


def require_matches(source: Source) -> None:
    """Each search stops at the first cell that it finds."""
    given = source.unmatched
    # Its own settler, since a column that nothing else needs must neither fail nor be remarked on.
    settler = Settler(source, {}, optional=source.aliases)
    for unit in given.unit:
        tests = (f"contains({alias}, {literal(unit.strip())})" for alias in source.head)
        _require(source, "--unit", unit, tests, "check its spelling")
    for text in filter(str.strip, given.missing):
        cure = f"there is no column {text.partition('=')[0]!r}" if "=" in text[1:] else "check its spelling"
        _require(source, "--missing", text, (_holds(settler, name, text) for name in source.aliases), cure)
    for name, text in given.missing_in:
        if text:
            _require(source, "--missing", f"{name}={text}", [_holds(settler, name, text)], "check the value")
    source.unmatched = ReadOptions()


def _holds(settler: Settler, name: str, text: str) -> str:
    """SQL for whether a cell is the marker `text`, as it is spelt or by its value."""
    form, alias, marker = settler.form(name), settler.source.aliases[name], Markers((text,))
    tests = []
    if form.kind == "text" or settler.source.types[name] == "VARCHAR":
        tests.append(f"{literal(text)} IN ({settler.text_sql(name)}, trim({settler.text_sql(name)}))")
    if form.kind == "numbers":
        tests += [f"({form.lenient(alias)}) = '{number}'::DOUBLE" for number in marker.numbers]
    if form.kind == "dates":
        tests += [f"({form.lenient(alias)}) = '{moment}'" for moment in marker.moments]
    return " OR ".join(tests) or "false"


def _require(source: Source, option: str, value: str, tests: Iterable[str], cure: str) -> None:
    # A list, since a chain of ORs over a wide table would nest too deeply.
    query = f"SELECT 1 FROM raw WHERE list_contains([{', '.join(['false', *tests])}], true) LIMIT 1"
    with source.explained():
        if not source.database.execute(query).fetchall():
            raise InputError(f"{option} {shlex.quote(value)} matches no cell of {source.title}; {cure}.")
