"""From what the rows show of a list to the fields of its certificate."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from luckybox.certificate import segments
from luckybox.certificate.certificate import (
    Basis,
    BoxCertificate,
    Certificate,
    ClassCertificate,
    ConditionCertificate,
    Measured,
)
from luckybox.certificate.claims import DEFAULT, LIST, Claim, Focus, Question, box_scope, class_scope
from luckybox.certificate.evidence import Counted, Evidence
from luckybox.certificate.placement import Part, regions
from luckybox.certificate.tally import Tally
from luckybox.certificate.verdicts import BoxVerdict, earnings
from luckybox.rules import Multibox
from luckybox.table import Level
from luckybox.table.outcome import WEIGHT


@dataclass(frozen=True)
class Findings:
    """What the rows show of a list, given one way in which they hang together."""

    tally: Tally
    descriptions: Sequence[Evidence]
    claims: Sequence[tuple[Claim, Evidence]]
    log2_p_luck: float
    verdicts: Sequence[BoxVerdict]

    @staticmethod
    def weakest(findings: Sequence["Findings"]) -> "Findings":
        """Claims about different units cannot be mixed, so they come from one. A verdict must hold on all."""
        weakest = max(
            findings, key=lambda each: (each.claims[0][0].upper or 0.0) - (each.claims[0][0].lower or 0.0)
        )
        verdicts = [
            BoxVerdict.of_all(each) for each in zip(*(each.verdicts for each in findings), strict=True)
        ]
        return replace(weakest, log2_p_luck=max(each.log2_p_luck for each in findings), verdicts=verdicts)


def assemble(
    rules: Multibox,
    counted: Counted,
    asked: Sequence[Question],
    found: Findings,
    focus: Focus | None,
    delta: float,
    basis: Basis,
) -> Certificate:
    units, unread = found.tally.units, next((each for each in found.descriptions if each.is_unread), None)
    p_luck = max(float(np.exp2(max(found.log2_p_luck, -1022))), sys.float_info.min)
    figures = (
        _of_amounts(rules, counted.tally, found)
        if counted.tally.outcome.target
        else _of_classes(rules, counted.tally, asked, found)
    )
    boxes = (
        replace(
            box,
            is_real=verdict.is_real,
            conditions=tuple(map(ConditionCertificate, map(str, own.conditions), verdict.conditions)),
        )
        for box, own, verdict in zip(figures.pop("boxes"), rules.boxes, found.verdicts, strict=True)
    )
    return Certificate(
        claims=tuple(claim for claim, _ in found.claims),
        n_rows=int(counted.tally.counts.sum()),
        bits=found.claims[-1 if counted.tally.outcome.target else 0][1].bill.bits,
        p_luck=p_luck,
        is_real=p_luck <= delta,
        delta=delta,
        boxes=tuple(boxes),
        basis=basis,
        group=counted.group,
        unit=units.name if units else counted.group and repr(counted.group),
        n_units=int(units.repeats.sum()) if units else 0,
        are_units_sampled=bool(found.tally.counts.sum() < counted.tally.counts.sum()),
        weighted=counted.tally.outcome.is_weighted,
        doubts=tuple(doubt.text for doubt in counted.doubts),
        cures=tuple(doubt.cure for doubt in counted.doubts),
        discounted=any(doubt.units for doubt in counted.doubts),
        focus=focus,
        n_unread=int(unread.tally.counts.sum()) if unread else 0,
        on_unread=tuple(
            (claim.scope, claim.measure) for claim, evidence in found.claims if evidence.is_unread
        ),
        periods=counted.periods,
        **figures,
    )


def _is_as_found(evidence: Evidence) -> bool:
    """Edits and kept boxes may have seen the unread rows. Either costs more bits than settings do."""
    return evidence.is_determined and evidence.bill.bits < 16


def _of_amounts(rules: Multibox, tally: Tally, found: Findings) -> dict[str, Any]:
    def measured(parts: Sequence[Part]) -> Measured:
        second, first = segments.value_in(tally, parts)
        means = [found.tally.observed(ratio) for ratio in (first, second) if ratio]
        value = None if None in means else float(np.diff([0, *means])[-1])
        return Measured(tuple(tally.sums(parts).sum(axis=0).tolist()), tuple(means), value)

    def box(index: int, label: Level) -> BoxCertificate:
        inside, outside = (measured([Part(kind, index)]) for kind in ("inside", "outside"))
        cost = float(found.descriptions[0].bill.costs[index])
        return BoxCertificate(
            label, sum(inside.rows), inside.rows, None, 0.0, None, cost, None, inside=inside, outside=outside
        )

    overall = measured(regions(range(len(rules.boxes) + 1)))
    arms = zip(tally.classes, overall.rows, strict=True)
    return {
        "boxes": [box(index, each.label) for index, each in enumerate(rules.boxes)],
        "classes": tuple(
            ClassCertificate(arm, rows, rows / sum(overall.rows), None, 0.0) for arm, rows in arms
        ),
        "error": None,
        "coverage": 1.0,
        "default": None,
        "amount": tally.outcome.target,
        "between": tally.outcome.labels.name if len(tally.classes) == 2 else None,
        "overall": overall,
    }


def _of_classes(rules: Multibox, tally: Tally, asked: Sequence[Question], found: Findings) -> dict[str, Any]:
    answers = tally.answers(rules)
    claims = {(claim.scope, claim.measure): claim for claim, _ in found.claims}
    on_all = {
        (claim.scope, claim.measure): question.observed(found.tally) if evidence.is_unread else claim.observed
        for question, (claim, evidence) in zip(asked, found.claims, strict=True)
    }
    weights = tally.sums(regions(range(len(answers))), (WEIGHT,))
    by_class = weights.sum(axis=0)
    shares, earned = by_class / by_class.sum(), [*earnings(rules, tally), None]
    costs, unread = (
        found.descriptions[0].bill.costs,
        next((each for each in found.descriptions if each.is_unread), None),
    )

    def region(index: int, scope: str, label: Level) -> BoxCertificate:
        precision, base_rate = (
            on_all[scope, "precision"],
            shares[answers[index]] if answers[index] < len(shares) else 0.0,
        )
        return BoxCertificate(
            label=label,
            rows=weights[index].sum().item(),
            class_rows=tuple(weights[index].tolist()),
            precision=precision,
            precision_lower=cast(float, claims[scope, "precision"].lower),
            lift=float(precision / base_rate) if precision is not None and base_rate else None,
            bits_cost=float(costs[index]),
            bits_earned=earned[index],
        )

    def of_class(label: Level, rows: Any, share: Any) -> ClassCertificate:
        name = class_scope(label), "recall"
        return ClassCertificate(
            label, rows.item(), float(share), on_all[name], cast(float, claims[name].lower)
        )

    return {
        "boxes": [region(index, box_scope(index), box.label) for index, box in enumerate(rules.boxes)],
        "classes": tuple(map(of_class, tally.classes, by_class, shares)),
        "error": on_all[LIST, "error"],
        "coverage": on_all[LIST, "coverage"] or 0.0,
        "default": None if rules.default is None else region(len(rules.boxes), DEFAULT, rules.default),
        "unread_figures": tuple(
            (question.measure, figure)
            for question in asked
            if unread and unread.is_determined and question.scope == LIST
            if (figure := question.observed(unread.tally)) is not None
        ),
        "unread_error": asked[0].observed(unread.tally) if unread and _is_as_found(unread) else None,
    }
