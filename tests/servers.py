"""Running the commands as a user does, against real servers that the tests share."""

import atexit
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, contextmanager, suppress
from functools import cache
from http.server import ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import quote

import httpx
import psutil

from bmaforest_flows.servers.processes import Service

COMMAND_SECONDS = 900
# A shell tells its background jobs to ignore Ctrl-C, and their children inherit that.
HEEDS_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"

_session = ExitStack()
atexit.register(_session.close)


def clean_environment(home):
    """The developer's own servers must never be reached."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "MLFLOW_"))}
    kept |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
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
    # MLflow's default experiment keeps its files under the working folder.
    with chdir(shared_folder()):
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


@contextmanager
def program(*words, environment, cwd):
    """`python -m` with these words, in a process group that ends with the block."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [sys.executable, "-m", *map(str, words)],
            env=environment,
            cwd=cwd,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            log.seek(0)
            print(log.read().decode(errors="replace")[-3000:])


def all_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.HTTPError:
        return False


@contextmanager
def serving(handler):
    """A small HTTP server of the test's own. Yields its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def tracking_server(project):
    """MLflow's server, as a team runs it, on the project's store. Yields its address."""
    port = free_port()
    words = ("server", "--backend-store-uri", project.tracking_uri, "--port", port, "--workers", 1)
    environment = {**project.environment, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with program("mlflow", *words, environment=environment, cwd=project.folder):
        eventually(lambda: answers(f"http://127.0.0.1:{port}/health"))
        yield f"http://127.0.0.1:{port}"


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

    def start(self, *words, before=None, **environment):
        """`before` is Python code to run in the command's process first, to arrange a fault."""
        main = "import sys; from bmaforest_flows.cli import main; sys.exit(main())"
        program = ["-c", f"{before}\n{main}"] if before else ["-m", "bmaforest_flows"]
        return subprocess.Popen(
            [sys.executable, *program, *map(str, words)],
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

    def run(self, *words, status=0, **options):
        return self.finish(self.start(*words, **options), status)

    def summary(self, out="run"):
        return json.loads((self.folder / out / "summary.json").read_text(encoding="utf-8"))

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
        def answered():
            response = httpx.request(
                method, self.api + path, json=body or None, timeout=120, trust_env=False
            )
            # The server asks its clients to try again while SQLite is locked.
            return response.status_code != httpx.codes.SERVICE_UNAVAILABLE and response

        response = eventually(answered)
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
