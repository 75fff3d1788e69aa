"""From files to a model that is checked, and ready to be monitored."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from bmaforest.errors import InputError
from bmaforest.importing.card_model import Draft, card_model
from bmaforest.importing.columns import raw_inputs, target_of, with_roles
from bmaforest.importing.enterprise_miner import Formula
from bmaforest.importing.foreign_card import ForeignCard
from bmaforest.importing.reconciliation import reconcile
from bmaforest.importing.sample import Sample
from bmaforest.importing.sources import Source, read_source
from bmaforest.model.contents import Origin
from bmaforest.model.formula import formula_model
from bmaforest.model.integrity import check_contents
from bmaforest.model.link import Scale
from bmaforest.model.score_spread import ScoreSpread
from bmaforest.phrases import counted, listed
from bmaforest.scoring.model import Model
from bmaforest.settings import Settings
from bmaforest.tables.names import quoted
from bmaforest.tables.table import Table
from bmaforest.training.baseline import freeze_baseline
from bmaforest.training.raw_baseline import with_raw_baseline

PRESET = "imported"
_SETTINGS_READ = {
    *("target", "event", "event_is", "id", "time", "weight", "frequency", "prior"),
    *("columns", "reading", "scorecard", "reasons", "preset", "derived", "exclusions"),
}


@dataclass(frozen=True)
class Imported:
    """notes: what was done and checked. assumed: what the source left open."""

    model: Model
    notes: tuple[str, ...]
    assumed: tuple[str, ...]


def import_files(
    files: Sequence[str | os.PathLike[str]],
    settings: Settings,
    data: Table | None = None,
    scores: str | None = None,
) -> Imported:
    """`scores` is the column of `data` that the model must reproduce in every row."""
    paths, sample = (
        [Path(file).expanduser() for file in files],
        None if data is None else Sample.of(data, settings),
    )
    _check_request(files, settings, sample, scores)
    record = settings.model_dump(mode="json", exclude_unset=True, exclude={"preset"})
    origin = Origin(
        PRESET, "none", 0, "", record | {"imported_from": [path.name for path in paths]}
    )
    source = read_source(paths, origin, sample, settings)
    draft = _draft(source, origin, sample, settings)
    model, rows, notes = draft.model, draft.rows, [draft.probability]
    try:
        check_contents(model)
    except InputError as fault:
        raise InputError(f"The source gives no sound model: {fault}. Check it.") from None

    rounding, doubt = (
        (source.rounding, source.doubt) if isinstance(source, ForeignCard) else ("", "")
    )
    if data is not None and scores is not None:
        notes.insert(0, reconcile(model, data, scores, rounding))
    elif doubt:
        raise InputError(f"{doubt} Or prove it right, with --data and --reconcile.")
    else:
        notes.append("The scores were not compared with production's: see --reconcile.")
    if rows is None or sample is None:
        notes.append("Without --data the model has no baseline, so it cannot be monitored.")
    else:
        if np.isnan(model.forest.predict(rows.x)).all():
            raise InputError("The model gives no score to any row of --data. Check its columns.")
        baseline = freeze_baseline(
            model.forest, None, rows, None, watched=model.inputs_needed.tolist()
        )
        origin = replace(origin, rows=len(rows), data_digest=rows.digest)
        model = with_raw_baseline(replace(model, origin=origin, baseline=baseline), sample.table)
        if model.schema.target.task == "binary":
            event = model.forest.predict(rows.x)[:, -1]
            weight = np.where(np.isnan(event), 0, rows.weight)
            model = replace(model, training_scores=ScoreSpread.of(event, weight))
        known = int(np.isfinite(rows.y).sum())
        notes.append(
            f"The baseline has {counted(len(rows), 'row')}, {known:,} of them with an outcome."
        )
    return Imported(
        Model(*(getattr(model, part.name) for part in fields(model))), tuple(notes), draft.assumed
    )


def _check_request(
    files: Sequence[object], settings: Settings, sample: Sample | None, scores: str | None
) -> None:
    if not files:
        raise InputError("Name a file to import.")
    if sample is None and scores is not None:
        raise InputError("--reconcile names a column of --data. Give that table too.")
    if sample is None and (settings.derived or settings.exclusions):
        raise InputError("[derived] and [exclusions] need --data, to learn the columns' types.")
    if others := sorted(settings.model_fields_set - _SETTINGS_READ):
        raise InputError(
            f"import does not read the settings {listed(others)}. Remove them. bmaforest revise "
            "adds grades, decisions and a calibration to the imported model."
        )
    for name in filter(None, (settings.target, settings.weight, settings.frequency, *settings.id)):
        if sample is not None:
            sample.typed.names.require(name, "the flags or settings")


def _draft(source: Source, origin: Origin, sample: Sample | None, settings: Settings) -> Draft:
    if isinstance(source, ForeignCard):
        target = target_of(source.target, sample, settings)
        return card_model(source, target, origin, sample, settings)
    if isinstance(source, Formula):
        target, assumed = target_of(source.target, sample, settings), source.notes
        inputs = raw_inputs(source.inputs, source.steps, sample)
        scale: Scale = "probability" if target.classes else "value"
        model = formula_model(source.steps, source.results, inputs, target, origin, scale)
    else:
        model, target, assumed = source, source.schema.target, ()
        if settings.event not in (None, target.classes[-1]):
            raise InputError(f"The card's event is {quoted(target.classes[-1])}. Remove --event.")
        target = replace(target, name=settings.target or target.name)
    schema = with_roles(replace(model.schema, target=target), sample, settings)
    rows = sample.rows(schema, model.inputs_needed) if sample else None
    return Draft(
        replace(model, schema=schema), rows, "The prediction is the source's own.", assumed
    )
