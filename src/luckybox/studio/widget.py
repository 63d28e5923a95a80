"""The studio in a notebook: the same page and workspace, over the kernel's own channel. No port is opened."""

import os
from collections.abc import Iterable
from functools import cache
from typing import Any

import anywidget
import traitlets

from luckybox.certificate import Certificate
from luckybox.rules import Multibox
from luckybox.studio import STATIC
from luckybox.studio.protocol import Studio
from luckybox.studio.wire import Json
from luckybox.studio.workspace import Workspace, existing_rules
from luckybox.table import prepare


class StudioWidget(anywidget.AnyWidget):
    """Only the page's own code is widget state. The table stays in Python."""

    _esm = (STATIC / "loader.js").read_text(encoding="utf-8")
    _sources = traitlets.Dict().tag(sync=True)
    revision = traitlets.Unicode().tag(sync=True)
    """The page sets it after each edit: `observe(callback, "revision")` fires, and marimo reruns cells."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(_sources=_sources(), revision=workspace.snapshot().revision)
        self._studio = Studio(workspace)
        self.on_msg(self._on_request)

    @property
    def multibox(self) -> Multibox:
        """The rules as they are now."""
        return self._studio.workspace.snapshot().rules

    @property
    def certificate(self) -> Certificate:
        """Their certificate: the one from the sealed rows, if those were opened for these very rules."""
        snapshot = self._studio.workspace.snapshot()
        return snapshot.sealed_certificate or snapshot.certificate

    def _on_request(self, _: Any, message: Json, buffers: Any) -> None:
        self.send({"id": message["id"], "reply": self._studio.answer(message["request"])})


def draw(
    data: Any,
    target: Any,
    *,
    rules: Multibox | str | os.PathLike[str] | None = None,
    seal: float | None = None,
    group: Any = None,
    time: Any = None,
    independent: bool = False,
    leave_out: Iterable[str] = (),
    delta: float = 0.05,
) -> StudioWidget:
    """Open the studio in a notebook. The widget's `.multibox` and `.certificate` follow every edit.

    Parameters
    ----------
    data : a pandas, Polars or Arrow table, or a NumPy array
    target : the column of labels, an expression such as "loss > 1000", or the labels themselves
    rules : a Multibox to start from, or a rule file to open and to save every edit to
    seal : a share of the rows to keep unseen until the seal is opened
    group, time, independent, leave_out : as the command line's options of those names
    delta : the chance that a bound fails
    """
    start, path = (rules, None) if isinstance(rules, Multibox) else existing_rules(rules)
    group = start.origin.group if group is None and not independent else group
    time = start.origin.time if time is None else time
    dataset = prepare(data, target, group=group, time=time, independent=independent, leave_out=leave_out)
    # Only a name means anything to a later `check`; values given directly have none in the table.
    roles = {"target": target, "group": group, "time": time}
    start = start.with_origin(**{role: name for role, name in roles.items() if isinstance(name, str)})
    return StudioWidget(Workspace(dataset, start, path, seal_fraction=seal, delta=delta))


@cache
def _sources() -> dict[str, str]:
    files = sorted(path for path in STATIC.rglob("*") if path.suffix in (".js", ".css"))
    return {path.relative_to(STATIC).as_posix(): path.read_text(encoding="utf-8") for path in files}
