"""Registering a model, and moving the `champion` alias when it has earned it."""

from collections.abc import Sequence
from dataclasses import asdict
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from mlflow.exceptions import MlflowException

from bmaforest.errors import InputError
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.evaluation.policy import NONE, action_shares, policy_of, shares_in_words
from bmaforest.evaluation.promotion import Entrant, Verdict, judge, row_fingerprints
from bmaforest.runs.run import Run
from bmaforest.scoring.model import Model
from bmaforest.settings.execution import ExecutionSettings
from bmaforest_flows.tracking.headline import headline
from bmaforest_flows.tracking.mlflow_internals import mark_registered
from bmaforest_flows.tracking.model_uris import fetch_model
from bmaforest_flows.tracking.places import FINGERPRINTS_FILE
from bmaforest_flows.tracking.runs import Tracker, as_markdown
from bmaforest_flows.tracking.store import Store, store_errors

CHAMPION = "champion"
# Unity Catalog refuses a longer value in a tag.
MAX_TAG_LENGTH = 1000


def register_trained(tracker: Tracker, run: Run, model_id: str) -> dict[str, Any]:
    rows, summary = run.evaluation.rows, run.summary
    return register(
        tracker,
        model_id,
        Entrant(run.model, row_fingerprints(run.training)),
        rows if rows.kind == "test" else None,
        run.training.settings.execution,
        [f"Preset {summary['preset']}, on {summary['source']}. {headline(summary)}"],
    )


def register(
    tracker: Tracker,
    model_id: str,
    entrant: Entrant,
    rows: HeldOut | None,
    asked: ExecutionSettings,
    about: Sequence[str],
) -> dict[str, Any]:
    """Add a logged model as a version. Returns the record of what was done and why.

    rows: on which to compare it with the champion. about: what its description opens with.
    """
    name, store, model = str(asked.register_as), tracker.store, entrant.model
    policy = {part: words for part, words in policy_of(model).items() if words != NONE}
    shares = action_shares(model, rows) if rows else {}
    lines = [*about, *(f"{part}: {words}." for part, words in policy.items())]
    if rows and shares:
        lines.append(f"Of the {len(rows.data):,} rows, it {shares_in_words(shares)}.")
    tags: dict[str, Any] = {
        f"policy.{part.lower().replace(' ', '_')}": words for part, words in policy.items()
    }
    tags |= {f"policy.{action}_share": f"{share:.4f}" for action, share in shares.items()}
    with store_errors(store.uri):
        version = _add_version(store, name, model_id)
        record: dict[str, Any] = {"name": name, "version": int(version)}
        if asked.promote:
            outcome = _contest(store, name, version, entrant, rows, asked.allow_changes)
            record |= outcome
            tags |= {f"promotion.{key}": value for key, value in outcome.items()}
            lines.append(
                f"{'Promoted' if record['promoted'] else 'Not promoted'}. {record['reason']}"
            )
        for key, value in tags.items():
            # Unity Catalog refuses a dot in a tag's key.
            key = key.replace(".", "_") if store.is_unity_catalog else key
            if value is not None:
                store.client.set_model_version_tag(name, version, key, str(value)[:MAX_TAG_LENGTH])
        store.client.update_model_version(name, version, "\n\n".join(map(as_markdown, lines)))
        store.client.log_dict(tracker.run_id, record, "registry.json")
    tracker.set_tags({f"registry.{key}": value for key, value in record.items()})
    tracker.post_table("Registry", list(record), [list(record.values())])
    return record


def entrant_of(store: Store, model: Model) -> Entrant:
    """With the record of its rows from the run that trained it, or trained what it revises."""
    runs = [model.origin.mlflow_run_id, *(one.parent_run_id for one in model.revisions)]
    for run_id in (str(one) for one in runs if store.find_run(one)):
        if FINGERPRINTS_FILE in (file.path for file in store.client.list_artifacts(run_id)):
            with (
                TemporaryDirectory() as folder,
                np.load(store.client.download_artifacts(run_id, FINGERPRINTS_FILE, folder)) as rows,
            ):
                return Entrant(model, dict(rows))
    return Entrant(model, None)


def _add_version(store: Store, name: str, model_id: str) -> str:
    try:
        store.client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS"):
            raise
    logged = store.client.get_logged_model(model_id)
    version = store.client.create_model_version(
        name, logged.artifact_location, logged.source_run_id, model_id=model_id
    ).version
    mark_registered(store.client, model_id, name, version)
    return str(version)


def _contest(
    store: Store,
    name: str,
    version: str,
    entrant: Entrant,
    rows: HeldOut | None,
    allow_changes: bool,
) -> dict[str, Any]:
    if (holder := _champion(store, name)) is None:
        verdict = Verdict(True, "There was no champion.")
    else:
        try:
            champion = fetch_model(f"models:/{name}/{holder}")
        except InputError as error:
            verdict = Verdict(False, f"The champion cannot be loaded: {error}")
        else:
            rival = entrant_of(store, champion)
            verdict = judge(entrant, rival, rows, allow_changes=allow_changes)
    if verdict.promote and _champion(store, name) != holder:
        verdict = Verdict(False, "The champion changed while the two were being compared.")
    if verdict.promote:
        store.client.set_registered_model_alias(name, CHAMPION, version)
    figures = asdict(verdict)
    return {"promoted": figures.pop("promote"), "compared_with": holder, **figures}


def _champion(store: Store, name: str) -> int | None:
    version = store.client.get_registered_model(name).aliases.get(CHAMPION)
    return None if version is None else int(version)
