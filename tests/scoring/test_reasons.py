from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cards
from bmaforest import InputError, Model, load
from bmaforest.model.contents import Origin
from bmaforest.settings import make_settings
from bmaforest.tables.dataset import Dataset
from bmaforest.training.reasons import reason_table
from made_up import table, trained

# 90 + 70 + 98 + 130 + 101 points, of a best 121 + 125 + 112 + 130 + 111.
YOUNG = {"age": 20, "arrears": 3, "job": "Clerk", "grade": "A"}
NO_FILE = {"age": 50, "arrears": -9, "job": "Nurse", "grade": None}
BEST = {"reasons": {"reference": "best"}}


def card_model(*layers):
    model = Model(cards.SCHEMA, cards.forest(), Origin("", "", 0, ""), card=cards.CARD)
    x = cards.encoded_rows()
    data = Dataset(cards.SCHEMA, x, np.zeros(len(x)), np.ones(len(x)))
    return replace(model, reasons=reason_table(model, data, make_settings(*layers)))


def reasons(model, row, parts=("", "_CONTRIBUTION")):
    scores = model.score(pd.DataFrame([row]), reasons=5).iloc[0]
    ranks = [rank for rank in range(1, 6) if pd.notna(scores[f"REASON_{rank}"])]
    return [tuple(scores[f"REASON_{rank}{part}"] for part in parts) for rank in ranks]


def test_points_lost_against_the_best_attribute_with_a_pairs_loss_halved():
    model = card_model(BEST)
    assert reasons(model, YOUNG) == [("arrears", 55), ("age", 31 + 5), ("job", 14 + 5)]
    scores = model.score(pd.DataFrame([YOUNG]), reasons=1)
    assert scores.filter(like="SCR_").iloc[0].tolist() == [90, 70, 98, 130, 101]
    assert scores["SCORECARD_POINTS"].item() == 489
    assert "REASON_1_CODE" not in scores


def test_the_default_reference_is_the_average_applicant():
    arrears = cards.CARD.points_of(cards.SCHEMA, cards.encoded_rows())[:, 1]
    assert reasons(card_model(), YOUNG)[0] == (
        "arrears",
        pytest.approx(arrears.mean() - 70, abs=0.05),
    )


def test_the_cutoff_reference_is_the_tenth_who_only_just_pass():
    points = pd.DataFrame(cards.CARD.points_of(cards.SCHEMA, cards.encoded_rows()))
    passing = points.sum(axis=1).loc[lambda total: total >= 520].sort_values()
    near = points.loc[passing[passing <= passing.iloc[49]].index]
    model = card_model({"reasons": {"reference": "cutoff", "cutoff_points": 520}})
    assert model.reason_table.reference_points == pytest.approx(near.mean().tolist(), abs=0.051)
    with pytest.raises(InputError, match="is 900, but the training rows score from"):
        card_model({"reasons": {"reference": "cutoff", "cutoff_points": 900}})


def test_inputs_with_one_code_share_a_reason():
    columns = {
        "AGE": {"reason_code": "02", "reason_text": "Stability"},
        "job": {"reason_code": "02"},
        "arrears": {"reason_code": 14},
    }
    found = reasons(card_model(BEST, {"columns": columns}), YOUNG, ("", "_CODE", "_CONTRIBUTION"))
    assert found == [("Stability", "02", 55), ("arrears", "14", 55)]


def test_no_credit_file_is_said_once_and_only_to_those_without_one(tmp_path):
    bins = [
        {"columns": ["arrears"], "values": [-9], "code": "NF", "text": "No credit file"},
        {"columns": ["arrears", "grade"], "missing": True, "code": "NF"},
        {"columns": ["arrears"], "up_to": 6, "text": "Recent arrears"},
        {"columns": ["job"], "values": ["clerk "], "text": "Clerical work"},
    ]
    model = card_model(BEST, {"reasons": {"bins": bins}})
    model.save(tmp_path / "card.bmaf")
    stored = load(tmp_path / "card.bmaf")
    assert stored.fingerprint == model.fingerprint != card_model(BEST).fingerprint
    assert reasons(stored, NO_FILE) == [("No credit file", 40 + 35), ("age", 4), ("job", 4)]
    assert reasons(stored, YOUNG) == [("Recent arrears", 55), ("age", 36), ("Clerical work", 19)]
    assert reasons(stored, YOUNG | {"arrears": 6.5})[0] == ("arrears", 55)


def test_a_forests_shared_reason_is_the_sum_of_its_inputs_contributions():
    frame, money = table(), {"reason_text": "Money"}
    gap = {"columns": ["debt"], "missing": True, "text": "Debt not stated"}
    wording = {"columns": {"income": money, "debt": money}, "reasons": {"bins": [gap]}}
    model = trained(frame, preset="compact", trees=4, **wording).model
    parts, is_gap = model.contributions(frame), frame["debt"].isna()
    expected = parts[["age", "job", "noise"]].assign(
        **{"Money": parts["income"] + parts["debt"].mask(is_gap, 0)},
        **{"Debt not stated": parts["debt"].where(is_gap, 0)},
    )
    expected = expected[expected.max(axis=1) > 1e-12]
    scores = model.score(frame, reasons=1).loc[expected.index]
    assert scores["REASON_1"].tolist() == expected.idxmax(axis=1).tolist()
    np.testing.assert_allclose(scores["REASON_1_CONTRIBUTION"], expected.max(axis=1))
    assert {"Money", "Debt not stated"} <= set(scores["REASON_1"])


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"columns": ["dept"], "missing": True}, "'dept', which is not an input. Did you mean"),
        ({"columns": ["job"], "values": ["Sails"]}, "no such common level .* Did you mean 'Sales'"),
        ({"columns": ["age"], "values": [-9]}, "no such common level or special code"),
        ({"columns": ["job"], "above": 1}, "which has levels"),
        ({"columns": ["age"], "above": 5, "up_to": 5}, "no value is above"),
        ({"columns": ["age"], "above": "2020-01-01"}, "use dates for a date"),
        ({"columns": ["age"]}, "say where it holds"),
        ({"columns": ["age"], "missing": True, "text": "Other"}, "'1' has two texts"),
        ({"columns": ["age"], "missing": True, "text": "Two\nlines"}, "on one line"),
    ],
)
def test_wording_that_cannot_be_meant_is_refused_before_training(rule, message, monkeypatch):
    monkeypatch.delattr("bmaforest.training.pipeline.local_runner")
    columns = {"income": {"reason_code": 1, "reason_text": "Income"}}
    with pytest.raises(InputError, match=message):
        trained(table(), columns=columns, reasons={"bins": [{"code": 1} | rule]})


def test_a_file_whose_reasons_point_nowhere_is_refused(tmp_path):
    model = card_model()
    damaged = replace(model.reasons, reasons=model.reasons.reasons[:1])
    replace(model, reasons=damaged).save(tmp_path / "card.bmaf")
    with pytest.raises(InputError, match="the reasons of 'arrears' are wrong"):
        load(tmp_path / "card.bmaf")
