"""The library's `Runner`, with every node a named Prefect task."""

import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from threading import Event
from typing import Any, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import TerminationSignal
from prefect.runtime import flow_run
from prefect.states import Failed, State
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from bmaforest.diagram.wiring import worker_count
from bmaforest.errors import InputError
from bmaforest.settings.execution import ExecutionSettings
from bmaforest.training.pipeline import single_threaded_blas
from bmaforest_flows.running.calls import (
    AncestorResult,
    Call,
    NodeThreads,
    Opaque,
    UpstreamResult,
    restore_node,
    run_node,
    stopped,
)
from bmaforest_flows.running.checkpoints import Checkpoints, node_key
from bmaforest_flows.running.errors import RunError
from bmaforest_flows.running.history import close_tasks, wait_for_tasks
from bmaforest_flows.running.prefect_internals import flush, when_done

# These hold copies of the table, or gather the branches: quicker to redo than to store.
NOT_CHECKPOINTED = (
    "data",
    "data for repeats",
    "spread",
    "partition",
    "weights",
    "scoring",
    "final fit",
)
HISTORY_SECONDS = 60
HISTORY_SECONDS_AFTER_FAILURE = 5
_STEP_SECONDS = 0.2
_TASK_LOG = logging.getLogger("prefect.task_runs")

ResultT = TypeVar("ResultT")
# Told a task's box, and whether the task has finished or only been started.
OnTask = Callable[[str, bool], None]


class PendingTask:
    def __init__(self, future: Any, upstream: list["PendingTask"]) -> None:
        self.future, self.upstream = future, upstream
        self.ancestors: set[PendingTask] = set(upstream).union(*(t.ancestors for t in upstream))
        self.settled = Event()

    def wait(self) -> None:
        # In steps: once MLflow has imported polars, Ctrl-C no longer ends a wait that has no limit.
        while not self.settled.wait(_STEP_SECONDS):
            pass

    def result(self) -> Any:
        self.wait()
        self.future.wait()
        try:
            return self.future.result().value
        except Exception as error:
            # Prefect only says that this task never ran. The user needs to know why.
            for task in self.upstream:
                task.result()
            if type(error).__module__.startswith("distributed"):
                raise RunError(f"The Dask cluster let the run down: {error}") from error
            raise


class PrefectRunner:
    """`resumed` counts the nodes whose results came from checkpoints."""

    def __init__(
        self,
        pool: TaskRunner[Any],
        threads: NodeThreads | None,
        checkpoints: Checkpoints | None,
        on_task: OnTask | None,
    ) -> None:
        self._pool, self._threads, self._checkpoints = pool, threads, checkpoints
        self._on_task = on_task or (lambda *_: None)
        self._pending: dict[str, PendingTask] = {}
        self._states: dict[str, State[Any]] = {}
        self.resumed = 0

    def start(self, name: str, node: Callable[..., Any], *arguments: Any) -> PendingTask:
        upstream = list(dict.fromkeys(_tasks_in(list(arguments))))
        if self._threads is not None:
            # The diagram draws no arrow that others imply. Dask needs them all, to move the data.
            implied = set().union(*(task.ancestors for task in upstream))
            upstream = [task for task in upstream if task not in implied]
        slots = {task: UpstreamResult(position) for position, task in enumerate(upstream)}
        call = Call(node, _slotted(list(arguments), slots), self._threads)
        inputs = {"upstream": [task.future for task in upstream]}
        box, key = _box(name), node_key(name, arguments)
        checkpoints = None if box.endswith(NOT_CHECKPOINTED) else self._checkpoints
        saved = checkpoints.load(key) if checkpoints else None
        self._on_task(box, False)
        if saved is None:
            future = self._pool.submit(_task(name, run_node), {"call": call, **inputs})
        else:
            future = self._pool.submit(_task(name, restore_node), {"saved": saved, **inputs})
            self.resumed += 1
        pending = self._pending[name] = PendingTask(future, upstream)

        def settle(result: Callable[[], Opaque]) -> None:
            # A failure is reported where the result is asked for.
            with suppress(BaseException):
                if checkpoints and saved is None:
                    checkpoints.save(key, result().value)
                self._on_task(box, True)
            pending.settled.set()

        when_done(future, settle)
        return pending

    def run_here(
        self,
        name: str,
        step: Callable[..., ResultT],
        *arguments: Any,
        after: Sequence[str] = (),
    ) -> ResultT:
        """Run a task in the flow's own thread, as one that writes or logs must."""
        self._on_task(_box(name), False)
        earlier = [self._states.get(task) or self._pending[task].future for task in after]

        def call() -> Opaque | State[Any]:
            try:
                return Opaque(step(*arguments))
            except (InputError, RunError) as error:
                # The flow says why, once. Prefect would log it too, in Python's words.
                _TASK_LOG.setLevel(logging.CRITICAL)
                return Failed(message="The run's message says why.", data=error)
            except (KeyboardInterrupt, TerminationSignal) as interrupt:
                interrupts.append(interrupt)
                return stopped()

        interrupts: list[BaseException] = []
        level = _TASK_LOG.level
        state = self._states[name] = _task(name, call)(wait_for=earlier, return_state=True)
        _TASK_LOG.setLevel(level)
        if interrupts:
            raise interrupts[0]
        result: ResultT = state.result().value
        self._on_task(_box(name), True)
        return result

    def finish(self) -> None:
        for pending in self._pending.values():
            pending.wait()

    def __len__(self) -> int:
        return len(self._pending) + len(self._states)


@contextmanager
def prefect_runner(
    execution: ExecutionSettings | None = None,
    checkpoints: Checkpoints | None = None,
    on_task: OnTask | None = None,
) -> Iterator[PrefectRunner]:
    """For use inside a flow. On leaving, every task is in Prefect's history."""
    execution = execution or ExecutionSettings()
    workers = worker_count(execution)
    with ExitStack() as stack:
        stack.enter_context(single_threaded_blas())
        stack.callback(_TASK_LOG.setLevel, _TASK_LOG.level)
        if "PREFECT_LOGGING_LEVEL" not in os.environ:
            # A line for each finished task would bury what the run has to say.
            _TASK_LOG.setLevel(logging.WARNING)
        if execution.dask is None:
            threads = NodeThreads()
            pool: TaskRunner[Any] = stack.enter_context(ThreadPoolTaskRunner(workers))
        else:
            from bmaforest_flows.running.cluster import dask_pool

            threads, pool = None, stack.enter_context(dask_pool(execution.dask, workers))
        runner = PrefectRunner(pool, threads, checkpoints, on_task)
        try:
            yield runner
            runner.finish()
        except BaseException:
            # Each task that is stopped, or never starts, would log that as an error of its own.
            _TASK_LOG.setLevel(logging.CRITICAL)
            if threads:
                threads.stop()
            stack.close()
            flush(HISTORY_SECONDS_AFTER_FAILURE)
            wait_for_tasks(len(runner), HISTORY_SECONDS_AFTER_FAILURE)
            close_tasks(flow_run.id, stopped())
            raise
        if checkpoints:
            checkpoints.remove()
        wait_for_tasks(len(runner), HISTORY_SECONDS)


def _task(name: str, function: Callable[..., Any]) -> Task[..., Any]:
    return Task(
        function, name=_box(name), task_run_name=name, cache_policy=NO_CACHE, persist_result=False
    )


def _box(name: str) -> str:
    """The name without the numbers of its branches: "tree 1-20" is in the box "tree"."""
    return re.sub(r" \d+(-\d+)?$", "", name)


def _tasks_in(argument: Any) -> Iterator[PendingTask]:
    if isinstance(argument, PendingTask):
        yield argument
    elif isinstance(argument, list):
        for item in argument:
            yield from _tasks_in(item)


def _slotted(argument: Any, slots: dict[PendingTask, UpstreamResult]) -> Any:
    if isinstance(argument, list):
        return [_slotted(item, slots) for item in argument]
    if isinstance(argument, PendingTask):
        return slots.get(argument) or AncestorResult(argument)
    return argument
