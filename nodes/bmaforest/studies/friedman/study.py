"""Cross-validating every method at every size. Nothing is learned from y outside the fold."""

from dataclasses import dataclass
from functools import partial
from typing import get_args

import numpy as np
from scipy.special import stdtrit

from bmaforest.arrays import Floats
from bmaforest.diagram.wiring import Pending, Runner
from bmaforest.errors import missing_extra
from bmaforest.settings import make_settings
from bmaforest.settings.brf import StudyMethod, StudySettings
from bmaforest.statistics.seeds import derived_seed, stream
from bmaforest.studies.friedman import peers
from bmaforest.studies.friedman.simulation import simulate
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.schema import Input, Schema, Target
from bmaforest.training.pipeline import fit_here

LABELS: dict[StudyMethod, str] = {
    "brf": "Bayesian Random Forest",
    "forest": "Random forest",
    "bayesian-forest": "Bayesian forest",
    "boosting": "Boosting",
    "bart": "BART",
}


@dataclass(frozen=True)
class Cell:
    """One method on one table: the mean RMSE of its folds, with Student's 95% interval."""

    method: StudyMethod
    rows: int
    inputs: int
    rmse: float
    low: float
    high: float
    folds: tuple[float, ...]

    @property
    def width(self) -> float:
        return self.high - self.low


@dataclass(frozen=True)
class Study:
    """`cells` are ordered by rows, then inputs, then method."""

    settings: StudySettings
    cells: tuple[Cell, ...]
    notes: tuple[str, ...]


def chosen_methods(settings: StudySettings) -> list[StudyMethod]:
    """BART is left out if it is absent, unless it was asked for by name."""
    if settings.methods is None:
        return [name for name in get_args(StudyMethod) if name != "bart" or peers.has_bart()]
    if "bart" in settings.methods and not peers.has_bart():
        raise missing_extra("BART", "bart")
    return [name for name in get_args(StudyMethod) if name in settings.methods]


def wire(runner: Runner, settings: StudySettings) -> Pending:
    """Start a node for each cell. The result is a `Study`."""
    cells = [
        runner.start(
            f"{method} n={rows} p={inputs}", cross_validate, method, rows, inputs, settings
        )
        # The slowest go first, so that no worker is left alone with one at the end.
        for inputs in reversed(settings.inputs)
        for rows in reversed(settings.rows)
        for method in chosen_methods(settings)
    ]
    return runner.start("table", _collect, cells, settings)


def cross_validate(method: StudyMethod, rows: int, inputs: int, settings: StudySettings) -> Cell:
    """For one n, all methods and all p share y, the five true inputs and the folds."""
    x, y = simulate(rows, inputs, stream(settings.seed, "friedman table", rows))
    fold_of = stream(settings.seed, "friedman folds", rows).permutation(rows) % settings.folds
    predict = _method(method, settings)
    errors = []
    for fold in range(settings.folds):
        held = fold_of == fold
        predicted = predict(x[~held], y[~held], x[held], derived_seed(settings.seed, method, fold))
        errors.append(float(np.sqrt(np.mean(np.square(y[held] - predicted)))))
    return summarise(method, rows, inputs, errors)


def summarise(method: StudyMethod, rows: int, inputs: int, errors: list[float]) -> Cell:
    mean = float(np.mean(errors))
    margin = float(stdtrit(len(errors) - 1, 0.975) * np.std(errors, ddof=1) / np.sqrt(len(errors)))
    return Cell(method, rows, inputs, mean, max(mean - margin, 0.0), mean + margin, tuple(errors))


def _method(name: StudyMethod, settings: StudySettings) -> peers.Method:
    methods: dict[StudyMethod, peers.Method] = {
        "brf": _bayesian_random_forest,
        "forest": partial(peers.random_forest, trees=settings.peer_trees),
        "bayesian-forest": partial(peers.bayesian_forest, trees=settings.peer_trees),
        "boosting": peers.boosting,
        "bart": peers.bart,
    }
    return methods[name]


def _bayesian_random_forest(x: Floats, y: Floats, new: Floats, seed: int) -> Floats:
    inputs = tuple(Input(f"x{index}", "interval", "number") for index in range(x.shape[1]))
    data = Dataset(Schema(inputs, Target("y")), x, y, np.ones(len(y)))
    settings = make_settings({"preset": "brf", "seed": seed, "execution": {"workers": 1}})
    return fit_here(data, settings).forest.predict(new)[:, 0]


def _collect(cells: list[Cell], settings: StudySettings) -> Study:
    notes = []
    if settings.methods is None and not peers.has_bart():
        notes.append(f"BART was left out. {missing_extra('It', 'bart')}")
    ordered = sorted(cells, key=lambda cell: (cell.rows, cell.inputs))
    return Study(settings, tuple(ordered), tuple(notes))
