"""The studio's state: the draft, its certificate, and the promise that every edit is on disk first."""

import os
import secrets
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from luckybox.atomic import write_text
from luckybox.certificate import Certificate, Certifier, remember
from luckybox.errors import InputError
from luckybox.guards import seal
from luckybox.rules import Multibox, rule_file
from luckybox.rules.provenance import Provenance
from luckybox.studio.edits import Add, Edit, OpenSeal, Travel
from luckybox.studio.full_count import Census
from luckybox.studio.history import Draft, History
from luckybox.table import Dataset
from luckybox.table.screening import useless_columns
from luckybox.versioned_json import read_text

_REMEMBERED_EDITS = 200
_CERTIFICATE = TypeAdapter(Certificate)


class ConflictError(InputError):
    """An edit was made to a list that has since been changed by someone else."""


@dataclass(frozen=True)
class Snapshot:
    """The workspace at one moment. It never changes, so views and searches read it with no lock."""

    revision: str
    """The id of the last edit."""
    data: Dataset
    """The rows that may be looked at."""
    draft: Draft
    rules: Multibox
    certificate: Certificate
    undo: str | None
    redo: str | None
    sealed_certificate: Certificate | None
    """What the sealed rows said, for as long as the list is the one that they said it of."""


def existing_rules(path: str | os.PathLike[str] | None) -> tuple[Multibox, Path | None]:
    """A `.sql` file is never rewritten: edits go to a `.json` beside it, which is opened from then on."""
    if path is None:
        return Multibox(), None
    kept = Path(path).with_suffix(".json") if rule_file.is_sql(path) else Path(path)
    if not kept.exists():
        return Multibox.load(path) if rule_file.is_sql(path) else Multibox(), kept
    if rule_file.is_sql(path) and Path(path).exists() and Path(path).stat().st_mtime > kept.stat().st_mtime:
        raise InputError(
            f"{path} is newer than {kept}, where its drawing is saved; "
            f"name {kept} to go on drawing, or rename that file to start again from {path}."
        )
    return Multibox.load(kept), kept


class Workspace:
    """One list being drawn on one table.

    `rules` is what `path` holds, or what it is to start with. With a `census`, `data` is only a sample.
    """

    def __init__(
        self,
        data: Dataset,
        rules: Multibox,
        path: Path | None = None,
        *,
        title: str = "",
        seal_fraction: float | None = None,
        delta: float = 0.05,
        census: Census | None = None,
    ) -> None:
        self.path, self.title, self.n_rows, self.census = path, title, data.n_rows, census
        self._all_rows, self._delta, self._lock = data, delta, threading.Lock()
        self._on_disk = self._read()
        begun = seal.begin(rules, data, seal_fraction)
        self._certifier = self._certifier_for(begun)
        self._last: tuple[object, Certificate] | None = None
        self._certify(begun)  # rules that do not fit the table are refused before any file is made
        if self._on_disk is None and not rules.boxes and rules.default is None:
            labels = self._certifier.data.labels
            begun = replace(begun, default=labels.levels[labels.counts.argmax()])
        self._history = History(path)
        self.id = self._history.id
        seal_changed = begun.origin.seal != rules.origin.seal
        with self._history.transaction():
            if seal_changed and rules.origin.seal is None:
                self._history.clear()  # undo must not bring back boxes that saw the rows now sealed
            snapshot = self._adopt(begun)
            if seal_changed or (self._on_disk is None and rules.boxes):
                self._write(snapshot.rules)
        self._snapshot = snapshot

    def snapshot(self) -> Snapshot:
        """As of the last edit or refresh."""
        return self._snapshot

    def refresh(self) -> Snapshot:
        """Take in what another program has done to the rule file, as one more step that can be undone."""
        with self._lock:
            with self._history.transaction():
                snapshot = self._refreshed()
            self._snapshot = snapshot
            return snapshot

    def edit(self, edit: Edit, edit_id: str, after: str) -> Snapshot:
        """Make, save and certify an edit to the revision `after`. Sending one twice does no harm."""
        with self._lock:
            with self._history.transaction():
                before, made = self._refreshed(), self._history.get("edits", [])
            self._snapshot = before
            if edit_id in made:
                return before
            if after != before.revision and not isinstance(edit, Add):  # a new box overwrites nothing
                raise ConflictError("The rules were changed elsewhere, so your last edit was not made.")
            with self._history.transaction():
                self._history.set("revision", edit_id)
                self._history.set("edits", [*made[-_REMEMBERED_EDITS:], edit_id])
                snapshot = self._edited(before, edit)
                self._write(snapshot.rules)
            self._snapshot = snapshot
            return snapshot

    def setting(self, name: str) -> Any:
        with self._lock, self._history.transaction():
            return self._history.get(name)

    def keep_setting(self, name: str, value: Any) -> None:
        with self._lock, self._history.transaction():
            self._history.set(name, value)

    def _edited(self, before: Snapshot, edit: Edit) -> Snapshot:
        if isinstance(edit, OpenSeal):
            return self._open_seal(before)
        if isinstance(edit, Travel):
            draft = self._history.move(-1 if edit.action == "undo" else 1)
        else:
            draft = edit.apply(before.draft, before.data)
            if isinstance(edit, Add):
                draft = edit.relabelled(
                    draft, self._certify(replace(draft.rules, origin=before.rules.origin))
                )
            if repr(draft) != repr(before.draft):  # equality would overlook a box's name
                self._history.record(edit.action, draft)
        return self._certified(draft, before.rules.origin)

    def _open_seal(self, before: Snapshot) -> Snapshot:
        opened, certificate = seal.open_seal(before.rules, self._all_rows, self._delta)
        self._write(opened)  # no sealed row may be shown unless the file says that they have been
        self._history.set("sealed", [opened.digest, _CERTIFICATE.dump_python(certificate, mode="json")])
        self._certifier = self._certifier_for(opened)
        return self._certified(before.draft, opened.origin)

    def _refreshed(self) -> Snapshot:
        text, before = self._read(), self._snapshot
        if text is None or (text == self._on_disk and self._history.get("revision") == before.revision):
            return before
        rules = rule_file.from_json(text, str(self.path))
        ours, theirs = before.rules.origin.seal, rules.origin.seal
        if ours != theirs and (either := theirs or ours):
            rules = rules.with_origin(seal=replace(either, opened=True))
            self._certifier.certify(rules)
            self._certifier = self._certifier_for(rules)
        snapshot = self._adopt(rules)
        self._on_disk = text
        if rules.origin.seal != theirs:
            self._write(snapshot.rules)
        return snapshot

    def _adopt(self, rules: Multibox) -> Snapshot:
        """Carry on from the history, after a step to `rules` if they are not where it ends."""
        draft = self._history.current()
        adopted = (draft or Draft()).adopting(rules)
        if repr(adopted) != repr(draft):
            self._history.record("change from outside", adopted)
        if repr(adopted) != repr(draft) or self._history.get("seal") != repr(rules.origin.seal):
            self._history.set("revision", secrets.token_hex(8))
        return self._certified(adopted, rules.origin)

    def _certified(self, draft: Draft, origin: Provenance) -> Snapshot:
        rules = replace(draft.rules, origin=origin)
        certificate = self._certify(rules)
        remembered = remember(rules, self._all_rows, certificate)
        # An unchanged list keeps its promise, which may be the tighter one from sealed rows.
        rules = remembered.with_origin(promise=rules.promise or remembered.promise)
        self._history.set("seal", repr(origin.seal))
        digest, sealed = self._history.get("sealed", [None, None])
        return Snapshot(
            self._history.get("revision"),
            self._certifier.data,
            draft,
            rules,
            certificate,
            *self._history.neighbours(),
            sealed_certificate=_CERTIFICATE.validate_python(sealed) if digest == rules.digest else None,
        )

    def _certify(self, rules: Multibox) -> Certificate:
        """Naming or locking a box leaves the certificate as it was."""
        subject = self._certifier, rules.digest, rules.origin.n_columns
        if self._last is None or self._last[0] != subject:
            self._last = subject, self._certifier.certify(rules)
        return self._last[1]

    def _certifier_for(self, rules: Multibox) -> Certifier:
        seen = seal.visible(rules, self._all_rows)
        if seen is not self._all_rows:
            # The notes, the legend and the choice of columns must say nothing of the sealed rows either.
            left_out = seen.left_out.union(*useless_columns(seen).values())
            seen = replace(seen, labels=seen.labels.compact(), left_out=left_out, notes=())
        return Certifier(seen, self._delta)

    def _read(self) -> str | None:
        return read_text(self.path, "a rule file") if self.path and self.path.exists() else None

    def _write(self, rules: Multibox) -> None:
        if self.path:
            text = rule_file.to_json(rules)
            write_text(self.path, text)
            self._on_disk = text
