"""Which inputs the saved model leans on, and how its prediction moves with each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.model.card import Slots
from bmaforest.model.contents import Contents
from bmaforest.model.forest import Forest
from bmaforest.model.importance import split_totals
from bmaforest.model.tree import LEAF
from bmaforest.statistics import metrics
from bmaforest.statistics.seeds import stream
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.encoder import Encoder
from bmaforest.tables.names import Names
from bmaforest.tables.schema import RARE_LEVELS, Input, Schema
from bmaforest.training.record import TrainingRun

MAX_SHUFFLED = 40
MAX_DEPENDENCES = 15
# The tails get points of their own, since a tree's strongest split often lies in one.
_GRID = np.array([0.005, 0.01, *np.linspace(0.025, 0.975, 20), 0.99, 0.995])
_MAX_LEVELS = 10
_MOST_SHUFFLED_ROWS = 5000
# A move against a constraint that is smaller than this share of the prediction is rounding.
_ROUNDING = 1e-9
# Rows times trees for one input's shuffle: a large forest is probed on fewer rows.
_WALKS = 1_000_000


@dataclass(frozen=True)
class Importance:
    """relative: the root of the fall in squared error at the input's splits, as in Enterprise
        Miner; its weighted sum over the trees, as a share of the largest.
    loss_rise: in held-out ASE when the input is shuffled, as a share of it; NaN if not tried.
    """

    source: int
    name: str
    trees: int
    splits: int
    relative: float
    loss_rise: float = np.nan


@dataclass(frozen=True, eq=False)
class Dependence:
    """The mean prediction, (points, outputs), with the input set to each value for every row.

    The points are the `grid` of numbers, then the `named` values: levels, codes and missing.
    """

    source: int
    column: Input
    grid: Floats
    named: tuple[str, ...]
    means: Floats


@dataclass(frozen=True)
class Constraint:
    """What was asked of an input, and how many of the probed rows broke it at any of `values`."""

    name: str
    rule: str
    values: int
    broken: int


@dataclass(frozen=True)
class Effects:
    """importances: of every input that a tree splits on, the greatest first.
    dependences: of a forest's leading inputs, in the order of `by_shuffle`.
    """

    importances: tuple[Importance, ...]
    dependences: tuple[Dependence, ...]
    shuffled_rows: int
    dependence_rows: int
    constraints: tuple[Constraint, ...] = ()

    @property
    def unshuffled(self) -> int:
        return len(self.importances[MAX_SHUFFLED:])

    @property
    def by_shuffle(self) -> list[Importance]:
        """The greatest rise first, and last those that were not shuffled."""
        return sorted(self.importances, key=lambda one: -np.nan_to_num(one.loss_rise, nan=-np.inf))


def input_effects(model: Contents, judged: HeldOut, seed: int, run: TrainingRun | None) -> Effects:
    """Shuffling is tried on the judged rows, and the rest on the training rows if there are any."""
    forest, schema = model.forest, model.schema
    data, weight = (run.intake.data, run.scoring.weight) if run else (judged.data, judged.weight)
    random = stream(seed, "effects")
    if schema.derived.formula:
        return _of_formula(model, judged, random)
    ranked = split_importances(forest, schema)
    if not ranked:
        return Effects((), (), 0, 0)
    budget = _WALKS // len(forest.trees)
    held = random.permutation(len(judged.data))[: np.clip(budget, 500, _MOST_SHUFFLED_ROWS)]
    probe = _Probe(forest, judged.data, held, judged.weight)
    ranked[:MAX_SHUFFLED] = [
        replace(one, loss_rise=probe.loss_rise(one.source, random)) for one in ranked[:MAX_SHUFFLED]
    ]
    seen = random.permutation(len(data))[: np.clip(budget // 10, 100, 500)]
    probe = _Probe(forest, data, seen, weight)
    checked = tuple(one for at in range(len(schema.inputs)) for one in probe.constraints(at))
    effects = Effects(tuple(ranked), (), len(held), len(seen), checked)
    leading = [] if model.card else effects.by_shuffle[:MAX_DEPENDENCES]
    return replace(effects, dependences=tuple(probe.dependence(one.source) for one in leading))


def _of_formula(model: Contents, judged: HeldOut, random: np.random.Generator) -> Effects:
    """A formula reads the cells themselves, so those are shuffled. It has no splits to count."""
    rows = random.permutation(len(judged.data))[:_MOST_SHUFFLED_ROWS]
    table, y, weight = judged.table.take(rows), judged.data.y[rows], judged.weight[rows]
    encoder, names = Encoder(model.schema, model.inputs_used), Names(table.frame.columns)
    error, found = metrics.squared_error(y, judged.predicted[rows], weight), list[Importance]()
    for source in model.inputs_used.tolist():
        name, rise = model.schema.inputs[source].name, np.nan
        if error and len(found) < MAX_SHUFFLED and (at := names.find(name)) is not None:
            frame = table.frame.copy(deep=False)
            frame.isetitem(at, frame.iloc[random.permutation(len(frame)), at].array)
            predicted = model.forest.predict(encoder(table.with_frame(frame)).x)
            # A formula may give no score for some of the shuffled rows.
            predicted = np.where(np.isnan(predicted), judged.predicted[rows], predicted)
            rise = metrics.squared_error(y, predicted, weight) / error - 1
        found.append(Importance(source, name, 0, 0, np.nan, rise))
    ranked = Effects(tuple(found), (), len(rows), 0)
    return replace(ranked, importances=tuple(ranked.by_shuffle))


def split_importances(forest: Forest, schema: Schema) -> list[Importance]:
    total, splits, trees = split_totals(forest, schema)
    relative, order = total / (total.max() or 1.0), np.argsort(-total, kind="stable")
    return [
        Importance(at, schema.inputs[at].name, int(trees[at]), int(splits[at]), float(relative[at]))
        for at in order[splits[order] > 0].tolist()
    ]


class _Probe:
    """A sample of rows to ask "what if" of, holding only the features that the forest reads."""

    def __init__(self, forest: Forest, data: Dataset, rows: Integers, weight: Floats) -> None:
        self._data, self._y, self._weight = data, data.y[rows], weight[rows]
        kept: Integers = np.arange(len(data.schema.features))
        if len(kept) > max(100, 2 * len(forest.features_used)):
            kept = forest.features_used
            forest = _renumbered(forest, kept)
        self._forest, self._x = forest, data.x[np.ix_(rows, kept)]
        self._features = [data.schema.features[at] for at in kept]
        self._error = self._squared_error(self._x)

    def loss_rise(self, source: int, random: np.random.Generator) -> float:
        own = [at for at, feature in enumerate(self._features) if feature.source == source]
        x = self._x.copy()
        x[:, own] = random.permutation(x[:, own])
        return self._squared_error(x) / self._error - 1 if self._error else np.nan

    def dependence(self, source: int) -> Dependence:
        grid, named = _points(self._data, source)
        predicted = self._what_if(source, (*grid, *(value for _, value in named)))
        means = np.average(predicted, axis=1, weights=self._weight)
        column = self._data.schema.inputs[source]
        return Dependence(source, column, grid, tuple(name for name, _ in named), means)

    def constraints(self, source: int) -> Iterator[Constraint]:
        """Row by row, since a mean could hide rows that move the wrong way."""
        column = self._data.schema.inputs[source]
        ranked = [code for code in column.special_codes if column.rank(code)]
        if not (column.monotone or ranked):
            return
        values = np.arange(len(column.levels)) if column.levels else _points(self._data, source)[0]
        if not len(values):
            return
        predicted = self._what_if(source, values)[:, :, -1]
        slack = _ROUNDING * np.abs(predicted).max()

        def checked(rule: str, moves: Floats) -> Constraint:
            return Constraint(column.name, rule, len(values), int((moves < -slack).any(0).sum()))

        if column.monotone:
            rule = f"never {'falls' if column.monotone > 0 else 'rises'} as the input rises"
            yield checked(rule, column.monotone * np.diff(predicted, axis=0))
        for code in ranked:
            rank, at_code = column.rank(code), self._what_if(source, [code])[:, :, -1]
            rule = f"is {'highest' if rank > 0 else 'lowest'} at code {column.code_text(code)}"
            yield checked(rule, rank * (at_code - predicted))

    def _what_if(self, source: int, values: Iterable[float]) -> Floats:
        """(values, rows, outputs): the predictions with the input set to each value in turn."""
        column, x, predicted = self._data.schema.inputs[source], self._x.copy(), []
        own = [(at, one) for at, one in enumerate(self._features) if one.source == source]
        codes = dict.fromkeys(() if column.levels else column.special_codes, np.nan)
        codes |= dict(column.stand_ins)
        for value in values:
            for at, feature in own:
                if feature.special_code is not None:
                    x[:, at] = value == feature.special_code
                else:
                    is_pool = feature.is_band and value == len(column.levels)
                    x[:, at] = np.nan if is_pool else codes.get(value, value)
            predicted.append(self._forest.predict(x))
        return np.array(predicted)

    def _squared_error(self, x: Floats) -> float:
        return metrics.squared_error(self._y, self._forest.predict(x), self._weight)


def _points(data: Dataset, source: int) -> tuple[Floats, list[tuple[str, float]]]:
    """Values that the training rows really hold: quantiles, or the commonest levels."""
    column, values = data.schema.inputs[source], data.x[:, source]
    coded = np.zeros(len(data), dtype=np.bool_)
    for at in Slots(source, column).indicators(data.schema):
        coded |= data.x[:, at] == 1
    known = ~np.isnan(values) & ~coded
    grid, named = np.zeros(0), [(column.code_text(code), code) for code in column.special_codes]
    if column.levels:
        totals = np.bincount(values[known].astype(np.intp), data.weight[known], column.code_count)
        commonest = np.sort(np.argsort(-totals, kind="stable")[:_MAX_LEVELS])
        named = [((*column.levels, RARE_LEVELS)[code], float(code)) for code in commonest]
    elif known.any():
        grid = np.unique(values[known])
        if len(grid) > len(_GRID):
            weight = data.weight[known]
            grid = np.unique(
                np.quantile(values[known], _GRID, weights=weight, method="inverted_cdf")
            )
    return grid, named if (known | coded).all() else [*named, ("missing", np.nan)]


def _renumbered(forest: Forest, kept: Integers) -> Forest:
    positions = [
        np.where(tree.is_leaf, LEAF, np.searchsorted(kept, tree.feature)).astype(np.int32)
        for tree in forest.trees
    ]
    trees = (replace(tree, feature=at) for tree, at in zip(forest.trees, positions, strict=True))
    bands = (replace(it, feature=int(kept.searchsorted(it.feature))) for it in forest.level_bands)
    return replace(forest, trees=tuple(trees), level_bands=tuple(bands))
