"""Freezing the training population's bins and results in a baseline."""

from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.diagram.fit import Fit
from bmaforest.model.baseline import (
    MAX_ROWS,
    Baseline,
    IncumbentBins,
    InputBins,
    ScoreBins,
    ScoredRows,
    bin_count,
)
from bmaforest.model.baseline_bins import (
    common_values,
    incumbent_bins,
    indicator_positions,
    input_bins,
    watched_scores,
)
from bmaforest.model.baseline_results import measure_results, outcome_of, paired_accuracy
from bmaforest.model.forest import Forest
from bmaforest.model.incumbent import Incumbent
from bmaforest.seeds import stream
from bmaforest.statistics.priors import row_factors, with_prior
from bmaforest.statistics.stability import deciles, ranges
from bmaforest.statistics.weights import Weights
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.intake import Intake
from bmaforest.tables.schema import Schema
from bmaforest.training.input_limits import learn_limits

MAX_INPUTS = 1_000
# Fewer held-out rows than this give way to a larger set that is less clean.
ENOUGH_ROWS = 200
# With fewer trees, the third of them that left a row out is too unlike the whole forest.
TREES_FOR_OUT_OF_BAG = 50
# With this many rows to each leaf of the forest, it cannot have learned its rows by heart.
ROWS_PER_LEAF = 50


@dataclass(frozen=True, eq=False)
class _Candidate:
    """Rows on which the scores' baseline could be taken."""

    name: ScoredRows
    table: Dataset
    rows: Integers
    like_fresh_rows: bool = True
    scatters: bool = False


def freeze_baseline(forest: Forest, fit: Fit, data: Dataset, test: Dataset | None) -> Baseline:
    """`forest` is the one that is saved, prior correction included."""
    schema = data.schema
    rows = _capped(np.arange(len(data)))
    weights = population_weights(forest, data, rows)
    indicators = indicator_positions(schema)
    inputs = tuple(
        _freeze_input(data, rows, weights, source, indicators.get(source, []))
        for source in _watched_inputs(forest, schema)
    )

    chosen = _closest_to_fresh(_candidates(forest, fit, data, test))
    scored = _capped(chosen.rows)
    scores = watched_scores(_predictions(forest, fit, chosen, scored))
    # The folds' forests have other trees, whose scores fall in other places than the saved one's.
    is_folded = chosen.name == "out-of-bag" and fit.out_of_bag_by == "cross-validation"
    own = watched_scores(forest.predict(data.x[scored])) if is_folded else scores
    score_weights = population_weights(forest, chosen.table, scored)
    y = chosen.table.y[scored]
    by_score = tuple(
        _freeze_score(schema, outcome_of(schema.target, y, at), *pair, score_weights)
        for at, pair in enumerate(zip(own.T.copy(), scores.T.copy(), strict=True))
    )
    of_scores = score_weights.rows, by_score, chosen.name, chosen.like_fresh_rows
    return Baseline(weights.rows, inputs, *of_scores, scatters=chosen.scatters)


def freeze_incumbent(incumbent: Incumbent, forest: Forest, intake: Intake) -> IncumbentBins:
    data, test = intake.data, intake.test
    values = incumbent.as_written(intake.frame, data.schema)
    own, weights = values[~intake.is_test], population_weights(forest, data, np.arange(len(data)))
    edges = deciles(own, weights.size)
    totals = np.bincount(incumbent_bins(edges, own), weights.size, len(edges) + 2)
    pair = None
    if test is not None:
        theirs = incumbent.turned(values[intake.is_test])
        known = np.flatnonzero(~np.isnan(theirs))
        ours, held = forest.predict(test.x[known])[:, -1], population_weights(forest, test, known)
        pair = paired_accuracy(incumbent, test.y[known], ours, theirs[known], held)
    shares = tuple((totals / totals.sum()).tolist())
    return IncumbentBins(weights.rows, edges, shares, (pair.first, pair.second) if pair else None)


def _capped(rows: Integers) -> Integers:
    if len(rows) <= MAX_ROWS:
        return rows
    return np.sort(stream(0, "baseline").choice(rows, MAX_ROWS, replace=False))


def population_weights(forest: Forest, table: Dataset, rows: Integers) -> Weights:
    """Under a prior the table is oversampled, and the periods to come will not be."""
    factors = row_factors(table.y[rows], forest.link.prior_factors)
    return table.weighing.take(rows).rescaled(factors)


def _watched_inputs(forest: Forest, schema: Schema) -> list[int]:
    """Every input; in a very wide table, those through whose splits the most rows pass."""
    if len(schema.inputs) <= MAX_INPUTS:
        return list(range(len(schema.inputs)))
    traffic = np.zeros(len(schema.features))
    for tree in forest.trees:
        np.add.at(traffic, tree.feature[~tree.is_leaf], tree.count[~tree.is_leaf])
    busiest = forest.features_used[np.argsort(-traffic[forest.features_used], kind="stable")]
    return sorted({schema.features[feature].source for feature in busiest[:MAX_INPUTS]})


def _freeze_input(
    data: Dataset, rows: Integers, weights: Weights, source: int, indicators: list[int]
) -> InputBins:
    column = data.schema.inputs[source]
    is_code = (data.x[:, indicators] == 1).any(axis=1)
    everywhere = np.where(is_code, np.nan, data.x[:, source])
    is_known = ~np.isnan(everywhere)
    never_missing = bool((is_known | is_code).all())
    limits = learn_limits(column, everywhere[is_known], never_missing=never_missing)

    values = everywhere[rows]
    edges = () if column.levels else deciles(values, weights.size)
    bins = input_bins(column, edges, values, [data.x[:, at][rows] for at in indicators])
    shares = _shares(bins, weights, bin_count(column, edges))
    return InputBins(source, edges, shares, limits, tuple(common_values(column, values)))


def _freeze_score(
    schema: Schema, outcome: Floats, binned: Floats, judged: Floats, weights: Weights
) -> ScoreBins:
    edges = deciles(binned, weights.size)
    shares = _shares(ranges(edges, binned), weights, len(edges) + 1)
    return ScoreBins(edges, shares, measure_results(schema.target, outcome, judged, weights, edges))


def _shares(bins: Integers, weights: Weights, count: int) -> tuple[float, ...]:
    totals = np.bincount(bins, weights.size, count)
    return tuple((totals / totals.sum()).tolist())


def _candidates(forest: Forest, fit: Fit, data: Dataset, test: Dataset | None) -> list[_Candidate]:
    """The cleanest first."""
    found = []
    if test is not None:
        found.append(_Candidate("test", test, np.arange(len(test))))
    if fit.out_of_bag is not None:
        left_out = np.flatnonzero(np.isfinite(fit.out_of_bag).all(axis=1))
        # The other ways leave a row out of a whole forest, not out of some of its trees.
        is_whole = fit.out_of_bag_by != "bags" or len(forest.trees) >= TREES_FOR_OUT_OF_BAG
        found.append(_Candidate("out-of-bag", data, left_out, is_whole, fit.out_of_bag_scatters))
    if fit.validation is not None:
        found.append(_Candidate("validation", data, np.flatnonzero(fit.validation)))
    is_coarse = len(data) >= ROWS_PER_LEAF * sum(tree.leaf_count for tree in forest.trees)
    found.append(_Candidate("training", data, np.arange(len(data)), is_coarse))
    return [candidate for candidate in found if len(candidate.rows)]


def _closest_to_fresh(candidates: list[_Candidate]) -> _Candidate:
    def merit(one: _Candidate) -> tuple[bool, float]:
        return one.like_fresh_rows, min(len(one.rows), ENOUGH_ROWS / (1 + one.scatters))

    return max(candidates, key=merit)


def _predictions(forest: Forest, fit: Fit, chosen: _Candidate, rows: Integers) -> Floats:
    if chosen.name != "out-of-bag" or fit.out_of_bag is None:
        x = chosen.table.x
        return forest.predict(x if len(rows) == len(x) else x[rows])
    return with_prior(fit.out_of_bag[rows], forest.link.prior_factors)
