"""Every request that the page makes, and its reply. Both transports only carry these back and forth."""

import logging
import threading
from contextlib import suppress
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from luckybox.errors import InputError
from luckybox.studio.describe import describe
from luckybox.studio.edits import Edit
from luckybox.studio.jobs import Jobs, Progress
from luckybox.studio.viewer import View, Viewer
from luckybox.studio.wire import Json, Message, Question
from luckybox.studio.workspace import ConflictError, Snapshot, Workspace

if TYPE_CHECKING:
    from luckybox.studio.advisor import Advisor

Positive = Annotated[float, Field(gt=0, le=100)]
Share = Annotated[float, Field(ge=-1, le=2)]


class Studio:
    """A workspace with the means to look at it and to ask the search about it."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.jobs = workspace, Jobs()
        self._lock = threading.Lock()
        # Opening a seal changes the rows, and then the old viewer and advisor will not do.
        self._viewer, self._advisor = lru_cache(maxsize=1)(Viewer), lru_cache(maxsize=1)(_make_advisor)

    def answer(self, request: Any) -> Json:
        """The reply is always JSON. A refusal is `{"error": line}`, and has changed nothing."""
        try:
            return _REQUEST.validate_python(request).answer(self)
        except ConflictError as error:
            return {"error": str(error), "conflict": True, "state": self.state(self.workspace.snapshot())}
        except InputError as error:
            return {"error": str(error)}
        except ValidationError as error:
            fault = error.errors()[0]
            return {"error": f"Not understood ({'.'.join(map(str, fault['loc']))}): {fault['msg']}."}
        except Exception as error:  # the page would otherwise take a bug for a lost connection, and retry
            logging.getLogger(__name__).exception("The studio could not answer a request")
            return {"error": f"luckybox failed with {error!r}. Your saved rules are safe."}

    def state(self, snapshot: Snapshot) -> Json:
        return describe(self.workspace, snapshot)

    def look(self) -> tuple[Snapshot, Viewer]:
        snapshot = self.workspace.snapshot()
        with self._lock:
            return snapshot, self._viewer(snapshot.data, snapshot.draft.derived)

    def advise(self, snapshot: Snapshot, viewer: Viewer, question: Question, progress: Progress) -> Json:
        return self._advisor(viewer, snapshot.certificate.delta).answer(snapshot, question, progress)


def _make_advisor(viewer: Viewer, delta: float) -> "Advisor":
    from luckybox.studio.advisor import Advisor

    return Advisor(viewer, delta)


class Hello(Message):
    kind: Literal["hello"]

    def answer(self, studio: Studio) -> Json:
        from luckybox.rules.sql.dialects import DIALECTS

        with suppress(InputError):  # a damaged rule file is reported by the next poll, on a working page
            studio.workspace.refresh()
        snapshot, viewer = studio.look()
        view = studio.workspace.setting("view")
        if not view or any(name and name not in viewer.data.table for name in (view["x"], view["y"])):
            view = viewer.first_view(snapshot).model_dump()
        return {"state": studio.state(snapshot), "view": view, "dialects": list(DIALECTS)}


class Poll(Message):
    kind: Literal["poll"]
    revision: str

    def answer(self, studio: Studio) -> Json:
        snapshot = studio.workspace.refresh()
        return {} if snapshot.revision == self.revision else {"state": studio.state(snapshot)}


class MakeEdit(Message):
    kind: Literal["edit"]
    id: str = Field(min_length=1, max_length=40)
    after: str
    edit: Edit

    def answer(self, studio: Studio) -> Json:
        behind = studio.workspace.snapshot().revision not in (self.after, self.id)
        snapshot = studio.workspace.edit(self.edit, self.id, self.after)
        return {"state": studio.state(snapshot), "behind": behind and snapshot.revision == self.id}


class Look(Message):
    kind: Literal["scene"]
    view: View

    def answer(self, studio: Studio) -> Json:
        snapshot, viewer = studio.look()
        return {"scene": viewer.scene(snapshot, self.view)}


class KeepView(Message):
    kind: Literal["keep view"]
    view: View

    def answer(self, studio: Studio) -> Json:
        plain = self.view.model_copy(update={"within": None, "shuffle": 0})
        studio.workspace.keep_setting("view", plain.model_dump())
        return {}


class Sample(Message):
    kind: Literal["sample"]
    layer: str

    def answer(self, studio: Studio) -> Json:
        snapshot, viewer = studio.look()
        return {"rows": viewer.sample(snapshot, self.layer)}


class Point(Message):
    kind: Literal["point"]
    view: View
    point: tuple[Share, Share]
    reach: tuple[Positive, Positive]

    def answer(self, studio: Studio) -> Json:
        snapshot, viewer = studio.look()
        return {"rows": viewer.row_at(snapshot, self.view, self.point, self.reach)}


class Levels(Message):
    kind: Literal["levels"]
    column: str

    def answer(self, studio: Studio) -> Json:
        return {"levels": studio.look()[1].levels(self.column)}


class Sql(Message):
    kind: Literal["sql"]
    dialect: str = "duckdb"

    def answer(self, studio: Studio) -> Json:
        return {"text": studio.workspace.snapshot().rules.to_sql(self.dialect)}


class Report(Message):
    kind: Literal["report"]
    job: str

    def answer(self, studio: Studio) -> Json:
        return studio.jobs.ask(self.job, lambda _: self._render(studio.workspace))

    @staticmethod
    def _render(workspace: Workspace) -> Json:
        from luckybox.report.html import render_report

        snapshot, census = workspace.snapshot(), workspace.census
        certificate = snapshot.sealed_certificate or (census and census.take(snapshot.rules))
        return {"text": render_report(snapshot.rules, snapshot.data, certificate or snapshot.certificate)}


class CountAll(Message):
    kind: Literal["count all"]
    job: str

    def answer(self, studio: Studio) -> Json:
        snapshot, census = studio.workspace.snapshot(), studio.workspace.census

        def count(_: Progress) -> Json:
            if census:
                census.take(snapshot.rules)
            return {"state": studio.state(snapshot)}

        return studio.jobs.ask(self.job, count)


class Ask(Message):
    kind: Literal["ask"]
    job: str
    question: Question

    def answer(self, studio: Studio) -> Json:
        return studio.jobs.ask(self.job, partial(studio.advise, *studio.look(), self.question))


_Request = Hello | Poll | MakeEdit | Look | KeepView | Sample | Point | Levels | Sql | Report | CountAll | Ask
_REQUEST: TypeAdapter[_Request] = TypeAdapter(Annotated[_Request, Field(discriminator="kind")])
