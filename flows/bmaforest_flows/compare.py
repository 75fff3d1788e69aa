"""The flow that compares the presets on a user's table."""

from typing import Any

from bmaforest.evaluation.contenders import comparison_settings
from bmaforest.settings import Settings
from bmaforest.settings.presets import PresetName
from bmaforest_flows.pipeline.comparison import compare_and_publish
from bmaforest_flows.pipeline.forms import form_flow, layers
from bmaforest_flows.pipeline.jobs import check_comparing, job_from_file
from bmaforest_flows.pipeline.secrets import with_secret
from bmaforest_flows.running.handover import prepared

_DEFAULTS = Settings()


@form_flow
def compare(
    file: str,
    target: str,
    settings: dict[str, Any] | Settings = _DEFAULTS,
    out: str | None = None,
    config: str | None = None,
    presets: list[PresetName] | None = None,
    id: list[str] | None = None,
    drop: list[str] | None = None,
    seed: int | None = None,
    register_as: str | None = None,
    promote: bool | None = None,
    table: str | None = None,
    query: str | None = None,
) -> dict[str, Any]:
    """Cross-validate the presets, and keep the most readable one that is near the best.

    Args:
        file: A file, or a database's URL. A relative path starts where bmaforest ui runs.
        target: Column to predict.
        settings: Any settings, for programs. The file and the fields override them.
        out: Folder for copies of the recommended model, its summary and the report.
        config: A settings file, as bmaforest inspect --out writes. The fields below override it.
        presets: Methods to compare. Default: all that suit the target.
        id: ID columns. Rows that share an ID stay in one partition.
        drop: Columns to leave out.
        seed: Seed of every random choice. Default: 0.
        register_as: Add the recommended model to MLflow's registry under this name.
        promote: Make the registered model the champion if it beats the present one. Default: no.
        table: With a database's URL as the file: its table, as NAME or SCHEMA.NAME.
        query: A SELECT statement, in place of a table.
    """
    if (job := prepared.get()) is None:
        chosen = comparison_settings(
            *layers(settings, config, target=target, id=id, drop=drop, seed=seed),
            {"compare": {"presets": presets or None}, "reading": {"table": table, "query": query}},
            {"execution": {"register_as": register_as, "promote": promote}},
        )
        job = job_from_file(with_secret(file), chosen, out, check=check_comparing)
    return compare_and_publish(job)
