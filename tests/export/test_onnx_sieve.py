"""A large forest takes a long batch by another way than a short one. Both must give its scores."""

from dataclasses import replace

import numpy as np
import onnx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmaforest.export.onnx_sieve import BLOCK_ROWS
from bmaforest.export.onnx_trees import ROWS_TO_SIEVE
from bmaforest.model.link import Link
from bmaforest.model.tree import pack_levels
from bmaforest.tables.schema import Input
from export.generated import full_tree, grown, hard_rows, models, number, regression_of, tree_of
from export.runtimes import assert_same_scores, exported, run_onnx


def is_sieved(model, reasons=0):
    nodes = onnx.load_from_string(exported("onnx", model, reasons)).graph.node
    return any(node.op_type == "If" for node in nodes)


@settings(max_examples=12)
@given(models(), st.integers(0, 99), st.sampled_from([(9, 2), (400, 0)]))
def test_any_forest_gives_its_scores_and_reasons(small, seed, size):
    most_splits, reasons = size
    link = Link("log-odds" if small.schema.target.classes else "value")
    model = grown(
        small.schema, link, np.random.default_rng(seed), 36, most_splits, (-1.5, 0.0, 7.0)
    )
    assert_same_scores("onnx", model, hard_rows(model, ROWS_TO_SIEVE + seed), reasons)


@pytest.fixture(scope="module")
def forest():
    """Lone leaves, a tree too bushy for its exits to fit a byte, and one long chain."""
    chain = tree_of(
        [0, *[-1, 0] * 299, -1, -1], np.arange(601) / 7, np.arange(601) / 600 + 1 / 1200
    )
    trees = [tree_of([-1], [3]), full_tree(10, 2), chain, *map(full_tree, [1, 2, 3] * 11)]
    model = regression_of([number("a"), number("b")], trees)
    assert is_sieved(model)
    return model


@pytest.mark.parametrize(
    "rows", [1, ROWS_TO_SIEVE - 1, ROWS_TO_SIEVE, BLOCK_ROWS - 1, BLOCK_ROWS, 2 * BLOCK_ROWS + 3]
)
def test_every_row_keeps_its_place_in_a_batch_of_any_length(forest, rows):
    values = np.random.default_rng(rows).integers(-1, 1026, (rows, 2)) / 1024
    frame = pd.DataFrame(np.where(values < 0, np.nan, values), columns=["a", "b"])
    assert_same_scores("onnx", forest, frame)


def test_no_rows_and_several_threads(forest):
    code, frame = exported("onnx", forest), hard_rows(forest, 1000)
    assert run_onnx(code, frame[:0]).empty
    pd.testing.assert_frame_equal(run_onnx(code, frame, threads=3), run_onnx(code, frame))


def test_sets_among_many_levels():
    random, levels = np.random.default_rng(0), tuple(f"level {code}" for code in range(400))
    tree = full_tree(4)
    tree = replace(tree, level_set=np.where(tree.is_leaf, -1, np.arange(31)))
    sets = [[pack_levels(random.random(254) < it) for it in random.random(15)] for _ in range(32)]
    model = regression_of(
        [Input("x", "nominal", "text", levels[:253], levels[253:])],
        [replace(tree, level_sets=np.array(its)) for its in sets],
    )
    assert is_sieved(model)
    found = assert_same_scores("onnx", model, pd.DataFrame({"x": [*levels, "other", None]}))
    assert found["P_y"].nunique() > 50


def test_a_few_trees_and_trees_that_share_no_question_are_only_walked():
    assert not is_sieved(regression_of([number()], [full_tree(3)] * 31))
    tree = full_tree(6)
    apart = [replace(tree, threshold=tree.threshold + shift) for shift in range(32)]
    assert not is_sieved(regression_of([number()], apart))
