"""The workings of preset `compact`: the strength of the prior."""

from bmaforest.presets.compact.final import CompactDetails
from bmaforest.reporting.pages import formats
from bmaforest.reporting.pages.charts import Axis, Series, line_chart
from bmaforest.reporting.pages.sheets import Exhibits, Field, Sheet
from bmaforest.training.record import TrainingRun


def compact_exhibits(run: TrainingRun[CompactDetails]) -> Exhibits:
    details = run.fit.details
    losses = details.cross_validated_loss
    words = (
        "The leaves of all the trees were fitted together under a "
        f"Gaussian prior of strength {formats.amount(details.refit_strength)}, which pulls them "
        "toward zero. A tree's weight is its share of the trees' standard deviations."
    )
    if not losses:
        return Exhibits([], {}, "The prior", words)
    refits = sorted({refit for _, refit in losses})
    chosen = losses[details.search_strength, details.refit_strength]
    series = [Series("Used", [refits.index(details.refit_strength)], [chosen], "dots", colour=6)]
    for colour, search in enumerate(sorted({search for search, _ in losses})):
        tried = [at for at, refit in enumerate(refits) if (search, refit) in losses]
        found = [losses[search, refits[at]] for at in tried]
        name = f"Trees chosen at {formats.amount(search)}"
        series.append(Series(name, tried, found, colour=colour))
    chart = line_chart(
        "Cross-validated loss by the prior's strength",
        Axis("Strength in the last fit", names=[formats.amount(refit) for refit in refits]),
        Axis("Log loss" if run.model.schema.target.classes else "ASE over the target's variance"),
        series,
    )
    fields = [
        Field("search_strength", "", [search for search, _ in losses]),
        Field("refit_strength", "", [refit for _, refit in losses]),
        Field("cross_validated_loss", "", list(losses.values())),
    ]
    return Exhibits(
        [Sheet("prior_search", "", fields)], {"prior_search": chart}, "The prior", words
    )
