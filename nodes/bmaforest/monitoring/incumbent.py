"""The incumbent score, followed beside the model. It raises no alarm: the model never reads it."""

from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.errors import InputError
from bmaforest.model.baseline import IncumbentBins
from bmaforest.model.baseline_results import paired_accuracy
from bmaforest.model.contents import Contents
from bmaforest.model.incumbent import Incumbent
from bmaforest.monitoring.outcomes import Outcomes
from bmaforest.monitoring.tally import Tally
from bmaforest.reporting.pages.formats import fixed, number
from bmaforest.statistics.paired import Pair
from bmaforest.statistics.stability import Sample, psi_by_bin
from bmaforest.tables.names import quoted
from bmaforest.tables.table import Table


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


def read_incumbent(model: Contents, table: Table) -> tuple[Floats | None, list[str]]:
    """Its values as written, or else why there are none. Scoring does not need them."""
    if (incumbent := model.incumbent) is None:
        return None, []
    if table.column(incumbent.name) is None:
        return None, [f"There is no incumbent {quoted(incumbent.name)} to compare with."]
    try:
        return incumbent.as_written(table, model.schema), []
    except InputError as fault:
        return None, [f"Some rows are left out of the comparison with the incumbent. {fault}"]


def follow_incumbent(
    incumbent: Incumbent, bins: IncumbentBins, tally: Tally, known: Outcomes | None
) -> Followed | None:
    if (counts := tally.incumbent) is None:
        return None
    now = Sample(counts / counts.sum(), tally.totals.rows * counts.sum() / tally.weight)
    psi = float(psi_by_bin(Sample(np.array(bins.shares), bins.rows), now).sum())
    scored_share = float(counts[:-1].sum() / tally.weight)
    if known is None or not (both := ~np.isnan(known.incumbent)).any():
        return Followed(psi, scored_share)
    y, theirs = known.y[both], incumbent.turned(known.incumbent[both])
    weights = known.weights(sampled=tally.is_sampled).take(both)
    pair = paired_accuracy(incumbent, y, known.scores[both, -1], theirs, weights)
    observed, predicted = np.average([y, theirs], axis=1, weights=weights.size).tolist()
    mean = None if incumbent.kind == "points" else predicted
    return Followed(psi, scored_share, int(known.rows[both].sum()), pair, observed, mean)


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
