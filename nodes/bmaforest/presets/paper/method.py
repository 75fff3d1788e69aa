"""The paper's own boxes, each applied to a batch of branches."""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from bmaforest.arrays import Flags
from bmaforest.diagram.fit import Fit
from bmaforest.diagram.partition import Partition, partition_rows
from bmaforest.diagram.plan import tree_count
from bmaforest.diagram.selection import Selection, select_variables
from bmaforest.diagram.surrogate.network import Search
from bmaforest.diagram.tree.pruned_tree import PrunedTree, grow_pruned_tree
from bmaforest.diagram.weights.branches import Branches
from bmaforest.diagram.weights.weighing import OwnWeighting, weigh_trees
from bmaforest.diagram.wiring import Pending, Runner, Stages, wire
from bmaforest.errors import InputError, did_you_mean
from bmaforest.presets.method import Method
from bmaforest.settings import Settings
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.names import Names, quoted

if TYPE_CHECKING:
    from bmaforest.diagram.surrogate.search import OwnSurrogate


@dataclass(frozen=True)
class PaperMethod(Method[Branches]):
    """The user's own functions may fill the weights box and the surrogate box."""

    weighting: OwnWeighting | None = None
    surrogate: "OwnSurrogate | None" = None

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
        rows = max(float(data.weight.sum()), len(data))
        # The published size, 5, stands in stored settings whatever the table.
        if (size := settings.paper.leaf_size) and size > max(rows / 2, 5):
            raise InputError(
                f"paper.leaf_size = {size:,} leaves no room for a split among {rows:,.0f} rows. "
                "Lower it, or leave it out."
            )
        if self._has_surrogates(settings) and settings.execution.device != "cpu":
            from bmaforest.diagram.surrogate.search import checked_device

            checked_device(settings.execution.device)

    def libraries(self, settings: Settings) -> list[str]:
        return ["bmaforest.diagram.surrogate.search"] if self._has_surrogates(settings) else []

    def wire(
        self, runner: Runner, data: Dataset | Pending[Dataset], settings: Settings
    ) -> Pending[Fit[Branches]]:
        networks = partial(surrogate, own=self.surrogate) if self.surrogate else surrogate
        stages = Stages(
            tree_count(settings),
            partition_rows,
            select,
            grow,
            partial(weigh, own=self.weighting) if self.weighting else weigh,
            networks if self._has_surrogates(settings) else None,
        )
        return wire(runner, stages, data, settings)

    def tree_figures(self, fit: Fit[Branches], tree: int) -> dict[str, Any]:
        figures = fit.details.figures(tree)
        error = "misclassification" if fit.details.schema.target.classes else "ase"
        return {name.replace("_error", f"_{error}"): value for name, value in figures.items()}

    def bag(self, fit: Fit[Branches], tree: int) -> Flags:
        return fit.details.bag(tree)

    def _has_surrogates(self, settings: Settings) -> bool:
        return self.surrogate is not None or settings.chosen_weighting == "sbc"


def select(rows: Partition, branches: range, settings: Settings) -> tuple[Selection, ...]:
    return tuple(select_variables(rows, branch, settings) for branch in branches)


def grow(
    rows: Partition, selections: tuple[Selection, ...], settings: Settings
) -> tuple[PrunedTree, ...]:
    return tuple(grow_pruned_tree(rows, selection, settings) for selection in selections)


def surrogate(
    rows: Partition,
    selections: tuple[Selection, ...],
    settings: Settings,
    own: "OwnSurrogate | None" = None,
) -> tuple[Search, ...]:
    # Imported here, so that a run without surrogates never loads torch.
    from bmaforest.diagram.surrogate.search import train_surrogates

    return tuple(train_surrogates(rows, selection, settings, own) for selection in selections)


def weigh(
    rows: Partition,
    trees: list[tuple[PrunedTree, ...]],
    searches: list[tuple[Search, ...]],
    settings: Settings,
    own: OwnWeighting | None = None,
) -> Fit[Branches]:
    return weigh_trees(rows, list(chain(*trees)), list(chain(*searches)), settings, own)


METHOD = PaperMethod()


def with_own_boxes(
    settings: Settings, weighting: object, surrogate: "OwnSurrogate | None"
) -> PaperMethod | None:
    """The method with the user's functions in it, or None if neither is one."""
    if surrogate is not None and (not callable(surrogate) or hasattr(surrogate, "state_dict")):
        raise InputError(
            "surrogate is a function of (inputs, hidden, outputs) that builds a new torch module."
        )
    if surrogate is None and not callable(weighting):
        return None
    if settings.preset != "paper":
        raise InputError(
            f"Your own weighting or surrogate fills a box of preset paper, not {settings.preset}."
        )
    return PaperMethod(weighting if callable(weighting) else None, surrogate)
