"""Fair-lending figures on the held-out rows. They are figures, and no legal conclusion."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.diagram.scoring import corrected
from bmaforest.evaluation.held_out import HeldOut, table_positions
from bmaforest.evaluation.profit import flagged_rows
from bmaforest.evaluation.proxies import proxy_strengths
from bmaforest.model.decisions import DEFAULT_CUTOFF
from bmaforest.statistics import metrics
from bmaforest.statistics.group_rates import GroupRates, group_rates, group_sums
from bmaforest.statistics.paired import paired_interval
from bmaforest.statistics.priors import row_factors
from bmaforest.training.pipeline import fit_here
from bmaforest.training.record import TrainingRun

PROXIES_NAMED = 3
LEAST_PROXY_ROC = 0.55


@dataclass(frozen=True)
class Refit:
    """The model trained again without one input, less the saved one, on the test rows.

    lowest_impact_ratio: with as many rows passed as before.
    """

    roc_change: float
    log_loss_change: float
    log_loss_change_low: float
    log_loss_change_high: float
    lowest_impact_ratio: float


@dataclass(frozen=True)
class Proxy:
    """roc_index: how well the input tells `group` from the rest. A refit needs test rows."""

    input: str
    group: str
    roc_index: float
    without_it: Refit | None


@dataclass(frozen=True)
class Fairness:
    column: str
    groups: list[GroupRates]
    proxies: list[Proxy]

    @property
    def lowest_impact_ratio(self) -> float:
        return _lowest_ratio(self.groups)


# The summary and the report both ask, and the answer takes several fits.
_KNOWN: WeakKeyDictionary[TrainingRun, list[Fairness]] = WeakKeyDictionary()


def fairness_results(run: TrainingRun, judged: HeldOut) -> list[Fairness]:
    if run.model.protected and run not in _KNOWN:
        refits: dict[int, Floats] = {}
        positions = range(len(run.model.protected))
        _KNOWN[run] = [_fairness(run, judged, position, refits) for position in positions]
    return _KNOWN.get(run, [])


def _fairness(
    run: TrainingRun, judged: HeldOut, position: int, refits: dict[int, Floats]
) -> Fairness:
    protected, schema = run.model.protected[position], run.model.schema
    by_row = protected.of_rows(schema, run.intake.frame)[table_positions(run)]
    group, score = by_row[judged.positions], judged.predicted[:, -1]
    flagged = flagged_rows(run, judged)
    flagged = score >= DEFAULT_CUTOFF if flagged is None else flagged
    data, proxies = run.intake.data, []
    strengths = proxy_strengths(data, run.model.inputs_used, by_row[: len(data)], run.settings.seed)
    for source, strongest, roc_index in strengths[:PROXIES_NAMED]:
        if roc_index < LEAST_PROXY_ROC:
            break
        without = None
        if judged.kind == "test":
            if source not in refits:
                refits[source] = _predictions_without(run, source, judged)
            same_share = _riskiest(refits[source][:, -1], judged.weight, flagged)
            rates = _rates(run, judged, protected.groups, group, same_share)
            without = _refit(judged, refits[source], _lowest_ratio(rates))
        name = schema.inputs[source].name
        proxies.append(Proxy(name, protected.groups[strongest], roc_index, without))
    rates = _rates(run, judged, protected.groups, group, flagged)
    return Fairness(protected.column.name, rates, proxies)


def _rates(
    run: TrainingRun, judged: HeldOut, names: tuple[str, ...], group: Integers, flagged: Flags
) -> list[GroupRates]:
    factors = row_factors(judged.data.y, run.model.forest.link.prior_factors)
    weights, score = judged.data.weighing.rescaled(factors), judged.predicted[:, -1]
    return group_rates(
        names, group_sums(len(names), group, flagged, judged.outcome, score, weights)
    )


def _lowest_ratio(groups: list[GroupRates]) -> float:
    return min((one.impact_ratio for one in groups if one.is_sizeable), default=np.nan)


def _predictions_without(run: TrainingRun, source: int, judged: HeldOut) -> Floats:
    """The input is blanked instead of removed, so that every other keeps its place and settings."""
    data, settings = run.intake.data, run.settings
    x, name = data.x.copy(), data.schema.inputs[source].name.casefold()
    for position, feature in enumerate(data.schema.features):
        if feature.source == source:
            x[:, position] = np.nan if feature.special_code is None else 0.0
    others = {key: own for key, own in settings.columns.items() if key.casefold() != name}
    settings = settings.model_copy(update={"columns": others})
    forest = fit_here(replace(data, x=x), settings).forest
    return corrected(forest, data, settings).predict(judged.data.x)


def _riskiest(score: Floats, weight: Floats, flagged: Flags) -> Flags:
    """As much weight as `flagged` holds, from the highest score down."""
    order = np.argsort(-score, kind="stable")
    chosen = np.empty(len(score), dtype=np.bool_)
    chosen[order] = np.cumsum(weight[order]) - weight[order] / 2 < weight @ flagged
    return chosen


def _refit(judged: HeldOut, predicted: Floats, lowest_ratio: float) -> Refit:
    y, weight = judged.data.y, judged.weight
    units = np.arange(len(y)) if judged.data.group is None else judged.data.group
    rise = metrics.losses(y, predicted) - metrics.losses(y, judged.predicted)
    change = metrics.auc(y, predicted, weight) - metrics.auc(y, judged.predicted, weight)
    return Refit(change, *paired_interval(rise, weight, units), lowest_ratio)
