"""The one way from rows to a certificate: count the list, describe it, bound each claim, and judge it."""

from dataclasses import replace
from functools import lru_cache
from math import log2

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate import claims
from luckybox.certificate.assessment import assess
from luckybox.certificate.certificate import Basis, Certificate, Findings, assemble
from luckybox.certificate.claims import Focus, questions
from luckybox.certificate.counting import MemoryRows
from luckybox.certificate.evidence import Counted, Evidence, Rows
from luckybox.certificate.price import Pricer, bill, fresh_bill
from luckybox.certificate.tally import Tally
from luckybox.certificate.verdicts import box_verdicts, log2_p_of_list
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
        if self.basis == "seen" and rules.used_derived:
            self._require_unseen(rules.used_derived, counted.columns)
        asked = list(questions(rules, counted.tally, focus))
        findings = []
        for tally in counted.by_units or [counted.tally]:
            descriptions = self._descriptions(rules, counted, tally, focus)
            log2_p = min(log2_p_of_list(rules, each) for each in descriptions)
            if self.basis == "seen" and counted.grid_test and not tally.units and log2_p > log2(self.delta):
                log2_p = min(log2_p, counted.grid_test(rules) - log2(_GRID_SHARE))
            # Seen rows have two descriptions, whether or not this list has both.
            verdicts = box_verdicts(
                rules, descriptions, self.delta / 2 if self.basis == "seen" else self.delta
            )
            findings.append(
                Findings(tally, descriptions, assess(asked, descriptions, self.delta), log2_p, verdicts)
            )
        return assemble(rules, counted, asked, Findings.weakest(findings), focus, self.delta, self.basis)

    def _descriptions(
        self, rules: Multibox, counted: Counted, tally: Tally, focus: Focus | None
    ) -> list[Evidence]:
        if self.basis != "seen":
            budget = claims.FRESH_FOR_ALERTS if focus and focus.is_goal else claims.FRESH
            return [Evidence(tally, fresh_bill(rules), budget, 1.0, is_determined=True)]
        level = 1 - _GRID_SHARE if counted.grid_test and not tally.units else 1.0
        n_columns = max(counted.n_columns, rules.origin.n_columns)
        focus_bits = focus.bits(len(tally.classes), n_columns) if focus else 0.0
        descriptions = [
            replace(
                self._plain(rules, counted, tally),
                verdict_share=level * (1 - _RESERVE_SHARE),
                focus_bits=focus_bits,
            )
        ]
        if (found := counted.found) and _keeps_units_whole(tally, found.unread):
            aimed = Focus.of(rules, found.goal)
            budget = claims.RESERVE_FOR_ALERTS if aimed and aimed.is_goal else claims.RESERVE
            # Three quarters go to the focus that the search had, and a quarter to all others.
            focus_bits = log2(4 / 3) if focus == aimed else 2 + focus_bits
            unread = tally.only(cover.pack(found.unread))
            descriptions.append(
                Evidence(
                    unread,
                    found.bill,
                    budget,
                    level * _RESERVE_SHARE,
                    focus_bits,
                    is_unread=True,
                    is_determined=not found.is_edited,
                )
            )
        return descriptions

    def _plain(self, rules: Multibox, counted: Counted, tally: Tally) -> Evidence:
        """The list spelt out in the fixed code, on all the rows."""
        anchors, units = counted.anchors, tally.units

        def priced(pricer: Pricer) -> Evidence:
            return Evidence(tally, bill(rules, pricer, counted.n_columns, tally.classes), claims.PLAIN, 1.0)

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


def _keeps_units_whole(tally: Tally, unread: NDArray[np.bool_]) -> bool:
    """Leaving out the units that the search saw some of would leave mostly small ones."""
    if tally.units is None:
        return True
    n_unread = np.bincount(tally.units.numbers[unread], minlength=len(tally.units.sizes))
    return bool(((n_unread == 0) | (n_unread == tally.units.sizes)).all())
