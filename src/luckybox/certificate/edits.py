"""The price of a list, given a found one: a set of edits, each of which pays for itself alone.

An edit names its place in the found list, so edits commute and their order is refunded. Any matching of
new boxes to found ones describes the list, so a poor matching costs bits and never validity.
"""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice
from math import log2

from luckybox.certificate import code
from luckybox.certificate.price import Pricer
from luckybox.rules import Box, Condition, Multibox

KINDS = {
    "move edge": 0.3,
    "drop condition": 0.13,
    "add condition": 0.13,
    "toggle value": 0.05,
    "toggle missing": 0.02,
    "drop box": 0.13,
    "add box": 0.13,
    "move box": 0.04,
    "relabel": 0.03,
    "default": 0.04,
}
_KIND_BITS = {kind: -log2(weight) for kind, weight in KINDS.items()}
_EDITS = (0.91,)  # none; any other number shares the rest
_RIVALS = 4  # found boxes tried for each thing that they share with a new one


def edit_bits(found: Multibox, rules: Multibox, pricer: Pricer, n_columns: int, n_classes: int) -> float:
    """The bits of `rules` in a code over all lists that is fixed once `found` is.

    No anchors are reported, so `pricer` must hold no scored row: give it the rows that the search read,
    or none. `n_classes` counts every label that a list could give.
    """
    n_columns = max(n_columns, rules.origin.n_columns)
    edits = _Edits(found.boxes, pricer, n_columns, log2(n_classes))
    sources = edits.match(rules.boxes)
    kept = [source for source in sources if source is not None]
    n_moved = len(kept) - _longest_rise(kept)

    bits = [
        each for box, source in zip(rules.boxes, sources, strict=True) for each in edits.making(box, source)
    ]
    bits += [_KIND_BITS["drop box"] + edits.which_box] * (len(found.boxes) - len(kept))
    bits += [_KIND_BITS["move box"] + edits.which_box] * n_moved
    if rules.default != found.default:
        bits.append(_KIND_BITS["default"] + log2(n_classes + 1))
    # A moved or added box states its place in the new list, and the others fill the gaps in order.
    places = (n_moved + len(sources) - len(kept)) * log2(max(1, len(found.boxes) + len(bits)))
    how_many = code.count_bits(len(bits), _EDITS) - code.order_bits(len(bits))
    return _derived_bits(found, rules, n_columns) + how_many + sum(bits) + places


def _derived_bits(found: Multibox, rules: Multibox, n_columns: int) -> float:
    """The derived columns that the found list tests are known. Any other has them all stated afresh."""
    known, used = found.used_derived.derivations if found.used_derived else (), rules.used_derived
    is_new = used is not None and any(each not in known for each in used.derivations)
    return code.derived_bits(used.bits_among(n_columns) if used and is_new else None)


class _Edits:
    """Prices the edits that make a box, from a found one or from nothing."""

    def __init__(self, found: Sequence[Box], pricer: Pricer, n_columns: int, label_bits: float) -> None:
        self._found, self._pricer, self._n_columns, self._label_bits = found, pricer, n_columns, label_bits
        self.which_box = log2(max(1, len(found)))

    def match(self, boxes: Sequence[Box]) -> list[int | None]:
        """For each box, the found box that it is made from, if any. None is used twice."""
        sources: list[int | None] = [None] * len(boxes)
        free = dict(enumerate(self._found))
        keys: list[Callable[[Box], Hashable]] = [
            lambda box: (box.label, frozenset(box.conditions)),
            lambda box: frozenset(box.conditions),
        ]
        for key in keys:
            alike: dict[Hashable, deque[int]] = defaultdict(deque)
            for index, box in free.items():
                alike[key(box)].append(index)
            for place, box in enumerate(boxes):
                if sources[place] is None and (waiting := alike.get(key(box))):
                    sources[place] = waiting[0]
                    del free[waiting.popleft()]

        sharing: dict[Hashable, dict[int, None]] = defaultdict(dict)
        for index, box in free.items():
            for trait in _traits(box):
                sharing[trait][index] = None
        for place, box in enumerate(boxes):
            if sources[place] is not None:
                continue
            rivals = {index for trait in _traits(box) for index in islice(sharing[trait], _RIVALS)}
            costs: dict[int | None, float] = {index: sum(self.making(box, index)) for index in sorted(rivals)}
            costs[None] = sum(self.making(box, None)) + _KIND_BITS["drop box"] + 2 * self.which_box
            sources[place] = source = min(costs, key=costs.__getitem__)
            if source is not None:
                for trait in _traits(self._found[source]):
                    del sharing[trait][source]
        return sources

    def making(self, box: Box, source: int | None) -> list[float]:
        """The bits of each edit that makes `box`, but for its place."""
        if source is None:
            return [_KIND_BITS["add box"] + self._label_bits + self._pricer.box(box, self._n_columns).bits]
        old = self._found[source]
        bits = [] if box.label == old.label else [_KIND_BITS["relabel"] + self._label_bits]
        if box.conditions != old.conditions:
            bits += self._revising(old.conditions, box.conditions)
        return [self.which_box + each for each in bits]

    def _revising(self, old: Sequence[Condition], new: Sequence[Condition]) -> Iterator[float]:
        which = log2(max(1, len(old)))
        drop, gone = _KIND_BITS["drop condition"] + which, [each for each in old if each not in new]
        for condition in (each for each in new if each not in old):
            add = _KIND_BITS["add condition"] + log2(self._n_columns) + self._pricer.condition(condition).bits
            before = next((each for each in gone if _side(each) == _side(condition)), None)
            changes = [which + each for each in self._changing(before, condition)] if before else []
            if before and sum(changes) + (len(changes) - 2) * self.which_box < add + drop:
                gone.remove(before)
                yield from changes
            else:
                yield add
        yield from [drop] * len(gone)

    def _changing(self, old: Condition, new: Condition) -> Iterator[float]:
        if old.or_missing != new.or_missing:
            yield _KIND_BITS["toggle missing"]
        if new.is_edge and (old.op, old.value) != (new.op, new.value):
            yield _KIND_BITS["move edge"] + 1 + self._pricer.edge(new.column, new.value).bits  # 1: < or <=
        if new.is_set:
            for level in sorted(set(old.value) ^ set(new.value), key=repr):
                # A bit says whether the value goes, and so is one of those listed, or comes.
                goes = level in old.value
                value = log2(len(old.value)) if goes else self._pricer.level(new.column, level).bits
                yield _KIND_BITS["toggle value"] + 1 + value


def _side(condition: Condition) -> tuple[str, str]:
    """What stays the same when an edge is moved or a set is changed."""
    return condition.column, condition.op.removesuffix("=")


def _traits(box: Box) -> set[Hashable]:
    """What a box may still share with the one that it was made from."""
    sides = frozenset(map(_side, box.conditions))
    return {*box.conditions, *sides, sides}


def _longest_rise(numbers: Sequence[int]) -> int:
    """The length of the longest rising subsequence: the boxes that need not move."""
    ends: list[int] = []
    for number in numbers:
        place = bisect_left(ends, number)
        ends[place : place + 1] = [number]
    return len(ends)
