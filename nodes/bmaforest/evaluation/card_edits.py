"""Each edit by hand of a scorecard, with what it costs on held-out rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from bmaforest.arrays import Floats
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.model.card import Card
from bmaforest.model.card_overrides import without_override, without_overrides
from bmaforest.presets.scorecard.weights import ScorecardDetails
from bmaforest.statistics.metrics import losses
from bmaforest.statistics.paired import paired_interval
from bmaforest.statistics.ranking import Ranking
from bmaforest.training.record import TrainingRun


@dataclass(frozen=True)
class Cost:
    """With the edit, less without it. loss, low, high: log loss, as a share of that without it."""

    gini: float
    loss: float
    low: float
    high: float


@dataclass(frozen=True)
class CardEdit:
    """cost: None unless the rows had no part in the card."""

    name: str
    change: str
    reason: str
    cost: Cost | None


def card_edits(card: Card | None, rows: HeldOut, training: TrainingRun | None) -> list[CardEdit]:
    """A model keeps its overrides. The edits of its bins are known only to its training run."""
    if card is None:
        return []
    found, details = [], training.fit.details if training else None
    if isinstance(details, ScorecardDetails):
        # The model's own card may have been calibrated since.
        fitted = without_overrides(details.card)
        found += [
            CardEdit(edit.name, edit.change, edit.reason, _cost(fitted, edit.undone, rows))
            for edit in details.edits
        ]
    for at, one in enumerate(card.characteristics):
        for position, row in enumerate(one.attributes):
            if row.override is not None:
                before = row.override.fitted_points
                change = f"[{row.label}] gets {row.points:g} points, in place of {before:g}"
                cost = _cost(card, without_override(card, at, position), rows)
                found.append(CardEdit(one.name, change, row.override.reason, cost))
    return found


def _cost(edited: Card, undone: Card, rows: HeldOut) -> Cost | None:
    data = rows.data
    if rows.kind not in ("test", "validation") or np.ptp(data.y) == 0 or np.ptp(rows.units) == 0:
        return None

    def judged(card: Card) -> tuple[float, Floats]:
        log_odds = card.log_odds_of(data.schema, data.x)
        area = Ranking.of(data.y == 1, log_odds, rows.weight).roc_index()[0]
        return 2 * float(area) - 1, losses(data.y, expit(np.outer(log_odds, [-1, 1])))

    (gini, loss), (gini_before, loss_before) = judged(edited), judged(undone)
    scale = float(np.average(loss_before, weights=rows.weight))
    interval = paired_interval((loss - loss_before) / scale, rows.weight, rows.units)
    return Cost(gini - gini_before, *interval)
