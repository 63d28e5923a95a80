"""Every request that the page makes, and its reply. Both transports only carry these back and forth."""

import logging
import threading
from contextlib import suppress
from functools import lru_cache, partial
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError, validate_call

from luckybox.errors import InputError
from luckybox.rules import Multibox, rule_file
from luckybox.studio import Json
from luckybox.studio.advisor import Question, advise, against_present, best_views
from luckybox.studio.describe import describe
from luckybox.studio.edits import Edit
from luckybox.studio.jobs import Jobs, Progress
from luckybox.studio.viewer import Viewer, Viewport
from luckybox.studio.workspace import ConflictError, Snapshot, Workspace

Positive = Annotated[float, Field(gt=0, le=100)]
Share = Annotated[float, Field(ge=-1, le=2)]
EditId = Annotated[str, Field(min_length=1, max_length=40)]

_Quick = Literal[
    "hello", "poll", "edit", "preview", "scene", "keep view", "box rows", "point", "levels", "sql"
]
_Long = Literal["report", "count all", "views", "ask", "compare"]


class _Request(BaseModel, extra="allow"):
    """The kind names a method of `Studio`, and the other fields are its arguments."""

    kind: Literal[_Quick, _Long]


class Studio:
    """A workspace with the means to look at it and to ask the search about it."""

    def __init__(self, workspace: Workspace, earlier: Multibox | None = None) -> None:
        """`earlier` is a drawing to offer back, until the first edit."""
        self._earlier = earlier
        self.workspace, self._jobs, self._lock = workspace, Jobs(), threading.Lock()
        self._viewer = lru_cache(maxsize=1)(Viewer)  # opening a seal changes the rows

    def answer(self, request: Any) -> Json:
        """The reply is always JSON. A refusal is `{"error": line}`, and has changed nothing."""
        try:
            asked = _Request.model_validate(request)
            return getattr(self, asked.kind.replace(" ", "_"))(**asked.model_extra or {})
        except ConflictError as error:
            return {"error": str(error), "conflict": True} | self._state(self.workspace.snapshot())
        except InputError as error:
            return {"error": str(error)}
        except ValidationError as error:
            fault = error.errors()[0]
            return {"error": f"Not understood ({'.'.join(map(str, fault['loc']))}): {fault['msg']}."}
        except Exception as error:  # the page would otherwise take a bug for a lost connection, and retry
            logging.getLogger(__name__).exception("The studio could not answer a request")
            return {"error": f"luckybox failed with {error!r}. Your saved rules are safe."}

    @validate_call
    def hello(self) -> Json:
        from luckybox.rules.sql.dialects import DIALECTS

        with suppress(InputError):  # a damaged rule file is reported by the next poll, on a working page
            self.workspace.refresh()
        snapshot, viewer = self._look()
        view = self.workspace.setting("view")
        if not view or any(name and name not in viewer.data.table for name in (view["x"], view["y"])):
            view = viewer.first_view(snapshot).model_dump()
        earlier = self._earlier and {
            "boxes": len(self._earlier.boxes),
            "rules": rule_file.to_json(self._earlier),
        }
        return self._state(snapshot) | {"view": view, "dialects": list(DIALECTS), "earlier": earlier}

    @validate_call
    def poll(self, revision: str) -> Json:
        snapshot = self.workspace.refresh()
        return {} if snapshot.revision == revision else self._state(snapshot)

    @validate_call
    def edit(self, id: EditId, after: str, edit: Edit) -> Json:
        return self._state(self.workspace.edit(edit, id, after))

    @validate_call
    def preview(self, edit: Edit, layer: str, shuffle: int = 0) -> Json:
        if edit.action not in ("add", "reshape"):
            raise InputError("Only a drag has a preview.")
        snapshot, viewer = self._look()
        return viewer.preview(snapshot, edit, layer, shuffle)

    @validate_call
    def scene(self, view: Viewport) -> Json:
        snapshot, viewer = self._look()
        return {"scene": viewer.scene(snapshot, view)}

    @validate_call
    def keep_view(self, view: Viewport) -> Json:
        self.workspace.keep_setting("view", view.model_dump() | {"within": None, "shuffle": 0})
        return {}

    @validate_call
    def box_rows(self, layer: str) -> Json:
        snapshot, viewer = self._look()
        return {"rows": viewer.box_rows(snapshot, layer)}

    @validate_call
    def point(self, view: Viewport, point: tuple[Share, Share], reach: tuple[Positive, Positive]) -> Json:
        snapshot, viewer = self._look()
        return {"rows": viewer.row_at(snapshot, view, point, reach)}

    @validate_call
    def levels(self, column: str) -> Json:
        return {"levels": self._look()[1].levels(column)}

    @validate_call
    def sql(self, dialect: str = "duckdb") -> Json:
        return {"text": self.workspace.snapshot().rules.to_sql(dialect)}

    @validate_call
    def report(self, job: str, dialect: str = "duckdb") -> Json:
        def render(_: Progress) -> Json:
            from luckybox.report.html import Context, render_report

            workspace, snapshot = self.workspace, self.workspace.snapshot()
            certificate = workspace.count_all(snapshot)
            context = Context(
                workspace.title or None, workspace.path.name if workspace.path else None, dialect
            )
            context = context.completed(snapshot.analysis, certificate)
            return {"text": render_report(snapshot.rules, snapshot.data, certificate, context)}

        return self._jobs.ask(job, render)

    @validate_call
    def count_all(self, job: str) -> Json:
        def count(_: Progress) -> Json:
            snapshot = self.workspace.snapshot()
            self.workspace.count_all(snapshot)
            return self._state(snapshot)

        return self._jobs.ask(job, count)

    @validate_call
    def views(self, job: str, within: str | None = None) -> Json:
        return self._jobs.ask(job, partial(best_views, *self._look(), within))

    @validate_call
    def ask(self, job: str, question: Question) -> Json:
        return self._jobs.ask(job, partial(advise, self.workspace.snapshot(), question))

    @validate_call
    def compare(self, job: str, rules: str) -> Json:
        return self._jobs.ask(job, partial(against_present, self.workspace.snapshot(), rules))

    def _state(self, snapshot: Snapshot) -> Json:
        return {"state": describe(self.workspace, snapshot)}

    def _look(self) -> tuple[Snapshot, Viewer]:
        snapshot = self.workspace.snapshot()
        with self._lock:
            return snapshot, self._viewer(snapshot.data, snapshot.draft.derived)
