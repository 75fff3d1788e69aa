"""The table of scores, with names after Enterprise Miner's."""

from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bmaforest.arrays import Floats, Integers
from bmaforest.errors import InputError
from bmaforest.model.contents import Contents
from bmaforest.model.decisions import Decisions
from bmaforest.scoring import columns
from bmaforest.scoring.amounts import amounts_of
from bmaforest.scoring.feed_checks import FeedCheck, FeedFaults
from bmaforest.scoring.reasons import top_reasons
from bmaforest.tables.encoder import Encoded
from bmaforest.tables.names import Names, quoted
from bmaforest.tables.schema import Target
from bmaforest.tables.table import Table

MAX_REASONS = 100
_LETTERS = (columns.UNSEEN_LEVEL, columns.INFINITE_VALUE, columns.OUT_OF_RANGE, columns.NEW_MISSING)
# Every set of letters, in the order of the binary numbers that their flags spell.
_SETS = ["".join(parts) for parts in product(*(("", letter) for letter in _LETTERS))]
_WARNINGS = pd.array(_SETS, dtype="str")


def score_table(
    model: Contents,
    frame: pd.DataFrame,
    encoded: Encoded,
    reasons: int,
    feed: FeedFaults | None = None,
) -> pd.DataFrame:
    """IDs, predictions, `_WARN_`, limits or points, decisions and reasons, for each row."""
    if not isinstance(reasons, Integral) or not 0 <= reasons <= MAX_REASONS:
        raise InputError(f"Ask for 0 to {MAX_REASONS} reasons, not {reasons!r:.40}.")
    target, x = model.schema.target, encoded.x
    predicted = model.forest.predict(x)
    scores: dict[str, Any] = dict(zip(columns.prediction_columns(target), predicted.T, strict=True))
    if target.classes:
        chosen = _labels(target.classes, predicted.argmax(axis=1))
        scores[columns.class_column(target)] = chosen
        scores[columns.EVENT_PROBABILITY] = predicted[:, -1]
        scores[columns.CLASSIFICATION] = chosen
    scores[columns.WARNING] = _warnings(frame, encoded, feed or FeedCheck.of(model)(encoded))
    if model.posterior is not None and not target.classes:
        limits = model.posterior.interval(model.forest, x, columns.INTERVAL_LEVEL, new_row=True)
        scores.update(zip(columns.interval_columns(target), limits.T, strict=True))
    if model.card is not None:
        points = model.card.points_of(model.schema, x)
        scores[columns.POINTS] = points.sum(axis=1)
        for characteristic, own in zip(model.card.characteristics, points.T, strict=True):
            scores[columns.points_column(characteristic.name)] = own
    if model.decisions is not None:
        amounts = amounts_of(model, frame, x)
        scores |= _decisions(model.decisions, target, predicted[:, -1], amounts)
    if reasons:
        scores |= _reasons(model, x, reasons)
    ids = _ids(model, frame)
    if clashing := ids.keys() & scores.keys():
        raise InputError(
            f"The ID column {quoted(min(clashing))} has the name of a score. "
            "Rename it and train again."
        )
    return pd.DataFrame(ids | scores, index=frame.index)


def _warnings(frame: pd.DataFrame, encoded: Encoded, feed: FeedFaults) -> Any:
    flags = (encoded.unseen, encoded.infinite, feed.out_of_range, feed.newly_missing)
    codes = np.ravel_multi_index(flags, (2,) * len(flags))
    Table.of(frame).refuse_short_lines()
    return _WARNINGS.take(codes)


def _labels(names: Any, positions: Integers) -> Any:
    """Missing where the position is -1."""
    taken = pa.array(names, pa.large_string()).take(pa.array(positions, mask=positions < 0))
    return pd.array(taken, dtype="str")


def _decisions(
    decisions: Decisions, target: Target, probability: Floats, amounts: Floats
) -> dict[str, Any]:
    """A row that lacks an amount gets the decision for a typical one, and no expected profit."""
    flagged = decisions.flagged(probability, amounts)
    chosen = _labels(target.classes, flagged.astype(np.intp))
    table = dict.fromkeys(columns.decision_columns(target), chosen)
    if decisions.profit is not None:
        expected = decisions.earnings(probability, amounts).under(flagged)
        expected[np.isnan(amounts).any(axis=1)] = np.nan
        table |= dict.fromkeys(columns.profit_columns(target), expected)
    return table


def _reasons(model: Contents, x: Floats, count: int) -> dict[str, Any]:
    positions, amounts = top_reasons(model, x, count)
    texts = [reason.text for reason in model.reason_table.reasons]
    codes = [reason.code or None for reason in model.reason_table.reasons]
    table = {}
    for rank in range(count):
        name, contribution = columns.reason_columns(rank + 1)
        table[name] = _labels(texts, positions[:, rank])
        table[contribution] = amounts[:, rank]
        if model.reason_table.has_codes:
            table[columns.reason_code_column(rank + 1)] = _labels(codes, positions[:, rank])
    return table


def _ids(model: Contents, frame: pd.DataFrame) -> dict[str, Any]:
    """Scoring does not need them, so those that are absent are passed over."""
    if not model.schema.ids:
        return {}
    names = Names(frame.columns.tolist())
    found = {name: names.find(name) for name in model.schema.ids}
    return {name: frame.iloc[:, at].array for name, at in found.items() if at is not None}
