"""The SBC and weight box: match each tree with its surrogate, then weight the trees every way.

Departures: the paper matches by ROC curve and misclassification alone, but a pruned tree's coarse
curve then nearly always picks one hidden node, so the SSE of its Table 4 counts too. It finds its
base by trial; `base = "auto"` takes the lowest validation loss.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.diagram.fit import Fit
from bmaforest.diagram.partition import Partition
from bmaforest.diagram.plan import Plan, make_plan
from bmaforest.diagram.selection import draw_bag
from bmaforest.diagram.surrogate.network import Candidate, Search
from bmaforest.diagram.tree.fit_statistics import Assessment
from bmaforest.diagram.tree.pruned_tree import PrunedTree, plain_link, predict
from bmaforest.diagram.weights import schemes
from bmaforest.model.forest import Forest
from bmaforest.phrases import listed
from bmaforest.settings import Settings
from bmaforest.statistics import metrics
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.schema import Schema

POOR_MATCH_GAP = 0.10


@dataclass(frozen=True, eq=False)
class SurrogateMatch:
    """distances: of each of the search's candidates from the tree.
    sse_gap: between the nearest one's training SSE and the tree's, as a share of the tree's.
    """

    search: Search
    distances: Floats
    sse_gap: float

    @property
    def chosen(self) -> Candidate:
        return self.search.candidates[int(self.distances.argmin())]

    @property
    def is_poor(self) -> bool:
        return self.sse_gap > POOR_MATCH_GAP


@dataclass(frozen=True, eq=False)
class BaseCurve:
    """For a weighting by SBC: the base that was used, and what other bases would have given."""

    sbc: Floats
    base: float
    bases: Floats
    validation_losses: Floats


@dataclass(frozen=True, eq=False)
class Branches:
    """The `paper` preset's `Fit.details`: all that the paper's locked node would not show.

    surrogates: one per tree, or none if the surrogates were skipped.
    base_curves: by weighting, for those that use a base.
    """

    trees: tuple[PrunedTree, ...]
    surrogates: tuple[SurrogateMatch, ...]
    base_curves: Mapping[str, BaseCurve]
    is_validation: Flags
    training_groups: Integers | None
    schema: Schema
    settings: Settings
    plan: Plan

    @property
    def shadows(self) -> tuple[SurrogateMatch, ...]:
        """The name under which `surrogates` was first released."""
        return self.surrogates

    def bag(self, branch: int) -> Flags:
        """By row of the table: in the branch's bag. Other training rows are out of bag."""
        training = np.flatnonzero(~self.is_validation)
        in_bag = np.zeros(len(self.is_validation), dtype=np.bool_)
        in_bag[training] = draw_bag(len(training), self.training_groups, branch, self.settings)
        return in_bag


def weigh_trees(
    partition: Partition, trees: list[PrunedTree], searches: list[Search], settings: Settings
) -> Fit[Branches]:
    surrogates = [
        nearest_surrogate(tree.training, search)
        for tree, search in zip(trees, searches, strict=False)
    ]
    criteria = _tree_criteria(partition.training, trees, settings)
    if surrogates:
        criteria = {"sbc": np.array([match.chosen.sbc for match in surrogates]), **criteria}
    curves = {
        name: _base_curve(sbc, trees, partition.validation, settings)
        for name, sbc in criteria.items()
    }
    weights = {"equal": np.full(len(trees), 1 / len(trees))}
    weights |= {name: schemes.sbc_weights(curve.sbc, curve.base) for name, curve in curves.items()}
    weights["rank"] = schemes.rank_weights(np.array([tree.validation_error for tree in trees]))
    if trees[0].out_of_bag_error is not None:
        weights["rank-oob"] = schemes.rank_weights(np.array([t.out_of_bag_error for t in trees]))

    target, chosen = partition.training.schema.target, settings.chosen_weighting
    grown, bias = tuple(tree.tree for tree in trees), np.zeros(target.width)
    plan = make_plan(partition, settings)
    figures = {"base": curves[chosen].base} if chosen in curves else {}
    figures |= plan.figures()
    if surrogates:
        figures["mean_shadow_gap"] = float(np.mean([match.sse_gap for match in surrogates]))
    is_validation, groups = partition.is_validation, partition.training.group
    return Fit(
        {name: Forest(grown, w, bias, plain_link(target)) for name, w in weights.items()},
        chosen,
        unweighted="equal",
        validation=is_validation,
        figures=figures,
        warnings=_warnings(trees, surrogates),
        details=Branches(
            tuple(trees),
            tuple(surrogates),
            curves,
            is_validation,
            groups,
            partition.training.schema,
            settings,
            plan,
        ),
    )


def nearest_surrogate(tree: Assessment, search: Search) -> SurrogateMatch:
    """Find the network nearest to the tree on the training rows."""
    networks = [candidate.training for candidate in search.candidates]
    distances = np.array([_distance(tree, network) for network in networks])
    return SurrogateMatch(search, distances, _sse_gap(tree, networks[int(distances.argmin())]))


def _distance(tree: Assessment, network: Assessment) -> float:
    """The gap in SSE, plus the area between the ROC curves and the gap in misclassification."""
    distance = _sse_gap(tree, network)
    if tree.roc is not None and network.roc is not None:
        distance += float(np.abs(tree.roc - network.roc).mean())
    if tree.misclassification is not None and network.misclassification is not None:
        distance += abs(tree.misclassification - network.misclassification)
    return distance


def _sse_gap(tree: Assessment, network: Assessment) -> float:
    # A tree without error gives no scale, and any network with some is wholly unlike it.
    return abs(network.sse - tree.sse) / (tree.sse or network.sse or 1.0)


def _tree_criteria(
    training: Dataset, trees: list[PrunedTree], settings: Settings
) -> dict[str, Floats]:
    """The trees' own SBCs by both counts of K. The settings' count goes by the plain name."""
    schema, has_missing = training.schema, np.asarray(np.isnan(training.x).any(axis=0))
    counts = {
        "leaves": [schemes.leaf_parameters(tree.tree, schema) for tree in trees],
        "ritschard-zighed": [
            schemes.ritschard_zighed_parameters(tree.tree, schema, has_missing) for tree in trees
        ],
    }
    return {
        "sbc-tree" if way == settings.paper.tree_parameters else f"sbc-tree-{way}": np.array(
            [tree.training.sbc(k) for tree, k in zip(trees, parameters, strict=True)]
        )
        for way, parameters in counts.items()
    }


def _base_curve(
    sbc: Floats, trees: list[PrunedTree], validation: Dataset, settings: Settings
) -> BaseCurve:
    given = settings.paper.base
    bases = schemes.candidate_bases(sbc)
    if given != "auto":
        bases = np.union1d(bases, [given])
    weights = np.array([schemes.sbc_weights(sbc, base) for base in bases])
    # Of each prediction the loss reads one number: the true class's probability, or the value.
    has_classes = bool(validation.schema.target.classes)
    read = np.arange(len(validation)), validation.y.astype(np.intp) if has_classes else 0
    blends = np.zeros((len(bases), len(validation)))
    for tree, by_base in zip(trees, weights.T, strict=True):
        blends += np.outer(by_base, predict(tree.tree, validation)[read])
    if has_classes:
        by_row = -np.log(np.maximum(blends, metrics.SMALLEST_PROBABILITY))
    else:
        by_row = np.square(blends - validation.y)
    losses = np.average(by_row, axis=1, weights=validation.weight)
    return BaseCurve(
        sbc, float(bases[losses.argmin()]) if given == "auto" else given, bases, losses
    )


def _warnings(trees: list[PrunedTree], surrogates: list[SurrogateMatch]) -> tuple[str, ...]:
    warnings = []
    if all(tree.tree.leaf_count == 1 for tree in trees):
        warnings.append("No split held up on the validation rows, so every row gets one score.")
    if poor := [str(number) for number, match in enumerate(surrogates, 1) if match.is_poor]:
        warnings.append(
            f"Poor surrogate for {'trees' if len(poor) > 1 else 'tree'} {listed(poor, 10)}: its "
            f"training SSE is over {POOR_MATCH_GAP:.0%} from the tree's, so its SBC says little "
            "about the tree. The weighting sbc-tree needs no surrogate."
        )
    return tuple(warnings)
