import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bmaforest
from bmaforest import InputError
from bmaforest.monitoring.files import monitor_files
from bmaforest.monitoring.summary import summarise
from bmaforest.settings import make_settings
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest.tables.table import Table
from bmaforest.training.intake import read_intake
from bmaforest.training.later_rows import read_rows

DERIVED = {
    "BAD": "CASE WHEN status IN ('Charged Off', 'Default') THEN 1 WHEN status = 'Paid' THEN 0 END",
    "PTI": "12 * installment / income",
    "FILE_AGE": "date_diff('month', first_line, issued)",
}
EXCLUSIONS = {"Joint": "kind <> 'Individual'", "No income": "income = 0", "Thin": "FILE_AGE < 12"}


def extract(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    issued = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 700, rows), "D")
    days, income = random.integers(100, 6000, rows), random.lognormal(10.5, 0.6, rows).round()
    installment = (income * random.uniform(0.02, 0.3, rows) / 12).round(2)
    is_bad = random.random(rows) < expit(-2.5 + 144 * installment / income - days / 3000)
    status = np.where(is_bad, random.choice(["Charged Off", "Default"], rows), "Paid")
    return pd.DataFrame(
        {
            "status": np.where(random.random(rows) < 0.1, "Current", status),
            "installment": installment,
            "income": np.where(random.random(rows) < 0.02, 0, income),
            "first_line": issued - pd.to_timedelta(days, "D"),
            "issued": issued,
            "kind": random.choice(["Individual", "Joint", None], rows, p=[0.85, 0.1, 0.05]),
            "age": random.integers(18, 80, rows),
        }
    )


def settings_with(*layers):
    return make_settings({"target": "BAD", "derived": DERIVED}, *layers)


def taken(**values):
    return read_intake(extract(), settings_with(values))


def roles(intake):
    return {column.name: column.role for column in intake.columns}


@pytest.fixture(scope="module")
def run():
    values = {"exclusions": EXCLUSIONS, "drop": ["installment"], "report": {"challengers": False}}
    return bmaforest.train(extract(), preset="scorecard", settings=settings_with(values))


def test_a_model_scores_raw_columns_as_training_saw_them(run, tmp_path):
    run.model.save(tmp_path / "model.bmaf")
    model, intake = bmaforest.load(tmp_path / "model.bmaf"), run.training.intake
    assert {"PTI", "FILE_AGE"} <= {one.name for one in model.card.characteristics}
    assert "status" not in model.columns_needed
    scores = model.score(extract().drop(columns="status"))["P_BAD1"]
    assert len(scores) == 2000
    tested = scores[intake.frame.index[intake.is_test]]
    assert tested.tolist() == model.forest.predict(intake.test.x)[:, 1].tolist()


def test_the_waterfall_agrees_with_duckdb(run, tmp_path):
    loans = extract()  # noqa: F841
    first = " ".join(f"WHEN {when} THEN '{name}'" for name, when in EXCLUSIONS.items())
    columns = ", ".join(f"{text} AS {name}" for name, text in DERIVED.items())
    query = f"""SELECT CASE {first} WHEN BAD IS NULL THEN 'unknown' ELSE 'kept' END, count(*)
        FROM (SELECT *, {columns} FROM loans) GROUP BY 1"""
    counts = dict(duckdb.sql(query).fetchall())
    assert run.summary["exclusions"] == [{"name": it, "rows": counts[it]} for it in EXCLUSIONS]
    assert (run.summary["rows_read"], run.summary["rows"]) == (2000, counts["kept"])
    assert run.training.intake.waterfall.removals[-1].rows == counts["unknown"]
    assert read_rows(run.model.schema, Table(extract())).waterfall == run.training.intake.waterfall
    page = run.report(tmp_path / "report.html").read_text()
    assert (
        page.index("Rows read")
        < page.index("kind &lt;&gt; &#39;Individual&#39;")
        < page.index("Partition")
    )


def test_monitoring_applies_the_exclusions_and_watches_derived_inputs(run, tmp_path):
    later = extract(1000, seed=1)
    later.loc[later["kind"] == "Joint", "installment"] *= 50
    later.to_csv(tmp_path / "may.csv", index=False)
    summary = summarise(monitor_files(run.model, [str(tmp_path / "may.csv")], MonitoringSettings()))
    (period,), kept = summary["periods"], read_rows(run.model.schema, Table(later)).waterfall
    assert period["rows"] == kept.modelled + kept.removals[-1].rows
    assert 0 < period["psi"]["PTI"] < 0.1
    assert f"Excluded {(later['kind'] == 'Joint').sum()} rows: Joint." in summary["notes"]


def test_further_tables_get_the_derived_columns_and_the_exclusions(tmp_path):
    later, declined = extract(500, seed=1), extract(500, seed=2).drop(columns="status")
    later.to_csv(tmp_path / "later.csv", index=False)
    declined.to_csv(tmp_path / "declined.csv", index=False)
    intake = taken(
        exclusions={"Joint": EXCLUSIONS["Joint"], "Open": "BAD IS NULL"},
        test_file=str(tmp_path / "later.csv"),
        rejects={"file": str(tmp_path / "declined.csv")},
    )
    assert len(intake.test) == ((later["kind"] != "Joint") & (later["status"] != "Current")).sum()
    assert len(intake.rejects) == (declined["kind"] != "Joint").sum()
    assert intake.waterfall.read == 2500


def test_what_feeds_the_target_is_never_an_input():
    derived = {"OPEN": "status = 'Current'", "TWICE": "2 * BAD"}
    found = roles(taken(derived=derived))
    assert [found[name] for name in ("status", "OPEN", "TWICE")] == ["rejected"] * 3
    for name in ("status", "TWICE"):
        with pytest.raises(InputError, match=f"'{name}' cannot be an input"):
            taken(derived=derived, keep=[name])


def test_nothing_derived_from_a_protected_column_is_an_input_unless_it_is_named():
    values = {
        "derived": {"YOUNG": "AGE < 25", "PER_YEAR": "income / (1 + YOUNG)"},
        "protected": ["age"],
    }
    found = roles(taken(**values))
    assert (found["YOUNG"], found["PER_YEAR"], found["PTI"]) == ("rejected", "rejected", "input")
    found = roles(taken(**values, keep=["young"]))
    assert (found["YOUNG"], found["PER_YEAR"]) == ("input", "rejected")
    found = roles(taken(derived={"OLD": "age > 61", "MONTHS": "12 * age"}, protected=["OLD"]))
    assert (found["age"], found["MONTHS"]) == ("rejected", "rejected")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"derived": {"X": "incom * 2"}}, r"derived\.X.*'incom'.*Did you mean 'income'"),
        ({"derived": {"X": "kind + 1"}}, r"derived\.X.*is text"),
        ({"derived": {"X": "median(income)"}}, r"derived\.X.*no function"),
        ({"derived": {"X": "Y + 1", "Y": "Z", "Z": "x"}}, "cycle: X uses Y uses Z uses X"),
        ({"derived": {"X": "X + 1"}}, "cycle: X uses X"),
        ({"derived": {"X": "Y + 1", "Y": "age"}}, "derived below it"),
        ({"derived": {"Income": "2 * income"}}, "a column 'Income' already"),
        ({"derived": {" ": "1"}}, "1 to 100 printable"),
        ({"exclusions": {"Odd": "kind"}}, r"exclusions\.Odd.*a condition is needed"),
        ({"exclusions": {"All": "age > 0"}}, "leave no row: 'All' takes 2,000 rows"),
    ],
)
def test_mistakes_are_refused_before_training(values, message):
    with pytest.raises(InputError, match=message):
        taken(**values)


def test_a_profit_may_not_use_what_is_derived_from_a_protected_column():
    values = {"derived": {"YEARS": "80 - age"}, "protected": ["age"], "preset": "scorecard"}
    profit = {"true_negative": "10 * YEARS", "false_negative": -5000}
    with pytest.raises(InputError, match="'age', which is protected"):
        bmaforest.train(
            extract(), settings=settings_with(values, {"decisions": {"profit": profit}})
        )


def test_true_and_false_are_conditions_however_they_are_stored():
    for flags in (np.arange(2000) % 4 == 0, np.where(np.arange(2000) % 4, "FALSE", "true")):
        intake = read_intake(
            extract().assign(staff=flags), settings_with({"exclusions": {"Staff": "staff"}})
        )
        assert intake.waterfall.exclusions == [{"name": "Staff", "rows": 500}]
