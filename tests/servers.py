"""Running the commands as a user does, against real servers that the tests share."""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from urllib.parse import quote

import httpx

from bmaforest_flows.servers.processes import Service

COMMAND_SECONDS = 900

_session = ExitStack()
atexit.register(_session.close)


def clean_environment(home):
    """The developer's own servers must never be reached."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "MLFLOW_"))}
    return {**kept, "PREFECT_HOME": str(home), "OMP_NUM_THREADS": "1"}


def start_prefect(stack, home):
    """A real Prefect server on a free port, until `stack` closes. Returns its API's address."""
    log = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    ours = {"PREFECT_HOME": str(home), "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false"}
    server = Service("Prefect's server", "prefect_server", log=log, environment=ours)
    return stack.enter_context(server).announcement()


@cache
def shared_folder():
    return Path(_session.enter_context(tempfile.TemporaryDirectory()))


@cache
def shared_api():
    return start_prefect(_session, shared_folder() / "prefect")


@cache
def empty_store():
    """Copied into each project, since making MLflow's database takes seconds."""
    from mlflow import MlflowClient

    path = shared_folder() / "mlflow.db"
    MlflowClient(f"sqlite:///{path}").search_experiments()
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=300):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)
    return value


class Project:
    """A user's folder. With `fresh`, nothing is set up: no server, and no database."""

    def __init__(self, folder, fresh=False):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.home = self.folder / ".prefect"
        self.environment = clean_environment(self.home)
        self.api = None
        if not fresh:
            self.api = self.environment["PREFECT_API_URL"] = shared_api()
            if not (self.folder / "mlruns").exists():
                (self.folder / "mlruns").mkdir()
                shutil.copy(empty_store(), self.folder / "mlruns")

    def start(self, *words, **environment):
        return subprocess.Popen(
            [sys.executable, "-m", "bmaforest_flows", *map(str, words)],
            cwd=self.folder,
            env={**self.environment, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, process, status=0):
        try:
            stdout, stderr = process.communicate(timeout=COMMAND_SECONDS)
        finally:
            process.kill()
        assert "Traceback" not in stderr, stderr
        assert process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def run(self, *words, status=0, **environment):
        return self.finish(self.start(*words, **environment), status)

    @property
    def tracking_uri(self):
        return f"sqlite:///{quote(str(self.folder))}/mlruns/mlflow.db"

    @property
    def mlflow(self):
        from mlflow import MlflowClient

        return MlflowClient(self.tracking_uri, self.tracking_uri)

    def runs(self, parent=None):
        """MLflow's top-level runs, or the children of one; newest first."""
        experiment = self.mlflow.get_experiment_by_name("bmaforest")
        runs = self.mlflow.search_runs([experiment.experiment_id]) if experiment else []
        wanted = parent and parent.info.run_id
        return [run for run in runs if run.data.tags.get("mlflow.parentRunId") == wanted]

    def prefect(self, method, path, **body):
        response = httpx.request(
            method, self.api + path, json=body or None, timeout=120, trust_env=False
        )
        return response.raise_for_status().json() if response.content else None

    def flow_run(self, run):
        """What Prefect holds on the flow run behind an MLflow run."""
        return self.prefect("GET", f"/flow_runs/{run.data.tags['prefect.flow_run_id']}")

    def task_runs(self, run):
        return self.prefect("POST", "/task_runs/filter", flow_runs=_only(run))

    def artifacts(self, run):
        return self.prefect("POST", "/artifacts/filter", flow_runs=_only(run))


def _only(run):
    return {"id": {"any_": [run.data.tags["prefect.flow_run_id"]]}}
