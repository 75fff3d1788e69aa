"""A level can be a person's name or address, so a model stores none that it has no use for."""

from dataclasses import replace
from itertools import compress

import numpy as np

from bmaforest.model.baseline import COMMON_SHARE, InputBins
from bmaforest.scoring.model import Model
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.schema import Input

_COMMON_ROWS = 10


def without_unused_levels(model: Model, data: Dataset) -> Model:
    """Pooled levels stay only where the trees read their bands. An input that no score needs
    keeps its common levels, by which monitoring watches it.
    """
    baseline = model.baseline
    assert baseline is not None
    schema, needed = model.schema, set(model.inputs_needed.tolist())
    forests = filter(None, (model.forest, model.amount_forest))
    banded = {table.feature for forest in forests for table in forest.level_bands}
    inputs, bins = list(schema.inputs), {one.source: one for one in baseline.inputs}
    for at, feature in enumerate(schema.features):
        if feature.is_band and at not in banded:
            column, source = inputs[feature.source], feature.source
            share = np.average(data.x[:, source] == len(column.levels), weights=data.weight)
            inputs[source] = replace(column, pooled=(), unlisted_share=float(share))
    for source, column in enumerate(inputs):
        if column.levels and column.level != "ordinal" and source not in needed:
            if source in bins:
                inputs[source], bins[source] = _common_levels(column, bins[source], baseline.rows)
            else:
                inputs[source] = _with_levels(column, (), 1.0)
    baseline = replace(baseline, inputs=tuple(bins.values()))
    return replace(model, schema=replace(schema, inputs=tuple(inputs)), baseline=baseline)


def _common_levels(column: Input, bins: InputBins, rows: float) -> tuple[Input, InputBins]:
    shares, count = np.array(bins.shares), len(column.levels)
    is_common = shares[:count] >= max(COMMON_SHARE, _COMMON_ROWS / rows)
    if is_common.all():
        return column, bins
    others = float(shares[:count][~is_common].sum() + shares[count])
    kept = (*shares[:count][is_common].tolist(), others, *bins.shares[count + 1 :])
    return _with_levels(column, tuple(compress(column.levels, is_common)), others), replace(
        bins, shares=kept
    )


def _with_levels(column: Input, levels: tuple[str, ...], unlisted_share: float) -> Input:
    column = replace(column, levels=levels, unlisted_share=unlisted_share, has_others=bool(levels))
    return column if levels else replace(column, storage="text")
