"""Nudge a drawn list's edges and drop its idle conditions, for the best certificate.

Two things should improve: the bound on the error, and the evidence against luck. The first alone would
shrink a box around a rare class to nothing. Each is nearly linear in the rows and the bits, so a
few blends of the two propose edits, and the real certificate judges them.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from math import log2

import numpy as np

from luckybox.certificate import Certificate, Certifier
from luckybox.certificate.claims import LIST
from luckybox.certificate.price import Pricer
from luckybox.goals import Floats, Payoffs, answer_codes
from luckybox.rules import Box, Multibox
from luckybox.search.binning import bin_sample, cuts_by_name
from luckybox.search.jit import Progress
from luckybox.search.polishing import Polisher, edge_prices, needed_columns, prune
from luckybox.search.sampling import draw_sample
from luckybox.table import Dataset

_ROWS = 1 << 17
_ROUNDS = 3
_LONG = 100  # conditions; a longer list takes the first blend that helps, and another round only if it halved
_RECALL_KEPT = 0.9  # of the rarest class, which is usually what the boxes were drawn for
_CUTS, _REACH = 63, 6  # an edge may cross about a tenth of the rows in a round
_BLENDS = [(0.5, 1.0), (1.0, 1.0), (0.0, 1.0), (0.5, 0.01)]
"""How much the error bound counts against the evidence, and how much a bit counts."""


@dataclass(frozen=True, eq=False)
class _Certified:
    rules: Multibox
    certificate: Certificate
    counts: Floats
    """`[true class, answer]`, smoothed, in rows."""

    @property
    def surprise(self) -> Floats:
        """The bits of evidence that a row in each cell gives."""
        expected = np.outer(self.counts.sum(axis=1), self.counts.sum(axis=0)) / self.counts.sum()
        return np.log2(self.counts / expected)

    @property
    def evidence(self) -> float:
        """About -lg p_luck, but with no floor or ceiling."""
        return float((self.counts * self.surprise).sum()) - self.certificate.bits

    def is_worse_than(self, other: "_Certified") -> bool:
        new, old = other.certificate, self.certificate
        no_worse = new.error_upper <= old.error_upper and new.p_luck <= old.p_luck
        return no_worse and other.evidence >= self.evidence and _keeps_reserve_bounds(old, new)


def _keeps_reserve_bounds(old: Certificate, new: Certificate) -> bool:
    """An edit to a found list costs bits, which must not weaken what the unread rows showed of the list."""
    now = {claim.measure: claim for claim in new.claims if claim.scope == LIST}
    return all(
        (after := now.get(claim.measure)) is not None
        and (after.lower or 0.0) >= (claim.lower or 0.0)
        and (after.upper or 0.0) <= (claim.upper or 0.0)
        for claim in old.claims
        if claim.scope == LIST and (claim.scope, claim.measure) in old.on_unread
    )


def tidy(
    data: Dataset,
    rules: Multibox,
    locked: Collection[int] = (),
    delta: float = 0.05,
    progress: Progress | None = None,
) -> Multibox:
    """`rules` with rounder edges, no idle conditions, and a certificate at least as good.

    Parameters
    ----------
    data, rules, delta
        The rows, the list, and the chance of failure allowed to the certificate that judges each edit.
    locked : collection of int
        The indices of the boxes to leave as they are.
    progress : callable, optional
        As in `fit`.

    Examples
    --------
    >>> from luckybox import Multibox, example, search
    >>> mine = Multibox.from_sql("CASE WHEN amount > 512.7 AND account_age_days < 47.3 THEN 'fraud' END")
    >>> print(search.tidy(example("payments"), mine).boxes[0].conditions[0])
    amount > 500
    """
    certifier = Certifier(data, delta)
    best = _certified(rules, data, certifier)
    fixed = [rules.boxes[index] for index in locked]
    editor = _Editor(best, data)
    for round_ in range(_ROUNDS):
        places = [index for index, box in enumerate(best.rules.boxes) if any(box is each for each in fixed)]
        size = best.rules.n_conditions
        certified = (_certified(each, data, certifier) for each in editor.proposals(best, places))
        better = list(islice(filter(best.is_worse_than, certified), 1 if size > _LONG else None))
        if not better:
            break
        best = min(better, key=lambda each: (each.certificate.error_upper, -each.evidence))
        if progress:
            progress((round_ + 1) / _ROUNDS)
        if best.rules.n_conditions > max(_LONG, size / 2):
            break
    return best.rules


def _certified(rules: Multibox, data: Dataset, certifier: Certifier) -> _Certified:
    certificate, totals = certifier.certify(rules), data.outcome.totals
    counts = np.zeros((len(totals), len(totals) + 1))
    codes = answer_codes(rules, data)
    for box, code in zip(certificate.boxes, codes, strict=False):
        counts[:, code] += box.class_rows
    counts[:, codes[-1]] += np.maximum(totals - counts.sum(axis=1), 0)
    return _Certified(rules, certificate, counts * (data.n_rows / totals.sum()) + 0.5)


class _Editor:
    """Proposes edits from a sample of the rows."""

    def __init__(self, original: _Certified, data: Dataset) -> None:
        rules = original.rules
        self._n_columns = max(len(data.table.names), rules.origin.n_columns)
        data = needed_columns(rules, data)
        # Bits are weighed against rows, so the weights must add up to their number.
        per_row = None if data.weights is None else data.weights / data.weights.mean()
        sample = draw_sample(replace(data, weights=per_row), _ROWS, seed=0)
        self._pricer = Pricer(data.table)
        self._edge_bits = edge_prices(self._pricer)
        self._cuts = cuts_by_name(bin_sample(data.table, sample, _CUTS, threads=1)[0])
        self._data = replace(data.take(sample.rows), weights=sample.weights)
        rare = data.outcome.held[-1]
        self._slack = np.zeros_like(original.counts)
        self._slack[rare] = -_RECALL_KEPT * (original.certificate.classes[rare].recall or 0.0)
        self._slack[rare, rare] += 1

    def proposals(self, start: _Certified, locked: list[int]) -> Iterator[Multibox]:
        """What each blend makes of `start`, if that is new."""
        seen = {start.rules}
        for blend in _BLENDS:
            if (proposal := self._edit(start, locked, *blend)) not in seen:
                seen.add(proposal)
                yield proposal

    def _edit(self, start: _Certified, locked: list[int], blend: float, bit_worth: float) -> Multibox:
        gain = blend * _error_gain(start) + (1 - blend) * start.surprise
        payoffs = Payoffs(gain, self._slack, (), ())
        polisher = Polisher(payoffs, self._edge_bits, self._cuts, _REACH, bit_worth, locked=locked)
        nudged, slack = polisher.polish(replace(start.rules, derived=None), self._data)

        def cost(box: Box) -> float:
            return bit_worth * self._pricer.box(box, self._n_columns).bits

        pruned = prune(nudged, self._data, payoffs, locked, cost, slack)
        return replace(start.rules, boxes=pruned.boxes)


def _error_gain(start: _Certified) -> Floats:
    """What a row in each cell does for the error bound, in bits: the slope of n kl(error, bound)."""
    n_classes, n_rows = len(start.counts), start.certificate.n_rows
    error = min(max(start.certificate.error or 0.0, 0.5 / n_rows), 0.98)
    bound = min(max(start.certificate.error_upper, 1.001 * error), 0.99)
    gain = np.where(np.eye(n_classes, n_classes + 1), log2((1 - error) / (1 - bound)), log2(error / bound))
    gain[:, -1] = 0
    return gain
