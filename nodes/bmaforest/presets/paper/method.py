"""The paper's own boxes, each applied to a batch of branches."""

from itertools import chain
from typing import Any

from bmaforest.arrays import Flags
from bmaforest.diagram.fit import Fit
from bmaforest.diagram.partition import Partition, partition
from bmaforest.diagram.plan import tree_count
from bmaforest.diagram.selection import Selection, select_variables
from bmaforest.diagram.surrogate.network import Search
from bmaforest.diagram.tree.pruned_tree import PrunedTree, grow_pruned_tree
from bmaforest.diagram.weights.branches import Branches, weigh_trees
from bmaforest.diagram.wiring import Pending, Runner, Stages, wire
from bmaforest.errors import InputError, did_you_mean
from bmaforest.presets.method import Method
from bmaforest.settings import Settings
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.names import Names, quoted


class PaperMethod(Method[Branches]):
    is_readable = True
    draws_branches = True
    uses_validation = True

    def check(self, data: Dataset, settings: Settings) -> None:
        inputs = Names(column.name for column in data.schema.inputs)
        for variable in chain(*settings.paper.variables):
            if inputs.find(variable) is None:
                raise InputError(
                    f"paper.variables names {quoted(variable)}, which is not an input."
                    f"{did_you_mean(variable, inputs.names)}"
                )
        if needs_surrogates(settings) and settings.execution.device != "cpu":
            from bmaforest.diagram.surrogate.search import checked_device

            checked_device(settings.execution.device)

    def libraries(self, settings: Settings) -> list[str]:
        return ["bmaforest.diagram.surrogate.search"] if needs_surrogates(settings) else []

    def wire(
        self, runner: Runner, data: Dataset | Pending[Dataset], settings: Settings
    ) -> Pending[Fit[Branches]]:
        networks = surrogate if needs_surrogates(settings) else None
        stages = Stages(tree_count(settings), partition, select, grow, weigh, networks)
        return wire(runner, stages, data, settings)

    def tree_figures(self, fit: Fit[Branches], tree: int) -> dict[str, Any]:
        return _branch_figures(fit.details, tree)

    def bag(self, fit: Fit[Branches], tree: int) -> Flags:
        return fit.details.bag(tree)


def needs_surrogates(settings: Settings) -> bool:
    return settings.chosen_weighting == "sbc"


def select(rows: Partition, branches: range, settings: Settings) -> tuple[Selection, ...]:
    return tuple(select_variables(rows, branch, settings) for branch in branches)


def grow(
    rows: Partition, selections: tuple[Selection, ...], settings: Settings
) -> tuple[PrunedTree, ...]:
    return tuple(grow_pruned_tree(rows, selection, settings) for selection in selections)


def surrogate(
    rows: Partition, selections: tuple[Selection, ...], settings: Settings
) -> tuple[Search, ...]:
    # Imported here, so that a run without surrogates never loads torch.
    from bmaforest.diagram.surrogate.search import search_surrogates

    return tuple(search_surrogates(rows, selection, settings) for selection in selections)


def weigh(
    rows: Partition,
    trees: list[tuple[PrunedTree, ...]],
    searches: list[tuple[Search, ...]],
    settings: Settings,
) -> Fit[Branches]:
    return weigh_trees(rows, list(chain(*trees)), list(chain(*searches)), settings)


def _branch_figures(branches: Branches, index: int) -> dict[str, Any]:
    schema, tree = branches.schema, branches.trees[index]
    error = "misclassification" if schema.target.classes else "ase"
    figures = {
        "variables": [schema.inputs[source].name for source in tree.selection.variables],
        "pruned_on": tree.pruned_on,
        "train_sse": tree.training.sse,
        "tree_sbc": float(branches.base_curves["sbc-tree"].sbc[index]),
        f"validation_{error}": tree.validation_error,
        f"out_of_bag_{error}": tree.out_of_bag_error,
    }
    if branches.surrogates:
        match = branches.surrogates[index]
        figures |= {
            "hidden_nodes": match.chosen.network.hidden_nodes,
            "sbc": match.chosen.sbc,
            "surrogate_train_sse": match.chosen.training.sse,
            "shadow_gap": match.sse_gap,
            "poor_shadow": match.is_poor,
        }
    return figures


METHOD = PaperMethod()
