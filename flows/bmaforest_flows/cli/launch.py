"""Running a command's work as a flow, with no set-up and no log noise.

A flow has two halves. The first reads and checks its parameters, and the second does the work. A
command does the first itself, so that it refuses bad input before any server starts, and then runs
the second under the flow's name.
"""

import gc
import os
import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from threading import current_thread, main_thread
from typing import Any, TypeVar

from bmaforest_flows.cli.progress import Progress
from bmaforest_flows.running.errors import (
    AfterTrainingError,
    PrefectLostError,
    ShownAsFailed,
    causes,
)
from bmaforest_flows.running.prefect_internals import flush

FLUSH_SECONDS = 20
# Prefect's own five would wait over a minute for a lost server, at each of the run's last calls.
RETRIES = 3

Result = TypeVar("Result")


class Launch:
    def __init__(self, progress: Progress, wait_for_api: Callable[[], str]) -> None:
        self._progress, self._wait_for_api = progress, wait_for_api

    def run_flow(
        self, name: str, parameters: Mapping[str, Any], work: Callable[..., Result], *arguments: Any
    ) -> Result:
        """Run `work(*arguments, on_task=…)`. Prefect's history shows it with `parameters`."""
        from bmaforest_flows.pipeline.forms import run_as_flow
        from bmaforest_flows.tracking.store import open_store

        open_store()
        gc.freeze()
        gc.enable()
        call = partial(work, *arguments, on_task=self._progress.on_task)
        with _connected(self._wait_for_api()):
            self._progress.say(f"Running the flow '{name}'")
            try:
                return run_as_flow(name, parameters, call)
            except ShownAsFailed as done:
                return done.args[0]


@contextmanager
def launching() -> Iterator[Launch]:
    """Prefect's server starts in the background, so make slow imports inside the block."""
    quieten_prefect()
    with ExitStack() as stack:
        progress = Progress()
        stack.enter_context(progress.display)
        progress.say("Starting Prefect and MLflow")
        stack.enter_context(termination_as_interrupt())
        # Libraries' objects are never garbage, and searching them costs seconds, also at exit.
        gc.disable()
        stack.callback(gc.enable)
        from bmaforest_flows.servers.prefect_api import prefect_api

        yield Launch(progress, stack.enter_context(prefect_api()))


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


def _whereabouts(error: BaseException) -> tuple[str, ...]:
    """Prefect's failure to record the flow's error hides it, and it says where the model is."""
    return next((one.args[1:] for one in causes(error) if isinstance(one, AfterTrainingError)), ())
