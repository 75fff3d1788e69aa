"""From both kinds of tree to one equally weighted forest, with its evidence."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from bmaforest.diagram.fit import Fit
from bmaforest.model.forest import Forest
from bmaforest.model.link import Link
from bmaforest.model.tree import Tree
from bmaforest.presets.brf.design import Design
from bmaforest.presets.brf.diagnostics import Mixing
from bmaforest.presets.brf.effects import Effects
from bmaforest.presets.brf.groups import InputGroup, input_groups
from bmaforest.presets.brf.hidden_signal import Hidden, hidden_signal
from bmaforest.presets.brf.intervals import MOST_HIDDEN, build_posterior, why_noise_is_unknown
from bmaforest.presets.brf.leaves import sample_leaves
from bmaforest.presets.brf.relevance import Relevance
from bmaforest.presets.brf.rows import DistinctRows
from bmaforest.presets.brf.trees import FoldTree
from bmaforest.settings import Settings

R_HAT_LIMIT = 1.2
# Chains disagree on a group when its inclusion probability differs by more than this.
INCLUSION_LIMIT = 0.75
_WIDE = "the interval for the mean (credible_interval) is nearly as wide as that for a new row"


@dataclass(frozen=True, eq=False)
class BrfDetails:
    """groups: of correlated inputs, the likeliest first."""

    groups: tuple[InputGroup, ...]


def assemble_fit(
    rows: DistinctRows,
    design: Design,
    relevance: Relevance,
    effects: Effects,
    batches: list[dict[int, FoldTree]],
    settings: Settings,
) -> Fit[BrfDetails]:
    by_index = {index: member for batch in batches for index, member in batch.items()}
    members = [by_index[index] for index in sorted(by_index)]
    leaves = sample_leaves(rows, effects, members, settings)

    # Effects add up and the other trees are averaged, so values are scaled to suit equal weights.
    count = len(effects.trees) + len(members)
    trees = [_scaled(tree, count * rows.scale) for tree in effects.trees]
    for member, values in zip(members, leaves.values, strict=True):
        tree = replace(member.tree, value=values[:, np.newaxis])
        trees.append(_scaled(tree, count * rows.scale / len(members)))
    bias = np.array([rows.centre + rows.scale * effects.intercept])
    forest = Forest(tuple(trees), np.full(count, 1 / count), bias, Link("value"))

    unseen = np.full(len(rows.y), np.nan)
    unseen[rows.sampled] = rows.centre + rows.scale * (rows.y[rows.sampled] - leaves.errors)
    samplers = {"leaf": leaves.mixing}
    if relevance.mixing is not None:
        samplers["relevance"] = relevance.mixing
    groups = input_groups(rows.schema, design, relevance)
    cause = why_noise_is_unknown(relevance, groups)
    # Without a tree for each effect, much of the error is signal, and nothing measures how much.
    is_known = cause is None and settings.brf.variant == "full" and not effects.is_cut_short
    hidden = hidden_signal(design, relevance, leaves.errors) if is_known else Hidden(MOST_HIDDEN)
    doubts = () if cause is None else (f"{cause}, so {_WIDE}.",)
    figures = _mixing_figures(samplers) | {
        "effect_trees": float(len(effects.trees)),
        "expected_inputs": float(relevance.of_inputs.sum()),
    }
    return Fit(
        {"equal": forest},
        "equal",
        BrfDetails(groups),
        weighting_note="The trees have equal weights: what is learned goes into splits and leaves.",
        out_of_bag_by="leave-one-out",
        out_of_bag=unseen[rows.copy_of, np.newaxis],
        posterior=build_posterior(rows, relevance, effects, members, leaves, forest, hidden),
        figures=figures,
        warnings=(*disagreement(figures["r_hat"], groups), *doubts),
    )


def disagreement(r_hat: float, groups: Sequence[InputGroup]) -> tuple[str, ...]:
    """One warning if chains differ on the noise or on whether a group matters; else none."""
    signs = []
    if r_hat > R_HAT_LIMIT:
        signs.append(f"R-hat is {r_hat:.2f}, above {R_HAT_LIMIT}")
    sampled = (group for group in groups if len(group.by_chain))
    disputed = max(sampled, key=lambda group: np.ptp(group.by_chain), default=None)
    if disputed is not None and np.ptp(shares := disputed.by_chain) > INCLUSION_LIMIT:
        name = f"{'the group of ' if len(disputed.names) > 1 else ''}{disputed.names[0]!r}"
        signs.append(f"they put {name} between {shares.min():.2f} and {shares.max():.2f}")
    if not signs:
        return ()
    return (
        f"The Markov chains disagree: {', and '.join(signs)}. Predictions average over them, but "
        "inclusion probabilities are rough. Raise brf.draws for longer chains.",
    )


def _scaled(tree: Tree, factor: float) -> Tree:
    return tree.with_leaf_values(tree.value * factor)


def _mixing_figures(samplers: dict[str, Mixing]) -> dict[str, float]:
    """Each sampler's figures, led by the worst of each."""
    worst = Mixing(
        min(mixing.acceptance_rate for mixing in samplers.values()),
        max(mixing.r_hat for mixing in samplers.values()),
        min(mixing.effective_sample_size for mixing in samplers.values()),
    )
    return asdict(worst) | {
        f"{sampler}_{name}": value
        for sampler, mixing in samplers.items()
        for name, value in asdict(mixing).items()
    }
