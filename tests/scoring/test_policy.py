"""Rules, grades and calibration, from the settings to every engine."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from bmaforest import InputError, load
from bmaforest.scoring.batch import Options, score_file
from bmaforest.settings.shortlist import ShortlistSettings
from export.everywhere import ENGINES, assert_same_scores
from made_up import applicants, trained

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")


def book(rows=1500, seed=0):
    frame, random = applicants(rows, seed).round(3), np.random.default_rng([seed, 3])
    channel = random.choice(["Branch", "Staff", "Web", None], rows, p=[0.5, 0.05, 0.42, 0.03])
    return frame.assign(channel=channel)


def rule(name, when, action="decline", **more):
    return {"name": name, "when": when, "action": action, **more}


def card(rules, frame=None, decisions=(), **settings):
    usual = {"preset": "scorecard", "event_is": "unwanted", "drop": ["channel", "sex"]}
    decisions = {"rules": rules, **dict(decisions)}
    return trained(
        book() if frame is None else frame, decisions=decisions, **usual | settings
    ).model


RULES = [
    rule("Under 21", "YEARS < 21", code="K1", allow_protected=["years"]),
    rule("Staff", "channel = ' staff'", "accept"),
    rule("Odd", "_WARN_ <> ''", "refer"),
    rule("It's D", "GRADE = 'D' AND income < 20000"),
    rule("Band", "SCORECARD_POINTS BETWEEN 495 AND 505 OR P_y1 < 0.002", "refer"),
]
PROFIT = {"true_negative": 100, "false_negative": -400}


@pytest.fixture(scope="module")
def model():
    decisions, grades = {"pass_points": 500, "profit": PROFIT}, {"up_to": [0.05, 0.2, 0.6]}
    return card(RULES, None, decisions, grades=grades, protected=["years"])


@pytest.fixture(scope="module")
def rows():
    frame = book(400, 1).drop(columns="y")
    return frame.assign(job=frame["job"].mask(frame.index % 29 == 0, "Chef"))


def test_the_first_rule_that_is_not_false_decides(model, rows):
    scores = model.score(rows)
    points, p = scores["SCORECARD_POINTS"], scores["P_y1"]
    grade = pd.cut(p, [0, 0.05, 0.2, 0.6, 1], labels=list("ABCD")).astype(str)
    steps = [
        (rows["years"] < 21, "Under 21", "decline"),
        (rows["channel"].isna(), "Staff", "refer"),
        (rows["channel"] == "Staff", "Staff", "accept"),
        (scores["_WARN_"] != "", "Odd", "refer"),
        ((grade == "D") & (rows["income"] < 20000), "It's D", "decline"),
        (points.between(495, 505) | (p < 0.002), "Band", "refer"),
        (points < 500, "", "decline"),
        (points >= 500, "", "accept"),
    ]
    conditions, names, actions = zip(*steps, strict=True)
    assert len(set(np.select(conditions, range(8)))) == 8
    assert scores["GRADE"].tolist() == grade.tolist()
    assert scores["RULE"].fillna("").tolist() == np.select(conditions, names, "").tolist()
    assert scores["ACTION"].tolist() == np.select(conditions, actions, "").tolist()
    decision = scores["ACTION"].map({"decline": "1", "accept": "0", "refer": ""})
    assert scores["EM_DECISION"].fillna("").tolist() == decision.tolist()
    earned = np.select([decision == "0", decision == "1"], [100 - 500 * p, 0], np.nan)
    np.testing.assert_allclose(scores["EM_PROFIT"], earned)


def test_a_declining_rule_is_the_first_reason(model, rows):
    scores, own = model.score(rows, reasons=2), card([], protected=["years"]).score(rows, reasons=2)
    is_rule = (scores["ACTION"] == "decline") & scores["RULE"].notna()
    by_rule = scores[is_rule]
    assert by_rule["REASON_1"].equals(by_rule["RULE"])
    assert by_rule["REASON_1_CONTRIBUTION"].isna().all()
    assert by_rule["REASON_1_CODE"].fillna("").tolist() == [
        "K1" if name == "Under 21" else "" for name in by_rule["RULE"]
    ]
    assert by_rule["REASON_2"].equals(own["REASON_1"][is_rule])
    assert scores["REASON_2"][~is_rule].equals(own["REASON_2"][~is_rule])
    assert not {"GRADE", "ACTION", "RULE", "REASON_1_CODE"} & set(own)


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_applies_the_policy(model, rows, engine):
    assert_same_scores(engine, model, rows[:150], reasons=2)


def test_the_policy_survives_the_file_and_is_in_the_fingerprint(model, rows, tmp_path):
    model.save(tmp_path / "model.bmaf")
    again = load(tmp_path / "model.bmaf")
    pd.testing.assert_frame_equal(again.score(rows, reasons=1), model.score(rows, reasons=1))
    assert again.fingerprint == model.fingerprint
    written = ("income < 9000", "INCOME<9000.0", "income < 9001")
    first, respelt, other = (card([rule("Low", it)]).fingerprint for it in written)
    assert first == respelt != other


def test_a_short_list_takes_only_accepted_rows(model, rows, tmp_path):
    rows.to_csv(tmp_path / "new.csv", index=False)
    best = Options(shortlist=ShortlistSettings(best=1000, lowest=True))
    score_file(model, tmp_path / "new.csv", tmp_path / "out.csv", best)
    scores = pd.read_csv(tmp_path / "out.csv")
    expected = (scores["ACTION"] == "accept") & (scores["EM_PROFIT"] > 0)
    assert scores["_SELECTED_"].astype(bool).tolist() == expected.tolist()


@pytest.mark.parametrize(("event_is", "if_accepted"), [("unwanted", "0"), ("wanted", "1")])
def test_rules_alone_accept_the_rest_on_the_favourable_side(rows, event_is, if_accepted):
    rules = [rule("Low", "income < 15000"), rule("Clean", "_WARN_ IS NOT NULL", "refer")]
    scores = card(rules, event_is=event_is).score(rows)
    expected = np.select(
        [rows["income"] < 15000, rows["job"] == "Chef"], ["decline", "refer"], "accept"
    )
    assert scores["ACTION"].tolist() == expected.tolist()
    assert ((scores["EM_DECISION"] == if_accepted) == (expected == "accept")).all()


def test_a_column_called_grade_is_told_from_the_score(rows):
    frame = book().rename(columns={"channel": "grade"})
    rules = [rule("Theirs", "coalesce(grade, '') = 'Web'"), rule("Ours", "GRADE = 'B'")]
    made = card(rules, frame, drop=["grade"], grades={"up_to": [0.3]})
    scores = made.score(rows.rename(columns={"channel": "grade"}))
    expected = np.select([rows["channel"] == "Web", scores["P_y1"] > 0.3], ["Theirs", "Ours"], "")
    assert scores["RULE"].fillna("").tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("when", "settings", "cause"),
    [
        ("incme < 5", {}, "rule 'R'.*no column 'incme'. Did you mean 'income'"),
        ("job + 1 > 2", {}, "text, where a number is needed"),
        ("y = 1", {}, "'y' tells the outcome"),
        ("years < 18", {"protected": ["Years"]}, r'protected.*allow_protected = \["years"\]'),
        ("GRADE = 'A'", {}, r"needs \[grades\]"),
        ("GRADE = 'Z'", {"grades": {"count": 3}}, "no grade 'Z'"),
        ("SCORECARD_POINTS < 5", {"preset": "compact"}, "needs a scorecard"),
        ("1 < 2", {}, "names no column"),
        ("income < 5", {"event_is": None}, "--event-is"),
    ],
)
def test_a_mistake_in_a_rule_is_refused(when, settings, cause):
    with pytest.raises(InputError, match=cause):
        card([rule("R", when)], **settings)


@pytest.mark.parametrize("preset", ["scorecard", "compact", "paper"])
def test_the_mean_probability_is_met_and_the_ranking_stays(preset):
    frame = book(800).drop(columns="channel").assign(w=lambda it: 1 + it.index % 3)
    settings = {"preset": preset, "test_share": 0, "weight": "w"}
    settings |= {"weighting": "equal"} if preset == "paper" else {}
    plain = trained(frame, **settings).model.score(frame)
    run = trained(frame, calibration={"mean_probability": 0.04}, **settings)
    scores = run.model.score(frame)
    assert np.average(scores["P_y1"], weights=frame["w"]) == pytest.approx(0.04, abs=1e-12)
    assert np.ptp(logit(scores["P_y1"]) - logit(plain["P_y1"])) < 1e-9
    assert scores.filter(like="SC").equals(plain.filter(like="SC"))
    np.testing.assert_allclose(run.scoring.predictions[run.fit.weighting][:, 1], scores["P_y1"])
    assert run.model.training_scores.mean == pytest.approx(0.04, abs=1e-9)


def test_under_a_prior_the_mean_is_the_populations():
    frame = book(800)
    model = card([], frame, prior=0.05, test_share=0, calibration={"mean_probability": 0.04})
    weight = np.where(frame["y"] == 1, 0.05 / frame["y"].mean(), 0.95 / (1 - frame["y"].mean()))
    assert np.average(model.score(frame)["P_y1"], weights=weight) == pytest.approx(0.04, abs=1e-12)


@pytest.mark.parametrize("count", [2, 8, 20])
def test_found_grades_rise_and_none_is_thin_or_crowded(count):
    frame = book()
    model = card([], frame, test_share=0, grades={"count": count})
    by_grade = model.score(frame).groupby("GRADE")["P_y1"]
    assert len(by_grade) == count
    assert by_grade.mean().is_monotonic_increasing
    assert (by_grade.size() / len(frame) * count).between(0.2, 2).all()
    assert all(len(f"{bound:.9g}".lstrip("0.")) <= 3 for bound in model.grades.up_to)
