"""Every change that the page can ask for. Each turns one draft into the next."""

from dataclasses import replace
from functools import partialmethod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, validate_call

from luckybox import goals
from luckybox.certificate import Certificate
from luckybox.errors import InputError
from luckybox.rules import Box, Multibox, rule_file
from luckybox.rules.rule_file import SavedCondition
from luckybox.studio.history import Draft, Layer
from luckybox.table import Dataset, Level

_OfBox = Literal["add", "reshape", "relabel", "rename", "hide", "show", "lock", "unlock", "reorder", "delete"]
_OfList = Literal["set default", "leave out", "set goal", "accept", "paste"]
_OfWorkspace = Literal["undo", "redo", "open seal"]
_GoalName = Literal["auto", "accuracy", "balanced", "recall", "catch", "lowest error"]

GOAL_SHARES = {"recall": "precision", "catch": "budget", "lowest error": "coverage"}
"""What a goal calls the one share that the page lets a user set."""


class Edit(BaseModel, extra="allow"):
    """The action names a method of `_Editor`, and the other fields are its arguments."""

    action: Literal[_OfBox, _OfList, _OfWorkspace]

    def apply(self, draft: Draft, data: Dataset) -> Draft:
        return getattr(_Editor(draft, data), self.action.replace(" ", "_"))(**self.model_extra or {})


class _Editor:
    def __init__(self, draft: Draft, data: Dataset) -> None:
        self.draft, self.data = draft, data

    @validate_call
    def add(
        self, layer: Annotated[str, Field(max_length=40)], conditions: list[SavedCondition], label: int = 0
    ) -> Draft:
        """A new box on top. `label` is the page's guess, which `relabelled` then corrects."""
        if any(each.id == layer for each in self.draft.layers):
            raise InputError("That box has been added already.")
        box = Box(label_at(self.data, label), [each.parsed() for each in conditions])
        return replace(self.draft, layers=(*self.draft.layers, Layer(box, layer)))

    @validate_call
    def reshape(self, layer: str, conditions: list[SavedCondition]) -> Draft:
        return _with_box(
            self.draft, self.draft.unlocked(layer), conditions=[each.parsed() for each in conditions]
        )

    @validate_call
    def relabel(self, layer: str, label: int) -> Draft:
        return _with_box(self.draft, self.draft.unlocked(layer), label=label_at(self.data, label))

    @validate_call
    def rename(self, layer: str, name: Annotated[str, Field(max_length=200)]) -> Draft:
        return _with_box(self.draft, self.draft.layer(layer), name=name.strip())

    @validate_call
    def hide(self, layer: str, hidden: bool = True) -> Draft:
        return self.draft.with_layer(replace(self.draft.layer(layer), hidden=hidden))

    @validate_call
    def lock(self, layer: str, locked: bool = True) -> Draft:
        return self.draft.with_layer(replace(self.draft.layer(layer), locked=locked))

    show, unlock = partialmethod(hide, hidden=False), partialmethod(lock, locked=False)

    @validate_call
    def reorder(self, layer: str, place: Annotated[int, Field(ge=0)]) -> Draft:
        others = [each for each in self.draft.layers if each.id != layer]
        others.insert(place, self.draft.layer(layer))
        return replace(self.draft, layers=tuple(others))

    @validate_call
    def delete(self, layer: str) -> Draft:
        doomed = self.draft.unlocked(layer)
        return replace(self.draft, layers=tuple(each for each in self.draft.layers if each is not doomed))

    @validate_call
    def set_default(self, label: int | None) -> Draft:
        return replace(self.draft, default=None if label is None else label_at(self.data, label))

    @validate_call
    def leave_out(self, columns: frozenset[str]) -> Draft:
        if columns.issuperset(self.draft.left_out.union(self.data.features.names)):
            raise InputError("At least one column must stay in.")
        return replace(self.draft, left_out=columns)

    @validate_call
    def set_goal(self, name: _GoalName, label: int = 0, share: float | None = None) -> Draft:
        """`share` is the goal's precision, budget or coverage."""
        if name == "auto":
            return replace(self.draft, goal=None)
        saved: dict[str, Any] = {"name": name}
        if name in GOAL_SHARES:
            saved[GOAL_SHARES[name]] = share or 0
        if name in ("recall", "catch"):
            saved["label"] = label_at(self.data, label)
        return replace(self.draft, goal=goals.goal_from_json(saved))

    @validate_call
    def accept(self, rules: str) -> Draft:
        """Take a list that the search proposed, and its goal, given as the text of a rule file."""
        proposed = rule_file.from_json(rules)
        goal = goals.goal_from_json(proposed.origin.goal) if proposed.origin.goal else self.draft.goal
        return replace(_replacing(self.draft, proposed), goal=goal)

    @validate_call
    def paste(self, sql: str, dialect: str = "duckdb", replace: bool = False) -> Draft:
        pasted = _in_classes(Multibox.from_sql(sql, dialect), self.data)
        kept = [] if replace else self.draft.rules.boxes
        default = self.draft.default if kept and pasted.default is None else pasted.default
        return _replacing(self.draft, Multibox([*kept, *pasted.boxes], default, self.draft.derived))


def relabelled(draft: Draft, certificate: Certificate) -> Draft:
    """The top box takes the label that it most enriches."""
    totals = np.array([each.rows or np.inf for each in certificate.classes])
    best = certificate.classes[((np.array(certificate.boxes[-1].class_rows) + 1e-9) / totals).argmax()]
    return _with_box(draft, draft.layers[-1], label=best.label)


def label_at(data: Dataset, index: int) -> Level:
    """The page names a class by its index, since JSON cannot tell 1 from 1.0."""
    if not 0 <= index < len(data.outcome.classes):
        raise InputError(f"There is no class number {index + 1}.")
    return data.outcome.classes[index]


def _with_box(draft: Draft, layer: Layer, **changes: Any) -> Draft:
    return draft.with_layer(replace(layer, box=replace(layer.box, **changes)))


def _replacing(draft: Draft, rules: Multibox) -> Draft:
    if any(layer.locked and layer.box not in rules.boxes for layer in draft.shown):
        raise InputError("That would replace a locked box; unlock it first.")
    return draft.adopting(rules)


def _in_classes(rules: Multibox, data: Dataset) -> Multibox:
    """A bare condition answers true or false. Where those are not classes, it is a box for the rarest."""
    labels = data.labels
    if all(isinstance(answer, bool) and answer not in labels.code_of for answer in rules.answers):
        names = {True: data.outcome.rarest, False: data.outcome.commonest}
        return Multibox([replace(box, label=names[bool(box.label)]) for box in rules.boxes], names[False])
    for answer in rules.answers:
        if answer is not None and answer not in labels.code_of:
            known = ", ".join(map(repr, labels.levels[:5]))
            raise InputError(f"The SQL answers {answer!r}, but the labels are {known}; spell them alike.")
    return rules
