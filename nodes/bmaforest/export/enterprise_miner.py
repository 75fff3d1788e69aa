"""The columns of Enterprise Miner's own score code, for programs that were written against it."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bmaforest.export.names import NameRules
from bmaforest.model.contents import Contents
from bmaforest.scoring import columns
from bmaforest.tables.cells.numerals import loses_digits, parse_number
from bmaforest.tables.encoder import Encoded
from bmaforest.tables.schema import Target

PROBABILITY = "EM_PROBABILITY"
PREDICTION = "EM_PREDICTION"
# Each has its own place in `_WARN_`, which has four.
LETTERS = (columns.NEW_MISSING, columns.UNSEEN_LEVEL)
_WARNING_WIDTH = 4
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


def added_columns(target: Target) -> dict[str, Sequence[str] | None]:
    """As in `Plan.scores`."""
    added: dict[str, Sequence[str] | None] = {columns.WARNING: [" " * _WARNING_WIDTH]}
    if not target.classes:
        return added | {PREDICTION: None}
    are_texts = isinstance(unnormalised(target)[0], str)
    return added | {
        unnormalised_column(target): target.classes if are_texts else None,
        PROBABILITY: None,
    }


def converted(model: Contents, scores: pd.DataFrame, encoded: Encoded) -> pd.DataFrame:
    """What the code should give for rows that `score` gave these scores, under `score`'s names."""
    target, scores = model.schema.target, scores.copy()
    predictions = scores[columns.prediction_columns(target)]
    scores[PROBABILITY if target.classes else PREDICTION] = predictions.max(axis=1)
    if target.classes:
        held = dict(zip(target.classes, unnormalised(target), strict=True))
        scores[unnormalised_column(target)] = scores[columns.CLASSIFICATION].map(held)
        classes = [columns.class_column(target), columns.CLASSIFICATION]
        for name in [*classes, *(columns.decision_columns(target) if model.decisions else ())]:
            scores[name] = scores[name].map(normalised)
    flags = zip(_has_missing(model, encoded), encoded.unseen, strict=True)
    scores[columns.WARNING] = [
        "".join(letter if up else " " for letter, up in zip(LETTERS, row, strict=True)).rstrip()
        for row in flags
    ]
    return scores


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
