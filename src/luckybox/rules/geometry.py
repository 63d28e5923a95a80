"""Which boxes could share a row, whatever rows a table happens to hold."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from math import inf, nextafter

import numpy as np
from numpy.typing import NDArray

from luckybox.rules import cover
from luckybox.rules.box import Box
from luckybox.rules.condition import Condition
from luckybox.rules.cover import Bitsets
from luckybox.table import Categories, Column, Dates, Numbers, position


def overlaps(boxes: Sequence[Box]) -> NDArray[np.bool_]:
    """`[i, j]` is false only where no possible row lies in both boxes."""
    return cover.unpack(overlap_sets(boxes), len(boxes))


def overlap_sets(boxes: Sequence[Box]) -> Bitsets:
    """The rows of `overlaps` as bitsets, which stay small for thousands of boxes."""
    tests: dict[str, dict[int, list[Condition]]] = defaultdict(lambda: defaultdict(list))
    for index, box in enumerate(boxes):
        for condition in box.conditions:
            tests[condition.column][index].append(condition)

    overlap = np.tile(cover.pack(np.ones(len(boxes), dtype=np.bool_)), (len(boxes), 1))
    for name, by_box in tests.items():
        if len(by_box) < 2:
            continue
        indices, own = np.array(list(by_box)), list(by_box.values())
        members = np.zeros((len(indices), overlap.shape[1]), dtype=np.uint64)  # each box as a set of one
        members.view(np.uint8)[np.arange(len(indices)), indices // 8] = 1 << indices % 8
        has_sets = any(condition.is_set for conditions in own for condition in conditions)
        meeting = _sharing_values(name, own, members) if has_sets else _sharing_stretches(own, members)
        overlap[indices] &= meeting | ~np.bitwise_or.reduce(members)
    return overlap


def _sharing_stretches(tests: Sequence[Sequence[Condition]], members: Bitsets) -> Bitsets:
    """For boxes with edges and missing tests on one column: those that each could meet there."""
    low, high = np.transpose([_stretch(own) for own in tests])
    filled = np.flatnonzero(low <= high)
    meeting = np.zeros_like(members)
    meeting[filled] = _at_most(low[filled], high[filled], members[filled])
    meeting[filled] &= _at_most(-high[filled], -low[filled], members[filled])
    take_missing = np.array([all(condition.passes_missing for condition in own) for own in tests])
    meeting[take_missing] |= np.bitwise_or.reduce(members[take_missing])
    return meeting


def _stretch(conditions: Sequence[Condition]) -> tuple[float, float]:
    """The least and the greatest value that pass."""
    low, high = -inf, inf
    for condition in conditions:
        if condition.op == "is missing":
            return inf, -inf
        if condition.is_edge:
            edge = position(condition.value)
            if condition.op.startswith(">"):
                low = max(low, edge if condition.op == ">=" else nextafter(edge, inf))
            else:
                high = min(high, edge if condition.op == "<=" else nextafter(edge, -inf))
    return low, high


def _at_most(keys: NDArray[np.float64], limits: NDArray[np.float64], members: Bitsets) -> Bitsets:
    """For each limit, the members whose key is at most that. Each limit admits at least one."""
    order = np.argsort(keys)
    return np.bitwise_or.accumulate(members[order])[np.searchsorted(keys[order], limits, "right") - 1]


def _sharing_values(name: str, tests: Sequence[Sequence[Condition]], members: Bitsets) -> Bitsets:
    """For boxes with any tests on one column: those that each could meet there."""
    alike: dict[frozenset[Condition], list[int]] = defaultdict(list)
    for place, conditions in enumerate(tests):
        alike[frozenset(conditions)].append(place)
    probes = _probes(name, set[Condition]().union(*alike))

    def passing(own: frozenset[Condition]) -> NDArray[np.bool_]:
        return np.all([condition.bind(probes)(slice(None)) for condition in own], axis=0)

    holders = np.zeros((len(probes), members.shape[1]), dtype=np.uint64)
    for own, places in alike.items():
        holders[passing(own)] |= np.bitwise_or.reduce(members[places])
    meeting = np.empty_like(members)
    for own, places in alike.items():
        meeting[places] = np.bitwise_or.reduce(holders[passing(own)])
    return meeting


def _probes(name: str, conditions: set[Condition]) -> Column:
    """One value from every part into which `conditions` cut a column, and a missing one."""
    values = {value for each in conditions if each.is_set for value in each.value}
    values |= {each.value for each in conditions if each.is_edge}
    if any(isinstance(value, str) for value in values):
        unlisted = max((value for value in values if isinstance(value, str)), key=len) + "?"
        levels = (*sorted(values, key=lambda value: isinstance(value, str)), unlisted)
        return Categories(name, np.arange(-1, len(levels), dtype=np.int32), levels)
    cuts = np.array([0.0, *map(position, values)])
    points = np.concatenate([cuts, np.nextafter(cuts, -np.inf), np.nextafter(cuts, np.inf), [np.nan]])
    return (Dates if any(isinstance(value, datetime) for value in values) else Numbers)(name, points)
