"""Finding each row's bin, for the baseline and for later rows alike."""

import math
from collections.abc import Sequence

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.model.baseline import COMMON_SHARE
from bmaforest.statistics.single_precision import RELATIVE_SLACK
from bmaforest.statistics.stability import ranges
from bmaforest.tables.schema import Input, Schema


def input_bins(
    column: Input,
    edges: Sequence[float],
    values: Floats,
    special: Sequence[Floats],
    unseen: Flags | None = None,
) -> Integers:
    """The bin of each encoded value, as in `InputBins`. `special` holds the codes' indicators."""
    last_plain = len(column.levels or edges)
    missing = np.isnan(values)
    bins = (
        np.where(missing, 0, values).astype(np.intp)
        if column.levels
        else ranges(_tolerant(edges), values)
    )
    bins[missing] = last_plain + len(special) + 1
    if unseen is not None:
        bins[unseen] = last_plain
    for position, indicator in enumerate(special, start=last_plain + 1):
        bins[indicator == 1] = position
    return bins


def _tolerant(edges: Sequence[float]) -> list[float]:
    """Edges are values of the table, which must keep their bins when 32 bits have moved them."""
    moved = []
    for edge in edges:
        # An edge that lies immediately below another stands for "less than" that one.
        value = above if (above := math.nextafter(edge, math.inf)) in edges else edge
        slack = 0.0 if float(value).is_integer() else abs(value) * RELATIVE_SLACK
        moved.append(edge + slack if value == edge else edge - slack)
    return moved


def common_values(column: Input, values: Floats) -> dict[float, int]:
    """The numbers that each hold at least COMMON_SHARE of the rows, with their rows."""
    if column.levels or column.storage == "date":
        return {}
    distinct, rows = np.unique(values[~np.isnan(values)], return_counts=True)
    is_common = rows >= COMMON_SHARE * len(values)
    return dict(zip(distinct[is_common].tolist(), rows[is_common].tolist(), strict=True))


def indicator_positions(schema: Schema) -> dict[int, list[int]]:
    """By input, the features that mark its special codes."""
    positions: dict[int, list[int]] = {}
    for position, feature in schema.indicators.items():
        positions.setdefault(feature.source, []).append(position)
    return positions


def watched_scores(predicted: Floats) -> Floats:
    """(rows, target's width) from `Forest.predict`, without the last bits.

    A few trees give few distinct scores, which become edges. Another processor may round one
    of them differently, and must not send all its rows to the next range.
    """
    fraction, exponent = np.frexp(predicted[:, 1:] if predicted.shape[1] == 2 else predicted)
    return np.ldexp(np.rint(fraction * 2**36) / 2**36, exponent)


def incumbent_bins(edges: tuple[float, ...], values: Floats) -> Integers:
    return np.where(np.isnan(values), len(edges) + 1, ranges(edges, values))
