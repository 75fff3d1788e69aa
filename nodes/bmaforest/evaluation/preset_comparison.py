"""Enterprise Miner's Model Comparison node: every preset on the same folds, and one recommended.

The choice rests on the training rows alone. The test rows only say afterwards how each one did.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmaforest.arrays import Flags, Floats
from bmaforest.diagram.scoring import corrected
from bmaforest.diagram.wiring import Runner
from bmaforest.errors import InputError
from bmaforest.evaluation.contenders import candidates, contenders
from bmaforest.evaluation.folds import folds_of
from bmaforest.evaluation.readability_price import Price, prices
from bmaforest.settings import Settings
from bmaforest.statistics import metrics
from bmaforest.statistics.paired import paired_interval
from bmaforest.statistics.priors import row_factors
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.intake import Intake
from bmaforest.training.pipeline import fit_here, train_here
from bmaforest.training.record import TrainingRun

FINAL_FIT = "final fit"


@dataclass(frozen=True, eq=False)
class Contender:
    """run: trained on all the training rows.
    cross_validated: its metrics on the folds' held-out rows.
    excess: its loss above the best one's, as a share of that, with a 95% paired interval.
    """

    run: TrainingRun
    cross_validated: Mapping[str, float]
    excess: tuple[float, float, float]

    @property
    def name(self) -> str:
        return self.run.settings.preset

    @property
    def is_card(self) -> bool:
        return self.run.model.card is not None

    @property
    def size(self) -> int:
        """What a reader must go through: a card's rows, or a forest's leaves."""
        card, trees = self.run.model.card, self.run.model.forest.trees
        return card.row_count if card else sum(tree.leaf_count for tree in trees)

    @property
    def test(self) -> Mapping[str, float] | None:
        return self.run.scoring.metrics[self.run.fit.weighting].get("test")


@dataclass(frozen=True, eq=False)
class PresetComparison:
    """contenders: the most readable first, which is a card, and then the fewest leaves.
    left_out: the presets that suit the target, and could not run. The notes say why.
    """

    contenders: tuple[Contender, ...]
    folds: int
    tolerance: float
    notes: tuple[str, ...]
    left_out: tuple[str, ...] = ()

    @property
    def best(self) -> Contender:
        return min(self.contenders, key=lambda one: one.excess[0])

    @cached_property
    def prices(self) -> dict[str, Price]:
        return prices({one.name: one.run for one in self.contenders}, self.best.name)

    @property
    def recommended(self) -> Contender:
        return next(one for one in self.contenders if one.excess[0] <= self.tolerance)


def check_comparison(intake: Intake, settings: Settings) -> None:
    """Refuse at once what `compare_presets` would."""
    contenders(intake, settings)
    _folds(intake.data, settings)


def compare_presets(
    runner: Runner, source: str, intake: Intake, settings: Settings
) -> PresetComparison:
    (entered, notes), folds = contenders(intake, settings), _folds(intake.data, settings)
    pending = []
    for own in entered:
        alone = own.model_copy(
            update={"execution": own.execution.model_copy(update={"workers": 1})}
        )
        by_fold = [
            runner.start(f"{own.preset} fold {number}", _predict_fold, intake.data, *fold, alone)
            for number, fold in enumerate(folds, start=1)
        ]
        pending.append(
            (runner.start(f"{own.preset} {FINAL_FIT}", train_here, source, intake, alone), by_fold)
        )
    runs = [run.result() for run, _ in pending]
    predictions = [np.concatenate([fold.result() for fold in by_fold]) for _, by_fold in pending]
    held = intake.data.take(np.concatenate([np.flatnonzero(held) for _, held in folds]))
    found = sorted(
        _judged(runs, predictions, held),
        key=lambda one: (not one.is_card, one.size),
    )
    ran = [one.name for one in found]
    left_out = tuple(name for name in candidates(intake, settings) if name not in ran)
    tolerance = settings.compare.tolerance
    return PresetComparison(tuple(found), len(folds), tolerance, tuple(notes), left_out)


def _folds(data: Dataset, settings: Settings) -> list[tuple[Flags, Flags]]:
    if folds := folds_of(data, settings.compare.folds, settings.seed):
        return folds
    raise InputError(
        "The training rows cannot be cut into folds that each learn from every class. Add rows of "
        "the rarest class, or use `bmaforest train`."
    )


def _predict_fold(data: Dataset, trains: Flags, held: Flags, settings: Settings) -> Floats:
    learned = data.take(trains)
    return corrected(fit_here(learned, settings).forest, learned, settings).predict(data.x[held])


def _judged(runs: list[TrainingRun], predictions: list[Floats], held: Dataset) -> list[Contender]:
    weight = held.weight * row_factors(held.y, runs[0].model.forest.link.prior_factors)
    units = np.arange(len(held)) if held.group is None else held.group
    losses = [metrics.losses(held.y, predicted) for predicted in predictions]
    best = min(losses, key=lambda by_row: weight @ by_row)
    scale = np.average(best, weights=weight) or 1.0
    return [
        Contender(
            run,
            metrics.measure(held.y, predicted, weight),
            paired_interval((by_row - best) / scale, weight, units),
        )
        for run, predicted, by_row in zip(runs, predictions, losses, strict=True)
    ]
