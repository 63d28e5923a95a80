"""What the search can do for someone drawing. It only proposes: nothing here changes the workspace.

Importing the search loads numba, so only a background job does.
"""

import os
import subprocess
import sys
import threading
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from luckybox.analysis import Analysis
from luckybox.goals import Goal, Payoffs, answers
from luckybox.rules import Multibox, rule_file
from luckybox.rules.provenance import Provenance
from luckybox.studio import Json, Message
from luckybox.studio.describe import describe_box, score
from luckybox.studio.edits import label_at
from luckybox.studio.jobs import Progress
from luckybox.studio.viewer import Viewer
from luckybox.studio.workspace import Snapshot
from luckybox.table import Dataset
from luckybox.words import counted

if TYPE_CHECKING:
    from luckybox.search import View

_GALLERY = 12
_VIEWS_OF_ONE_COLUMN = 3
_THREADS = max(1, (os.cpu_count() or 1) - 1)  # one core is left for drawing
_compiling = threading.Lock()


class Question(Message):
    topic: Literal["next box", "tidy", "list", "rival", "size curve", "box curve"]
    label: int = 0
    """The class of a box curve."""
    size: int = Field(10, ge=1, le=200)


def advise(snapshot: Snapshot, viewer: Viewer, question: Question, progress: Progress) -> Json:
    _prepare(progress)
    if question.topic in ("size curve", "box curve"):
        return _curve(snapshot.analysis, viewer, question, progress)
    text, proposed = _propose(snapshot, viewer, question, progress)
    return {"text": text, "proposals": [_proposal(proposed)] if proposed else []}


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
    if len(data.outcome.held) < 2:
        return {"views": []}
    ranked = search.rank_views(data, missed_by=missed_by, top=400, n_jobs=_THREADS, progress=progress)
    sketch = viewer.scenes.sketcher(shown)
    views = [
        {
            "score": view.score,
            "scene": sketch(view.x, None if view.y == view.x else view.y),
            "box": describe_box(view.box, data.labels),
        }
        for view in _varied(ranked)
    ]
    return {"views": views}


def _propose(
    snapshot: Snapshot, viewer: Viewer, question: Question, progress: Progress
) -> tuple[str, Analysis | None]:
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
            return f"No further box helps. The goal is {longer.choose_goal()[0]}.", None
        return f"{found.text} The goal is {longer.goal}.", longer
    size, keep = question.size, bool(locked)
    if question.topic == "rival":  # it starts from nothing
        size, keep = max(1, rules.n_conditions), False
    if keep:
        analysis = analysis.with_boxes(replace(rules, boxes=[rules.boxes[place] for place in locked]))
    fitted = analysis.fit(max_conditions=size, keep=keep, n_jobs=_THREADS, progress=progress)
    if not keep:
        return f"At most {counted(size, 'condition')}, for {fitted.goal}.", fitted
    unburied = _unburied(fitted, len(locked), viewer.data, size, progress)
    fitted = fitted.with_boxes(replace(unburied, derived=rules.derived))
    return f"At most {counted(size, 'condition')} besides your locked boxes, for {fitted.goal}.", fitted


def _unburied(fitted: Analysis, n_locked: int, data: Dataset, size: int, progress: Progress) -> Multibox:
    """A fit places new boxes over the kept ones, but locked boxes must go on deciding all their rows."""
    from luckybox import search

    rules = replace(fitted.rules, derived=None)  # `data` has those columns
    locked = replace(rules, boxes=rules.boxes[:n_locked])
    held = locked.decide(data.table) >= 0
    if (rules.decide(data.table)[held] < n_locked).all():
        return rules
    lifted = replace(rules, boxes=[*rules.boxes[n_locked:], *locked.boxes])
    if (answers(lifted, data) == answers(rules, data)).all():
        return lifted
    if held.all():
        return locked
    # Some new boxes only overrule the locked ones, so the other rows are searched alone.
    payoffs, inside, others = fitted.choose_goal()[0].payoffs(data), data.take(held), data.take(~held)
    spare = payoffs.totals(inside, answers(locked, inside))[1] / others.outcome.totals.sum()
    goal, start = _GivenPayoffs(replace(payoffs, slack=payoffs.slack + spare)), replace(rules, boxes=[])
    found = search.fit(others, max_conditions=size, goal=goal, keep=start, n_jobs=_THREADS, progress=progress)
    return replace(found, boxes=[*found.boxes, *locked.boxes])


@dataclass(frozen=True)
class _GivenPayoffs(Goal):
    """A whole table's goal, for a search of some of its rows."""

    given: Payoffs

    def payoffs(self, data: Dataset) -> Payoffs:
        return self.given


def _curve(analysis: Analysis, viewer: Viewer, question: Question, progress: Progress) -> Json:
    from luckybox import search

    data, size = viewer.data, question.size
    if question.topic == "size curve":
        goal = analysis.choose_goal()[0]
        analysis = analysis.with_goal(goal)
        points = search.size_curve(data, max_conditions=size, goal=goal, n_jobs=_THREADS, progress=progress)
        text, axes = f"The best list of each size, for {goal}.", ["conditions", goal.figure]
        places = [(float(point.n_conditions), point.figure) for point in points]
    else:
        label = label_at(data, question.label)
        points = search.box_curve(data, label, max_conditions=size, n_jobs=_THREADS, progress=progress)[::-1]
        text, axes = f"One box for {label!r}, from pure to broad.", ["recall", "precision"]
        places = [(point.recall, point.precision) for point in points]
    proposals = [
        _proposal(analysis.with_boxes(replace(point.rules, derived=analysis.rules.derived))) | {"at": place}
        for point, place in zip(points, places, strict=True)
    ]
    return {"text": text if points else "The search finds no box.", "proposals": proposals, "axes": axes}


def _proposal(proposed: Analysis) -> Json:
    rules = proposed.rules
    return {
        "rules": rule_file.to_json(replace(rules, origin=Provenance(goal=rules.origin.goal))),
        "boxes": [describe_box(box, proposed.visible.labels) for box in rules.boxes],
        "otherwise": "no answer" if rules.default is None else str(rules.default),
        "score": score(rules, proposed.certify_visible()),
    }


def _varied(ranked: list["View"]) -> list["View"]:
    """The best views, in order. One strong column would otherwise fill the gallery with one picture."""
    uses: Counter[str] = Counter()
    fresh: list[View] = []
    repeats = []
    for view in ranked:
        if max(uses[view.x], uses[view.y]) < _VIEWS_OF_ONE_COLUMN and all(
            view.box != each.box for each in fresh
        ):
            fresh.append(view)
            uses.update([view.x, view.y])
        else:
            repeats.append(view)
    return sorted([*fresh, *repeats][:_GALLERY], key=lambda view: -view.score)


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
