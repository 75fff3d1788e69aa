"""The report as plain values, before any of it is drawn or worded by a template."""

from dataclasses import dataclass

import numpy as np

from bmaforest.evaluation.challengers import Challengers
from bmaforest.evaluation.comparison import Comparison, compare_models
from bmaforest.evaluation.held_out import HeldOut, held_out
from bmaforest.evaluation.incumbent import AgainstIncumbent, against_incumbent
from bmaforest.reporting.findings.checks import ReportWarning, find_warnings
from bmaforest.reporting.findings.decisions import ClassResult, Cutoff, class_results, cutoff_table
from bmaforest.reporting.findings.effects import Effects, input_effects
from bmaforest.reporting.findings.recipe import Recipe, recipe
from bmaforest.reporting.findings.segments import Segment, segment_results
from bmaforest.reporting.findings.verdicts import challenger_verdict, weighting_verdict
from bmaforest.statistics.calibration import Band
from bmaforest.training.record import TrainingRun


@dataclass(frozen=True)
class Part:
    """One partition. cases: the sum of the frequencies. mean: the event rate as sampled."""

    name: str
    rows: int
    cases: float
    mean: float


@dataclass(frozen=True, eq=False)
class Findings:
    """Every figure is on the `judged` rows unless its name says otherwise.

    bands, overall: calibration of the event's probability or of the value, by band and in all.
    cutoffs, classes: empty for an interval target.
    """

    judged: HeldOut
    parts: list[Part]
    comparison: Comparison
    incumbent: AgainstIncumbent | None
    against_challengers: str
    weighting: str
    warnings: list[ReportWarning]
    bands: list[Band]
    overall: Band
    cutoffs: list[Cutoff]
    classes: list[ClassResult]
    segments: list[Segment]
    effects: Effects
    recipe: Recipe


def gather_findings(run: TrainingRun, challengers: Challengers) -> Findings:
    judged, names = held_out(run), run.model.schema.target.classes
    outcome, score = judged.outcome, judged.predicted[:, -1]
    comparison, incumbent = compare_models(run, judged, challengers), against_incumbent(run, judged)
    bands, overall = judged.calibration(bands=10), judged.calibration(bands=1)[0]
    segments, effects = segment_results(run, judged), input_effects(run, judged)
    profit = run.settings.report.profit
    return Findings(
        judged,
        partition_sizes(run),
        comparison,
        incumbent,
        challenger_verdict(run, comparison, challengers),
        weighting_verdict(run, comparison),
        find_warnings(run, judged, comparison, incumbent, bands, overall, segments, effects),
        bands,
        overall,
        cutoff_table(outcome, score, judged.weight, profit) if names else [],
        class_results(names, judged.data.y, judged.predicted, judged.weight) if names else [],
        segments,
        effects,
        recipe(run),
    )


def partition_sizes(run: TrainingRun) -> list[Part]:
    intake, scoring, classes = run.intake, run.scoring, run.model.schema.target.classes
    held = [part.weight for part in (intake.data, intake.test) if part is not None]
    frequency = np.concatenate(held)
    outcome = scoring.y == len(classes) - 1 if classes else scoring.y
    return [
        Part(
            name,
            int(rows.sum()),
            float(frequency[rows].sum()),
            float(np.average(outcome[rows], weights=frequency[rows])),
        )
        for name, rows in scoring.partitions.items()
    ]
