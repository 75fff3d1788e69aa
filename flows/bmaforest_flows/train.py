"""The flows that train on a user's table."""

from typing import Any

from bmaforest.settings import Settings, make_settings
from bmaforest.settings.presets import PresetName
from bmaforest.settings.tables import EventIs
from bmaforest_flows.pipeline.forms import Place, TableOrPlace, form_flow, layers, registry_layers
from bmaforest_flows.pipeline.jobs import check_base, training_job
from bmaforest_flows.pipeline.secrets import with_secret
from bmaforest_flows.pipeline.training import train_and_publish


@form_flow
def train(
    file: TableOrPlace,
    target: str,
    *,
    preset: PresetName | None = None,
    config: Place | None = None,
    out: Place | None = None,
    event: str | None = None,
    event_is: EventIs | None = None,
    id: list[str] | None = None,
    drop: list[str] | None = None,
    time: str | None = None,
    test_from: str | None = None,
    base: float | None = None,
    seed: int | None = None,
    register_as: str | None = None,
    promote: bool | None = None,
    allow_changes: bool | None = None,
    table: str | None = None,
    query: str | None = None,
    settings: dict[str, Any] | Settings | None = None,
) -> dict[str, Any]:
    """Train a model on a table, and log it to MLflow.

    Args:
        file: A file, or a database's URL. A relative path starts where bmaforest ui runs.
        target: Column to predict.
        preset: Method. Default: paper.
        config: A settings file, as bmaforest inspect --out writes. The other fields override it.
        out: Folder for copies of the model, the summary and the report. For no copies: none.
        event: Level of the target that counts as the event.
        event_is: Whether the event is unwanted, like a default, or wanted, like a response.
        id: ID columns.
        drop: Columns to leave out.
        time: Column of dates or periods. The latest rows are the test rows.
        test_from: With time: the first date or period of the test rows.
        base: For the preset paper: weights are base^(-SBC). Default: picked on validation rows.
        seed: Seed of every random choice. Default: 0.
        register_as: Add the model to MLflow's registry under this name. For a trial: none.
        promote: Make the registered model the champion if it beats the present one. Default: no.
        allow_changes: With promote: let the champion's rule change and columns go. Default: no.
        table: With a database's URL as the file: its table, as NAME or SCHEMA.NAME.
        query: A SELECT statement, in place of a table.
        settings: Any settings, for programs. The file and the fields override them.
    """
    given = layers(settings, config, target=target, preset=preset, id=id, drop=drop, seed=seed)
    chosen = make_settings(
        *registry_layers(given, register_as, promote, allow_changes),
        {"event": event, "event_is": event_is, "time": time, "test_from": test_from},
        {"reading": {"table": table, "query": query}},
        {} if base is None else {"paper": {"base": base}},
    )
    check_base(base, chosen)
    return train_and_publish(training_job(with_secret(file), chosen, out), "train")


@form_flow
def brf(
    file: TableOrPlace,
    target: str,
    *,
    config: Place | None = None,
    out: Place | None = None,
    id: list[str] | None = None,
    drop: list[str] | None = None,
    time: str | None = None,
    test_from: str | None = None,
    seed: int | None = None,
    register_as: str | None = None,
    promote: bool | None = None,
    allow_changes: bool | None = None,
    table: str | None = None,
    query: str | None = None,
    settings: dict[str, Any] | Settings | None = None,
) -> dict[str, Any]:
    """Train Olaniran and Abdullah's Bayesian Random Forest on a table, and log it to MLflow.

    Args:
        file: A file, or a database's URL. A relative path starts where bmaforest ui runs.
        target: Column to predict, a quantity.
        config: A settings file, as bmaforest inspect --out writes. The other fields override it.
        out: Folder for copies of the model, the summary and the report. For no copies: none.
        id: ID columns.
        drop: Columns to leave out.
        time: Column of dates or periods. The latest rows are the test rows.
        test_from: With time: the first date or period of the test rows.
        seed: Seed of every random choice. Default: 0.
        register_as: Add the model to MLflow's registry under this name. For a trial: none.
        promote: Make the registered model the champion if it beats the present one. Default: no.
        allow_changes: With promote: let the champion's rule change and columns go. Default: no.
        table: With a database's URL as the file: its table, as NAME or SCHEMA.NAME.
        query: A SELECT statement, in place of a table.
        settings: Any settings, for programs. The file and the fields override them.
    """
    given = layers(settings, config, target=target, preset="brf", id=id, drop=drop, seed=seed)
    chosen = make_settings(
        *registry_layers(given, register_as, promote, allow_changes),
        {"time": time, "test_from": test_from, "reading": {"table": table, "query": query}},
    )
    return train_and_publish(training_job(with_secret(file), chosen, out), "brf")
