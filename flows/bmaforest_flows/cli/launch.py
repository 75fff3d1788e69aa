"""Running a flow from a command, with no set-up and no log noise."""

import gc
import json
import os
import signal
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any

from bmaforest_flows.cli.progress import Progress
from bmaforest_flows.pipeline.jobs import Job
from bmaforest_flows.running import handover
from bmaforest_flows.running.errors import AfterTrainingError, PrefectLostError, RedButDone
from bmaforest_flows.running.prefect_internals import flush

FLUSH_SECONDS = 20
# Prefect's own five would wait over a minute for a lost server, at each of the run's last calls.
RETRIES = 3
MAX_PARAMETER_BYTES = 100_000


def run_flow(entrypoint: str, parameters: Mapping[str, Any], prepared: Any = None) -> Any:
    """Run the flow "module:name", and return its value or raise its error."""
    quieten_prefect()
    module, name = entrypoint.split(":")
    with ExitStack() as stack:
        progress = Progress()
        stack.enter_context(progress.display)
        progress.say("Starting Prefect and MLflow")
        stack.enter_context(termination_as_interrupt())

        # The slow imports are made while the server starts.
        with _importing():
            from bmaforest_flows.servers.prefect_api import prefect_api

            wait_for_api = stack.enter_context(prefect_api())

            from bmaforest.presets.registry import method_of
            from bmaforest_flows.running.history import cancel_if_interrupted
            from bmaforest_flows.tracking.store import open_store

            flow = getattr(import_module(f"bmaforest_flows.{module}"), name)
            open_store()
            if isinstance(prepared, Job):
                for library in method_of(prepared.settings).libraries(prepared.settings):
                    import_module(library)
        stack.enter_context(_connected(wait_for_api()))
        stack.callback(handover.prepared.reset, handover.prepared.set(prepared))
        stack.callback(handover.on_task.reset, handover.on_task.set(progress.on_task))
        progress.say(f"Running the flow '{flow.name}'")
        try:
            return flow.with_options(on_crashed=[cancel_if_interrupted])(
                **{name: _recorded(value) for name, value in parameters.items()}
            )
        except RedButDone as done:
            return done.args[0]


def _recorded(value: Any) -> Any:
    """A parameter as Prefect's history should hold it, long after the command."""
    if isinstance(value, Path):
        return str(value.expanduser().absolute())
    # Prefect refuses large ones, and the flow has all of it in `prepared`.
    is_large = isinstance(value, list | dict) and len(json.dumps(value)) > MAX_PARAMETER_BYTES
    return type(value)() if is_large else value


def quieten_prefect() -> None:
    """Prefect's log goes to its server alone, unless the user has asked to see it."""
    if "PREFECT_LOGGING_LEVEL" not in os.environ:
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """Let `kill` unwind the stack as Ctrl-C does, so that runs are closed and servers stopped."""
    if current_thread() is not main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _importing() -> Iterator[None]:
    """Libraries' objects are never garbage, and searching them costs seconds, also at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _connected(api_url: str) -> Iterator[None]:
    import httpx
    from prefect.settings import PREFECT_API_URL, PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    with temporary_settings({PREFECT_API_URL: api_url}, {PREFECT_CLIENT_MAX_RETRIES: RETRIES}):
        try:
            yield
        except httpx.HTTPError as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            message = f"Prefect's server at {api_url} let the run down: {cause.rstrip('.')}."
            raise PrefectLostError(" ".join([message, *_whereabouts(error)])) from error
        finally:
            # Left to the exit handlers, Prefect would find the server gone.
            flush(FLUSH_SECONDS)


def _whereabouts(error: BaseException | None) -> tuple[str, ...]:
    """Prefect's failure to record the flow's error hides it, and it says where the model is."""
    while error is not None and not isinstance(error, AfterTrainingError):
        error = error.__context__
    return error.args[1:] if error else ()
