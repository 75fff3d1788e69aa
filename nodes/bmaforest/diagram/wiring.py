"""The diagram's arrows, written once for every preset and runner.

             ┌─ selection 1 ─┬─ tree 1 ──────┐
             │               └─ surrogate 1 ─┤
 partition ──┤      …                        ├─ weights ── scoring
             └─ selection N ─┬─ tree N ──────┤
                             └─ surrogate N ─┘

The scoring box is joined on in `training.pipeline`, since the second paper's method shares it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from joblib import cpu_count

from bmaforest.diagram.fit import Fit
from bmaforest.settings import Settings
from bmaforest.settings.execution import ExecutionSettings
from bmaforest.tables.dataset import Dataset

# Past this many branches they share tasks, which keeps the graph readable and bookkeeping small.
MAX_SEPARATE_BRANCHES = 10

Result = TypeVar("Result", covariant=True)
Rows = TypeVar("Rows")
Chosen = TypeVar("Chosen")
Grown = TypeVar("Grown")
Networks = TypeVar("Networks")
Details = TypeVar("Details")


class Pending(Protocol[Result]):
    """A node's result, which may not be ready yet."""

    def result(self) -> Result: ...


class Runner(Protocol):
    """How nodes get called: on threads by the estimators, as Prefect tasks by the flows."""

    def start(self, name: str, node: Callable[..., Result], *arguments: Any) -> Pending[Result]:
        """Call `node` once the pending arguments, and those inside lists, are ready.

        `name` is unique within a run, and starts with the name of the diagram's box.
        """


@dataclass(frozen=True)
class Stages(Generic[Rows, Chosen, Grown, Networks, Details]):
    """What a preset puts in the boxes: module-level functions, since they travel to workers.

    Branches travel in batches, and no result may depend on how they were batched.
    `select` is given a batch's branch numbers, and `weigh` the results of every batch.
    """

    branches: int
    partition: Callable[[Dataset, Settings], Rows]
    select: Callable[[Rows, range, Settings], Chosen]
    grow: Callable[[Rows, Chosen, Settings], Grown]
    weigh: Callable[[Rows, list[Grown], list[Networks], Settings], Fit[Details]]
    surrogate: Callable[[Rows, Chosen, Settings], Networks] | None = None


def wire(
    runner: Runner,
    stages: Stages[Rows, Chosen, Grown, Networks, Details],
    data: Dataset | Pending[Dataset],
    settings: Settings,
) -> Pending[Fit[Details]]:
    """Start every node up to the weights."""
    partition = runner.start("partition", stages.partition, data, settings)
    trees, surrogates = [], []
    for batch in batches(stages.branches, worker_count(settings.execution)):
        label = f"{batch.stop}" if len(batch) == 1 else f"{batch.start + 1}-{batch.stop}"
        selection = runner.start(f"selection {label}", stages.select, partition, batch, settings)
        trees.append(runner.start(f"tree {label}", stages.grow, partition, selection, settings))
        if stages.surrogate is not None:
            surrogates.append(
                runner.start(f"surrogate {label}", stages.surrogate, partition, selection, settings)
            )
    return runner.start("weights", stages.weigh, partition, trees, surrogates, settings)


def worker_count(execution: ExecutionSettings) -> int:
    return execution.workers or int(cpu_count())


def batches(branches: int, workers: int) -> list[range]:
    count = min(branches, max(MAX_SEPARATE_BRANCHES, 2 * workers))
    return [range(branches * i // count, branches * (i + 1) // count) for i in range(count)]
