"""MLflow's store: the one in MLFLOW_TRACKING_URI, or else a SQLite database in ./mlruns."""

import errno
import os
import re
import socket
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy.engine import make_url
from sqlalchemy.exc import SQLAlchemyError

from bmaforest.errors import InputError
from bmaforest_flows.running.errors import RunError, causes
from bmaforest_flows.tracking.addresses import last_addresses
from bmaforest_flows.tracking.mlflow_internals import databricks_host, relocate
from bmaforest_flows.tracking.places import DATABASE, FOLDER, OWN_STORE, is_remote

EXPERIMENT = "bmaforest"
ARTEFACTS = "artifacts"
NOT_FOUND = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE", "NOT_FOUND")
# MLflow opens an experiment of this kind on its runs, and others on traces of language models.
_KIND = {"mlflow.experimentKind": "custom_model_development"}


@dataclass(frozen=True)
class Store:
    """`folder` is None for a store that the user configured."""

    uri: str
    registry_uri: str
    folder: Path | None
    client: MlflowClient

    @property
    def is_databricks(self) -> bool:
        return self.uri.startswith("databricks")

    @property
    def is_unity_catalog(self) -> bool:
        return self.registry_uri.startswith(("databricks-uc", "uc:"))

    def page(self, experiment_id: str, run_id: str | None = None, site: str = "") -> str:
        """An experiment's runs, or one run. A local store's pages need `bmaforest ui` running."""
        path = f"experiments/{experiment_id}/runs{f'/{run_id}' if run_id else ''}"
        if self.is_databricks:
            return f"{databricks_host(self.uri)}/ml/{path.removesuffix('/runs')}"
        site = without_password(self.uri) if is_remote() else site or last_addresses().mlflow
        # Without the query, MLflow frames the page in its menus for language models.
        return f"{site.rstrip('/')}/#/{path}?workflowType=machine_learning"

    def find_run(self, run_id: str | None) -> Run | None:
        """None for a run that was deleted, or is in another store."""
        try:
            run = run_id and self.client.get_run(run_id)
        except MlflowException as error:
            if error.error_code not in NOT_FOUND:
                raise
            return None
        return run if run and run.info.lifecycle_stage == "active" else None

    def experiment_id(self) -> str:
        """That of the user's active run, or the one that the user named, or else ours."""
        if active := mlflow.active_run():
            return str(active.info.experiment_id)
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME")
        # mlflow.set_experiment leaves its choice there.
        if not name and (number := os.environ.get("MLFLOW_EXPERIMENT_ID")):
            name = self.client.get_experiment(number).name
        name = name or EXPERIMENT
        if self.is_databricks and not name.startswith("/"):
            # A folder's permissions decide who sees the model and the report, so we pick none.
            raise InputError(
                "On Databricks, set MLFLOW_EXPERIMENT_NAME to a path in a folder with the right "
                f"readers, such as /Users/YOU/{name}."
            )
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None:
            location = (self.folder / ARTEFACTS).as_uri() if self.folder else None
            try:
                return str(self.client.create_experiment(name, location, _KIND))
            except MlflowException:
                # A run that started at the same moment may have made it.
                if (experiment := self.client.get_experiment_by_name(name)) is None:
                    raise
        if experiment.lifecycle_stage != "active":
            raise RunError(
                f"MLflow's experiment {name!r} was deleted. Restore it, "
                "or name another in MLFLOW_EXPERIMENT_NAME."
            )
        return str(experiment.experiment_id)


def own_uri() -> str:
    return f"sqlite:///{quote((Path.cwd() / FOLDER).as_posix(), safe='/:')}/{DATABASE}"


def existing_uris() -> list[str]:
    """Where a model may be. A run that was nested in the user's own went to MLflow's default."""
    if configured := _configured_uri():
        return [configured]
    places = {Path(FOLDER, DATABASE): own_uri(), Path(DATABASE): f"sqlite:///{DATABASE}"}
    return [uri for file, uri in places.items() if file.exists()]


def share_own_store() -> None:
    """Let a program's next step give our URIs to MLflow, unless it has a store of its own."""
    if existing_uris() == [own_uri()] and not _configured_uri():
        mlflow.set_tracking_uri(own_uri())
        # That also sets the variable, which would pass for the user's choice in other folders.
        os.environ.pop("MLFLOW_TRACKING_URI", None)


def _configured_uri() -> str | None:
    if mlflow.active_run():
        return mlflow.get_tracking_uri()
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def open_store(uri: str | None = None) -> Store:
    """Make the database if it is new, and repair it if its folder has moved."""
    uri = uri or _configured_uri() or own_uri()
    is_own = uri in (own_uri(), OWN_STORE)
    folder, uri = (Path.cwd() / FOLDER, own_uri()) if is_own else (None, uri)
    # A Databricks workspace's own registry has no aliases. Unity Catalog, MLflow's default, has.
    beside = re.sub("^databricks(?!-uc)", "databricks-uc", uri)
    registry_uri = os.environ.get("MLFLOW_REGISTRY_URI") or beside
    with store_errors(uri), ExitStack() as stack:
        if folder:
            folder.mkdir(exist_ok=True)
        if uri.startswith("sqlite:///"):
            # Two first runs would race to make the database.
            stack.enter_context(FileLock(f"{make_url(uri).database}.lock"))
        client = MlflowClient(uri, registry_uri)
        if folder:
            _follow_move(client, folder)
    return Store(uri, registry_uri, folder, client)


def check_store(store: Store, register_as: str | None) -> None:
    """Find out before training what would keep MLflow from taking the model afterwards."""
    if register_as and store.is_unity_catalog and len(register_as.split(".")) != 3:
        raise InputError(
            f"Unity Catalog names a model CATALOG.SCHEMA.NAME, and --register is {register_as!r}."
        )
    with store_errors(store.uri):
        experiment_id = store.experiment_id()
        try:
            store.client.search_logged_models([experiment_id], max_results=1)
        except MlflowException as error:
            if error.error_code != "ENDPOINT_NOT_FOUND":
                raise
            raise RunError(
                f"MLflow's server at {without_password(store.uri)} cannot store logged models, "
                "which came with MLflow 3. Upgrade it, or unset MLFLOW_TRACKING_URI to log to "
                "./mlruns. Nothing was trained."
            ) from error
    if register_as:
        with store_errors(store.registry_uri):
            try:
                store.client.get_registered_model(register_as)
            except MlflowException as error:
                if error.error_code not in NOT_FOUND:
                    raise


@contextmanager
def store_errors(uri: str) -> Iterator[None]:
    """Turn a full disk, a lost server or a damaged database into one line."""
    try:
        yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError, ImportError) as error:
        raise RunError(f"MLflow's store at {without_password(uri)} {_fault(error)}.") from error


def without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def is_unreachable(error: BaseException) -> bool:
    lost = ConnectionError, TimeoutError, socket.gaierror
    return any(isinstance(cause, lost) for cause in causes(error))


def is_disk_full(error: BaseException) -> bool:
    return any(
        getattr(cause, "errno", None) == errno.ENOSPC
        or getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        for cause in causes(error)
    )


def _fault(error: Exception) -> str:
    if is_unreachable(error):
        return "does not answer"
    if is_disk_full(error):
        return "is on a full disk"
    text = without_password(str(error))
    first_line = text.strip().partition("\n")[0]
    return f"cannot be used: {first_line[:300].rstrip('.')}"


def _follow_move(client: MlflowClient, folder: Path) -> None:
    here = (folder / ARTEFACTS).as_uri()
    for old in {str(each.artifact_location) for each in client.search_experiments(ViewType.ALL)}:
        if old != here and old.startswith("file:") and old.endswith(f"/{FOLDER}/{ARTEFACTS}"):
            relocate(folder / DATABASE, old, here)
