"""The flow that compares the presets on a user's table."""

from typing import Any

from bmaforest.evaluation.contenders import comparison_settings
from bmaforest.settings import Settings
from bmaforest.settings.presets import PresetName
from bmaforest.settings.tables import EventIs
from bmaforest_flows.pipeline.forms import Place, TableOrPlace, form_flow, layers, registry_layers
from bmaforest_flows.pipeline.jobs import comparison_job
from bmaforest_flows.pipeline.secrets import with_secret
from bmaforest_flows.pipeline.training import compare_and_publish


@form_flow
def compare(
    file: TableOrPlace,
    target: str,
    *,
    presets: list[PresetName] | None = None,
    config: Place | None = None,
    out: Place | None = None,
    event: str | None = None,
    event_is: EventIs | None = None,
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
    """Cross-validate the presets, and keep the most readable one that is near the best.

    Args:
        file: A file, or a database's URL. A relative path starts where bmaforest ui runs.
        target: Column to predict.
        presets: Methods to compare. Default: all that suit the target.
        config: A settings file, as bmaforest inspect --out writes. The other fields override it.
        out: Folder for copies of the recommended model and its report. For no copies: none.
        event: Level of the target that counts as the event.
        event_is: Whether the event is unwanted, like a default, or wanted, like a response.
        id: ID columns.
        drop: Columns to leave out.
        time: Column of dates or periods. The latest rows are the test rows.
        test_from: With time: the first date or period of the test rows.
        seed: Seed of every random choice. Default: 0.
        register_as: Register the recommended model in MLflow under this name. For a trial: none.
        promote: Make the registered model the champion if it beats the present one. Default: no.
        allow_changes: With promote: let the champion's rule change and columns go. Default: no.
        table: With a database's URL as the file: its table, as NAME or SCHEMA.NAME.
        query: A SELECT statement, in place of a table.
        settings: Any settings, for programs. The file and the fields override them.
    """
    given = layers(settings, config, target=target, id=id, drop=drop, seed=seed)
    chosen = comparison_settings(
        *registry_layers(given, register_as, promote, allow_changes),
        {"event": event, "event_is": event_is, "time": time, "test_from": test_from},
        {"compare": {"presets": presets or None}, "reading": {"table": table, "query": query}},
    )
    return compare_and_publish(comparison_job(with_secret(file), chosen, out))
