"""What a validator should look at first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bmaforest.evaluation.comparison import falls_short
from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.phrases import counted, listed
from bmaforest.presets.registry import method_of
from bmaforest.reporting.findings.review_verdicts import learned_words, set_mean_words
from bmaforest.reporting.findings.verdicts import lead_in_words
from bmaforest.reporting.pages.formats import count, measured, number, percent
from bmaforest.statistics.bootstrap import LEVEL
from bmaforest.statistics.calibration import SIGNIFICANCE, compare, failing
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.names import name_key

FEW_TRAINING_EVENTS = 100
FEW_HELD_OUT_EVENTS = 50
DOMINANT_WEIGHT = 0.9
NEARLY_PERFECT = 0.995
# Gaps that matter, beyond what chance explains.
OVERFIT_ROC_GAP = 0.02
OVERFIT_RMSE_SHARE = 0.05
CROWDED_SCORE = 0.5
GRAVE_OVERLAP = 0.05
_AFTER_INFERENCE = " These rows are accepted applicants, and rejects were assumed to be worse."


@dataclass(frozen=True)
class ReportWarning:
    """is_quoted: the words come from reading or training, and the heading only says so."""

    level: Literal["watch", "bad"]
    heading: str
    words: str
    is_quoted: bool = False

    @property
    def sentence(self) -> str:
        return self.words if self.is_quoted else f"{self.heading} {self.words}"


@dataclass(frozen=True)
class Checks:
    """warnings: the grave ones first. looked_for: only what this evaluation could have shown."""

    warnings: list[ReportWarning]
    looked_for: list[str]


# A check that applies first yields what it looks for, and then any warnings.
Findings = Iterator[str | ReportWarning]


def run_checks(evaluation: Evaluation) -> Checks:
    found = [finding for check in _CHECKS for finding in check(evaluation)]
    warnings = [one for one in found if isinstance(one, ReportWarning)]
    return Checks(
        sorted(warnings, key=lambda warning: warning.level != "bad"),
        [one for one in found if isinstance(one, str)],
    )


def _no_test_rows(found: Evaluation) -> Findings:
    run, kind = found.training, found.rows.kind
    if run is None or kind == "test" or (kind == "validation" and run.learned is not None):
        return
    use = {
        "validation": "validation rows, which helped to prune and weight the trees",
        "out-of-bag": "out-of-bag predictions, which may have helped to tune the model",
        "training": "the very rows that the model learned from",
    }
    yield ReportWarning(
        "bad" if kind == "training" else "watch",
        "No untouched rows.",
        f"The figures come from {use[kind]}, so they flatter the model. "
        + ("Mark some rows as test." if run.settings.partition else "Set test_share above 0."),
    )


def _in_the_table(found: Evaluation) -> Findings:
    if (run := found.training) is None:
        return
    if run.settings.copies == "once":
        yield "repeated rows"
    for words in run.intake.warnings:
        yield ReportWarning("watch", "In the table.", words, is_quoted=True)


def _in_the_review(found: Evaluation) -> Findings:
    if (review := found.review) is None:
        return
    if review.model is not None and review.model.baseline is not None:
        yield "broken inputs"
    for words in review.broken:
        yield ReportWarning("bad", "The feed looks broken.", words)
    if review.learned is not None:
        yield "rows that the model learned from"
        if review.learned.rows:
            is_grave = review.learned.rows >= GRAVE_OVERLAP * len(found.rows.data)
            heading, words = "The model learned from these rows.", learned_words(review)
            yield ReportWarning("bad" if is_grave else "watch", heading, words + _on_new(found))
    schema = found.model.schema
    inputs = schema.derived.feeding(schema.inputs[at].name for at in found.model.inputs_used)
    for one in found.model.protected:
        if name_key(one.column.name) in map(name_key, inputs):
            words = f"The score depends on {one.column.name}."
            yield ReportWarning("bad", "A protected column is an input.", words)
    for words in review.warnings:
        yield ReportWarning("watch", "In the table.", words, is_quoted=True)


def _on_new(found: Evaluation) -> str:
    if not (figures := found.on_new_rows):
        return ""
    headline = found.measures[0]
    figure = measured(figures[headline.key], headline)
    return f" On the other {count(figures['rows'])}, the {headline.label} is {figure}."


def _grades(found: Evaluation) -> Findings:
    if (grades := found.grades) is None:
        return
    yield "grades out of order"
    if not found.ranks_only:
        yield "understated grades"
    if grades.understated:
        words = f"The Jeffreys test finds the prediction too low for {listed(grades.understated)}."
        yield ReportWarning("watch", "Risk is understated in a grade.", words)
    for one in grades.reversals:
        if one.p_value < SIGNIFICANCE:
            words = f"{one.grade} has a clearly higher event rate than {one.riskier_grade}."
            yield ReportWarning("watch", "Grades are out of order.", words)


def _leaks(found: Evaluation) -> Findings:
    yield "leaks"
    columns = found.training.intake.columns if found.training else ()
    suspects = [column for column in columns if column.suspect]
    advice = "Check that {} known before the outcome"
    advice += ", and otherwise train again with --drop." if found.training else "."
    skill = found.comparison.saved.figures["auc" if found.target.classes else "r2"]
    if used := [column.name for column in suspects if column.role == "input"]:
        verbs = ("predicts", "it is") if len(used) == 1 else ("each predict", "they are")
        words = f"{listed(used)} {verbs[0]} the target suspiciously well. {advice.format(verbs[1])}"
        yield ReportWarning("bad", "Suspected leak.", words)
    elif skill.value >= NEARLY_PERFECT:
        inputs = () if found.is_bare_score else found.effects.importances
        leading = f", and leans most on {inputs[0].name}" if inputs else ""
        words = f"The fit is nearly perfect{leading}. {advice.format('every input is')}"
        yield ReportWarning("bad", "Suspected leak.", words)
    if left_out := [column.name for column in suspects if column.role == "rejected"]:
        yield ReportWarning(
            "watch",
            "Left out as a suspected leak.",
            f"{listed(left_out)}. Look for other columns that are filled in after the outcome.",
        )


def _no_skill(found: Evaluation) -> Findings:
    yield "lack of skill"
    figures, uninformed = found.comparison.saved.figures, found.comparison.uninformed
    key, label, chance = ("auc", "ROC index", 0.5) if found.target.classes else ("r2", "R²", 0.0)
    if figures[key].low <= chance:
        words = f"The interval of the {label} reaches {chance:g}, which guessing would give."
        yield ReportWarning("bad", "No evidence of skill.", words)
    elif found.ranks_only or found.set_mean or not found.target.classes:
        return
    elif figures["log_loss"].low > uninformed["log_loss"]:
        rates = "the training rows' rates" if found.training else "the overall rates"
        yield ReportWarning(
            "bad",
            "Worse probabilities than no model's.",
            f"The log loss is {figures['log_loss'].value:.4f}, and giving every row {rates} makes "
            f"it {uninformed['log_loss']:.4f}. The scores rank the rows, but are too sure of "
            "themselves.",
        )


def _too_few(found: Evaluation) -> Findings:
    classes, run, kind = found.target.classes, found.training, found.rows.kind
    yield "too few events" if classes else "too few rows"

    def cases(data: Dataset) -> list[float]:
        labels = data.y.astype(np.intp) if classes else np.zeros(len(data), dtype=np.intp)
        return list(np.bincount(labels, data.weighing.cases, len(classes)))

    sizes = {str(kind): (cases(found.rows.data), FEW_HELD_OUT_EVENTS)}
    if run is not None:
        training = run.intake.data.take(run.scoring.partitions["train"][: len(run.intake.data)])
        sizes = {"training": (cases(training), FEW_TRAINING_EVENTS)} | sizes
    rarest = int(np.argmin(next(iter(sizes.values()))[0]))
    if any(by_class[rarest] < fewest for by_class, fewest in sizes.values()):
        subject = f"Class {classes[rarest]} has" if classes else "There are"
        rows = [counted(by_class[rarest], f"{name} row") for name, (by_class, _) in sizes.items()]
        yield ReportWarning(
            "watch",
            "Too few events." if classes else "Too few rows.",
            f"{subject} only {listed(rows)}. Another sample could give quite other figures: read "
            "the intervals.",
        )


def _overfitting(found: Evaluation) -> Findings:
    """Deep trees fit their own rows by design, so a bagged forest is judged out of bag."""
    parts, headline, rows = found.comparison.by_partition, found.measures[0], found.rows
    inside = "out-of-bag" if "out-of-bag" in parts else "train"
    if not parts or rows.kind in (inside, "training"):
        return
    yield "overfitting"
    fitted, held = parts[inside][headline.key], found.comparison.saved.figures[headline.key]
    # Both figures carry sampling error, which shrinks with the root of their rows.
    chance = (held.high - held.low) / 2 * np.sqrt(1 + len(rows.data) / parts[inside]["rows"])
    if headline.key == "auc":
        is_overfitted = fitted - held.value > chance + OVERFIT_ROC_GAP
    else:
        is_overfitted = held.value - fitted > chance + OVERFIT_RMSE_SHARE * held.value
    if is_overfitted:
        where = "on the training rows" if inside == "train" else "out of bag"
        drift = ", or later rows have drifted" if rows.data.schema.time else ""
        yield ReportWarning(
            "watch",
            "Possible overfitting.",
            f"The {headline.label} is {measured(fitted, headline)} {where} but "
            f"{measured(held.value, headline)} on the {rows.kind} rows, a wider gap than chance "
            f"usually leaves. The model may have learned noise{drift}.",
        )


def _beaten(found: Evaluation) -> Findings:
    if not (rivals := found.comparison.of_kind("challenger")):
        return
    yield "a better challenger"
    if better := [one for one in rivals if one.is_materially_better(found.target)]:
        headline = found.measures[0]
        pick = max if headline.higher_is_better else min
        best = pick(better, key=lambda one: one.figures[headline.key].value)
        is_small = method_of(found.settings).is_readable
        advice = " If a large forest will do, try preset accurate." if is_small else ""
        yield ReportWarning(
            "watch",
            "An ordinary model does better.",
            f"Using this model in place of {best.name} changes "
            f"{lead_in_words(best, found.target)}.{advice}",
        )


def _behind_incumbent(found: Evaluation) -> Findings:
    if (against := found.incumbent) is None:
        return
    yield "a better incumbent"
    headline = found.measures[0]
    paired = against.measures[headline.key]
    if falls_short(headline, paired.difference, paired.incumbent.value):
        yield ReportWarning(
            "watch",
            "The incumbent does better.",
            f"The {headline.label} of {against.incumbent.name} is "
            f"{measured(paired.incumbent.value, headline)}, and this model's "
            f"{measured(paired.model.value, headline)}: a wider gap than chance leaves.",
        )


def _harmful_weighting(found: Evaluation) -> Findings:
    run = found.training
    for other in found.comparison.of_kind("weighting"):
        if run and other.name == run.fit.unweighted and np.ptp(run.fit.forest.weights):
            yield "harmful weights"
            if other.is_materially_better(found.target):
                words = f"Weighting changes {lead_in_words(other, found.target)}."
                yield ReportWarning("watch", "A plain average does better.", words)


def _dominant_tree(found: Evaluation) -> Findings:
    run = found.training
    if run is None or run.model.card or not np.ptp(weights := np.abs(run.fit.forest.weights)):
        return
    yield "one dominant tree"
    if (share := weights.max() / weights.sum()) >= DOMINANT_WEIGHT:
        yield ReportWarning(
            "watch",
            "One tree holds nearly all the weight.",
            f"Tree {weights.argmax() + 1} has {percent(share)} of it, so this is in effect a "
            "single tree, with a single tree's instability.",
        )


def _crowded_score(found: Evaluation) -> Findings:
    yield "coarse scores"
    rows = found.rows
    place = np.unique(rows.predicted[:, -1], return_inverse=True)[1]
    if (share := np.bincount(place, rows.weight).max() / rows.weight.sum()) > CROWDED_SCORE:
        words = f"{percent(share, 0)} of the rows get one and the same score, and are not ranked."
        yield ReportWarning("watch", "Coarse scores.", words)


def _idle_rule(found: Evaluation) -> Findings:
    if (results := found.decisions) is None or found.actions:
        return
    yield "a rule that decides all rows alike"
    if results.flagged_share in (0, 1):
        yield ReportWarning(
            "watch",
            "The rule parts no rows.",
            f"It flags {'all' if results.flagged_share else 'none'} of the {results.rows} rows. "
            "Check the cut-off or the profit under [decisions].",
        )


def _miscalibration(found: Evaluation) -> Findings:
    if found.ranks_only:
        return
    yield "poor calibration"
    overall, bands, segments = found.overall, found.bands, found.segments
    spell = percent if found.target.classes else number
    if failing([overall]):
        side = "low" if overall.observed > overall.predicted else "high"
        yield ReportWarning(
            "watch",
            "Poor calibration overall.",
            f"Predictions are too {side} on average, by more than chance: "
            f"{spell(overall.observed)} observed against {spell(overall.predicted)} predicted."
            + set_mean_words(found)
            + (_AFTER_INFERENCE if side == "high" and found.reject_inference else ""),
        )
        if found.set_mean:
            # Every band and segment would only say the same again.
            return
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


def _narrow_intervals(found: Evaluation) -> Findings:
    model, rows, kind = found.model, found.rows.data, found.rows.kind
    if model.posterior is None or kind not in ("test", "validation"):
        return
    yield "narrow prediction intervals"
    low, high = model.posterior.interval(model.forest, rows.x, LEVEL, new_row=True).T
    inside = np.where((low <= rows.y) & (rows.y <= high), 1.0, 0.0)
    coverage = compare(inside, np.full(len(rows), LEVEL), rows.weighing)
    if coverage.high < LEVEL:
        words = f"The 95% intervals hold only {percent(coverage.observed)} of the {kind} rows."
        yield ReportWarning("watch", "Prediction intervals are too narrow.", words)


def _from_training(found: Evaluation) -> Findings:
    if (run := found.training) is None:
        return
    if run.model.card is not None:
        yield "points that run against event rates"
    for words in run.fit.warnings:
        yield ReportWarning("watch", "From training.", words, is_quoted=True)


_CHECKS: tuple[Callable[[Evaluation], Findings], ...] = (
    _no_test_rows,
    _in_the_table,
    _in_the_review,
    _leaks,
    _no_skill,
    _too_few,
    _overfitting,
    _beaten,
    _behind_incumbent,
    _harmful_weighting,
    _dominant_tree,
    _crowded_score,
    _idle_rule,
    _miscalibration,
    _grades,
    _narrow_intervals,
    _from_training,
)
