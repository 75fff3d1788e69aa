"""A Dask cluster that runs Prefect's tasks, in place of this process's threads."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from prefect.client.orchestration import get_client
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.task_runners import TaskRunner
from prefect_dask import DaskTaskRunner

from bmaforest_flows.running.dask_client import (
    CONNECT_SECONDS,
    check_workers,
    local_cluster_options,
)
from bmaforest_flows.running.errors import RunError


@contextmanager
def dask_pool(address: str, workers: int) -> Iterator[TaskRunner[Any]]:
    """`workers` counts only for the address "local"."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    if address == "local":
        pool = DaskTaskRunner(cluster_kwargs=local_cluster_options(workers))
    else:
        pool = DaskTaskRunner(address=address, client_kwargs={"timeout": CONNECT_SECONDS})
    with pool:
        try:
            client = pool.client
        except (OSError, ValueError, RuntimeError) as error:
            raise RunError(f"Cannot use the Dask cluster at {address}: {error}") from error
        check_workers(client, address, partial(_prefect_fault, get_current_settings().api.url))
        yield pool


def _prefect_fault(api_url: str | None) -> str | None:
    with temporary_settings({PREFECT_API_URL: api_url}), get_client(sync_client=True) as client:
        if client.api_healthcheck():
            return f"cannot reach Prefect at {api_url}: set PREFECT_API_URL to a shared server"
    return None
