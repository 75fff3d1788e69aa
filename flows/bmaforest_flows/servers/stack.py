"""All that `bmaforest ui` runs: two servers, each unless there is one, and the deployments."""

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import NoReturn

from prefect.settings import get_current_settings

from bmaforest.errors import InputError
from bmaforest_flows.running.private_folder import private_folder
from bmaforest_flows.servers.prefect_api import leave_out_socks, reachable
from bmaforest_flows.servers.processes import HOST, Service, ask
from bmaforest_flows.tracking.addresses import Addresses, published
from bmaforest_flows.tracking.places import is_remote


@dataclass(frozen=True)
class Stack:
    addresses: Addresses
    flows: str
    services: list[Service]

    def watch(self) -> NoReturn:
        """Until Ctrl-C, or until one of the processes stops."""
        while True:
            for service in self.services:
                service.check()
            time.sleep(0.5)


@contextmanager
def running_stack(name: str, prefect_port: int, mlflow_port: int) -> Iterator[Stack]:
    leave_out_socks()
    found_prefect, found_mlflow = _find_prefect(prefect_port), _find_mlflow(mlflow_port)
    services: list[Service] = []
    with ExitStack() as stack:

        def start(title: str, module: str, *arguments: object, **environment: str) -> Service:
            log = stack.enter_context(TemporaryFile())
            service = Service(title, module, *map(str, arguments), log=log, environment=environment)
            services.append(stack.enter_context(service))
            return service

        if found_mlflow is None:
            mlflow = start("MLflow's server", "mlflow_server", mlflow_port)
        if found_prefect is None:
            prefect = start("Prefect's server", "prefect_server", prefect_port, **_interface())
        api = found_prefect or prefect.announcement()
        prefect_site = get_current_settings().ui_url or api.removesuffix("/api")
        sites = prefect_site, found_mlflow or f"http://{HOST}:{mlflow_port}"
        deployments = start(
            "Serving the deployments", "deployments", name, *sites, PREFECT_API_URL=api
        )
        if found_mlflow is None:
            mlflow.announcement()
        addresses = Addresses(api, *sites, mlflow_runs=deployments.announcement())
        stack.enter_context(published(addresses))
        yield Stack(addresses, deployments.announcement(), services)


def _interface() -> dict[str, str]:
    return {
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # Prefect would otherwise unpack its pages into its own installation, if it may write there.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(private_folder("pages")),
    }


def _find_prefect(port: int) -> str | None:
    if configured := get_current_settings().api.url:
        return reachable(configured)
    if _is_free(port, "--prefect-port"):
        return None
    if ask(port, "/api/health") is True:
        return f"http://{HOST}:{port}/api"
    raise InputError(
        f"Port {port} is taken by a program that is not Prefect's server. "
        "Stop it, or choose another port with --prefect-port."
    )


def _find_mlflow(port: int) -> str | None:
    is_configured = is_remote()
    if not is_configured and _is_free(port, "--mlflow-port"):
        return None
    # Imported only now: it would add much to this process, which mostly just waits.
    from bmaforest_flows.tracking.store import open_store, store_errors, without_password

    theirs = None if is_configured else ask(port, "/api/2.0/mlflow/experiments/get?experiment_id=0")
    if is_configured or isinstance(theirs, dict):
        store = open_store()
        with store_errors(store.uri):
            ours = store.client.get_experiment(store.experiment_id())
        if is_configured:
            return without_password(store.uri)
        same = ask(port, f"/api/2.0/mlflow/experiments/get?experiment_id={ours.experiment_id}")
        if same and same.get("experiment", {}).get("artifact_location") == ours.artifact_location:
            return f"http://{HOST}:{port}"
    raise InputError(
        f"Port {port} is taken by a program that does not show this folder's MLflow runs. "
        "Stop it, or choose another port with --mlflow-port."
    )


def _is_free(port: int, flag: str) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except PermissionError as error:
        raise InputError(
            f"You may not listen on port {port}: choose another with {flag}."
        ) from error
    except OSError:
        return False
    return True
