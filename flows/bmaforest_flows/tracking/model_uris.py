"""Models by their MLflow URI. Only `model.bmaf` is read: the code logged with it never runs."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.artifacts import download_artifacts
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from bmaforest.errors import InputError, did_you_mean
from bmaforest.model.contents import Contents
from bmaforest.scoring.model import Model, load
from bmaforest_flows.tracking.places import MODEL_FILE
from bmaforest_flows.tracking.runs import FINGERPRINT_TAG, Tracker
from bmaforest_flows.tracking.store import (
    NOT_FOUND,
    Store,
    existing_uris,
    is_disk_full,
    is_unreachable,
    open_store,
    store_errors,
)

FORMS = "runs:/RUN_ID, models:/NAME@ALIAS or models:/NAME/VERSION"


class NotInStoreError(InputError):
    """The store has no such run or registered model."""


def fetch_model(uri: str) -> Model:
    if not (stores := existing_uris()):
        raise InputError(
            f"Cannot find {uri}: there is no mlruns/mlflow.db here. "
            "Run this in the folder where you trained, or set MLFLOW_TRACKING_URI."
        )
    faults = []
    for store in map(open_store, stores):
        try:
            return _fetch(store, uri)
        except NotInStoreError as error:
            faults.append(error)
    raise faults[0]


def _fetch(store: Store, uri: str) -> Model:
    with store_errors(store.uri), TemporaryDirectory() as folder:
        try:
            location = _location(store, uri)
        except MlflowException as error:
            if error.error_code not in NOT_FOUND:
                raise
            cause = error.message.rstrip(".")
            raise NotInStoreError(f"Cannot find {uri}: {cause}.{_advice(store, uri)}") from error
        try:
            path = download_artifacts(location, dst_path=folder, tracking_uri=store.uri)
        except (MlflowException, OSError) as error:
            if is_unreachable(error) or is_disk_full(error):
                raise
            raise InputError(f"{uri} holds no {MODEL_FILE}: name a training run.") from error
        return load(Path(path))


def _location(store: Store, uri: str) -> str:
    scheme, _, rest = uri.partition(":/")
    name, _, tail = rest.strip("/").partition("/")
    if scheme == "runs" and name and tail in ("", "model", MODEL_FILE):
        return f"{store.client.get_run(name).info.artifact_uri}/{MODEL_FILE}"
    if scheme == "runs" or not name:
        raise InputError(f"{uri} does not name a model: use {FORMS}.")
    if name.startswith("m-") and not tail and "@" not in name:
        return f"{store.client.get_logged_model(name).artifact_location}/data/{MODEL_FILE}"
    if not (run_id := _version(store, uri).run_id):
        raise InputError(f"{uri} was not registered from a training run.")
    return _location(store, f"runs:/{run_id}")


def log_model_used(tracker: Tracker, name: str, model: Contents) -> str:
    """Returns `name`, with the version that an alias stood for."""
    version = _version_behind(name, model)
    tracker.log_params({"model": name} | ({"model_version": version} if version else {}))
    tracker.set_tags(
        {
            FINGERPRINT_TAG: model.fingerprint,
            "bmaforest.model_run_id": model.origin.mlflow_run_id or "",
        }
    )
    return f"{name} (version {version})" if version else name


def _version_behind(uri: str, model: Contents) -> str | None:
    """The number of the registered version that `model` was loaded from, if it was."""
    if not uri.startswith("models:/"):
        return None
    with suppress(InputError, MlflowException):
        version = _version(open_store(), uri)
        # An alias may have moved since.
        if version.run_id == model.origin.mlflow_run_id:
            return str(version.version)
    return None


def _version(store: Store, uri: str) -> ModelVersion:
    name, _, tail = uri.removeprefix("models:/").strip("/").partition("/")
    name, _, alias = name.partition("@")
    if alias and not tail:
        return store.client.get_model_version_by_alias(name, alias)
    if tail.isdecimal() and not alias:
        return store.client.get_model_version(name, tail)
    if tail != "latest":
        raise InputError(f"{uri} does not name a model: use {FORMS}.")
    versions = store.client.get_registered_model(name).latest_versions
    if store.is_unity_catalog:
        versions = store.client.search_model_versions(f"name = '{name}'")
    if not versions:
        raise InputError(f"Cannot find {uri}: the model has no versions.")
    return max(versions, key=lambda each: int(each.version))


def _advice(store: Store, uri: str) -> str:
    if not uri.startswith("models:/"):
        return ""
    name = uri.removeprefix("models:/").partition("/")[0].partition("@")[0]
    known = [model.name for model in store.client.search_registered_models()]
    if name in known:
        return " The alias champion is set by train --promote." if "@champion" in uri else ""
    return did_you_mean(name, known)
