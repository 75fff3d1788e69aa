"""Each leading input on its own: the outcomes by its values, beside what the model makes of it."""

from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.evaluation.effects import MAX_DEPENDENCES, Dependence, Effects
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.model.bin_words import bin_words
from bmaforest.model.card import Bin, Characteristic, Range, Slots
from bmaforest.model.contents import Contents
from bmaforest.statistics.calibration import Band
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.schema import Input
from bmaforest.training.record import TrainingRun

MAX_RANGES = 6
MAX_LEVELS = 10
# With fewer held-out rows than this, an interval would fill the chart and say nothing.
FEWEST_HELD_OUT = 20
_ROWS_FOR_CUTS = 20_000


@dataclass(frozen=True)
class Outcomes:
    """Of one bin. mean: the event rate or the target's mean, in its `rows` of training."""

    label: str
    rows: float
    mean: float
    held_out: Band | None


@dataclass(frozen=True)
class Profile:
    """Of an input, or of a card's characteristic, whose points stand for its `dependence`."""

    name: str
    label: str
    outcomes: list[Outcomes]
    dependence: Dependence | None = None


@dataclass(frozen=True)
class InputProfiles:
    """left_out: the names of inputs that the model uses, and that have no profile.
    rows: the kind of rows that the means are of. has_held_out: the judged rows stand beside them.
    """

    profiles: list[Profile]
    left_out: list[str]
    rows: str
    has_held_out: bool


def input_profiles(
    model: Contents, judged: HeldOut, effects: Effects, run: TrainingRun | None
) -> InputProfiles:
    if (card := model.card) is not None:
        has_rates = any(row.events for one in card.characteristics for row in one.attributes)
        has_dots = has_rates and (run is None or judged.kind == "test")
        profiles = [
            _of_characteristic(one, judged, has_rates, has_dots) for one in card.characteristics
        ]
        return InputProfiles(profiles, [], "training" if has_rates else judged.kind, has_dots)
    curves = {one.source: one for one in effects.dependences}
    leading = list(curves) or [one.source for one in effects.by_shuffle[:MAX_DEPENDENCES]]
    profiles = [_of_input(source, curves.get(source), judged, run) for source in leading]
    drawn = {profile.name for profile in profiles}
    left_out = [one.name for one in effects.by_shuffle if one.name not in drawn]
    return InputProfiles(
        profiles, left_out, "training" if run else judged.kind, judged.kind == "test"
    )


def _of_characteristic(
    characteristic: Characteristic, judged: HeldOut, has_rates: bool, has_dots: bool
) -> Profile:
    schema, outcomes = judged.data.schema, []
    held = characteristic.attribute_of(schema, judged.data.x)
    for position, row in enumerate(characteristic.attributes):
        if has_rates and row.event_rate is not None:
            dot = _held_out(judged, held, position) if has_dots else None
            outcomes.append(Outcomes(row.label, row.rows, row.event_rate, dot))
        elif not has_rates and (held == position).any():
            own = judged.mean_outcome(held == position)
            outcomes.append(Outcomes(row.label, own.rows, own.observed, None))
    columns = [schema.inputs[source] for source in characteristic.inputs]
    label = columns[0].label if len(columns) == 1 else ""
    return Profile(" with ".join(column.name for column in columns), label, outcomes)


def _of_input(
    source: int, dependence: Dependence | None, judged: HeldOut, run: TrainingRun | None
) -> Profile:
    data, weight = (run.intake.data, run.scoring.weight) if run else (judged.data, judged.weight)
    column, weight = data.schema.inputs[source], weight[: len(data)]
    slots = Slots(source, column, _cuts(column, data.x[:, source]))
    in_training = slots.of_rows(data.schema, data.x)
    sizes = np.bincount(in_training, data.weight, len(slots)).astype(np.float64)
    labels, by_slot = _bins(slots, sizes)
    held = by_slot[slots.of_rows(data.schema, judged.data.x)]
    rows, totals, sums = (
        np.bincount(by_slot[in_training], part, len(labels))
        for part in (data.weighing.cases, weight, weight * _outcome(data))
    )
    is_test = judged.kind == "test"
    outcomes = [
        Outcomes(
            label, rows[at], sums[at] / totals[at], _held_out(judged, held, at) if is_test else None
        )
        for at, label in enumerate(labels)
        if totals[at]
    ]
    return Profile(column.name, column.label, outcomes, dependence)


def _outcome(data: Dataset) -> Floats:
    classes = data.schema.target.classes
    return np.where(data.y == len(classes) - 1, 1.0, 0.0) if classes else data.y


def _held_out(judged: HeldOut, bins: Integers, position: int) -> Band | None:
    rows = bins == position
    if np.count_nonzero(rows) < FEWEST_HELD_OUT:
        return None
    return judged.mean_outcome(rows)


def _cuts(column: Input, values: Floats) -> tuple[float, ...]:
    """Round values that part about equal shares, and the top twentieth, where risk often lies."""
    known = values[~np.isnan(values)]
    if column.code_count or not len(known):
        return ()
    known = known[:: -(-len(known) // _ROWS_FOR_CUTS)]
    if len(cuts := np.unique(known)) > MAX_RANGES:
        shares = [*np.linspace(0, 1, MAX_RANGES)[1:-1], 0.95]
        cuts = np.unique(np.quantile(known, shares, method="inverted_cdf"))
        if column.storage == "number" and len(cuts) > 1:
            places = int(1 - np.floor(np.log10(np.diff(cuts).min())))
            cuts = np.unique([round(cut, places) for cut in cuts.tolist()])
    return tuple(cuts[cuts < known.max()].tolist())


def _bins(slots: Slots, sizes: Floats) -> tuple[list[str], Integers]:
    """Labels, and each slot's position among them. Only the commonest levels stand alone."""
    column, bounds = slots.column, (None, *slots.cuts, None)
    if column.code_count:
        commonest = np.sort(np.argsort(-sizes[: slots.ordinary], kind="stable")[:MAX_LEVELS])
        bins = [Bin(levels=(code,)) for code in commonest.tolist()]
    else:
        bins = [Bin(Range(*bounds[at : at + 2])) for at in range(slots.ordinary)]
    others = len(bins)
    bins += [*(Bin(special_codes=(code,)) for code in column.special_codes), Bin(missing=True)]
    labels, by_slot = [bin_words(column, held) for held in bins], np.full(len(slots), others)
    labels.insert(others, "(all others)")
    for position, held in enumerate(bins):
        by_slot[slots.of_bin(held)] = position if position < others else position + 1
    return labels, by_slot
