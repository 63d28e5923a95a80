"""The studio in a notebook: the same page and workspace, over the kernel's own channel. No port is opened."""

import os
from collections.abc import Collection
from functools import cache
from typing import Any

import anywidget
import traitlets

from luckybox.analysis import Analysis
from luckybox.certificate import Certificate
from luckybox.rules import Multibox
from luckybox.studio import STATIC, Json
from luckybox.studio.protocol import Studio
from luckybox.studio.workspace import Workspace, existing_rules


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
        return snapshot.analysis.sealed_certificate or snapshot.certificate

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
    leave_out: Collection[str] = (),
    delta: float = 0.05,
    drop_seal: bool = False,
) -> StudioWidget:
    """Open the studio in a notebook. The widget's `.multibox` and `.certificate` follow every edit.

    Parameters
    ----------
    data : DataFrame, Arrow table or array
        The rows to draw on.
    target : str or array-like
        The column of labels, an expression such as "loss > 1000", or the labels themselves.
    rules : Multibox or path, optional
        A list to start from, or a rule file to open and to save every edit to.
    seal : float, optional
        A share of the rows to keep unseen until the seal is opened.
    group, time : str or array-like, optional
        What related rows have in common, and when each row happened. By default, what the rules remember.
    independent : bool
        Whether the rows are known to be independent, even if some look alike.
    leave_out : list of str
        Columns to keep from the gallery and the search, besides those that the rules remember.
    delta : float
        The chance that a bound fails.
    drop_seal : bool
        Give up the rules' closed seal, so that they can be drawn on a table that has changed.

    Examples
    --------
    >>> import luckybox as lb
    >>> payments = lb.example()
    >>> studio = lb.draw(payments.table, target=payments.labels)  # show it as a cell's last line
    >>> len(studio.multibox.boxes)
    0
    """
    start, path = (rules, None) if isinstance(rules, Multibox) else existing_rules(rules)
    analysis = Analysis.of_frame(
        data,
        target,
        start,
        group=group,
        time=time,
        independent=independent,
        leave_out=leave_out,
        seal=seal,
        delta=delta,
        drop_seal=drop_seal,
    )
    return StudioWidget(Workspace(analysis, path))


@cache
def _sources() -> dict[str, str]:
    files = sorted(path for path in STATIC.rglob("*") if path.suffix in (".js", ".css"))
    return {path.relative_to(STATIC).as_posix(): path.read_text(encoding="utf-8") for path in files}
