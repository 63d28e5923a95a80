"""What every command that searches does first and last: mind the seal, and certify and save the result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from luckybox import search
from luckybox.certificate import Certificate, remember
from luckybox.cli.output import check_destination, note, print_rules, progress
from luckybox.cli.table_args import TableArgs
from luckybox.errors import InputError
from luckybox.guards import seal
from luckybox.guards.seen_tables import as_seen, has_seen
from luckybox.rules import Multibox
from luckybox.table import Dataset
from luckybox.table.shuffle import fingerprint


class Session:
    """One table, read and ready to search. `rules` is where the search starts, and `visible` its rows."""

    def __init__(
        self,
        table: str | None,
        table_args: TableArgs,
        rules_file: Path | None = None,
        out: Path | None = None,
        seal_share: float | None = None,
    ) -> None:
        check_destination("--out", out, (".json", ".sql"), inputs=[table])
        self._table, self._table_args, self._out = table, table_args, out
        given = Multibox.load(rules_file) if rules_file else None
        self._data = table_args.dataset(table, given)
        rules = _with_history(given or Multibox(), out, self._data)
        self.rules = table_args.stamp(seal.begin(rules, self._data, seal_share))
        self.visible = seal.visible(self.rules, self._data)
        table_args.note_leaks(self.visible)
        if n_sealed := self._data.n_rows - self.visible.n_rows:
            note(f"{n_sealed:,} rows are sealed; `luckybox check --open-seal` certifies saved rules on them.")
        elif seal_share:
            note("This rule file's seal has been opened, so every row counts as seen.")
        elif self._data.times is not None and seal_share is None:
            note("The latest rows are not sealed: the given rules, or those in --out, may have seen them.")

    def conclude(self, rules: Multibox, delta: float, as_json: bool, **more: Any) -> None:
        """Certify, save if asked to, and print."""
        rules = replace(rules, origin=self.rules.origin)
        certificate = self.certify(rules, delta)
        if self._out:
            remember(rules, self._data, certificate).save(self._out)
            note(f"Saved to {self._out}.")
        print_rules(rules, certificate, as_json, **more)

    def certify(self, rules: Multibox, delta: float) -> Certificate:
        rules = replace(rules, origin=self.rules.origin)
        return self._table_args.certify(self._table, rules, delta, data=self._data)[0]


@contextmanager
def searching(description: str) -> Iterator[Callable[[float], None]]:
    """A progress bar. Enter it last, so that a mistake is reported before the wait to compile."""
    if not search.is_compiled():
        note("Compiling the search for this machine. That takes some seconds, the first time only.", now=True)
        with progress("Compiling"):
            search.warm_up()
    with progress(description) as report:
        yield report


def _with_history(rules: Multibox, out: Path | None, data: Dataset) -> Multibox:
    """Overwriting a rule file must not forget what it has seen of this table, or that its seal is spent."""
    try:
        earlier = Multibox.load(out) if out and out.is_file() else Multibox()
    except InputError:  # not a rule file, so it has no history
        return rules
    sealed = earlier.origin.seal
    if sealed and sealed.fingerprint == fingerprint(data):
        if sealed.opened or not (rules.boxes or rules.origin.seal):
            return rules.with_origin(seal=sealed)
    elif has_seen(earlier, data):
        return as_seen(rules, data)
    return rules
