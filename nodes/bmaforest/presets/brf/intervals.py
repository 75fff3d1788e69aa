"""The posterior that a model file keeps, scaled to the forest's errors on unseen rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.model.forest import Forest
from bmaforest.model.posterior import Posterior
from bmaforest.presets.brf.effects import Effects
from bmaforest.presets.brf.groups import InputGroup
from bmaforest.presets.brf.hidden_signal import Hidden
from bmaforest.presets.brf.leaves import Leaves
from bmaforest.presets.brf.relevance import Relevance
from bmaforest.presets.brf.rows import DistinctRows
from bmaforest.presets.brf.trees import FoldTree

# However unsure the mean is, at least this share of the error seems to be noise.
LEAST_NOISE = 0.25
# Where nothing can tell signal from noise, this share of that is taken for signal.
MOST_HIDDEN = 0.9
# A node's noise variance gives its parent's the weight of this many rows.
PARENT_ROWS = 40.0
# An effect of a shape that the sampler has takes fewer terms than this.
MANY_PIECES = 3.3


def why_noise_is_unknown(relevance: Relevance, groups: Sequence[InputGroup]) -> str | None:
    """The signs that the sampler takes much of the signal for noise."""
    if not groups or groups[0].inclusion <= 0.5:
        return (
            "No input stands out, nor any group of correlated inputs, and many weak effects "
            "cannot be told from noise"
        )
    if relevance.pieces >= MANY_PIECES:
        return "An effect has a shape that the sampler can only piece together"
    return None


def build_posterior(
    rows: DistinctRows,
    relevance: Relevance,
    effects: Effects,
    members: list[FoldTree],
    leaves: Leaves,
    forest: Forest,
    hidden: Hidden,
) -> Posterior:
    weight, squares = rows.weight[rows.sampled], np.square(leaves.errors)
    error = float(np.average(squares, weights=weight))
    leading = np.zeros(len(effects.spread))
    of_mean = np.concatenate([leading, *leaves.variances]) / len(members)
    local = [_local_noise(member, squares, weight, error) for member in members]
    of_noise = np.concatenate([leading, *local]) / len(members)
    posterior = Posterior(
        relevance.of_inputs,
        effects.spread.astype(np.float32),
        np.column_stack([of_mean, of_noise]),
        np.array([rows.scale, max(weight.sum() - 1, 1.0)]),
    )

    reached = np.column_stack([*effects.leaves, *(member.leaves for member in members)])
    doubt, noise = np.average(posterior.variance_parts(forest, reached), axis=1, weights=weight)
    # As in any regression, a variance of hσ² on a training row is hσ² / (1 - h) on a new one.
    doubt /= max(1 - doubt / effects.noise, 0.5)
    share = max(min(effects.noise, error - doubt), LEAST_NOISE * error)
    # What neither explains, such as small effects that got no tree, is doubt about the mean.
    of_mean[len(leading) :] += max(error - share - doubt, 0.0) / len(members)
    of_noise *= share / noise if noise else 0.0
    # Their sum, and so the interval for a new row, stays as it is.
    moved = min(max(hidden.share, 1 - hidden.most_noise / max(share, 1e-300)), MOST_HIDDEN)
    variances = np.column_stack([of_mean + moved * of_noise, (1 - moved) * of_noise])
    return replace(posterior, variances=variances.astype(np.float32))


def _local_noise(member: FoldTree, squares: Floats, weight: Floats, overall: float) -> Floats:
    """By node, the mean squared error of its rows, shrunk toward its parent's."""
    tree = member.tree
    sums, sizes = (
        tree.sum_upward(np.bincount(member.leaves, values, len(tree.feature)).astype(np.float64))
        for values in (weight * squares, weight)
    )
    local = np.full(len(sums), overall)
    for nodes in tree.generations():
        inner = nodes[~tree.is_leaf[nodes]]
        for child in (tree.left[inner], tree.left[inner] + 1):
            local[child] = (sums[child] + PARENT_ROWS * local[inner]) / (sizes[child] + PARENT_ROWS)
    return local
