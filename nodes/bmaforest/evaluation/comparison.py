"""Every weighting and challenger on the held-out rows, and how each differs from the saved one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bmaforest.evaluation.challengers import Challengers
from bmaforest.evaluation.held_out import HeldOut, out_of_bag
from bmaforest.evaluation.measures import deciding_measures, measures
from bmaforest.seeds import stream
from bmaforest.statistics.bootstrap import (
    Estimate,
    Resampled,
    bootstrap,
    resample_count,
    statistics,
)
from bmaforest.statistics.ranking import DECILES
from bmaforest.tables.schema import Target
from bmaforest.training.record import TrainingRun

Standing = Literal["ahead", "behind", "mixed", "level"]


@dataclass(frozen=True)
class Entrant:
    """figures: by measure. captured: the cumulative captured response by decile.
    leads: by measure, the saved model's figure minus this one's, paired on the same resamples.
    standing: of the saved model against this one, by the intervals of the deciding measures.
    """

    name: str
    kind: Literal["saved", "weighting", "challenger"]
    figures: Mapping[str, Estimate]
    captured: tuple[Estimate, ...]
    leads: Mapping[str, Estimate]
    standing: Standing

    @property
    def label(self) -> str:
        suffix = {"saved": " weights (saved)", "weighting": " weights", "challenger": ""}
        return self.name + suffix[self.kind]

    @property
    def cumulative_lifts(self) -> list[Estimate]:
        by_decile = zip(self.captured, DECILES, strict=False)
        return [share.scaled(1 / depth) for share, depth in by_decile]


@dataclass(frozen=True)
class Comparison:
    """entrants: the saved model first.
    by_partition: the saved model's figures on each set of rows, with "rows" counting them.
    uninformed: the figures of giving every row the training rows' mean outcome.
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


def compare_models(run: TrainingRun, judged: HeldOut, challengers: Challengers) -> Comparison:
    data, target = judged.data, run.model.schema.target
    results = bootstrap(
        data.y,
        {**judged.predictions, **challengers.predictions},
        judged.weight,
        cases=data.weighing.cases,
        group=data.group,
        random=stream(run.settings.seed, "bootstrap"),
    )
    saved = results[run.fit.weighting]
    entrants = []
    for name, found in results.items():
        leads = {m.key: (saved[m.key] - found[m.key]).estimate() for m in measures(target)}
        is_challenger = name in challengers.predictions
        entrants.append(
            Entrant(
                name,
                "saved" if found is saved else "challenger" if is_challenger else "weighting",
                {m.key: found[m.key].estimate(m.least, m.most) for m in measures(target)},
                _captured(found),
                leads,
                _standing(leads, target),
            )
        )
    return Comparison(
        tuple(entrants), resample_count(len(data)), _by_partition(run), _uninformed(run, judged)
    )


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


def _uninformed(run: TrainingRun, judged: HeldOut) -> dict[str, float]:
    rows, classes = run.scoring.partitions["train"], len(run.model.schema.target.classes)
    y, weight = run.scoring.y[rows], run.scoring.weight[rows]
    totals = np.bincount(y.astype(np.intp), weight, classes) if classes else [weight @ y]
    constant = np.tile(np.array(totals) / weight.sum(), (len(judged.data), 1))
    return statistics(judged.data.y, constant, judged.weight)
