from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from bmaforest.export.sql import trees as sql_trees
from bmaforest.export.sql.verification import verify
from bmaforest.model.cutoff_and_profit import Amount, Decisions, Payoff, Payoffs
from bmaforest.model.forest import Forest
from bmaforest.model.link import Link
from bmaforest.tables.schema import Schema, Target
from export.databases import TRANSLATED, run_sql
from export.engines import LANGUAGES, as_sas, assert_same_scores, to_sas, to_sql
from export.generated import assembled, hard_rows, number, three_way, tree_of
from export.sas_interpreter import run_sas
from made_up import donors, trained

LENDING = Payoffs(Payoff(0), Payoff(0), Payoff(0, 0.1, 0), Payoff(-50, -0.6, 1))
SCHEMA = Schema((number("age"), number("loan", special_codes=(-1.0,))), Target("y", ("no", "yes")))
AMOUNTS = (Amount(SCHEMA.inputs[1], 400.0), Amount(number("at risk"), 300.0))


def deciding(decisions):
    trees = [tree_of([0, -1, -1], [0, 0.1, 0.3], 30), tree_of([1, -1, -1], [0, -0.05, 0.02], 2500)]
    model = assembled(SCHEMA, Forest(tuple(trees), np.ones(2), np.zeros(1), Link("probability")))
    rows = hard_rows(model).assign(**{"at risk": np.resize([90.0, np.nan, 5000.0, np.inf], 60)})
    # PostgreSQL refuses a product as small as a tenth of the least float.
    return replace(model, decisions=decisions), rows.round({"loan": 13})


@pytest.mark.parametrize("language", [*LANGUAGES, *TRANSLATED])
@pytest.mark.parametrize(
    "decisions",
    [Decisions(0.2), Decisions(None, LENDING, AMOUNTS), Decisions(0.2, LENDING, AMOUNTS)],
)
def test_code_gives_the_models_decisions(language, decisions):
    model, rows = deciding(decisions)
    assert set(model.score(rows.replace([np.inf, -np.inf], np.nan))["D_y"]) == {"no", "yes"}
    assert_same_scores(language, model, rows, reasons=1)


def test_one_loan_by_hand_with_an_amount_that_is_also_passed_through():
    model = three_way(number("age"), 30)
    forest = replace(model.forest, weights=np.array([0.1]), link=Link("probability"))
    schema = replace(model.schema, target=SCHEMA.target)
    amounts = (Amount(number("loan"), 1000.0),) * 2
    model = replace(
        model, schema=schema, forest=forest, decisions=Decisions(None, LENDING, amounts)
    )
    rows = pd.DataFrame({"age": [20.0, 40.0, 20.0], "loan": [2000.0, 2000.0, np.nan]})
    in_sql = run_sql("sqlite", to_sql(model, "sqlite", "loans", ids=["loan"]), rows)
    for found in in_sql, run_sas(to_sas(model, "loans", ids=["loan"]), loans=as_sas(rows)):
        assert found["EM_DECISION"].tolist() == ["no", "yes", "no"]
        np.testing.assert_allclose(found["EM_PROFIT"], [0.9 * 200 - 0.1 * 1250, 0, np.nan])
        np.testing.assert_array_equal(found["loan"], rows["loan"])


@cache
def mailing(preset):
    profit = {"true_positive": "gift - 2", "false_positive": -2}
    decisions = {"predict": "gift", "profit": profit}
    return trained(donors(), preset=preset, drop=["gift"], decisions=decisions).model


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("preset", ["compact", "scorecard"])
def test_code_predicts_the_amount_too(language, preset):
    assert_same_scores(language, mailing(preset), hard_rows(mailing(preset)), reasons=2)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["compact", "scorecard"])
def test_duckdb_walks_the_amounts_trees_too(preset, monkeypatch):
    monkeypatch.setattr(sql_trees, "_MANY_LEAVES", 0)
    assert_same_scores("duckdb", mailing(preset), hard_rows(mailing(preset)), reasons=2)


def test_verify_compares_decisions():
    model, rows = deciding(Decisions(None, LENDING, AMOUNTS))
    assert verify(model, "sqlite", rows).rows_that_differ == 0
