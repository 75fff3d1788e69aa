"""A few bins for each column, by which to judge it on its own. They know nothing of the target."""

from collections.abc import Iterator, Sequence

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.tables.dataset import Dataset

# Bin 0 holds missing values. Then come ranges or levels, and last a few special codes.
BIN_COUNT = 64
_MOST_LEVELS, _MOST_CODES = 50, 12
_RANGES = 10
# A rarer level would show an information value by chance alone.
_RARE_SHARE = 0.01
_BLOCK_CELLS, _ROWS_FOR_CUTS = 2**21, 20_000


def input_bins(data: Dataset, other: Dataset | None) -> Iterator[tuple[Integers, Integers]]:
    """For each input, its bins in `data`, which sets them, and in the other rows."""
    inputs, theirs = data.schema.inputs, data.x[:0] if other is None else other.x
    codes: dict[int, list[int]] = {}
    for at, feature in data.schema.indicators.items():
        codes.setdefault(feature.source, []).append(at)
    is_nominal = [bool(column.levels) for column in inputs]
    pairs = column_bins(data.x[:, : len(inputs)], theirs[:, : len(inputs)], is_nominal)
    for source, (own, others) in enumerate(pairs):
        for place, at in enumerate(codes.get(source, ())):
            for bins, x in ((own, data.x), (others, theirs)):
                bins[x[:, at] == 1] = BIN_COUNT - 1 - min(place, _MOST_CODES - 1)
        yield own, others


def column_bins(
    x: Floats, other: Floats, is_nominal: Sequence[bool]
) -> Iterator[tuple[Integers, Integers]]:
    """Tenths for numbers, in which a value that fills one stands alone; or the common levels."""
    width = max(1, _BLOCK_CELLS // (len(x) + len(other)))
    for start in range(0, x.shape[1], width):
        block = slice(start, start + width)
        both = np.hstack([x[:, block].T, other[:, block].T])
        for values, bins, has_levels in zip(
            both, _ranges(both, len(x)), is_nominal[block], strict=True
        ):
            bins = _levels(values, len(x)) if has_levels else bins
            yield bins[: len(x)], bins[len(x) :]


def _ranges(both: Floats, own: int) -> Integers:
    """(columns, rows), cut by the first `own` rows."""
    ordered = np.sort(both[:, : own : 1 + own // _ROWS_FOR_CUTS], axis=1)
    known = np.count_nonzero(~np.isnan(ordered), axis=1, keepdims=True)
    bins, last = np.ones(both.shape, dtype=np.uint8), np.full(known.shape, np.nan)
    for tenth in range(1, _RANGES):
        edge = np.take_along_axis(ordered, np.maximum(known * tenth // _RANGES - 1, 0), axis=1)
        is_heavy = np.count_nonzero(ordered == edge, axis=1, keepdims=True) > known / _RANGES
        new = np.where(edge == last, np.inf, edge)
        bins += both > new
        if is_heavy.any():
            bins += both >= np.where(is_heavy, new, np.inf)
        last = edge
    bins[np.isnan(both)] = 0
    return bins


def _levels(codes: Floats, own: int) -> Integers:
    slots = np.nan_to_num(codes + 1).astype(np.intp)
    counts = np.bincount(slots[:own], minlength=slots.max() + 1)
    commonest = np.argsort(-counts[1:], kind="stable")[:_MOST_LEVELS] + 1
    commonest = commonest[counts[commonest] >= _RARE_SHARE * own]
    bins = np.ones(len(counts), dtype=np.uint8)
    bins[0], bins[commonest] = 0, 2 + np.arange(len(commonest))
    return bins[slots]
