"""Reaching a Dask cluster, and mapping a function over it. Prefect plays no part."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import call
from typing import TYPE_CHECKING, Any

from bmaforest.errors import missing_extra
from bmaforest.version import __version__
from bmaforest_flows.running.errors import RunError

if TYPE_CHECKING:
    from distributed import Client

    from bmaforest.scoring.batch import Mapper

CONNECT_SECONDS = 15
FIRST_WORKER_SECONDS = 300


def local_cluster_options(workers: int | None) -> dict[str, Any]:
    """Nothing listens beyond this machine. By default there is a worker for each core."""
    return {
        "n_workers": workers,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        "silence_logs": logging.CRITICAL,
    }


def check_workers(
    client: "Client", address: str, fault: Callable[[], str | None] = lambda: None
) -> None:
    """Wait for a first worker. `fault` says, on each, what else would keep it from working."""
    try:
        client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        faults = client.run(_fault, __version__, fault)
    except ImportError as error:
        raise RunError(f"Install bmaforest on every Dask worker: {error}.") from error
    except (OSError, ValueError, RuntimeError) as error:
        raise RunError(f"Cannot use the Dask cluster at {address}: {error}") from error
    for worker, found in faults.items():
        if found:
            raise RunError(f"The Dask worker at {worker} {found}.")


@contextmanager
def dask_map(address: str, workers: int | None = None) -> Iterator["Mapper"]:
    """Yield a `map` that runs on the cluster. `workers` counts only for the address "local"."""
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise missing_extra("--dask", "dask") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        place: Any = address
        if address == "local":
            place = stack.enter_context(LocalCluster(**local_cluster_options(workers)))
        try:
            client = Client(place, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise RunError(f"Cannot use the Dask cluster at {address}: {error}") from error
        stack.callback(client.close)
        check_workers(client, address)
        yield partial(_map, client)


def _map(client: "Client", function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """The call of a worker that dies is made again on another."""
    from distributed import KilledWorker

    # As a task's result it reaches each worker once, and can be made again if they all die.
    shared = client.submit(_first, [function], pure=False)
    futures = [client.submit(call, shared, item, pure=False) for item in items][::-1]
    try:
        while futures:
            yield futures.pop().result()
    except KilledWorker as error:
        raise RunError("One part killed every Dask worker that tried it. Split it up.") from error
    except Exception as error:
        if type(error).__module__.startswith("distributed"):
            raise RunError(f"The Dask cluster let the run down: {error}") from error
        raise
    finally:
        if futures and client.status == "running":
            client.cancel(futures)


def _first(items: Sequence[Any]) -> Any:
    return items[0]


def _fault(version: str, other: Callable[[], str | None]) -> str | None:
    if version != __version__:
        return f"has bmaforest {__version__}, and this run has {version}: install the same"
    return other()
