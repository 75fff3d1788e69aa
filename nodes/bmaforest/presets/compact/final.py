"""The weights box: the last search, on all folds and under the prior that the trials favour."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.diagram.fit import Fit
from bmaforest.growing.binned_rows import BinnedRows
from bmaforest.growing.likelihood import row_losses
from bmaforest.growing.monotone import put_in_order
from bmaforest.model.forest import Forest
from bmaforest.model.tree import Tree
from bmaforest.presets.compact.refit import Ensemble, LeafDesign, as_member, refit
from bmaforest.presets.compact.search import FRESH_CANDIDATES, search
from bmaforest.presets.compact.trials import (
    REFIT_FACTORS,
    SEARCH_STRENGTHS,
    FoldPartition,
    Trial,
    thinned,
)
from bmaforest.settings import Settings
from bmaforest.statistics.seeds import stream

_SEARCH_ROWS = 200_000
_REFIT_ROWS = 2_000_000
_MOST_CLASSES = 10
_TOO_MANY_CLASSES = (
    "Preset compact shares its few small trees among {} classes, and may be far less accurate than "
    "a larger model. Try preset accurate, or bmaforest compare."
)
_FINAL_STEPS = 10
# Added to the summed loss, so that a handful of rows cannot call for an extreme prior.
_PRICE_OF_DOUBLING = 0.05


@dataclass(frozen=True, eq=False)
class CompactDetails:
    """The prior's precision while trees were chosen, and when their leaves were last fitted.

    cross_validated_loss: by those two strengths, the log loss, or the mean squared error as a share
        of the target's variance.
    """

    search_strength: float
    refit_strength: float
    cross_validated_loss: Mapping[tuple[float, float], float] = field(repr=False)


def weigh(
    partition: FoldPartition, batches: list[list[Trial]], _: list[None], settings: Settings
) -> Fit[CompactDetails]:
    rows, trials = partition.rows, [trial for batch in batches for trial in batch]
    details, held_out = _cross_validated(partition, trials)
    random = stream(settings.seed, "last search")
    searched = thinned(rows, _SEARCH_ROWS, random)[1]
    favoured = SEARCH_STRENGTHS.index(details.search_strength)
    finalists = [tree for trial in trials if trial.strength == favoured for tree in trial.trees]
    pool = _members(partition, finalists, searched)
    ensemble = search(searched, details.search_strength, settings, random, pool)

    fitted = thinned(rows, _REFIT_ROWS, random)[1]
    if fitted is not searched:
        ensemble = _moved(partition, ensemble, fitted)
    ensemble = refit(ensemble, fitted, details.refit_strength, _FINAL_STEPS)
    forest = _forest(partition, ensemble)
    figures = {
        "prior_strength": details.refit_strength,
        "candidates": float(len(pool) + FRESH_CANDIDATES * len(ensemble.members)),
        "leaves": float(sum(tree.leaf_count for tree in forest.trees)),
    }
    if trials:
        chosen = details.search_strength, details.refit_strength
        figures["cross_validated_loss"] = details.cross_validated_loss[chosen]
    return Fit(
        {"refit": forest},
        "refit",
        details,
        weighting_note="The trees were fitted together, so there is no plain average to compare.",
        out_of_bag=rows.predictions(held_out, rows.link),
        out_of_bag_by="cross-validation",
        figures=figures,
        warnings=(_TOO_MANY_CLASSES.format(rows.width),) if rows.width > _MOST_CLASSES else (),
    )


def _cross_validated(
    partition: FoldPartition, trials: list[Trial]
) -> tuple[CompactDetails, Floats]:
    """The best strengths, and the totals that they gave to the rows that were held out."""
    sample, rows = partition.sample, partition.rows
    losses = np.zeros((len(SEARCH_STRENGTHS), len(REFIT_FACTORS)))
    for trial in trials:
        outcomes, weight = sample.outcomes[trial.held], sample.weight[trial.held]
        losses[trial.strength] += [
            weight @ row_losses(rows.task, t, outcomes) for t in trial.totals
        ]
    if rows.task == "regression":
        losses *= 2
    strengths = np.outer(SEARCH_STRENGTHS, REFIT_FACTORS)
    noise = losses.min() / sample.weight.sum() if rows.task == "regression" else 1.0
    doublings = np.abs(np.log2(strengths / SEARCH_STRENGTHS[0]))
    best = np.argmin(losses + max(noise, 1e-12) * _PRICE_OF_DOUBLING * doublings)
    position, factor = divmod(int(best), len(REFIT_FACTORS))
    held_out = np.full((len(rows), rows.width), np.nan)
    for trial in trials:
        if trial.strength == position:
            held_out[partition.tried[trial.held]] = trial.totals[factor]
    table = {
        (SEARCH_STRENGTHS[at[0]], float(strengths[at])): float(loss / sample.weight.sum())
        for at, loss in np.ndenumerate(losses)
        if trials
    }
    return CompactDetails(SEARCH_STRENGTHS[position], float(strengths.flat[best]), table), held_out


def _members(partition: FoldPartition, trees: list[Tree], rows: BinnedRows) -> list[LeafDesign]:
    if not trees:
        return []
    nodes = partition.leaves(trees, rows)
    return [as_member(tree, ends, rows) for tree, ends in zip(trees, nodes, strict=True)]


def _moved(partition: FoldPartition, ensemble: Ensemble, rows: BinnedRows) -> Ensemble:
    """The same trees and values, on other rows."""
    members = _members(partition, [member.tree for member in ensemble.members], rows)
    votes = (values[m.leaf] for values, m in zip(ensemble.values, members, strict=True))
    return replace(ensemble, members=tuple(members), total=sum(votes, ensemble.intercept))


def _forest(partition: FoldPartition, ensemble: Ensemble) -> Forest:
    """Each tree is centred on 0, and its weight is its share of the trees' standard deviations."""
    rows, bias = partition.rows, ensemble.intercept
    merged: dict[bytes, tuple[LeafDesign, Floats]] = {}
    for member, values in zip(ensemble.members, ensemble.values, strict=True):
        shape = _shape(member.tree)
        merged[shape] = member, values + (merged[shape][1] if shape in merged else 0)
    nodes = partition.leaves([member.tree for member, _ in merged.values()], rows)
    trees, spreads = [], []
    for (member, values), ends in zip(merged.values(), nodes, strict=True):
        tree = member.tree
        count = np.bincount(ends, rows.weight, len(tree.left)).astype(np.float64)
        share = count[tree.is_leaf] / count.sum()
        if len(member.pairs):
            values = put_in_order(values[:, 0], np.ones(len(share)), member.pairs)[:, np.newaxis]
        mean = share @ values
        bias, value = bias + mean, np.zeros_like(tree.value)
        value[tree.is_leaf] = values - mean
        trees.append(replace(tree, count=tree.sum_upward(count), value=value))
        spreads.append(np.sqrt(share @ np.square(values - mean).sum(axis=1)))
    sizes = np.array(spreads)
    kept = [int(at) for at in np.argsort(-sizes, kind="stable") if sizes[at] > 1e-12]
    weights = sizes[kept] / sizes[kept].sum() if kept else np.ones(1)
    trees = [
        trees[at].with_leaf_values(trees[at].value / weight)
        for at, weight in zip(kept or [0], weights, strict=True)
    ]
    return rows.restored(trees, weights, bias, rows.link)


def _shape(tree: Tree) -> bytes:
    parts = (tree.feature, tree.threshold, tree.missing_left, tree.left, tree.level_sets)
    return b"".join(part.tobytes() for part in parts)
