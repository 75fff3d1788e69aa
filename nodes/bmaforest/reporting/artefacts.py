"""The files that record a run: CSV, text and SVG, all of which MLflow's artefact view shows.

They hold row numbers, outcomes and scores, but never the inputs or IDs of users' rows.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from bmaforest.arrays import Integers
from bmaforest.evaluation.effects import split_importances
from bmaforest.evaluation.held_out import held_out, table_positions
from bmaforest.presets.registry import method_of
from bmaforest.reporting.drawing.plots import performance_charts
from bmaforest.reporting.drawing.tree_file import tree_svg
from bmaforest.reporting.drawing.tree_words import sum_in_words, worded_tree
from bmaforest.reporting.drawing.weight_table import heaviest_first, weight_chart, weight_sheet
from bmaforest.reporting.methods import branch_exhibits, exhibits
from bmaforest.reporting.pages.formats import count, visible
from bmaforest.reporting.pages.sheets import Exhibits
from bmaforest.scoring.columns import prediction_columns
from bmaforest.tables.writing import write_chunks
from bmaforest.training.record import TrainingRun
from bmaforest.training.summary import tree_row

# Rules take some 200 bytes a leaf, and as much for every ten classes. Past this, the model file is
# the record of the trees.
MAX_LEAVES_IN_WORDS = 10_000
# In rows times trees. Past the first, bags go in Parquet, at one bit each. Past the second, only
# the heaviest trees' bags are listed.
MAX_BAG_CELLS_IN_CSV = 500_000
MAX_BAG_CELLS = 30_000_000
FEWEST_BAGS = 5
_ROWS_PER_CHUNK = 100_000


def write_run_artefacts(run: TrainingRun, folder: str | os.PathLike[str]) -> None:
    folder, judged = Path(folder), held_out(run)
    write_chunks(_scores(run), folder / "scores.csv")
    _write_bags(run, folder)
    write_chunks([pd.DataFrame(map(vars, run.intake.columns))], folder / "columns.csv")
    charts = performance_charts(judged, judged.predictions)
    _write_exhibits(Exhibits(charts=charts), folder)
    _write_exhibits(exhibits(run), folder)
    if run.model.card is None:
        _write_trees(run, folder)


def write_branch_artefacts(run: TrainingRun, index: int, folder: str | os.PathLike[str]) -> None:
    """`index` counts from 0, and the tree is called by the next number. A card has no files."""
    if run.model.card is not None:
        return
    folder, row = Path(folder), tree_row(run, index)
    _write_exhibits(branch_exhibits(run, index), folder)
    variables = {
        "variable": row["variables"],
        "split_on": [int(name in row["split_variables"]) for name in row["variables"]],
    }
    write_chunks([pd.DataFrame(variables)], folder / "variables.csv")
    _write_text(_rules(run, [index]), folder / "rules.txt")
    _write_text(tree_svg(worded_tree(run.model, index)), folder / "tree.svg")


def _write_trees(run: TrainingRun, folder: Path) -> None:
    ranked = split_importances(run.model.forest, run.model.schema)
    importance = pd.DataFrame(map(asdict, ranked), columns=["name", "trees", "splits", "relative"])
    write_chunks([importance], folder / "importance.csv")
    _write_exhibits(Exhibits([weight_sheet(run)], {"weights": weight_chart(run)}), folder)
    steps = [f"{number}. {step}" for number, step in enumerate(sum_in_words(run), 1)]
    rules = _rules(run, range(len(run.fit.forest.trees)))
    _write_text("\n".join(["To score a row:", *steps, "", rules]), folder / "rules.txt")


def _row_numbers(run: TrainingRun) -> Integers:
    """For each of `Scoring`'s rows, its place among the table's rows of data, from 1."""
    return np.asarray(run.intake.frame.index)[table_positions(run)] + 1


def _scores(run: TrainingRun) -> Iterator[pd.DataFrame]:
    """Each row's partition, outcome and the saved model's scores, in the table's order."""
    scoring, target, numbers = run.scoring, run.model.schema.target, _row_numbers(run)
    names = [name for name in scoring.partitions if name != "all"]
    partition = np.argmax([scoring.partitions[name] for name in names], axis=0)
    predicted, order = scoring.predictions[run.fit.weighting], np.argsort(numbers)
    is_weighted = run.model.schema.weight or run.intake.data.copies is not None
    for start in range(0, len(order), _ROWS_PER_CHUNK):
        rows = order[start : start + _ROWS_PER_CHUNK]
        y = scoring.y[rows]
        yield pd.DataFrame(
            {
                "row": numbers[rows],
                "partition": pd.Categorical.from_codes(partition[rows], pd.Index(names)),
                "actual": pd.Categorical.from_codes(y.astype(np.intp), pd.Index(target.classes))
                if target.classes
                else y,
                **dict(zip(prediction_columns(target), predicted[rows].T, strict=True)),
                **({"weight": scoring.weight[rows]} if is_weighted else {}),
            }
        )


def _write_bags(run: TrainingRun, folder: Path) -> None:
    """For each training row, 1 where it is in that tree's bag and 0 where it is out of bag."""
    method = method_of(run.settings)
    if method.bag(run.fit, 0) is None:
        return
    training = np.flatnonzero(run.scoring.partitions["train"])
    trees = np.sort(heaviest_first(run)[: max(FEWEST_BAGS, MAX_BAG_CELLS // len(training))])
    is_small = len(training) * len(trees) <= MAX_BAG_CELLS_IN_CSV
    bags = np.zeros((len(trees), len(run.intake.data)), np.bool_)
    for members, index in zip(bags, trees.tolist(), strict=True):
        if (bag := method.bag(run.fit, index)) is not None:
            members[run.own_rows(bag)] = True
    table = pd.DataFrame(bags[:, training].T, columns=[f"tree_{index + 1}" for index in trees])
    table = table.astype(np.uint8) if is_small else table
    table.insert(0, "row", _row_numbers(run)[training])
    write_chunks([table], folder / ("bags.csv" if is_small else "bags.parquet"))


def _rules(run: TrainingRun, indices: Sequence[int]) -> str:
    leaves = sum(run.fit.forest.trees[index].leaf_count for index in indices)
    if leaves * max(1, run.model.schema.target.width / 10) > MAX_LEAVES_IN_WORDS:
        return f"{count(leaves)} leaves are too many to read. model.bmaf holds every tree.\n"
    return "\n".join(worded_tree(run.model, index).text() for index in indices)


def _write_exhibits(exhibits: Exhibits, folder: Path) -> None:
    for sheet in exhibits.sheets:
        table = pd.DataFrame({field.key: field.values for field in sheet.fields if field.key})
        write_chunks([table], folder / f"{sheet.name}.csv")
    for name, chart in exhibits.charts.items():
        _write_text(chart, folder / f"{name}.svg")
    for name, text in exhibits.texts.items():
        _write_text(text, folder / f"{name}.txt")


def _write_text(text: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(visible(text), encoding="utf-8")
