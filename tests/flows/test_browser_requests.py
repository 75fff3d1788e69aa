import asyncio

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Mount, Route

from bmaforest_flows.servers.browser_requests import RetryWhileBusy

BROWSER = {"Origin": "http://127.0.0.1:4200"}


def save(failures, status=503, headers=BROWSER, seconds=30):
    """The answer of a server that fails as Prefect's does, and the bodies that reached it."""
    bodies = []

    async def endpoint(request):
        bodies.append(await request.body())
        if len(bodies) <= failures:
            raise RuntimeError("not now")
        return Response(b"saved " + bodies[-1], 201)

    async def in_pieces():
        yield b"every "
        yield b"minute"

    async def post():
        api = Starlette(
            routes=[Route("/schedules", endpoint, methods=["POST"])],
            exception_handlers={Exception: lambda *_: Response(b"failed", status)},
        )
        app = RetryWhileBusy(Starlette(routes=[Mount("/api", api)]), seconds)
        transport = httpx.ASGITransport(app, raise_app_exceptions=False)
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            return await client.post("/api/schedules", content=in_pieces(), headers=headers)

    return asyncio.run(post()), bodies


@pytest.mark.parametrize("failures", [0, 1, 3])
def test_a_browsers_request_is_carried_out_once(failures):
    response, bodies = save(failures)
    assert (response.status_code, response.text) == (201, "saved every minute")
    assert bodies == [b"every minute"] * (failures + 1)


def test_a_database_that_stays_busy_is_reported():
    response, bodies = save(failures=1000, seconds=0.3)
    assert (response.status_code, response.text) == (503, "failed")
    assert set(bodies) == {b"every minute"}


@pytest.mark.parametrize(("status", "headers"), [(500, BROWSER), (503, {})])
def test_other_faults_and_other_clients_are_answered_at_once(status, headers):
    response, bodies = save(failures=1, status=status, headers=headers)
    assert (response.status_code, len(bodies)) == (status, 1)
