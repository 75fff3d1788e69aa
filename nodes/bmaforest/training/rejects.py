"""Reject inference: outcomes for declined applicants, from the model of the accepted ones.

The three methods are those of Enterprise Miner's Reject Inference node. The odds factor, and the
shrinking of a parcel's event rate, are ours.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.diagram.wiring import Pending, Runner
from bmaforest.phrases import counted
from bmaforest.scoring.model import Model
from bmaforest.settings import Settings
from bmaforest.statistics.calibration import band_of
from bmaforest.statistics.priors import row_factors, with_prior
from bmaforest.statistics.ranking import among_lowest
from bmaforest.statistics.seeds import stream
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.intake import Intake
from bmaforest.training.record import Inference

_METHODS = {"fuzzy": "fuzzy augmentation", "parcelling": "parcelling", "cutoff": "a hard cut-off"}
PARCELS = 10
# A parcel's event rate gives the model's prediction the weight of this many accepted applicants.
PARCEL_PRIOR_ROWS = 10.0

Result = TypeVar("Result")


@dataclass(frozen=True)
class SecondPass:
    """A runner for the fit with rejects. The digest tells a resumed run if those have changed."""

    runner: Runner
    digest: str

    def start(self, name: str, node: Callable[..., Result], *arguments: Any) -> Pending[Result]:
        box, blank, branches = name.partition(" ")
        name = f"{box} with rejects{blank}{branches}"
        return self.runner.start(name, _call, node, self.digest, *arguments)


def _call(node: Callable[..., Result], _digest: str, *arguments: Any) -> Result:
    return node(*arguments)


def infer(
    before: Model,
    unseen: Floats | None,
    accepted: Dataset,
    intake: Intake,
    rejects: Dataset,
    settings: Settings,
) -> Inference:
    """`unseen`: the model's out-of-bag predictions for `accepted`, if it has any."""
    given = settings.rejects
    score = before.forest.predict(rejects.x)[:, 1]
    if given.method == "parcelling":
        outcome = _parcelled(_parcel_rates(before, unseen, accepted, score), settings)
    elif given.method == "cutoff":
        outcome = _cut_off(score, rejects.weight, settings)
    else:
        outcome = _worse(score, settings)
    share = given.share or _share_of_rows(intake, rejects, before.forest.link.prior_factors)
    return Inference(before, rejects, outcome, share)


def _share_of_rows(intake: Intake, rejects: Dataset, factors: Sequence[float]) -> float:
    """Under a prior the table is taken to hold all of the oversampled class, as is usual."""
    parts = [intake.data] if intake.test is None else [intake.data, intake.test]
    accepted = sum(float(part.weight @ row_factors(part.y, factors)) for part in parts)
    declined = float(rejects.weight.sum())
    return declined / (declined + accepted / min(factors, default=1.0))


def assumption(inference: Inference, settings: Settings) -> str:
    given = settings.rejects
    how = f"have {given.odds_factor:g} times the odds of the event of like accepted applicants"
    if given.cutoff is not None:
        how += f", to be events if their probability is then at least {given.cutoff:g}"
    return (
        f"Outcomes were inferred for {counted(len(inference.rejects), 'declined applicant')} by "
        f"{_METHODS[given.method]}. They are assumed to {how}, and to be {inference.share:.1%} of "
        "all applicants."
    )


def augmented(
    accepted: Dataset, inference: Inference, settings: Settings
) -> tuple[Dataset, Settings]:
    """The accepted rows and then the rejects: an event and a non-event for each, if in doubt.

    Under a prior the rejects are oversampled as the accepted were, and the prior is of all.
    """
    rejects, factors = inference.rejects, inference.before.forest.link.prior_factors
    shares = np.column_stack([1 - inference.outcome, inference.outcome])
    source, label = np.nonzero(shares)
    y, population = label.astype(np.float64), accepted.weight * row_factors(accepted.y, factors)
    total = population.sum() * inference.share / (1 - inference.share)
    weight = shares[source, label] * rejects.weight[source] * (total / rejects.weight.sum())
    if settings.prior is not None:
        events = population @ accepted.y + weight @ y
        settings = settings.model_copy(update={"prior": float(events / (population.sum() + total))})

    own = np.arange(len(accepted))
    group = own if accepted.group is None else accepted.group
    copies = np.ones_like(own) if accepted.copies is None else accepted.copies
    inferred = np.zeros(len(y), dtype=np.bool_)
    # Each reject joins the period or the lot of some accepted row.
    like = stream(settings.seed, "rejects' blocks").integers(len(own), size=len(rejects))[source]
    rows = Dataset(
        accepted.schema,
        np.vstack([accepted.x, rejects.x[source]]),
        np.append(accepted.y, y),
        np.append(accepted.weight, weight / row_factors(y, factors)),
        np.append(group, group.max() + 1 + source),
        time=None if accepted.time is None else np.append(accepted.time, accepted.time[like]),
        block=None if accepted.block is None else np.append(accepted.block, accepted.block[like]),
        copies=np.append(copies, np.bincount(source)[source]),
        validates=None if accepted.validates is None else np.append(accepted.validates, inferred),
    )
    return rows, settings


def _worse(probability: Floats, settings: Settings) -> Floats:
    both = np.column_stack([1 - probability, probability])
    return with_prior(both, (1.0, settings.rejects.odds_factor))[:, 1]


def _cut_off(score: Floats, weight: Floats, settings: Settings) -> Floats:
    if settings.rejects.cutoff is not None:
        return np.where(_worse(score, settings) >= settings.rejects.cutoff, 1.0, 0.0)
    return among_lowest(-score, weight, float(np.average(_worse(score, settings), weights=weight)))


def _parcel_rates(before: Model, unseen: Floats | None, accepted: Dataset, score: Floats) -> Floats:
    """For each reject, the event rate of the accepted applicants in its band of scores."""
    factors = before.forest.link.prior_factors
    own = before.forest.predict(accepted.x)[:, 1]
    if unseen is not None:
        # Deep trees know their own rows, whose bands would be purer than the rejects' are.
        left_out = with_prior(unseen, factors)[:, 1]
        own = np.where(np.isnan(left_out), own, left_out)
    band = band_of(score, np.ones(len(score)), PARCELS)
    count = int(band.max()) + 1
    tops = [score[band == one].max() for one in range(count - 1)]
    own_band = np.searchsorted(tops, own)
    weight = accepted.weight * row_factors(accepted.y, factors)
    totals, events = (np.bincount(own_band, part, count) for part in (weight, weight * accepted.y))
    rows = np.bincount(own_band, accepted.weighing.cases, count)
    observed = events / np.where(totals > 0, totals, 1.0)
    predicted = np.bincount(band, score) / np.bincount(band)
    rates: Floats = (rows * observed + PARCEL_PRIOR_ROWS * predicted) / (rows + PARCEL_PRIOR_ROWS)
    return rates[band]


def _parcelled(rates: Floats, settings: Settings) -> Floats:
    """In each parcel, a random choice of as many events as its rate asks for."""
    outcome, random = np.zeros(len(rates)), stream(settings.seed, "parcels")
    rates = _worse(rates, settings)
    for rate in np.unique(rates):
        members = random.permutation(np.flatnonzero(rates == rate))
        outcome[members[: int(rate * len(members) + random.random())]] = 1.0
    return outcome
