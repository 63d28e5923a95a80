"""Two lists as one, so that a table is read, matched and counted once for both."""

from dataclasses import dataclass, replace
from itertools import count, product

from luckybox.errors import InputError
from luckybox.rules.box import Box
from luckybox.rules.condition import Condition
from luckybox.rules.geometry import overlaps
from luckybox.rules.multibox import Multibox
from luckybox.rules.provenance import Provenance
from luckybox.table import Level, position
from luckybox.table.derived import Derived
from luckybox.table.formula import Formula
from luckybox.table.read_options import ReadOptions

Answers = tuple[Level | None, Level | None]
"""The old list's answer, and the new one's."""

_MOST_REASONED = 48  # boxes; with more, any two answers are taken to be possible together


@dataclass(frozen=True)
class Pair:
    """Two lists with the same derived columns on offer. Make one with `of`."""

    old: Multibox
    new: Multibox

    @staticmethod
    def of(old: Multibox, new: Multibox) -> "Pair":
        old = _named_apart(old, new)
        new = _named_apart(new, old)
        theirs = old.used_derived.derivations if old.used_derived else ()
        taken = {*old.columns, *(name for each in theirs for name in each.outputs)}
        offered = new.derived.derivations if new.derived else ()
        ours = [each for each in offered if each in theirs or taken.isdisjoint(each.outputs)]
        derivations = [*ours, *(each for each in theirs if each not in ours)]
        derived = Derived(derivations) if derivations else None
        return Pair(replace(old, derived=derived), replace(new, derived=derived))

    @property
    def stacked(self) -> Multibox:
        """The new boxes over the old. It tests all that either does, and remembers all that either does."""
        old, new = self.old, self.new
        default = old.default if new.default is None else new.default
        origin, assumed = _both(old.origin, new.origin), tuple(dict.fromkeys([*old.assumed, *new.assumed]))
        return Multibox([*old.boxes, *new.boxes], default, new.derived, origin, assumed)

    def as_in(self, stacked: Multibox) -> "Pair":
        """The two lists, once `stacked` has been matched to a table."""

        def settled(rules: Multibox, boxes: list[Box]) -> Multibox:
            boxes = [
                replace(own, conditions=box.conditions) for own, box in zip(rules.boxes, boxes, strict=True)
            ]
            return replace(rules, boxes=boxes, derived=stacked.derived, assumed=stacked.assumed)

        boxes, n_old = list(stacked.boxes), len(self.old.boxes)
        return Pair(settled(self.old, boxes[:n_old]), settled(self.new, boxes[n_old:]))

    def crossed(self) -> tuple[Multibox, list[Answers]]:
        """A list whose deciding box tells of both lists' answers; and those for each of its regions."""
        old, new = _from_default_up(self.old), _from_default_up(self.new)
        places = self._overlapping()[1:]
        label = next(each for each in (*self.new.answers, *self.old.answers) if each is not None)
        boxes = [
            Box(label if new[j][0] is None else new[j][0], [*old[i][1], *new[j][1]])  # type: ignore[arg-type]
            for i, j in places
        ]
        answers = [(old[i][0], new[j][0]) for i, j in (*places, (0, 0))]
        return replace(self.stacked, boxes=boxes), answers

    def possible_answers(self) -> list[Answers]:
        """All that the two lists could say of one row, on any table; and perhaps some that they could not."""
        old, new = _from_default_up(self.old), _from_default_up(self.new)
        if len(old) + len(new) > _MOST_REASONED:
            return list(product(dict.fromkeys(self.old.answers), dict.fromkeys(self.new.answers)))

        def is_buried(i: int, j: int) -> bool:
            passed = {*old[i][1], *new[j][1]}
            above = (tests for _, tests in (*old[i + 1 :], *new[j + 1 :]))
            return any(all(any(_implies(each, test) for each in passed) for test in tests) for tests in above)

        found = ((old[i][0], new[j][0]) for i, j in self._overlapping() if not is_buried(i, j))
        return list(dict.fromkeys(found))

    def _overlapping(self) -> list[tuple[int, int]]:
        """Places in `_from_default_up` of an old and a new box that a row could be inside at once."""
        n_old = len(self.old.boxes)
        overlap = overlaps([*self.old.boxes, *self.new.boxes])
        places = product(range(n_old + 1), range(len(self.new.boxes) + 1))
        return [(i, j) for i, j in places if not (i and j) or overlap[i - 1, n_old + j - 1]]


def _from_default_up(rules: Multibox) -> list[tuple[Level | None, tuple[Condition, ...]]]:
    return [(rules.default, ()), *((box.label, tuple(box.conditions)) for box in rules.boxes)]


def _implies(passed: Condition, test: Condition) -> bool:
    """True only where every row that passes the one passes the other."""
    if passed.column != test.column or (passed.passes_missing and not test.passes_missing):
        return False
    if passed.kind != test.kind or passed.op[0] != test.op[0]:
        return False
    if passed.is_edge:
        ours, theirs = position(passed.value), position(test.value)
        return (
            passed.op in (test.op, test.op[0]) if ours == theirs else (ours < theirs) == (test.op[0] == "<")
        )
    if passed.is_set:
        fewer, more = (passed, test) if test.op == "in" else (test, passed)
        return set(fewer.value) <= set(more.value)
    return passed.op == test.op


def _named_apart(rules: Multibox, other: Multibox) -> Multibox:
    """`rules`, with another name for each formula whose own means something else to `other`."""
    theirs = other.used_derived.derivations if other.used_derived else ()
    taken = {*other.columns, *(name for each in theirs for name in each.outputs)}
    for each in rules.used_derived.derivations if rules.used_derived else ():
        if each in theirs or taken.isdisjoint(each.outputs):
            continue
        if not isinstance(each, Formula):
            raise InputError("The two lists have different graph features, so they cannot be compared.")
        assert rules.derived is not None
        used = {*taken, *rules.columns, *rules.derived.outputs}
        name = next(name for number in count(2) if (name := f"{each.name} ({number})") not in used)
        rules = _with_name(rules, each, name)
    return rules


def _with_name(rules: Multibox, formula: Formula, name: str) -> Multibox:
    assert rules.derived is not None
    boxes = [
        replace(
            box,
            conditions=[replace(c, column=name) if c.column == formula.name else c for c in box.conditions],
        )
        for box in rules.boxes
    ]
    derived = [replace(formula, name=name) if each == formula else each for each in rules.derived.derivations]
    assumed = tuple(
        replace(each, text=name) if (each.about, each.text) == ("kinds", formula.name) else each
        for each in rules.assumed
    )
    return replace(rules, boxes=boxes, derived=Derived(derived), assumed=assumed)


def _both(old: Provenance, new: Provenance) -> Provenance:
    """What the new list remembers, with its gaps filled by the old. What either has seen has been seen."""
    closed = [seal for seal in (new.seal, old.seal) if seal and not seal.opened]
    if len(closed) == 2 and closed[0] != closed[1]:
        raise InputError(
            "The two lists keep different rows sealed; open or drop one seal with `luckybox check`, "
            "or compare them on new rows with --fresh."
        )
    # A seal is of the table as its own list reads it.
    first, second = (old, new) if closed and closed[0] != new.seal else (new, old)
    group = first.group or second.group
    return replace(
        first,
        target=first.target or second.target,
        weight=first.weight or second.weight,
        group=group,
        time=first.time or second.time,
        independent=(first.independent or second.independent) and not group,
        reading=second.reading if first.reading == ReadOptions() else first.reading,
        goal=new.goal or old.goal,
        n_columns=max(old.n_columns, new.n_columns),
        seen=(*new.seen, *old.seen),
        sketches=(*new.sketches, *old.sketches),
        seal=closed[0] if closed else None,
        promise=None,
        found=(*new.found, *old.found),
    )
