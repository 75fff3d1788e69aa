"""The weights box: the points of the card, and of each fold's card for the rows it held out."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from bmaforest.arrays import Floats
from bmaforest.diagram.fit import Fit
from bmaforest.model.card import Card
from bmaforest.model.card_forest import card_forest
from bmaforest.model.card_overrides import overridden
from bmaforest.presets.scorecard.bins import Grouping, totals
from bmaforest.presets.scorecard.card_fit import CardFitter
from bmaforest.presets.scorecard.cautions import cautions
from bmaforest.presets.scorecard.hand_edits import HandEdit, hand_edits
from bmaforest.presets.scorecard.partition import CardPartition
from bmaforest.presets.scorecard.smooth import log_loss
from bmaforest.settings import Settings
from bmaforest.settings.scorecard import Shape


@dataclass(frozen=True, eq=False)
class Branch:
    """The characteristics that one search found, and its selection's chances of an effect."""

    groupings: list[Grouping]
    chances: Mapping[int, float]


@dataclass(frozen=True, eq=False)
class ScorecardDetails:
    """By the input's name: the shape of its characteristic, and its chance of having an effect.

    edits: those of the bins. The card itself holds its overrides.
    """

    card: Card
    shapes: Mapping[str, Shape]
    chances: Mapping[str, float]
    edits: tuple[HandEdit, ...] = ()


def weigh(
    partition: CardPartition, batches: list[list[Branch]], _: list[None], settings: Settings
) -> Fit[ScorecardDetails]:
    data, parts, fitter = partition.data, partition.parts, CardFitter(partition, settings)
    names = [column.name for column in data.schema.inputs]
    searched, *of_folds = (branch for batch in batches for branch in batch)
    fitted = fitter.tidy_points(searched.groupings)
    card = overridden(fitter.card(fitted), data.schema, settings.scorecard.overrides)
    details = ScorecardDetails(
        card,
        {names[one.inputs[0]]: one.shape for one in fitted.groupings if len(one.inputs) == 1},
        {names[at]: chance for at, chance in searched.chances.items()},
        hand_edits(partition, fitter, fitted.groupings, settings),
    )

    held_out = fitter.held_out(card, [branch.groupings for branch in of_folds])
    figures = {"characteristics": float(len(fitted.groupings)), "card_rows": float(card.row_count)}
    if (known := np.isfinite(held_out)).any():
        share = parts.weight[known] / parts.weight[known].sum()
        figures["cross_validated_loss"] = log_loss(held_out[known], parts.y[known], share)
    return Fit(
        {"refit": card_forest(card, data.schema, data.x, data.weight, fitter.prior_factors)},
        "refit",
        details,
        out_of_bag=_by_source_row(partition, expit(held_out)),
        out_of_bag_by="cross-validation",
        card=card,
        figures=figures,
        warnings=tuple(f"{one.words} {one.advice}".strip() for one in cautions(card, partition)),
    )


def _by_source_row(partition: CardPartition, probability: Floats) -> Floats | None:
    """(rows of the data, 2), NaN where no fold held the row out."""
    known = np.isfinite(probability)
    if not known.any():
        return None
    source, size = partition.source[known], len(partition.data)
    parts = np.bincount(source, minlength=size)
    mean = totals(source, probability[known], size) / np.where(parts > 0, parts, np.nan)
    return np.column_stack([1 - mean, mean])
