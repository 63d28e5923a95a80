"""One self-contained HTML file for a reviewer."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from luckybox.analysis import Analysis
from luckybox.analysis.comparison import compare, kept_rules
from luckybox.certificate import Certificate, Claim, comparison_wording, segment_wording, wording
from luckybox.certificate.claims import LIST, box_scope, class_scope
from luckybox.certificate.comparison import Comparison
from luckybox.errors import InputError
from luckybox.goals import goal_from_json
from luckybox.guards.shortfall import shortfalls
from luckybox.report.pictures import MOST_PICTURES, Picture, picture_boxes
from luckybox.report.style import render
from luckybox.rules import Multibox
from luckybox.table import Dataset, Level
from luckybox.table.screening import leak_notes
from luckybox.words import amount, counted, percent, percent_down, percent_up

_WIDTH, _HEIGHT = 900, 640
_LETTER = 12
_COATS = 6
_ROWS = {"seen": "row", "fresh": "fresh row", "sealed": "sealed row"}
_TONES = {"Better": "good", "Worse": "bad", "No change": ""}
_MOST_HEADLINES = 4


class Earlier(NamedTuple):
    """The rules that the reported ones are compared with."""

    name: str
    rules: Multibox
    comparison: Comparison


@dataclass(frozen=True)
class Context:
    """What a reviewer needs to know that no certificate holds."""

    table: str | None = None
    rule_file: str | None = None
    dialect: str = "duckdb"
    n_sealed: int = 0
    earlier: Earlier | None = None
    day: date = field(default_factory=date.today)

    def completed(self, analysis: Analysis, certificate: Certificate) -> "Context":
        """With the rows that are sealed and, unless other rules are named, the comparison with kept ones."""
        earlier, focus = self.earlier, certificate.focus
        if earlier is None and not certificate.amount and (kept := kept_rules(analysis.rules)):
            asked = (focus.label, focus.value) if focus and focus.is_goal else ()
            with suppress(
                InputError
            ):  # they may test a column that has since gone from the rules and the table
                earlier = Earlier("the kept rules", kept, compare(analysis, kept, *asked))
        return replace(self, n_sealed=analysis.n_sealed, earlier=earlier)


def render_report(
    rules: Multibox, data: Dataset | None, certificate: Certificate, context: Context | None = None
) -> str:
    """`data` has the rows to picture, which may be a sample; without it there are no pictures."""
    context, kind = context or Context(), "Segments" if certificate.amount else "Rules"
    pictures = _pictures(rules, data, certificate) if data else []
    subject = certificate.amount or rules.origin.target
    return render(
        "rules.html",
        title=f"{kind} {'of' if certificate.amount else 'for'} {subject}" if subject else kind,
        summary=(
            f"{counted(len(rules.boxes), 'box', 'boxes')} with {counted(rules.n_conditions, 'condition')}, "
            f"checked on {counted(certificate.n_rows, _ROWS[certificate.basis])}."
        ),
        facts=list(_facts(rules, certificate, context)),
        headlines=[] if certificate.amount else list(_headlines(certificate))[:_MOST_HEADLINES],
        pictured=_which_rows(data, certificate) if data else "",
        rules=rules,
        certificate=certificate,
        verdicts=[wording.box_verdict(certificate, box) for box in certificate.boxes],
        regions=_segment_rows(certificate) if certificate.amount else _box_rows(certificate),
        shortfalls={}
        if certificate.amount
        else {each.box - 1: each for each in shortfalls(rules, certificate)},
        earlier=context.earlier,
        earlier_tone=context.earlier and _tone(context.earlier.comparison),
        pictures=pictures,
        unpictured=len(rules.boxes) - len(pictures),
        confusion={} if certificate.amount else _confusion(certificate),
        recalls=[] if certificate.amount else list(_recalls(certificate)),
        dialect=context.dialect,
        sql=rules.to_sql(context.dialect) if rules.is_portable else None,
        notes=[*data.notes, *leak_notes(data)] if data else (),
        assumed=list(wording.assumptions(certificate))[len(certificate.doubts) :],
        wording=wording,
        comparison_wording=comparison_wording,
    )


def _facts(rules: Multibox, certificate: Certificate, context: Context) -> Iterator[tuple[str, str]]:
    if context.table:
        yield "Table", Path(context.table).name  # a reviewer has no need of the folders
    if context.rule_file:
        yield "Rule file", context.rule_file
    yield "Date", context.day.isoformat()
    yield "SQL dialect", context.dialect
    held_back = []
    if certificate.n_unread:
        held_back.append(f"{counted(certificate.n_unread, 'row')} unread by the search")
    if context.n_sealed:
        held_back.append(f"{counted(context.n_sealed, 'row')} still sealed")
    if certificate.basis != "seen":
        held_back.append(f"All {certificate.n_rows:,} were {certificate.basis}")
    yield "Rows held back", "; ".join(held_back) or "None"
    if not certificate.amount:
        goal = str(goal_from_json(rules.origin.goal)) if rules.origin.goal else "none recorded"
        yield "Goal", goal[0].upper() + goal[1:]


def _headlines(certificate: Certificate) -> Iterator[tuple[str, str, str]]:
    """The title, the observed figure and the bound of the list's claims, those of the goal first."""
    focus, titles = certificate.focus, {"error": "Wrong answers"}
    if certificate.default is None:
        titles["coverage"] = "Rows answered"
    if focus and wording.leads_with_alerts(certificate):
        titles = {
            "net gain per row": f"Net gain in {counted(certificate.n_rows, 'row')}",
            "alerts": f"Alerts for {focus.label!r}",
            "precision": "Alerts that are right",
            "recall": f"{focus.label!r} found",
            "value caught": f"Share of {focus.value} caught",
        } | titles
    claims = {claim.measure: claim for claim in certificate.claims if claim.scope == LIST}
    for claim in (claims[measure] for measure in titles if measure in claims):
        if claim.observed is None:
            continue
        if claim.measure.endswith("per row"):
            seen = amount(claim.observed * certificate.n_rows)
            bound = f"at least {amount((claim.lower or 0.0) * certificate.n_rows, 'down')}"
        else:
            seen = percent(claim.observed)
            is_cap = claim.upper is not None
            bound = (
                f"at most {percent_up(claim.upper or 0)}"
                if is_cap
                else f"at least {percent_down(claim.lower or 0)}"
            )
        new = "for a new group" if certificate.unit else "on new rows"
        yield titles[claim.measure], seen + _mark(certificate, claim), f"{bound} {new}"


def _mark(certificate: Certificate, claim: Claim) -> str:
    return wording.UNREAD if (claim.scope, claim.measure) in certificate.on_unread else ""


def _box_rows(certificate: Certificate) -> list[dict[str, str]]:
    """The figures of each box in the order placed, and then of any default, by the title of their column."""
    titles = {"rows": "Rows", "precision": "Right", "at_least": "At least", "lift": "Lift"}
    return [{title: each[key] for key, title in titles.items()} for each in wording.box_figures(certificate)]


def _segment_rows(certificate: Certificate) -> list[dict[str, str]]:
    rows = []
    for index, box in enumerate(certificate.boxes):
        claim = segment_wording.value_claim(certificate, box_scope(index))
        seen = segment_wording.figure(claim.observed) + _mark(certificate, claim)
        rows.append(
            {
                "Rows": f"{box.rows:,.0f}",
                claim.measure.capitalize(): seen,
                "On new rows": segment_wording.bound_text(certificate, index),
                "Elsewhere": segment_wording.figure(box.outside.value if box.outside else None),
            }
        )
    return rows


def _recalls(certificate: Certificate) -> Iterator[tuple[str, str]]:
    """The class that is sought has two claims. It gets the one that the report leads with."""
    focus = certificate.focus if wording.leads_with_alerts(certificate) else None
    for each in certificate.classes:
        is_sought = focus is not None and focus.label == each.label
        claim = certificate.claim(LIST if is_sought else class_scope(each.label), "recall")
        yield percent(claim.observed) + _mark(certificate, claim), percent_down(claim.lower or 0.0)


def _tone(comparison: Comparison) -> str:
    return "doubt" if comparison.doubts else _TONES.get(comparison.judgement, "doubt")


def _which_rows(data: Dataset, certificate: Certificate) -> str:
    """Says so where the pictures and the figures are of different rows."""
    if data.n_rows == certificate.n_rows and certificate.basis != "sealed":
        return ""
    return (
        f"The pictures are drawn from {counted(data.n_rows, 'row')}; "
        f"every figure in this report is from the {counted(certificate.n_rows, _ROWS[certificate.basis])}."
    )


def _pictures(rules: Multibox, data: Dataset, certificate: Certificate) -> list[tuple[str, dict[str, Any]]]:
    """The boxes that decide the most rows, the deciding one first, each with its title."""
    largest = sorted(range(len(rules.boxes)), key=lambda index: -certificate.boxes[index].rows)
    boxes = {index + 1: rules.boxes[index] for index in sorted(largest[:MOST_PICTURES], reverse=True)}
    pictures = picture_boxes(list(boxes.values()), rules.table(data.table), data.labels, data.amount)
    return [
        (f"Box {number}: {box.name or (box.text if certificate.amount else box.label)}", _placed(picture))
        for (number, box), picture in zip(boxes.items(), pictures, strict=True)
    ]


def _confusion(certificate: Certificate) -> dict[Level | None, np.ndarray]:
    """For each answer, its rows by true class."""
    totals = np.array([each.rows for each in certificate.classes])
    told: dict[Level | None, np.ndarray] = {each.label: np.zeros(len(totals)) for each in certificate.classes}
    for region in filter(None, [*certificate.boxes, certificate.default]):
        told[region.label] = told.get(region.label, 0) + np.array(region.class_rows)
    if certificate.default is None:
        told[None] = np.maximum(0, totals - sum(told.values()))
    return told


def _placed(picture: Picture) -> dict[str, Any]:
    """A picture in pixels, for picture.html. Matplotlib would take a tenth of a second a box."""
    left = 52 + _LETTER * max(map(len, picture.y.ticks.values()), default=0)
    slant = 0.6 * _LETTER * max(map(len, picture.x.ticks.values())) if picture.is_crowded else 0
    right, top, bottom = _WIDTH - 24, 8, round(_HEIGHT - 70 - slant)

    def across(places: Any) -> NDArray[np.int_]:
        return np.interp(places, (0, 1), (left, right)).round().astype(int)

    def up(places: Any) -> NDArray[np.int_]:
        return np.interp(places, (0, 1), (bottom, top)).round().astype(int)

    return {
        "picture": picture,
        "size": (_WIDTH, _HEIGHT),
        "frame": (left, top, right, bottom),
        "x_ticks": zip(across(list(picture.x.ticks)), picture.x.ticks.values(), strict=True),
        "y_ticks": zip(up(list(picture.y.ticks)), picture.y.ticks.values(), strict=True),
        "dots": [(each.colour, _paths(across(each.x), up(each.y))) for each in picture.classes],
        "rectangles": [(*across(x), *up(y)) for x, y in picture.rectangles],
        "legend": picture.legend,
    }


def _paths(x: NDArray[np.int_], y: NDArray[np.int_]) -> list[str]:
    """A dot is a line of no length with round ends. A path is one coat of paint; crowds need several."""
    dots = list(map("M{} {}h0".format, x.tolist(), y.tolist()))
    return ["".join(dots[coat::_COATS]) for coat in range(min(_COATS, len(dots)))]
