"""Which rows are in which box: the one place where rules meet rows.

Sets of rows are bitsets, 64 rows a word, so that intersecting and counting cost next to nothing.
It is NumPy alone, so predicting and certifying never wait for a compiler.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from luckybox.rules.box import Box
from luckybox.rules.condition import Condition
from luckybox.table import Numbers, Table
from luckybox.table.outcome import pack

__all__ = ["Bitsets", "count", "decide", "deciders", "holds", "inside", "pack", "regions", "unpack"]

Bitsets = NDArray[np.uint64]

_BLOCK, _STRIDED_BLOCK = 1 << 18, 1 << 15
_CACHED_ROWS = 1 << 13
_BOXES_AT_ONCE = 255


def unpack(words: Bitsets, n_rows: int) -> NDArray[np.bool_]:
    return np.unpackbits(words.view(np.uint8), axis=-1, count=n_rows, bitorder="little").view(np.bool_)


def holds(words: Bitsets, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
    """`unpack`, for a few rows only."""
    return words.view(np.uint8).take(rows >> 3, axis=-1) & (1 << (rows & 7)).astype(np.uint8) != 0


def count(words: Bitsets) -> NDArray[np.int64]:
    """The size of each bitset along the last axis."""
    return np.bitwise_count(words).sum(axis=-1, dtype=np.int64)


def inside(boxes: Sequence[Box], table: Table) -> Bitsets:
    """For each box, the rows that pass its conditions."""
    place = {each: i for i, each in enumerate(dict.fromkeys(c for box in boxes for c in box.conditions))}
    tests = [condition.bind(table[condition.column]) for condition in place]
    gathered = _gathered(place, table)
    step = _STRIDED_BLOCK if gathered else _BLOCK
    on_block = [each.bind(gathered[each.column]) if each.column in gathered else None for each in place]

    everyone = pack(np.ones(table.n_rows, dtype=np.bool_))
    passing = np.zeros((len(tests), len(everyone)), dtype=np.uint64)
    for start in range(0, table.n_rows, step):
        rows, block = slice(start, start + step), slice(min(step, table.n_rows - start))
        _copy_together(
            [(cast(Numbers, table[name]).values[rows], each.values[block]) for name, each in gathered.items()]
        )
        for test, quick, octets in zip(tests, on_block, passing.view(np.uint8), strict=True):
            packed = np.packbits(quick(block) if quick else test(rows), bitorder="little")
            octets[start // 8 : start // 8 + len(packed)] = packed

    members = np.tile(everyone, (len(boxes), 1))
    for box, own in zip(boxes, members, strict=True):
        for condition in box.conditions:
            own &= passing[place[condition]]
    return members


def _gathered(conditions: Iterable[Condition], table: Table) -> dict[str, Numbers]:
    """Room for a block of each strided column. NumPy compares contiguous values many at a time."""
    columns = (table[name] for name in {condition.column for condition in conditions})
    return {
        column.name: replace(column, values=np.full(_STRIDED_BLOCK, np.nan))
        for column in columns
        if isinstance(column, Numbers) and table.n_rows > _CACHED_ROWS and not column.values.flags.contiguous
    }


def _copy_together(pairs: Sequence[tuple[NDArray, NDArray]]) -> None:
    """Each source to its target. Columns of a row-major array share cache lines, so they go in step."""
    for start in range(0, len(pairs[0][0]) if pairs else 0, _CACHED_ROWS):
        for source, target in pairs:
            target[start : start + _CACHED_ROWS] = source[start : start + _CACHED_ROWS]


def regions(members: Bitsets) -> Bitsets:
    """For each box, the rows that it decides: its own, less those of the boxes placed after it."""
    decided = np.empty_like(members)
    free = ~np.zeros(members.shape[1], dtype=np.uint64)
    for rows, own in zip(members[::-1], decided[::-1], strict=True):
        np.bitwise_and(rows, free, out=own)
        free ^= own
    return decided


def decide(
    boxes: Sequence[Box], inside: Callable[[Sequence[Box]], Bitsets], n_rows: int
) -> NDArray[np.signedinteger]:
    """`deciders`, from a function that gives the rows inside some boxes. It holds only a few at a time."""
    result = deciders(inside(boxes[:_BOXES_AT_ONCE]), n_rows).astype(
        np.min_scalar_type(-len(boxes) - 1), copy=False
    )
    for first in range(_BOXES_AT_ONCE, len(boxes), _BOXES_AT_ONCE):
        later = deciders(inside(boxes[first : first + _BOXES_AT_ONCE]), n_rows)
        np.add(later, first, out=result, where=later >= 0, dtype=result.dtype)
    return result


def deciders(members: Bitsets, n_rows: int) -> NDArray[np.signedinteger]:
    """For each row, the index of the box that decides it, or -1."""
    decided = regions(members)
    numbers = np.arange(1, len(decided) + 1)
    result = np.zeros(n_rows, dtype=np.min_scalar_type(-len(decided) - 1))
    # One pass over the rows for each binary digit of the box's number, instead of one for each box.
    for digit in reversed(range(len(decided).bit_length())):
        result += result
        result += unpack(np.bitwise_or.reduce(decided[(numbers >> digit) & 1 == 1]), n_rows)
    result -= 1
    return result
