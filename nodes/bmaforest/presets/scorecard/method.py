"""What the preset puts in the diagram's boxes."""

from bmaforest.diagram.fit import Fit
from bmaforest.diagram.wiring import Pending, Runner, Stages, wire
from bmaforest.errors import InputError
from bmaforest.presets.method import Method
from bmaforest.presets.scorecard.partition import FOLDS, CardPartition, check_edits, partition
from bmaforest.presets.scorecard.search import search
from bmaforest.presets.scorecard.selection import Selection, select
from bmaforest.presets.scorecard.weights import Branch, ScorecardDetails, weigh
from bmaforest.settings import Settings
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.names import quoted


class ScorecardMethod(Method[ScorecardDetails]):
    trees_add_up = True
    is_readable = True

    def check(self, data: Dataset, settings: Settings) -> None:
        target = data.schema.target
        if target.task != "binary":
            kind = f"has {len(target.classes)} classes" if target.classes else "is a quantity"
            raise InputError(
                f"Only binary classification is supported by preset scorecard, and the target "
                f"{quoted(target.name)} {kind}. Use preset compact, or a target with two classes."
            )
        check_edits(data, settings)

    def wire(
        self, runner: Runner, data: Dataset | Pending[Dataset], settings: Settings
    ) -> Pending[Fit[ScorecardDetails]]:
        """The first branch makes the card. Each other repeats the whole search without one fold."""
        return wire(runner, Stages(1 + FOLDS, partition, select, group, weigh), data, settings)


def group(
    partition: CardPartition, selections: list[Selection], settings: Settings
) -> list[Branch]:
    """The tree box: a tree for each characteristic, whose leaves are its bins."""
    limits = settings.scorecard.row_limit, partition.least_share
    return [
        Branch(search(one.candidates, one.curvature, *limits), one.chances) for one in selections
    ]


METHOD = ScorecardMethod()
