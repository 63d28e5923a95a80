"""Every change that the page can ask for. Each turns one draft into the next."""

from dataclasses import replace
from functools import partialmethod
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, validate_call

from luckybox import goals
from luckybox.errors import InputError
from luckybox.rules import Box, Multibox, rule_file
from luckybox.rules.rule_file import SavedCondition
from luckybox.studio.history import Draft, Layer
from luckybox.table import Dataset, Level

_OfBox = Literal["add", "reshape", "relabel", "rename", "hide", "show", "lock", "unlock", "reorder", "delete"]
_OfList = Literal["set default", "leave out", "set goal", "seek", "accept", "paste", "derive"]
_OfWorkspace = Literal["undo", "redo", "open seal"]
_GoalName = Literal["auto", "accuracy", "balanced", "recall", "precision", "catch", "costs", "lowest error"]

GOAL_SHARES = {"recall": "precision", "precision": "recall", "catch": "budget", "lowest error": "coverage"}
"""What a goal calls the one share that the page lets a user set."""


class Edit(BaseModel, extra="allow"):
    """The action names a method of `_Editor`, and the other fields are its arguments."""

    action: Literal[_OfBox, _OfList, _OfWorkspace]

    @property
    def proposal(self) -> Multibox:
        """The list that "accept" takes, with what the search knows of it."""
        return rule_file.from_json((self.model_extra or {})["rules"])

    def apply(self, draft: Draft, data: Dataset) -> Draft:
        return getattr(_Editor(draft, data), self.action.replace(" ", "_"))(**self.model_extra or {})


class _Editor:
    def __init__(self, draft: Draft, data: Dataset) -> None:
        self.draft, self.data = draft, data

    @validate_call
    def add(
        self, layer: Annotated[str, Field(max_length=40)], conditions: list[SavedCondition], label: int = 0
    ) -> Draft:
        """A new box on top. `label` is only what the page shows meanwhile."""
        if any(each.id == layer for each in self.draft.layers):
            raise InputError("That box has been added already.")
        says = label_at(self.data, label) if self.data.amount is None else True
        box = Box(says, [each.parsed() for each in conditions])
        return self._enriching(replace(self.draft, layers=(*self.draft.layers, Layer(box, layer))), layer)

    @validate_call
    def reshape(self, layer: str, conditions: list[SavedCondition], relabel: bool = False) -> Draft:
        parsed = [each.parsed() for each in conditions]
        draft = _with_box(self.draft, self.draft.unlocked(layer), conditions=parsed)
        return self._enriching(draft, layer) if relabel else draft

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
        others.insert(place, self.draft.unlocked(layer))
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
    def set_goal(
        self,
        name: _GoalName,
        label: int = 0,
        share: float | None = None,
        value: str | None = None,
        miss: float | str | None = None,
        alert: float | str | None = None,
    ) -> Draft:
        """`share` is the goal's precision, recall, budget or coverage. It ignores what it has no use for."""
        if name == "auto":
            return replace(self.draft, goal=None)
        saved: dict[str, Any] = {"name": name}
        if name in GOAL_SHARES:
            saved[GOAL_SHARES[name]] = share or 0
        if name in ("recall", "precision", "catch", "costs"):
            saved["label"] = label_at(self.data, label)
        if name == "catch":
            saved["value"] = value
        if name == "costs":
            saved |= {"miss": miss, "alert": alert}
        goal = goals.goal_from_json({key: each for key, each in saved.items() if each is not None})
        goal.payoffs(self.data)  # refuses a value or a cost that these rows cannot give
        return replace(self.draft, goal=goal)

    @validate_call
    def seek(self, low: bool) -> Draft:
        """Which way the search looks, where the target is an amount."""
        return replace(self.draft, low=low)

    @validate_call
    def accept(self, rules: str) -> Draft:
        """Take a list that the search proposed, and its goal, given as the text of a rule file."""
        proposed = rule_file.from_json(rules)
        goal = goals.goal_from_json(proposed.origin.goal) if proposed.origin.goal else self.draft.goal
        return replace(_replacing(self.draft, proposed), goal=goal)

    @validate_call
    def paste(self, sql: str, dialect: str = "duckdb", replace: bool = False) -> Draft:
        table = self.draft.derived.extend(self.data.table) if self.draft.derived else self.data.table
        pasted, default = Multibox.from_sql(sql, dialect).matched(table), self.draft.default
        kept = [] if replace else self.draft.rules.boxes
        derived = self.draft.with_hidden.offering(pasted.derived).derived
        if self.data.amount is not None:
            return _replacing(self.draft, Multibox([*kept, *_as_segments(pasted)], default, derived))
        is_condition = all(isinstance(answer, bool) for answer in pasted.answers)
        if is_condition and not any(answer in self.data.labels.code_of for answer in pasted.answers):
            pasted = _against(self.data.outcome.commonest if replace else default, pasted, self.data)
        _require_classes(pasted, self.data)
        # Otherwise stays, unless this is a whole first list, or a first box that would change nothing.
        if not kept and (replace or not is_condition or default in pasted.answers[:-1]):
            default = pasted.default
        return _replacing(self.draft, Multibox([*kept, *pasted.boxes], default, derived))

    @validate_call
    def derive(self, definition: Annotated[str, Field(max_length=2000)]) -> Draft:
        """One more column to draw on, given as "NAME = EXPRESSION"."""
        rules = self.draft.with_hidden.with_origin(target=self.data.target.name)
        return replace(self.draft, derived=rules.deriving([definition], self.data.table).derived)

    def _enriching(self, draft: Draft, layer: str) -> Draft:
        """The box takes the label that it most enriches, or the rarest if it decides no row."""
        if self.data.amount is not None:
            return draft
        totals = self.data.labels.counts
        lifts = (decided(draft, layer, self.data) + 1e-9) / np.where(totals > 0, totals, np.inf)
        return _with_box(draft, draft.layer(layer), label=label_at(self.data, int(lifts.argmax())))


def decided(draft: Draft, layer: str, data: Dataset) -> NDArray[np.intp]:
    """The rows of each class that a box decides: its own, less those of the boxes above it."""
    own = draft.layer(layer)
    above = [each.box for each in draft.layers[draft.layers.index(own) + 1 :] if not each.hidden]
    rows = Multibox([own.box, *above], derived=draft.derived).decide(data.table) == 0
    return np.bincount(data.labels.codes.compress(rows), minlength=len(data.labels.levels))


def label_at(data: Dataset, index: int) -> Level:
    """The page names a class by its index, since JSON cannot tell 1 from 1.0."""
    if data.amount is not None:
        raise InputError(f"{data.amount.name!r} is a number, so it has no classes to choose from.")
    if not 0 <= index < len(data.outcome.classes):
        raise InputError(f"There is no class number {index + 1}.")
    return data.outcome.classes[index]


def _with_box(draft: Draft, layer: Layer, **changes: Any) -> Draft:
    return draft.with_layer(replace(layer, box=replace(layer.box, **changes)))


def _replacing(draft: Draft, rules: Multibox) -> Draft:
    if any(layer.locked and layer.box not in rules.boxes for layer in draft.shown):
        raise InputError("That would replace a locked box; unlock it first.")
    return draft.adopting(rules)


def _against(default: Level | None, condition: Multibox, data: Dataset) -> Multibox:
    """A condition's true and false, as classes: the rarest, unless Otherwise says that, and Otherwise."""
    label = data.outcome.commonest if default == data.outcome.rarest else data.outcome.rarest
    rest = data.outcome.commonest if default is None else default
    boxes = [replace(box, label=label if box.label else rest) for box in condition.boxes]
    return replace(condition, boxes=boxes, default=label if condition.default else rest)


def _as_segments(pasted: Multibox) -> list[Box]:
    """Each branch stands alone, and one that answers with a name keeps it."""
    if pasted.default is True or any(box.label is False for box in pasted.boxes):
        raise InputError(
            "That SQL excepts some rows, and a box here stands alone; paste conditions joined by AND."
        )
    return [
        replace(box, label=True, name=box.name if box.label is True else str(box.label))
        for box in pasted.boxes
    ]


def _require_classes(rules: Multibox, data: Dataset) -> None:
    for answer in rules.answers:
        if answer is not None and answer not in data.labels.code_of:
            known = ", ".join(map(repr, data.labels.levels[:5]))
            raise InputError(f"The SQL answers {answer!r}, but the labels are {known}; spell them alike.")
