"""A finished training run: what reports are written from and MLflow is given."""

from dataclasses import dataclass
from typing import Generic

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.diagram.fit import Details, Fit
from bmaforest.diagram.scoring import Scoring
from bmaforest.scoring.model import Model
from bmaforest.settings import Settings
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.intake import Intake


@dataclass(frozen=True, eq=False)
class Inference:
    """Reject inference. before: the model of the accepted applicants alone.

    outcome: by reject, how much of it counts as an event. share: the rejects', of all applicants.
    """

    before: Model
    rejects: Dataset
    outcome: Floats
    share: float


@dataclass(frozen=True, eq=False)
class TrainingRun(Generic[Details]):
    """`source` names the table for people: a file's name, or a description.

    learned: the rows of `intake.data` that the method was given, ahead of any rejects; None if all.
    """

    source: str
    settings: Settings
    intake: Intake
    fit: Fit[Details]
    scoring: Scoring
    model: Model
    learned: Integers | None = None
    inference: Inference | None = None

    def own_rows(self, bag: Flags | Integers) -> Integers:
        """Some of the rows that the method was given, as positions in `intake.data`."""
        learned = np.arange(len(self.intake.data)) if self.learned is None else self.learned
        positions = np.flatnonzero(bag) if bag.dtype == np.bool_ else np.asarray(bag, dtype=np.intp)
        return learned[positions[positions < len(learned)]]
