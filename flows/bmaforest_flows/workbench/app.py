"""The page and its few requests, for this machine's browser alone."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any, Literal

from pydantic import Field
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from bmaforest.errors import InputError
from bmaforest.settings.group import Group
from bmaforest.settings.layers import validated
from bmaforest.workbench.changes import Change
from bmaforest_flows.workbench.session import Outdated, Session
from bmaforest_flows.workbench.trainer import Trainer

HOST = "127.0.0.1"
MOST_BYTES = 2**20
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_PAGE_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"


class _Action(Group):
    """revision: the latest that the tab has seen. shown: the input that it shows."""

    kind: Literal["change", "undo", "redo", "save", "train"]
    change: Change = Change()
    revision: int
    tab: str = Field(min_length=1, max_length=100)
    shown: str | None = None


def make_app(session: Session, trainer: Trainer, source: str, port: int) -> Starlette:
    page = {one.name: one.read_bytes() for one in files(__package__).joinpath("page").iterdir()}

    def view(shown: str | None) -> dict[str, Any]:
        return session.view(shown) | {"source": source, "training": trainer.status}

    def file(request: Request) -> Response:
        if (name := request.path_params.get("name", "index.html")) not in page:
            return PlainTextResponse("Not found.", 404)
        headers = {"Content-Security-Policy": _PAGE_POLICY}
        return Response(page[name], headers=headers, media_type=_TYPES[name.rpartition(".")[2]])

    def report(_: Request) -> Response:
        if trainer.report is None:
            return PlainTextResponse("No card has been trained since the workbench started.", 404)
        return Response(trainer.report, media_type="text/html")

    def state(request: Request) -> Response:
        return JSONResponse(view(request.query_params.get("input")))

    def status(_: Request) -> Response:
        return JSONResponse(session.status | {"training": trainer.status})

    def act(action: _Action) -> Response:
        shown, seen = action.shown, (action.revision, action.tab)
        try:
            if action.kind == "change":
                session.change(action.change, *seen)
            elif action.kind in ("undo", "redo"):
                changed = session.step(-1 if action.kind == "undo" else 1, *seen)
                # What is undone should be in sight.
                shown = changed[0] if shown is not None and len(changed) == 1 else shown
            else:
                text, draft = session.save(*seen)
                if action.kind == "train":
                    trainer.start(text, draft.card, session.status["revision"])
        except (InputError, Outdated, OSError) as error:
            code = 409 if isinstance(error, Outdated) else 422
            return JSONResponse(view(shown) | {"error": str(error)}, code)
        return JSONResponse(view(shown))

    async def action(request: Request) -> Response:
        length = request.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > MOST_BYTES:
            return JSONResponse({"error": f"A request may hold {MOST_BYTES:,} bytes."}, 413)
        try:
            given = validated(_Action, await request.json())
        except (ValueError, RecursionError, InputError) as error:
            return JSONResponse({"error": str(error)}, 400)
        return await run_in_threadpool(act, given)

    async def guard(request: Request, call: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await call(request) if _is_own(request, port) else _refusal(port)
        response.headers.update(_HEADERS)
        return response

    routes = [
        Route("/", file),
        Route("/page/{name}", file),
        Route("/report", report),
        Route("/api/state", state),
        Route("/api/status", status),
        Route("/api/action", action, methods=["POST"]),
    ]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])


def _is_own(request: Request, port: int) -> bool:
    """Another site's page may neither send an edit, nor read through a name that points here."""
    host, headers = request.headers.get("host"), request.headers
    if host not in (f"{HOST}:{port}", f"localhost:{port}"):
        return False
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return False
    if request.method == "POST":
        return headers.get("content-type", "").partition(";")[0] == "application/json"
    # A link from elsewhere may open the page, but nothing else.
    return request.url.path == "/" or headers.get("sec-fetch-site", "none") in (
        "none",
        "same-origin",
    )


def _refusal(port: int) -> Response:
    return PlainTextResponse(f"The workbench answers only its own page, at {HOST}:{port}.", 403)
