"""The arithmetic that follows from a card's points, which every language spells alike."""

from collections.abc import Callable, Sequence

import numpy as np

from bmaforest.export.plan import Plan
from bmaforest.export.prediction import Arithmetic
from bmaforest.model.card import Card
from bmaforest.scoring.reasons import UNITS_PER_POINT


def scaling_note(card: Card) -> str:
    scaling = card.scaling
    return (
        f"{scaling.base_points:g} points stand for odds of {scaling.base_odds:g} to 1 against the "
        f"event, and {scaling.points_to_double:g} more double them."
    )


def log_odds_of(plan: Plan, card: Card, total: str, write: Arithmetic) -> str:
    """What the trees would add up to. The factor is read off them, so that classes tie alike."""
    forest = plan.model.forest
    most = [int(np.abs(characteristic.points).max()) for characteristic in card.characteristics]
    at = int(np.argmax(most))
    tree = forest.trees[at]
    step = forest.weights[at] * np.abs(tree.value[tree.is_leaf]).max() / max(most[at], 1)
    return f"{total} * {write.number(card.scaling.sign * float(step))}"


def points_lost(
    plan: Plan, card: Card, points: Sequence[str], whole: Callable[[str], str] = str
) -> dict[str, list[str]]:
    """The terms of each input's `units`, from the name of each characteristic's points."""
    terms: dict[str, list[str]] = {units: [] for units in plan.units}
    references = plan.model.reason_table.reference_points
    for characteristic, name, reference in zip(
        card.characteristics, points, references, strict=True
    ):
        sharing = len(characteristic.inputs)
        units = round(reference * UNITS_PER_POINT) // sharing
        for source in characteristic.inputs:
            term = f"({units} - {UNITS_PER_POINT // sharing} * {whole(name)})"
            terms[plan.inputs[source].units].append(term)
    return terms


LOSS_NOTE = f"The points that each input lost against the reference, times {UNITS_PER_POINT}."
