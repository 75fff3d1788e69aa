"""The run's diagram, with its own figures on the boxes."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.phrases import counted, listed
from bmaforest.presets.registry import method_of
from bmaforest.reporting.drawing.weight_table import heaviest_first
from bmaforest.reporting.pages.formats import count, fixed, measured, number, percent
from bmaforest.training.record import TrainingRun
from bmaforest.training.summary import tree_row

MAX_BRANCHES = 5
MAX_NAMES = 12


@dataclass(frozen=True)
class Step:
    heading: str
    figures: list[str]
    kind: Literal["shared", "selection", "model", "surrogate"] = "shared"


@dataclass(frozen=True)
class Diagram:
    """Each branch is its selection, then its tree, then the tree's surrogate if it has one."""

    partition: Step
    branches: list[list[Step]]
    weights: Step
    scoring: Step
    branches_not_drawn: int


def run_diagram(run: TrainingRun, found: Evaluation) -> Diagram:
    parts = run.scoring.partitions.items()
    sizes = [f"{count(rows.sum())} {name}" for name, rows in parts if name != "all"]
    hidden = 0
    branches = [_summed_branches(run)]
    if method_of(run.settings).draws_branches:
        shown = np.sort(heaviest_first(run)[:MAX_BRANCHES]).tolist()
        branches = [_branch(tree_row(run, index), index) for index in shown]
        hidden = len(run.fit.forest.trees) - len(shown)
    headline = found.measures[0]
    figure = measured(found.comparison.saved.figures[headline.key].value, headline)
    scoring = Step("Scoring", [f"{headline.label} {figure}", f"on {found.rows.kind} rows"])
    return Diagram(Step("Partition", sizes), branches, _weights(run), scoring, hidden)


def _weights(run: TrainingRun) -> Step:
    if run.model.card is not None:
        return Step("Points", ["fitted together,", "then rounded"])
    weighting = run.fit.weighting
    if "base" in run.fit.figures:
        weighting += f", base {run.fit.figures['base']:.6g}"
    return Step(
        "Weights", [weighting, f"{fixed(run.fit.forest.effective_trees, 1)} effective trees"]
    )


def _branch(figures: dict[str, Any], index: int) -> list[Step]:
    offered = listed(figures["variables"], MAX_NAMES)
    size = [
        f"{count(figures['leaves'])} leaves, SSE {number(figures['train_sse'])}",
        f"splits on {listed(figures['split_variables'], MAX_NAMES) or 'nothing'}",
    ]
    steps = [
        Step(f"Selection {index + 1}", [f"offers {offered or 'nothing'}"], "selection"),
        Step(f"Tree {index + 1}: weight {percent(figures['weight'])}", size, "model"),
    ]
    if "sbc" in figures:
        fit = f"{figures['hidden_nodes']} hidden, SSE {number(figures['surrogate_train_sse'])}"
        steps.append(Step(f"Surrogate: SBC {number(figures['sbc'])}", [fit], "surrogate"))
    return steps


def _summed_branches(run: TrainingRun) -> list[Step]:
    trees, offered, card = run.fit.forest.trees, len(run.model.schema.inputs), run.model.card
    used = [f"{counted(offered, 'input')} offered", f"{count(len(run.model.inputs_used))} used"]
    selection = Step(method_of(run.settings).first_step, used, "selection")
    if card is not None:
        sizes = [counted(len(trees), "characteristic"), counted(card.row_count, "attribute")]
        return [selection, Step("Grouping", sizes, "model")]
    leaves = sum(tree.leaf_count for tree in trees) / len(trees)
    sizes = [counted(len(trees), "tree"), f"{fixed(leaves, 1)} leaves on average"]
    return [selection, Step("Trees", sizes, "model")]
