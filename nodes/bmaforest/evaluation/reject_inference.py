"""What reject inference changed: on the held-out accepted applicants, and on the rejects."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.statistics.metrics import measure
from bmaforest.statistics.ranking import among_lowest
from bmaforest.training.record import Inference, TrainingRun


@dataclass(frozen=True)
class Stage:
    """One of the two models.

    accepted: its metrics on the held-out rows; empty if those are out of bag or trained it.
    predicted_accepted, predicted_rejects: its mean probabilities.
    rejects_approved: their share that it approves, if it approves as many applicants as today.
    """

    accepted: Mapping[str, float]
    predicted_accepted: float
    predicted_rejects: float
    rejects_approved: float


@dataclass(frozen=True)
class InferenceResults:
    """accepted_event_rate is observed, on the held-out rows; inferred_event_rate is assumed."""

    method: str
    odds_factor: float | None
    rows: int
    share: float
    accepted_event_rate: float
    inferred_event_rate: float
    before: Stage
    after: Stage


def inference_results(run: TrainingRun, judged: HeldOut) -> InferenceResults | None:
    if (inference := run.inference) is None:
        return None
    given, rejects = run.settings.rejects, inference.rejects
    before, after = (
        _stage(inference, judged, forest.predict(judged.data.x), forest.predict(rejects.x)[:, 1])
        for forest in (inference.before.forest, run.model.forest)
    )
    return InferenceResults(
        given.method,
        given.odds_factor if given.cutoff is None else None,
        len(rejects),
        inference.share,
        float(np.average(judged.outcome, weights=judged.weight)),
        float(np.average(inference.outcome, weights=rejects.weight)),
        before,
        after,
    )


def _stage(inference: Inference, judged: HeldOut, accepted: Floats, rejected: Floats) -> Stage:
    own, theirs = (weight / weight.sum() for weight in (judged.weight, inference.rejects.weight))
    everyone = np.append(own * (1 - inference.share), theirs * inference.share)
    approved = among_lowest(np.append(accepted[:, 1], rejected), everyone, 1 - inference.share)
    is_unseen = judged.kind in ("test", "validation")
    return Stage(
        measure(judged.data.y, accepted, judged.weight) if is_unseen else {},
        float(own @ accepted[:, 1]),
        float(theirs @ rejected),
        float(theirs @ approved[len(own) :]),
    )
