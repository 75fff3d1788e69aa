"""The rows that a self-test carries: some of the user's, and some on each side of the splits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Integers
from bmaforest.errors import InputError
from bmaforest.export.expected import day_text, expected_scores, typed_table
from bmaforest.export.names import one_line, unused_prefix
from bmaforest.export.plan import Plan
from bmaforest.model.contents import Contents
from bmaforest.model.forest import LevelBands
from bmaforest.model.tree import Tree
from bmaforest.phrases import counted
from bmaforest.tables.schema import Input, clock_text
from bmaforest.tables.table import Table

MAX_SAMPLE_ROWS = 100
MAX_SPLITS = 500
_UNSEEN = "never seen"
_ABOUT_WIDTH = 40


@dataclass(frozen=True)
class SelfTest:
    """plan: passes through `about` and each column of `expected`, as if they were IDs.
    rows: as in `typed_table`, with those columns too.
    about: the column that says where a row came from.
    expected: the column that holds our own result, by the score's name.
    verdict: the name for the column that names the first score to differ.
    """

    plan: Plan
    rows: pd.DataFrame
    about: str
    expected: dict[str, str]
    verdict: str
    notes: list[str]


def self_test(plan: Plan, sample: Table) -> SelfTest:
    if not len(sample):
        raise InputError("The table for --self-test has no rows.")
    chosen = _spread(len(sample), MAX_SAMPLE_ROWS)
    # Not every engine can hold an infinity.
    own = typed_table(plan, sample.take(np.array(chosen))).replace([np.inf, -np.inf], np.nan)
    forests = filter(None, (plan.model.forest, plan.model.amount_forest))
    trees = [tree for forest in forests for tree in forest.trees]
    splits = [(at, node) for at, tree in enumerate(trees) for node in np.flatnonzero(~tree.is_leaf)]
    tried = [splits[at] for at in _spread(len(splits), MAX_SPLITS)]
    made = [*_odd_cells(plan), *_beside_splits(plan, trees, tried)]

    records = [own.iloc[at].to_dict() for at in range(len(own))]
    records += [records[at % len(own)] | cells for at, (_, cells) in enumerate(made)]
    rows = pd.DataFrame(records, columns=own.columns)
    scores = expected_scores(plan, Table(rows))

    taken = [*plan.outputs, *plan.model.columns_needed]
    test, expected = (unused_prefix(start, taken).upper() for start in ("test", "expected"))
    names = {name: expected + name for name in plan.scores}
    rows[f"{test}ROW"] = [*(f"sample row {at + 1}" for at in chosen), *(about for about, _ in made)]
    carried = [f"{test}ROW", *names.values()]
    notes = [
        "SELF-TEST. This code reads no table. It scores the rows that it carries, and gives those",
        "whose result differs from the model's own. The test is passed if it gives no row.",
        f"It carries {counted(len(own), 'sample row')}, and rows on both sides of "
        f"{len(tried):,} of the model's {counted(len(splits), 'split')}.",
    ]
    return SelfTest(
        Plan(plan.model, plan.language, plan.reasons, carried, plan.names, own_ids=False),
        pd.concat([rows, scores.rename(columns=names)], axis=1),
        f"{test}ROW",
        names,
        f"{test}DIFFERS_IN",
        notes,
    )


def _spread(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def _odd_cells(plan: Plan) -> Iterator[tuple[str, dict[str, object]]]:
    for column in (cell.column for cell in plan.cells):
        name = _short(column.name)
        yield f"{name} missing", {column.name: _cell(column, math.nan)}
        for code in column.special_codes:
            yield f"{name} = {column.code_text(code)}", {column.name: code}
        if column.storage == "text" and column.stored_as in (None, "text"):
            yield f"{name} unseen", {column.name: _UNSEEN}


def _beside_splits(
    plan: Plan, trees: list[Tree], splits: list[tuple[int, np.intp]]
) -> Iterator[tuple[str, dict[str, object]]]:
    """The cells that lead a row to each split, and then to either side by the narrowest margin."""
    schema = plan.model.schema
    derived = {step.name for step in schema.derived.steps}
    for position, node in splits:
        tree = trees[position]
        for child in (int(tree.left[node]), int(tree.left[node]) + 1):
            path = _path(tree, child)
            values = {}
            for source in dict.fromkeys(schema.features[tree.feature[at]].source for at, _ in path):
                turns = [
                    turn for turn in path if schema.features[tree.feature[turn[0]]].source == source
                ]
                values[source] = _value_for(plan.model, source, tree, turns)
            cells: dict[str, object] = {
                schema.inputs[source].name: _cell(schema.inputs[source], value)
                for source, value in values.items()
                if value is not None
            }
            if len(cells) == len(values):
                name, cell = next(iter(cells.items()))
                if name in derived:
                    continue
                cells = {name: cell for name, cell in cells.items() if name not in derived}
                shown = "missing" if cell == "" or cell != cell else f"= {_short(str(cell))}"
                yield f"tree {position + 1}: {_short(name)} {shown}", cells


def _path(tree: Tree, node: int) -> list[tuple[int, bool]]:
    """The splits above a node, the nearest first, each with whether the way goes left."""
    turns = []
    while node:
        goes_left = bool(np.any(tree.left == node))
        node = int(np.argmax(tree.left == (node if goes_left else node - 1)))
        turns.append((node, goes_left))
    return turns


def _value_for(
    model: Contents, source: int, tree: Tree, turns: list[tuple[int, bool]]
) -> float | None:
    """A number or a level's position that takes all these turns, as near the first as can be."""
    schema, column = model.schema, model.schema.inputs[source]
    nodes, sides = (np.array(part) for part in zip(*turns, strict=True))
    for table in (it for it in model.forest.level_bands if it.feature in tree.feature[nodes]):
        return _level_for(column, table, tree, nodes, sides)
    cuts = tree.threshold[nodes[tree.feature[nodes] == source]]
    candidates: list[float] = []
    for cut in [*cuts[np.isfinite(cuts)].tolist(), 0.0]:
        if column.storage == "number" and not column.levels:
            candidates += [cut, math.nextafter(cut, math.inf) if cut else 1e-15]
        else:
            candidates += [math.floor(cut), math.floor(cut) + 1]
    if column.levels:
        candidates = [code for code in candidates if 0 <= code < column.code_count]
        candidates += range(column.code_count)

    codes = [schema.features[feature].special_code for feature in tree.feature[nodes]]
    for value in (*candidates, *column.special_codes, math.nan):
        own = (
            dict(column.stand_ins).get(value, math.nan) if value in column.special_codes else value
        )
        features = np.array(
            [own if code is None else float(value == code) for code in codes], float
        )
        if np.array_equal(tree.goes_left(nodes, features), sides):
            return value
    return None


def _level_for(
    column: Input, table: LevelBands, tree: Tree, nodes: Integers, sides: Flags
) -> float | None:
    levels = np.arange(column.level_count, dtype=np.float64)
    bands, codes = table.of(levels), np.minimum(levels, len(column.levels))
    takes = np.ones(len(levels), dtype=np.bool_)
    for node, side in zip(nodes, sides, strict=True):
        values = bands if tree.feature[node] == table.feature else codes
        takes &= tree.goes_left(np.full(len(levels), node), values) == side
    distance = np.abs(bands - tree.threshold[nodes[0]] - 0.5)
    return float(levels[takes][distance[takes].argmin()]) if takes.any() else None


def _cell(column: Input, value: float) -> float | str:
    if column.levels and not math.isnan(value):
        is_number = column.storage == "number"
        level = (*column.levels, *column.pooled, "-987654321" if is_number else _UNSEEN)[int(value)]
        return float(level) if is_number else level
    if column.storage == "number":
        return float(value)
    if math.isnan(value):
        return ""
    return clock_text(value) if column.storage == "time" else str(day_text(np.array(float(value))))


def _short(text: str) -> str:
    return one_line(text)[:_ABOUT_WIDTH]
