"""What a validator should look at first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bmaforest.evaluation.comparison import Comparison
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.evaluation.incumbent import AgainstIncumbent
from bmaforest.evaluation.measures import measures
from bmaforest.phrases import counted, listed
from bmaforest.presets.registry import method_of
from bmaforest.reporting.findings.effects import Effects
from bmaforest.reporting.findings.segments import Segment
from bmaforest.reporting.findings.verdicts import lead_in_words
from bmaforest.reporting.pages.formats import count, number, percent
from bmaforest.statistics.bootstrap import LEVEL
from bmaforest.statistics.calibration import Band, compare, failing
from bmaforest.training.record import TrainingRun

FEW_TRAINING_EVENTS = 100
FEW_HELD_OUT_EVENTS = 50
DOMINANT_WEIGHT = 0.9
NEARLY_PERFECT = 0.995
# Gaps that matter, beyond what chance explains.
OVERFIT_ROC_GAP = 0.02
OVERFIT_RMSE_SHARE = 0.05
CROWDED_SCORE = 0.5
_AFTER_INFERENCE = " These rows are accepted applicants, and rejects were assumed to be worse."


@dataclass(frozen=True)
class ReportWarning:
    level: Literal["watch", "bad"]
    heading: str
    words: str


def find_warnings(
    run: TrainingRun,
    judged: HeldOut,
    comparison: Comparison,
    incumbent: AgainstIncumbent | None,
    bands: list[Band],
    overall: Band,
    segments: list[Segment],
    effects: Effects,
) -> list[ReportWarning]:
    """The grave ones first."""
    warnings = [
        *_no_test_rows(run, judged),
        *(ReportWarning("watch", "In the table.", warning) for warning in run.intake.warnings),
        *_leaks(run, comparison, effects),
        *_no_skill(run, comparison),
        *_too_few(run, judged),
        *_overfitting(run, judged, comparison),
        *_beaten(run, comparison),
        *_behind_incumbent(run, incumbent),
        *_harmful_weighting(run, comparison),
        *_dominant_tree(run),
        *_crowded_score(judged),
        *_miscalibration(run, bands, overall, segments),
        *_narrow_intervals(run),
        *(ReportWarning("watch", "From training.", warning) for warning in run.fit.warnings),
    ]
    return sorted(warnings, key=lambda warning: warning.level != "bad")


def _no_test_rows(run: TrainingRun, judged: HeldOut) -> Iterator[ReportWarning]:
    use = {
        "validation": "validation rows, which helped to prune and weight the trees",
        "out-of-bag": "out-of-bag predictions, which may have helped to tune the forest",
        "training": "the very rows that the model learned from",
    }
    is_untouched = judged.kind == "validation" and run.learned is not None
    if judged.kind != "test" and not is_untouched:
        yield ReportWarning(
            "bad" if judged.kind == "training" else "watch",
            "No untouched rows.",
            f"The figures come from {use[judged.kind]}, so they flatter the model. "
            + ("Mark some rows as test." if run.settings.partition else "Set test_share above 0."),
        )


def _leaks(run: TrainingRun, comparison: Comparison, effects: Effects) -> Iterator[ReportWarning]:
    suspects = [column for column in run.intake.columns if column.suspect]
    advice = "Check that {} known before the outcome, and otherwise train again with --drop."
    if used := [column.name for column in suspects if column.role == "input"]:
        verbs = ("predicts", "it is") if len(used) == 1 else ("each predict", "they are")
        words = f"{listed(used)} {verbs[0]} the target suspiciously well. {advice.format(verbs[1])}"
        yield ReportWarning("bad", "Suspected leak.", words)
    elif _skill(run, comparison) >= NEARLY_PERFECT and effects.importances:
        yield ReportWarning(
            "bad",
            "Suspected leak.",
            f"The fit is nearly perfect, and leans most on {effects.importances[0].name}. "
            + advice.format("every input is"),
        )
    if left_out := [column.name for column in suspects if column.role == "rejected"]:
        yield ReportWarning(
            "watch",
            "Left out as a suspected leak.",
            f"{listed(left_out)}. Look for other columns that are filled in after the outcome.",
        )


def _skill(run: TrainingRun, comparison: Comparison) -> float:
    return comparison.saved.figures["auc" if run.model.schema.target.classes else "r2"].value


def _no_skill(run: TrainingRun, comparison: Comparison) -> Iterator[ReportWarning]:
    has_classes = bool(run.model.schema.target.classes)
    key, label, chance = ("auc", "ROC index", 0.5) if has_classes else ("r2", "R²", 0.0)
    if comparison.saved.figures[key].low <= chance:
        words = f"The interval of the {label} reaches {chance:g}, which guessing would give."
        yield ReportWarning("bad", "No evidence of skill.", words)
    elif has_classes and (loss := comparison.saved.figures["log_loss"]).low > (
        uninformed := comparison.uninformed["log_loss"]
    ):
        yield ReportWarning(
            "bad",
            "Worse probabilities than no model's.",
            f"The log loss is {loss.value:.4f}, and giving every row the training rows' rates "
            f"makes it {uninformed:.4f}. The scores rank the rows, but are too sure of themselves.",
        )


def _too_few(run: TrainingRun, judged: HeldOut) -> Iterator[ReportWarning]:
    classes = run.model.schema.target.classes
    training = run.intake.data.take(run.scoring.partitions["train"][: len(run.intake.data)])
    learned, held = (
        np.bincount(
            data.y.astype(np.intp) if classes else np.zeros(len(data), dtype=np.intp),
            data.weighing.cases,
            len(classes),
        )
        for data in (training, judged.data)
    )
    rarest = int(learned.argmin())
    if learned[rarest] < FEW_TRAINING_EVENTS or held[rarest] < FEW_HELD_OUT_EVENTS:
        subject = f"Class {classes[rarest]} has" if classes else "There are"
        also = f" and {counted(held[rarest], f'{judged.kind} row')}" * (judged.kind != "training")
        yield ReportWarning(
            "watch",
            "Too few events." if classes else "Too few rows.",
            f"{subject} only {counted(learned[rarest], 'training row')}{also}. Another sample "
            "could give quite another model and figures: read the intervals.",
        )


def _overfitting(
    run: TrainingRun, judged: HeldOut, comparison: Comparison
) -> Iterator[ReportWarning]:
    """Deep trees fit their own rows by design, so a bagged forest is judged out of bag."""
    parts, headline = comparison.by_partition, measures(run.model.schema.target)[0]
    inside = "out-of-bag" if "out-of-bag" in parts else "train"
    if judged.kind in (inside, "training"):
        return
    fitted, held = parts[inside][headline.key], comparison.saved.figures[headline.key]
    # Both figures carry sampling error, which shrinks with the root of their rows.
    chance = (held.high - held.low) / 2 * np.sqrt(1 + len(judged.data) / parts[inside]["rows"])
    if headline.key == "auc":
        is_overfitted = fitted - held.value > chance + OVERFIT_ROC_GAP
    else:
        is_overfitted = held.value - fitted > chance + OVERFIT_RMSE_SHARE * held.value
    if is_overfitted:
        where = "on the training rows" if inside == "train" else "out of bag"
        drift = ", or later rows have drifted" if run.model.schema.time else ""
        yield ReportWarning(
            "watch",
            "Possible overfitting.",
            f"The {headline.label} is {headline.spell(fitted)} {where} but "
            f"{headline.spell(held.value)} on the {judged.kind} rows, a wider gap than chance "
            f"usually leaves. The model may have learned noise{drift}.",
        )


def _beaten(run: TrainingRun, comparison: Comparison) -> Iterator[ReportWarning]:
    if better := [one for one in comparison.of_kind("challenger") if one.standing == "behind"]:
        headline = measures(run.model.schema.target)[0]
        pick = max if headline.higher_is_better else min
        best = pick(better, key=lambda one: one.figures[headline.key].value)
        is_small = method_of(run.settings).is_readable
        advice = " If a large forest will do, try preset accurate." if is_small else ""
        yield ReportWarning(
            "watch",
            "An ordinary model does better.",
            f"Using this model in place of {best.name} changes "
            f"{lead_in_words(best, run.model.schema.target)}.{advice}",
        )


def _behind_incumbent(run: TrainingRun, found: AgainstIncumbent | None) -> Iterator[ReportWarning]:
    if found is None:
        return
    headline = measures(run.model.schema.target)[0]
    paired = found.measures[headline.key]
    if paired.difference.high < 0 if headline.higher_is_better else paired.difference.low > 0:
        yield ReportWarning(
            "watch",
            "The incumbent does better.",
            f"The {headline.label} of {found.incumbent.name} is "
            f"{headline.spell(paired.incumbent.value)}, and this model's "
            f"{headline.spell(paired.model.value)}: a wider gap than chance leaves.",
        )


def _harmful_weighting(run: TrainingRun, comparison: Comparison) -> Iterator[ReportWarning]:
    for other in comparison.of_kind("weighting"):
        if other.name == run.fit.unweighted and other.standing == "behind":
            words = f"Weighting changes {lead_in_words(other, run.model.schema.target)}."
            yield ReportWarning("watch", "A plain average does better.", words)


def _crowded_score(judged: HeldOut) -> Iterator[ReportWarning]:
    place = np.unique(judged.predicted[:, -1], return_inverse=True)[1]
    if (share := np.bincount(place, judged.weight).max() / judged.weight.sum()) > CROWDED_SCORE:
        words = f"{percent(share, 0)} of the rows get one and the same score, and are not ranked."
        yield ReportWarning("watch", "Coarse scores.", words)


def _dominant_tree(run: TrainingRun) -> Iterator[ReportWarning]:
    weights = np.abs(run.fit.forest.weights)
    if len(weights) > 1 and (share := weights.max() / weights.sum()) >= DOMINANT_WEIGHT:
        yield ReportWarning(
            "watch",
            "One tree holds nearly all the weight.",
            f"Tree {weights.argmax() + 1} has {percent(share)} of it, so this is in effect a "
            "single tree, with a single tree's instability.",
        )


def _miscalibration(
    run: TrainingRun, bands: list[Band], overall: Band, segments: list[Segment]
) -> Iterator[ReportWarning]:
    spell = percent if run.model.schema.target.classes else number
    if failing([overall]):
        side = "low" if overall.observed > overall.predicted else "high"
        yield ReportWarning(
            "watch",
            "Poor calibration overall.",
            f"Predictions are too {side} on average, by more than chance: "
            f"{spell(overall.observed)} observed against {spell(overall.predicted)} predicted."
            + (_AFTER_INFERENCE if run.inference and side == "high" else ""),
        )
    if off := failing(bands):
        # With many rows a trifling gap is significant too, so the reader is given its size.
        worst = max(off, key=lambda band: abs(band.observed - band.predicted))
        yield ReportWarning(
            "watch",
            "Poor calibration.",
            f"In {count(len(off))} of {counted(len(bands), 'score band')}, outcomes differ from "
            f"predictions by more than chance: at worst, {spell(worst.observed)} observed against "
            f"{spell(worst.predicted)} predicted.",
        )
    off = failing([segment.calibration for segment in segments])
    if names := [segment.name for segment in segments if segment.calibration in off]:
        words = f"Outcomes differ from predictions by more than chance for {listed(names)}."
        yield ReportWarning("watch", "Poor calibration in a segment.", words)


def _narrow_intervals(run: TrainingRun) -> Iterator[ReportWarning]:
    posterior, test = run.model.posterior, run.intake.test
    if posterior is None or test is None:
        return
    low, high = posterior.interval(run.model.forest, test.x, LEVEL, new_row=True).T
    inside = np.where((low <= test.y) & (test.y <= high), 1.0, 0.0)
    coverage = compare(inside, np.full(len(test), LEVEL), test.weighing)
    if coverage.high < LEVEL:
        words = f"The 95% intervals hold only {percent(coverage.observed)} of the test rows."
        yield ReportWarning("watch", "Prediction intervals are too narrow.", words)
