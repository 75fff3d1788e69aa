"""How a run, a model and a comparison show themselves in a notebook.

The views bring no styles and no scripts, so they suit any theme and survive an untrusted notebook.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from bmaforest.errors import InputError
from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.model.contents import Contents
from bmaforest.model.description import card_table, headline, weight_table
from bmaforest.phrases import listed
from bmaforest.reporting.drawing.diagram_file import diagram_svg
from bmaforest.reporting.drawing.run_diagram import run_diagram
from bmaforest.reporting.drawing.tree_file import tree_svg
from bmaforest.reporting.drawing.tree_picture import Room
from bmaforest.reporting.drawing.tree_words import worded_tree
from bmaforest.reporting.findings.checks import run_checks
from bmaforest.reporting.pages import formats
from bmaforest.reporting.pages.frame import render
from bmaforest.tables.atomic_files import replacing

TREES_LISTED = 10
IN_A_CELL = Room(depth=3, leaves=8)


@dataclass(frozen=True)
class Picture:
    """It shows itself in a notebook."""

    title: str
    svg: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As an SVG file."""
        with replacing(Path(path).expanduser()) as scratch:
            scratch.write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


def tree_picture(model: Contents, number: int | None) -> Picture:
    trees = len(model.forest.trees)
    if model.card is not None or model.schema.derived.formula:
        kind = "a card: see card_table()" if model.card else "a formula"
        raise InputError(f"This model has no trees to draw. It is {kind}.")
    if number is None:
        number = int(model.forest.weights.argmax()) + 1
    if not isinstance(number, int | np.integer) or not 1 <= number <= trees:
        raise InputError(f"The trees are numbered from 1 to {trees}, so none is {number!r:.20}.")
    worded = worded_tree(model, number - 1)
    return Picture(worded.title, str(tree_svg(worded)))


def model_view(model: Contents) -> str:
    return _view(headline(model), **_contents(model))


def run_view(evaluation: Evaluation) -> str:
    model, training, rows = evaluation.model, evaluation.training, evaluation.rows
    figures = {
        one.label: {
            measure.label: formats.measured(one.figures[measure.key].value, measure)
            for measure in evaluation.measures
        }
        for one in evaluation.comparison.entrants
    }
    return _view(
        headline(model),
        diagram=training and diagram_svg(run_diagram(training, evaluation)),
        figures=pd.DataFrame.from_dict(figures, orient="index").rename_axis(""),
        figures_caption=f"On {formats.count(len(rows.data))} {rows.kind} rows",
        notes=training.fit.notes if training else (),
        warnings=[warning.sentence for warning in run_checks(evaluation).warnings],
        card=_card(model) if model.card and training else None,
    )


def comparison_view(table: pd.DataFrame, recommended: str, chart: Markup) -> str:
    lines = [f"Recommended: {recommended}", "The most readable preset comes first."]
    # As text a chart is one picture. A page gets two, and its styles choose.
    shown = table.map(lambda it: f"{it:.4g}" if isinstance(it, float) else formats.count(it))
    return _view(lines, figures=shown.T.rename_axis("", axis="index"), diagram=Markup(str(chart)))


def _contents(model: Contents) -> dict[str, Any]:
    if model.card is not None:
        return {"card": _card(model)}
    if model.schema.derived.formula:
        return {}
    table = weight_table(model).sort_values("weight", ascending=False, kind="stable")
    heaviest = table.head(TREES_LISTED)
    worded = worded_tree(model, int(table.index[0]) - 1)
    return {
        "figures": heaviest.assign(
            weight=heaviest["weight"].map(formats.number),
            splits_on=heaviest["splits_on"].map(lambda names: listed(names, 8)),
        ).rename(columns={"splits_on": "splits on"}),
        "figures_caption": "The heaviest trees" if len(table) > TREES_LISTED else "",
        "tree": tree_svg(worded, IN_A_CELL),
        "tree_caption": f"{worded.title}. A box shows {worded.meaning}.",
    }


def _card(model: Contents) -> pd.DataFrame:
    table = card_table(model)
    names = table["characteristic"]
    shown = {"attribute": table["attribute"], "points": table["points"].map(formats.amount)}
    if table["event_rate"].notna().any():
        shown["rows"] = table["rows"].map(formats.count, "ignore").fillna("")
        shown["event rate"] = table["event_rate"].map(formats.percent, "ignore").fillna("")
    first_only = pd.Index(names.where(names != names.shift(), ""), name="characteristic")
    return pd.DataFrame(shown).set_axis(first_only)


def _view(lines: list[str], **parts: Any) -> str:
    return render("bmaforest.reporting", "notebook.html", lines=lines, parts=parts)
