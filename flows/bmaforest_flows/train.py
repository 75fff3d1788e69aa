"""The flows that train on a user's file."""

from collections.abc import Mapping
from typing import Any

from bmaforest.settings import Settings, make_settings
from bmaforest.settings.presets import PresetName
from bmaforest_flows.pipeline.forms import form_flow, layers
from bmaforest_flows.pipeline.jobs import job_from_file
from bmaforest_flows.pipeline.secrets import with_secret
from bmaforest_flows.pipeline.train_and_publish import train_and_publish
from bmaforest_flows.running.handover import prepared

_DEFAULTS = Settings()


@form_flow
def train(
    file: str,
    target: str,
    settings: dict[str, Any] | Settings = _DEFAULTS,
    out: str | None = None,
    config: str | None = None,
    preset: PresetName | None = None,
    id: list[str] | None = None,
    drop: list[str] | None = None,
    seed: int | None = None,
    register_as: str | None = None,
    promote: bool | None = None,
    table: str | None = None,
    query: str | None = None,
) -> dict[str, Any]:
    """Train a model on a table, and log it to MLflow.

    Args:
        file: A file, or a database's URL. A relative path starts where bmaforest ui runs.
        target: Column to predict.
        settings: Any settings, for programs. The file and the fields override them.
        out: Folder for copies of the model, the summary and the report.
        config: A settings file, as bmaforest inspect --out writes. The fields below override it.
        preset: Method. Default: paper.
        id: ID columns. Rows that share an ID stay in one partition.
        drop: Columns to leave out.
        seed: Seed of every random choice. Default: 0.
        register_as: Add the model to MLflow's registry under this name.
        promote: Make the registered model the champion if it beats the present one. Default: no.
        table: With a database's URL as the file: its table, as NAME or SCHEMA.NAME.
        query: A SELECT statement, in place of a table.
    """
    chosen = layers(settings, config, target=target, preset=preset, id=id, drop=drop, seed=seed)
    chosen.append({"reading": {"table": table, "query": query}})
    return _train("train", file, out, chosen, register_as=register_as, promote=promote)


@form_flow
def brf(
    file: str,
    target: str,
    settings: dict[str, Any] | Settings = _DEFAULTS,
    out: str | None = None,
    config: str | None = None,
    id: list[str] | None = None,
    drop: list[str] | None = None,
    seed: int | None = None,
    register_as: str | None = None,
    promote: bool | None = None,
    table: str | None = None,
    query: str | None = None,
) -> dict[str, Any]:
    """Train Olaniran and Abdullah's Bayesian Random Forest on a table, and log it to MLflow.

    Args:
        file: A file, or a database's URL. A relative path starts where bmaforest ui runs.
        target: Column to predict, a quantity.
        settings: Any settings, for programs. The file and the fields override them.
        out: Folder for copies of the model, the summary and the report.
        config: A settings file, as bmaforest inspect --out writes. The fields below override it.
        id: ID columns. Rows that share an ID stay in one partition.
        drop: Columns to leave out.
        seed: Seed of every random choice. Default: 0.
        register_as: Add the model to MLflow's registry under this name.
        promote: Make the registered model the champion if it beats the present one. Default: no.
        table: With a database's URL as the file: its table, as NAME or SCHEMA.NAME.
        query: A SELECT statement, in place of a table.
    """
    chosen = layers(settings, config, target=target, preset="brf", id=id, drop=drop, seed=seed)
    chosen.append({"reading": {"table": table, "query": query}})
    return _train("brf", file, out, chosen, register_as=register_as, promote=promote)


def _train(
    kind: str, file: str, out: str | None, chosen: list[Mapping[str, Any]], **execution: Any
) -> dict[str, Any]:
    job = prepared.get() or job_from_file(
        with_secret(file), make_settings(*chosen, {"execution": execution}), out
    )
    return train_and_publish(job, kind)
