"""The certificate itself: what was observed, beside what is guaranteed."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from html import escape
from typing import Any, Literal, cast

import numpy as np

from luckybox.certificate import wording
from luckybox.certificate.assessment import Assessment
from luckybox.certificate.claims import DEFAULT, LIST, Claim, Question, box_scope, class_scope
from luckybox.certificate.tally import Counted, Period, Tally
from luckybox.errors import InputError
from luckybox.rules import Multibox
from luckybox.table import Level
from luckybox.table.outcome import by_size

Basis = Literal["seen", "fresh", "sealed"]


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

    Every bound is in `claims`. `error`, `coverage`, `boxes`, `default` and `classes` show the same figures.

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
    bits: float
    """The price that the list was charged; 0 on fresh or sealed rows."""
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
    """Where set, the bounds are about a random row of a new such group."""
    weighted: bool = False
    doubts: tuple[str, ...] = ()
    """Signs that the rows are not independent."""
    discounted: bool = False
    """Whether those doubts have weakened the bounds and the verdict."""
    periods: tuple[Period, ...] = ()

    def claim(self, scope: str, measure: str) -> Claim:
        """The claim with this scope and measure, such as ("box 1", "precision")."""
        for claim in self.claims:
            if (claim.scope, claim.measure) == (scope, measure):
                return claim
        raise InputError(f"This certificate has no claim about the {measure} of {scope!r}; see its claims.")

    @property
    def error(self) -> float | None:
        """The share of answered rows that are wrong; None where no row is answered."""
        return self.claim(LIST, "error").observed

    @property
    def error_upper(self) -> float:
        return cast(float, self.claim(LIST, "error").upper)

    @property
    def coverage(self) -> float:
        """The share of the rows that get an answer."""
        return cast(float, self.claim(LIST, "coverage").observed)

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
        shown = ("error", "error_upper", "coverage", "coverage_lower", "lines")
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


def assemble(
    rules: Multibox,
    counted: Counted,
    asked: Sequence[Question],
    shown: Assessment,
    delta: float,
    basis: Basis,
) -> Certificate:
    tally, answers = counted.observed, counted.observed.answers(rules)
    claims = [_claim(question, tally, bound) for question, bound in zip(asked, shown.bounds, strict=True)]
    by_name = {(claim.scope, claim.measure): claim for claim in claims}
    by_class = tally.counts.sum(axis=0)
    shares = by_class / by_class.sum()

    def region(index: int, scope: str, label: Level) -> BoxCertificate:
        precision, earnings = by_name[scope, "precision"], shown.earnings
        base_rate = shares[answers[index]] if answers[index] < len(shares) else 0.0
        return BoxCertificate(
            label=label,
            rows=tally.counts[index].sum().item(),
            class_rows=tuple(tally.counts[index].tolist()),
            precision=precision.observed,
            precision_lower=cast(float, precision.lower),
            lift=None if precision.observed is None else _ratio(precision.observed, base_rate),
            bits_cost=float(shown.costs[index]),
            bits_earned=float(earnings[index]) if earnings is not None and index < len(earnings) else None,
        )

    recalls = (claim for claim in claims if claim.measure == "recall")
    p_luck = max(float(np.exp2(max(shown.log2_p_luck, -1022))), sys.float_info.min)
    return Certificate(
        claims=tuple(claims),
        n_rows=counted.n_rows,
        bits=shown.bits,
        p_luck=p_luck,
        is_real=p_luck <= delta,
        delta=delta,
        boxes=tuple(region(index, box_scope(index), box.label) for index, box in enumerate(rules.boxes)),
        default=None if rules.default is None else region(len(rules.boxes), DEFAULT, rules.default),
        classes=tuple(
            ClassCertificate(label, rows.item(), float(share), recall.observed, cast(float, recall.lower))
            for label, rows, share, recall in zip(tally.classes, by_class, shares, recalls, strict=True)
        ),
        basis=basis,
        group=counted.group,
        weighted=counted.weighted,
        doubts=tuple(doubt.text for doubt in counted.doubts),
        discounted=any(doubt.discounted for doubt in counted.doubts),
        periods=counted.periods,
    )


def _claim(question: Question, tally: Tally, bound: float) -> Claim:
    """A bound may rest on fewer rows than were observed; none is shown as better than the observation."""
    observed = _ratio(tally.total(question.part), tally.total(question.whole))
    if question.side == "lower":
        return Claim(question.scope, question.measure, observed, lower=min(bound, observed or 0.0))
    return Claim(question.scope, question.measure, observed, upper=max(bound, observed or 0.0))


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


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
