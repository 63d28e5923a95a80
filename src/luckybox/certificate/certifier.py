"""The one way from rows to a certificate: count the list, describe it, bound each claim, and judge it."""

from dataclasses import replace
from functools import lru_cache
from math import log2

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate import segments
from luckybox.certificate.assembly import Findings, assemble
from luckybox.certificate.assessment import assess
from luckybox.certificate.certificate import Basis, Certificate
from luckybox.certificate.claims import Focus, budget, questions
from luckybox.certificate.counting import MemoryRows
from luckybox.certificate.evidence import Counted, Evidence, Rows
from luckybox.certificate.gains import counted_with_gain
from luckybox.certificate.price import Pricer, bill, fresh_bill
from luckybox.certificate.tally import Tally
from luckybox.certificate.verdicts import BoxVerdict, box_verdicts, log2_p_of_list
from luckybox.errors import InputError
from luckybox.rules import Multibox, cover
from luckybox.table import Dataset

# The verdict's level is shared among the descriptions and, where there is one, the grid test.
_GRID_SHARE, _RESERVE_SHARE = 0.5, 0.75


class Certifier:
    """Certifies one list after another on the same rows, reusing whatever an edit left unchanged.

    By default every row counts as seen, so any number of lists may be tried. Any other `basis` is the
    caller's word that the rows played no part in choosing the list.
    """

    def __init__(self, rows: Dataset | Rows, delta: float = 0.05, basis: Basis = "seen") -> None:
        check_delta(delta)
        self.delta, self.basis = delta, basis
        self.rows = MemoryRows(rows) if isinstance(rows, Dataset) else rows
        self._require_unseen = lru_cache(maxsize=2)(lambda derived, table: derived.require_unseen(table))
        self._unit_pricer = lru_cache(maxsize=4)(Pricer)

    def certify(self, rules: Multibox) -> Certificate:
        focus = Focus.of(rules, rules.origin.goal)
        counted = self.rows.count(rules, focus)
        if focus and focus.miss is not None:
            counted = counted_with_gain(counted, focus)
        if self.basis == "seen" and rules.used_derived:
            self._require_unseen(rules.used_derived, counted.columns)
        if counted.tally.outcome.target is None:
            asked = list(questions(rules, counted.tally, focus))
        else:
            asked, focus = list(segments.questions(rules, counted.tally)), None
        findings = []
        for tally in counted.by_units or [counted.tally]:
            descriptions = self._descriptions(rules, counted, tally, focus)
            bounded = assess(asked, descriptions, self.delta)
            findings.append(
                Findings(tally, descriptions, bounded, *self._verdicts(rules, counted, descriptions))
            )
        return assemble(rules, counted, asked, Findings.weakest(findings), focus, self.delta, self.basis)

    def _verdicts(
        self, rules: Multibox, counted: Counted, descriptions: list[Evidence]
    ) -> tuple[float, list[BoxVerdict]]:
        """lg of the list's p-value, and the verdict on each box."""
        tally, is_seen = descriptions[0].tally, self.basis == "seen"
        if tally.outcome.target is not None:
            return segments.verdicts(rules, descriptions, self.delta)
        log2_p = min(log2_p_of_list(rules, each) for each in descriptions)
        if is_seen and counted.grid_test and not tally.units and log2_p > log2(self.delta):
            log2_p = min(log2_p, counted.grid_test(rules) - log2(_GRID_SHARE))
        # Seen rows have two descriptions, whether or not this list has both.
        return log2_p, box_verdicts(rules, descriptions, self.delta / 2 if is_seen else self.delta)

    def _descriptions(
        self, rules: Multibox, counted: Counted, tally: Tally, focus: Focus | None
    ) -> list[Evidence]:
        if self.basis != "seen":
            return [
                Evidence(tally, fresh_bill(rules), budget("fresh", tally, focus), 1.0, is_determined=True)
            ]
        level = 1 - _GRID_SHARE if counted.grid_test and not tally.units else 1.0
        n_columns = max(counted.n_columns, rules.origin.n_columns)
        focus_bits = focus.bits(len(tally.classes), n_columns) if focus else 0.0
        plain = replace(
            self._plain(rules, counted, tally),
            verdict_share=level * (1 - _RESERVE_SHARE),
            focus_bits=focus_bits,
        )
        found = counted.found
        if not (found and keeps_units_whole(tally, found.unread)):
            return [plain]
        aimed, unread = Focus.of(rules, found.goal), cover.pack(found.unread)
        on_unread = Evidence(
            tally.only(unread),
            found.bill,
            budget("reserve", tally, aimed),
            level * _RESERVE_SHARE,
            # Three quarters go to the focus that the search had, and a quarter to all others.
            focus_bits=log2(4 / 3) if focus == aimed else 2 + focus_bits,
            read=tally.only(~unread),
            is_determined=not found.is_edited,
        )
        return [plain, on_unread]

    def _plain(self, rules: Multibox, counted: Counted, tally: Tally) -> Evidence:
        """The list spelt out in the fixed code, on all the rows."""
        anchors, units = counted.anchors, tally.units

        def priced(pricer: Pricer) -> Evidence:
            classes = () if tally.outcome.target else tally.classes  # arms are no answers
            charged = bill(rules, pricer, counted.n_columns, classes)
            return Evidence(tally, charged, budget("plain", tally, None), 1.0, is_plain=True)

        if anchors is None:
            return priced(Pricer(counted.columns.take(slice(0))))
        on_rows = priced(anchors.pricer)
        if units is None:
            return replace(on_rows, anchors=anchors.tally(rules) if len(on_rows.bill.anchors) else None)
        # An anchor names a unit and a row of it, and takes that whole unit out.
        flat_bits = log2(units.repeats.sum() * units.sizes.max())
        on_units = priced(self._unit_pricer(anchors.table, anchors.n_rows, flat_bits))
        return replace(on_units, verdict_bits=on_rows.bill.bits)


def check_delta(delta: float) -> None:
    if not 0 < delta <= 0.5:
        raise InputError(
            f"delta is the chance that a bound fails; give one in (0, 0.5], such as 0.05, not {delta}."
        )


def keeps_units_whole(tally: Tally, unread: NDArray[np.bool_]) -> bool:
    """Leaving out the units that the search saw some of would leave mostly small ones."""
    if tally.units is None:
        return True
    n_unread = np.bincount(tally.units.numbers[unread], minlength=len(tally.units.sizes))
    return bool(((n_unread == 0) | (n_unread == tally.units.sizes)).all())
