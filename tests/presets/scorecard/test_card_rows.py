"""Which values share a row, how the rows are labelled, and which way their points run."""

import numpy as np
import pandas as pd
import pytest

import bmaforest
from bmaforest import BMAForestClassifier, DataWarning, InputError
from loan_book import fitted, loan_book, points_by_label

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
X, Y = loan_book(3000)
CODES = {"special_codes": [-7, -9]}


def points_for(model, column, *values):
    rows = X.head(len(values)).assign(**{column: pd.Series(values, dtype=object)})
    return model.model_.score(rows)[f"SCR_{column}"].tolist()


def characteristic(model, name):
    return next(one for one in model.details_.card.characteristics if one.name == name)


def test_a_wanted_event_gets_the_card_of_its_opposite(tmp_path):
    columns = {"arrears": CODES | {"best_codes": [-7]}}
    bad = fitted(X, Y, columns)
    settings = {"event": "1", "event_is": "wanted", "columns": columns}
    good = BMAForestClassifier("scorecard", random_state=0, n_jobs=1, settings=settings)
    good.fit(X, 1 - Y).save(tmp_path / "good.bmaf")
    assert points_by_label(good) == points_by_label(bad)
    theirs = bad.model_.score(X, reasons=1)
    ours = bmaforest.load(tmp_path / "good.bmaf").score(X, reasons=1)
    np.testing.assert_allclose(ours["EM_EVENTPROBABILITY"], 1 - theirs["EM_EVENTPROBABILITY"])
    assert ours["REASON_1"].equals(theirs["REASON_1"])
    woe = [[row.woe for row in characteristic(it, "age").attributes] for it in (good, bad)]
    np.testing.assert_allclose(*woe)


def test_whole_numbers_are_named_as_people_write_them():
    x = X.assign(count=X["age"] // 12 - 1)
    labels = points_by_label(fitted(x, Y, {"count": {"cuts": [0, 1, 3]}}))["count"]
    assert [label.split(", or")[0] for label in labels] == ["≤ 0", "1", "2 to 3", "≥ 4"]


def test_a_level_cannot_be_taken_for_missing_or_for_two_levels():
    job = X["job"].replace({"Clerk": "missing", "Nurse": "Nurse, Teacher", "Driver": None})
    groups = [["missing"], ["Nurse, Teacher"], ["Sales", "Teacher"]]
    assert set(
        points_by_label(fitted(X.assign(job=job), Y, {"job": {"groups": groups}}))["job"]
    ) == {
        'the level "missing"',
        '"Nurse, Teacher"',
        "Sales, Teacher",
        "missing, or any other level",
    }


def test_rare_and_unseen_levels_share_a_labelled_row():
    addresses = pd.Series([f"person{at}@example.org" for at in range(len(X))])
    job = X["job"].mask(X.index % 20 == 0, addresses).mask(X.index % 20 == 1)
    model = fitted(X.assign(job=job), Y, {"job": {"in_card": True, "groups": [["(rare levels)"]]}})
    rows = points_by_label(model)["job"]
    expected = [rows["any other level"], rows["any other level"], rows["missing"]]
    assert points_for(model, "job", "person0@example.org", "Pilot", None) == expected
    assert "example.org" not in repr(model.model_.schema)


def test_a_grouped_level_that_training_lacks_has_its_groups_points():
    with pytest.warns(DataWarning, match="No training row of 'job' has 'Farmer'"):
        model = fitted(X, Y, {"job": {"groups": [["Sales", "Farmer"]]}})
    farmer, sales, nurse = points_for(model, "job", "farmer", "Sales", "Nurse")
    assert farmer == sales < nurse


@pytest.mark.parametrize("preset", ["scorecard", "compact"])
def test_a_word_is_a_special_code_as_a_number_is(preset, tmp_path):
    worded = X.assign(arrears=X["arrears"].astype(object).replace({-9: "No file"}))

    def model(x, code):
        settings = {"event": "1", "columns": {"arrears": {"special_codes": [-7, code]}}}
        return BMAForestClassifier(preset, random_state=0, n_jobs=1, settings=settings).fit(x, Y)

    (with_word := model(worded, "no FILE")).save(tmp_path / "model.bmaf")
    scores = bmaforest.load(tmp_path / "model.bmaf").score(worded)["EM_EVENTPROBABILITY"]
    np.testing.assert_allclose(scores, model(X, -9).predict_proba(X)[:, 1])
    if preset == "scorecard":
        assert "code no FILE" in points_by_label(with_word)["arrears"]


def test_all_stray_words_are_listed():
    income = X["income"].astype(object)
    income[[5, 50, 500]] = ["New", "Closed", "Refused"]
    with pytest.raises(InputError, match=r"'New'.*'Closed', 'Refused'.*special_codes"):
        fitted(X.assign(income=income), Y)


@pytest.mark.parametrize("cuts", [None, [0.2, 0.5]])
def test_missing_values_share_the_row_of_a_value(cuts):
    model = fitted(X, Y, {"debt": {"missing_with": 0.7, "cuts": cuts}})
    missing, high, low = points_for(model, "debt", None, 0.7, 0.1)
    assert missing == high < low
    row = characteristic(model, "debt").attributes[-1]
    assert row.label.endswith(", or missing")
    assert row.rows == (~(X["debt"] <= row.bins[0].range.above)).sum()


@pytest.mark.parametrize(
    ("setting", "together"),
    [
        ({"codes_with": {"-9": 5}}, [-9, 5]),
        ({"codes_with": {"-9": -7}}, [-9, -7]),
        ({"codes_with": {"-9": -7, "-7": -9}, "missing_with": -9}, [-9, -7, None]),
        ({"codes_with": {"-9": -7, "-7": 50}}, [-9, -7, 50]),
    ],
)
def test_codes_share_a_row(setting, together):
    model = fitted(X, Y, {"arrears": CODES | {"cuts": [20]} | setting})
    assert len(set(points_for(model, "arrears", *together))) == 1
    assert len(characteristic(model, "arrears").attributes) == 5 - len(list(filter(None, together)))


def with_gaps(rows, events, seed=0):
    """`income` is missing in some rows of the book, of which so many are events."""
    random = np.random.default_rng(seed)
    gaps = [
        random.choice(np.flatnonzero(y == Y), n, False)
        for y, n in enumerate((rows - events, events))
    ]
    return X.assign(income=X["income"].mask(X.index.isin(np.concatenate(gaps))))


def test_a_thin_row_is_neutral_unless_that_is_turned_off():
    x = with_gaps(40, 1)
    income = characteristic(fitted(x, Y), "income")
    assert income.attributes[-1].is_neutral
    assert income.points[-1] == pytest.approx(income.mean_points, abs=0.6)
    income = characteristic(fitted(x, Y, thin_rows="fitted"), "income")
    assert income.points[-1] > income.mean_points + 15


def test_strong_evidence_frees_a_thin_row_but_does_not_make_it_the_best():
    *ranges, missing = characteristic(fitted(with_gaps(40, 32), Y), "income").points
    assert missing < min(ranges)
    income = characteristic(fitted(with_gaps(90, 0), Y, {"income": {"cuts": [3e4, 7e4]}}), "income")
    assert income.mean_points + 10 < income.points[-1] <= income.points[:-1].max()


def test_more_than_about_eight_ranges_must_clearly_pay():
    random = np.random.default_rng(0)
    x = pd.DataFrame({"size": random.normal(size=6000)})
    noise = random.logistic(size=len(x))
    assert fitted(x, (noise < x["size"] - 1).astype(int)).details_.card.row_count == 8
    assert fitted(x, (noise < 3 * np.sin(5 * x["size"])).astype(int)).details_.card.row_count > 12


def override(**given):
    return {"column": "debt", "points": 10, "reason": "Committee"} | given


def test_an_override_changes_one_row_and_is_on_record(tmp_path):
    plain = fitted(X, Y)
    overrides = [override(value=0.05), override(missing=True, points="neutral")]
    overrides += [override(column="JOB", value="nurse", points="worst", reason="Policy")]
    model = fitted(X, Y, overrides=overrides)
    before, after = points_by_label(plain), points_by_label(model)
    changed = {
        row: after[name][row]
        for name in after
        for row, _ in after[name].items() - before[name].items()
    }
    debt = characteristic(plain, "debt")
    nurse = next(row for row in after["job"] if "Nurse" in row)
    assert changed == {
        debt.attributes[0].label: 10,
        "missing": round(debt.mean_points),
        nurse: min(before["job"].values()),
    }
    model.save(tmp_path / "model.bmaf")
    stored = bmaforest.load(tmp_path / "model.bmaf")
    row = next(one for one in stored.card.characteristics if one.name == "debt").attributes[0]
    assert (row.override.fitted_points, row.override.reason) == (debt.points[0], "Committee")
    scores = stored.score(X)
    odds = 50 * 2 ** ((scores["SCORECARD_POINTS"] - 600) / 20)
    np.testing.assert_allclose(scores["EM_EVENTPROBABILITY"], 1 / (1 + odds))
    assert model.figures_["cross_validated_loss"] > plain.figures_["cross_validated_loss"] + 0.01


@pytest.mark.parametrize(
    ("columns", "overrides", "message"),
    [
        ({"debt": {"missing_with": "high"}}, [], "missing_with names 'high'.*takes a number"),
        ({"job": {"missing_with": "Nurce"}}, [], "Did you mean 'Nurse'"),
        ({"arrears": {"codes_with": {"-9": 3}}}, [], "List it under special_codes"),
        ({"arrears": {"best_codes": [-7], "codes_with": {"-7": 3}}}, [], "needs its own row"),
        ({"debt": {"special_codes": ["N/A"]}}, [], "means a missing value"),
        ({}, [override(column="dept", value=1)], "Did you mean 'debt'"),
        ({}, [override(column="noise", value=1)], "in_card = true"),
        ({}, [override(value=0.001), override(value=0.002)], "twice"),
        ({}, [override()], "either value or missing"),
        ({}, [override(value=1, reason=" ")], "reason"),
    ],
)
def test_a_bad_edit_is_named(columns, overrides, message):
    with pytest.raises(InputError, match=message):
        fitted(X, Y, columns, overrides=overrides)
