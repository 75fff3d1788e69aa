"""The incumbent score, followed beside the model. It raises no alarm: the model never reads it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats
from bmaforest.errors import InputError
from bmaforest.model.baseline import IncumbentBins
from bmaforest.model.baseline_results import paired_accuracy
from bmaforest.model.contents import Contents
from bmaforest.model.incumbent import Incumbent
from bmaforest.monitoring.tally import Tally
from bmaforest.reporting.pages.formats import fixed, number
from bmaforest.statistics.paired import Pair
from bmaforest.statistics.stability import Sample, psi_by_bin
from bmaforest.statistics.weights import weights_of
from bmaforest.tables.names import Names, quoted


@dataclass(frozen=True)
class Followed:
    """One period. scored_share: of its rows, those with the incumbent's score.

    The rest describes the rows that have both that score and an outcome.
    accuracy: the model's AUC or RMSE, then the incumbent's. predicted: the incumbent's mean.
    """

    psi: float
    scored_share: float
    rows: int = 0
    accuracy: Pair | None = None
    observed: float | None = None
    predicted: float | None = None


def read_incumbent(model: Contents, frame: pd.DataFrame) -> tuple[Floats | None, list[str]]:
    """Its values as written, or else why there are none. Scoring does not need them."""
    if (incumbent := model.incumbent) is None:
        return None, []
    if Names(frame.columns.tolist()).find(incumbent.name) is None:
        return None, [f"There is no incumbent {quoted(incumbent.name)} to compare with."]
    try:
        return incumbent.as_written(frame, model.schema), []
    except InputError as fault:
        return None, [f"Some rows are left out of the comparison with the incumbent. {fault}"]


def follow_incumbent(incumbent: Incumbent, bins: IncumbentBins, tally: Tally) -> Followed | None:
    if (counts := tally.incumbent) is None:
        return None
    now = Sample(counts / counts.sum(), tally.totals.rows * counts.sum() / tally.weight)
    psi = float(psi_by_bin(Sample(np.array(bins.shares), bins.rows), now).sum())
    scored_share = float(counts[:-1].sum() / tally.weight)
    parts = [
        np.array([part.y, part.scores[:, -1], incumbent.turned(part.incumbent), part.frequency])
        for part in tally.outcomes
        if part.incumbent is not None
    ]
    rows = np.hstack([np.empty((4, 0)), *parts])
    y, ours, theirs, frequency = rows[:, ~np.isnan(rows[2])]
    if not len(y):
        return Followed(psi, scored_share)
    pair = paired_accuracy(
        incumbent, y, ours, theirs, weights_of(frequency, sampled=tally.is_sampled)
    )
    observed, predicted = np.average([y, theirs], axis=1, weights=frequency).tolist()
    return Followed(
        psi, scored_share, len(y), pair, observed, None if incumbent.kind == "points" else predicted
    )


def incumbent_ahead(incumbent: Incumbent, followed: Followed) -> list[str]:
    """A note, if the whole interval of the difference is in the incumbent's favour."""
    if (pair := followed.accuracy) is None:
        return []
    is_quantity = incumbent.kind == "quantity"
    if not (pair.low > 0 if is_quantity else pair.high < 0):
        return []
    name, show = ("RMSE", number) if is_quantity else ("AUC", fixed)
    return [
        f"The incumbent {quoted(incumbent.name)} does better, by more than chance: its {name} is "
        f"{show(pair.second)} and the model's {show(pair.first)}."
    ]
