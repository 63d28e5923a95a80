"""Certify lists on a dataset, or from counts made elsewhere."""

from collections.abc import Collection
from dataclasses import replace
from functools import reduce
from math import log2

import numpy as np

from luckybox.certificate.guarantee import Bill, Guarantee, bill, fresh_bill, guarantee
from luckybox.certificate.periods import Periods
from luckybox.certificate.price import Pricer
from luckybox.certificate.result import Basis, Certificate, assemble
from luckybox.certificate.tally import Counter, Tally
from luckybox.dependence.doubts import find_doubts, suspected_groups
from luckybox.errors import InputError
from luckybox.guards.seen_tables import as_seen, has_seen
from luckybox.rules import Multibox
from luckybox.rules.cover import Bitsets
from luckybox.rules.provenance import Promise
from luckybox.table import Categories, Dataset, Level, Table
from luckybox.table.derived import Derived
from luckybox.table.shuffle import one_per_group, thinned


class Certifier:
    """Certifies one list after another on the same rows, reusing whatever an edit left unchanged.

    By default every row counts as seen, so any number of lists may be tried. `basis="fresh"` is the
    caller's word that the rows played no part in choosing the list.
    """

    def __init__(self, data: Dataset, delta: float = 0.05, basis: Basis = "seen") -> None:
        _check_delta(delta)
        self.data, self.delta, self.basis = data, delta, basis
        self._all = _Sample(data)
        self._unseen: set[Derived] = set()
        self._doubts = find_doubts(data)
        suspected = suspected_groups(data, self._doubts)
        self._samples = [self._independent_rows(groups) for groups in [data.groups, *suspected]]
        self._periods = Periods(data.times) if data.times is not None else None

    def certify(self, rules: Multibox) -> Certificate:
        if self.basis == "fresh" and has_seen(rules, self.data):
            raise InputError("These rules were made on this very table, so its rows are not fresh.")
        if self.basis == "seen" and rules.derived and rules.derived not in self._unseen:
            rules.derived.require_unseen(self.data.table)
            self._unseen.add(rules.derived)
        regions, tally = counted = self._all.count(rules)
        weighted = self.data.weights is not None and bool((self.data.weights != 1).any())
        observed = self._all.counter.weigh(regions) if weighted else tally
        guarantees = (
            sample.guarantee(rules, *(counted if sample is self._all else sample.count(rules)), self)
            for sample in self._samples
        )
        certificates = (
            assemble(rules, observed, each, self.delta, n_rows=self.data.n_rows) for each in guarantees
        )
        return replace(
            reduce(Certificate.weakened, certificates),
            basis=self.basis,
            group=None if self.data.groups is None else self.data.groups.name,
            weighted=weighted,
            doubts=tuple(doubt.text for doubt in self._doubts),
            discounted=len(self._samples) > 1,
            periods=self._periods.observe(rules, self._all.counter, regions) if self._periods else (),
        )

    def _independent_rows(self, groups: Categories | None) -> "_Sample":
        """Rows that are independent draws from what the claim is about."""
        data = self.data if groups is None else self.data.take(one_per_group(groups))
        if data.weights is not None and np.ptp(data.weights) > 0:
            return _Sample(data.take(thinned(data.weights)), extra_bits=log2(data.n_rows))
        return self._all if data is self.data else _Sample(data)


def certify_counts(
    rules: Multibox, tally: Tally, schema: Table, delta: float = 0.05, basis: Basis = "seen"
) -> Certificate:
    """Certify from counts made elsewhere, as in a warehouse. `schema` has the columns on offer.

    With no rows to point to, every value is spelt out.
    """
    _check_delta(delta)
    if not tally.counts.sum():
        raise InputError("The counts hold no row with a label.")
    pricer = Pricer(schema.take(slice(0)))
    charged = bill_for(rules, pricer, schema.names, tally.classes) if basis == "seen" else fresh_bill(rules)
    bounds = guarantee(rules, tally, charged, delta)
    return assemble(rules, tally, bounds, delta, n_rows=int(tally.counts.sum()), basis=basis)


def remember(rules: Multibox, data: Dataset, certificate: Certificate) -> Multibox:
    """`rules` with what a later check needs to know: the table it was made on, and what it promised."""
    precisions = tuple(box.precision_lower for box in certificate.boxes)
    return as_seen(rules, data).with_origin(
        n_columns=max(rules.origin.n_columns, len(data.table.names)),
        promise=Promise(rules.digest, certificate.delta, certificate.error_upper, precisions),
    )


class _Sample:
    """Some rows, with what it takes to count and price lists on them."""

    def __init__(self, data: Dataset, extra_bits: float = 0.0) -> None:
        self.counter = Counter(data)
        self._data, self._extra_bits = data, extra_bits
        self._views: dict[Derived | None, tuple[Table, Pricer]] = {}

    def count(self, rules: Multibox) -> tuple[Bitsets, Tally]:
        members, regions = self.counter.regions(rules, self._view(rules)[0])
        return regions, self.counter.tally(rules, members, regions)

    def guarantee(self, rules: Multibox, regions: Bitsets, tally: Tally, terms: Certifier) -> Guarantee:
        table, pricer = self._view(rules)
        charged = (
            bill_for(rules, pricer, table.names, tally.classes)
            if terms.basis == "seen"
            else fresh_bill(rules)
        )
        extra = self._extra_bits
        charged = replace(charged, bits=charged.bits + extra, region_bits=charged.region_bits + extra)
        word, bit = np.divmod(charged.anchors, 64)
        anchor_regions = ((regions[:, word] >> bit.astype(np.uint64)) & np.uint64(1)).argmax(axis=0)
        cells = zip(anchor_regions.tolist(), self._data.labels.codes[charged.anchors].tolist(), strict=True)
        return guarantee(rules, tally, charged, terms.delta, cells)

    def _view(self, rules: Multibox) -> tuple[Table, Pricer]:
        if rules.derived not in self._views:
            table = rules.derived.extend(self._data.table) if rules.derived else self._data.table
            self._views[rules.derived] = table, Pricer(table)
        return self._views[rules.derived]


def bill_for(rules: Multibox, pricer: Pricer, names: list[str], classes: Collection[Level]) -> Bill:
    """The bill for `rules` on a table with these columns and classes."""
    n_classes = len({*classes, *rules.answers} - {None})
    return bill(rules, pricer, max(len(names), rules.origin.n_columns), n_classes)


def _check_delta(delta: float) -> None:
    if not 0 < delta <= 0.5:
        raise InputError(
            f"delta is the chance that a bound fails; give one in (0, 0.5], such as 0.05, not {delta}."
        )
