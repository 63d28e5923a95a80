"""The certificate itself: what was observed, beside what is guaranteed."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from html import escape
from typing import Any, Literal, cast

import numpy as np

from luckybox.certificate import segment_wording, wording
from luckybox.certificate.claims import DEFAULT, LIST, Claim, Focus, box_scope, class_scope
from luckybox.certificate.evidence import Period
from luckybox.errors import InputError
from luckybox.table import Level
from luckybox.table.outcome import by_size

Basis = Literal["seen", "fresh", "sealed"]


@dataclass(frozen=True)
class ConditionCertificate:
    text: str
    is_real: bool | None
    """Whether it matters among the rows that pass its box's other conditions. None if counts cannot tell."""


@dataclass(frozen=True)
class Measured:
    """An amount in some rows. With two arms each is a pair, and `value` is the second mean less the first."""

    rows: tuple[float, ...]
    means: tuple[float | None, ...]
    value: float | None


@dataclass(frozen=True)
class BoxCertificate:
    """About the rows that one box decides: those inside it and in no box placed later.

    Where the outcome is an amount, it is about all the rows inside, and has no precision.
    """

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
    """Whether it differs from the other rows. None for the default, and in long lists."""
    conditions: tuple[ConditionCertificate, ...] = ()
    inside: Measured | None = None
    outside: Measured | None = None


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
    """A p-value for "the target has nothing to do with the columns", however the list was chosen."""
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
    are_units_sampled: bool = False
    """Whether they were too many to count, so that `n_units` were drawn at random."""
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
    """The error on those: what to expect on new rows. None if the list was edited, which flatters it."""
    unread_figures: tuple[tuple[str, float], ...] = ()
    """Each measure of the whole list on those rows alone. Empty if the list was edited."""
    on_unread: tuple[tuple[str, str], ...] = ()
    """The scope and measure of each claim that rests on those rows alone."""
    periods: tuple[Period, ...] = ()
    amount: str | None = None
    """The target, where that is a number. The claims are then of means or differences, and not of errors."""
    between: str | None = None
    """The column whose two values, the `classes`, are compared."""
    overall: Measured | None = None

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
        return segment_wording.lines(self) if self.amount else wording.lines(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is valid JSON."""
        shown = ("lines",) if self.amount else ("error_upper", "coverage_lower", "lines")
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
