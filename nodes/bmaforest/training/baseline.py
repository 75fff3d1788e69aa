"""Freezing the training population's bins and results in a baseline."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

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
from bmaforest.statistics.priors import row_factors, with_prior
from bmaforest.statistics.seeds import stream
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


@dataclass(frozen=True, eq=False)
class _Population:
    x: Floats
    weights: Weights

    def joined(self, other: "_Population | None", share: float) -> "_Population":
        """With the other rows as that share of all."""
        if other is None:
            return self
        ours, theirs = self.weights, other.weights
        factor = ours.size.sum() * share / (1 - share) / theirs.size.sum()
        theirs = theirs.rescaled(np.array(factor))
        both = Weights(np.append(ours.size, theirs.size), np.append(ours.variance, theirs.variance))
        return _Population(np.vstack([self.x, other.x]), both)


def freeze_baseline(
    forest: Forest,
    fit: Fit | None,
    data: Dataset,
    test: Dataset | None,
    rejects: Dataset | None = None,
    rejects_share: float = 0.0,
    watched: Sequence[int] = (),
) -> Baseline:
    """`forest` is the one that is saved, prior correction included. Without a `fit`, it was not
    fitted to `data`, whose outcomes may be unknown.
    The bins count the `rejects` too, since every applicant will be scored.
    """
    schema, declined = data.schema, None
    if rejects is not None:
        some = _capped(np.arange(len(rejects)))
        declined = _Population(rejects.x[some], rejects.weighing.take(some))
    learned = _population(forest, data, _capped(np.arange(len(data)))).joined(
        declined, rejects_share
    )
    tables = [data] if rejects is None else [data, rejects]
    inputs = _freeze_inputs(tables, learned, watched or _watched_inputs(forest, schema))

    chosen = _closest_to_fresh(_candidates(forest, fit, data, test))
    scored = _capped(chosen.rows)
    accepted = _population(forest, chosen.table, scored)
    binned = judged = forest.predict(accepted.x)
    if fit and fit.out_of_bag is not None and chosen.name == "out-of-bag":
        judged = with_prior(fit.out_of_bag[scored], forest.link.prior_factors)
        # The folds' forests have other trees, whose scores fall in other places than this one's.
        binned = binned if fit.out_of_bag_by == "cross-validation" else judged
    everyone = _Population(binned, accepted.weights).joined(
        declined and replace(declined, x=forest.predict(declined.x)), rejects_share
    )
    y, scores = chosen.table.y[scored], []
    for at, (own, held) in enumerate(
        zip(watched_scores(everyone.x).T.copy(), watched_scores(judged).T.copy(), strict=True)
    ):
        edges, outcome = deciles(own, everyone.weights.size), outcome_of(schema.target, y, at)
        shares = _shares(ranges(edges, own), everyone.weights, len(edges) + 1)
        results = None
        if (known := ~np.isnan(y + held)).any():
            judging = outcome[known], held[known], accepted.weights.take(known)
            results = measure_results(schema.target, *judging, edges)
        scores.append(ScoreBins(edges, shares, results))
    return Baseline(
        rows=learned.weights.rows,
        inputs=inputs,
        score_rows=everyone.weights.rows,
        scores=tuple(scores),
        scored_on=chosen.name,
        like_fresh_rows=chosen.like_fresh_rows,
        scatters=chosen.scatters,
        rejects_share=rejects_share,
    )


def freeze_inputs(data: Dataset, sources: Iterable[int]) -> tuple[InputBins, ...]:
    """The inputs' part alone, to check another table before there is a model."""
    rows = _capped(np.arange(len(data)))
    return _freeze_inputs([data], _Population(data.x[rows], data.weighing.take(rows)), sources)


def _freeze_inputs(
    tables: list[Dataset], sample: _Population, sources: Iterable[int]
) -> tuple[InputBins, ...]:
    indicators = indicator_positions(tables[0].schema)
    return tuple(_freeze_input(tables, sample, at, indicators.get(at, [])) for at in sources)


def _population(forest: Forest, table: Dataset, rows: Integers) -> _Population:
    x = table.x if len(rows) == len(table) else table.x[rows]
    return _Population(x, population_weights(forest, table, rows))


def freeze_incumbent(incumbent: Incumbent, forest: Forest, intake: Intake) -> IncumbentBins:
    data, test = intake.data, intake.test
    values = incumbent.as_written(intake.table, data.schema)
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
    tables: list[Dataset], sample: _Population, source: int, indicators: list[int]
) -> InputBins:
    """The limits come from all the rows of the `tables`, and the bins from the `sample`."""
    column = tables[0].schema.inputs[source]

    def plain(x: Floats) -> Floats:
        return x[~(x[:, indicators] == 1).any(axis=1), source]

    everywhere = np.concatenate([plain(table.x) for table in tables])
    is_known = ~np.isnan(everywhere)
    limits = learn_limits(column, everywhere[is_known], never_missing=bool(is_known.all()))

    special = sample.x[:, indicators]
    values = np.where((special == 1).any(axis=1), np.nan, sample.x[:, source])
    edges = () if column.levels else deciles(values, sample.weights.size)
    bins = input_bins(column, edges, values, list(special.T))
    shares = _shares(bins, sample.weights, bin_count(column, edges))
    return InputBins(source, edges, shares, limits, tuple(common_values(column, values)))


def _shares(bins: Integers, weights: Weights, count: int) -> tuple[float, ...]:
    totals = np.bincount(bins, weights.size, count)
    return tuple((totals / totals.sum()).tolist())


def _candidates(
    forest: Forest, fit: Fit | None, data: Dataset, test: Dataset | None
) -> list[_Candidate]:
    """The cleanest first."""
    if fit is None:
        return [_Candidate("training", data, np.arange(len(data)))]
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
