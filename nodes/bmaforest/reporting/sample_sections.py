"""The values of the sections on the sample: its rows, its vintages and its candidate inputs."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.presets.registry import method_of
from bmaforest.reporting.drawing.run_diagram import run_diagram
from bmaforest.reporting.pages.charts import Axis, Series, line_chart
from bmaforest.tables.schema import Target
from bmaforest.tables.vintages import Vintage
from bmaforest.training.record import TrainingRun

INPUTS_FILE = "inputs.csv"
# The usual limits, past which the page marks a figure.
_UNSTABLE, _INFLATED, _SIGNIFICANT = 0.1, 5.0, 0.05


@dataclass(frozen=True)
class Part:
    """One partition. cases: the sum of the frequencies. mean: the event rate as sampled."""

    name: str
    use: str
    rows: int
    cases: float
    mean: float


def data(run: TrainingRun, evaluation: Evaluation) -> dict[str, Any]:
    rows, intake = evaluation.rows.data, run.intake
    shown_above = {intake.split, *(removal.sentence for removal in intake.removals)}
    return {
        "waterfall": intake.waterfall,
        "vintages": intake.vintages,
        "vintage_chart": intake.vintages and _vintage_chart(intake.vintages, evaluation.target),
        "diagram": run_diagram(run, evaluation),
        "parts": _parts(run),
        "split": _split_in_words(run),
        "has_copies": rows.copies is not None,
        "has_groups": rows.group is not None
        and not rows.schema.time
        and not run.settings.partition,
        "notes": [note for note in intake.notes if note not in shown_above],
        "columns": intake.columns,
    }


def screening(run: TrainingRun, evaluation: Evaluation) -> dict[str, Any]:
    return {
        "candidates": evaluation.candidates,
        "has_test": run.intake.test is not None,
        "unstable": _UNSTABLE,
        "inflated": _INFLATED,
        "significant": _SIGNIFICANT,
    }


def inputs_table(evaluation: Evaluation) -> pd.DataFrame:
    """What `inputs.csv` holds."""
    table = pd.DataFrame(map(asdict, evaluation.candidates))
    return table if evaluation.model.card else table.drop(columns=["vif", "chi_square", "p_value"])


def _vintage_chart(vintages: tuple[Vintage, ...], target: Target) -> Markup:
    places, rates = np.arange(len(vintages)), np.array([one.rate for one in vintages])
    tests = np.array([one.test_rows > one.rows / 2 for one in vintages])
    series = [Series("Training", places[~tests], rates[~tests], "line-dots")]
    if tests.any():
        series.append(Series("Test", places[tests], rates[tests], "line-dots"))
    up = (
        Axis("Event rate", low=0, style="percent")
        if target.classes
        else Axis(f"Mean {target.name}")
    )
    along = Axis(names=[one.name for one in vintages])
    return line_chart(f"{up.label} by vintage", along, up, series, width=700, height=240)


def _parts(run: TrainingRun) -> list[Part]:
    intake, scoring, classes = run.intake, run.scoring, run.model.schema.target.classes
    held = [part.weight for part in (intake.data, intake.test) if part is not None]
    frequency, uses = np.concatenate(held), _uses(run)
    outcome = scoring.y == len(classes) - 1 if classes else scoring.y
    index = np.asarray(intake.frame.index)[np.argsort(intake.is_test, kind="stable")]
    return [
        Part(
            name,
            uses.get(name, ""),
            len(np.unique(index[rows])),
            float(frequency[rows].sum()),
            float(np.average(outcome[rows], weights=frequency[rows])),
        )
        for name, rows in scoring.partitions.items()
    ]


def _uses(run: TrainingRun) -> dict[str, str]:
    uses = {
        "train": "Grow the trees, and tune the forest",
        "validation": "Nothing is fitted to them",
        "test": "This report's figures, the baseline for monitoring, and the comparison with a "
        "champion. Nothing is fitted to them",
    }
    if run.model.card is not None:
        uses["train"] = "Choose the bins, and fit the points"
    elif method_of(run.settings).uses_validation:
        uses["train"] = "Grow the trees"
        uses["validation"] = "Prune the trees, stop the surrogates and set the weights"
    return uses


def _split_in_words(run: TrainingRun) -> str:
    data, sentences = run.intake.data, [run.intake.split]
    if "validation" in run.scoring.partitions and data.validates is None:
        how = "drawn at random" if data.time is None else "the latest of the rest"
        sentences.append(f"The validation rows are {how}.")
    return " ".join(filter(None, sentences)) or "No rows were set aside."
