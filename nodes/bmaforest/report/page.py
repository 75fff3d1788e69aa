"""`report.html`: the findings, drawn and worded on one page that needs nothing else."""

import os
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from bmaforest.diagram.weights import Branches
from bmaforest.errors import InputError
from bmaforest.pages.calibration import failing
from bmaforest.pages.frame import render
from bmaforest.report import effect_plots, plots
from bmaforest.report.challengers import Challengers
from bmaforest.report.diagram_picture import diagram_picture
from bmaforest.report.exhibits import method_exhibits
from bmaforest.report.findings import Findings, gather_findings
from bmaforest.report.measures import deciding_measures, measures
from bmaforest.report.paper_exhibits import shadow_roc
from bmaforest.report.segments import segment_column
from bmaforest.report.tree_picture import drawn_depth, tree_picture
from bmaforest.report.tree_words import LeafRule, readable_rules, value_meaning
from bmaforest.report.weight_table import heaviest_first, weight_chart, weight_sheet
from bmaforest.run import TrainingRun
from bmaforest.settings import Settings
from bmaforest.settings.training import MAX_COMPACT_TREES
from bmaforest.tables.intake import Intake
from bmaforest.tables.names import quoted
from bmaforest.writing import replacing

MAX_COLUMNS_LISTED = 200
MAX_RULES_LISTED = 64
# Of a forest too large to read, a few trees show what the rest are like.
SAMPLE_TREES = 3
SHADOWS_DRAWN = 6


@dataclass(frozen=True)
class _ShownTree:
    number: int
    weight: float
    leaves: int
    is_cut: bool
    picture: Markup
    rules: list[LeafRule]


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


def write_report(run: TrainingRun, challengers: Challengers, path: str | os.PathLike[str]) -> None:
    findings, target = gather_findings(run, challengers), run.model.schema.target
    # Of very many columns, those that were set aside or are in doubt matter most.
    columns = run.intake.columns
    if len(columns) > MAX_COLUMNS_LISTED:
        columns = tuple(sorted(columns, key=lambda one: (one.role == "input", not one.suspect)))
    page = render(
        "bmaforest.report",
        "report.html",
        run=run,
        target=target,
        found=findings,
        judged=findings.judged,
        saved=findings.comparison.saved,
        challengers=challengers,
        measures=measures(target),
        deciding=deciding_measures(target),
        off_bands=failing(findings.bands),
        off_segments=failing([segment.calibration for segment in findings.segments]),
        columns=columns[:MAX_COLUMNS_LISTED],
        weights=weight_sheet(run),
        method=method_exhibits(run),
        trees=_shown_trees(run),
        leaf_meaning=value_meaning(target, run.fit.forest.link.scale),
        pictures=_pictures(run, findings, challengers),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _pictures(run: TrainingRun, findings: Findings, challengers: Challengers) -> dict[str, Any]:
    judged, target, details = findings.judged, run.model.schema.target, run.fit.details
    labels = {entrant.name: entrant.label for entrant in findings.comparison.entrants}
    # Every weighting is in the tables. Their curves would lie on top of one another.
    drawn = {
        labels[name]: predicted
        for name, predicted in {**judged.predictions, **challengers.predictions}.items()
        if name in (run.fit.weighting, "equal", *challengers.predictions)
    }
    shadowed = heaviest_first(run) if isinstance(details, Branches) and details.shadows else []
    has_profit = run.settings.report.profit.break_even is not None
    return {
        "headline": plots.headline_chart(findings.comparison, measures(target)[0]),
        "diagram": diagram_picture(run, findings),
        "performance": list(plots.performance_charts(judged, drawn).values()),
        "calibration": plots.calibration_charts(findings.bands, judged),
        "cutoffs": plots.cutoff_charts(findings.cutoffs, has_profit) if findings.cutoffs else [],
        "weights": weight_chart(run),
        "shadows": [
            chart
            for index in shadowed[:SHADOWS_DRAWN]
            if (chart := shadow_roc(details, index, 320, 230))
        ],
        "importance": effect_plots.importance_charts(findings.effects),
        "dependence": effect_plots.dependence_charts(findings.effects, target),
    }


def _shown_trees(run: TrainingRun) -> list[_ShownTree]:
    forest, schema, order = run.fit.forest, run.model.schema, heaviest_first(run)
    shown = []
    for index in order if len(order) <= MAX_COMPACT_TREES else order[:SAMPLE_TREES]:
        tree, scale = forest.trees[index], forest.link.scale
        shown.append(
            _ShownTree(
                index + 1,
                forest.weights[index],
                tree.leaf_count,
                drawn_depth(tree) < tree.depth,
                tree_picture(f"Tree {index + 1}", schema, tree, scale),
                readable_rules(schema, tree, scale) if tree.leaf_count <= MAX_RULES_LISTED else [],
            )
        )
    return shown
