"""The first screen in words: the challengers, the incumbent, weighting and protected groups."""

from dataclasses import astuple

import numpy as np

from bmaforest.evaluation.comparison import Comparison, Entrant
from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.evaluation.fairness import Fairness
from bmaforest.evaluation.incumbent import AgainstIncumbent
from bmaforest.evaluation.measures import Measure, deciding_measures
from bmaforest.phrases import listed
from bmaforest.reporting.findings.stored_rule import stored_rule
from bmaforest.reporting.pages.formats import count, fixed, measured_change, number, percent
from bmaforest.statistics.bootstrap import Estimate
from bmaforest.tables.schema import Target
from bmaforest.training.record import TrainingRun
from bmaforest.training.rejects import assumption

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


def first_verdicts(found: Evaluation) -> dict[str, str]:
    """By their headings."""
    run, verdicts = found.training, {}
    if run is not None:
        verdicts["Against ordinary models."] = challenger_verdict(found)
    if run is not None and run.model.card is None:
        verdicts["Did weighting help?"] = weighting_verdict(run, found.comparison)
    if found.incumbent is not None:
        verdicts["Against the incumbent."] = _incumbent_verdict(found.incumbent, found.target)
    if not found.ranks_only:
        verdicts["Against no model."] = _against_no_model(found)
    if (rule := stored_rule(found)) is not None:
        verdicts["The decision."] = f"{rule.words} {rule.outcome}"
    if run is not None and run.inference is not None:
        assumed = assumption(run.inference, run.settings)
        verdicts["Rejects."] = f"{assumed} Every figure here is of accepted applicants."
    if found.fairness:
        verdicts["Protected groups."] = " ".join(map(fairness_verdict, found.fairness))
    return verdicts


def _against_no_model(found: Evaluation) -> str:
    uninformed, overall = found.comparison.uninformed, found.overall
    if not found.target.classes:
        mean = "training mean" if found.training else "mean"
        return f"Always predicting the {mean} gives an RMSE of {number(uninformed['rmse'])}."
    return (
        f"Always naming the commonest class misclassifies "
        f"{percent(uninformed['misclassification'])}. The event rate is "
        f"{percent(overall.observed, 2)}, and the model expects {percent(overall.predicted, 2)}."
    )


def challenger_verdict(found: Evaluation) -> str:
    rivals, challengers = found.comparison.of_kind("challenger"), found.challengers
    if not rivals:
        switched_on = found.settings.report.challengers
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
        equal = f"Weighting changed nothing: {fit.weighting} gave every tree the same weight."
        verdict = " ".join([equal, *fit.notes])
    else:
        plain = next(other for other in others if other.name == fit.unweighted)
        verdict = (
            f"{_WEIGHTING[plain.standing]} Against {plain.name} weights, {fit.weighting} changed "
            f"{lead_in_words(plain, run.model.schema.target)}."
        )
    return f"{verdict} {fit.weighting_note}".strip()


def _incumbent_verdict(found: AgainstIncumbent, target: Target) -> str:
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


def fairness_verdict(found: Fairness) -> str:
    small = [one.group for one in found.groups if not one.is_sizeable]
    if not found.has_ratios:
        return (
            f"By {found.column} there is no impact ratio. That needs the rule that you will use, "
            "under [decisions], and event_is."
        )
    if (lowest := found.lowest) is not None:
        verdict = (
            f"By {found.column}, the lowest impact ratio is {fixed(lowest.impact_ratio, 2)} "
            f"({fixed(lowest.impact_ratio_low, 2)} to {fixed(lowest.impact_ratio_high, 2)}), "
            f"for the group {lowest.group}."
        )
    elif len(found.groups) - len(small) < 2:
        verdict = f"By {found.column}, there are not two groups large enough to compare."
    else:
        verdict = f"By {found.column}, no large group has a row with the favourable decision."
    return verdict + (f" Left out as too small: {listed(small)}." if small else "")


def spelt_change(change: Estimate, measure: Measure, figure: float) -> list[str]:
    """A change in `figure`, and the ends of its interval."""
    return [measured_change(end, measure, figure) for end in astuple(change)]


def lead_in_words(other: Entrant, target: Target) -> str:
    """Such as "the RMSE by −1.2 (−2.0 to −0.3)"."""
    parts = []
    for one in deciding_measures(target):
        value, low, high = spelt_change(other.leads[one.key], one, other.figures[one.key].value)
        parts.append(f"the {one.label} by {value} ({low} to {high})")
    return listed(parts)
