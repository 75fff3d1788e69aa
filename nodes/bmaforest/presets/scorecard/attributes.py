"""A characteristic as it is printed: its bins in words, with their counts and points."""

from collections.abc import Collection, Sequence
from itertools import product

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.model.bin_words import row_words
from bmaforest.model.card import Attribute, Bin, Characteristic, Range, Scaling, Slots
from bmaforest.presets.scorecard.bins import FineClasses, Grouping
from bmaforest.tables.schema import Input

# Added to both counts of a row that lacks a class, whose weight of evidence would be infinite.
_HALF_A_ROW = 0.5


def characteristic(
    name: str,
    grouping: Grouping,
    fine: Sequence[FineClasses],
    points: Integers,
    counts: Floats,
    class_factors: Floats,
    scaling: Scaling,
    neutral: Collection[int],
) -> Characteristic:
    """counts: (2, attributes), non-events and events. class_factors: to the population's shares."""
    population = counts * class_factors[:, np.newaxis]
    size = population.sum(axis=0)
    woe = _weight_of_evidence(counts[::-1] if scaling.favours_event else counts)
    axes = [fine[source] for source in grouping.inputs]
    order = np.arange(len(points))
    if len(axes) == 1 and not axes[0].is_ordered:
        levels = axes[0].ranges_in(grouping.bins[0])
        order[:levels] = np.argsort(points[:levels], kind="stable")
    sides = [
        [bin_of(axis.slots, np.flatnonzero(bins == at)) for at in range(count)]
        for axis, bins, count in zip(axes, grouping.bins, grouping.sizes, strict=True)
    ]
    cells, columns = list(product(*sides)), [axis.slots.column for axis in axes]
    attributes = (
        Attribute(
            cells[at],
            _label(columns, cells[at]),
            int(points[at]),
            float(counts[:, at].sum()),
            float(counts[1, at]),
            float(size[at] / size.sum()),
            float(population[1, at] / size[at]) if size[at] else None,
            float(woe[at]),
            is_neutral=at in neutral,
        )
        for at in order
    )
    return Characteristic(name, grouping.inputs, tuple(attributes))


def _weight_of_evidence(counts: Floats) -> Floats:
    padded = np.where(counts.min(axis=0) > 0, counts, counts + _HALF_A_ROW)
    good, bad = padded / counts.sum(axis=1, keepdims=True)
    return np.where(counts.any(axis=0), np.log(good / bad), 0.0)


def bin_of(slots: Slots, members: Integers) -> Bin:
    ordinary = members[members < slots.ordinary].tolist()
    apart = (members[members >= slots.ordinary] - slots.ordinary).tolist()
    known = slots.column.special_codes
    codes = tuple(float(known[at]) for at in apart if at < len(known))
    if slots.column.code_count or not ordinary:
        return Bin(None, tuple(ordinary), codes, len(known) in apart)
    bounds = (None, *slots.cuts, None)
    return Bin(Range(bounds[ordinary[0]], bounds[ordinary[-1] + 1]), (), codes, len(known) in apart)


def _label(columns: Sequence[Input], bins: Sequence[Bin]) -> str:
    if len(bins) == 1:
        return row_words(columns[0], bins[0])
    return "; ".join(
        f"{c.name}: {row_words(c, held)}" for c, held in zip(columns, bins, strict=True)
    )
