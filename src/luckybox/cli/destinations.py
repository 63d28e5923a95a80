"""The one rule for what an output may replace.

Never a file that the command reads. Otherwise only an earlier result of the same work, unless it is forced.
"""

import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from luckybox.atomic import locked, require_writable
from luckybox.errors import InputError

if TYPE_CHECKING:
    from luckybox.analysis import TableRows
    from luckybox.rules import Multibox

Force = Annotated[
    bool, typer.Option("--force", help="Replace a file that is not an earlier result of the same work.")
]

_EXPORTED_SQL = re.compile(rb"CASE\r?\n  WHEN .*\nEND\s*", re.DOTALL).fullmatch
_REPORT_MARK = b"""content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">\n<title>"""


class Destination:
    """The file that `option` names. Make it first, so that a slip is refused before any work is done."""

    def __init__(
        self,
        option: str,
        path: Path,
        table: str | None = None,
        reads: Iterable[Path | None] = (),
        force: bool = False,
    ) -> None:
        from luckybox.files.table_files import TableFiles

        self.option, self.path, self.force = option, path.expanduser(), force
        is_files = table and not table.startswith("example:")
        in_table = is_files and TableFiles.named(str(table)).includes(self.path)
        if in_table and not self.path.exists():
            raise InputError(f"{option} {path} would become part of {table}; name a file outside it.")
        if in_table or any(_is_same_file(self.path, each) for each in reads if each):
            raise InputError(f"{option} would overwrite {path}, which this command reads; name another file.")
        if is_standard_output(self.path):
            raise InputError(f"{option} {path} is where this command prints; name a file.")
        require_writable(self.path)

    def may_replace(self, what: str, is_earlier_result: Callable[[Path], bool]) -> None:
        """Refuse a file with anything in it but `what`, which `is_earlier_result` knows."""
        if self.force or not self.path.exists() or not self.path.stat().st_size:
            return
        if not is_earlier_result(self.path):
            raise InputError(
                f"{self.option} would overwrite {self.path}, which does not hold {what}; "
                "name another file, or say --force."
            )


class RuleFile:
    """A rule file that is read now and saved later, and that someone else may save in between."""

    def __init__(self, path: Path) -> None:
        self.path, self._stamp = path, _stamp(path)

    def save(self, rules: "Multibox") -> None:
        with locked(self.path):
            if _stamp(self.path) != self._stamp:
                raise InputError(
                    f"{self.path} was changed while this command ran, and is left as it is; run it again."
                )
            rules.save(self.path)
            self._stamp = _stamp(self.path)


class RulesOut(RuleFile):
    """`--out` for rules. It may be `source`, the rules that the command goes on from."""

    def __init__(self, path: Path, table: str | None, source: Path | None, force: bool) -> None:
        self._destination = Destination("--out", path, table, force=force)
        super().__init__(self._destination.path)
        self._is_source = source is not None and _is_same_file(self.path, source)
        self.earlier = _rules_in(self.path)
        if not self._is_source:
            self._destination.may_replace("rules that luckybox saved", self._was_saved)

    def require_same_work(self, rows: "TableRows") -> None:
        """Earlier rules must be for the same target, and test only columns that `rows` have."""
        from luckybox.table.screening import folded

        if self.earlier is None or self._is_source:
            return
        target, names = (
            (rows.facts.get("target") or rows.held.target.name),
            set(map(folded, rows.held.table.names)),
        )
        same_target = folded(self.earlier.origin.target or target) == folded(target)
        fits = same_target and names.issuperset(map(folded, self.earlier.columns))
        self._destination.may_replace(f"rules for {target!r} in this table", lambda _: fits)

    def _was_saved(self, path: Path) -> bool:
        """SQL in another layout is someone's own, with comments or a query that would be lost."""
        from luckybox.rules.rule_file import is_sql
        from luckybox.versioned_json import MAX_BYTES

        if not is_sql(path):
            return self.earlier is not None
        with path.open("rb") as file:
            return _EXPORTED_SQL(file.read(MAX_BYTES)) is not None


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        top = file.read(1 << 16)
    return top.startswith(b"<!doctype html>") and _REPORT_MARK in top


def is_standard_output(path: Path) -> bool:
    """Also as /dev/stdout, which leads to the very file that the shell appends to."""
    with suppress(OSError, ValueError):
        return str(path) in ("-", "/dev/stdout") or os.path.samestat(
            path.stat(), os.fstat(sys.stdout.fileno())
        )
    return False


def _is_same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def _stamp(path: Path) -> tuple[int, int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None


def _rules_in(path: Path) -> "Multibox | None":
    from luckybox.rules import Multibox

    with suppress(InputError):
        return Multibox.load(path)
    return None
