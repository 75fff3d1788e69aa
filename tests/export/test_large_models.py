"""Models at the edges of what the engines take."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmaforest.errors import InputError
from bmaforest.export.sql import trees as sql_trees
from bmaforest.export.sql.verification import verify
from bmaforest.model.link import Link
from bmaforest.tables.schema import Input, Schema, Target
from export.databases import connect
from export.engines import LANGUAGES, SERVERS, assert_same_scores, to_sas, to_sql
from export.generated import full_tree, grown, hard_rows, models, number, regression_of, tree_of


def export(language, model, reasons=0):
    if language == "sas":
        return to_sas(model, "loans", reasons)
    return to_sql(model, language, "loans", reasons)


def stump(feature):
    return tree_of([feature, -1, -1], [0, -1 / (feature + 3), 1 / (feature + 3)])


@pytest.mark.parametrize("language", SERVERS)
@pytest.mark.parametrize("side", [(0, -1), (-1, 0)])
def test_a_tree_deeper_than_any_parser(language, side):
    features = [0, *side * 1200, -1, -1]
    thresholds = np.arange(len(features)) * (1 if side[0] else -1)
    model = regression_of([number()], [tree_of(features, np.arange(len(features)), thresholds)])
    assert_same_scores(language, model, hard_rows(model), reasons=1)


def test_sqlite_parses_the_bushiest_tree_that_is_not_refused():
    model = regression_of([number()], [full_tree(12)] * 2)
    assert_same_scores("sqlite", model, hard_rows(model))
    with pytest.raises(InputError, match=r"limit for SQLite is 12: .*compact"):
        export("sqlite", regression_of([number()], [full_tree(13)]))


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
def test_more_trees_and_inputs_than_one_expression_holds(language):
    model = regression_of(
        [number(f"x{n}") for n in range(130)], [stump(n % 130) for n in range(1100)]
    )
    assert_same_scores(language, model, hard_rows(model, 6), reasons=2)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_hundred_classes_and_thousands_of_levels(language):
    levels = tuple(f"district {n}" for n in range(1500))
    schema = Schema(
        (Input("x", "nominal", "text", levels[:253], levels[253:]),),
        Target("y", tuple(map(str, range(100)))),
    )
    model = grown(schema, Link("log-odds", floor=1e-4), np.random.default_rng(0), 2, 4)
    frame = pd.DataFrame({"x": [*levels[:12], levels[252], levels[-1], "elsewhere"]})
    assert_same_scores(language, model, frame, reasons=1)


def test_postgres_does_not_compile_the_trees_however_long_the_table():
    sql = export("postgres", regression_of([number()], [full_tree(12)]))
    with connect("postgres") as connection:
        connection.execute("SET jit = on")
        connection.execute("CREATE TEMP VIEW loans AS SELECT generate_series(1, 1000000000) AS x")
        [([plan],)] = connection.execute(f"EXPLAIN (FORMAT JSON) {sql}").fetchall()
        [(limit,)] = connection.execute("SHOW jit_above_cost").fetchall()
    assert plan["Plan"]["Total Cost"] < float(limit)


@pytest.mark.parametrize("language", LANGUAGES)
def test_too_many_leaves_are_refused_with_the_limit(language):
    model = regression_of([number()], [full_tree(12)] * 5000)
    with pytest.raises(InputError, match=r"20,480,000 leaves.* limit for \w+ is [\d,]+: .*compact"):
        export(language, model)


def test_reasons_count_toward_the_limit():
    model = regression_of([number(f"x{n}") for n in range(12)], [full_tree(12, 12)] * 30)
    with pytest.raises(InputError, match="leave out --reasons"):
        export("sas", model, reasons=1)


@pytest.mark.parametrize("dialect", SERVERS)
def test_too_many_inputs_are_refused_with_the_limit(dialect):
    model = regression_of([number(f"x{n}") for n in range(1001)], list(map(stump, range(1001))))
    with pytest.raises(InputError, match=r"columns at once, and the limit .*compact"):
        export(dialect, model)


def test_unused_inputs_stay_out_of_the_code():
    model = regression_of([number(f"x{n}") for n in range(20_000)], [stump(19_999)])
    assert len(export("sqlite", model, reasons=1)) < 5000


def test_duckdb_walks_lists_to_the_scores_of_any_model(monkeypatch):
    monkeypatch.setattr(sql_trees, "_MANY_LEAVES", 0)

    @settings(max_examples=25)
    @given(models(), st.integers(0, 3))
    def check(model, reasons):
        assert "list_reduce" in export("duckdb", model)
        assert_same_scores("duckdb", model, hard_rows(model, 30), reasons)

    check()


def test_duckdb_keeps_the_order_of_many_rows_through_a_large_forest():
    model = regression_of([number()], [full_tree(12)])
    rows = pd.DataFrame({"x": np.random.default_rng(0).random(5000)})
    assert "list_reduce" in export("duckdb", model)
    assert verify(model, "duckdb", rows, reasons=1).rows_that_differ == 0
