import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cards
from bmaforest.model.card import Scaling
from bmaforest.model.card_forest import card_forest
from export.databases import TRANSLATED, run_sql
from export.engines import LANGUAGES, assert_same_scores, skip_without, to_sas, to_sql
from export.generated import assembled, hard_rows, reason_tables


def card_model(card=cards.CARD, prior_factors=()):
    x = cards.encoded_rows()
    forest = card_forest(card, cards.SCHEMA, x, np.ones(len(x)), prior_factors)
    forest = replace(forest, link=replace(forest.link, prior_factors=prior_factors))
    return replace(assembled(cards.SCHEMA, forest), card=card)


@pytest.mark.parametrize("language", [*LANGUAGES, *TRANSLATED])
def test_code_gives_the_points_and_reasons_of_a_card(language):
    skip_without(language)
    model = card_model(prior_factors=(1.2, 0.3))

    @settings(max_examples=2 if language in TRANSLATED else 8)
    @given(reason_tables(model, [12.0, 25.0]), st.integers(1, 4))
    def check(table, reasons):
        assert_same_scores(language, replace(model, reasons=table), hard_rows(model), reasons)

    check()


def test_one_applicant_by_hand():
    row = {"age": [30.0], "arrears": [-7.0], "job": ["pilot"], "grade": ["D"]}
    [found] = run_sql("sqlite", to_sql(card_model(), "sqlite", "loans"), pd.DataFrame(row)).iloc
    points = {"age": 105, "arrears": 125, "job": 112, "grade": 95, "age_x_job": 111}
    assert {name: found[f"SCR_{name}"] for name in points} == points
    assert (found["SCORECARD_POINTS"], found["_WARN_"]) == (548, "U")
    assert found["P_bad1"] == pytest.approx(1 / (1 + 50 * 2 ** ((548 - 600) / 20)), abs=1e-12)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_class_at_even_odds_is_the_models_own(language):
    model = card_model(replace(cards.CARD, scaling=Scaling(648, 32, 20)))
    row = {"age": [30.0], "unused": [0.0], "arrears": [-7.0], "job": ["Poet"], "grade": ["B"]}
    assert model.score(pd.DataFrame(row))["P_bad1"][0] == pytest.approx(0.5)
    assert_same_scores(language, model, pd.DataFrame(row))


def test_the_code_reads_like_the_card():
    sql, sas = to_sql(card_model(), "duckdb", "loans"), to_sas(card_model(), "loans")
    assert "WHEN code_arrears = -7 THEN 125  -- -7" in sql
    assert re.search(r"when \(_m_x_job in \('\[Clerk\]', '\[Sales\]'\)\) SCR_job = 98;", sas)
    for code in (sql, sas):
        assert "Tree" not in code
        labels = [row.label for one in cards.CARD.characteristics for row in one.attributes]
        spelt = [label.replace("≤", "<=") for label in labels] if code is sas else labels
        assert all(label in code for label in spelt)
    assert sas.isascii()
