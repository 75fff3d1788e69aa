import pytest

from bmaforest.monitoring.page import render_page
from bmaforest.monitoring.summary import summarise
from made_up import table, trained
from monitoring.stumps import watched

ROWS = table(rows=800)
LATER = table(rows=500, seed=1).assign(income=lambda rows: rows["income"] * 0.6)


@pytest.fixture(scope="module")
def model():
    settings = {"scorecard": {"pairs": 1}, "decisions": {"cutoff": 0.3}}
    return trained(ROWS, preset="scorecard", test_share=0, **settings).model


def test_each_characteristic_moves_the_mean_score_by_the_change_in_its_mean_points(model):
    before, now = (model.score(rows).filter(regex="^SC").mean() for rows in (ROWS, LATER))
    same, later = summarise(watched(model, {"same": ROWS, "later": LATER}))["periods"]
    assert same["points"]["shifts"] == pytest.approx(dict.fromkeys(later["points"]["shifts"], 0))

    points, moved = later["points"], now - before
    assert points["mean"] == pytest.approx(now["SCORECARD_POINTS"])
    assert points["shift"] == pytest.approx(moved.pop("SCORECARD_POINTS"))
    assert {f"SCR_{name}": shift for name, shift in points["shifts"].items()} == pytest.approx(
        moved.to_dict()
    )
    for name, attributes in points["attributes"].items():
        assert sum(row["shift"] for row in attributes) == pytest.approx(points["shifts"][name])
    assert min(points["shifts"], key=points["shifts"].get) == "income"

    page = render_page(watched(model, {"later": LATER}))
    assert f"income: −{-moved['SCR_income']:.2f} points in later" in page


def test_the_share_flagged_is_that_of_the_scores(model):
    (period,) = summarise(watched(model, {"later": LATER}))["periods"]
    assert period["flagged_share"] == pytest.approx(
        (model.score(LATER)["EM_DECISION"] == "1").mean()
    )


def test_a_flood_into_the_worst_row_is_a_loss_and_each_alarm_has_its_cost(model):
    flooded = ROWS.assign(income=ROWS["income"].where(ROWS.index % 2 == 0, ROWS["income"].min()))
    tables = {f"P{at}": flooded if at == 2 else ROWS for at in range(1, 16)}
    periods = summarise(monitoring := watched(model, tables))["periods"]
    worst = min(periods[1]["points"]["attributes"]["income"], key=lambda row: row["points"])
    assert worst["share"] > worst["training_share"]
    assert worst["shift"] < 0

    lost = (
        model.score(flooded).filter(regex="^SCR_.*income").sum(axis=1)
        - model.score(ROWS).filter(regex="^SCR_.*income").sum(axis=1)
    ).mean()
    (alarm,) = (one for one in periods[1]["findings"] if one["check"] == "input")
    assert alarm["points"] == pytest.approx(lost)
    assert f"moved the mean score by −{-lost:.1f} points" in render_page(monitoring)


def test_the_opening_leaves_out_what_never_changed(model):
    steady = ROWS.assign(job="Sales")
    tables = {"Q1": steady, "Q2": steady.assign(income=steady["income"] * 0.6)}
    (opening,) = summarise(watched(model, tables))["moved"]
    assert opening.startswith("From Q1 to Q2 the mean score moved by −")
    assert "most through income" in opening
