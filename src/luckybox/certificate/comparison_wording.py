"""A comparison in plain words."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN
from typing import TYPE_CHECKING, Literal, NamedTuple

from luckybox.certificate.wording import UNREAD
from luckybox.table import Level
from luckybox.words import amount, confidence, counted, percent

if TYPE_CHECKING:
    from luckybox.certificate.comparison import Change, Comparison, Difference

Rounding = Literal["nearest", "down", "up"]

_RARE_SHARE = 0.2
_MOST_CHANGES = 6


class _Words(NamedTuple):
    title: str
    more: str
    less: str
    is_more_better: bool
    is_money: bool = False
    """Whether it is an amount for each row, which is shown for as many rows as the table has."""


# In the order shown where the job is to find a class.
_MEASURES = {
    "net gain per row": _Words("Net gain in {rows}", "gain more", "gain less", True, True),
    "alerts": _Words("Alerts for {label!r}", "raise more alerts", "raise fewer alerts", False),
    "precision": _Words("Alerts that are right", "are more precise", "are less precise", True),
    "recall": _Words("{label!r} found", "find more of {label!r}", "find less of {label!r}", True),
    "value caught": _Words("Share of {value} caught", "catch more {value}", "catch less {value}", True),
    "capped value caught": _Words(
        "The same, up to {cap} a row", "catch more capped {value}", "catch less capped {value}", True
    ),
    "value caught per row": _Words("{value} caught in {rows}", "", "", True, True),
    "error": _Words("Wrong answers", "are wrong more often", "are wrong less often", False),
    "coverage": _Words("Rows answered", "answer more rows", "answer fewer rows", True),
}


def judgement(comparison: "Comparison") -> str:
    gains, losses = _real_changes(comparison)
    if gains and losses:
        return "A trade"
    if gains or losses:
        # Where another figure went the other way here, it may yet be a trade.
        is_mixed = any(each.observed and _is_gain(each) != bool(gains) for each in _deciding(comparison))
        return "Real" if is_mixed else "Better" if gains else "Worse"
    return "Could be luck" if comparison.changes else "No change"


def verdict(comparison: "Comparison") -> str:
    judged, (gains, losses) = judgement(comparison), _real_changes(comparison)
    if not (gains or losses) and comparison.changes:
        return f"{judged}: these rows do not show that either list does better."
    if not (gains or losses):
        return f"{judged}: the two lists give the same answer to every row here."
    if comparison.doubts:
        judged += f", only if the {'groups of rows' if comparison.discounted else 'rows'} are independent"
    return f"{judged}: the new rules {', but '.join(_listed(each) for each in (gains, losses) if each)}."


def lines(comparison: "Comparison") -> list[str]:
    figures = (
        f"{title}: from {old} to {new}, a change of {change}; {_where(comparison)} {bounds}"
        + (f" ({judged})." if judged else ".")
        for title, old, new, change, bounds, judged in figure_rows(comparison)[1:]
    )
    return [verdict(comparison), *change_lines(comparison), *figures, *footnotes(comparison)]


def change_lines(comparison: "Comparison") -> list[str]:
    """How many rows change answer, and how each kind of them turned out."""
    if not comparison.changes:
        return []
    share = percent(comparison.n_changed / comparison.n_rows)
    shown, rest = comparison.changes[:_MOST_CHANGES], comparison.changes[_MOST_CHANGES:]
    return [
        f"The answer changes on {comparison.n_changed:,} of {counted(comparison.n_rows, 'row')} ({share}).",
        *(
            f"From {_answer(each.old)} to {_answer(each.new)}, {counted(each.rows, 'row')}: "
            f"{_outcome(comparison, each)}."
            for each in shown
        ),
        *([f"In other ways, {counted(sum(each.rows for each in rest), 'row')}."] if rest else []),
    ]


def figure_rows(comparison: "Comparison") -> list[list[str]]:
    """A header, and a row of text for each claim."""
    rows = [["", "Old", "New", "Change", _where(comparison).capitalize().rstrip(","), "Verdict"]]
    for claim in _in_order(comparison):
        words, mark = _MEASURES[claim.measure], UNREAD if claim.is_on_unread else ""
        scale = comparison.n_rows if words.is_money else None
        bounds = f"{_signed(claim.lower, scale, 'down')} to {_signed(claim.upper, scale, 'up')}"
        old, new = (
            percent(each) if scale is None or each is None else amount(each * scale)
            for each in (claim.old, claim.new)
        )
        unit = " points" if scale is None else ""
        change = "n/a" if claim.observed is None else _signed(claim.observed, scale, "nearest") + unit
        title = _filled(words.title, comparison)
        rows.append([title, old + mark, new + mark, change, bounds + unit, _judged(claim)])
    return rows


def footnotes(comparison: "Comparison") -> list[str]:
    unread = [f"{UNREAD} On the {comparison.n_unread:,} rows that the search did not read."]
    sure = f"All the bounds hold together with {confidence(comparison.delta)}"
    if comparison.basis == "seen":
        sure += ", however both lists were chosen"
    notes = [*(unread if comparison.n_unread else []), f"{sure}."]
    if comparison.focus and isinstance(comparison.focus.miss, str):
        notes.append("The bounds on the gain assume that no new miss costs more than the dearest could here.")
    return [*notes, *comparison.assumptions]


def _leads_with_alerts(comparison: "Comparison") -> bool:
    if not (focus := comparison.focus):
        return False
    sought = dict(zip(comparison.classes, comparison.class_rows, strict=True)).get(focus.label, 0)
    return focus.is_goal or sought < _RARE_SHARE * comparison.n_rows


def _in_order(comparison: "Comparison") -> list["Difference"]:
    order = list(_MEASURES) if _leads_with_alerts(comparison) else ["error", "coverage", *_MEASURES]
    return sorted(
        (each for each in comparison.claims if each.measure in order),
        key=lambda each: order.index(each.measure),
    )


def _deciding(comparison: "Comparison") -> Iterator["Difference"]:
    """The claims that the verdict is about."""
    held = {each.measure for each in comparison.claims}
    has_goal = comparison.focus and comparison.focus.is_goal
    if "net gain per row" in held:
        measures = ["net gain per row"]
    elif _leads_with_alerts(comparison) and (has_goal or not comparison.is_real):
        measures = ["value caught", "capped value caught", "recall", "precision", "alerts"]
    else:
        measures = ["error", "coverage"]
    return (comparison.claim(each) for each in measures if each in held)


def _real_changes(comparison: "Comparison") -> tuple[list[str], list[str]]:
    """For the better, and for the worse."""
    gains, losses = list[str](), list[str]()
    for claim in (each for each in _deciding(comparison) if each.is_real):
        words = _MEASURES[claim.measure]
        text = _filled(words.more if _is_more(claim) else words.less, comparison)
        (gains if _is_gain(claim) else losses).append(text)
    return gains, losses


def _is_more(claim: "Difference") -> bool:
    return ((claim.lower if claim.is_real else claim.observed) or 0.0) > 0


def _is_gain(claim: "Difference") -> bool:
    return _is_more(claim) == _MEASURES[claim.measure].is_more_better


def _judged(claim: "Difference") -> str:
    if claim.lower == claim.upper == 0:
        return "the same"
    return "real" if claim.is_real else "could be luck"


def _outcome(comparison: "Comparison", change: "Change") -> str:
    by_class, focus = dict(zip(comparison.classes, change.class_rows, strict=True)), comparison.focus
    if focus and _leads_with_alerts(comparison):
        found = by_class.get(focus.label, 0)
        worth = f", with {amount(change.value)} of {focus.value}" if change.value else ""
        verb = "was" if found == 1 else "were"
        return f"{found:,} ({percent(found / change.rows)}) {verb} {focus.label!r}{worth}"
    rights = [
        f"the {which} answer is right on {by_class.get(answer, 0):,}"
        for which, answer in (("new", change.new), ("old", change.old))
        if answer is not None
    ]
    return " and ".join(rights)


def _signed(value: float | None, scale: int | None, rounding: Rounding) -> str:
    """A change in a share, in percentage points; or in an amount for each row, over `scale` rows."""
    if not value:
        return "0"
    if scale is not None:
        return f"{'+' if value > 0 else ''}{amount(value * scale, rounding)}"
    outward = ROUND_CEILING if (rounding == "up") == (value > 0) else ROUND_FLOOR
    size = percent(abs(value), ROUND_HALF_EVEN if rounding == "nearest" else outward).rstrip("%")
    return f"{'+' if value > 0 else '-'}{size}"


def _where(comparison: "Comparison") -> str:
    return "for a new group, on average," if comparison.unit else "on new rows"


def _answer(label: Level | None) -> str:
    return "no answer" if label is None else repr(label)


def _filled(text: str, comparison: "Comparison") -> str:
    focus = comparison.focus
    return text.format(
        cap=focus and amount(focus.cap or 0),
        label=focus and focus.label,
        value=focus and focus.value,
        rows=counted(comparison.n_rows, "row"),
    )


def _listed(phrases: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
