from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmaforest import BMAForestClassifier, InputError, load
from bmaforest.model.cutoff_and_profit import Decisions
from bmaforest.settings.decisions import formula
from evaluated import summary_of
from made_up import donors, table, trained

SMALL = {"preset": "compact", "trees": 4}
LENDING = {"true_negative": "0.1 * loan", "false_negative": "-0.6*LOAN - 50"}
GIFTS = {"true_positive": "gift - 2", "false_positive": -2}


def loans(rows=600, seed=0):
    return table(rows=rows, seed=seed).assign(loan=np.resize([100, 400, 9000], rows))


@cache
def mailing():
    return trained(donors(), **SMALL, drop=["gift"], decisions={"predict": "gift", "profit": GIFTS})


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("LOAN", (0, 1, "LOAN")),
        ("-LOAN", (0, -1, "LOAN")),
        (" -.6 * Loan amount - 50 ", (-50, -0.6, "Loan amount")),
        ("2*year-2 + 1.5", (1.5, 2, "year-2")),
        ("-12.5", (-12.5, 0, None)),
    ],
)
def test_formulas_are_read_as_written(text, parts):
    assert formula(text) == parts


@given(
    st.integers(1, 10**6), st.integers(0, 10**6), st.from_regex(r"[A-Z_]\w{0,8}", fullmatch=True)
)
def test_any_formula_comes_back(factor, fixed, name):
    assert formula(f"-{factor / 100} * {name} - {fixed}") == (-fixed, -factor / 100, name)


def test_a_cutoff_flags_rows_at_or_above_it_and_adds_two_columns():
    frame = table()
    plain = trained(frame, **SMALL, report={"profit": {"true_positive": 5, "false_positive": -1}})
    scores = plain.model.score(frame)
    cutoff = scores["P_y1"][0]
    decided = trained(frame, **SMALL, decisions={"cutoff": cutoff}).model.score(frame)
    assert list(decided) == [*scores, "D_y", "EM_DECISION"]
    assert decided["D_y"].tolist() == np.where(scores["P_y1"] >= cutoff, "1", "0").tolist()
    assert decided["EM_DECISION"].equals(decided["D_y"])


@pytest.mark.parametrize("values", [SMALL, {"preset": "accurate", "trees": 64}])
def test_a_share_holds_on_fresh_rows(values):
    model = trained(table(rows=3000), **values, decisions={"flagged_share": 0.1}).model
    flagged = model.score(table(rows=20_000, seed=1))["D_y"] == "1"
    assert flagged.mean() == pytest.approx(0.1, abs=0.02)


def test_a_share_is_of_the_population_under_a_prior():
    model = trained(table(rows=3000), **SMALL, prior=0.05, decisions={"flagged_share": 0.1}).model
    fresh = table(rows=20_000, seed=1)
    by_class = (model.score(fresh)["D_y"] == "1").groupby(fresh["y"]).mean()
    assert by_class @ [0.95, 0.05] == pytest.approx(0.1, abs=0.02)


def test_a_card_passes_exactly_the_rows_with_enough_points():
    frame = table()
    total = int(trained(frame, preset="scorecard").model.score(frame)["SCORECARD_POINTS"][0])
    scores = trained(frame, preset="scorecard", decisions={"pass_points": total}).model.score(frame)
    assert ((scores["D_y"] == "0") == (scores["SCORECARD_POINTS"] >= total)).all()


@pytest.mark.parametrize("drop", [[], ["loan"]])
def test_profit_by_a_column_is_the_larger_expectation(drop, tmp_path):
    frame = loans()
    trained(frame, **SMALL, drop=drop, decisions={"profit": LENDING}).model.save(tmp_path / "m")
    model = load(tmp_path / "m")
    scores = model.score(frame)
    risk, loan = scores["P_y1"], frame["loan"]
    if_lent = (1 - risk) * 0.1 * loan + risk * (-0.6 * loan - 50)
    assert ((scores["D_y"] == "1") == (if_lent <= 0)).all()
    np.testing.assert_allclose(scores["EP_y"], if_lent.clip(lower=0), atol=1e-9)
    assert scores["EM_PROFIT"].equals(scores["EP_y"])

    unknown = model.score(frame.assign(loan=np.nan), accept=["loan"])
    assert unknown["EP_y"].isna().all()
    risk = unknown["P_y1"]
    assert ((unknown["D_y"] == "1") == ((1 - risk) * 40 <= risk * 290)).all()
    with pytest.raises(InputError, match="lacks 'loan'"):
        model.score(frame.drop(columns="loan"))


def test_a_predicted_gift_earns_more_than_a_flat_one_where_likely_donors_give_less(tmp_path):
    mailing().model.save(tmp_path / "m")
    model, fresh = load(tmp_path / "m"), donors(20_000, seed=1)
    mean_gift = float(donors()["gift"].mean())
    flat = {"true_positive": mean_gift - 2, "false_positive": -2}
    plain = trained(donors(), **SMALL, drop=["gift"], decisions={"profit": flat}).model
    ours, theirs = (one.score(fresh.drop(columns=["gift", "y"])) for one in (model, plain))
    net = fresh["gift"].fillna(0) - 2
    assert net[ours["D_y"] == "1"].sum() > max(net[theirs["D_y"] == "1"].sum(), net.sum(), 0)
    gift, gave = model.amount_forest.predict(model.encoder(fresh).x)[:, 0], fresh["y"] == 1
    np.testing.assert_allclose(ours["EP_y"], (ours["P_y1"] * gift - 2).clip(lower=0), atol=1e-9)
    assert np.corrcoef(gift[gave], fresh["gift"][gave])[0, 1] > 0.7
    assert model.fingerprint == mailing().model.fingerprint
    assert "gift" not in model.feature_names_in_


def test_the_second_model_learns_nothing_from_the_test_rows():
    frame = donors()
    frame.loc[mailing().intake.frame.index[mailing().intake.is_test], "gift"] *= 100
    again = trained(frame, **SMALL, drop=["gift"], decisions={"predict": "gift", "profit": GIFTS})
    assert again.model.fingerprint == mailing().model.fingerprint


def test_realised_profit_is_counted_on_the_test_rows_beside_having_no_model():
    run = mailing()
    rows = run.intake.frame[run.intake.is_test]
    net, mailed = rows["gift"].fillna(0) - 2, run.model.score(rows)["D_y"] == "1"
    found = summary_of(run)["decisions"]
    realised = {policy["name"]: policy["realised"] for policy in found["policies"]}
    expected = {"model": (net * mailed).mean(), "flag everyone": net.mean(), "flag no one": 0}
    assert realised == pytest.approx(expected)
    assert found["gain"][0] == pytest.approx(expected["model"] - max(net.mean(), 0))
    assert (found["flagged_share"], found["missing_amounts"]) == (pytest.approx(mailed.mean()), 0)


@pytest.mark.parametrize(
    ("task", "decisions", "message"),
    [
        ("multiclass", {"cutoff": 0.5}, "two classes, and 'y' has 3"),
        ("binary", {"cutoff": 0.5, "flagged_share": 0.1}, "only one of"),
        ("binary", {"pass_points": 500}, "pass_points needs a scorecard"),
        ("binary", {"profit": {"true_positive": "incme"}}, "Did you mean 'income'"),
        ("binary", {"profit": {"true_positive": "income * 2"}}, "write a number, or one column"),
        ("binary", {"profit": {"true_positive": "job"}}, "'job'"),
        ("binary", {"profit": {"true_positive": "y"}}, "which is the target"),
        ("binary", {"profit": {"true_positive": 5, "false_positive": 1}}, "costs as negative"),
        ("binary", {"predict": "age", "cutoff": 0.5}, "no profit uses it"),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused_before_training(
    task, decisions, message, monkeypatch
):
    monkeypatch.delattr("bmaforest.training.pipeline.local_runner")
    with pytest.raises(InputError, match=message):
        trained(table(task), decisions=decisions)


def test_an_estimator_stores_its_decisions():
    frame, settings = loans(), {"decisions": {"profit": LENDING}}
    forest = BMAForestClassifier("compact", 4, random_state=0, settings=settings)
    forest.fit(frame.drop(columns="y"), frame["y"])
    expected = trained(frame, **SMALL, test_share=0, **settings).model.score(frame)
    pd.testing.assert_frame_equal(forest.model_.score(frame), expected)


def test_a_file_with_no_rule_in_its_decisions_is_refused(tmp_path):
    replace(mailing().model, decisions=Decisions(None)).save(tmp_path / "m")
    with pytest.raises(InputError, match="its decisions are wrong"):
        load(tmp_path / "m")
