"""Two lists on the same rows: which rows change answer, and what that is worth on new rows."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from html import escape
from typing import Any, cast

import numpy as np

from luckybox.certificate import comparison_wording, pair_price, wording
from luckybox.certificate.certificate import Basis, Certificate
from luckybox.certificate.certifier import keeps_units_whole
from luckybox.certificate.claims import LIST, Claim, Focus, Question, questions
from luckybox.certificate.counting import MemoryRows
from luckybox.certificate.differences import difference_bounds
from luckybox.certificate.evidence import Counted, Evidence, Rows
from luckybox.certificate.gains import counted_with_gain
from luckybox.certificate.pair_price import PairPrice
from luckybox.certificate.placement import Placement, regions
from luckybox.certificate.price import fresh_bill
from luckybox.certificate.tally import Ratio, Tally
from luckybox.errors import InputError
from luckybox.rules import Box, Multibox, cover
from luckybox.rules.cover import Bitsets
from luckybox.rules.pairing import Answers, Pair
from luckybox.table import Level

_FOR_FOCUS, _FOR_COVERAGE = 0.3, 0.1  # of delta; the error has the rest
_NEGLIGIBLE = 1e-3  # of the difference observed


@dataclass(frozen=True)
class Change:
    """The rows that get the answer `old` from one list and `new` from the other. None is no answer."""

    old: Level | None
    new: Level | None
    rows: int
    class_rows: tuple[int, ...]
    """By true class, in the order of `Comparison.classes`."""
    value: float | None = None
    """The sum of the value column over those of the class sought."""


@dataclass(frozen=True)
class Difference(Claim):
    """A claim about the new list's figure less the old one's. All three are from the same rows."""

    old: float | None = None
    new: float | None = None
    is_real: bool = False
    """Whether the bounds exclude 0."""
    is_on_unread: bool = False
    """Whether it rests on the rows that the search did not read."""


@dataclass(frozen=True, repr=False)
class Comparison:
    """Differences on new rows that, with probability 1 - `delta`, all hold at once. `print` it for words.

    Attributes
    ----------
    difference : float or None
        The new list's error less the old one's, on all the rows. None where one answers no row.
    lower, upper : float
        Bounds on that for new rows.
    is_real : bool
        Whether they exclude 0.
    claims : tuple of Difference
        The error, and any coverage, alerts, precision, recall and money.
    changes : tuple of Change
        The rows whose answer changes, the most first.

    Examples
    --------
    >>> import luckybox as lb
    >>> X, y = [[x] for x in range(1000)], [x >= 500 for x in range(1000)]
    >>> lb.compare("x0 >= 800", "x0 >= 500", X, y, independent=True).changes
    (Change(old=False, new=True, rows=300, class_rows=(0, 300), value=None),)
    """

    difference: float | None
    claims: tuple[Difference, ...]
    changes: tuple[Change, ...]
    classes: tuple[Level, ...]
    class_rows: tuple[int, ...]
    bits: float
    """The price of both lists behind the bounds on the error; 0 on fresh rows."""
    delta: float
    basis: Basis
    focus: Focus | None
    n_unread: int
    unit: str | None
    doubts: tuple[str, ...]
    discounted: bool
    assumptions: tuple[str, ...]

    def claim(self, measure: str) -> Difference:
        """The claim about this measure, such as "recall"."""
        if claim := next((each for each in self.claims if each.measure == measure), None):
            return claim
        known = ", ".join(each.measure for each in self.claims)
        raise InputError(f"This comparison has no claim about {measure!r}, only about: {known}.")

    @property
    def lower(self) -> float:
        return cast(float, self.claim("error").lower)

    @property
    def upper(self) -> float:
        return cast(float, self.claim("error").upper)

    @property
    def is_real(self) -> bool:
        return self.claim("error").is_real

    @property
    def n_rows(self) -> int:
        return sum(self.class_rows)

    @property
    def n_changed(self) -> int:
        return sum(change.rows for change in self.changes)

    @property
    def judgement(self) -> str:
        """In the goal's terms: "Better", "Worse", "A trade", "Real", "Could be luck" or "No change"."""
        return comparison_wording.judgement(self)

    @property
    def verdict(self) -> str:
        return comparison_wording.verdict(self)

    @property
    def lines(self) -> list[str]:
        """The comparison in plain sentences, the verdict first and the assumptions last."""
        return comparison_wording.lines(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is valid JSON."""
        shown = ("lower", "upper", "is_real", "n_rows", "n_changed", "judgement", "lines")
        return asdict(self) | {name: getattr(self, name) for name in shown}

    def __repr__(self) -> str:
        return "\n".join(self.lines)

    def _repr_html_(self) -> str:
        verdict, *rest = map(escape, self.lines)
        return f'<div style="line-height:1.5"><b>{verdict}</b><br>{"<br>".join(rest)}</div>'


def compare_on(rows: Rows, pair: Pair, focus: Focus | None, delta: float, basis: Basis) -> Comparison:
    """`pair` is matched to the rows. Unless `basis` is "seen", they played no part in choosing either."""
    joint = _Joint(rows, pair, focus)
    counted, whole = joint.counted, joint.tally(joint.counted.tally)
    if basis == "seen" and (derived := joint.listed.used_derived):
        derived.require_unseen(counted.columns)
    asked = list(_questions(joint, whole, focus))
    findings = []
    for tally in map(joint.tally, counted.by_units) if counted.by_units else [whole]:
        descriptions = list(_descriptions(rows, joint, tally, focus, basis))
        findings.append((tally, [_best(question, descriptions, delta) for question in asked]))
    # Claims about different units cannot be mixed, so the figures come from one. The bounds hold for all.
    tally, found = max(findings, key=lambda each: _width(each[1][0][0]))
    claims = tuple(
        _widened(claim, [each[place][0] for _, each in findings]) for place, (claim, _) in enumerate(found)
    )
    unread = [int(evidence.tally.counts.sum()) for _, evidence in found if evidence.is_unread]
    terms = _terms(counted, tally, focus, delta, basis)
    return Comparison(
        difference=asked[0].observed(tally),
        claims=claims,
        changes=tuple(sorted(_changes(joint.answers, whole, focus), key=lambda change: -change.rows)),
        classes=tuple(whole.classes),
        class_rows=tuple(whole.counts.sum(axis=0).tolist()),
        bits=found[0][1].bill.bits,
        delta=delta,
        basis=basis,
        focus=focus,
        n_unread=min(unread, default=0),
        unit=terms.unit,
        doubts=terms.doubts,
        discounted=terms.discounted,
        assumptions=tuple(wording.assumptions(terms)),
    )


class _Joint:
    """Counts both lists at once. Each pair of answers that they could give is one region of its tallies."""

    def __init__(self, rows: Rows, pair: Pair, focus: Focus | None) -> None:
        self.pair, self.answers = pair, pair.possible_answers()
        self.listed, self._crossed = pair.stacked.with_origin(found=()), list[Answers]()
        self.counted = rows.count(self.listed, focus)
        # Of long lists a file tells only which box decides, so that must tell of both answers.
        if any(each.placement.boxes is None for each in (self.counted.tally, *self.counted.by_units)):
            crossed, self._crossed = pair.crossed()
            self.listed = crossed.with_origin(found=())
            self.counted = rows.count(self.listed, focus)
        if focus and focus.miss is not None:
            self.counted = counted_with_gain(self.counted, focus)

    def tally(self, of_listed: Tally) -> Tally:
        placed = of_listed.placement
        told = {answers: np.zeros_like(placed.everyone) for answers in self.answers}
        for answers, members in self._told(placed):
            if members.any():
                told[answers] |= members
        joint = Placement(self.listed, placed.everyone, np.array(list(told.values())))
        return Tally(of_listed.outcome, joint, of_listed.within, of_listed.units)

    def _told(self, placed: Placement) -> Iterator[tuple[Answers, Bitsets]]:
        if self._crossed:
            yield from zip(self._crossed, placed.regions, strict=True)
            return
        assert placed.boxes is not None
        inside, n_old = [each[0] for each in placed.boxes], len(self.pair.old.boxes)
        olds = _by_answer(self.pair.old, inside[:n_old], placed.everyone)
        news = _by_answer(self.pair.new, inside[n_old:], placed.everyone)
        yield from (((old, new), olds[old] & news[new]) for old in olds for new in news)


def _by_answer(rules: Multibox, inside: Sequence[Bitsets], everyone: Bitsets) -> dict[Level | None, Bitsets]:
    told = {answer: np.zeros_like(everyone) for answer in rules.answers}
    decided = cover.regions(np.array([everyone, *inside]))
    for answer, members in zip([rules.default, *rules.answers[:-1]], decided, strict=True):
        told[answer] |= members
    return told


def _questions(joint: _Joint, tally: Tally, focus: Focus | None) -> Iterator[Question]:
    """What a certificate asks of a whole list, asked of the new one less the old. The error comes first."""
    olds, news = (_asked_of(list(said), tally, focus) for said in zip(*joint.answers, strict=True))
    may_abstain = joint.pair.old.default is None or joint.pair.new.default is None
    shares = {"coverage": _FOR_COVERAGE if may_abstain else 0.0}
    shares["error"] = 1 - _FOR_FOCUS - shares["coverage"]
    on_focus = sum(each.share for each in news if each.is_on_focus)
    for old, new in zip(olds, news, strict=True):
        if share := _FOR_FOCUS * new.share / on_focus if new.is_on_focus else shares[new.measure]:
            yield replace(new, minus=old.ratio, side="both", topic="error", share=share, known=None)


def _asked_of(said: list[Level | None], tally: Tally, focus: Focus | None) -> list[Question]:
    """Of the list that gives these answers to the regions of `tally`."""
    answers = [*dict.fromkeys(each for each in said if each is not None), None]
    rules, places = (
        Multibox([Box(each) for each in answers if each is not None]),
        list(map(answers.index, said)),
    )
    merged = np.zeros((len(answers), len(tally.placement.everyone)), dtype=np.uint64)
    np.bitwise_or.at(merged, places, tally.placement.regions)
    own = Tally(tally.outcome, Placement(rules, tally.placement.everyone, merged))

    def spread(ratio: Ratio) -> Ratio:
        return replace(
            ratio, parts=regions(range(len(said))), top=ratio.top[places], bottom=ratio.bottom[places]
        )

    return [
        replace(each, ratio=spread(each.ratio)) for each in questions(rules, own, focus) if each.scope == LIST
    ]


def _descriptions(
    rows: Rows, joint: _Joint, tally: Tally, focus: Focus | None, basis: Basis
) -> Iterator[Evidence]:
    def evidence(price: PairPrice, **more: Any) -> Evidence:
        anchors = np.array(sorted(price.anchors), dtype=np.intp)
        charged = replace(fresh_bill(Multibox()), bits=price.bits, anchors=anchors)
        counted = tally if price.unread is None else tally.only(cover.pack(price.unread))
        return Evidence(counted, charged, {"error": 1.0}, 1.0, **more)

    if basis != "seen":
        yield evidence(PairPrice(0.0))
        return
    pair, counted = joint.pair, joint.counted
    n_columns = max(counted.n_columns, joint.listed.origin.n_columns)
    focus_bits = focus.bits(len(tally.classes), n_columns) if focus else 0.0
    anchors = (
        joint.tally(counted.anchors.tally(joint.listed)) if counted.anchors and not tally.units else None
    )
    yield evidence(pair_price.in_fixed_code(pair, counted, tally), focus_bits=focus_bits, anchors=anchors)
    for price in (
        pair_price.on_reserve(pair, rows.reserve, counted, tally) if isinstance(rows, MemoryRows) else ()
    ):
        assert price.unread is not None
        if keeps_units_whole(tally, price.unread):
            # Half goes to the focus that the search had, and half to all others.
            is_aimed = focus == Focus.of(pair.new, price.goal)
            read = tally.only(cover.pack(~price.unread))
            yield evidence(price, focus_bits=1.0 if is_aimed else 1 + focus_bits, read=read)


def _best(question: Question, descriptions: Sequence[Evidence], delta: float) -> tuple[Difference, Evidence]:
    """The bounds of all the descriptions hold at once, so any may be used."""
    assert question.minus is not None
    options = []
    for evidence in descriptions:
        tally, (lower, upper) = evidence.tally, difference_bounds(question, evidence, delta)
        old, new, observed = (
            tally.observed(question.minus),
            tally.observed(question.ratio),
            question.observed(tally),
        )
        # Boxes that only add alerts do add some; a bound that says no more than that is no finding.
        negligible = _NEGLIGIBLE * abs(observed or 0.0)
        lower, upper = 0.0 if 0 < lower < negligible else lower, 0.0 if 0 < -upper < negligible else upper
        is_real = lower > 0 or upper < 0
        claim = Difference(
            LIST, question.measure, observed, lower, upper, old, new, is_real, evidence.is_unread
        )
        options.append((claim, evidence))
    return min(options, key=lambda option: (not option[0].is_real, _width(option[0])))


def _width(claim: Claim) -> float:
    return cast(float, claim.upper) - cast(float, claim.lower)


def _widened(claim: Difference, others: Sequence[Difference]) -> Difference:
    lower = min(cast(float, each.lower) for each in others)
    upper = max(cast(float, each.upper) for each in others)
    return replace(claim, lower=float(lower), upper=float(upper), is_real=bool(lower > 0 or upper < 0))


def _changes(answers: Sequence[Answers], tally: Tally, focus: Focus | None) -> Iterator[Change]:
    values: Any = [None] * len(answers)
    if focus and focus.value and focus.label in tally.classes:
        sums = tally.sums(regions(range(len(answers))), (focus.value,))
        values = sums[:, tally.outcome.code(focus.label)].tolist()
    for (old, new), by_class, value in zip(answers, tally.counts.tolist(), values, strict=True):
        if old != new and sum(by_class):
            yield Change(old, new, sum(by_class), tuple(by_class), value)


def _terms(counted: Counted, tally: Tally, focus: Focus | None, delta: float, basis: Basis) -> Certificate:
    """A certificate that claims nothing, and assumes what the comparison does."""
    units, n_rows = tally.units, int(counted.tally.counts.sum())
    return Certificate(
        *((), n_rows, None, 0.0, 0.0, 1.0, False, delta, (), None, ()),
        basis=basis,
        unit=units.name if units else None,
        n_units=int(units.repeats.sum()) if units else 0,
        are_units_sampled=bool(tally.counts.sum() < n_rows),
        weighted=tally.outcome.is_weighted,
        doubts=tuple(doubt.text for doubt in counted.doubts),
        cures=tuple(doubt.cure for doubt in counted.doubts),
        discounted=any(doubt.units for doubt in counted.doubts),
        focus=focus,
    )
