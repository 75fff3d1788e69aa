"""What a validation knows beside its judged rows, as a training run does for a new model."""

from collections.abc import Mapping
from dataclasses import dataclass

from bmaforest.arrays import Flags
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.model.incumbent import Incumbent
from bmaforest.model.learned_rows import Overlap
from bmaforest.scoring.model import Model
from bmaforest.tables.table import Table
from bmaforest.tables.waterfall import Waterfall


@dataclass(frozen=True, eq=False)
class Review:
    """subject: the model as it was given, or else how the column of scores was read.
    place, table: where the table is, unless it was handed over; and all of it, as read.
    everyone: the judged rows, and those whose outcome is not yet known.
    unseen: by input, the rows of `everyone` that hold a level which the model does not list.
    learned: the judged rows that the model learned from; None if that cannot be told.
    broken: a sentence for each input that is clearly not as it was in development.
    ranks_only: the score puts rows in order, and its predictions are not probabilities.
    """

    subject: Model | Incumbent
    place: str | None
    table: Table
    everyone: HeldOut
    unseen: Mapping[str, Flags]
    waterfall: Waterfall
    learned: Overlap | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    broken: tuple[str, ...]
    ranks_only: bool

    @property
    def model(self) -> Model | None:
        return self.subject if isinstance(self.subject, Model) else None

    @property
    def score(self) -> Incumbent | None:
        return self.subject if isinstance(self.subject, Incumbent) else None
