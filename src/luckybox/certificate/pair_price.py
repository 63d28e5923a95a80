"""The descriptions of two lists, both perhaps chosen after looking; see docs/appendix/proofs.md."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf, log2

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate import code
from luckybox.certificate.edits import edit_bits
from luckybox.certificate.evidence import Counted
from luckybox.certificate.price import Pricer, bill
from luckybox.certificate.reserve import Reserve
from luckybox.certificate.tally import Tally
from luckybox.rules import Multibox
from luckybox.rules.pairing import Pair
from luckybox.table import Table

_KIND_BITS = 1.0  # the fixed code, or the reserve
_ORDER_BITS = 1.0  # which list is described first
_PLAIN_WAY_BITS, _FOUND_WAY_BITS = 1.0, 2.0  # how the other is described, of two ways or of four


@dataclass(frozen=True, eq=False)
class PairPrice:
    """Over all descriptions of all pairs, `2**-bits` sums to at most 1."""

    bits: float
    anchors: frozenset[int] = frozenset()
    unread: NDArray[np.bool_] | None = None
    """Where set, only these rows are evidence."""
    goal: dict | None = None
    """The search's, where that is part of the description."""


def in_fixed_code(pair: Pair, counted: Counted, tally: Tally) -> PairPrice:
    """One list spelt out, and the other spelt out too or as an edit of it."""
    pricer, (editor, ruled) = _pricer(counted, tally), _editor(pair, counted, tally)
    bills = [bill(rules, pricer, counted.n_columns, tally.classes) for rules in (pair.old, pair.new)]
    own = [PairPrice(each.bits, frozenset(each.anchors.tolist())) for each in bills]
    ways = [PairPrice(own[0].bits + own[1].bits, own[0].anchors | own[1].anchors)]
    for price, (first, second) in zip(own, _orders(pair), strict=True):
        edits = _edits(first, second, editor, counted, tally)
        ways.append(PairPrice(price.bits + _ORDER_BITS + edits, price.anchors | ruled))
    best = min(ways, key=lambda each: each.bits)
    return replace(best, bits=best.bits + _KIND_BITS + _PLAIN_WAY_BITS)


def on_reserve(pair: Pair, reserve: Reserve, counted: Counted, tally: Tally) -> Iterator[PairPrice]:
    """One list by what the search found, and the other given that and the rows that the search read."""
    spelling = Pricer(_tested(pair, counted.columns, 0))
    for first, second in _orders(pair):
        for found in first.origin.found:
            if not (described := reserve.describe(first.with_origin(found=(found,)))):
                continue
            as_edited = reserve.describe(second.with_origin(found=(found,)))
            second_bits = min(
                reserve.bits_given_read(second, found.split),
                as_edited.bill.bits - found.bits if as_edited else inf,
                _edits(first, second, spelling, counted, tally),
                _kept_bits(first, second, tally),
            )
            bits = _KIND_BITS + _ORDER_BITS + described.bill.bits + _FOUND_WAY_BITS + second_bits
            yield PairPrice(bits, unread=described.unread, goal=described.goal)


def _orders(pair: Pair) -> list[tuple[Multibox, Multibox]]:
    return [(pair.old, pair.new), (pair.new, pair.old)]


def _kept_bits(first: Multibox, second: Multibox, tally: Tally) -> float:
    """Kept boxes lie on top of a found list, so it is enough to say how many they are, and the default."""
    n_boxes, n_kept = len(first.boxes), len(second.boxes)
    if n_kept > n_boxes or first.boxes[n_boxes - n_kept :] != second.boxes:
        return inf
    default_bits = 0.0 if first.default == second.default else log2(_n_labels(first, second, tally) + 1)
    return log2(n_boxes + 1) + 1 + default_bits


def _edits(first: Multibox, second: Multibox, pricer: Pricer, counted: Counted, tally: Tally) -> float:
    n_columns = max(counted.n_columns, first.origin.n_columns, second.origin.n_columns)
    n_derived = len(first.derived.outputs) if first.derived else 0
    return edit_bits(first, second, pricer, n_columns + n_derived, _n_labels(first, second, tally))


def _n_labels(first: Multibox, second: Multibox, tally: Tally) -> int:
    return len({*tally.classes, *first.answers, *second.answers} - {None})


def _pricer(counted: Counted, tally: Tally) -> Pricer:
    anchors, units = counted.anchors, tally.units
    if anchors is None:
        return Pricer(counted.columns.take(slice(0)))
    if units is None:
        return anchors.pricer
    return Pricer(anchors.table, anchors.n_rows, log2(units.repeats.sum() * units.sizes.max()))


def _editor(pair: Pair, counted: Counted, tally: Tally) -> tuple[Pricer, frozenset[int]]:
    """Edits report no anchors, so they are priced on the ruler's rows alone, and all of those are anchors."""
    anchors = counted.anchors
    if anchors is None or tally.units:
        return Pricer(_tested(pair, counted.columns, 0)), frozenset()
    n_ruled = min(code.ruler_rows(anchors.n_rows), anchors.table.n_rows)
    return Pricer(_tested(pair, anchors.table, n_ruled), anchors.n_rows), frozenset(range(n_ruled))


def _tested(pair: Pair, table: Table, n_rows: int) -> Table:
    names = dict.fromkeys(each.column for each in (*pair.old.conditions, *pair.new.conditions))
    return Table([table[name].take(slice(n_rows)) for name in names], n_rows)
