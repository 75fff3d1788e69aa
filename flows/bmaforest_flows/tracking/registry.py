"""Registering a run's model, and moving the `champion` alias when it has earned it."""

from dataclasses import asdict
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from mlflow.entities import LoggedModel
from mlflow.exceptions import MlflowException

from bmaforest.errors import InputError
from bmaforest.evaluation.promotion import Verdict, judge
from bmaforest.training.record import TrainingRun
from bmaforest_flows.tracking.headline import headline
from bmaforest_flows.tracking.mlflow_internals import mark_registered
from bmaforest_flows.tracking.model_uris import fetch_model
from bmaforest_flows.tracking.runs import Tracker, as_markdown
from bmaforest_flows.tracking.store import Store, store_errors

CHAMPION = "champion"
FINGERPRINTS_FILE = "row_fingerprints.npz"


def register(
    tracker: Tracker, run: TrainingRun, summary: dict[str, Any], logged: LoggedModel
) -> dict[str, Any]:
    """Returns the record of what was done and why, which is also kept with the version."""
    name, store = str(run.settings.execution.register_as), tracker.store
    with store_errors(store.uri):
        try:
            store.client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS"):
                raise
        version = store.client.create_model_version(
            name, logged.artifact_location, tracker.run_id, model_id=logged.model_id
        ).version
        record: dict[str, Any] = {"name": name, "version": int(version)}
        mark_registered(store.client, logged.model_id, name, version)
        if run.settings.execution.promote:
            record |= _contest(store, run, name, version)
        store.client.update_model_version(name, version, _description(summary, record))
        store.client.log_dict(tracker.run_id, record, "registry.json")
    tracker.set_tags({f"registry.{key}": value for key, value in record.items()})
    return record


def _description(summary: dict[str, Any], record: dict[str, Any]) -> str:
    lines = [f"Preset {summary['preset']}, on {summary['source']}. {headline(summary)}"]
    if "promoted" in record:
        lines.append(f"{'Promoted' if record['promoted'] else 'Not promoted'}. {record['reason']}")
    return "\n\n".join(map(as_markdown, lines))


def _contest(store: Store, run: TrainingRun, name: str, version: str) -> dict[str, Any]:
    holder = _champion(store, name)
    verdict = _verdict(store, run, name, holder)
    if verdict.promote and _champion(store, name) != holder:
        verdict = Verdict(False, "The champion changed while the two were being compared.")
    if verdict.promote:
        store.client.set_registered_model_alias(name, CHAMPION, version)
    figures = asdict(verdict)
    record = {"promoted": figures.pop("promote"), "compared_with": holder, **figures}
    # Unity Catalog refuses a dot in a tag's key, and a long value.
    prefix = "promotion_" if store.is_unity_catalog else "promotion."
    for key, value in record.items():
        if value is not None:
            store.client.set_model_version_tag(name, version, prefix + key, str(value)[:1000])
    return record


def _champion(store: Store, name: str) -> int | None:
    version = store.client.get_registered_model(name).aliases.get(CHAMPION)
    return None if version is None else int(version)


def _verdict(store: Store, run: TrainingRun, name: str, holder: int | None) -> Verdict:
    if holder is None:
        return Verdict(True, "There was no champion.")
    try:
        champion = fetch_model(f"models:/{name}/{holder}")
    except InputError as error:
        return Verdict(False, f"The champion cannot be loaded: {error}")
    run_id = str(store.client.get_model_version(name, str(holder)).run_id)
    if FINGERPRINTS_FILE not in (file.path for file in store.client.list_artifacts(run_id)):
        return Verdict(False, "The champion's run does not say which rows it trained on.")
    with (
        TemporaryDirectory() as folder,
        np.load(store.client.download_artifacts(run_id, FINGERPRINTS_FILE, folder)) as rows,
    ):
        return judge(run, champion, dict(rows))
