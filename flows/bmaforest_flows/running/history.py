"""Keeping Prefect's record of a run complete and true. A lost server is reported elsewhere."""

import time
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import UUID

import httpx
from prefect import get_client, runtime
from prefect.client.schemas.filters import TaskRunFilter
from prefect.client.schemas.objects import TERMINAL_STATES
from prefect.states import State


def wait_for_tasks(tasks: int, seconds: float) -> None:
    """The server stores tasks some time after they end, and may be stopped when the flow does."""
    ended = _tasks(runtime.flow_run.id, list(TERMINAL_STATES))
    deadline = time.monotonic() + seconds
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        count = partial(client.request, "POST", "/task_runs/count", json={"task_runs": ended})
        while time.monotonic() < deadline and count().json() < tasks:
            time.sleep(0.1)


def close_tasks(flow_run_id: UUID | str, state: State[Any]) -> None:
    """Give this state to tasks that never ended. Prefect calls those that we stopped crashed."""
    unfinished = TaskRunFilter(**_tasks(flow_run_id, ["PENDING", "RUNNING", "CRASHED"]))
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        for task in client.read_task_runs(task_run_filter=unfinished):
            client.set_task_run_state(task.id, state, force=True)


def _tasks(flow_run_id: UUID | str, states: list[str]) -> dict[str, Any]:
    return {"flow_run_id": {"any_": [flow_run_id]}, "state": {"type": {"any_": states}}}
