"""The diagram of du Toit and de Waal: one function for each box. `wiring` has the arrows.

partition_rows ─ select_variables ─┬─ grow_pruned_tree ─┬─ weigh_trees ─ score_forest
                                   └─ train_surrogates ─┘
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bmaforest.diagram.fit import Fit
    from bmaforest.diagram.partition import Partition, partition_rows
    from bmaforest.diagram.scoring import Scoring, score_forest
    from bmaforest.diagram.selection import Selection, select_variables
    from bmaforest.diagram.surrogate.network import Search
    from bmaforest.diagram.surrogate.search import train_surrogates
    from bmaforest.diagram.tree.pruned_tree import PrunedTree, grow_pruned_tree
    from bmaforest.diagram.weights.branches import Branches
    from bmaforest.diagram.weights.weighing import weigh_trees

__all__ = [
    "Branches",
    "Fit",
    "Partition",
    "PrunedTree",
    "Scoring",
    "Search",
    "Selection",
    "grow_pruned_tree",
    "partition_rows",
    "score_forest",
    "select_variables",
    "train_surrogates",
    "weigh_trees",
]

# Imported on first use, so that only the surrogate box waits for torch.
_HOMES = {
    **dict.fromkeys(("Partition", "partition_rows"), "partition"),
    **dict.fromkeys(("Selection", "select_variables"), "selection"),
    **dict.fromkeys(("PrunedTree", "grow_pruned_tree"), "tree.pruned_tree"),
    **{"Search": "surrogate.network", "train_surrogates": "surrogate.search"},
    **{"Branches": "weights.branches", "weigh_trees": "weights.weighing", "Fit": "fit"},
    **dict.fromkeys(("Scoring", "score_forest"), "scoring"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
