"""What the search can do for someone drawing. It only proposes: nothing here changes the workspace.

Importing the search loads numba, so only a background job does.
"""

import os
import subprocess
import sys
import threading
from dataclasses import replace
from functools import cache
from typing import Literal

from pydantic import Field

from luckybox.analysis import Analysis, segments
from luckybox.analysis.comparison import compare
from luckybox.errors import InputError
from luckybox.report.shading import Shading
from luckybox.rules import rule_file
from luckybox.rules.provenance import Provenance
from luckybox.studio import Json, Message, readings
from luckybox.studio.describe import describe_box, describe_boxes
from luckybox.studio.edits import label_at
from luckybox.studio.jobs import Progress
from luckybox.studio.viewer import Viewer
from luckybox.studio.workspace import Snapshot, accepting
from luckybox.words import counted

_GALLERY = 12
_THREADS = max(1, (os.cpu_count() or 1) - 1)  # one core is left for drawing
_compiling = threading.Lock()


class Question(Message):
    topic: Literal["next box", "tidy", "list", "rival", "size curve", "box curve"]
    label: int = 0
    """The class of a box curve."""
    size: int = Field(10, ge=1, le=200)


def advise(snapshot: Snapshot, question: Question, progress: Progress) -> Json:
    _prepare(progress)
    if snapshot.data.amount is not None:
        text, proposed = _propose_segments(snapshot, question, progress)
    elif question.topic in ("size curve", "box curve"):
        return _curve(snapshot.analysis, question, progress)
    else:
        text, proposed = _propose(snapshot, question, progress)
    if proposed is None:
        return {"text": text, "proposals": []}
    return {"text": text, "remarks": _remarks(proposed), "proposals": [_proposal(proposed)]}


def against_present(snapshot: Snapshot, rules: str, _: Progress) -> Json:
    """A proposal, given as the text of a rule file, against the list as it is now."""
    analysis = accepting(snapshot.analysis, rule_file.from_json(rules))
    return readings.differences(compare(analysis, snapshot.rules, visible=True))


def best_views(snapshot: Snapshot, viewer: Viewer, within: str | None, progress: Progress) -> Json:
    """Ranked on the rows of the layer `within`, or else on those that the rules miss."""
    from luckybox import search

    _prepare(progress)
    if within:
        shown = viewer.inside(snapshot.draft.layer(within).box)
        data, missed_by = viewer.data.take(shown), None
    else:
        shown = viewer.uncovered(snapshot)
        data, missed_by = viewer.data, replace(snapshot.rules, derived=None)  # its table has those columns
    is_high = None
    if viewer.shading and data.n_rows:
        data, is_high = (Shading(data) if within else viewer.shading).as_classes, not snapshot.draft.low
    if len(data.outcome.held) < 2:
        return {"views": []}
    ranked = search.rank_views(
        data,
        label=is_high,
        missed_by=missed_by,
        top=_GALLERY,
        distinct=True,
        n_jobs=_THREADS,
        progress=progress,
    )
    sketch = viewer.scenes.sketcher(shown)
    views = [
        {
            "score": view.score,
            "scene": sketch(view.x, None if view.y == view.x else view.y),
            "box": describe_box(view.box, viewer.data, int(bool(is_high))),
        }
        for view in ranked
    ]
    return {"views": views}


def _propose(snapshot: Snapshot, question: Question, progress: Progress) -> tuple[str, Analysis | None]:
    analysis, rules = snapshot.analysis, snapshot.rules
    locked = [place for place, layer in enumerate(snapshot.draft.shown) if layer.locked]
    if question.topic == "tidy":
        tidied = analysis.tidy(locked, progress=progress)
        if tidied.rules == rules:
            return "Nothing can be rounded or dropped without weakening the certificate.", None
        return "Tidier, with a certificate that is no worse.", tidied
    if question.topic == "next box":
        longer, found = analysis.suggest(n_jobs=_THREADS, progress=progress)
        if found is None:
            return " ".join(["No further box helps.", *longer.remarks]), None
        return f"{found.text} The goal is {longer.goal}.", longer
    size, keep = question.size, bool(locked)
    if question.topic == "rival":  # it starts from nothing
        size, keep = max(1, rules.n_conditions), False
    if keep:
        analysis = analysis.with_boxes(replace(rules, boxes=[rules.boxes[place] for place in locked]))
    fitted = analysis.fit(max_conditions=size, keep=keep, n_jobs=_THREADS, progress=progress)
    if not keep:
        return f"At most {counted(size, 'condition')}, for {fitted.goal}.", fitted
    return f"At most {counted(size, 'condition')} besides your locked boxes, for {fitted.goal}.", fitted


def _propose_segments(
    snapshot: Snapshot, question: Question, progress: Progress
) -> tuple[str, Analysis | None]:
    analysis, way = snapshot.analysis, "low" if snapshot.draft.low else "high"
    if question.topic == "next box":
        longer, box = segments.next_segment(
            analysis, max_conditions=question.size, n_jobs=_THREADS, progress=progress
        )
        if box is None:
            return f"The search finds no further box that is {way}.", None
        return f"The best box that is {way}, and unlike those that you have.", longer
    if question.topic != "list":
        raise InputError("That is for classes. With a number, ask for a box or for the top boxes.")
    locked = [layer.box for layer in snapshot.draft.shown if layer.locked]
    analysis = analysis.with_boxes(replace(analysis.rules, boxes=locked))
    found = segments.find(
        analysis, max_conditions=question.size, keep=True, n_jobs=_THREADS, progress=progress
    )
    besides = ", besides your locked boxes" if locked else ""
    return (
        f"The most clearly {way}, with at most {counted(question.size, 'condition')} each{besides}.",
        found,
    )


def _curve(analysis: Analysis, question: Question, progress: Progress) -> Json:
    size = question.size
    if question.topic == "size curve":
        goal = analysis.choose_goal()[0]
        curve = analysis.size_curve(goal, max_conditions=size, n_jobs=_THREADS, progress=progress)
        text, axes = f"The best list of each size, for {goal}.", ["conditions", goal.figure]
        places = [(float(point.n_conditions), point.figure) for point, _ in curve]
    else:
        label = label_at(analysis.visible, question.label)
        curve = analysis.box_curve(label, max_conditions=size, n_jobs=_THREADS, progress=progress)[::-1]
        text, axes = f"One box for {label!r}, from pure to broad.", ["recall", "precision"]
        places = [(point.recall, point.precision) for point, _ in curve]
    proposals = [_proposal(each) | {"at": place} for (_, each), place in zip(curve, places, strict=True)]
    return {"text": text if curve else "The search finds no box.", "proposals": proposals, "axes": axes}


def _remarks(proposed: Analysis) -> tuple[str, ...]:
    """A search for classes first remarks on its goal, which the advice names already."""
    return proposed.remarks if proposed.rules.origin.quantity else proposed.remarks[1:]


def _proposal(proposed: Analysis) -> Json:
    rules, certificate = proposed.rules, proposed.certify_visible()
    return {
        "rules": rule_file.to_json(
            replace(rules, origin=Provenance(goal=rules.origin.goal, found=rules.origin.found))
        ),
        "boxes": describe_boxes(rules, proposed.visible, certificate),
        "figures": readings.cards(certificate),
        "otherwise": "no answer" if rules.default is None else str(rules.default),
        "score": readings.score(rules, certificate),
    }


def _prepare(progress: Progress) -> None:
    with _compiling:
        _compile_elsewhere()
    progress(0)


@cache
def _compile_elsewhere() -> None:
    """Compiling holds the interpreter for seconds, so another process fills the cache for this one."""
    from luckybox import search

    if not search.is_compiled():
        script = "from luckybox.search import warm_up; warm_up()"
        subprocess.run([sys.executable, "-P", "-c", script], check=False, capture_output=True)
