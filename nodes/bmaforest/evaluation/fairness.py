"""Fair-lending figures on the held-out rows. They are figures, and no legal conclusion."""

from dataclasses import dataclass, replace

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.diagram.scoring import corrected
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.evaluation.profit import NO_RULE, Decided
from bmaforest.evaluation.proxies import proxy_strengths
from bmaforest.model.contents import Contents
from bmaforest.model.protected import ProtectedColumn
from bmaforest.statistics import metrics
from bmaforest.statistics.group_rates import (
    FEWEST_SHOWN_ROWS,
    PASSED,
    GroupRates,
    favourable_decision,
    group_rates,
    group_sums,
    lowest_ratio,
)
from bmaforest.statistics.paired import paired_interval
from bmaforest.tables.schema import RARE_LEVELS, Schema
from bmaforest.tables.table import Table
from bmaforest.training.pipeline import fit_here
from bmaforest.training.record import TrainingRun

PROXIES_NAMED = 3
LEAST_PROXY_ROC = 0.55


@dataclass(frozen=True)
class Refit:
    """The model trained again without one input, less the saved one, on the test rows.

    lowest_impact_ratio: with as many rows flagged as before.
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
    """has_ratios: the model decides, and it is known which of its decisions is favourable."""

    column: str
    groups: list[GroupRates]
    proxies: list[Proxy]
    has_ratios: bool

    @property
    def lowest(self) -> GroupRates | None:
        return lowest_ratio(self.groups)


def fairness_results(
    model: Contents, judged: HeldOut, decided: Decided | None, run: TrainingRun | None
) -> list[Fairness]:
    """Without a rule there is no decision to be fair, so the groups get only their calibration."""
    refits: dict[int, Floats] = {}
    return [_fairness(one, model, judged, decided, run, refits) for one in model.protected]


def _fairness(
    protected: ProtectedColumn,
    model: Contents,
    judged: HeldOut,
    decided: Decided | None,
    run: TrainingRun | None,
    refits: dict[int, Floats],
) -> Fairness:
    schema = model.schema
    (group, names), score = _groups(protected, schema, judged.table), judged.predicted[:, -1]
    sides = np.full(len(group), PASSED) if decided is None else decided.sides
    event_is = judged.data.schema.target.event_is
    favourable = favourable_decision(event_is, has_rule=decided is not None)
    weights = judged.population

    def rates(decisions: Integers) -> list[GroupRates]:
        sums = group_sums(len(names), group, decisions, judged.outcome, score, weights)
        return group_rates(names, sums, favourable)

    data, known, known_names, seed = judged.data, group, names, 0
    if run is not None:
        learned = run.intake.table.take(~run.intake.is_test)
        data, seed = run.intake.data, run.settings.seed
        known, known_names = _groups(protected, schema, learned)
    proxies: list[Proxy] = []
    for source, strongest, roc_index in proxy_strengths(data, model.inputs_used, known, seed):
        if roc_index < LEAST_PROXY_ROC or len(proxies) == PROXIES_NAMED:
            break
        without = None
        if run is not None and judged.kind == "test":
            if source not in refits:
                refits[source] = _predictions_without(run, source, judged)
            again = sides if decided is None else _again(decided, refits[source], judged.weight)
            lowest = lowest_ratio(rates(again))
            without = _refit(judged, refits[source], lowest.impact_ratio if lowest else np.nan)
        name = schema.inputs[source].name
        proxies.append(Proxy(name, known_names[strongest], roc_index, without))
    return Fairness(protected.column.name, rates(sides), proxies, favourable is not None)


def _groups(
    protected: ProtectedColumn, schema: Schema, table: Table
) -> tuple[Integers, tuple[str, ...]]:
    """A level that the model does not know is named, unless it is a stray."""
    group, names = protected.with_new_groups(schema, table)
    is_stray = (group >= len(protected.groups)) & (np.bincount(group)[group] < FEWEST_SHOWN_ROWS)
    return np.where(is_stray, len(names), group), (*names, RARE_LEVELS)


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


def _again(decided: Decided, predicted: Floats, weight: Floats) -> Integers:
    """The rules' rows keep their sides. Of the rest as many are flagged, from the highest down."""
    rest, sides = np.flatnonzero(decided.rule == NO_RULE), decided.sides.copy()
    order = rest[np.argsort(-predicted[rest, -1], kind="stable")]
    sides[order] = np.cumsum(weight[order]) - weight[order] / 2 < weight[rest] @ sides[rest]
    return sides


def _refit(judged: HeldOut, predicted: Floats, lowest: float) -> Refit:
    y, weight = judged.data.y, judged.weight
    rise = metrics.losses(y, predicted) - metrics.losses(y, judged.predicted)
    change = metrics.auc(y, predicted, weight) - metrics.auc(y, judged.predicted, weight)
    return Refit(change, *paired_interval(rise, weight, judged.units), lowest)
