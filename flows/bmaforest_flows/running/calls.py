"""A node's call and its result, in the form in which they pass through Prefect.

These are plain classes on purpose. Prefect searches containers, dataclasses and settings for
results of other tasks, which is slow for a forest and draws arrows that the diagram lacks.
"""

import ctypes
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from prefect.states import Cancelled, Completed, State

from bmaforest.diagram.wiring import Pending
from bmaforest.training.pipeline import single_threaded_blas


class Opaque:
    """A node's result, in a form that Prefect does not search."""

    def __init__(self, value: Any) -> None:
        self.value = value


class UpstreamResult:
    """Stands in a call's arguments for the result of the upstream task at this position."""

    def __init__(self, position: int) -> None:
        self.position = position


class AncestorResult:
    """Stands for the result of a task that one of the upstream tasks has already waited for."""

    def __init__(self, pending: Pending) -> None:
        self.pending = pending


class Stopped(BaseException):
    """The run was interrupted, or another node failed."""


class NodeThreads:
    """The threads that are in a node. Prefect would wait for them, however long they take."""

    def __init__(self) -> None:
        self._busy: set[int] = set()
        self._are_stopped = False
        self._lock = threading.Lock()

    @contextmanager
    def joined(self) -> Iterator[None]:
        try:
            with self._lock:
                if self._are_stopped:
                    raise Stopped
                self._busy.add(threading.get_ident())
            yield
        finally:
            with self._lock:
                self._busy.discard(threading.get_ident())

    def stop(self) -> None:
        with self._lock:
            self._are_stopped = True
            while self._busy:
                thread = ctypes.c_ulong(self._busy.pop())
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Stopped))


class Call:
    """`threads` is None for a call that runs on a Dask worker."""

    def __init__(
        self, node: Callable[..., Any], arguments: Sequence[Any], threads: NodeThreads | None
    ) -> None:
        self.node, self.arguments, self.threads = node, arguments, threads


# In quotes, since Dask pickles a task's annotations, and another process cannot find this class.
def run_node(call: Call, upstream: list[Opaque]) -> "Opaque | State[Any]":
    arguments = [_filled(argument, upstream) for argument in call.arguments]
    if call.threads is None:
        # Never lifted: the worker's other threads may be in the middle of a node.
        single_threaded_blas()
        return Opaque(call.node(*arguments))
    try:
        with call.threads.joined():
            return Opaque(call.node(*arguments))
    except Stopped:
        return stopped()


def stopped() -> State[Any]:
    """For a task to return. Prefect would log one that raised an interrupt as a crash."""
    return Cancelled(message="The run was stopped.")


def restore_node(saved: Opaque, upstream: list[Opaque]) -> State[Opaque]:
    """`upstream` is only for the graph's arrows."""
    return Completed(name="Cached", message="Kept from an unfinished run.", data=saved)


def _filled(argument: Any, upstream: list[Opaque]) -> Any:
    if isinstance(argument, list):
        return [_filled(item, upstream) for item in argument]
    if isinstance(argument, AncestorResult):
        return argument.pending.result()
    return upstream[argument.position].value if isinstance(argument, UpstreamResult) else argument
