"""Every weighting and challenger on the held-out rows, and how each differs from the saved one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bmaforest.evaluation.challengers import Challengers
from bmaforest.evaluation.held_out import HeldOut, out_of_bag
from bmaforest.evaluation.measures import Measure, deciding_measures, gap_that_matters, measures
from bmaforest.statistics.bootstrap import (
    Estimate,
    Resampled,
    resample_count,
    statistics,
)
from bmaforest.statistics.ranking import DECILES
from bmaforest.tables.schema import Target
from bmaforest.training.record import TrainingRun

Kind = Literal["saved", "weighting", "challenger"]
Standing = Literal["ahead", "behind", "mixed", "level"]


@dataclass(frozen=True)
class Entrant:
    """figures: by measure. captured: the cumulative captured response by decile.
    leads: by measure, the saved model's figure minus this one's, paired on the same resamples.
    standing: of the saved model against this one, by the intervals of the deciding measures.
    """

    name: str
    label: str
    kind: Kind
    figures: Mapping[str, Estimate]
    captured: tuple[Estimate, ...]
    leads: Mapping[str, Estimate]
    standing: Standing

    def is_materially_better(self, target: Target) -> bool:
        """Than the saved model: beyond chance, and by a gap that matters."""
        return self.standing == "behind" and any(
            falls_short(one, self.leads[one.key], self.figures[one.key].value)
            for one in deciding_measures(target)
        )

    @property
    def cumulative_lifts(self) -> list[Estimate]:
        by_decile = zip(self.captured, DECILES, strict=False)
        return [share.scaled(1 / depth) for share, depth in by_decile]


@dataclass(frozen=True)
class Comparison:
    """entrants: the saved model first.
    by_partition: the saved model's figures on each part of its training run, and their "rows".
    uninformed: the figures of giving every row one mean outcome: training's, or else these rows'.
    """

    entrants: tuple[Entrant, ...]
    resamples: int
    by_partition: Mapping[str, Mapping[str, float]]
    uninformed: Mapping[str, float]

    @property
    def saved(self) -> Entrant:
        return self.entrants[0]

    def of_kind(self, kind: str) -> list[Entrant]:
        return [entrant for entrant in self.entrants if entrant.kind == kind]


def compare_models(
    judged: HeldOut, challengers: Challengers, seed: int, run: TrainingRun | None
) -> Comparison:
    target = judged.data.schema.target
    results = judged.bootstrap({**judged.predictions, **challengers.predictions}, seed)
    saved = next(iter(results.values()))
    entrants = []
    for name, found in results.items():
        leads = {m.key: (saved[m.key] - found[m.key]).estimate() for m in measures(target)}
        kind: Kind = "challenger" if name in challengers.predictions else "weighting"
        kind = "saved" if found is saved else kind
        entrants.append(
            Entrant(
                name,
                _label(name, kind, len(judged.predictions)),
                kind,
                {m.key: found[m.key].estimate(m.least, m.most) for m in measures(target)},
                _captured(found),
                leads,
                _standing(leads, target),
            )
        )
    resamples, partitions = resample_count(len(judged.data)), _by_partition(run) if run else {}
    return Comparison(tuple(entrants), resamples, partitions, _uninformed(judged, run))


def _label(name: str, kind: Kind, weightings: int) -> str:
    """The saved weighting is named only where there are others to tell it from."""
    if kind == "saved":
        return f"{name} weights (saved)" if weightings > 1 else "this model"
    return f"{name} weights" if kind == "weighting" else name


def falls_short(measure: Measure, lead: Estimate, figure: float) -> bool:
    """Whether a model's `lead` over a rival's `figure` is a real and material shortfall."""
    sign = -1 if measure.higher_is_better else 1
    is_real = min(sign * lead.low, sign * lead.high) > 0
    return is_real and sign * lead.value >= gap_that_matters(measure, figure)


def _captured(found: Mapping[str, Resampled]) -> tuple[Estimate, ...]:
    return tuple(one.estimate(0, 1) for key, one in found.items() if key.startswith("captured_"))


def _standing(leads: Mapping[str, Estimate], target: Target) -> Standing:
    ahead = behind = False
    for measure in deciding_measures(target):
        # The margin keeps two spellings of one model level when their sums round differently.
        above, below = leads[measure.key].low > 1e-12, leads[measure.key].high < -1e-12
        ahead |= above if measure.higher_is_better else below
        behind |= below if measure.higher_is_better else above
    if ahead:
        return "mixed" if behind else "ahead"
    return "behind" if behind else "level"


def _by_partition(run: TrainingRun) -> dict[str, dict[str, float]]:
    scoring = run.scoring
    predicted = scoring.predictions[run.fit.weighting]
    parts = {}
    for name in ("train", "validation", "out-of-bag", "test"):
        if name in scoring.partitions:
            rows = np.flatnonzero(scoring.partitions[name])
            parts[name] = rows, predicted[rows]
        elif name == "out-of-bag" and (left_out := out_of_bag(run)) is not None:
            rows = np.flatnonzero(np.isfinite(left_out).all(axis=1))
            parts[name] = rows, left_out[rows]
    return {
        name: {"rows": len(rows), **statistics(scoring.y[rows], values, scoring.weight[rows])}
        for name, (rows, values) in parts.items()
    }


def _uninformed(judged: HeldOut, run: TrainingRun | None) -> dict[str, float]:
    y, weight, classes = judged.data.y, judged.weight, len(judged.data.schema.target.classes)
    if run is not None:
        rows = run.scoring.partitions["train"]
        y, weight = run.scoring.y[rows], run.scoring.weight[rows]
    totals = np.bincount(y.astype(np.intp), weight, classes) if classes else [weight @ y]
    constant = np.tile(np.array(totals) / weight.sum(), (len(judged.data), 1))
    return statistics(judged.data.y, constant, judged.weight)
