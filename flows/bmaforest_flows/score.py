"""The flow that scores tables, for schedules. The command `score` needs no flow."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from bmaforest.errors import InputError
from bmaforest.phrases import counted
from bmaforest.scoring.batch import Options, Scored, destination
from bmaforest.scoring.model import load
from bmaforest.scoring.rounds import Round, plan_round
from bmaforest.settings import make_settings, read_settings
from bmaforest.settings.database_urls import IfExists, is_url
from bmaforest.settings.execution import ExecutionSettings
from bmaforest.settings.shortlist import ShortlistSettings
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.patterns import is_pattern, tables_at
from bmaforest.tables.table import Table
from bmaforest_flows.pipeline.forms import Place, TableOrPlace, form_flow, layers, settings_of
from bmaforest_flows.pipeline.run_page import show_notes, show_warnings
from bmaforest_flows.pipeline.scoring import each_in_turn, table_scorer
from bmaforest_flows.pipeline.secrets import with_secret
from bmaforest_flows.running.runner import prefect_runner
from bmaforest_flows.tracking.model_uris import log_model_used
from bmaforest_flows.tracking.runs import Tracker, tracked_run
from bmaforest_flows.tracking.store import open_store, store_errors

# On the MLflow run that wrote a file's scores to a database: a digest of both places.
_DELIVERY_TAG = "bmaforest.delivery"


@form_flow
def score(
    model: Place,
    file: TableOrPlace,
    out: Place,
    *,
    reasons: Annotated[int, Field(ge=0)] = 0,
    accept: list[str] | None = None,
    id: list[str] | None = None,
    table: str | None = None,
    query: str | None = None,
    out_table: str | None = None,
    if_exists: IfExists | None = None,
    best: int | None = None,
    budget: float | None = None,
    cost: str | None = None,
    lowest: bool | None = None,
    dask: str | None = None,
    config: Place | None = None,
    reading: ReadingSettings | None = None,
) -> int:
    """Score a table with a saved model. MLflow is told which model it was, and the counts.

    Args:
        model: A model.bmaf file, or an MLflow URI such as models:/NAME@champion.
        file: A file, a database's URL, or a pattern such as monthly/*.csv, whose files are each
            scored once. A relative path starts where bmaforest ui runs.
        out: A .csv, .csv.gz or .parquet file, or a database's URL. The * in scores/*.csv stands
            for the name of the file that is scored.
        reasons: Add this many of the strongest reasons for each row.
        accept: Inputs to score as they are, although they look broken.
        id: Further columns to pass through, as a key.
        table: With a database's URL as the file: its table, as NAME or SCHEMA.NAME.
        query: A SELECT statement, in place of a table.
        out_table: With a database's URL as out: the table for the scores.
        if_exists: If it exists: append the rows whose IDs it lacks, also update those that differ,
            or replace its rows. Default: fail.
        best: Mark at most this many rows in a column _SELECTED_, by expected profit or score.
        budget: Select rows until they cost this much.
        cost: What a selected row takes from the budget: a number, or a column.
        lowest: Select rows to pass, as in lending, instead of rows to flag. Default: no.
        dask: Score the files of a Parquet folder or a pattern on Dask, into a folder: local, or a
            scheduler's address.
        config: A settings file whose [reading] says how to read the table, if that is needed.
        reading: The same, for programs. The file overrides it.
    """
    chosen = layers(None, None, best=best, budget=budget, cost=cost, lowest=lowest)
    in_file = read_settings(Path(config).expanduser()).get("reading") if config else None
    ways = (
        reading and reading.model_dump(exclude_unset=True),
        in_file,
        {"table": table, "query": query},
    )
    reading = make_settings(*({"reading": way} for way in ways)).reading
    options = Options(
        reasons, reading, settings_of(ShortlistSettings, chosen), id or (), accept or ()
    )
    execution = settings_of(ExecutionSettings, layers(None, None, dask=dask))
    frame = None if isinstance(file, str | Path) else Table.of(file)
    source = with_secret(_text(file)) if frame is None else "a frame"
    name, out = _text(model), with_secret(_text(out))
    place_of = partial(destination, table=out_table, if_exists=if_exists, model=name)
    planned = _plan(source, out, place_of(out), if_exists, is_parallel=dask is not None)
    if planned.done:
        show_notes([f"Scored before, and left as they are: {counted(planned.done, 'file')}."])
    show_warnings(f"Warning: {warning}" for warning in planned.warnings)
    if not planned.due:
        show_notes([f"No new file matches {source}."])
        return 0

    with prefect_runner() as runner:
        loaded = runner.run_here("model", load, name)

        def score_one(file: str, out: str) -> int:
            place = place_of(out)
            with tracked_run(f"score {file}", "score") as tracker:
                tracker.log_params({"file": file, "out": out, "reasons": reasons})
                given = layers(
                    None, None, table=table, query=query, out_table=out_table, accept=accept
                )
                tracker.log_params(given[-1])
                tracker.set_tags({_DELIVERY_TAG: _delivery(file, place)})
                used = log_model_used(tracker, name, loaded)
                task = f"scoring {len(runner)}" if len(planned.due) > 1 else "scoring"
                rows = file if frame is None else frame
                scored = runner.run_here(task, scorer, rows, place, after=["model"])
                where = place.absolute() if isinstance(place, Path) else place
                show_notes(
                    [f"Scored {counted(scored.rows, 'row')} of {file} with {used} into {where}."]
                )
                _log(tracker, scored)
            return scored.rows

        with table_scorer(loaded, options, execution) as scorer:
            return each_in_turn(planned.due, score_one)


def _text(place: object) -> str:
    """A URL keeps its class, which hides its password."""
    return place if isinstance(place, str) else str(place)


def _plan(
    source: str, out: str, place: object, if_exists: IfExists | None, *, is_parallel: bool
) -> Round:
    """A schedule runs again and again, and must neither repeat nor replace what it has issued."""
    if not is_pattern(source) or is_parallel or (not is_url(out) and "*" in out):
        return plan_round(source, out)
    if not is_url(out) or if_exists in (None, "fail", "replace"):
        raise InputError(
            f"Each file of {source} is scored once, and its scores are kept. Put a * in out, as in "
            "scores/*.csv, or append them to a database's table with if_exists."
        )
    tables, is_delivered = list(map(str, tables_at(source))), _delivery_check()
    due = [(one, out) for one in tables if not is_delivered(_delivery(one, place))]
    return Round(due, len(tables) - len(due))


def _delivery(file: str, place: object) -> str:
    whole = file if is_url(file) else Path(file).absolute()
    return hashlib.sha256(f"{whole}\n{place}".encode()).hexdigest()[:32]


def _delivery_check() -> Callable[[str], bool]:
    store = open_store()

    def is_delivered(delivery: str) -> bool:
        query = f"tags.`{_DELIVERY_TAG}` = '{delivery}' and attributes.status = 'FINISHED'"
        with store_errors(store.uri):
            return bool(store.client.search_runs([store.experiment_id()], query, max_results=1))

    return is_delivered


def _log(tracker: Tracker, scored: Scored) -> None:
    figures: dict[str, Any] = {
        "rows": scored.rows,
        "empty_rows": scored.empty_rows,
        "unseen_levels": scored.counts.unseen.total(),
        "rows_with_infinity": scored.counts.infinite_rows,
    }
    tracker.log_metrics(figures)
    tracker.post_table("Scored", list(figures), [list(figures.values())])
    show_notes(f"Note: {note}" for note in scored.notes)
    show_warnings(f"Warning: {warning}" for warning in scored.warnings)
