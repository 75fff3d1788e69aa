"""Training in two halves: read and refuse, which is quick, and then fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from bmaforest.diagram.weights.weighing import OwnWeighting
from bmaforest.diagram.wiring import Runner
from bmaforest.errors import InputError
from bmaforest.presets.method import Method
from bmaforest.presets.paper.method import with_own_boxes
from bmaforest.reporting import page
from bmaforest.runs.arguments import SettingsLike, TableLike, given_settings, read_given, warn_of
from bmaforest.runs.incumbent_model import with_incumbent_scores
from bmaforest.runs.run import Run
from bmaforest.settings import Settings, make_settings
from bmaforest.settings.database_urls import is_url
from bmaforest.settings.presets import PresetName, WeightingName
from bmaforest.tables.intake import Intake
from bmaforest.tables.table import Table
from bmaforest.training import pipeline
from bmaforest.training.incumbent import names_model
from bmaforest.training.intake import read_intake
from bmaforest.training.record import TrainingRun

if TYPE_CHECKING:
    from bmaforest.diagram.surrogate.search import OwnSurrogate


@dataclass(frozen=True, eq=False)
class Prepared:
    """source: names the table for people. place: where it is, unless it was handed over."""

    source: str
    place: str | None
    table: Table
    intake: Intake
    settings: Settings


def train(
    table: TableLike,
    target: str | None = None,
    preset: PresetName | None = None,
    settings: SettingsLike = None,
    *,
    weighting: WeightingName | OwnWeighting | None = None,
    surrogate: "OwnSurrogate | None" = None,
) -> Run:
    """Do what `bmaforest train` does, without Prefect or MLflow, and write nothing.

    table: a DataFrame, a file's path or a database's URL.
    settings: nested as in the TOML file, or that file's path. `target` and `preset` override it.
    weighting: a name, or for preset paper a function from the `Branches` to a weight for each tree.
    surrogate: for preset paper, a function of (inputs, hidden, outputs) that builds a torch module.
    """
    named = None if callable(weighting) else weighting
    given = {"target": target, "preset": preset, "weighting": named}
    chosen = make_settings(given_settings(settings), given)
    method = with_own_boxes(chosen, weighting, surrogate)
    prepared = prepare(table, chosen)
    with pipeline.local_runner(chosen) as runner:
        training = fit(prepared, runner, method)
    warn_of([*training.intake.warnings, *training.fit.warnings])
    return Run.of(training)


def prepare(
    table: TableLike,
    settings: Settings,
    check: Callable[[Intake, Settings], None] = pipeline.check_intake,
    name: str = "a DataFrame",
) -> Prepared:
    """Read the table, and refuse all that can be refused before a model is fitted."""
    if settings.target is None:
        raise InputError("Name the column to predict: --target COL, or the setting target.")
    source, place, read = read_given(table, settings.reading, name)
    query = None if place is None or is_url(table) else settings.reading.query
    if settings.incumbent is not None and names_model(settings.incumbent, read):
        intake = read_intake(read, settings.model_copy(update={"incumbent": None}), query)
        intake = _with_incumbent_model(intake, settings.incumbent)
    else:
        intake = read_intake(read, settings, query)
    check(intake, settings)
    page.check(intake.table, intake.data.schema.target, settings)
    return Prepared(source, place, read, intake, settings)


def _with_incumbent_model(intake: Intake, place: str) -> Intake:
    compared = intake.is_test if intake.test is not None else None
    table, warnings = with_incumbent_scores(
        place, intake.table, intake.data.schema.target, compared
    )
    return replace(intake, table=table, warnings=(*intake.warnings, *warnings))


def fit(prepared: Prepared, runner: Runner, method: Method[Any] | None = None) -> TrainingRun:
    return pipeline.train(runner, prepared.source, prepared.intake, prepared.settings, method)
