"""The process that offers our flows in Prefect's interface, and runs them when they are due."""

import asyncio
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

from bmaforest.version import __version__
from bmaforest_flows.running.prefect_internals import update_only
from bmaforest_flows.servers.processes import Parent

FLOWS = (
    "train:train",
    "compare:compare",
    "validate:validate",
    "paper:paper",
    "score:score",
    "train:brf",
    "monitor:monitor",
    "friedman:friedman",
)
_OURS_TO_UPDATE = ("name", "flow_name", "entrypoint", "description", "version", "paused")


def serve(parent: Parent, name: str, prefect_site: str, mlflow_site: str) -> None:
    """Announces the page in MLflow that lists the runs, and then the flows' names."""
    os.environ.setdefault("PREFECT_RUNNER_POLL_FREQUENCY", "2")

    from prefect.runner import Runner

    from bmaforest_flows.tracking.links import repoint_links
    from bmaforest_flows.tracking.store import open_store

    store = open_store()
    repoint_links(store, prefect_site, mlflow_site)
    parent.announce(store.page(store.experiment_id(), site=mlflow_site))

    # By default, stopping would pause every schedule.
    runner = Runner(name=name, pause_on_shutdown=False)
    flows = []
    for entrypoint in FLOWS:
        module, attribute = entrypoint.split(":")
        flows.append(getattr(import_module(f"bmaforest_flows.{module}"), attribute))
        runner.add_deployment(_deployment(flows[-1], name))
    parent.announce(", ".join(flow.name for flow in flows))
    asyncio.run(runner.start())


def _deployment(flow: Any, name: str) -> Any:
    """It leaves alone the schedules, parameters and limits that were set in the interface."""
    from prefect import get_client
    from prefect.exceptions import ObjectNotFound
    from prefect.types.entrypoint import EntrypointType

    deployment = flow.to_deployment(
        name,
        description=flow.description.partition("\n\nArgs:")[0],
        version=__version__,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    with suppress(ObjectNotFound), get_client(sync_client=True) as client:
        deployment.paused = client.read_deployment_by_name(deployment.full_name).paused
        update_only(deployment, _OURS_TO_UPDATE)
    return deployment


if __name__ == "__main__":
    serve(Parent(), *sys.argv[1:])
