"""The values of the sections that tell how a model was trained."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.model.card import Attribute, Card
from bmaforest.presets.registry import method_of
from bmaforest.reporting.drawing.run_diagram import run_diagram
from bmaforest.reporting.drawing.tree_picture import shown_trees
from bmaforest.reporting.drawing.weight_table import weight_chart, weight_sheet
from bmaforest.reporting.findings.recipe import recipe
from bmaforest.reporting.findings.verdicts import weighting_verdict
from bmaforest.reporting.methods import exhibits
from bmaforest.settings.presets import preset_of
from bmaforest.training.record import TrainingRun
from bmaforest.training.rejects import assumption


@dataclass(frozen=True)
class Part:
    """One partition. cases: the sum of the frequencies. mean: the event rate as sampled."""

    name: str
    use: str
    rows: int
    cases: float
    mean: float


def data(run: TrainingRun, evaluation: Evaluation) -> dict[str, Any]:
    rows = evaluation.rows.data
    return {
        "diagram": run_diagram(run, evaluation),
        "parts": _parts(run),
        "split": _split_in_words(run),
        "has_copies": rows.copies is not None,
        "has_groups": rows.group is not None,
        "notes": run.intake.notes,
        "columns": run.intake.columns,
    }


def _parts(run: TrainingRun) -> list[Part]:
    intake, scoring, classes = run.intake, run.scoring, run.model.schema.target.classes
    held = [part.weight for part in (intake.data, intake.test) if part is not None]
    frequency, uses = np.concatenate(held), _uses(run)
    outcome = scoring.y == len(classes) - 1 if classes else scoring.y
    return [
        Part(
            name,
            uses.get(name, ""),
            int(rows.sum()),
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
    settings, schema, parts = run.settings, run.model.schema, run.scoring.partitions
    drawn = "at random" + ", in proportion to each class" * bool(schema.target.classes)
    drawn = f"by {schema.time}: the latest are held out" if schema.time else drawn
    by_column, sentences = f"are those that {settings.partition} marks", []
    if "test" in parts:
        how = by_column if settings.partition else f"were set aside {drawn}"
        how = "are those of the table given as --test" if settings.test_file else how
        sentences.append(f"The test rows {how}.")
    if "validation" in parts:
        how = f"were set aside {drawn}" if run.intake.data.validates is None else by_column
        sentences.append(f"The validation rows {how}.")
    return " ".join(sentences) or "No rows were set aside."


def rejects(run: TrainingRun, evaluation: Evaluation) -> dict[str, Any] | None:
    if run.inference is None:
        return None
    before, after = _attributes(run.inference.before.card), _attributes(run.model.card)
    return {
        "assumption": assumption(run.inference, run.settings),
        "results": evaluation.reject_inference,
        "cards": {
            name: list(zip_longest(before.get(name, ()), after.get(name, ())))
            for name in (*after, *before)
        },
    }


def _attributes(card: Card | None) -> dict[str, tuple[Attribute, ...]]:
    return {one.name: one.attributes for one in card.characteristics} if card else {}


def weights(run: TrainingRun, evaluation: Evaluation) -> dict[str, Any] | None:
    if run.model.card is not None:
        return None
    fit = run.fit
    return {
        "verdict": weighting_verdict(run, evaluation.comparison),
        "has_choice": len(fit.forests) > 1 or np.ptp(fit.forest.weights) > 0,
        "saved": fit.weighting,
        "tree_count": len(fit.forest.trees),
        "spreads": {
            name: (forest.effective_trees, forest.weights.max())
            for name, forest in fit.forests.items()
        },
        "chart": weight_chart(run),
        "trees": weight_sheet(run),
    }


def method(run: TrainingRun, _: Evaluation) -> dict[str, Any]:
    shown, description = exhibits(run), preset_of(run.settings).description
    return {"heading": shown.heading, "description": description, "exhibits": shown}


def trees(run: TrainingRun, _: Evaluation) -> dict[str, Any] | None:
    if run.model.card is not None:
        return None
    forest = run.fit.forest
    order = "heaviest" if np.ptp(forest.weights) else "first"
    return {"shown": shown_trees(run), "tree_count": len(forest.trees), "order": order}


def reproduction(run: TrainingRun, _: Evaluation) -> dict[str, Any]:
    return {"recipe": recipe(run)}
