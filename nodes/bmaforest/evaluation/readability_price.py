"""What each preset gives up against the most accurate one, in Gini and in money."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.evaluation.held_out import HeldOut, held_out
from bmaforest.evaluation.profit import decide
from bmaforest.statistics.bootstrap import Estimate
from bmaforest.statistics.paired import paired_interval
from bmaforest.training.record import TrainingRun


@dataclass(frozen=True)
class Price:
    """A preset's figure on the test rows less that of the preset with the best folds.

    profit: for each row; None unless a profit was given.
    """

    gini: Estimate
    profit: Estimate | None


def prices(runs: Mapping[str, TrainingRun], best: str) -> dict[str, Price]:
    """By preset. There are none without test rows, or for a quantity."""
    if (test := runs[best].intake.test) is None or not test.schema.target.classes:
        return {}
    judged = {name: held_out(run) for name, run in runs.items()}
    weight = judged[best].weight
    predictions = {name: rows.predicted for name, rows in judged.items()}
    figures = judged[best].bootstrap(predictions, runs[best].settings.seed)
    earned = {name: _earned(run, judged[name]) for name, run in runs.items()}
    found = {}
    for name, own in earned.items():
        gini, profit = (figures[name]["gini"] - figures[best]["gini"]).estimate(), None
        if own is not None and (most := earned[best]) is not None:
            profit = Estimate(*paired_interval(own - most, weight, judged[best].units))
        found[name] = Price(gini, profit)
    return found


def _earned(run: TrainingRun, judged: HeldOut) -> Floats | None:
    """By row, under the model's own rule, or else under `report.profit` at its break-even."""
    decided = decide(run.model, judged)
    if decided is not None and decided.realised is not None:
        return decided.realised.under(decided.flagged)
    table = run.settings.report.profit
    if table.break_even is None:
        return None
    flagged = judged.predicted[:, -1] >= table.break_even if decided is None else decided.flagged
    cells = [
        [table.true_negative, table.false_negative],
        [table.false_positive, table.true_positive],
    ]
    return np.array(cells)[flagged.astype(np.intp), judged.outcome.astype(np.intp)]
