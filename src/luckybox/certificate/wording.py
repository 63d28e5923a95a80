"""A certificate in plain words."""

import math
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING

from luckybox.certificate.claims import DEFAULT, LIST, Claim, box_scope, class_scope
from luckybox.words import amount, confidence, counted, percent, percent_down, percent_up

if TYPE_CHECKING:
    from luckybox.certificate.certificate import BoxCertificate, Certificate
    from luckybox.rules import Multibox

_THIN_CLASS = 30
_RARE_SHARE = 0.2
_MOST_LINES_OF_A_KIND = 3
_ALERT_PHRASES = {
    "precision": "is right on {} of its alerts",
    "recall": "finds {} of the class",
    "value caught": "catches {} of the value",
}
UNREAD = "*"


def assumption(units: str) -> str:
    return (
        f"Assumes that these {units} are independent, that new ones come from the same source, "
        "and that the question was chosen before looking."
    )


def judgement(certificate: "Certificate") -> str:
    if not (certificate.boxes and certificate.is_real):
        return "Could be luck"
    if not certificate.doubts:
        return "Real"
    return f"Real only if the {'groups of rows' if certificate.discounted else 'rows'} are independent"


def verdict(certificate: "Certificate") -> str:
    return f"{judgement(certificate)}: {reason(certificate)}."


def reason(certificate: "Certificate") -> str:
    if not certificate.boxes:
        return "with no boxes, there is nothing to tell from chance"
    if not certificate.is_real:
        who = "a search for a list this long" if certificate.basis == "seen" else "guessing"
        return f"{as_counted(certificate) or 'on these rows, '}{who} could do as well by chance"
    tries = math.floor(min(1e6, 1 / certificate.p_luck))
    scale = 10 ** (len(str(tries)) - 1)
    odds = "a million" if tries == 1e6 else f"{tries // scale * scale:,}"
    return f"pure luck would do this well less than once in {odds} tries"


def as_counted(certificate: "Certificate") -> str:
    """Dependence that the user did not name may be all that stands between them and a real result."""
    return f"with each {certificate.unit} counted once (see below), " if certificate.discounted else ""


def lines(certificate: "Certificate") -> list[str]:
    figures = (_alerts, _performance) if leads_with_alerts(certificate) else (_performance, _classes)
    parts = (*figures, _unread, _thin_class, _lucky_parts, _periods, assumptions)
    return [verdict(certificate), *(line for part in parts for line in part(certificate))]


def leads_with_alerts(certificate: "Certificate") -> bool:
    """Whether the job is to find one class: the goal says so, or all the boxes are for one that is rare."""
    focus = certificate.focus
    shares = [each.share for each in certificate.classes if focus and each.label == focus.label]
    return bool(focus and certificate.boxes and (focus.is_goal or sum(shares) < _RARE_SHARE))


def error_line(error: Claim, delta: float, about: str = "new rows") -> str:
    """For a model of which only the error is claimed."""
    return (
        f"Wrong on {percent(error.observed)} of the rows it answers here; "
        f"on {about} at most {percent_up(error.upper or 0.0)} ({confidence(delta)})."
    )


def box_figures(certificate: "Certificate") -> list[dict[str, str]]:
    """The printed figures of each box in the order placed, and then of the default if there is one."""
    regions = [(box_scope(index), box) for index, box in enumerate(certificate.boxes)]
    if certificate.default:
        regions.append((DEFAULT, certificate.default))
    return [_figures(certificate, certificate.claim(scope, "precision"), box) for scope, box in regions]


def box_rows(rules: "Multibox", certificate: "Certificate") -> list[list[str]]:
    """A header, and a row of text for each box, the deciding one first, and for the default."""
    titles = {
        "rows": "Rows",
        "precision": "Right",
        "at_least": "At least",
        "lift": "Lift",
        "verdict": "Verdict",
    }
    regions = [[f"{n} {box.name}".strip(), str(box.label), box.text] for n, box in enumerate(rules.boxes, 1)]
    regions.append(["", str(rules.default), "otherwise"])
    rows = [
        [*region, *map(figures.__getitem__, titles)]
        for region, figures in zip(regions, box_figures(certificate), strict=False)
    ]
    n_boxes = len(rules.boxes)
    return [["Box", "Says", "If", *titles.values()], *reversed(rows[:n_boxes]), *rows[n_boxes:]]


def _figures(certificate: "Certificate", precision: Claim, box: "BoxCertificate") -> dict[str, str]:
    mark = UNREAD if (precision.scope, precision.measure) in certificate.on_unread else ""
    return {
        "rows": f"{box.rows:,.0f}",
        "precision": percent(precision.observed) + mark,
        "at_least": percent_down(box.precision_lower),
        "lift": "n/a" if box.lift is None else f"{box.lift:,.1f}x",
        "verdict": box_verdict(certificate, box),
        "cost": str(math.ceil(box.bits_cost)),
        "earned": "" if box.bits_earned is None else f"{max(0, math.floor(box.bits_earned)):,}",
    }


def box_verdict(certificate: "Certificate", box: "BoxCertificate") -> str:
    """A box may be surely purer than the table and still not be real, if others would catch its rows."""
    if box.is_real is not False:
        return "real" if box.is_real else ""
    shares = [each.share for each in certificate.classes if each.label == box.label]
    return "may add nothing" if shares and box.precision_lower > shares[0] else "could be luck"


def _sentence(certificate: "Certificate", claim: Claim, seen: Callable[[str], str], more: str = "") -> str:
    """`seen` words the observed share; the rest says where it was seen, and what it will be."""
    is_unread = (claim.scope, claim.measure) in certificate.on_unread
    observed = (
        seen(percent(claim.observed) + UNREAD) if is_unread else f"{seen(percent(claim.observed))} here"
    )
    new = f"for a new {certificate.unit}, on average," if certificate.unit else "on new rows"
    bound = (
        f"at least {percent_down(claim.lower or 0.0)}"
        if claim.upper is None
        else f"at most {percent_up(claim.upper)}"
    )
    return f"{observed}; {new} {bound}{more}."


def _alerts(certificate: "Certificate") -> Iterator[str]:
    assert certificate.focus is not None
    focus, claim = certificate.focus, certificate.claim
    label, value = focus.label, focus.value
    sure = f" ({confidence(certificate.delta)})"
    if focus.miss is not None:
        miss, alert = (cost if isinstance(cost, str) else f"{cost:,g}" for cost in (focus.miss, focus.alert))
        gain = claim(LIST, "net gain per row")
        verb = "loses" if (gain.observed or 0) < 0 else "gains"
        yield _total(
            certificate, gain, f"Where a missed {label!r} costs {miss} and a false alert {alert}, it {verb}"
        )
    yield _sentence(
        certificate, claim(LIST, "alerts"), lambda share: f"Alerts for {label!r} on {share} of the rows", sure
    )
    if (precision := claim(LIST, "precision")).observed is not None:
        yield _sentence(certificate, precision, lambda share: f"Right on {share} of its alerts")
    if (recall := claim(LIST, "recall")).observed is not None:
        yield _sentence(certificate, recall, lambda share: f"Finds {share} of {label!r}")
    if value and (caught := claim(LIST, "value caught")).observed is not None:
        yield _sentence(certificate, caught, lambda share: f"Catches {share} of their {value}")
        yield _total(certificate, claim(LIST, "value caught per row"), "That comes to")
        if focus.cap and (above := claim(LIST, "above cap").observed):
            held = f"With each row's {value} capped at {focus.cap:,.12g}, which cuts {percent(above)} of them"
            yield _sentence(
                certificate, claim(LIST, "capped value caught"), lambda share: f"{held}, it catches {share}"
            )


def _total(certificate: "Certificate", per_row: Claim, opening: str) -> str:
    """An amount for each row, as a sum over as many rows as the table has."""
    mark = UNREAD if (per_row.scope, per_row.measure) in certificate.on_unread else ""
    if certificate.weighted:
        size, rows = sum(each.rows for each in certificate.classes), "rows by weight"
    else:
        size, rows = certificate.n_rows, "rows"
    seen, least = (per_row.observed or 0) * size, (per_row.lower or 0) * size
    bound = (
        f"expect at least {amount(least, 'down')}"
        if least >= 0
        else f"it may lose up to {amount(-least, 'up')}"
    )
    return f"{opening} {amount(abs(seen))}{mark} per {size:,.0f} {rows}; on as many new ones, {bound}."


def _performance(certificate: "Certificate") -> Iterator[str]:
    if certificate.error is None:
        yield "Answers no row here, so there is no error to bound."
        return
    error, is_last = certificate.claim(LIST, "error"), leads_with_alerts(certificate)
    sure = "" if is_last else f" ({confidence(certificate.delta)})"
    yield _sentence(certificate, error, lambda share: f"Wrong on {share} of the rows it answers", sure)
    if certificate.default is None:
        yield _sentence(
            certificate, certificate.claim(LIST, "coverage"), lambda share: f"Answers {share} of the rows"
        )


def _unread(certificate: "Certificate") -> Iterator[str]:
    rows = f"the {certificate.n_unread:,} rows that the search did not read"
    if certificate.on_unread:
        moral = "" if certificate.unread_error is None else ", so that is what to expect"
        yield f"{UNREAD} On {rows}{moral}."
    if leads_with_alerts(certificate):
        figures = dict(certificate.unread_figures)
        unsaid = [
            phrase.format(percent(figures[measure]))
            for measure, phrase in _ALERT_PHRASES.items()
            if measure in figures and (LIST, measure) not in certificate.on_unread
        ]
        if unsaid:
            where = "On those" if certificate.on_unread else f"On {rows}"
            yield f"{where}, which are a better guide to new rows, it {'; '.join(unsaid)}."
    elif certificate.unread_error is not None and (LIST, "error") not in certificate.on_unread:
        yield f"Wrong on {percent(certificate.unread_error)} of {rows}, which is what to expect."


def _classes(certificate: "Certificate") -> Iterator[str]:
    by_size = sorted((each for each in certificate.classes if each.rows), key=lambda each: each.rows)
    commonest = by_size[-1]
    yield f"Always answering {commonest.label!r} would be wrong on {percent(1 - commonest.share)}."
    rare = [each for each in by_size[:-1] if each.share < _RARE_SHARE / (len(by_size) - 1)]
    for each in rare[:_MOST_LINES_OF_A_KIND]:
        found = _sentence(
            certificate, certificate.claim(class_scope(each.label), "recall"), "Finds {} of those".format
        )
        yield f"{each.label!r} is {percent(each.share)} of the rows. {found}"


def _thin_class(certificate: "Certificate") -> Iterator[str]:
    rarest = certificate.rarest
    if rarest.rows < _THIN_CLASS and not certificate.weighted:
        rows = "1 row is" if rarest.rows == 1 else f"{rarest.rows} rows are"
        yield f"The evidence is thin: only {rows} {rarest.label!r}."


def _lucky_parts(certificate: "Certificate") -> Iterator[str]:
    """In a list that is real, the boxes that may not be; and in a real box, the conditions."""
    numbered = list(enumerate(certificate.boxes, 1))
    lucky = [str(number) for number, box in numbered if box.is_real is False]
    if lucky and certificate.is_real:
        named = f"box {lucky[0]}" if len(lucky) == 1 else f"boxes {', '.join(lucky[:-1])} and {lucky[-1]}"
        helps = "helps" if len(lucky) == 1 else "help"
        yield f"These rows do not show that {named} {helps}."
    idle = [
        (number, [each.text for each in box.conditions if each.is_real is False])
        for number, box in numbered
        if box.is_real and len(box.conditions) > 1
    ]
    for number, texts in [each for each in idle if each[1]][:_MOST_LINES_OF_A_KIND]:
        which = "this condition" if len(texts) == 1 else "these conditions"
        yield f"In box {number}, {which} could be luck: {'; '.join(texts)}."


def _periods(certificate: "Certificate") -> Iterator[str]:
    for period in certificate.periods:
        answered = "" if certificate.default else f", answering {percent(period.coverage)}"
        span = f"From {period.first} to {period.last}, {counted(period.rows, 'row')}"
        yield f"{span}: wrong on {percent(period.error)}{answered}."


def assumptions(certificate: "Certificate") -> Iterator[str]:
    for doubt, cure in zip_longest(certificate.doubts, certificate.cures, fillvalue=""):
        yield f"The rows may not be independent: {doubt}. {cure}".strip()
    if certificate.unit:
        where = "drawn at random" if certificate.are_units_sampled else "here"
        some = f" ({certificate.n_units:,} {where})" if certificate.n_units else ""
        yield f"Each {certificate.unit} counts once{some}, so the figures are averages over them."
    if certificate.weighted:
        yield "Figures are weighted. The bounds assume that no new row weighs more than the heaviest here."
    if certificate.focus and certificate.focus.value:
        value, label = certificate.focus.value, certificate.focus.label
        if certificate.unit:
            largest = f"no new {certificate.unit} has more rows, or more {value} in {label!r},"
        else:
            largest = f"no new {label!r} row has more {value}"
        yield f"The bounds on {value} assume that {largest} than the largest that they rest on."
    if certificate.focus and isinstance(certificate.focus.alert, str):
        yield "The bound on the gain assumes that no new false alert costs more than the dearest could here."
    if certificate.basis == "fresh":
        yield "Assumes that these rows played no part in choosing the rules, and are used this way once."
    elif certificate.basis == "sealed":
        yield f"Rests on {certificate.n_rows:,} rows that were sealed until now, and now count as seen."
    yield assumption("groups of rows" if certificate.unit else "rows")
