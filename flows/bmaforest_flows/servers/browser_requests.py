"""Two repairs to what Prefect's server makes of the requests from its own pages."""

import asyncio
import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import urlsplit

import httpx
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bmaforest_flows.running.prefect_internals import REMOVED_PARAMETER
from bmaforest_flows.servers.processes import HOST

PAUSE_SECONDS = 0.1


@dataclass(frozen=True)
class RetryWhileBusy:
    """Try a browser's request again while Prefect's database is busy.

    Prefect reads and then writes in one transaction, which SQLite refuses at once if anything else
    writes meanwhile. The server answers 503. Prefect's Python client then tries again, but its
    pages do not: the schedule dialog closes, and nothing is saved.
    """

    app: ASGIApp
    seconds: float = 30

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Browsers name their origin in every request that may write; Python clients never do.
        if scope["type"] == "http" and "origin" in Headers(scope=scope):
            body = await Request(scope, receive).body()
            deadline = time.monotonic() + self.seconds
            while time.monotonic() < deadline:
                if await self._answered(scope, _replaying(body, receive), send):
                    return
                await asyncio.sleep(PAUSE_SECONDS)
            receive = _replaying(body, receive)
        await self.app(scope, receive, send)

    async def _answered(self, scope: Scope, receive: Receive, send: Send) -> bool:
        is_busy = False

        async def send_unless_busy(message: Message) -> None:
            nonlocal is_busy
            is_busy = is_busy or message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE
            if not is_busy:
                await send(message)

        try:
            # A copy, since routing writes into the scope.
            await self.app(dict(scope), receive, send_unless_busy)
        except Exception:
            # Starlette raises an error again after it has answered for it.
            if not is_busy:
                raise
        return not is_busy


@dataclass(frozen=True)
class RunAsTheFormShows:
    """Keep a field empty that was emptied in Custom run.

    That page leaves an empty field out of its request, and the server would put the deployment's
    saved value in its place: a trial would replace the saved model, and be promoted.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (deployment := _deployment_in_form(scope)):
            body = await self._completed(await Request(scope, receive).body(), deployment)
            scope = dict(scope)
            MutableHeaders(scope=scope)["content-length"] = str(len(body))
            receive = _replaying(body, receive)
        await self.app(scope, receive, send)

    async def _completed(self, body: bytes, deployment: str) -> bytes:
        transport = httpx.ASGITransport(self.app, raise_app_exceptions=False)
        async with httpx.AsyncClient(transport=transport, base_url=f"http://{HOST}") as client:
            answer = await client.get(deployment)
        # What is wrong with a request, the server says itself.
        with suppress(ValueError, KeyError, TypeError):
            request, saved = json.loads(body), answer.json()
            in_form = saved["parameters"].keys() & saved["parameter_openapi_schema"]["properties"]
            given = request.get("parameters") or {}
            request["parameters"] = dict.fromkeys(in_form, REMOVED_PARAMETER) | given
            return json.dumps(request).encode()
        return body


def _deployment_in_form(scope: Scope) -> str | None:
    """Its path in the API, if this is its Custom run page starting a run."""
    found = re.fullmatch(r"(/api/deployments/([0-9a-f-]+))/create_flow_run", scope["path"])
    page = urlsplit(Headers(scope=scope).get("referer", "")).path
    return found[1] if found and page.endswith(f"/deployment/{found[2]}/run") else None


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
