"""A snapshot as the page shows it. Every figure leaves here as finished text, so the page rounds nothing."""

from luckybox.analysis import Analysis
from luckybox.certificate import Certificate, wording
from luckybox.certificate.claims import LIST, Claim, class_scope
from luckybox.report.axis import class_colours
from luckybox.rules import Box, Multibox, rule_file
from luckybox.studio import Json
from luckybox.studio.edits import GOAL_SHARES
from luckybox.studio.workspace import Snapshot, Workspace
from luckybox.table import Categories, Level, Table
from luckybox.words import counted, percent, percent_down, percent_up

_ALERTS = {"alerts": "flagged", "precision": "right", "recall": "found", "value caught": "of value"}


def describe(workspace: Workspace, snapshot: Snapshot) -> Json:
    data, draft, analysis = snapshot.data, snapshot.draft, snapshot.analysis
    final = workspace.final_certificate(snapshot)
    certificate = final or snapshot.certificate
    figures = _figures(certificate)
    numbered = {layer.id: {"number": i + 1, "figures": figures[i]} for i, layer in enumerate(draft.shown)}
    rows = counted(data.n_rows, "row")
    return {
        "workspace": workspace.id,
        "revision": snapshot.revision,
        "title": workspace.title,
        "file": workspace.path and workspace.path.name,
        "target": data.labels.name,
        "rows": f"a sample of {rows}" if analysis.is_sample else rows,
        "notes": snapshot.notes,
        "classes": _classes(snapshot),
        "rarest": data.outcome.held[-1],
        "columns": _columns(snapshot),
        "goal": _goal(snapshot),
        "layers": [
            describe_box(layer.box, data.labels)
            | {"id": layer.id, "hidden": layer.hidden, "locked": layer.locked}
            | {"warning": _unknown_values(layer.box, data.table)}
            | numbered.get(layer.id, {"number": None, "figures": None})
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
        "score": score(snapshot.rules, snapshot.certificate),
        "score_rows": _rows_of(snapshot.certificate, snapshot),
        "sealed": _sealed(analysis),
        "undo": snapshot.undo,
        "redo": snapshot.redo,
    }


def describe_box(box: Box, labels: Categories) -> Json:
    return {
        "digest": Multibox([box]).digest,
        "label": labels.code_of.get(box.label, -1),
        "says": str(box.label),
        "name": box.name,
        "text": box.text,
        "conditions": [rule_file.condition_to_json(each) for each in box.conditions],
    }


def score(rules: Multibox, certificate: Certificate) -> list[tuple[str, str]]:
    """One list's side of the scoreboard."""
    rarest = certificate.rarest
    index = certificate.classes.index(rarest)
    flagged = [box for box in (*certificate.boxes, certificate.default) if box and box.label == rarest.label]
    n_flagged, n_right = sum(box.rows for box in flagged), sum(box.class_rows[index] for box in flagged)
    return [
        ("Conditions", f"{rules.n_conditions:,}"),
        ("Answers", percent(certificate.coverage)),
        ("Wrong here", percent(certificate.error)),
        (f"{_new(certificate).capitalize()}, at most", percent_up(certificate.error_upper)),
        (f"{rarest.label!r} found", percent(rarest.recall)),
        (f"Right when it says {rarest.label!r}", percent(n_right / n_flagged if n_flagged else None)),
        ("Verdict", certificate.judgement),
    ]


def _unknown_values(box: Box, table: Table) -> str | None:
    """A listed category that no row has is most likely mistyped, though it may only be rare."""
    for each in box.conditions:
        if each.is_set and each.column in table and isinstance(column := table[each.column], Categories):
            for level in each.value:
                if level not in column.code_of:
                    return f"No row here has {each.column} = {level!r}."
    return None


def _certificate(certificate: Certificate) -> Json:
    return {
        "judgement": certificate.judgement,
        "reason": f"{wording.reason(certificate)}.",
        "priced": certificate.basis == "seen",
        "lines": certificate.lines[1:],
        "real": certificate.is_real and not certificate.doubts,
        "headline": _headline(certificate),
    }


def _headline(certificate: Certificate) -> list[Json]:
    """The few claims to set large: each figure, what it is of, and its bound unless that is set large too."""
    if wording.leads_with_alerts(certificate):
        return [
            {"figure": _observed(certificate, claim), "name": _ALERTS[claim.measure], "bound": _bound(claim)}
            for claim in certificate.claims
            if claim.scope == LIST and claim.measure in _ALERTS
        ]
    error, rarest = certificate.claim(LIST, "error"), certificate.rarest.label
    recall = certificate.claim(class_scope(rarest), "recall")
    where = "" if (LIST, "error") in certificate.on_unread else " here"
    return [
        {"figure": _observed(certificate, error), "name": f"wrong{where}"},
        {"figure": percent_up(certificate.error_upper), "name": f"at most {_new(certificate)}"},
        {"figure": _observed(certificate, recall), "name": f"of {_class_name(rarest)} found"},
    ]


def _observed(certificate: Certificate, claim: Claim) -> str:
    """The certificate's lines say what the star means."""
    star = "*" if (claim.scope, claim.measure) in certificate.on_unread else ""
    return percent(claim.observed) + star


def _bound(claim: Claim) -> str:
    if claim.upper is None:
        return f"at least {percent_down(claim.lower or 0.0)}"
    return f"at most {percent_up(claim.upper)}"


def _new(certificate: Certificate) -> str:
    return "for a new group" if certificate.unit else "on new rows"


def _class_name(label: Level) -> str:
    return repr(label) if isinstance(label, str) else f"class {label}"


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
    saved = snapshot.rules.origin.goal or {"name": "auto"}
    share = GOAL_SHARES.get(saved["name"], "")
    is_settable = saved["name"] != "net" and saved.keys() <= {"name", "label", share}
    return {
        "name": saved["name"] if is_settable else "other",
        "label": snapshot.data.labels.code_of.get(saved["label"]) if "label" in saved else None,
        "share": saved.get(share),
        "text": str(snapshot.draft.goal or "whatever suits the table"),
    }


def _figures(certificate: Certificate) -> list[Json]:
    """Of each box, and then of the default if there is one."""
    regions = filter(None, [*certificate.boxes, certificate.default])
    return [
        printed
        | {
            "bar": [box.precision_lower, box.precision or 0],
            "real": box.is_real,
            "conditions": [{"text": each.text, "real": each.is_real} for each in box.conditions],
        }
        for box, printed in zip(regions, wording.box_figures(certificate), strict=True)
    ]


def _classes(snapshot: Snapshot) -> list[Json]:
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
