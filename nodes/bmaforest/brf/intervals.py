"""The posterior that a model file keeps, scaled to the forest's errors on unseen rows."""

from dataclasses import replace

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.brf.design import Design
from bmaforest.brf.effects import Effects
from bmaforest.brf.leaves import Leaves
from bmaforest.brf.relevance import Relevance
from bmaforest.brf.rows import Rows
from bmaforest.brf.trees import Member
from bmaforest.model.forest import Forest
from bmaforest.model.posterior import Posterior

# However unsure the mean is, at least this share of the error is put down to noise.
LEAST_NOISE = 0.25


def build_posterior(
    rows: Rows,
    design: Design,
    relevance: Relevance,
    effects: Effects,
    members: list[Member],
    leaves: Leaves,
    forest: Forest,
) -> Posterior:
    weight = rows.weight[rows.sampled]
    leading = np.zeros(len(effects.spread))
    of_mean = np.concatenate([leading, *leaves.variances]) / len(members)
    of_noise = np.concatenate([leading, *_local_noise(members, leaves.errors, weight)]) / len(
        members
    )
    freedom = max(design.observations - 1, 1.0)
    posterior = Posterior(
        relevance.of_inputs,
        effects.spread.astype(np.float32),
        np.column_stack([of_mean, of_noise]),
        np.array([rows.scale, freedom]),
    )

    used = np.zeros((len(rows.sampled), rows.x.shape[1]))
    used[:, forest.features_used] = rows.x[np.ix_(rows.sampled, forest.features_used)]
    parts = posterior.variance_parts(forest, forest.leaves(used))
    modelled, local = (np.average(part, weights=weight) for part in parts)
    error = np.average(np.square(leaves.errors), weights=weight)
    noise = max(min(effects.noise, error - modelled), LEAST_NOISE * error)
    # What neither explains, such as small effects that got no tree, is doubt about the mean.
    of_mean[len(leading) :] += max(error - noise - modelled, 0.0) / len(members)
    variances = np.column_stack([of_mean, of_noise * noise / local])
    return replace(posterior, variances=variances.astype(np.float32))


def _local_noise(members: list[Member], errors: Floats, weight: Floats) -> list[Floats]:
    return [np.ones(len(member.size)) for member in members]
