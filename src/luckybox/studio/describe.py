"""A snapshot as the page shows it. Every figure leaves here as finished text, so the page rounds nothing."""

from functools import lru_cache

from luckybox.analysis import Analysis
from luckybox.certificate import Certificate
from luckybox.report.axis import PALETTE, class_colours
from luckybox.report.shading import DIRECTIONS, title
from luckybox.rules import Box, Multibox, rule_file
from luckybox.studio import Json, readings
from luckybox.studio.edits import GOAL_SHARES
from luckybox.studio.workspace import Snapshot, Workspace
from luckybox.table import Categories, Dataset, Table
from luckybox.words import counted, percent

_AMOUNTS = ("value", "miss", "alert")
"""What a goal may say of the worth of a row."""


def describe(workspace: Workspace, snapshot: Snapshot) -> Json:
    data, draft, analysis = snapshot.data, snapshot.draft, snapshot.analysis
    final = workspace.final_certificate(snapshot)
    certificate = final or snapshot.certificate
    figures, boxes = readings.cards(certificate), describe_boxes(snapshot.rules, data, certificate)
    shown = {
        layer.id: boxes[i] | {"number": i + 1, "figures": figures[i]} for i, layer in enumerate(draft.shown)
    }
    rows = counted(data.n_rows, "row")
    return {
        "workspace": workspace.id,
        "revision": snapshot.revision,
        "title": workspace.title,
        "file": workspace.path and workspace.path.name,
        "target": data.target.name,
        "amount": _amount(data, certificate),
        "rows": f"a sample of {rows}" if analysis.is_sample else rows,
        "notes": snapshot.notes,
        "classes": _classes(snapshot),
        "rarest": data.outcome.held[-1],
        "columns": _columns(snapshot),
        "goal": _goal(snapshot),
        "layers": [
            (shown.get(layer.id) or describe_box(layer.box, data) | {"number": None, "figures": None})
            | {"id": layer.id, "hidden": layer.hidden, "locked": layer.locked}
            | {"warning": _unknown_values(layer.box, data.table)}
            for layer in draft.layers
        ],
        "default": {
            "label": None if draft.default is None else data.labels.code_of.get(draft.default, -1),
            "says": str(draft.default),
            "figures": figures[-1] if certificate.default else None,
        },
        "certificate": _certificate(certificate),
        "figure_rows": _rows_of(certificate, snapshot),
        "counting": final is None,
        "size": snapshot.rules.n_conditions,
        "score": readings.score(snapshot.rules, snapshot.certificate),
        "score_rows": _rows_of(snapshot.certificate, snapshot),
        "sealed": _sealed(analysis),
        "undo": snapshot.undo,
        "redo": snapshot.redo,
    }


def describe_boxes(rules: Multibox, data: Dataset, certificate: Certificate) -> list[Json]:
    ways = readings.directions(certificate)
    return [describe_box(box, data, way) for box, way in zip(rules.boxes, ways, strict=True)]


def describe_box(box: Box, data: Dataset, direction: int = -1) -> Json:
    """Every box of an amount has the same label, so the page shows its `direction`, if that is known."""
    if data.amount is None:
        label, says = data.labels.code_of.get(box.label, -1), str(box.label)
    else:
        label, says = direction, "hidden" if direction < 0 else DIRECTIONS[direction]
    return {
        "digest": _digest(box, box.spelling),
        "label": label,
        "says": says,
        "name": box.name,
        "text": box.text,
        "conditions": [rule_file.condition_to_json(each) for each in box.conditions],
    }


@lru_cache(maxsize=1 << 12)
def _digest(box: Box, _spelling: str) -> str:
    return Multibox([box]).digest


def _unknown_values(box: Box, table: Table) -> str | None:
    """A listed category that no row has is most likely mistyped, though it may only be rare."""
    for each in box.conditions:
        if each.is_set and each.column in table and isinstance(column := table[each.column], Categories):
            for level in each.value:
                if level not in column.code_of:
                    return f"No row here has {each.column} = {level!r}."
    return None


def _certificate(certificate: Certificate) -> Json:
    verdict, *lines = certificate.lines
    return {
        "judgement": certificate.judgement,
        "reason": verdict.partition(": ")[2],
        "priced": certificate.basis == "seen",
        "lines": lines,
        "real": certificate.is_real and not certificate.doubts,
        "headline": readings.headline(certificate),
    }


def _rows_of(certificate: Certificate, snapshot: Snapshot) -> str | None:
    """Which rows it rests on, wherever figures from different rows may be on the page together."""
    analysis, n_rows = snapshot.analysis, certificate.n_rows
    if certificate.basis == "sealed":
        return f"the {counted(n_rows, 'sealed row')}"
    if analysis.is_sample and n_rows == snapshot.data.n_rows:
        return f"a sample of {counted(n_rows, 'row')}"
    if analysis.n_sealed:
        return f"the {counted(n_rows, 'unsealed row')}"
    return f"all {counted(n_rows, 'row')}" if analysis.is_sample or analysis.sealed_certificate else None


def _sealed(analysis: Analysis) -> str | None:
    data = analysis.visible
    rows = counted(analysis.n_sealed, "row" if data.times is None else "latest row")
    groups = "" if data.groups is None else f", by {data.groups.name}"
    return f"{rows} sealed{groups}" if analysis.n_sealed else None


def _goal(snapshot: Snapshot) -> Json:
    """The search form can set some goals. Any other that the rule file has is shown only in words."""
    if quantity := snapshot.rules.origin.quantity:
        name = "low" if quantity.low else "high"
        measure = "difference" if snapshot.data.between else "mean"
        return {"name": name, "text": f"boxes with a {name} {measure}"}
    saved = snapshot.rules.origin.goal or {"name": "auto"}
    share = GOAL_SHARES.get(saved["name"], "")
    is_settable = saved["name"] != "net" and saved.keys() <= {"name", "label", "cap", share, *_AMOUNTS}
    return {
        "name": saved["name"] if is_settable else "other",
        "label": snapshot.data.labels.code_of.get(saved["label"]) if "label" in saved else None,
        "share": saved.get(share),
        **{key: saved[key] for key in _AMOUNTS if key in saved},
        "text": str(snapshot.draft.goal or "whatever suits the table"),
    }


def _amount(data: Dataset, certificate: Certificate) -> Json | None:
    if data.amount is None:
        return None
    measure = "difference" if data.between else "mean"
    by_row = not (certificate.unit or certificate.weighted)
    return {"measure": measure, "title": title(data.amount.name, data.labels), "by_row": by_row}


def _classes(snapshot: Snapshot) -> list[Json]:
    if snapshot.data.amount is not None:
        styles = zip(DIRECTIONS, PALETTE, strict=False)
        return [{"name": name, "share": "", "rows": 0, "color": colour} for name, colour in styles]
    colours = class_colours(snapshot.data.labels)
    return [
        {"name": str(each.label), "share": percent(each.share), "rows": each.rows, "color": colour}
        for each, colour in zip(snapshot.certificate.classes, colours, strict=True)
    ]


def _columns(snapshot: Snapshot) -> list[Json]:
    """The columns to draw on, and any others that a box tests."""
    data, draft = snapshot.data, snapshot.draft
    used = {name for layer in draft.layers for name in layer.box.columns}
    columns: list[Json] = [
        {"name": column.name, "kind": column.holds, "left_out": column.name in draft.left_out}
        for column in data.table
        if column.name in used | draft.left_out or column.name not in data.left_out
    ]
    formulas = {each.name: each for each in draft.derived.formulas} if draft.derived else {}
    for name in draft.derived.outputs if draft.derived else ():
        formula = formulas.get(name)
        kind = "categories" if formula and formula.kind == "booleans" else "numbers"
        left_out, text = name in draft.left_out, formula and formula.expression
        columns.append({"name": name, "kind": kind, "left_out": left_out, "formula": text})
    return columns
