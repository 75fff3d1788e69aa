"""Which Prefect server a command uses: the configured one, `bmaforest ui`'s, or its own."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile

import httpx
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from bmaforest_flows.running.errors import RunError
from bmaforest_flows.servers.processes import Service
from bmaforest_flows.tracking.addresses import live_addresses
from bmaforest_flows.tracking.places import is_remote

# One command's server stores history and does nothing else.
_HISTORY_ONLY = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
}


@contextmanager
def prefect_api() -> Iterator[Callable[[], str]]:
    """Yield at once a function that waits for the server, and returns its API's address."""
    leave_out_socks()
    live = live_addresses()
    if url := get_current_settings().api.url or (live and live.prefect_api):
        yield lambda: reachable(url)
        return
    with (
        TemporaryFile() as log,
        Service("Prefect's server", "prefect_server", log=log, environment=_HISTORY_ONLY) as server,
    ):
        yield server.announcement


def reachable(api_url: str) -> str:
    from prefect.client.orchestration import get_client

    with temporary_settings({PREFECT_API_URL: api_url}), get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise RunError(
                f"Prefect's server at {api_url} does not answer ({error}). "
                "Start it, or unset PREFECT_API_URL to run without one."
            )
    return api_url


def leave_out_socks() -> None:
    """Prefect's client cannot be made beside a SOCKS proxy that it has no library for."""
    proxies = {name: url for name, url in os.environ.items() if name.lower().endswith("_proxy")}
    for name in (name for name, url in proxies.items() if url.startswith("socks")):
        try:
            httpx.Client(proxy=proxies[name], trust_env=False).close()
        except (ImportError, ValueError) as error:
            # Traffic to another machine must not slip past the proxy.
            if get_current_settings().api.url or is_remote():
                advice = "Give a socks5:// address and install httpx[socks], or unset it"
                raise RunError(f"Cannot use the SOCKS proxy in {name}. {advice}.") from error
            del os.environ[name]
