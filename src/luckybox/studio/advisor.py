"""What the search can do for someone drawing. It only proposes: nothing here changes the workspace.

Importing this loads numba, so only a background job does.
"""

import os
import subprocess
import sys
import threading
from collections import Counter
from dataclasses import replace
from functools import cache, lru_cache, partial

from luckybox import search
from luckybox.certificate import Certificate, Certifier
from luckybox.rules import Multibox, rule_file
from luckybox.studio.describe import describe_box, score
from luckybox.studio.jobs import Progress
from luckybox.studio.viewer import Viewer
from luckybox.studio.wire import Json, Question, label_at
from luckybox.studio.workspace import Snapshot
from luckybox.table import Dataset
from luckybox.words import counted

_GALLERY = 12
_VIEWS_OF_ONE_COLUMN = 3
_THREADS = max(1, (os.cpu_count() or 1) - 1)  # one core is left for drawing
_compiling = threading.Lock()


class Advisor:
    def __init__(self, viewer: Viewer, delta: float) -> None:
        self._viewer = viewer
        # The search keeps its bins for as long as it is given the same dataset.
        self._data = lru_cache(maxsize=1)(self._without)
        self._certifier = cache(lambda: Certifier(viewer.data, delta))
        self._certifying = threading.Lock()

    def answer(self, snapshot: Snapshot, question: Question, progress: Progress) -> Json:
        with _compiling:
            _compile_elsewhere()
        progress(0)
        data = self._data(snapshot.draft.left_out)
        rules = replace(snapshot.rules, derived=None)  # the viewer's table has the derived columns already
        if question.topic == "views":
            return {"views": self._views(snapshot, rules, data, question.within, progress)}
        if question.goal == "auto" and _is_slicing(snapshot.certificate):
            question = question.model_copy(update={"goal": "balanced"})
        if question.topic in ("size curve", "box curve"):
            return self._curve(snapshot, data, question, progress)
        locked = [i for i, layer in enumerate(snapshot.draft.shown) if layer.locked]
        propose = partial(_propose, data, rules, locked, delta=snapshot.certificate.delta, progress=progress)
        text, proposed = propose(question)
        if question.goal == "auto" and question.topic != "tidy" and not (proposed and proposed.boxes):
            # No region has a majority of another class, but one may still have far more than its share.
            text, proposed = propose(question.model_copy(update={"goal": "balanced"}))
        return {"text": text, "proposals": [] if proposed is None else [self._proposal(snapshot, proposed)]}

    def _views(
        self, snapshot: Snapshot, rules: Multibox, data: Dataset, within: str | None, progress: Progress
    ) -> list[Json]:
        inside = self._viewer.inside(snapshot.draft.layer(within).box) if within else None
        data, missed_by = (data, rules) if inside is None else (data.take(inside), None)
        if (data.labels.counts > 0).sum() < 2:
            return []
        ranked = search.rank_views(data, missed_by=missed_by, top=400, n_jobs=_THREADS, progress=progress)
        sketch = self._viewer.scenes.sketcher(self._viewer.uncovered(snapshot) if inside is None else inside)
        return [
            {
                "score": view.score,
                "scene": sketch(view.x, None if view.y == view.x else view.y),
                "box": describe_box(view.box, data.labels),
            }
            for view in _varied(ranked)
        ]

    def _curve(self, snapshot: Snapshot, data: Dataset, question: Question, progress: Progress) -> Json:
        if question.topic == "size curve":
            goal = _goal(question, data)
            points = search.size_curve(
                data, max_conditions=question.size, goal=goal, n_jobs=_THREADS, progress=progress
            )
            text, axes = f"The best list of each size, for {goal}.", ["conditions", goal.figure]
            places = [(float(point.n_conditions), point.figure) for point in points]
        else:
            label = label_at(data.labels, question.label)
            points = search.box_curve(
                data, label, max_conditions=question.size, n_jobs=_THREADS, progress=progress
            )[::-1]
            text, axes = f"One box for {label!r}, from pure to broad.", ["recall", "precision"]
            places = [(point.recall, point.precision) for point in points]
        proposals = [
            self._proposal(snapshot, point.rules) | {"at": place}
            for point, place in zip(points, places, strict=True)
        ]
        return {"text": text if points else "The search finds no box.", "proposals": proposals, "axes": axes}

    def _proposal(self, snapshot: Snapshot, rules: Multibox) -> Json:
        rules = replace(rules, derived=snapshot.rules.derived, origin=snapshot.rules.origin)
        with self._certifying:
            certificate = self._certifier().certify(rules)
        return {
            "rules": rule_file.to_json(rules),
            "boxes": [describe_box(box, self._viewer.data.labels) for box in rules.boxes],
            "otherwise": "no answer" if rules.default is None else str(rules.default),
            "score": score(rules, certificate),
        }

    def _without(self, left_out: frozenset[str]) -> Dataset:
        return replace(self._viewer.data, left_out=self._viewer.data.left_out | left_out)


def _is_slicing(certificate: Certificate) -> bool:
    """Whether a box that pays is mostly wrong, as a slice of a model's errors is. Accuracy would undo it."""
    return any(
        (box.precision or 0) < 0.5 and (box.bits_earned or 0) > box.bits_cost for box in certificate.boxes
    )


def _propose(
    data: Dataset, rules: Multibox, locked: list[int], question: Question, delta: float, progress: Progress
) -> tuple[str, Multibox | None]:
    if question.topic == "tidy":
        tidied = search.tidy(data, rules, locked, delta, progress)
        if tidied == rules:
            return "Nothing can be rounded or dropped without weakening the certificate.", None
        return "Tidier, with a certificate that is no worse.", tidied
    goal = _goal(question, data)
    if question.topic == "next box":
        found = search.next_box(data, rules, goal=goal, n_jobs=_THREADS, progress=progress)
        return (found.text, found.rules) if found else (f"No further box helps. The goal is {goal}.", None)
    # A rival starts from nothing; any other list is built on the locked boxes.
    is_rival = question.topic == "rival"
    size = max(1, rules.n_conditions) if is_rival else question.size
    keep = Multibox([rules.boxes[i] for i in locked]) if locked and not is_rival else None
    fitted = search.fit(data, max_conditions=size, goal=goal, keep=keep, n_jobs=_THREADS, progress=progress)
    besides = " besides your locked boxes" if keep else ""
    return f"At most {counted(size, 'condition')}{besides}, for {goal}.", fitted


def _goal(question: Question, data: Dataset) -> search.Goal:
    match question.goal:
        case "accuracy":
            return search.Accuracy()
        case "balanced":
            return search.BalancedAccuracy()
        case "recall":
            return search.Recall(label_at(data.labels, question.label), question.share)
        case "catch":
            return search.Catch(label_at(data.labels, question.label), question.share)
        case "lowest error":
            return search.LowestError(question.share)
    return search.default_goal(data)[0]


def _varied(ranked: list[search.View]) -> list[search.View]:
    """The best views, in order. One strong column would otherwise fill the gallery with one picture."""
    uses: Counter[str] = Counter()
    fresh: list[search.View] = []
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


@cache
def _compile_elsewhere() -> None:
    """Compiling holds the interpreter for seconds, so another process fills the cache for this one."""
    if not search.is_compiled():
        script = "from luckybox.search import warm_up; warm_up()"
        subprocess.run([sys.executable, "-P", "-c", script], check=False, capture_output=True)
