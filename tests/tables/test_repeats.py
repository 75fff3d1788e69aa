import numpy as np
import pandas as pd
import pytest

from bmaforest import BMAForestClassifier, DataWarning, InputError
from bmaforest.diagram.partition import partition_rows
from bmaforest.diagram.selection import draw_bag
from bmaforest.growing.units import deal_rows
from bmaforest.presets.brf.rows import prepare_rows
from bmaforest.settings import make_settings
from bmaforest.tables.intake import inspect_table, take_in
from evaluated import evaluated, summary_of
from made_up import TASKS, dataset, table, trained

QUICK = {"preset": "accurate", "trees": 24}
DAYS = pd.date_range("2020-01-01", periods=2000)


def taken(frame, **values):
    return take_in(frame, make_settings({"target": "y"}, values))


def twice(frame):
    return pd.concat([frame, frame], ignore_index=True)


def is_together(frame, side):
    """`noise` names the original row."""
    return pd.Series(side).groupby(np.asarray(frame["noise"])).nunique().max() == 1


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "extra",
    [
        {},
        {"line": np.arange(1200)},
        {"batch": np.arange(1200) ** 2},
        {"loan_id": [f"L{n}" for n in range(1200)]},
        {"loan_id": np.arange(1200) % 600},
        {"loaded": DAYS[:1200]},
    ],
    ids=["exact", "row number", "row number with gaps", "new ID", "same ID", "date"],
)
def test_copies_are_counted_and_stay_on_one_side(task, extra):
    frame = twice(table(task)).assign(**extra)
    intake = taken(frame)
    assert len(intake.frame) == 1200
    assert is_together(frame, intake.is_test)
    assert "600 repeated rows among 1,200: row 601 is a copy of row 1" in intake.warnings[0]
    assert intake.test.weighing.rows == pytest.approx(120, abs=1)


def test_copies_that_differ_in_a_joined_column_stay_on_one_side():
    frame = twice(table()).assign(phone=np.repeat(["home", "work"], 600))
    intake = taken(frame)
    assert is_together(frame, intake.is_test)
    assert "600 repeated rows among 1,200, alike in all but 'phone': row 601" in intake.warnings[0]


def test_copies_stay_together_in_every_kind_of_bag_and_fold():
    frame = twice(table("regression"))
    data, settings = dataset(frame)
    parts = partition_rows(data, settings)
    training = frame[~parts.is_validation]
    distinct = prepare_rows(data, settings)
    assert is_together(frame, parts.is_validation)
    assert is_together(training, draw_bag(len(training), parts.training.group, 0, settings))
    assert is_together(frame, deal_rows(data, 0).units.folds(4, np.random.default_rng(0)))
    assert is_together(frame, distinct.fold[distinct.copy_of])
    assert parts.training.weight.sum() == len(training) / 2
    assert deal_rows(data, 0).weight.sum() == distinct.weight.sum() == 600


def test_a_row_that_stands_a_thousand_times_is_still_one_row():
    frame = table()
    for seed in range(10):
        intake = taken(frame.iloc[[*range(600), *[7] * 1000]], seed=seed)
        assert intake.test.weight.sum() == pytest.approx(120, abs=1)
        assert intake.data.weight.sum() == pytest.approx(480, abs=1)


def test_a_copy_that_was_loaded_later_is_no_later_case():
    frame = twice(table()).assign(month=[*np.arange(600) // 60, *[10] * 600])
    intake = taken(frame, time="month")
    assert intake.is_test.tolist() == [row >= 480 for row in range(600)]
    assert "Left out 600 rows with an earlier copy." in intake.notes
    with pytest.raises(InputError, match="first appearance"):
        taken(twice(table()).assign(month=[*[1] * 600, *[2, 3] * 300]), time="month")


def test_ordinary_rows_are_copies_if_their_ids_agree():
    frame = table()[["job", "y"]].assign(customer_id=np.arange(600))
    assert "600 repeated rows" in taken(twice(frame)).warnings[0]


def test_a_table_of_a_few_categories_is_left_as_it_is():
    frame = table(rows=3000).assign(age=lambda f: f["age"] // 20)[["job", "age", "y"]]
    intake = taken(frame)
    assert (intake.warnings, intake.data.group, set(intake.data.weight)) == ((), None, {1.0})


def test_the_setting_makes_copies_separate_cases():
    intake = taken(twice(table()), copies="each")
    assert (intake.warnings, intake.data.group, intake.test.weighing.rows) == ((), None, 240)


def test_a_stray_copy_is_only_noted():
    intake = taken(table().iloc[[*range(600), 4]])
    assert not intake.warnings
    assert any("row 601 is a copy of row 5" in note for note in intake.notes)


def test_a_doubled_table_gets_the_figures_of_the_table_and_a_warning_everywhere():
    frame, runs = table(rows=1000), []
    runs = [trained(rows, **QUICK) for rows in (frame, twice(frame))]
    once, doubled = (evaluated(run) for run in runs)
    ours, theirs = (found.comparison.saved.figures["auc"] for found in (doubled, once))
    assert ours.value == pytest.approx(theirs.value, abs=0.02)
    assert ours.high - ours.low == pytest.approx(theirs.high - theirs.low, rel=0.25)
    assert doubled.overall.rows == once.overall.rows == 200
    assert doubled.overall.low == pytest.approx(once.overall.low)
    words = "1,000 repeated rows"
    assert words in summary_of(runs[1])["warnings"][0]
    assert words in inspect_table(twice(frame), runs[1].settings)[1][0]


def test_an_estimator_warns_and_learns_no_row_by_heart():
    frame, new = twice(table()), table(rows=2000, seed=1)
    forest = BMAForestClassifier(preset="accurate", n_estimators=24, random_state=0)

    def loss(rows):
        chances = forest.fit(rows.drop(columns="y"), rows["y"]).predict_proba(new.drop(columns="y"))
        return -np.log(chances[np.arange(2000), new["y"]]).mean()

    with pytest.warns(DataWarning, match="600 repeated rows"):
        doubled = loss(frame)
    assert doubled < 1.05 * loss(frame[:600])


def test_credit_data_twice_reports_what_new_rows_show(reference):
    loans = pd.read_csv(reference / "data" / "credit_data.csv.gz").rename(columns={"Status": "y"})
    loans = loans.sample(frac=1, random_state=0)
    run = trained(twice(loans[:3000]), event="bad", preset="accurate", trees=100)
    assert run.scoring.metrics[run.fit.weighting]["test"]["auc"] < 0.88
    chances = run.model.score(loans[3000:])["P_ybad"]
    assert -np.log(np.where(loans["y"][3000:] == "bad", chances, 1 - chances)).mean() < 0.46
