"""The review of a model that exists, or of a column of its scores. Nothing is trained."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bmaforest.arrays import Flags
from bmaforest.errors import InputError
from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.evaluation.promotion import learned_among
from bmaforest.evaluation.review import Review
from bmaforest.phrases import counted
from bmaforest.reporting import page
from bmaforest.reporting.findings.review_verdicts import learned_words
from bmaforest.runs.arguments import SettingsLike, TableLike, given_settings, read_given, warn_of
from bmaforest.runs.incumbent_model import with_incumbent_scores
from bmaforest.runs.run import Run
from bmaforest.runs.validation_rows import (
    schema_for,
    target_of,
    with_own_expressions,
    with_predictions,
    without_excluded,
)
from bmaforest.runs.validation_subject import as_subject, with_surroundings
from bmaforest.scoring.broken_feeds import broken_inputs
from bmaforest.scoring.model import Model, load
from bmaforest.settings import Settings, make_settings
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.encoder import encode_outcomes
from bmaforest.tables.names import quoted
from bmaforest.tables.waterfall import Removal, Waterfall
from bmaforest.training.incumbent import names_model
from bmaforest.training.later_rows import read_rows

ModelLike = Model | str | os.PathLike[str]
FEWEST_ROWS = 10


def validate(
    model: ModelLike | TableLike | None = None,
    table: TableLike | None = None,
    target: str | None = None,
    settings: SettingsLike = None,
    *,
    score: str | None = None,
    time: str | None = None,
    id: str | list[str] | None = None,
) -> Run:
    """Do what `bmaforest validate` does, without Prefect or MLflow, and write nothing.

    model: a `Model`, its path or its MLflow URI. Leave it out with `score`.
    table: a DataFrame, a file's path or a database's URL.
    score: a column of probabilities, points or grades, to judge in place of a model.
    settings: nested as in the TOML file, or that file's path. The other arguments override it.
    """
    if score is not None and table is None and not isinstance(model, Model):
        model, table = None, model
    if table is None:
        raise InputError("Give validate a model and a table, or a table and score=COLUMN.")
    if not isinstance(model, Model | str | os.PathLike | None):
        raise InputError(
            f"validate takes a Model or its path first, not {type(model).__name__}. A run has "
            "one as .model, and an estimator as .model_."
        )
    named = {"target": target, "time": time, "id": [id] if isinstance(id, str) else id}
    chosen = validation_settings(given_settings(settings), named)
    run = prepare_validation(model, table, chosen, score)
    learned = [learned_words(run.review)] if run.review.learned and run.review.learned.rows else []
    warn_of([*run.review.broken, *learned, *run.review.warnings])
    return run


def validation_settings(*layers: Mapping[str, Any]) -> Settings:
    """As `make_settings`. No preset is trained, so `pass_points` need not name one."""
    try:
        return make_settings(*layers)
    except InputError as refusal:
        try:
            return make_settings(*layers, {"preset": "scorecard"})
        except InputError:
            raise refusal from None


def prepare_validation(
    model: ModelLike | None,
    table: TableLike,
    settings: Settings,
    score: str | None = None,
    name: str = "a DataFrame",
) -> Run:
    """Read and score the table, and refuse all that can be refused. The figures come later."""
    if (model is None) == (score is None):
        raise InputError("Give either a model, or a column of scores with --score.")
    given = model if model is None or isinstance(model, Model) else load(model)
    source, place, read = read_given(table, settings.reading, name)
    cells, own = with_own_expressions(given, read, settings)
    target, notes = target_of(given, cells, settings)
    # The model's exclusions come first, as in training, and may read the outcome.
    cells, exclusions, removals = without_excluded([given.schema, own] if given else [own], cells)
    notes += [removal.sentence for removal in removals]
    subject = as_subject(given or score or "", cells, target, settings)
    model = subject.model

    schema = schema_for(replace(model.schema, exclusions=()), target, subject.table, settings)
    later = read_rows(schema, subject.table, model.inputs_needed, has_outcomes=False)
    schema, cells = replace(schema, exclusions=exclusions), later.table
    data = replace(later.data, schema=schema, y=encode_outcomes(schema, cells)[0])
    notes += later.notes
    everyone = with_predictions(model, source, data, cells, settings, notes)
    has_score = np.isfinite(everyone.predicted.sum(axis=1))
    everyone, removals = everyone.take(has_score), [*removals, *later.removals]
    if unscored := subject.rows_without_score + int(np.count_nonzero(~has_score)):
        notes.append(f"Left out {counted(unscored, 'row')} with no score.")
        removals.append(Removal("With no score", unscored))
    known = _with_outcomes(everyone.data)
    if unknown := int(np.count_nonzero(~known)):
        notes.append(f"Left out {counted(unknown, 'row')} with no target, but for stability.")
        removals.append(Removal("With no target", unknown))

    rows, warnings = everyone.take(known), list[str]()
    if settings.incumbent is not None and names_model(settings.incumbent, cells):
        with_scores, warnings = with_incumbent_scores(settings.incumbent, rows.table, target)
        rows = replace(rows, table=with_scores)
    page.check(rows.table, target, settings)
    model = with_surroundings(subject, rows, settings, notes)
    check = model.scorer.check
    broken = broken_inputs(check, check(later.encoded).counts()) if given else {}
    review = Review(
        subject.given,
        place,
        read,
        everyone,
        {name: flags[has_score] for name, flags in later.encoded.unseen_by_input.items()},
        Waterfall(len(rows.data), tuple(removals)),
        learned_among(model, rows.table),
        tuple(notes),
        tuple(warnings),
        tuple(f"{quoted(schema.inputs[at].name)} {it.words}." for at, it in broken.items()),
        subject.ranks_only,
    )
    return Run(Evaluation(model, rows, settings, review=review))


def _with_outcomes(data: Dataset) -> Flags:
    known, target = ~np.isnan(data.y), data.schema.target
    if (cases := data.weighing.cases[known].sum()) < FEWEST_ROWS:
        raise InputError(
            f"Only {counted(cases, 'row')} can be judged by a value of {quoted(target.name)}, and "
            f"{FEWEST_ROWS} are needed. Without outcomes, use bmaforest monitor."
        )
    if len(np.unique(data.y[known])) < 2:
        raise InputError(
            f"Every row has the same value of {quoted(target.name)}, so no score can part them. "
            "Add rows with other outcomes, or use bmaforest monitor."
        )
    return known
