"""A snapshot as the page shows it. Every figure leaves here as finished text, so the page rounds nothing."""

import numpy as np

from luckybox.certificate import Certificate, wording
from luckybox.certificate.result import ClassCertificate
from luckybox.rules import Box, Multibox
from luckybox.studio.wire import Json, kind_of, to_wire
from luckybox.studio.workspace import Snapshot, Workspace
from luckybox.table import Categories, Dataset
from luckybox.words import counted, percent, percent_up

_FIGURES = ("rows", "precision", "at_least", "lift", "cost", "earned")


def describe(workspace: Workspace, snapshot: Snapshot) -> Json:
    data, draft, rules, certificate = snapshot.data, snapshot.draft, snapshot.rules, snapshot.certificate
    whole = workspace.census.known(rules) if workspace.census else None
    figures = _figures(rules, whole or certificate)
    numbers = {layer.id: number for number, layer in enumerate(draft.shown, 1)}
    return {
        "workspace": workspace.id,
        "revision": snapshot.revision,
        "title": workspace.title,
        "file": workspace.path and workspace.path.name,
        "target": data.labels.name,
        "rows": "a sample of " * bool(workspace.census) + counted(data.n_rows, "row"),
        "notes": data.notes,
        "classes": _classes(data.labels, certificate),
        "columns": _columns(snapshot),
        "layers": [
            describe_box(layer.box, data.labels)
            | {"id": layer.id, "hidden": layer.hidden, "locked": layer.locked}
            | {"number": numbers.get(layer.id), "figures": figures.get(numbers.get(layer.id, -1))}
            for layer in draft.layers
        ],
        "default": {
            "label": None if draft.default is None else data.labels.code_of.get(draft.default, -1),
            "says": str(draft.default),
            "figures": figures.get(0),
        },
        "certificate": _certificate(snapshot.sealed_certificate or whole or certificate),
        "census": _census(workspace, snapshot, whole),
        "size": rules.n_conditions,
        "score": score(rules, certificate),
        "sealed": _sealed(workspace.n_rows - data.n_rows, data),
        "undo": snapshot.undo,
        "redo": snapshot.redo,
    }


def describe_box(box: Box, labels: Categories) -> Json:
    return {
        "label": labels.code_of.get(box.label, -1),
        "says": str(box.label),
        "name": box.name,
        "text": box.text,
        "conditions": [to_wire(each) for each in box.conditions],
    }


def score(rules: Multibox, certificate: Certificate) -> list[tuple[str, str]]:
    """One list's side of the scoreboard."""
    rarest = _rarest(certificate)
    index = certificate.classes.index(rarest)
    flagged = [box for box in (*certificate.boxes, certificate.default) if box and box.label == rarest.label]
    n_flagged, n_right = sum(box.rows for box in flagged), sum(box.class_rows[index] for box in flagged)
    return [
        ("Conditions", f"{rules.n_conditions:,}"),
        ("Answers", percent(certificate.coverage)),
        ("Wrong here", percent(certificate.error)),
        ("On new rows, at most", percent_up(certificate.error_upper)),
        (f"{rarest.label!r} found", percent(rarest.recall)),
        (f"Right when it says {rarest.label!r}", percent(n_right / n_flagged if n_flagged else None)),
        ("Verdict", certificate.verdict.partition(":")[0]),
    ]


def _certificate(certificate: Certificate) -> Json:
    rarest = _rarest(certificate)
    return {
        "lines": certificate.lines,
        "real": certificate.is_real and not certificate.doubts,
        "error": percent(certificate.error),
        "error_upper": percent_up(certificate.error_upper),
        "rarest": repr(rarest.label) if isinstance(rarest.label, str) else f"class {rarest.label}",
        "recall": percent(rarest.recall),
    }


def _census(workspace: Workspace, snapshot: Snapshot, whole: Certificate | None) -> Json | None:
    """Where the rows on show are a sample: which rows the certificate rests on."""
    if workspace.census is None or snapshot.sealed_certificate:
        return None
    if whole:
        return {"text": f"Certified on all {whole.n_rows:,} rows.", "wanted": False}
    obstacle = workspace.census.obstacle(snapshot.rules)
    return {"text": f"Certified on the sample. {obstacle or 'Counting every row…'}", "wanted": not obstacle}


def _sealed(n_rows: int, seen: Dataset) -> str | None:
    rows = counted(n_rows, "row" if seen.times is None else "latest row")
    groups = "" if seen.groups is None else f", by {seen.groups.name}"
    return f"{rows} sealed{groups}" if n_rows else None


def _rarest(certificate: Certificate) -> ClassCertificate:
    return min((each for each in certificate.classes if each.rows), key=lambda each: each.rows)


def _figures(rules: Multibox, certificate: Certificate) -> dict[int, Json]:
    """By box number, and 0 for the default."""
    regions = list(enumerate([certificate.default, *certificate.boxes]))[::-1]
    return {
        number: dict(zip(_FIGURES, row[3:], strict=True))
        | {"bar": [box.precision_lower, box.precision or 0], "pays": (box.bits_earned or 0) >= box.bits_cost}
        for (number, box), row in zip(regions, wording.box_rows(rules, certificate)[1:], strict=False)
        if box
    }


def _classes(labels: Categories, certificate: Certificate) -> list[Json]:
    ranks = np.argsort(np.argsort(-labels.counts, kind="stable")).tolist()
    return [
        {"name": str(each.label), "share": percent(each.share), "rank": rank}
        for each, rank in zip(certificate.classes, ranks, strict=True)
    ]


def _columns(snapshot: Snapshot) -> list[Json]:
    """The columns to draw on, and any others that a box tests."""
    data, draft = snapshot.data, snapshot.draft
    used = {name for layer in draft.layers for name in layer.box.columns}
    columns = [
        {"name": column.name, "kind": kind_of(column), "left_out": column.name in draft.left_out}
        for column in data.table
        if column.name in used or column.name not in data.left_out
    ]
    derived = draft.derived.outputs if draft.derived else ()
    return columns + [{"name": name, "kind": "numbers", "left_out": False} for name in derived]
