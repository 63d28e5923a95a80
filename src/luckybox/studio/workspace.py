"""The studio's state: the draft, its analysis, and the promise that every edit is on disk first."""

import os
import secrets
import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from luckybox.analysis import Analysis
from luckybox.atomic import locked, write_text
from luckybox.certificate import Certificate
from luckybox.errors import InputError
from luckybox.guards.seal import closed_seal
from luckybox.rules import Multibox, rule_file
from luckybox.studio.edits import Edit
from luckybox.studio.history import Draft, History
from luckybox.table import Dataset
from luckybox.versioned_json import read_text

_REMEMBERED_EDITS = 200


class ConflictError(InputError):
    """An edit was made to a list that has since been changed by someone else."""


@dataclass(frozen=True)
class Snapshot:
    """The workspace at one moment. It never changes, so views and searches read it with no lock."""

    revision: str
    """The id of the last edit."""
    draft: Draft
    analysis: Analysis
    data: Dataset
    """The rows that may be looked at."""
    notes: list[str]
    rules: Multibox
    """As they are saved."""
    certificate: Certificate
    """On the rows on show."""
    undo: str | None
    redo: str | None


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


def accepting(analysis: Analysis, proposal: Multibox) -> Analysis:
    """With the proposal's boxes, and its goal as the search recorded it, which may have a cap on a value."""
    analysis = analysis.with_proposal(proposal)
    goal = proposal.origin.goal or analysis.rules.origin.goal
    return replace(analysis, rules=analysis.rules.with_origin(goal=goal))


class Workspace:
    """One list being drawn on one table. The analysis has the rules that `path` holds, if it exists."""

    def __init__(self, analysis: Analysis, path: Path | None = None, *, title: str = "") -> None:
        self.path, self.title = path, title
        self._lock, self._counting = threading.Lock(), threading.Lock()
        self._full_counts: dict[object, Certificate] = {}
        self._last: tuple[object, Certificate] | None = None
        self._noted: tuple[Dataset, list[str]] | None = None
        self._on_disk, rules = self._read(), analysis.rules
        saved = (rule_file.from_json(self._on_disk, str(path)) if self._on_disk else Multibox()).origin
        if self._on_disk is None and not rules.boxes and rules.default is None:
            default = False if rules.origin.quantity else analysis.visible.outcome.commonest
            analysis = analysis.with_boxes(replace(rules, default=default))
        self._certify(analysis)  # rules that do not fit the table are refused before any file is made
        self._history = History(path)
        self.id = self._history.id
        with self._file_lock(), self._history.transaction():
            if rules.origin.seal and not saved.seal:
                self._history.clear()  # undo must not bring back boxes that saw the rows now sealed
            self._snapshot = self._adopt(self._with_sealed_result(analysis))
            origin = self._snapshot.rules.origin
            if (origin.seal, origin.left_out) != (saved.seal, saved.left_out) or (
                self._on_disk is None and rules.boxes
            ):
                if self._read() != self._on_disk:
                    raise InputError(f"{path} was changed while the table was being opened; try again.")
                self._write(self._snapshot.rules)

    def snapshot(self) -> Snapshot:
        """As of the last edit or refresh."""
        return self._snapshot

    def refresh(self) -> Snapshot:
        """Take in what another program has done to the rule file, as one more step that can be undone."""
        with self._lock:
            with self._history.transaction():
                if self._is_current(self._read()):  # a page asks every second, and a lock touches the folder
                    return self._snapshot
            with self._file_lock(), self._history.transaction():
                snapshot = self._refreshed()
            self._snapshot = snapshot
            return snapshot

    def edit(self, edit: Edit, edit_id: str, after: str) -> Snapshot:
        """Make, save and certify an edit to the revision `after`. Sending one twice does no harm."""
        with self._lock, self._file_lock():
            with self._history.transaction():
                before, made = self._refreshed(), self._history.get("edits", [])
            self._snapshot = before
            if edit_id in made:
                return before
            if after != before.revision and edit.action != "add":  # a new box overwrites nothing
                raise ConflictError("The rules were changed elsewhere, so your last edit was not made.")
            with self._history.transaction():
                # Edits queued behind this one say that they follow its id. If it was late, so are they.
                self._history.set("revision", edit_id if after == before.revision else f"{edit_id} late")
                self._history.set("edits", [*made[-_REMEMBERED_EDITS:], edit_id])
                snapshot = self._edited(before, edit)
                self._write(snapshot.rules)
            self._snapshot = snapshot
            return snapshot

    def final_certificate(self, snapshot: Snapshot) -> Certificate | None:
        """What the seal said of this list, or else the one on every row once that has been counted."""
        if sealed := snapshot.analysis.sealed_certificate:
            return sealed
        if snapshot.analysis.counts_more:
            return self._full_counts.get(_subject(snapshot.analysis))
        return snapshot.certificate

    def count_all(self, snapshot: Snapshot) -> Certificate:
        """The final certificate. Streaming the table for it takes seconds, so no edit waits for this."""
        with self._counting:
            certificate = self.final_certificate(snapshot)
            if certificate is None:
                certificate = self._full_counts[_subject(snapshot.analysis)] = snapshot.analysis.certify()
            return certificate

    def setting(self, name: str) -> Any:
        with self._lock, self._history.transaction():
            return self._history.get(name)

    def keep_setting(self, name: str, value: Any) -> None:
        with self._lock, self._history.transaction():
            self._history.set(name, value)

    def _edited(self, before: Snapshot, edit: Edit) -> Snapshot:
        if edit.action == "open seal":
            opened = before.analysis.open_seal()
            self._write(opened.rules)  # no sealed row may be shown unless the file says that they have been
            return self._certified(before.draft, opened)
        if edit.action in ("undo", "redo"):
            draft = self._history.move(-1 if edit.action == "undo" else 1)
        else:
            draft = edit.apply(before.draft, before.data)
            # Equality overlooks a box's name, but is far quicker to find a change.
            if draft != before.draft or repr(draft) != repr(before.draft):
                self._history.record(edit.action, draft)
        if edit.action == "accept":
            return self._certified(draft, accepting(before.analysis, edit.proposal))
        return self._certified(draft, before.analysis)

    def _refreshed(self) -> Snapshot:
        text, before = self._read(), self._snapshot
        if self._is_current(text):
            return before
        if text is None:  # the file has been deleted, and the page says that it is saved
            self._write(before.rules)
            return before
        rules = rule_file.from_json(text, str(self.path))
        snapshot = self._adopt(before.analysis.with_rules(rules))
        self._on_disk = text
        if snapshot.rules.origin.seal != rules.origin.seal:  # an older file is back, but its seal was opened
            self._write(snapshot.rules)
        return snapshot

    def _is_current(self, text: str | None) -> bool:
        if text != self._on_disk:
            return False
        return text is None or self._history.get("revision") == self._snapshot.revision

    def _with_sealed_result(self, analysis: Analysis) -> Analysis:
        """Version 1 kept what an opened seal said in the history. It now belongs in the rule file."""
        seal, stored = analysis.rules.origin.seal, self._history.get("sealed")
        if not (stored and seal and seal.opened and seal.fingerprint in self._history.get("seal")):
            return analysis
        self._history.set("sealed", None)
        result = seal.result or {"digest": stored[0], "certificate": stored[1]}
        return replace(analysis, rules=analysis.rules.with_origin(seal=replace(seal, result=result)))

    def _adopt(self, analysis: Analysis) -> Snapshot:
        """Carry on from the history, after a step to the analysis's rules if they are not where it ends."""
        draft, origin = self._history.current(), analysis.rules.origin
        adopted = (draft or Draft()).adopting(analysis.rules)
        # In version 1 only the history knew which columns were left out.
        never_saved = adopted.left_out.difference(self._history.get("left out", []))
        adopted = replace(adopted, left_out=never_saved.union(origin.left_out), goal=analysis.goal)
        adopted = replace(adopted, low=bool(origin.quantity and origin.quantity.low))
        if repr(adopted) != repr(draft):
            self._history.record("change from outside", adopted)
        if repr(adopted) != repr(draft) or self._history.get("seal") != _seal_state(analysis.rules):
            self._history.set("revision", secrets.token_hex(8))
        return self._certified(adopted, analysis)

    def _certified(self, draft: Draft, analysis: Analysis) -> Snapshot:
        analysis = analysis.with_boxes(draft.rules).with_goal(draft.goal).leaving_out(draft.left_out)
        if quantity := analysis.rules.origin.quantity:
            analysis = replace(
                analysis, rules=analysis.rules.with_origin(quantity=replace(quantity, low=draft.low))
            )
        certificate = self._certify(analysis)
        rules, data = analysis.remembered(certificate), analysis.visible
        if self._noted is None or self._noted[0] is not data:  # looking for leaks reads every column
            self._noted = data, analysis.notes
        self._history.set("seal", _seal_state(rules))
        self._history.set("left out", rules.origin.left_out)
        revision = self._history.get("revision")
        return Snapshot(
            revision, draft, analysis, data, self._noted[1], rules, certificate, *self._history.neighbours()
        )

    def _certify(self, analysis: Analysis) -> Certificate:
        """Naming or locking a box leaves the certificate as it was."""
        if self._last is None or self._last[0] != _subject(analysis):
            self._last = _subject(analysis), analysis.certify_visible()
        return self._last[1]

    def _file_lock(self) -> AbstractContextManager[object]:
        return locked(self.path) if self.path else nullcontext()

    def _read(self) -> str | None:
        return read_text(self.path, "a rule file") if self.path and self.path.exists() else None

    def _write(self, rules: Multibox) -> None:
        if self.path:
            text = rule_file.to_json(rules)
            write_text(self.path, text)
            self._on_disk = text


def _seal_state(rules: Multibox) -> str:
    seal = rules.origin.seal
    return repr(seal and (seal.fingerprint, seal.opened))


def _subject(analysis: Analysis) -> object:
    """What a certificate depends on."""
    origin = analysis.rules.origin
    making = repr((origin.n_columns, origin.left_out, origin.goal, origin.found))
    return analysis.rules.digest, making, closed_seal(analysis.rules)
