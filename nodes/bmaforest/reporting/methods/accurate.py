"""The workings of preset `accurate`: the mix of trees."""

from collections import Counter

from bmaforest.phrases import listed
from bmaforest.presets.accurate.details import AccurateDetails
from bmaforest.reporting.pages import formats
from bmaforest.reporting.pages.charts import Axis, Bar, bar_chart
from bmaforest.reporting.pages.sheets import Exhibits, Field, Sheet
from bmaforest.training.record import TrainingRun


def accurate_exhibits(run: TrainingRun[AccurateDetails]) -> Exhibits:
    details = run.fit.details
    weights, trees = details.weight_by_kind, Counter(details.kinds)
    kinds = sorted(weights, key=lambda kind: -weights[kind])
    fields = [
        Field("kind", "", kinds),
        Field("trees", "", [trees[kind] for kind in kinds]),
        Field("weight", "", [weights[kind] for kind in kinds]),
    ]
    by_weight = [Bar(kind, weights[kind], formats.percent(weights[kind])) for kind in kinds]
    by_count = [Bar(kind, trees[kind], formats.count(trees[kind]), colour=7) for kind in kinds]
    words = "The forest mixes kinds of tree, each grown on bags of the training rows."
    if "chained" in weights:
        words += ' The "chained" trees are gradient boosting.'
    if run.fit.weighting == "oob":
        words += " Each kind's weight was learned from the rows out of its bags."
    if banded := [
        run.model.schema.features[one.feature].name for one in run.model.forest.level_bands
    ]:
        words += (
            f" Trees also split on {listed(banded)}. A band orders an input's levels by their mean "
            "outcome in the training rows, shrunk toward that of all rows."
        )
    charts = {
        "weight_by_kind": bar_chart("Weight by kind of tree", Axis(style="percent"), by_weight),
        "trees_by_kind": bar_chart("Trees of each kind", Axis(style="whole"), by_count),
    }
    return Exhibits([Sheet("kinds", "", fields)], charts, "Kinds of tree", words)
