"""Which rows lie in which part of a list, as bitsets. An edit tests only the box that it changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from luckybox.rules import Box, Multibox, cover
from luckybox.rules.cover import Bitsets

MOST_JUDGED = 100
"""In a longer list the boxes get their bounds, but no verdicts of their own."""
_MOST_BITS = 1 << 29


class Part(NamedTuple):
    """Some rows, by how a list treats them. Boxes count from 0, and the default's region comes last.

    - region: those that the box decides
    - contested: those of its region that would get another answer without it, or none
    - unanswered: those of its region that would get none
    - rivals: those that earlier boxes or the default give another answer, or none
    - inside, outside: those that pass its conditions, whoever decides them, and the rest
    - near: those that fail only its condition at `place`
    """

    kind: Literal["region", "contested", "unanswered", "rivals", "inside", "outside", "near"]
    box: int
    place: int = 0


def regions(indices: Sequence[int] | NDArray[np.integer]) -> list[Part]:
    return [Part("region", int(index)) for index in indices]


@dataclass(frozen=True, eq=False)
class NumberedRegions(Sequence[Bitsets]):
    """A list's regions by each row's number, which takes less room than a bitset for each of many boxes."""

    deciders: NDArray[np.integer]
    """The index of the box that decides each row, or -1."""
    n_boxes: int

    def __len__(self) -> int:
        return self.n_boxes + 1

    def __getitem__(self, index: Any) -> Any:
        number = range(len(self))[index]
        return cover.pack(self.deciders == (number if number < self.n_boxes else -1))


@dataclass(frozen=True, eq=False)
class Placement:
    """One list on some rows. Counts made elsewhere may tell only of the regions."""

    rules: Multibox
    everyone: Bitsets
    regions: Bitsets | NumberedRegions
    boxes: Sequence[Bitsets] | None = None
    """For each box: the rows inside it, and then those that pass all but each of its conditions."""
    runners_up: NDArray[np.integer] | None = None
    """Where `boxes` are not known: for each row, the box that would decide it next, or -1."""

    def has(self, part: Part) -> bool:
        if part.kind == "region":
            return True
        if len(self.rules.boxes) > MOST_JUDGED:
            return False
        known_by_runner_up = part.kind in ("contested", "unanswered") and self.runners_up is not None
        return part.kind == "rivals" or self.boxes is not None or known_by_runner_up

    def rows(self, part: Part) -> Bitsets:
        kind, box, place = part
        if kind == "region":
            return self.regions[box]
        if kind == "rivals":
            answers = self.rules.answers
            earlier = [other for other in (*range(box), -1) if answers[other] != answers[box]]
            return reduce(
                np.bitwise_or, (self.regions[other] for other in earlier), np.zeros_like(self.everyone)
            )
        if kind in ("contested", "unanswered"):
            return self._fallbacks[box][kind == "unanswered"]
        assert self.boxes is not None
        inside = self.boxes[box][0]
        if kind == "inside":
            return inside
        return (self.everyone if kind == "outside" else self.boxes[box][1 + place]) & ~inside

    @cached_property
    def _fallbacks(self) -> list[tuple[Bitsets, Bitsets]]:
        """For each box, its contested and its unanswered rows."""
        answers, nobody = self.rules.answers, np.zeros_like(self.everyone)
        told = dict.fromkeys([*answers, None], nobody)
        if self.boxes is None:
            assert self.runners_up is not None
            for answer in told:
                told[answer] = cover.pack(np.array([each == answer for each in answers])[self.runners_up])
            return [
                (own & ~told[label], own & told[None])
                for label, own in zip(answers[:-1], self.regions, strict=False)
            ]
        # Going up the list, `told[y]` holds the rows that the boxes so far would call y.
        told[self.rules.default], fallbacks = self.everyone, []
        for label, own, (inside, *_) in zip(answers, self.regions, self.boxes, strict=False):
            fallbacks.append((own & ~told[label], own & told[None]))
            told = {
                answer: rows | inside if answer == label else rows & ~inside for answer, rows in told.items()
            }
        return fallbacks


class Placer:
    """Places one list after another on the same rows. `inside` gives the rows inside each of some boxes."""

    def __init__(self, inside: Callable[[Sequence[Box]], Bitsets], n_rows: int) -> None:
        self._inside, self._everyone = inside, cover.pack(np.ones(n_rows, dtype=np.bool_))
        self._n_rows = n_rows
        self._known: dict[tuple, Bitsets] = {}

    def place(self, rules: Multibox) -> Placement:
        if len(rules.boxes) > MOST_JUDGED and len(rules.boxes) * self._n_rows > _MOST_BITS:
            return placement_of_numbers(rules, cover.decide(rules.boxes, self._inside, self._n_rows), None)
        is_judged, known = len(rules.boxes) <= MOST_JUDGED, self._known
        keys = [(box.conditions, is_judged) for box in rules.boxes]
        new = {
            key: _variants(box) if is_judged else [box]
            for key, box in zip(keys, rules.boxes, strict=True)
            if key not in known
        }
        found = self._inside([box for variants in new.values() for box in variants])
        ends = np.cumsum([len(variants) for variants in new.values()], dtype=np.intp)
        known = known | dict(zip(new, np.split(found, ends), strict=False))
        self._known = {key: known[key] for key in keys}
        boxes = [known[key] for key in keys]
        decided, free = (
            np.empty((len(boxes) + 1, len(self._everyone)), dtype=np.uint64),
            self._everyone.copy(),
        )
        for index in reversed(range(len(boxes))):
            free ^= np.bitwise_and(boxes[index][0], free, out=decided[index])
        decided[-1] = free
        return Placement(rules, self._everyone, decided, boxes)


def placement_of_numbers(
    rules: Multibox, deciders: NDArray[np.integer], runners_up: NDArray[np.integer] | None
) -> Placement:
    """From the index of the box that decides each row, or -1, as SQL counts them."""
    everyone = cover.pack(np.ones(len(deciders), dtype=np.bool_))
    return Placement(rules, everyone, NumberedRegions(deciders, len(rules.boxes)), runners_up=runners_up)


def _variants(box: Box) -> list[Box]:
    conditions = box.conditions
    return [
        box,
        *(replace(box, conditions=[*conditions[:i], *conditions[i + 1 :]]) for i in range(len(conditions))),
    ]
