"""The participants' page over HTTP, behind the studio's guards. Edits travel as its link.js describes."""

import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from logging import getLogger
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from luckybox.errors import InputError
from luckybox.studio import Json, Message
from luckybox.studio.serving import LOOPBACK, guarded, static_files
from luckybox.study.participants import ConflictError, Edit, Participants
from luckybox.study.scoring import Player
from luckybox.study.store import Store, StoreError

STATIC = Path(__file__).parent / "static"
_EVERY_ADDRESS = "0.0.0.0"


class _Hello(Message):
    kind: Literal["hello"]
    last: str = ""
    """The token of whoever last joined in this browser."""


class _Join(Message):
    kind: Literal["join"]
    scripted: bool = False


class _Poll(Message):
    kind: Literal["poll"]
    revision: str


class _Letter(Message):
    kind: Literal["edit"]
    id: Annotated[str, Field(min_length=1, max_length=40)]
    after: str
    edit: Edit


_Asked = _Hello | _Join | _Poll | _Letter
_ASKED: TypeAdapter[_Asked] = TypeAdapter(Annotated[_Asked, Field(discriminator="kind")])


@dataclass(frozen=True)
class _OwnNames:
    """The Host headers to answer. Another site can point its name here, but cannot own a bare address."""

    host: str

    def __contains__(self, name: object) -> bool:
        if self.host == _EVERY_ADDRESS:
            with suppress(ValueError):
                return bool(ip_address(str(name)))
        return name in (*LOOPBACK, _public_name(self.host))


def join_link(store: Store, host: str, port: int) -> str:
    return f"http://{_public_name(host)}:{port}/?token={store.join_token}"


def make_app(store: Store, pairs_each: int, host: str = "127.0.0.1") -> ASGIApp:
    """The join link's token only opens the page and joins. All else needs a participant's own."""
    participants = Participants(store, pairs_each)

    def accepts(token: str) -> bool:
        return secrets.compare_digest(token, store.join_token) or participants.find(token) is not None

    def answer(token: str, asked: _Asked) -> Json:
        if player := participants.find(token):
            return _answer_participant(participants, player, asked)
        return _answer_visitor(participants, asked)

    async def api(request: Request) -> Response:
        try:
            asked = _ASKED.validate_json(await request.body())
            return JSONResponse(await run_in_threadpool(answer, request.state.token, asked))
        except ValidationError as error:
            raise InputError(f"That is not a valid request: {error.errors()[0]['msg']}.") from None
        except StoreError as error:  # the organiser hears the cause, and the page tries again
            getLogger(__name__).error(error)
            return JSONResponse({"error": "The study cannot be saved just now."}, 503)

    routes = [
        Route("/", lambda request: FileResponse(STATIC / "index.html")),
        Route("/api", api, methods=["POST"]),
        Mount("/static/study", static_files(STATIC)),
    ]
    return guarded(routes, accepts, _OwnNames(host))


def _answer_visitor(participants: Participants, asked: _Asked) -> Json:
    if isinstance(asked, _Hello):
        last = participants.find(asked.last)
        return {"last": participants.progress(last) if last else None}
    if isinstance(asked, _Join):
        return {"token": participants.join(asked.scripted)}
    raise InputError("This is the study's join link, not a participant's own; join first.")


def _answer_participant(participants: Participants, player: Player, asked: _Asked) -> Json:
    if isinstance(asked, _Join):
        raise InputError("This link is already a participant's own; others need the study's join link.")
    if isinstance(asked, _Poll) and asked.revision == participants.revision(player):
        return {}
    refusal: Json = {}
    if isinstance(asked, _Letter):
        try:
            participants.record(player, asked.edit, asked.id, asked.after)
        except StoreError:
            raise
        except InputError as error:
            refusal = {"error": str(error), "conflict": isinstance(error, ConflictError)}
    return refusal | {"state": participants.state(player)}


def _public_name(host: str) -> str:
    return (socket.gethostname() if host == _EVERY_ADDRESS else host).lower()
