"""The columns of Enterprise Miner's own score code, for programs that were written against it."""

import re
from collections.abc import Sequence

import numpy as np

from bmaforest.export.names import NameRules
from bmaforest.export.text_keys import recoded
from bmaforest.expressions import Expression, Texts, call, column, constant, missing
from bmaforest.model.contents import Contents
from bmaforest.scoring import columns
from bmaforest.scoring.program import Program
from bmaforest.tables.cells.numerals import loses_digits, parse_number
from bmaforest.tables.encoder import Encoded
from bmaforest.tables.schema import Target

PROBABILITY = "EM_PROBABILITY"
PREDICTION = "EM_PREDICTION"
# M for a missing value has the first place, and U for an unseen level the second.
WARNING = column("warn_em", "text")
NAMES = NameRules(32, legal=lambda name: re.sub(r"\W", "_", name, flags=re.ASCII))
_CLASS_WIDTH = 32


def unnormalised_column(target: Target) -> str:
    return f"U_{target.name}"


def normalised(level: str) -> str:
    return level.strip(" ").upper()[:_CLASS_WIDTH].rstrip(" ")


def unnormalised(target: Target) -> Sequence[str | float]:
    """The classes as the target held them: numbers if they all are."""
    values = (None if loses_digits(level) else parse_number(level, ".") for level in target.classes)
    numbers = [value for value in values if value is not None and np.isfinite(value)]
    return numbers if len(numbers) == len(target.classes) else target.classes


def add_columns(program: Program) -> None:
    """A last stage, which respells the classes and adds the columns that we do not have."""
    target = program.model.schema.target
    steps = {step.name: step.expression for step in program.steps}

    def respelt(name: str, classes: Sequence[str | float]) -> Expression:
        new = {constant(old): constant(it) for old, it in zip(target.classes, classes, strict=True)}
        otherwise = missing(constant(classes[0]).type)
        return recoded(program.outputs[name], lambda it: new.get(it, otherwise), steps)

    program.stage("enterprise_miner", "Enterprise Miner's own columns.", is_safe=True)
    added = {PREDICTION: program.predictions[0]}
    if target.classes:
        added = {
            unnormalised_column(target): respelt(columns.CLASSIFICATION, unnormalised(target)),
            PROBABILITY: call("greatest", *program.predictions),
        }
        for name in (
            columns.class_column(target),
            columns.CLASSIFICATION,
            *columns.decision_columns(target),
        ):
            if name in program.outputs:
                program.output(name, respelt(name, list(map(normalised, target.classes))))
    names = list(program.outputs)
    later = names[names.index(columns.WARNING) + 1 :]
    for name, value in {columns.WARNING: WARNING, **added}.items():
        program.output(name, value)
    for name in later:
        program.outputs[name] = program.outputs.pop(name)


def warnings(model: Contents, encoded: Encoded) -> Texts:
    """What `WARNING` holds for these rows."""
    return Texts(2 * _has_missing(model, encoded) + encoded.unseen, ("", " U", "M", "MU"))


def _has_missing(model: Contents, encoded: Encoded) -> np.ndarray:
    """An infinity counts. An unseen level or a special code does not."""
    schema, x = model.schema, encoded.x
    missing = np.isnan(x[:, : len(schema.inputs)])
    for at, feature in enumerate(schema.features):
        if feature.special_code is not None:
            missing[x[:, at] == 1, feature.source] = False
        elif (unseen := encoded.unseen_by_input.get(feature.name)) is not None:
            missing[unseen, at] = False
    return np.asarray(missing[:, model.inputs_needed].any(axis=1))
