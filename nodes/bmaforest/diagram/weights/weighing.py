"""The SBC and weight box: weight the trees in every way that applies, and choose one.

Departure: the paper finds its base by trial; `base = "auto"` takes the lowest validation loss.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bmaforest.arrays import Floats
from bmaforest.diagram.fit import Fit
from bmaforest.diagram.partition import Partition
from bmaforest.diagram.surrogate.network import OwnNetwork, Search
from bmaforest.diagram.tree.pruned_tree import PrunedTree, plain_link
from bmaforest.diagram.weights import schemes
from bmaforest.diagram.weights.branches import POOR_MATCH_GAP, BaseCurve, Branches, gather_branches
from bmaforest.errors import InputError
from bmaforest.model.forest import Forest
from bmaforest.phrases import listed
from bmaforest.settings import Settings
from bmaforest.statistics import metrics

OwnWeighting = Callable[[Branches], ArrayLike]
# The name under which a weighting of the user's own is reported and stored.
OWN = "own"
_NEEDS = {
    "sbc": "a surrogate for each tree, and none was trained",
    "rank-oob": "trees that grew on their bags, and these grew on all the training rows",
}


def weigh_trees(
    partition: Partition,
    trees: Sequence[PrunedTree],
    surrogates: Sequence[Search],
    settings: Settings,
    weighting: OwnWeighting | None = None,
) -> Fit[Branches]:
    """Match each tree with its surrogate, and weight the trees as the settings say.

    `surrogates` may be empty unless the weighting is sbc. `weighting` takes the place of the
    settings' own: it returns a number for each tree, and those are scaled to add up to 1.
    """
    return weigh_branches(gather_branches(partition, trees, surrogates, settings), weighting)


def weigh_branches(branches: Branches, weighting: OwnWeighting | None = None) -> Fit[Branches]:
    curves = {name: _base_curve(sbc, branches) for name, sbc in _criteria(branches).items()}
    branches = replace(branches, base_curves=curves)
    weights, chosen = _usual_weights(branches), branches.settings.chosen_weighting
    if weighting is not None:
        weights[chosen := OWN] = _checked(weighting(branches), len(branches.trees))
    elif chosen not in weights:
        raise InputError(
            f"The weighting {chosen} needs {_NEEDS[chosen]}. Train with that weighting, "
            f"or choose among {listed(list(weights))}."
        )
    figures = {"base": curves[chosen].base} if chosen in curves else {}
    figures |= branches.plan.figures()
    if matches := branches.surrogates:
        figures["mean_surrogate_gap"] = float(np.mean([match.sse_gap for match in matches]))
    own_code = {
        "surrogate": any(isinstance(match.chosen.network, OwnNetwork) for match in matches),
        "weighting": weighting is not None,
    }
    target, trees = branches.schema.target, tuple(grown.tree for grown in branches.trees)
    bias, link = np.zeros(target.width), plain_link(target)
    return Fit(
        {name: Forest(trees, by_tree, bias, link) for name, by_tree in weights.items()},
        chosen,
        branches,
        unweighted="equal",
        validation=branches.is_validation,
        figures=figures,
        notes=_notes(branches, figures.get("base")),
        warnings=_warnings(branches, chosen),
        own_code=tuple(box for box, is_own in own_code.items() if is_own),
    )


def reweighting(
    branches: Branches, weighting: str | OwnWeighting | None, base: float | str | None
) -> dict[str, Any]:
    """The changes to the settings under which training would give these trees those weights."""
    if weighting is None and base is None:
        raise InputError("Give reweight a base, a weighting's name, or a function.")
    if not (weighting is None or isinstance(weighting, str) or callable(weighting)):
        raise InputError("Give a base by name, as base=1.01, and weights as a function.")
    was, name = branches.settings.chosen_weighting, None if callable(weighting) else weighting
    if base is not None and weighting is None:
        name = was if was in branches.base_curves else next(iter(branches.base_curves))
    if base is not None and not str(name).startswith("sbc"):
        raise InputError("A base belongs to the weightings sbc and sbc-tree. Leave it out.")
    if name == "rank-oob" and not branches.plan.on_bag:
        raise InputError(f"The weighting {name} needs {_NEEDS[name]}. Train with that weighting.")
    grow_on = "bag" if was == "rank-oob" else None
    return {"weighting": name, "paper": {"base": base, "grow_on": grow_on}}


def _criteria(branches: Branches) -> dict[str, Floats]:
    """The SBCs by weighting. The settings' count of a tree's K goes by the plain name."""
    criteria = {}
    if branches.surrogates:
        criteria["sbc"] = np.array([match.chosen.sbc for match in branches.surrogates])
    for way, sbc in branches.tree_sbc.items():
        is_chosen = way == branches.settings.paper.tree_parameters
        criteria["sbc-tree" if is_chosen else f"sbc-tree-{way}"] = sbc
    return criteria


def _usual_weights(branches: Branches) -> dict[str, Floats]:
    trees = branches.trees
    weights = {"equal": np.full(len(trees), 1 / len(trees))}
    for name, curve in branches.base_curves.items():
        weights[name] = schemes.sbc_weights(curve.sbc, curve.base)
    weights["rank"] = schemes.rank_weights(np.array([tree.validation_error for tree in trees]))
    if all(tree.out_of_bag_error is not None for tree in trees):
        weights["rank-oob"] = schemes.rank_weights(np.array([t.out_of_bag_error for t in trees]))
    return weights


def _checked(given: ArrayLike, trees: int) -> Floats:
    if isinstance(given, pd.Series) and set(given.index) == set(range(1, trees + 1)):
        given = given.sort_index()
    try:
        weights = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        weights = np.array(np.nan)
    if weights.shape != (trees,):
        found = f"shape {weights.shape}" if weights.ndim else f"{given!r:.40}"
        raise InputError(
            f"Your weighting must return {trees} numbers, one for each tree. It returned {found}."
        )
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise InputError(
            f"Your weighting gave tree {bad[0] + 1} the weight {weights[bad[0]]:g}. "
            "Each weight must be finite, and 0 or more."
        )
    if not weights.any():
        raise InputError("Your weighting gave every tree the weight 0. At least one needs more.")
    weights /= weights.max()
    return weights / weights.sum()


def _base_curve(sbc: Floats, branches: Branches) -> BaseCurve:
    given, y = branches.settings.paper.base, branches.validation_target
    bases = schemes.candidate_bases(sbc)
    if given != "auto":
        bases = np.union1d(bases, [given])
    weights = np.array([schemes.sbc_weights(sbc, base) for base in bases])
    # Of each prediction the loss reads one number: the true class's probability, or the value.
    has_classes = bool(branches.schema.target.classes)
    read = np.arange(len(y)), y.astype(np.intp) if has_classes else 0
    blends = np.zeros((len(bases), len(y)))
    for branch, by_base in enumerate(weights.T):
        blends += np.outer(by_base, branches.predicted(branch)[read])
    if has_classes:
        by_row = -np.log(np.maximum(blends, metrics.SMALLEST_PROBABILITY))
    else:
        by_row = np.square(blends - y)
    losses = np.average(by_row, axis=1, weights=branches.validation_weight)
    return BaseCurve(
        sbc, float(bases[losses.argmin()]) if given == "auto" else given, bases, losses
    )


def _notes(branches: Branches, base: float | None) -> tuple[str, ...]:
    if base != 1 or len(branches.trees) == 1:
        return ()
    note = "Base 1 made the SBC weights equal, so this forest is a plain average of its trees."
    if branches.settings.paper.base == "auto":
        note += " No other base did better on the validation rows."
    return (note,)


def _warnings(branches: Branches, weighting: str) -> tuple[str, ...]:
    warnings = []
    if all(grown.tree.leaf_count == 1 for grown in branches.trees):
        warnings.append("No split held up on the validation rows, so every row gets one score.")
    poor = [str(number) for number, match in enumerate(branches.surrogates, 1) if match.is_poor]
    if poor and weighting == "sbc":
        warnings.append(
            f"Poor surrogate for {'trees' if len(poor) > 1 else 'tree'} {listed(poor, 10)}: its "
            f"training SSE is over {POOR_MATCH_GAP:.0%} from the tree's, so its SBC says little "
            "about the tree. The weighting sbc-tree needs no surrogate."
        )
    return tuple(warnings)
