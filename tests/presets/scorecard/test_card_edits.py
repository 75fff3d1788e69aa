"""What the modeller writes in the settings, and the file that a run writes for them."""

import tomllib
from datetime import date

import numpy as np
import pandas as pd
import pytest

from bmaforest import DataWarning, InputError
from bmaforest.reporting.methods import exhibits, method_files
from bmaforest.settings import make_settings
from bmaforest.tables.intake import take_in
from bmaforest.training.pipeline import train_here
from evaluated import evaluated
from loan_book import fitted, loan_book, points_by_label

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
X, Y = loan_book(2000)
GRADES = ["A", "B", "C", "D"]


def train(frame, values):
    settings = make_settings(values)
    return train_here("loans", take_in(frame, settings), settings)


def written(run):
    return tomllib.loads(method_files(evaluated(run))["scorecard.toml"].decode())


@pytest.fixture(scope="module")
def book():
    """Every kind of input, under names and levels that need quoting."""
    x, y = loan_book(3000)
    random = np.random.default_rng(1)
    leaning = y + random.normal(size=(4, len(y))) * 1.5
    x["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta((leaning[0] * 300).round(), "D")
    x["grade"] = pd.cut(leaning[1], [-9, -1, 0, 1, 9], labels=GRADES).astype(str)
    x['a "b".c\n# d'] = np.where(leaning[2] > 0, 'it\'s "so"\n[x]', "é \\ #")
    rare = np.char.add("town ", random.integers(400, size=len(y)).astype(str))
    x["town"] = np.where(leaning[3] > 1, rare, random.choice(["Ely", "Rye"], len(y)))
    x["channel"] = np.where((x["noise"] > 0) ^ (random.random(len(y)) < 0.3 + 0.4 * y), "a", "b")
    return x.assign(y=y)


@pytest.fixture(scope="module")
def first_run(book):
    columns = {
        "ARREARS": {"special_codes": [-7, -9], "best_codes": [-7], "reason_code": "38"},
        "grade": {"order": GRADES},
    }
    values = {"target": "y", "preset": "scorecard", "prior": 0.05, "seed": 3, "columns": columns}
    return train(book, values | {"keep": ["opened"], "scorecard": {"pairs": 2, "max_rows": 55}})


def test_the_written_file_gives_the_same_card_again(book, first_run):
    names = {one.name for one in first_run.fit.card.characteristics}
    assert {"opened", "grade", "town", 'a "b".c\n# d', "noise_x_channel"} <= names
    again = train(book, written(first_run))
    assert again.fit.card == first_run.fit.card
    assert again.model.fingerprint == first_run.model.fingerprint
    assert written(again) == written(first_run)


def test_edits_to_the_written_file_are_obeyed_and_refitted(book, first_run):
    values = written(first_run)
    columns = values["columns"]
    columns["income"]["cuts"] = [20_000, 33_333.5, 60_000]
    columns["opened"]["cuts"] = [date(2020, 6, 30)]
    columns["job"]["groups"] = [["clerk", "Nurse", "Teacher"], ["Sales"]]
    columns["age"]["in_card"] = False
    run = train(book, values)
    card = {one.name: one for one in run.fit.card.characteristics}
    labels = {name: [a.label.split(", or")[0] for a in card[name].attributes] for name in card}
    assert "age" not in card
    assert labels["income"] == [
        "≤ 20000",
        "> 20000 and ≤ 33333.5",
        "> 33333.5 and ≤ 60000",
        "> 60000",
    ]
    assert labels["opened"] == ["≤ 2020-06-30", "> 2020-06-30"]
    assert sorted(labels["job"]) == ["Clerk, Nurse, Teacher", "Driver", "Sales"]
    assert (np.diff(card["income"].points) > 5).all()


def test_the_report_says_why_each_input_is_in_or_out():
    frame = X.assign(y=Y, twin=np.arange(len(X)) % 2)
    columns = {"job": {"in_card": False}, "noise": {"in_card": True}}
    values = {"target": "y", "preset": "scorecard", "columns": columns}
    run = train(frame, values | {"scorecard": {"max_rows": 6}})
    (sheet,) = exhibits(run).sheets
    outcomes = {row[0]: row[1] for row in sheet.printed_rows()}
    assert outcomes["debt"] == "In the card"
    assert outcomes["noise"] == "Put in by the settings"
    assert outcomes["job"] == "Kept out by the settings"
    assert outcomes["arrears"] == "Adds too little for its rows"
    assert outcomes["twin"] == "Too little evidence"


def test_an_input_kept_out_has_no_say_in_the_points():
    assert points_by_label(fitted(X, Y, {"job": {"in_card": False}})) == points_by_label(
        fitted(X.drop(columns="job"), Y)
    )


def test_a_weak_input_is_forced_in():
    assert "noise" not in points_by_label(fitted(X, Y, max_rows=15))
    card = points_by_label(fitted(X, Y, {"noise": {"in_card": True}}, max_rows=15))
    assert len(card["noise"]) >= 2
    assert sum(map(len, card.values())) <= 15


@pytest.mark.parametrize(
    ("setting", "signs"),
    [
        ({}, [1, 1, -1, -1]),
        ({"shape": "valley"}, [1, 1, -1, -1]),
        ({"shape": "decreasing"}, [1, 0, 0, 0]),
        ({"monotone": "increasing"}, [0, 0, 0, -1]),
    ],
)
def test_a_shape_is_held_against_the_evidence(setting, signs):
    card = points_by_label(fitted(*loan_book(), {"age": {"cuts": [25, 40, 55, 72], **setting}}))
    assert np.sign(np.diff(list(card["age"].values()))).tolist() == signs


@pytest.mark.parametrize("level", ["interval", "nominal"])
def test_ranked_codes_get_the_most_and_the_fewest_points(level):
    x = X.assign(arrears=X["arrears"].where(X["arrears"] < 0, X["arrears"] // 20))
    given = {"level": level, "special_codes": [-7, -9], "in_card": True}

    def code_points(**ranks):
        rows = points_by_label(fitted(x, Y, {"arrears": given | ranks}))["arrears"]
        rows = {key.removeprefix("code ").split(", or")[0]: value for key, value in rows.items()}
        return rows["-7"], rows["-9"], rows.values()

    never, _, rows = code_points()
    assert never < max(rows)
    never, no_record, rows = code_points(best_codes=[-7], worst_codes=[-9])
    assert no_record == min(rows) < max(rows) == never


def test_a_bin_without_rows_is_kept_with_a_warning():
    with pytest.warns(DataWarning, match="No training row of 'age' lies in '≥ 201'"):
        card = points_by_label(fitted(X, Y, {"age": {"cuts": [30, 60, 200]}}))
    *_, oldest, empty = card["age"].values()
    assert abs(empty - oldest) < 30


def side(name, **bins):
    return {"input": name, **(bins or {"cuts": [1]})}


@pytest.mark.parametrize(
    ("columns", "scorecard", "message"),
    [
        ({"age": {"cuts": [50, 30]}}, {}, "cuts of column 'age' must rise"),
        ({"age": {"cuts": [30, 30]}}, {}, "cuts of column 'age' must rise"),
        ({"age": {"cuts": [date(2020, 1, 1)]}}, {}, "must be numbers"),
        ({"age": {"groups": [["18"]]}}, {}, "takes cuts, not groups"),
        ({"job": {"cuts": [1]}}, {}, "takes groups, not cuts"),
        ({"job": {"groups": [["Nurce"]]}}, {}, "'Nurce'.*Did you mean 'Nurse'"),
        ({"job": {"groups": [["Nurse"], ["nurse"]]}}, {}, "'nurse' twice"),
        ({"job": {"groups": [[]]}}, {}, "empty group"),
        ({"job": {"shape": "peak"}}, {}, "nominal, so it has no shape"),
        ({"grade": {"order": GRADES, "groups": [["A", "C"]]}}, {}, "neighbouring levels"),
        ({"age": {"shape": "peak", "monotone": "increasing"}}, {}, "Remove one of the two"),
        ({"debt": {"cuts": [0.2, 0.4]}}, {"max_rows": 3}, "need 4 rows.*max_rows is 3"),
        ({}, {"tables": [{"down": side("age"), "across": side("age")}]}, "needs two inputs"),
        ({}, {"tables": [{"down": side("age"), "across": side("dept")}]}, "mean 'debt'"),
        (
            {"age": {"monotone": "increasing"}},
            {"tables": [{"down": side("age"), "across": side("debt")}]},
            "two-way table would not keep",
        ),
    ],
)
def test_a_bad_edit_is_named(columns, scorecard, message):
    with pytest.raises(InputError, match=message):
        fitted(X.assign(grade=np.resize(GRADES, len(X))), Y, columns, **scorecard)
