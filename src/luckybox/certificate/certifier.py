"""The one way from rows to a certificate: count the list, price it, bound each claim."""

from functools import lru_cache

from luckybox.certificate.assessment import assess, weakest
from luckybox.certificate.certificate import Basis, Certificate, assemble
from luckybox.certificate.claims import questions
from luckybox.certificate.counting import MemoryRows
from luckybox.certificate.price import Bill, Pricer, bill, fresh_bill
from luckybox.certificate.tally import Counted, Evidence, Rows
from luckybox.errors import InputError
from luckybox.rules import Multibox
from luckybox.table import Dataset


class Certifier:
    """Certifies one list after another on the same rows, reusing whatever an edit left unchanged.

    By default every row counts as seen, so any number of lists may be tried. Any other `basis` is the
    caller's word that the rows played no part in choosing the list.
    """

    def __init__(self, rows: Dataset | Rows, delta: float = 0.05, basis: Basis = "seen") -> None:
        check_delta(delta)
        self.delta, self.basis = delta, basis
        self._rows = MemoryRows(rows) if isinstance(rows, Dataset) else rows
        self._pricer = lru_cache(maxsize=4)(Pricer)
        self._require_unseen = lru_cache(maxsize=2)(lambda derived, table: derived.require_unseen(table))

    def certify(self, rules: Multibox) -> Certificate:
        counted = self._rows.count(rules)
        if self.basis == "seen" and rules.derived:
            self._require_unseen(rules.derived, counted.columns)
        asked = list(questions(rules, counted.observed))
        assessments = [
            assess(rules, asked, evidence, self._bill(rules, counted, evidence), self.delta)
            for evidence in counted.evidence
        ]
        return assemble(rules, counted, asked, weakest(asked, assessments), self.delta, self.basis)

    def _bill(self, rules: Multibox, counted: Counted, evidence: Evidence) -> Bill:
        if self.basis != "seen":
            return fresh_bill(rules)
        if evidence.anchors is None:
            pricer = Pricer(counted.columns.take(slice(0)))
        else:
            pricer = self._pricer(evidence.anchors.table, int(evidence.tally.counts.sum()))
        return bill(rules, pricer, counted.n_columns, counted.observed.classes)


def check_delta(delta: float) -> None:
    if not 0 < delta <= 0.5:
        raise InputError(
            f"delta is the chance that a bound fails; give one in (0, 0.5], such as 0.05, not {delta}."
        )
