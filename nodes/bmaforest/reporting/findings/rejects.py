"""Reject inference for the report: what was assumed, and the card before and after."""

from dataclasses import dataclass
from itertools import zip_longest

from bmaforest.evaluation.held_out import HeldOut
from bmaforest.evaluation.inference import InferenceResults, inference_results
from bmaforest.model.card import Attribute, Card
from bmaforest.training.record import TrainingRun
from bmaforest.training.rejects import assumption

Pairs = list[tuple[Attribute | None, Attribute | None]]


@dataclass(frozen=True)
class RejectFindings:
    """cards: by characteristic, its attributes before beside those after. Empty for a forest."""

    assumption: str
    results: InferenceResults
    cards: dict[str, Pairs]


def reject_findings(run: TrainingRun, judged: HeldOut) -> RejectFindings | None:
    results = inference_results(run, judged)
    if run.inference is None or results is None:
        return None
    before, after = _attributes(run.inference.before.card), _attributes(run.model.card)
    cards = {
        name: list(zip_longest(before.get(name, ()), after.get(name, ())))
        for name in (*after, *before)
    }
    return RejectFindings(assumption(run.inference, run.settings), results, cards)


def _attributes(card: Card | None) -> dict[str, tuple[Attribute, ...]]:
    return {one.name: one.attributes for one in card.characteristics} if card else {}
