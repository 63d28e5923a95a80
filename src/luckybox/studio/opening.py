"""Which rules a drawing starts from, and which file it saves to."""

import os
from pathlib import Path

from luckybox.errors import InputError
from luckybox.rules import Multibox
from luckybox.rules.rule_file import is_sql


def existing_rules(path: str | os.PathLike[str] | None) -> tuple[Multibox, Path | None]:
    """A `.sql` file is never rewritten: edits go to a `.json` beside it, which is opened from then on."""
    if path is None:
        return Multibox(), None
    kept = Path(path).with_suffix(".json") if is_sql(path) else Path(path)
    if not kept.exists():
        return Multibox.load(path) if is_sql(path) else Multibox(), kept
    if is_sql(path) and Path(path).exists() and Path(path).stat().st_mtime > kept.stat().st_mtime:
        raise InputError(
            f"{path} is newer than {kept}, where its drawing is saved; "
            f"name {kept} to go on drawing, or rename that file to start again from {path}."
        )
    return Multibox.load(kept), kept
