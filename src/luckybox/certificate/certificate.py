"""The certificate itself: what was observed, beside what is guaranteed."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from html import escape
from typing import Any, Literal, cast

import numpy as np

from luckybox.certificate import wording
from luckybox.certificate.claims import DEFAULT, LIST, Claim, Focus, Question, box_scope, class_scope
from luckybox.certificate.evidence import Counted, Evidence, Period
from luckybox.certificate.placement import regions
from luckybox.certificate.tally import Tally
from luckybox.certificate.verdicts import BoxVerdict, earnings
from luckybox.errors import InputError
from luckybox.rules import Multibox
from luckybox.table import Level
from luckybox.table.outcome import WEIGHT, by_size

Basis = Literal["seen", "fresh", "sealed"]


@dataclass(frozen=True)
class ConditionCertificate:
    text: str
    is_real: bool | None
    """Whether it matters among the rows that pass its box's other conditions. None if counts cannot tell."""


@dataclass(frozen=True)
class BoxCertificate:
    """About the rows that one box decides: those inside it and in no box placed later."""

    label: Level
    rows: float
    class_rows: tuple[float, ...]
    """Its rows by true class, in the order of `Certificate.classes`."""
    precision: float | None
    precision_lower: float
    lift: float | None
    bits_cost: float
    bits_earned: float | None
    is_real: bool | None = None
    """Whether it differs from the rows whose answer it changes. None for the default, and in long lists."""
    conditions: tuple[ConditionCertificate, ...] = ()


@dataclass(frozen=True)
class ClassCertificate:
    label: Level
    rows: float
    share: float
    recall: float | None
    recall_lower: float


@dataclass(frozen=True, repr=False)
class Certificate:
    """Claims about new rows that, with probability 1 - `delta`, all hold at once. `print` it for words.

    Every bound is in `claims`. `error`, `coverage`, `boxes`, `default` and `classes` measure the same things
    on all the rows, where a claim's `observed` is from just the rows that its bound rests on.

    Examples
    --------
    >>> import luckybox as lb
    >>> rules = lb.Multibox.from_sql("x0 >= 500")
    >>> certificate = lb.certify(rules, [[x] for x in range(1000)], [x >= 500 for x in range(1000)])
    >>> certificate.is_real, certificate.claim("list", "error").observed
    (True, 0.0)
    """

    claims: tuple[Claim, ...]
    n_rows: int
    error: float | None
    """The share of answered rows that are wrong; None where no row is answered."""
    coverage: float
    """The share of the rows that get an answer."""
    bits: float
    """The price behind the bound on the error; 0 on fresh or sealed rows."""
    p_luck: float
    """At most this share of label shuffles would let a list so short do so well."""
    is_real: bool
    delta: float
    boxes: tuple[BoxCertificate, ...]
    """In the order placed."""
    default: BoxCertificate | None
    classes: tuple[ClassCertificate, ...]
    basis: Basis = "seen"
    group: str | None = None
    unit: str | None = None
    """Where rows hang together, what one unit of them is. Every share is then an average over such units."""
    n_units: int = 0
    weighted: bool = False
    doubts: tuple[str, ...] = ()
    """Signs that the rows are not independent."""
    cures: tuple[str, ...] = ()
    """For each, what would settle it."""
    discounted: bool = False
    """Whether the bounds and the verdict allow for some of those doubts."""
    focus: Focus | None = None
    """The class that the claims on alerts are about."""
    n_unread: int = 0
    """How many rows the search did not read."""
    unread_error: float | None = None
    """The error on those: what to expect on new rows."""
    on_unread: tuple[tuple[str, str], ...] = ()
    """The scope and measure of each claim that rests on those rows alone."""
    periods: tuple[Period, ...] = ()

    def claim(self, scope: str, measure: str) -> Claim:
        """The claim with this scope and measure, such as ("box 1", "precision")."""
        if claim := self._by_name.get((scope, measure)):
            return claim
        raise InputError(f"This certificate has no claim about the {measure} of {scope!r}; see its claims.")

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], Claim]:
        return {(claim.scope, claim.measure): claim for claim in self.claims}

    @property
    def error_upper(self) -> float:
        return cast(float, self.claim(LIST, "error").upper)

    @property
    def coverage_lower(self) -> float:
        return cast(float, self.claim(LIST, "coverage").lower)

    @property
    def rarest(self) -> ClassCertificate:
        return self.classes[by_size(np.array([each.rows for each in self.classes]))[-1]]

    @property
    def judgement(self) -> str:
        """The verdict in a few words, such as "Real" or "Could be luck"."""
        return wording.judgement(self)

    @property
    def verdict(self) -> str:
        return wording.verdict(self)

    @property
    def lines(self) -> list[str]:
        """The certificate in plain sentences, the verdict first and the assumptions last."""
        return wording.lines(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is valid JSON."""
        shown = ("error_upper", "coverage_lower", "lines")
        return asdict(self) | {name: getattr(self, name) for name in shown}

    @staticmethod
    def from_dict(stored: Mapping[str, Any]) -> "Certificate":
        """Read what `to_dict` gave, in this release or an earlier one."""
        from pydantic import TypeAdapter, ValidationError

        try:
            claims = stored.get("claims") or _claims_of_version_1(stored)
            return TypeAdapter(Certificate).validate_python({**stored, "claims": claims})
        except (ValidationError, KeyError, TypeError):
            raise InputError("The stored certificate is damaged; restore its file from a copy.") from None

    def __repr__(self) -> str:
        return "\n".join(self.lines)

    def _repr_html_(self) -> str:
        verdict, *rest = map(escape, self.lines)
        colour = "#009e73" if self.is_real and not self.doubts else "#e69f00"
        style = f"border-left:4px solid {colour};padding:.2em .8em;line-height:1.5"
        return f'<div style="{style}"><b>{verdict}</b><br>{"<br>".join(rest)}</div>'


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
        weakest = max(findings, key=lambda each: each.claims[0][0].upper or 0.0)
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
    tally, answers, units = counted.tally, counted.tally.answers(rules), found.tally.units
    claims = {(claim.scope, claim.measure): claim for claim, _ in found.claims}
    on_all = {
        (claim.scope, claim.measure): found.tally.observed(question.ratio)
        if evidence.is_unread
        else claim.observed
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

    def box(index: int) -> BoxCertificate:
        own, verdict = rules.boxes[index], found.verdicts[index]
        conditions = tuple(map(ConditionCertificate, map(str, own.conditions), verdict.conditions))
        return replace(
            region(index, box_scope(index), own.label), is_real=verdict.is_real, conditions=conditions
        )

    def of_class(label: Level, rows: Any, share: Any) -> ClassCertificate:
        name = class_scope(label), "recall"
        return ClassCertificate(
            label, rows.item(), float(share), on_all[name], cast(float, claims[name].lower)
        )

    p_luck = max(float(np.exp2(max(found.log2_p_luck, -1022))), sys.float_info.min)
    return Certificate(
        claims=tuple(claim for claim, _ in found.claims),
        n_rows=int(tally.counts.sum()),
        error=on_all[LIST, "error"],
        coverage=on_all[LIST, "coverage"] or 0.0,
        bits=found.claims[0][1].bill.bits,
        p_luck=p_luck,
        is_real=p_luck <= delta,
        delta=delta,
        boxes=tuple(map(box, range(len(rules.boxes)))),
        default=None if rules.default is None else region(len(rules.boxes), DEFAULT, rules.default),
        classes=tuple(map(of_class, tally.classes, by_class, shares)),
        basis=basis,
        group=counted.group,
        unit=units.name if units else counted.group and repr(counted.group),
        n_units=int(units.repeats.sum()) if units else 0,
        weighted=tally.outcome.is_weighted,
        doubts=tuple(doubt.text for doubt in counted.doubts),
        cures=tuple(doubt.cure for doubt in counted.doubts),
        discounted=any(doubt.units for doubt in counted.doubts),
        focus=focus,
        n_unread=int(unread.tally.counts.sum()) if unread else 0,
        unread_error=unread.tally.observed(asked[0].ratio) if unread else None,
        on_unread=tuple(
            (claim.scope, claim.measure) for claim, evidence in found.claims if evidence.is_unread
        ),
        periods=counted.periods,
    )


def _claims_of_version_1(stored: Mapping[str, Any]) -> list[Claim]:
    regions = {box_scope(index): box for index, box in enumerate(stored["boxes"])} | {
        DEFAULT: stored["default"]
    }
    return [
        Claim(LIST, "error", stored["error"], upper=stored["error_upper"]),
        Claim(LIST, "coverage", stored["coverage"], stored["coverage_lower"]),
        *(
            Claim(scope, "precision", box["precision"], box["precision_lower"])
            for scope, box in regions.items()
            if box
        ),
        *(
            Claim(class_scope(each["label"]), "recall", each["recall"], each["recall_lower"])
            for each in stored["classes"]
        ),
    ]
