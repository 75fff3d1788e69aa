"""From files to a model that is checked, and ready to be monitored."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from bmaforest.errors import InputError
from bmaforest.importing.card_model import card_model
from bmaforest.importing.columns import raw_inputs, target_of, with_roles
from bmaforest.importing.enterprise_miner import Formula
from bmaforest.importing.foreign_card import ForeignCard
from bmaforest.importing.reconciliation import reconcile
from bmaforest.importing.sample import Sample
from bmaforest.importing.sources import Source, read_source
from bmaforest.model.contents import Contents, Origin
from bmaforest.model.formula import formula_model
from bmaforest.model.integrity import check_contents
from bmaforest.phrases import counted, listed
from bmaforest.scoring.model import Model
from bmaforest.settings import Settings
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.names import Names, quoted
from bmaforest.tables.table import Table
from bmaforest.training.baseline import freeze_baseline

PRESET = "imported"
_SETTINGS_READ = {
    *("target", "event", "event_is", "id", "time", "weight", "frequency", "prior"),
    *("columns", "reading", "scorecard", "reasons", "preset"),
}


@dataclass(frozen=True)
class Imported:
    """notes: what was checked, and what was assumed."""

    model: Model
    notes: tuple[str, ...]


def import_files(
    files: Sequence[str | os.PathLike[str]],
    settings: Settings,
    data: Table | None = None,
    scores: str | None = None,
) -> Imported:
    """`scores` is the column of `data` that the model must reproduce in every row."""
    _check_request(files, settings, data, scores)
    paths, sample = (
        [Path(file).expanduser() for file in files],
        None if data is None else Sample(data, settings),
    )
    record = settings.model_dump(mode="json", exclude_unset=True, exclude={"preset"})
    origin = Origin(
        PRESET, "none", 0, "", record | {"imported_from": [path.name for path in paths]}
    )
    source = read_source(paths, origin, sample, settings)
    model, rows, notes = _model_of(source, origin, sample, settings)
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
    if rows is None:
        notes.append("Without --data the model has no baseline, so it cannot be monitored.")
    else:
        baseline = freeze_baseline(
            model.forest, None, rows, None, watched=model.inputs_needed.tolist()
        )
        origin = replace(origin, rows=len(rows), data_digest=rows.digest)
        model = replace(model, origin=origin, baseline=baseline)
        known = int(np.isfinite(rows.y).sum())
        notes.append(
            f"The baseline has {counted(len(rows), 'row')}, {known:,} of them with an outcome."
        )
    return Imported(Model(*(getattr(model, part.name) for part in fields(model))), tuple(notes))


def _check_request(
    files: Sequence[object], settings: Settings, data: Table | None, scores: str | None
) -> None:
    if not files:
        raise InputError("Name a file to import.")
    if scores is not None and data is None:
        raise InputError("--reconcile names a column of --data. Give that table too.")
    if others := sorted(settings.model_fields_set - _SETTINGS_READ):
        raise InputError(
            f"import does not read the settings {listed(others)}. Remove them. bmaforest revise "
            "adds grades, decisions and a calibration to the imported model."
        )
    for name in filter(None, (settings.target, settings.weight, settings.frequency, *settings.id)):
        if data is not None:
            Names(data.frame.columns).require(name, "the settings")


def _model_of(
    source: Source, origin: Origin, sample: Sample | None, settings: Settings
) -> tuple[Contents, Dataset | None, list[str]]:
    if isinstance(source, ForeignCard):
        target = target_of(source.target, sample, settings)
        model, rows, notes = card_model(source, target, origin, sample, settings)
        return model, rows, [*notes, *source.notes]
    if isinstance(source, Formula):
        target, inputs = (
            target_of(source.target, sample, settings),
            raw_inputs(source.inputs, source.steps, sample),
        )
        model = formula_model(
            source.steps,
            source.results,
            inputs,
            target,
            origin,
            "probability" if target.classes else "value",
        )
        notes = list(source.notes)
    else:
        model, notes = (
            source,
            ["The bins, scaling, reasons and policy are those that were exported."],
        )
        target = model.schema.target
        if settings.event not in (None, target.classes[-1]):
            raise InputError(f"The card's event is {quoted(target.classes[-1])}. Remove --event.")
        model = replace(
            model,
            schema=replace(
                model.schema, target=replace(target, name=settings.target or target.name)
            ),
        )
    model = replace(model, schema=with_roles(model.schema, sample, settings))
    return model, sample and sample.rows(model.schema, model.inputs_needed), notes
