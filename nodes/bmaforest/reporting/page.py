"""`report.html`: an evaluation, drawn and worded on one page that needs nothing else."""

import os
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from bmaforest.errors import InputError
from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.evaluation.segments import segment_column
from bmaforest.phrases import counted
from bmaforest.reporting.findings.card import printed_card
from bmaforest.reporting.findings.stored_rule import sides_of, stored_rule
from bmaforest.reporting.pages.frame import render
from bmaforest.reporting.review_sections import verdict
from bmaforest.reporting.sections import SECTIONS, first_screen
from bmaforest.settings import Settings
from bmaforest.tables.atomic_files import replacing
from bmaforest.tables.names import quoted
from bmaforest.tables.schema import Target
from bmaforest.tables.table import Table


@dataclass(frozen=True)
class _Part:
    name: str
    heading: str
    body: Markup


def check(table: Table, target: Target, settings: Settings) -> None:
    """Refuse now the report's settings that would fail after training."""
    if settings.report.segment is not None:
        segment_column(table.frame, settings.report.segment)
    if settings.report.profit.break_even is not None and not target.classes:
        raise InputError(
            f"The target {quoted(target.name)} is a quantity, so it has no cut-off to price. "
            "Remove report.profit."
        )


def write_report(
    evaluation: Evaluation, path: str | os.PathLike[str], opening: Markup | None = None
) -> None:
    page = report_page(evaluation, opening)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def report_page(evaluation: Evaluation, opening: Markup | None = None) -> str:
    """`opening` goes before all else."""
    shared = _shared_values(evaluation)

    def body(name: str, values: dict[str, Any]) -> Markup:
        return Markup(render("bmaforest.reporting", f"{name}.html", **(shared | values)))

    parts = [
        _Part(one.name, values.get("heading", one.heading), body(one.name, values))
        for one in SECTIONS
        if (values := one.values(evaluation))
    ]
    first, given = first_screen(evaluation), evaluation.settings.report
    kind, review = "Scorecard" if shared["card"] else "Model report", evaluation.review
    card = shared["card"] and body("card", first)
    if review is not None:
        kind = "Validation"
        if card:
            parts.insert(1, _Part("card", "The card", card))
    return render(
        "bmaforest.reporting",
        "report.html",
        title=given.title or f"{kind}: {evaluation.target.name}",
        subtitle=_subtitle(evaluation),
        opening=opening,
        card=None if review else card,
        verdict=review and body("verdict", verdict(review, evaluation)),
        first_screen=body("summary", first),
        parts=parts,
    )


def _shared_values(evaluation: Evaluation) -> dict[str, Any]:
    """What every template gets, beside its own values."""
    model, rows = evaluation.model, evaluation.rows
    return {
        "target": evaluation.target,
        "schema": rows.data.schema,
        "kind": rows.kind,
        "row_count": evaluation.row_count,
        "measures": evaluation.measures,
        "ranks_only": evaluation.ranks_only,
        "prior": evaluation.settings.prior if rows.odds_factor != 1 else None,
        "card": printed_card(model, rows),
        "rule": stored_rule(evaluation),
        "sides": sides_of(evaluation.target),
        "is_logged": bool(evaluation.training and model.origin.mlflow_run_id),
    }


def _subtitle(evaluation: Evaluation) -> list[str]:
    model, target, owner = evaluation.model, evaluation.target, evaluation.settings.report.owner
    predicts = f"interval target {target.name}"
    if target.task == "binary":
        predicts = " ".join(
            filter(None, [target.event_is, f"event {target.name} = {target.classes[-1]}"])
        )
    elif target.classes:
        predicts = f"{target.name} has {len(target.classes)} classes, event {target.classes[-1]}"
    trees, inputs = len(model.forest.trees), len(model.inputs_used)
    size = f"{counted(trees, 'tree')} on {counted(inputs, 'input')}"
    if (card := model.card) is not None:
        characteristics = counted(len(card.characteristics), "characteristic")
        size = f"{characteristics}, {counted(card.row_count, 'attribute')}"
    elif model.schema.derived.formula:
        size = f"a formula of {counted(inputs, 'input')}"
    facts = [f"preset {model.origin.preset}", size, f"seed {evaluation.settings.seed}"]
    if (review := evaluation.review) is not None:
        facts = [f"score {review.score.name}" if review.score else size]
    return [evaluation.rows.source, predicts, *facts, *([f"owner {owner}"] if owner else [])]
