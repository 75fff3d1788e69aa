"""The flow that scores a table, for schedules. The command `score` needs no flow."""

from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from bmaforest.database_urls import IfExists
from bmaforest.phrases import counted
from bmaforest.scoring.batch import destination, score_file
from bmaforest.settings import make_settings, read_settings
from bmaforest.settings.shortlist import ShortlistSettings
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.patterns import latest_table
from bmaforest_flows.pipeline.forms import form_flow, layers, settings_of
from bmaforest_flows.pipeline.model_source import load_model
from bmaforest_flows.pipeline.run_page import show_notes
from bmaforest_flows.pipeline.secrets import with_secret
from bmaforest_flows.running.runner import prefect_runner
from bmaforest_flows.tracking.model_use import log_model_used
from bmaforest_flows.tracking.runs import tracked_run

_WORKED_OUT = ReadingSettings()


@form_flow
def score(
    model: str,
    file: str,
    out: str,
    reasons: Annotated[int, Field(ge=0)] = 0,
    reading: ReadingSettings = _WORKED_OUT,
    config: str | None = None,
    best: int | None = None,
    budget: float | None = None,
    cost: str | None = None,
    lowest: bool | None = None,
    table: str | None = None,
    query: str | None = None,
    out_table: str | None = None,
    if_exists: IfExists | None = None,
    id: list[str] | None = None,
) -> int:
    """Score a table with a saved model. MLflow is told which model it was, and the counts.

    Args:
        model: A model.bmaf file, or an MLflow URI such as models:/NAME@champion.
        file: A file, a database's URL, or a pattern such as monthly/*.csv for its last file by
            name. A relative path starts where bmaforest ui runs.
        out: A .csv, .csv.gz or .parquet file, which replaces an earlier one, or a database's URL.
            After a pattern, the * in scores/*.csv stands for the name of the file that is scored.
        reasons: Add this many of the strongest reasons for each row.
        reading: How to read the table, where it cannot be worked out.
        config: A settings file whose [reading] says how to read the table, if that is needed.
        best: Mark at most this many rows in a column _SELECTED_, by expected profit or score.
        budget: Select rows until they cost this much.
        cost: What a selected row takes from the budget: a number, or a column.
        lowest: Select rows to pass, as in lending, instead of rows to flag. Default: no.
        table: With a database's URL as the file: its table, as NAME or SCHEMA.NAME.
        query: A SELECT statement, in place of a table.
        out_table: With a database's URL as out: the table for the scores.
        if_exists: If it exists, append the rows whose IDs it lacks, or replace its rows.
            Default: fail.
        id: Further columns to pass through, as a key.
    """
    chosen = layers({}, None, best=best, budget=budget, cost=cost, lowest=lowest)
    rule = settings_of(ShortlistSettings, chosen)
    in_file = read_settings(Path(config).expanduser()).get("reading") if config else None
    reading = make_settings(
        {"reading": reading.model_dump(exclude_unset=True)},
        {"reading": in_file},
        {"reading": {"table": table, "query": query}},
    ).reading
    file, out = latest_table(with_secret(file), with_secret(out))
    with prefect_runner() as runner, tracked_run(f"score {file}", "score") as tracker:
        tracker.log_params({"model": model, "file": file, "out": out, "reasons": reasons})
        tracker.log_params(layers({}, None, table=table, query=query, out_table=out_table)[-1])
        place = destination(out, out_table, if_exists, model)
        loaded = runner.run_here("model", load_model, model)
        used = log_model_used(tracker, model, loaded)
        scoring = partial(score_file, loaded, file, place, reasons, reading, rule, id or ())
        counts = runner.run_here("scoring", scoring, after=["model"])
        figures = {
            "rows": counts.rows,
            "empty_rows": counts.empty_rows,
            "unseen_levels": sum(counts.unseen.values()),
            "rows_with_infinity": counts.infinite,
        }
        tracker.log_metrics(figures)
        tracker.post_table("Scored", list(figures), [list(figures.values())])
        where = place.absolute() if isinstance(place, Path) else place
        show_notes([f"Scored {counted(counts.rows, 'row')} of {file} with {used} into {where}."])
        show_notes(f"Note: {note}" for note in counts.notes)
        show_notes(f"Warning: {warning}" for warning in counts.warnings)
    return counts.rows
