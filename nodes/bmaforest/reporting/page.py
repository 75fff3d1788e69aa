"""`report.html`: the findings, drawn and worded on one page that needs nothing else."""

import os

from markupsafe import Markup

from bmaforest.atomic_files import replacing
from bmaforest.errors import InputError
from bmaforest.evaluation.challengers import Challengers
from bmaforest.evaluation.measures import deciding_measures, measures
from bmaforest.presets.registry import method_of
from bmaforest.reporting.drawing import effect_plots, plots, weight_table
from bmaforest.reporting.drawing.run_diagram import run_diagram
from bmaforest.reporting.findings import verdicts
from bmaforest.reporting.findings.card import printed_card
from bmaforest.reporting.findings.gather import gather_findings
from bmaforest.reporting.findings.segments import segment_column
from bmaforest.reporting.findings.stored_rule import stored_rule
from bmaforest.reporting.pages.frame import render
from bmaforest.reporting.sections import SECTIONS
from bmaforest.settings import Settings
from bmaforest.settings.presets import preset_of
from bmaforest.statistics.calibration import failing
from bmaforest.tables.intake import Intake
from bmaforest.tables.names import quoted
from bmaforest.training.record import TrainingRun


def check(intake: Intake, settings: Settings) -> None:
    """Refuse now the report settings that would fail after training."""
    target = intake.data.schema.target
    if settings.report.segment is not None:
        segment_column(intake.frame, settings.report.segment)
    if settings.report.profit.break_even is not None and not target.classes:
        raise InputError(
            f"The target {quoted(target.name)} is a quantity, so it has no cut-off to price. "
            "Remove report.profit."
        )


def write_report(
    run: TrainingRun,
    challengers: Challengers,
    path: str | os.PathLike[str],
    opening: Markup | None = None,
) -> list[str]:
    """Returns the page's warnings, the gravest first. `opening` goes before all else.

    Every template gets the values named here.
    """
    found, target = gather_findings(run, challengers), run.model.schema.target
    sections = [(one, own) for one in SECTIONS if (own := one.find(run, found))]
    page = render(
        "bmaforest.reporting",
        "report.html",
        opening=opening,
        run=run,
        target=target,
        found=found,
        judged=found.judged,
        saved=found.comparison.saved,
        challengers=challengers,
        measures=measures(target),
        deciding=deciding_measures(target),
        preset=preset_of(run.settings),
        method=method_of(run.settings),
        card=printed_card(run.model, found.judged),
        rule=stored_rule(run, found.judged),
        diagram=run_diagram(run, found),
        sections=sections,
        own_findings={one.name: own for one, own in sections},
        failing=failing,
        verdicts=verdicts,
        plots=plots,
        effect_plots=effect_plots,
        weight_table=weight_table,
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
    return [f"{warning.heading} {warning.words}" for warning in found.warnings]
