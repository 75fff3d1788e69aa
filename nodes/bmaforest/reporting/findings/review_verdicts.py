"""A validation's opening verdict in words: discrimination, calibration and stability."""

from dataclasses import dataclass

from bmaforest.evaluation.development import Status
from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.evaluation.review import Review
from bmaforest.model.incumbent import Incumbent
from bmaforest.phrases import counted, listed
from bmaforest.reporting.pages.formats import count, fixed, measured, number, percent


@dataclass(frozen=True)
class Verdict:
    status: Status
    words: str


def review_verdicts(found: Evaluation) -> dict[str, Verdict]:
    return {
        "discrimination": _discrimination(found),
        "calibration": _calibration(found),
        "stability": _stability(found),
    }


def _discrimination(found: Evaluation) -> Verdict:
    result, headline = found.discrimination, found.measures[0]
    now, low, high = (measured(end, headline) for end in vars(result.now).values())
    words = f"The {headline.label} is {now} ({low} to {high})"
    if result.development is None:
        words += ". No figure from development is on record."
    else:
        words += f", against {measured(result.development, headline)} at development."
        is_worse = (result.now.value < result.development) == headline.higher_is_better
        if is_worse and result.p_value is not None:
            is_real = result.p_value < 0.05
            size = "small, but " if result.status == "ok" else ""
            words += f" The loss is {size}beyond chance." if is_real else " That may be chance."
    if found.target.classes and result.now.high < 0.5:
        words += " It ranks the wrong way round: check how the target is coded."
    elif found.target.classes and not result.now.low > 0.5:
        words += " Guessing could do as well."
    return Verdict(result.status, words)


def _calibration(found: Evaluation) -> Verdict:
    result, overall = found.calibration, found.overall
    if found.ranks_only:
        return Verdict(
            result.status,
            f"The event rate is {percent(overall.observed, 2)}. This score only ranks the rows, "
            "so it has no probabilities to test.",
        )
    observed, predicted = (
        percent(mean, 2) if found.target.classes else number(mean)
        for mean in (overall.observed, overall.predicted)
    )
    side = "low" if overall.observed > overall.predicted else "high"
    words = f"Observed {observed} against {predicted} predicted: "
    if overall.p_value < 0.05:
        words += f"predictions are {'slightly ' * result.is_small}too {side}, beyond chance."
    else:
        words += "chance could explain the gap."
    words += set_mean_words(found) if overall.p_value < 0.05 else ""
    if result.off_bands:
        words += f" Predictions are far off in {counted(result.off_bands, 'score band')}."
    if found.grades and (failed := found.grades.understated):
        words += f" These grades fail the Jeffreys test: {listed(failed)}."
    return Verdict(result.status, words)


def set_mean_words(found: Evaluation) -> str:
    if found.set_mean is None:
        return ""
    return f" The model was calibrated to a mean of {percent(found.set_mean, 2)} on purpose."


def _stability(found: Evaluation) -> Verdict:
    result = found.stability
    if result.status == "unknown":
        return Verdict(result.status, "No population from development is on record.")
    words = "Development left no scores that new ones can be compared with."
    if (score := result.score) is not None:
        words = f"The score's PSI is {fixed(score.psi)}."
    if moved := [one for one in result.inputs if one.status != "ok"]:
        named = [f"{one.name} (PSI {fixed(one.psi, 2)})" for one in moved]
        words += f" Inputs that have moved: {listed(named)}."
    elif result.inputs:
        words += " No input has clearly moved."
    return Verdict(result.status, words)


def learned_words(review: Review) -> str:
    """Whether the model learned from these rows."""
    if review.learned is None:
        who = "A score does not say" if review.score else "This model cannot tell"
        return f"{who} which rows it was built on. Any that are among these flatter it."
    if not review.learned.rows:
        return "The model recognises no row here as one that it learned from."
    some = "About " * (review.learned.which is None) + count(review.learned.rows)
    return (
        f"{some} of these {counted(review.waterfall.modelled, 'row')} are among those that the "
        "model learned from, so the figures flatter it."
    )


def score_words(score: Incumbent) -> str:
    """How a column of scores was read."""
    side = "fewer" if score.is_reversed else "more"
    if score.grades:
        how = f"grades, from {score.grades[0]} to {score.grades[-1]}, the later with {side} events"
    elif score.kind == "points":
        how = f"points, where more mean {side} events"
    elif score.kind == "probability":
        how = f"the probability {'that there is no event' if score.is_reversed else 'of the event'}"
    else:
        how = "a prediction of the target"
    return f"{score.name} is read as {how}."
