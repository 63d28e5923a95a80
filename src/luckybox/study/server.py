"""The participants' page over HTTP, behind the studio's guards."""

import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from logging import getLogger
from pathlib import Path

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from luckybox.errors import InputError
from luckybox.studio import Json, Message
from luckybox.studio.serving import LOOPBACK, guarded, static_files
from luckybox.study.participants import Drawing, Participants
from luckybox.study.scoring import Player
from luckybox.study.store import Store, StoreError

STATIC = Path(__file__).parent / "static"
_EVERY_ADDRESS = "0.0.0.0"


class Joining(Message):
    scripted: bool = False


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

    def player_of(token: str) -> Player:
        if player := participants.find(token):
            return player
        raise InputError("This is the study's join link, not a participant's own; join first.")

    def join(token: str, body: bytes) -> Json:
        if participants.find(token):
            raise InputError("This link is already a participant's own; others need the study's join link.")
        return {"token": participants.join(Joining.model_validate_json(body).scripted)}

    def state(token: str, body: bytes) -> Json:
        player = participants.find(token)
        return participants.state(player) if player else {"name": None}

    def record(token: str, body: bytes) -> Json:
        return {"saved": participants.record(player_of(token), Drawing.model_validate_json(body))}

    routes = [
        Route("/", lambda request: FileResponse(STATIC / "index.html")),
        Route("/api/join", _endpoint(join), methods=["POST"]),
        Route("/api/state", _endpoint(state)),
        Route("/api/drawing", _endpoint(record), methods=["POST"]),
        Mount("/static/study", static_files(STATIC)),
    ]
    return guarded(routes, accepts, _OwnNames(host))


def _endpoint(answer: Callable[[str, bytes], Json]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            return JSONResponse(await run_in_threadpool(answer, request.state.token, await request.body()))
        except ValidationError as error:
            raise InputError(f"That is not a valid drawing: {error.errors()[0]['msg']}.") from None
        except StoreError as error:  # the organiser hears the cause, and the page tries again
            getLogger(__name__).error(error)
            return JSONResponse({"error": "The study cannot be saved just now."}, 503)

    return endpoint


def _public_name(host: str) -> str:
    return (socket.gethostname() if host == _EVERY_ADDRESS else host).lower()
