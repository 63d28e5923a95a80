"""One self-contained HTML file for a reviewer."""

from typing import Any

import numpy as np

from luckybox.certificate import Certificate, wording
from luckybox.guards.shortfall import shortfalls
from luckybox.report.pictures import MOST_PICTURES, picture_boxes
from luckybox.report.style import render
from luckybox.report.svg import placed
from luckybox.rules import Multibox
from luckybox.table import Dataset, Level
from luckybox.words import counted


def render_report(rules: Multibox, data: Dataset | None, certificate: Certificate) -> str:
    """`data` has the rows to picture, which may be a sample; without it there are no pictures."""
    header, *rows = wording.box_rows(rules, certificate)
    pictures = _pictures(rules, data, certificate) if data else []
    return render(
        "rules.html",
        title=f"Rules for {rules.origin.target}" if rules.origin.target else "Rules",
        summary=(
            f"{counted(len(rules.boxes), 'box', 'boxes')} with "
            f"{counted(rules.n_conditions, 'condition')}, "
            f"checked on {counted(certificate.n_rows, 'row')}."
        ),
        certificate=certificate,
        header=header,
        rows=list(zip([*reversed(range(len(rules.boxes))), None], rows, strict=False)),
        shortfalls={each.box - 1: each for each in shortfalls(rules, certificate)},
        pictures=pictures,
        unpictured=len(rules.boxes) - len(pictures),
        confusion=_confusion(certificate),
        sql=None if rules.derived else rules.to_sql(),
        notes=data.notes if data else (),
        wording=wording,
    )


def _pictures(rules: Multibox, data: Dataset, certificate: Certificate) -> list[tuple[str, dict[str, Any]]]:
    """The boxes that decide the most rows, the deciding one first, each with its title."""
    largest = sorted(range(len(rules.boxes)), key=lambda index: -certificate.boxes[index].rows)
    boxes = {index + 1: rules.boxes[index] for index in sorted(largest[:MOST_PICTURES], reverse=True)}
    pictures = picture_boxes(list(boxes.values()), rules.table(data.table), data.labels)
    return [
        (f"Box {number}: {box.name or box.label}", placed(picture))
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
