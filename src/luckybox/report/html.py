"""One self-contained HTML file for a reviewer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate import Certificate, wording
from luckybox.guards.shortfall import shortfalls
from luckybox.report.pictures import MOST_IN_LEGEND, MOST_PICTURES, Picture, picture_boxes
from luckybox.report.style import render
from luckybox.rules import Multibox
from luckybox.table import Dataset, Level
from luckybox.table.screening import leak_notes
from luckybox.words import counted

_WIDTH, _HEIGHT = 900, 640
_LETTER = 12
_COATS = 6
_ROWS = {"seen": "row", "fresh": "fresh row", "sealed": "sealed row"}


def render_report(rules: Multibox, data: Dataset | None, certificate: Certificate) -> str:
    """`data` has the rows to picture, which may be a sample; without it there are no pictures."""
    header, *rows = wording.box_rows(rules, certificate)
    pictures = _pictures(rules, data, certificate) if data else []
    return render(
        "rules.html",
        title=f"Rules for {rules.origin.target}" if rules.origin.target else "Rules",
        summary=(
            f"{counted(len(rules.boxes), 'box', 'boxes')} with {counted(rules.n_conditions, 'condition')}, "
            f"checked on {counted(certificate.n_rows, _ROWS[certificate.basis])}."
        ),
        pictured=_which_rows(data, certificate) if data else "",
        certificate=certificate,
        header=header,
        rows=list(zip([*reversed(range(len(rules.boxes))), None], rows, strict=False)),
        shortfalls={each.box - 1: each for each in shortfalls(rules, certificate)},
        pictures=pictures,
        unpictured=len(rules.boxes) - len(pictures),
        confusion=_confusion(certificate),
        sql=rules.to_sql() if rules.is_portable else None,
        notes=[*data.notes, *leak_notes(data)] if data else (),
        wording=wording,
    )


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
    pictures = picture_boxes(list(boxes.values()), rules.table(data.table), data.labels)
    return [
        (f"Box {number}: {box.name or box.label}", _placed(picture))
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
        "legend": picture.classes if len(picture.classes) <= MOST_IN_LEGEND else [],
    }


def _paths(x: NDArray[np.int_], y: NDArray[np.int_]) -> list[str]:
    """A dot is a line of no length with round ends. A path is one coat of paint; crowds need several."""
    dots = list(map("M{} {}h0".format, x.tolist(), y.tolist()))
    return ["".join(dots[coat::_COATS]) for coat in range(min(_COATS, len(dots)))]
