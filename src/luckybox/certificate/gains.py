"""What an alert on each row gains under costs: the miss that it saves, or less the false alert that it is."""

from copy import copy
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate.claims import GAIN, Focus
from luckybox.certificate.evidence import Counted
from luckybox.table.outcome import COUNT, Outcome, SummedOutcome


def counted_with_gain(counted: Counted, focus: Focus) -> Counted:
    """`counted`, with the amount `GAIN` in each of its outcomes."""
    tally, *by_units = (
        replace(each, outcome=with_gain(each.outcome, focus)) for each in (counted.tally, *counted.by_units)
    )
    if anchors := copy(counted.anchors):
        anchors.outcome = with_gain(anchors.outcome, focus)
    return replace(counted, tally=tally, by_units=by_units, anchors=anchors)


def with_gain(outcome: Outcome, focus: Focus) -> Outcome:
    """`outcome` must hold the `amounts` of `focus`, which must have costs."""
    assert focus.miss is not None
    assert focus.alert is not None
    is_sought = np.array([label == focus.label for label in outcome.classes])[outcome.labels.codes]
    if not isinstance(outcome, SummedOutcome):
        saved, spent = (
            outcome.amounts[cost] if isinstance(cost, str) else float(cost)
            for cost in (focus.miss, focus.alert)
        )
        return replace(outcome, amounts={**outcome.amounts, GAIN: np.where(is_sought, saved, -spent)})
    total, squares, least, most = _summed(outcome, focus.alert)
    total, squares, least, most = np.where(
        is_sought, _summed(outcome, focus.miss), [-total, squares, -most, -least]
    )
    sums = {**outcome.sums, (GAIN,): total, (GAIN, GAIN): squares}
    return replace(outcome, sums=sums, extremes={**outcome.extremes, GAIN: (least, most)})


def _summed(outcome: SummedOutcome, cost: float | str) -> list[NDArray]:
    """For each row of sums: the total of `cost`, that of its square, its least and its greatest."""
    if isinstance(cost, str):
        return [outcome.sums[cost,], outcome.sums[cost, cost], *outcome.extremes[cost]]
    n_rows = outcome.sums[COUNT]
    constant = np.full(len(n_rows), float(cost))
    return [n_rows * constant, n_rows * constant**2, constant, constant]
