"""A comparison of presets, as the section that opens the recommended model's report."""

from dataclasses import asdict
from typing import Any

import numpy as np
from markupsafe import Markup

from bmaforest.evaluation.preset_comparison import PresetComparison
from bmaforest.reporting.pages.charts import Axis, Series, line_chart
from bmaforest.reporting.pages.frame import render
from bmaforest.training.summary import as_json


def preset_section(comparison: PresetComparison) -> Markup:
    run = comparison.recommended.run
    page = render(
        "bmaforest.reporting",
        "presets.html",
        comparison=comparison,
        training_rows=len(run.intake.data),
        schema=run.model.schema,
        target=run.model.schema.target,
        prices=comparison.prices,
        chart=loss_against_size(comparison),
    )
    return Markup(page)


def preset_summary(comparison: PresetComparison) -> dict[str, Any]:
    """What `compare` adds to the recommended model's `summary.json`."""
    priced = comparison.prices
    models = [
        {
            "name": one.name,
            "size": one.size,
            "cross_validated": dict(one.cross_validated),
            "excess_loss": dict(zip(("value", "low", "high"), one.excess, strict=True)),
            "test": one.test and dict(one.test),
            "against_best": asdict(priced[one.name]) if priced else None,
        }
        for one in comparison.contenders
    ]
    return as_json(
        {
            "recommended": comparison.recommended.name,
            "most_accurate": comparison.best.name,
            "folds": comparison.folds,
            "tolerance": comparison.tolerance,
            "left_out": comparison.left_out,
            "comparison_notes": comparison.notes,
            "models": models,
        }
    )


def loss_against_size(comparison: PresetComparison) -> Markup:
    places = np.log10([one.size for one in comparison.contenders])
    first, last = int(places.min()), int(places.max()) + 1
    series = [
        Series(one.name, [place - first], [value], "dots", [low], [high])
        for one, place in zip(comparison.contenders, places, strict=True)
        for value, low, high in [one.excess]
    ]
    limit = Series("Tolerance", [0, last - first], [comparison.tolerance] * 2, "guide")
    return line_chart(
        "Accuracy against size",
        Axis("Rows or leaves to read", names=[f"{10**at:,}" for at in range(first, last + 1)]),
        Axis("Loss above the best", style="percent"),
        [*series, limit],
    )
