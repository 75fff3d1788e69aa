"""Derived columns, exclusions, rules and grades, period by period."""

import pandas as pd
import pytest
from scipy.stats import beta

from bmaforest.monitoring.page import render_page
from bmaforest.monitoring.summary import summarise
from made_up import table, trained
from monitoring.stumps import watched

SETTINGS = {
    "derived": {"burden": "1000 * debt / income"},
    "exclusions": {"Very old": "age > 75"},
    "grades": {"names": ["A", "B", "C"], "up_to": [0.1, 0.5]},
    "decisions": {
        "cutoff": 0.5,
        "rules": [
            {"name": "Young", "when": "age < 21", "action": "decline"},
            {"name": "Burden", "when": "burden > 3", "action": "refer"},
        ],
    },
}
MAY = table(rows=900, seed=1).assign(key=range(900))
JUNE = MAY.assign(income=MAY["income"] * 0.7, key=MAY["key"].astype(str))[::-1][:800]


@pytest.fixture(scope="module")
def model():
    return trained(table(rows=1500), preset="scorecard", event_is="unwanted", **SETTINGS).model


@pytest.fixture(scope="module")
def monitoring(model):
    return watched(model, {"May": MAY, "June": JUNE.drop(columns="y")}, id=["key"])


def scored(model, rows):
    kept = rows[rows["age"] <= 75]
    return model.score(kept).assign(y=kept["y"], key=kept["key"].astype(int))


def test_exclusions_leave_rows_out_and_a_derived_input_is_watched(monitoring):
    summary = summarise(monitoring)
    rows = int((MAY["age"] > 75).sum() + (JUNE["age"] > 75).sum())
    assert summary["exclusions"] == [{"name": "Very old", "rows": rows}]
    assert sum(period["rows"] for period in summary["periods"]) == 1700 - rows
    may, june = (period["psi"]["burden"] for period in summary["periods"])
    assert may < 0.05 < 0.2 < june


def test_actions_and_rules_are_those_of_the_scores(model, monitoring):
    may, scores = summarise(monitoring)["periods"][0], scored(model, MAY)
    for key, column in (("actions", "ACTION"), ("rules", "RULE")):
        assert len(may[key]) == scores[column].nunique()
        for one in may[key]:
            own = scores[column] == one["name"]
            expected = own.mean(), scores["y"][own].mean()
            assert (one["share"], one["observed"]) == pytest.approx(expected)
    assert may["flagged_share"] == pytest.approx((scores["ACTION"] == "decline").mean())


def test_grades_have_the_jeffreys_test_once_outcomes_are_known(model, monitoring):
    may, june = summarise(monitoring)["periods"]
    for one, (name, own) in zip(may["grades"], scored(model, MAY).groupby("GRADE"), strict=True):
        rows, events = len(own), own["y"].sum()
        p_value = beta.cdf(own["P_y1"].mean(), events + 0.5, rows - events + 0.5)
        assert (one["grade"], one["rows"], one["events"]) == (name, rows, events)
        assert one["jeffreys_p"] == pytest.approx(p_value)
    assert [one["jeffreys_p"] for one in june["grades"]] == [None] * 3
    assert sum(one["share"] for one in june["grades"]) == pytest.approx(1)


def test_accounts_are_followed_between_grades_however_their_ids_are_stored(model, monitoring):
    both = scored(model, MAY).merge(scored(model, JUNE), on="key")
    (moves,) = summarise(monitoring)["migration"]
    expected = pd.crosstab(both["GRADE_x"], both["GRADE_y"]).to_numpy().tolist()
    assert (moves["before"], moves["after"], moves["migration"]["counts"]) == (
        "May",
        "June",
        expected,
    )
    assert "Migration from May to June" in render_page(monitoring)


def test_a_broken_column_that_only_a_rule_reads_is_a_breach():
    rules = [{"name": "Fraud", "when": "flags > 2", "action": "decline"}]
    rows = table().assign(flags=lambda rows: rows.index % 4)
    settings = {"drop": ["flags"], "event_is": "unwanted", "decisions": {"rules": rules}}
    model = trained(rows, preset="scorecard", **settings).model
    sound, broken = watched(model, {"1": rows, "2": rows.assign(flags=None)}).periods
    assert (sound.status, broken.status) == ("ok", "breach")
    assert broken.alarms[0].text.startswith("flags is empty in all 600 rows")
