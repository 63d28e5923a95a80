"""A list of boxes as it is being edited: one step of the undo history."""

import secrets
from collections import defaultdict
from dataclasses import dataclass, field, replace

from luckybox.errors import InputError
from luckybox.rules import Box, Multibox
from luckybox.table import Level
from luckybox.table.derived import Derived


@dataclass(frozen=True)
class Layer:
    box: Box
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    hidden: bool = False
    """A hidden box is switched off: it is in neither the rule file nor the certificate."""
    locked: bool = False


@dataclass(frozen=True)
class Draft:
    layers: tuple[Layer, ...] = ()
    """In the order placed."""
    default: Level | None = None
    derived: Derived | None = None
    left_out: frozenset[str] = frozenset()

    @property
    def shown(self) -> list[Layer]:
        return [layer for layer in self.layers if not layer.hidden]

    @property
    def rules(self) -> Multibox:
        return Multibox([layer.box for layer in self.shown], self.default, self.derived)

    def layer(self, layer_id: str) -> Layer:
        for layer in self.layers:
            if layer.id == layer_id:
                return layer
        raise InputError("That box has been deleted.")

    def unlocked(self, layer_id: str) -> Layer:
        if (layer := self.layer(layer_id)).locked:
            raise InputError("That box is locked; unlock it first.")
        return layer

    def with_layer(self, changed: Layer) -> "Draft":
        return replace(self, layers=tuple(changed if each.id == changed.id else each for each in self.layers))

    def adopting(self, rules: Multibox) -> "Draft":
        """The draft whose rules are `rules`. Hidden boxes stay, and unchanged ones keep their layer."""
        known = defaultdict(list)
        for layer in self.shown:
            known[layer.box].append(layer)
        layers = []
        for box in rules.boxes:
            same = known[box].pop(0) if known[box] else Layer(box)
            layers.append(replace(same, box=box) if box.name else same)
        for place, layer in enumerate(self.layers):
            if layer.hidden:
                layers.insert(place, layer)
        return replace(self, layers=tuple(layers), default=rules.default, derived=rules.derived)
