"""A web server that other sites and other users of the machine cannot reach into."""

import secrets
import socket
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from luckybox.errors import InputError
from luckybox.studio import STATIC
from luckybox.studio.protocol import Studio
from luckybox.studio.workspace import Workspace

LOOPBACK = ("127.0.0.1", "localhost")
USUAL_PORT = 8642
"""Tried first, so that a page left open finds a restarted server."""

_MAX_BODY = 4 << 20
_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    # A restored tab is served from the cache unchecked, unless nothing was stored.
    "cache-control": "no-store",
}


def listen(port: int | None = None, host: str = "127.0.0.1") -> socket.socket:
    """A listening socket: on `port`, or else on the usual one, or else on any that is free."""
    if port is None:
        with suppress(OSError):
            return socket.create_server((host, USUAL_PORT))
    try:
        return socket.create_server((host, port or 0))
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on port {port} of {host} ({error}); choose another --port."
        ) from None


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until interrupted."""
    # Accepted connections inherit this. Without it, each reply's body waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2)
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def make_app(workspace: Workspace, token: str) -> ASGIApp:
    """The studio over HTTP: one page, and one route for all its requests."""
    studio = Studio(workspace)

    async def page(_: Request) -> Response:
        return FileResponse(STATIC / "index.html")

    async def api(request: Request) -> Response:
        try:
            message = await request.json()
        except (ValueError, RecursionError, ClientDisconnect):
            raise InputError("A request must be JSON.") from None
        return JSONResponse(await run_in_threadpool(studio.answer, message))

    routes = [Route("/", page), Route("/api", api, methods=["POST"])]
    return guarded(routes, lambda given: secrets.compare_digest(given, token))


def static_files(folder: Path) -> StaticFiles:
    return _Files(directory=folder)


def guarded(
    routes: Sequence[BaseRoute], accepts: Callable[[str], bool], hosts: Container[str] = LOOPBACK
) -> ASGIApp:
    """`routes` and the studio's files. Everything outside /static/ needs a token that `accepts` knows."""
    app = Starlette(
        routes=[*routes, Mount("/static/studio", static_files(STATIC))],
        exception_handlers={InputError: lambda _, error: JSONResponse({"error": str(error)}, 400)},
    )

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        answer = _refusal(Request(scope), accepts, hosts) or app
        await answer(scope, receive, send_with_headers)

    return guard


def _refusal(request: Request, accepts: Callable[[str], bool], hosts: Container[str]) -> Response | None:
    headers, host = request.headers, request.headers.get("host", "")
    if host.rsplit(":", 1)[0].lower() not in hosts:
        return PlainTextResponse("This server does not answer to that host name.", 403)
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return PlainTextResponse("This server does not answer other sites.", 403)
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _MAX_BODY:
        return PlainTextResponse(f"A request must state its length, at most {_MAX_BODY >> 20} MB.", 413)
    if request.scope["path"].startswith("/static/"):
        return None
    token = headers.get("authorization", "").removeprefix("Bearer ") or request.query_params.get("token", "")
    if not (token.isascii() and accepts(token)):
        return PlainTextResponse("This link has no valid token. Open the link that luckybox printed.", 403)
    request.state.token = token
    return None


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["cache-control"] = "no-cache"
        if path.endswith(".js"):  # Windows' registry often says text/plain, which browsers refuse to run
            response.headers["content-type"] = "text/javascript; charset=utf-8"
        return response
