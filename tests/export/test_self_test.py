import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmaforest.errors import InputError
from bmaforest.export.plan import Plan
from bmaforest.export.self_test import self_test
from bmaforest.export.sql.dialects import SQLITE
from bmaforest.tables.encoder import encode
from bmaforest.tables.schema import Input
from bmaforest.tables.table import Table
from export.databases import TRANSLATED
from export.engines import LANGUAGES, run_export, skip_without
from export.generated import full_tree, hard_rows, models, number, regression_of, three_way, tree_of

EVERYWHERE = [*LANGUAGES, *TRANSLATED, pytest.param("spark", marks=pytest.mark.slow)]
INPUTS = [
    number("income"),
    number("debt ratio"),
    Input("opened", "date", "date"),
    Input("grade", "ordinal", "text", ("A", "it's B")),
]
# No sample row comes near the threshold of 43.5, or even reaches that split.
TREES = [
    tree_of([0, 1, -1, -1, -1], [0, 0, 1, 2, 3], [1000, 43.5, 0, 0, 0]),
    tree_of([2, 3, -1, -1, -1], [0, 0, 10, 20, 30], [19722, 0.5, 0, 0, 0]),
]
MODEL = regression_of(INPUTS, TREES, ids=("ID",))
SAMPLE = pd.DataFrame(
    {"income": [5e4, 6e4], "debt ratio": [20, np.nan], "opened": "2020-01-31", "grade": ["a", None]}
)


def with_threshold(wrong):
    """As an engine that misreads it would, or a person who retypes it."""

    def edit(code):
        lines = code.splitlines(keepends=True)
        return "".join(n.replace("43.5", wrong) if "x_debt" in n else n for n in lines)

    return edit


@pytest.mark.parametrize("language", EVERYWHERE)
def test_right_code_gives_no_row_and_a_wrong_threshold_is_named(language):
    assert run_export(language, MODEL, sample=SAMPLE, reasons=1).empty
    found = run_export(language, MODEL, edit=with_threshold("43.50001"), sample=SAMPLE)
    [row] = found.rename(columns=str.upper).to_dict("records")
    assert row["TEST_ROW"] == "tree 1: debt ratio = 43.50000000000001"
    assert (row["TEST_DIFFERS_IN"].upper(), row["P_Y"] - row["EXPECTED_P_Y"]) == ("P_Y", -1)


@pytest.mark.parametrize("language", ["duckdb", "sas"])
def test_a_threshold_that_is_one_bit_low_is_caught(language):
    found = run_export(language, MODEL, edit=with_threshold("43.49999999999999"), sample=SAMPLE)
    assert found["TEST_ROW"].tolist() == ["tree 1: debt ratio = 43.5"]


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_wrong_letter_is_caught(language):
    def edit(code):
        return re.sub(r"(THEN (_utf8mb4)?|_part_\d+ = )'U'", r"\1'u'", code)

    found = run_export(language, MODEL, edit=edit, sample=SAMPLE)
    assert found[["TEST_ROW", "TEST_DIFFERS_IN"]].to_numpy().tolist() == [
        ["grade unseen", "_WARN_"]
    ]


@pytest.mark.parametrize("language", ["sqlite", "postgres", "mysql", "sas"])
def test_any_model_passes(language):
    skip_without(language)

    @settings(max_examples=12)
    @given(models(), st.integers(0, 2), st.sampled_from(["bmaforest", "enterprise-miner"]))
    def check(model, reasons, names):
        sample = hard_rows(model, 5)
        assert run_export(language, model, sample=sample, reasons=reasons, names=names).empty

    check()


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        (number(stored_as="text"), 1.5),
        (Input("x", "date", "date", stored_as="text"), "2024-01-31"),
        (Input("x", "date", "date", stored_as="datetime"), "1960-01-02"),
        (
            Input("x", "ordinal", "text", ("2024-01-31", "2024-02-29"), stored_as="date"),
            "2024-01-31",
        ),
    ],
)
def test_sas_rows_have_the_types_of_training(column, cell):
    assert run_export("sas", three_way(column, 0.5), sample=pd.DataFrame({"x": [cell]})).empty


def test_rows_reach_every_leaf_and_are_limited_in_number():
    sample = pd.DataFrame({"x": np.zeros(1000)})
    small, large = (regression_of([number()], [full_tree(depth)]) for depth in (6, 10))
    rows = self_test(Plan(small, SQLITE.language, 0), Table(sample)).rows
    assert len(np.unique(small.forest.leaves(encode(small.schema, rows).x))) == 2**6
    test = self_test(Plan(large, SQLITE.language, 0), Table(sample))
    assert len(test.rows) == 100 + 1 + 2 * 500
    assert "500 of the model's 1,023 splits" in test.notes[-1]
    assert run_export("sqlite", large, sample=sample).empty


def test_a_sample_must_have_rows_and_the_models_inputs():
    with pytest.raises(InputError, match="no rows"):
        run_export("sqlite", MODEL, sample=SAMPLE.head(0))
    with pytest.raises(InputError, match="income"):
        run_export("sqlite", MODEL, sample=SAMPLE.drop(columns="income"))
