"""Choosing among scored rows: the best N, or as many as a budget pays for."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from tempfile import TemporaryFile

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats
from bmaforest.errors import InputError
from bmaforest.model.contents import Contents
from bmaforest.scoring import columns
from bmaforest.scoring.amounts import amounts_of, read_amount
from bmaforest.scoring.chunks import ScoredChunk
from bmaforest.settings.shortlist import ShortlistSettings
from bmaforest.tables.names import quoted, row_name
from bmaforest.tables.schema import Input
from bmaforest.tables.table import Table


@dataclass(frozen=True, eq=False)
class Candidates:
    """Scored rows. merit: the higher, the sooner a row is chosen; NaN, never."""

    scores: pd.DataFrame
    merit: Floats
    cost: Floats


def candidates(model: Contents, chunk: ScoredChunk, rule: ShortlistSettings) -> Candidates:
    scores, table = chunk.scores, chunk.table
    score = scores[columns.prediction_columns(model.schema.target)[-1]].to_numpy()
    sign, cost = -1 if rule.lowest else 1, _costs(model, table, rule)
    merit = sign * score
    if model.decisions is not None and model.decisions.profit is not None:
        expected = model.decisions.earnings(score, amounts_of(model, table, chunk.encoded.x))
        gain = sign * (expected.if_flagged - expected.if_passed)
        merit = np.where(gain > 0, gain / cost, np.nan)
    if model.rules:
        action = scores[columns.ACTION]
        if rule.lowest != (model.schema.target.event_is == "wanted"):
            is_open = action == "accept"
        else:
            is_open = (action == "decline") | scores[columns.RULE].isna()
        merit = np.where(is_open, merit, np.nan)
    return Candidates(scores, merit, cost)


def shortlisted(batches: Iterable[Candidates], rule: ShortlistSettings) -> Iterator[pd.DataFrame]:
    """The scores with `_SELECTED_`. They wait on disk, since the last row may be the best."""
    merits, costs = [], []
    with TemporaryFile() as waiting:
        for batch in batches:
            pickle.dump(batch.scores, waiting)
            merits.append(batch.merit)
            costs.append(batch.cost)
        chosen = _chosen(np.concatenate(merits), np.concatenate(costs), rule).astype(np.int8)
        waiting.seek(0)
        for marks in np.split(chosen, np.cumsum([len(merit) for merit in merits[:-1]])):
            yield pickle.load(waiting).assign(**{columns.SELECTED: marks})


def _chosen(merit: Floats, cost: Floats, rule: ShortlistSettings) -> Flags:
    """Of rows that are equally good, the earlier comes first."""
    order = np.argsort(-merit, kind="stable")[: np.count_nonzero(~np.isnan(merit))][: rule.best]
    if rule.budget is not None:
        # A hundred rows at 0.68 fit a budget of 68, however their sum rounds.
        order = order[np.cumsum(cost[order]) <= rule.budget * (1 + 1e-9)]
    chosen = np.zeros(len(merit), dtype=np.bool_)
    chosen[order] = True
    return chosen


def _costs(model: Contents, table: Table, rule: ShortlistSettings) -> Floats:
    if not isinstance(rule.cost, str):
        return np.full(len(table), rule.cost or 1.0)
    cost = read_amount(model.schema, Input(rule.cost, "interval", "number"), table)
    if not (cost > 0).all():
        place = row_name(table.frame, int(np.argmin(cost > 0)))
        raise InputError(f"{quoted(rule.cost)} in {place} is no cost above 0. Fill it in.")
    return cost
