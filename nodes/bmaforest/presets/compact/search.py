"""Choosing the few trees: add the most promising candidate, refit every leaf, and repeat."""

import math
from collections.abc import Sequence

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.growing.binned_rows import BinnedRows
from bmaforest.growing.grower import Growth, grow
from bmaforest.growing.likelihood import newton_terms
from bmaforest.presets.compact.refit import (
    Ensemble,
    LeafDesign,
    as_member,
    empty_ensemble,
    newton_gain,
    refit,
)
from bmaforest.settings import Settings
from bmaforest.settings.presets import PRESETS

FRESH_CANDIDATES = 4
# A leaf's rule has at most this many conditions.
_MAX_DEPTH = 6
_BAG_SHARE = 0.7
_LEAST_ROWS = 5.0


def search(
    rows: BinnedRows,
    strength: float,
    settings: Settings,
    random: np.random.Generator,
    pool: Sequence[LeafDesign] = (),
) -> Ensemble:
    """`pool` holds ready candidates. More are grown on the residual at every step."""
    ensemble, weight = empty_ensemble(rows), rows.weight[:, np.newaxis]
    for _ in range(settings.trees or PRESETS["compact"].most_trees):
        residual, curvature = newton_terms(rows.task, ensemble.total, rows.outcomes)
        candidates = [member for member in pool if member not in ensemble.members]
        candidates += _fresh(rows, residual, curvature, strength, settings.compact.leaves, random)
        gradient, hessian = weight * residual, weight * curvature
        gains = [newton_gain(member, gradient, hessian, strength) for member in candidates]
        best = candidates[int(np.argmax(gains))]
        ensemble = refit(ensemble.joined_by(best), rows, strength, steps=1)
    return ensemble


def _fresh(
    rows: BinnedRows,
    residual: Floats,
    curvature: Floats,
    strength: float,
    leaves: int,
    random: np.random.Generator,
) -> list[LeafDesign]:
    """Trees on the Newton step, each with its own bag and its own number of inputs tried."""
    mean_curvature = curvature.mean(axis=1)
    hessian, step = rows.weight * mean_curvature, residual / mean_curvature[:, np.newaxis]
    # The prior would undo a leaf that holds much less evidence than itself.
    least = max(_LEAST_ROWS * hessian.sum() / rows.weight.sum(), strength / (4 * rows.width))
    features = len(rows.binned.varying)
    members = []
    for _ in range(FRESH_CANDIDATES):
        in_bag = random.random(len(rows)) < _BAG_SHARE
        in_bag |= not in_bag.any()
        tried = random.uniform(0.2, 0.8) * min(features, 10 * math.sqrt(features))
        growth = Growth(
            max_depth=_MAX_DEPTH,
            leaf_size=min(least, hessian.sum() / 20),
            max_leaves=leaves,
            inputs_tried=max(2, round(tried)),
        )
        grown = grow(rows.binned, step, hessian * in_bag, growth, random)
        members.append(as_member(grown.tree, grown.leaves, rows))
    return members
