"""The first screen in words: the challengers, the incumbent, weighting and protected groups."""

from dataclasses import astuple

import numpy as np

from bmaforest.evaluation.challengers import Challengers
from bmaforest.evaluation.comparison import Comparison, Entrant
from bmaforest.evaluation.fairness import Fairness
from bmaforest.evaluation.incumbent import AgainstIncumbent
from bmaforest.evaluation.measures import Measure, deciding_measures
from bmaforest.phrases import listed
from bmaforest.reporting.pages.formats import count, fixed, never_zero
from bmaforest.statistics.bootstrap import Estimate
from bmaforest.tables.schema import Target
from bmaforest.training.record import TrainingRun

_AGAINST = {
    "ahead": "better than {}",
    "level": "not distinguishable from {}",
    "mixed": "better on one measure and worse on the other than {}",
    "behind": "worse than {}",
}
_WEIGHTING = {
    "ahead": "Weighting helped.",
    "level": "Weighting made no clear difference.",
    "mixed": "Weighting helped on one measure and hurt on the other.",
    "behind": "Weighting hurt.",
}


def challenger_verdict(run: TrainingRun, comparison: Comparison, challengers: Challengers) -> str:
    rivals = comparison.of_kind("challenger")
    if not rivals:
        switched_on = run.settings.report.challengers
        cause = "there were no rows to judge them on" if switched_on else "they were switched off"
        return f"No challengers were trained: {cause}."
    clauses = [
        phrase.format(listed(names))
        for standing, phrase in _AGAINST.items()
        if (names := [rival.name for rival in rivals if rival.standing == standing])
    ]
    verdict = f"This model is {'; '.join(clauses)}."
    if challengers.rows < challengers.rows_offered:
        verdict += (
            f" The challengers learned from {count(challengers.rows)} of the "
            f"{count(challengers.rows_offered)} rows, which favours this model."
        )
    return verdict


def weighting_verdict(run: TrainingRun, comparison: Comparison) -> str:
    fit, others = run.fit, comparison.of_kind("weighting")
    if len(fit.forest.trees) == 1:
        return "There is one tree, so nothing to weight."
    if fit.unweighted is None:
        return fit.weighting_note or f"The method has only the weighting {fit.weighting}."
    if not others:
        return f"Only the weighting {fit.weighting} was evaluated on these rows."
    if fit.weighting == fit.unweighted:
        verdict = "The trees have equal weights, and no other weighting did clearly better."
        if better := [other.name for other in others if other.standing == "behind"]:
            verdict = f"The trees have equal weights. Weighting by {listed(better)} did better."
    elif np.ptp(fit.forest.weights) == 0:
        verdict = f"Weighting changed nothing: {fit.weighting} gave every tree the same weight."
    else:
        plain = next(other for other in others if other.name == fit.unweighted)
        verdict = (
            f"{_WEIGHTING[plain.standing]} Against {plain.name} weights, {fit.weighting} changed "
            f"{lead_in_words(plain, run.model.schema.target)}."
        )
    return f"{verdict} {fit.weighting_note}".strip()


def incumbent_verdict(found: AgainstIncumbent, target: Target) -> str:
    headline = deciding_measures(target)[0]
    paired = found.measures[headline.key]
    change, standing = paired.difference, "level"
    if change.low > 0 or change.high < 0:
        standing = "ahead" if (change.value > 0) == headline.higher_is_better else "behind"
    value, low, high = spelt_change(change, headline, paired.incumbent.value)
    return (
        f"This model is {_AGAINST[standing].format(found.incumbent.name)}: it changes the "
        f"{headline.label} by {value} ({low} to {high})."
    )


def lowest_impact_ratios(fairness: list[Fairness]) -> str:
    sentences = []
    for one in fairness:
        others = [group for group in one.groups if group.is_sizeable and not group.is_reference]
        lowest = min(others, key=lambda group: group.impact_ratio, default=None)
        if lowest is None or np.isnan(lowest.impact_ratio):
            sentences.append(f"By {one.column}, too few rows are passed to compare two groups.")
        else:
            sentences.append(
                f"By {one.column}, the lowest impact ratio is {fixed(lowest.impact_ratio, 2)} "
                f"({fixed(lowest.impact_ratio_low, 2)} to {fixed(lowest.impact_ratio_high, 2)}), "
                f"for the group {lowest.group}."
            )
    return " ".join(sentences)


def model_name(run: TrainingRun, entrant: Entrant) -> str:
    """The saved weighting is named only where there are others to tell it from."""
    is_alone = entrant.kind == "saved" and len(run.fit.forests) == 1
    return "this model" if is_alone else entrant.label


def spelt_lead(other: Entrant, measure: Measure) -> list[str]:
    return spelt_change(other.leads[measure.key], measure, other.figures[measure.key].value)


def spelt_change(change: Estimate, measure: Measure, figure: float) -> list[str]:
    """A change in `figure` and the ends of its interval, each with its side of zero showing."""
    return [never_zero(measure.spell_change(end, figure), end) for end in astuple(change)]


def lead_in_words(other: Entrant, target: Target) -> str:
    """Such as "the RMSE by −1.2 (−2.0 to −0.3)"."""
    parts = []
    for measure in deciding_measures(target):
        value, low, high = spelt_lead(other, measure)
        parts.append(f"the {measure.label} by {value} ({low} to {high})")
    return listed(parts)
