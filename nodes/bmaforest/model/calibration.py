"""Moving a model's probabilities, and with them all that the model records of them.

    new log-odds = shift + slope × log-odds

No stage is added: a forest takes the move into its link, and a card into its scaling.
"""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from bmaforest.arrays import Floats
from bmaforest.model.baseline import ScoreBins
from bmaforest.model.baseline_bins import watched_scores
from bmaforest.model.card import Card
from bmaforest.model.card_forest import with_points_of
from bmaforest.model.contents import Contents
from bmaforest.model.forest import Forest
from bmaforest.model.link import Link
from bmaforest.tables.schema import Schema

AnyModel = TypeVar("AnyModel", bound=Contents)
# More than rounding can move a score, and less than any two scores differ by.
_CLEARANCE = 1e-10


@dataclass(frozen=True)
class Calibration:
    shift: float
    slope: float = 1.0

    def __call__(self, probability: ArrayLike) -> Floats:
        return np.asarray(expit(self.shift + self.slope * logit(probability)))

    def of_link(self, link: Link) -> Link:
        prior, own = (
            math.log(it[1] / it[0]) if it else 0.0 for it in (link.prior_factors, link.factors)
        )
        factor = math.exp(self.shift + self.slope * (own + prior) - prior)
        powers = tuple(self.slope * power for power in link.powers or (1.0, 1.0))
        return replace(
            link, powers=link.powers if self.slope == 1 else powers, factors=(1.0, factor)
        )

    def of_card(self, card: Card) -> Card:
        """The same points, which stand for other odds."""
        scaling = card.scaling
        log_odds = scaling.sign * self.shift + self.slope * math.log(scaling.base_odds)
        doubling = scaling.points_to_double / self.slope
        scaling = replace(scaling, base_odds=math.exp(log_odds), points_to_double=doubling)
        return replace(card, scaling=scaling)

    def of_forest(self, forest: Forest, card: Card | None, schema: Schema) -> Forest:
        """`card` is the forest's own, before the move."""
        if card is None or card.intercept is not None:
            return replace(forest, link=self.of_link(forest.link))
        factors = forest.link.prior_factors
        prior = math.log(factors[1] / factors[0]) if factors else 0.0
        forest = replace(forest, bias=self.shift + self.slope * (forest.bias + prior) - prior)
        return forest if self.slope == 1 else with_points_of(forest, self.of_card(card), schema)


def recalibrated(model: AnyModel, move: Calibration) -> AnyModel:
    """Its cut-off and its grades keep their probabilities."""
    baseline, spread = model.baseline, model.training_scores
    if baseline is not None:
        scores = tuple(_moved_bins(bins, move) for bins in baseline.scores)
        baseline = replace(baseline, scores=scores)
    if spread is not None:
        log_odds = (move.shift + move.slope * value for value in spread.log_odds)
        spread = replace(spread, log_odds=tuple(log_odds))
    return replace(
        model,
        forest=move.of_forest(model.forest, model.card, model.schema),
        card=model.card and move.of_card(model.card),
        baseline=baseline,
        training_scores=spread,
    )


def _moved_bins(bins: ScoreBins, move: Calibration) -> ScoreBins:
    """Every row stays in its range. The predicted rates are moved range by range."""
    edges = np.array(bins.edges)
    # An edge is either a score itself, or the number just below one that many rows have.
    side = np.where(watched_scores(edges[:, np.newaxis])[:, 0] > edges, -1, 1)
    moved = move(np.clip(edges, 0, 1)) * (1 + side * _CLEARANCE) - (edges < 0)
    for at in range(1, len(moved)):
        moved[at] = max(moved[at], np.nextafter(moved[at - 1], np.inf))
    if (results := bins.results) is not None:
        observed, before = np.array([results.band_observed, results.band_predicted])
        after = move(before)
        worse = np.average((observed - after) ** 2 - (observed - before) ** 2, weights=bins.shares)
        results = replace(
            results,
            predicted=float(np.average(after, weights=bins.shares)),
            squared_error=max(0.0, results.squared_error + float(worse)),
            band_predicted=tuple(after.tolist()),
        )
    return replace(bins, edges=tuple(moved.tolist()), results=results)
