"""One row per tree, the heaviest first, with its weight under every weighting."""

from functools import partial

import numpy as np
from markupsafe import Markup

from bmaforest.arrays import Integers
from bmaforest.phrases import listed
from bmaforest.reporting.pages import formats
from bmaforest.reporting.pages.charts import Axis, Bar, Series, bar_chart, line_chart
from bmaforest.reporting.pages.sheets import ROWS_PRINTED, Field, Sheet
from bmaforest.training.record import TrainingRun
from bmaforest.training.summary import tree_rows

_FOUR_PLACES = partial(formats.fixed, places=4)
_TWO_PLACE_PERCENT = partial(formats.percent, places=2)
_FIGURES = (
    ("leaves", "Leaves", formats.count),
    ("depth", "Depth", formats.count),
    ("sbc", "Surrogate's SBC", formats.number),
    ("tree_sbc", "Tree's SBC", formats.number),
    ("validation_misclassification", "Validation error", _TWO_PLACE_PERCENT),
    ("validation_ase", "Validation ASE", formats.number),
    ("out_of_bag_misclassification", "Out-of-bag error", _TWO_PLACE_PERCENT),
    ("out_of_bag_ase", "Out-of-bag ASE", formats.number),
)


def heaviest_first(run: TrainingRun) -> Integers:
    return np.argsort(-run.fit.forest.weights, kind="stable")


def weight_sheet(run: TrainingRun) -> Sheet:
    order, fit = heaviest_first(run), run.fit
    by_index = tree_rows(run)
    rows = [by_index[index] for index in order]
    fields = [
        Field("tree", "Tree", (order + 1).tolist()),
        Field("weight", "Weight", fit.forest.weights[order].tolist(), _FOUR_PLACES),
        *([Field("kind", "Kind", [row["kind"] for row in rows])] if "kind" in rows[0] else []),
        Field("", "Splits on", [listed(row["split_variables"], 8) or "nothing" for row in rows]),
        *(
            Field(key, label, [row[key] for row in rows], spell)
            for key, label, spell in _FIGURES
            if rows[0].get(key) is not None
        ),
        *(
            Field(f"weight_{name}", "", forest.weights[order].tolist())
            for name, forest in fit.forests.items()
            if len(forest.trees) == len(order)
        ),
        Field("split_variables", "", [listed(row["split_variables"], 100) for row in rows]),
        Field("variables", "", [listed(row["variables"], 100) for row in rows]),
    ]
    return Sheet("weights", f"The trees under the saved weighting, {fit.weighting}", fields)


def weight_chart(run: TrainingRun) -> Markup:
    order, weights = heaviest_first(run), run.fit.forest.weights
    if len(order) <= ROWS_PRINTED:
        bars = [Bar(f"Tree {at + 1}", weights[at], _FOUR_PLACES(weights[at])) for at in order]
        return bar_chart("Weight of each tree", Axis("Weight"), bars)
    ranks = np.unique(np.linspace(1, len(order), 200).astype(np.intp))
    series = []
    for name in dict.fromkeys([run.fit.weighting, *run.fit.forests]):
        running = np.cumsum(np.sort(np.abs(run.fit.forests[name].weights))[::-1])
        held = running[np.minimum(ranks, len(running)) - 1] / running[-1]
        series.append(Series(name, [0, *ranks], [0, *held]))
    trees, share = Axis("Trees, heaviest first", style="whole"), Axis("Share", style="percent")
    return line_chart("Weight held by the heaviest trees", trees, share, series)
