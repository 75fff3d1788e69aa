"""Every use of what Prefect does not promise. Each has a test that fails when Prefect changes."""

import logging
import re
from collections.abc import Callable, Collection
from typing import Any

# The server takes a parameter with this value out of a run, though the deployment has saved it.
REMOVED_PARAMETER = {"__prefect_kind": "json"}


def flush(seconds: float) -> None:
    """Send the events and log lines that wait in Prefect's background threads."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=seconds)
    APILogWorker.drain_all(timeout=seconds)


def server_app(history_only: bool) -> Any:
    from prefect.server.api.server import create_app

    return create_app(ephemeral=history_only, final=True)


def update_only(deployment: Any, fields: Collection[str]) -> None:
    """Prefect sends the fields that count as set, and it sets the empty ones too."""
    deployment.model_fields_set.intersection_update(fields)


def store_parameters_as(flow: Any, change: Callable[[Any], Any]) -> None:
    """What the server keeps of a program's call. The flow itself still gets what was given."""
    serialize = flow.serialize_parameters
    flow.serialize_parameters = lambda parameters: serialize(change(parameters))


def when_done(future: Any, callback: Callable[[Callable[[], Any]], None]) -> None:
    """`callback` gets a function for the task's result that never asks the server."""
    future.wrapped_future.add_done_callback(lambda done: callback(lambda: done.result().result()))


def current_pages(site: str) -> str:
    """A link to a local server opens Prefect's old interface, unless it says otherwise."""
    return f"{site}/v2" if re.fullmatch(r"http://(127\.0\.0\.1|localhost):\d+", site) else site


def end_the_log() -> None:
    """In a deployment's own process. Prefect would repeat a failure twice, with a traceback."""
    logging.getLogger("prefect.flow_runs").disabled = True
