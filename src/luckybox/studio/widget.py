"""The studio in a notebook: the same page and workspace, over the kernel's own channel. No port is opened."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from typing import Any
from weakref import WeakSet

import anywidget
import numpy as np
import traitlets

from luckybox.analysis import Analysis
from luckybox.certificate import Certificate
from luckybox.guards.seal import closed_seal
from luckybox.rules import Multibox
from luckybox.rules.provenance import Provenance
from luckybox.studio import STATIC, Json
from luckybox.studio.protocol import Studio
from luckybox.studio.workspace import Snapshot, Workspace, existing_rules
from luckybox.table import Categories, Numbers

_drawings: dict[str, tuple[Categories | Numbers, Multibox]] = {}
"""What each widget with no rule file holds, and on which target, newest last. A rerun cell offers it back."""
_widgets: WeakSet["StudioWidget"] = WeakSet()


class StudioWidget(anywidget.AnyWidget):
    """Only the page's own code is widget state. The table stays in Python."""

    _esm = (STATIC / "loader.js").read_text(encoding="utf-8")
    _sources = traitlets.Dict().tag(sync=True)
    _has_file = traitlets.Bool().tag(sync=True)
    revision = traitlets.Unicode().tag(sync=True)
    """The page sets it after each edit: `observe(callback, "revision")` fires, and marimo reruns cells."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(
            _sources=_sources(), _has_file=bool(workspace.path), revision=workspace.snapshot().revision
        )
        self._workspace = workspace
        self._studio = Studio(workspace, None if workspace.path else _earlier_drawing(workspace.snapshot()))
        self.on_msg(self._on_request)
        _widgets.add(self)

    @property
    def multibox(self) -> Multibox:
        """The rules as they are now."""
        return self._workspace.refresh().rules

    @property
    def certificate(self) -> Certificate:
        """Their certificate: the one from the sealed rows, if those were opened for these very rules."""
        snapshot = self._workspace.refresh()
        return snapshot.analysis.sealed_certificate or snapshot.certificate

    def _on_request(self, _: Any, message: Json, buffers: Any) -> None:
        workspace, before = self._workspace, self._workspace.snapshot()
        self.send({"id": message["id"], "reply": self._studio.answer(message["request"])})
        snapshot = workspace.snapshot()
        if snapshot.revision == before.revision:
            return
        if workspace.path is None:
            _drawings.pop(workspace.id, None)
            _drawings[workspace.id] = snapshot.data.target, snapshot.rules
        for other in _widgets:
            if other is not self and other.comm and other._workspace.id == workspace.id:
                other.send({"changed": True})


def _earlier_drawing(snapshot: Snapshot) -> Multibox | None:
    """The newest that fits this table, and by preference one made on this very target."""
    target, table, seal = snapshot.data.target, snapshot.data.table, closed_seal(snapshot.rules)
    fitting = [
        (np.array_equal(_cells(drawn_on), _cells(target)), rules)
        for drawn_on, rules in reversed(_drawings.values())
        if rules.boxes
        and _kind(drawn_on) == _kind(target)
        and all(name in table for name in rules.columns)
        and seal in (None, closed_seal(rules))  # any other drawing may have seen the rows now sealed
    ]
    _, rules = max(fitting, key=lambda each: each[0], default=(False, None))
    if rules is None or rules == snapshot.rules:
        return None
    # The rows that a search left unread may be other rows in this table, so only the goal comes along.
    return replace(rules, origin=Provenance(goal=rules.origin.goal))


def _kind(target: Categories | Numbers) -> object:
    return target.name, target.levels if isinstance(target, Categories) else None


def _cells(target: Categories | Numbers) -> np.ndarray:
    return target.codes if isinstance(target, Categories) else target.values


def draw(
    data: Any,
    target: Any,
    *,
    rules: Multibox | str | os.PathLike[str] | None = None,
    seal: float | None = None,
    between: Any = None,
    count: str | None = None,
    low: bool | None = None,
    amount: bool | None = None,
    group: Any = None,
    time: Any = None,
    independent: bool = False,
    leave_out: Collection[str] = (),
    derive: Mapping[str, str] | Collection[str] = (),
    delta: float = 0.05,
    drop_seal: bool = False,
) -> StudioWidget:
    """Open the studio in a notebook. The widget's `.multibox` and `.certificate` follow every edit.

    Parameters
    ----------
    data : DataFrame, Arrow table or array
        The rows to draw on.
    target : str or array-like
        The column of labels, an expression such as "loss > 1000", or the labels themselves. Or a number
        to average, such as a delay or a loss.
    rules : Multibox or path, optional
        A list to start from, or a rule file to open and to save every edit to.
    seal : float, optional
        A share of the rows to keep unseen until the seal is opened.
    between : str or array-like, optional
        Two groups, such as the arms of an experiment. A box's value is then the difference between them.
    count : str, optional
        The column that says how many cases each row stands for. `target` is then their total.
    low : bool, optional
        Have the search look for where the number is low.
    amount : bool, optional
        Whether the target is a number to average, and not classes. By default it is if it looks like a
        measurement, or if `between`, `count` or `low` is given.
    group, time : str or array-like, optional
        What related rows have in common, and when each row happened. By default, what the rules remember.
    independent : bool
        Whether the rows are known to be independent, even if some look alike.
    leave_out : list of str
        Columns to keep from the gallery and the search, besides those that the rules remember.
    derive : dict, optional
        More columns to draw on, such as {"load": "amount / income"}.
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
        as_amount=True if low and amount is None else amount,
        between=between,
        count=count,
        group=group,
        time=time,
        independent=independent,
        leave_out=leave_out,
        seal=seal,
        delta=delta,
        drop_seal=drop_seal,
    )
    analysis = analysis.with_boxes(analysis.rules.deriving(derive, analysis.visible.table))
    if low is not None and (quantity := analysis.rules.origin.quantity):
        analysis = replace(analysis, rules=analysis.rules.with_origin(quantity=replace(quantity, low=low)))
    return StudioWidget(Workspace(analysis, path))


@cache
def _sources() -> dict[str, str]:
    files = sorted(path for path in STATIC.rglob("*") if path.suffix in (".js", ".css"))
    return {path.relative_to(STATIC).as_posix(): path.read_text(encoding="utf-8") for path in files}
