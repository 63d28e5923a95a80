"""Every change that the page can ask for. Each turns one draft into the next."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from luckybox.certificate import Certificate
from luckybox.errors import InputError
from luckybox.rules import Box, Multibox, rule_file
from luckybox.studio.history import Draft, Layer
from luckybox.studio.wire import Message, WireCondition, label_at
from luckybox.table import Dataset


class Add(Message):
    """A new box on top. `label` is the page's guess; it takes the label that it most enriches."""

    action: Literal["add"]
    layer: str = Field(max_length=40)
    conditions: list[WireCondition]
    label: int = 0

    def apply(self, draft: Draft, data: Dataset) -> Draft:
        if any(layer.id == self.layer for layer in draft.layers):
            raise InputError("That box has been added already.")
        box = Box(label_at(data.labels, self.label), [each.parsed() for each in self.conditions])
        return replace(draft, layers=(*draft.layers, Layer(box, self.layer)))

    def relabelled(self, draft: Draft, certificate: Certificate) -> Draft:
        """`draft` is what `apply` gave. The guess is usually right, and then its certificate stands."""
        totals = np.array([each.rows or np.inf for each in certificate.classes])
        best = certificate.classes[((np.array(certificate.boxes[-1].class_rows) + 1e-9) / totals).argmax()]
        layer = draft.layer(self.layer)
        return draft.with_layer(replace(layer, box=replace(layer.box, label=best.label)))


class Reshape(Message):
    action: Literal["reshape"]
    layer: str
    conditions: list[WireCondition]

    def apply(self, draft: Draft, data: Dataset) -> Draft:
        layer, conditions = draft.unlocked(self.layer), [each.parsed() for each in self.conditions]
        return draft.with_layer(replace(layer, box=replace(layer.box, conditions=conditions)))


class Relabel(Message):
    action: Literal["relabel"]
    layer: str
    label: int

    def apply(self, draft: Draft, data: Dataset) -> Draft:
        layer = draft.unlocked(self.layer)
        return draft.with_layer(
            replace(layer, box=replace(layer.box, label=label_at(data.labels, self.label)))
        )


class Rename(Message):
    action: Literal["rename"]
    layer: str
    name: str = Field(max_length=200)

    def apply(self, draft: Draft, data: Dataset) -> Draft:
        layer = draft.layer(self.layer)
        return draft.with_layer(replace(layer, box=replace(layer.box, name=self.name.strip())))


class Switch(Message):
    action: Literal["hide", "show", "lock", "unlock"]
    layer: str

    def apply(self, draft: Draft, data: Dataset) -> Draft:
        layer = draft.layer(self.layer)
        if self.action in ("hide", "show"):
            return draft.with_layer(replace(layer, hidden=self.action == "hide"))
        return draft.with_layer(replace(layer, locked=self.action == "lock"))


class Reorder(Message):
    action: Literal["reorder"]
    layer: str
    place: int = Field(ge=0)

    def apply(self, draft: Draft, data: Dataset) -> Draft:
        others = [layer for layer in draft.layers if layer.id != self.layer]
        others.insert(self.place, draft.layer(self.layer))
        return replace(draft, layers=tuple(others))


class Delete(Message):
    action: Literal["delete"]
    layer: str

    def apply(self, draft: Draft, data: Dataset) -> Draft:
        doomed = draft.unlocked(self.layer)
        return replace(draft, layers=tuple(layer for layer in draft.layers if layer is not doomed))


class SetDefault(Message):
    action: Literal["set default"]
    label: int | None

    def apply(self, draft: Draft, data: Dataset) -> Draft:
        return replace(draft, default=None if self.label is None else label_at(data.labels, self.label))


class LeaveOut(Message):
    action: Literal["leave out"]
    columns: list[str]

    def apply(self, draft: Draft, data: Dataset) -> Draft:
        if set(data.features.names) <= set(self.columns):
            raise InputError("At least one column must stay in.")
        return replace(draft, left_out=frozenset(self.columns))


class Accept(Message):
    """Take a whole list that the search proposed, given as the text of a rule file."""

    action: Literal["accept"]
    rules: str

    def apply(self, draft: Draft, data: Dataset) -> Draft:
        return _replacing(draft, rule_file.from_json(self.rules))


class Paste(Message):
    action: Literal["paste"]
    sql: str
    dialect: str = "duckdb"
    replace: bool = False

    def apply(self, draft: Draft, data: Dataset) -> Draft:
        pasted = _in_classes(Multibox.from_sql(self.sql, self.dialect), data)
        kept = [] if self.replace else draft.rules.boxes
        default = draft.default if kept and pasted.default is None else pasted.default
        return _replacing(draft, Multibox([*kept, *pasted.boxes], default, draft.derived))


class Travel(Message):
    """The history answers these itself."""

    action: Literal["undo", "redo"]


class OpenSeal(Message):
    """The workspace answers this itself, and it cannot be undone."""

    action: Literal["open seal"]


Change = Add | Reshape | Relabel | Rename | Switch | Reorder | Delete | SetDefault | LeaveOut | Accept | Paste
Edit = Annotated[Change | Travel | OpenSeal, Field(discriminator="action")]


def _replacing(draft: Draft, rules: Multibox) -> Draft:
    if any(layer.locked and layer.box not in rules.boxes for layer in draft.shown):
        raise InputError("That would replace a locked box; unlock it first.")
    return draft.adopting(rules)


def _in_classes(rules: Multibox, data: Dataset) -> Multibox:
    """A bare condition answers true or false. Where those are not classes, it is a box for the rarest."""
    labels = data.labels
    if all(isinstance(answer, bool) and answer not in labels.code_of for answer in rules.answers):
        names = {True: labels.levels[labels.counts.argmin()], False: labels.levels[labels.counts.argmax()]}
        return Multibox([replace(box, label=names[bool(box.label)]) for box in rules.boxes], names[False])
    for answer in rules.answers:
        if answer is not None and answer not in labels.code_of:
            known = ", ".join(map(repr, labels.levels[:5]))
            raise InputError(f"The SQL answers {answer!r}, but the labels are {known}; spell them alike.")
    return rules
