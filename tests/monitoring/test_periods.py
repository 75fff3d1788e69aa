from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bmaforest import InputError
from bmaforest.monitoring.counting import count_table
from bmaforest.monitoring.files import monitor_files
from bmaforest.monitoring.periods import compare
from bmaforest.monitoring.summary import summarise
from bmaforest.settings.layers import validated
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest.tables.patterns import find_tables
from bmaforest.tables.table import Table
from monitoring.stumps import JOB, X, cells, model_of, watched

ROWS = cells(40, 10, 20, 30)
MODEL = model_of(ROWS)
DATES = ["2025-01-01", "2024-12-30", "2024-09-30 23:59", "2024-10-01", "2024-12-31"]


def sizes(monitoring):
    return [(period.name, period.rows) for period in monitoring.periods]


def by_time(values, **settings):
    return watched(MODEL, {"file": {"x": 1.0, "When": values}}, time="when", **settings)


@pytest.mark.parametrize(
    ("every", "expected"),
    [
        (None, [("2024-09", 1), ("2024-10", 1), ("2024-12", 2), ("2025-01", 1)]),
        ("quarter", [("2024-Q3", 1), ("2024-Q4", 3), ("2025-Q1", 1)]),
        ("year", [("2024", 4), ("2025", 1)]),
        ("week", [("2024-W40", 2), ("2025-W01", 3)]),
        ("day", [(day[:10], 1) for day in sorted(DATES)]),
    ],
)
def test_a_date_column_splits_a_file(every, expected):
    assert sizes(by_time(DATES, every=every)) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([202410.0, 202409.0], ["202409", "202410"]),
        (["wave 10", "wave 9"], ["wave 9", "wave 10"]),
        (["Feb 2024", "Jan 2024", "Dec 2023"], ["Dec 2023", "Jan 2024", "Feb 2024"]),
        (["spring", "autumn"], ["spring", "autumn"]),
    ],
)
def test_a_column_may_name_the_periods(values, expected):
    assert [name for name, _ in sizes(by_time(values, every="value"))] == expected


def test_rows_without_a_date_are_left_out_and_counted():
    monitoring = by_time(["2024-01-05", None, None])
    assert sizes(monitoring) == [("2024-01", 1)]
    assert monitoring.notes == ("Left out 2 rows with no 'when'.",)


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        (["01/02/2024"], {}, "ambiguous date"),
        (["wave 1"], {}, "--every value"),
        ([None, None], {}, "no rows with a 'when'"),
        (pd.date_range("2020-01-01", periods=1001), {"every": "day"}, "more than 1,000 periods"),
    ],
)
def test_bad_dates_are_refused(values, settings, message):
    with pytest.raises(InputError, match=message):
        by_time(values, **settings)


def test_the_order_of_day_and_month_can_be_given():
    assert sizes(by_time(["01/02/2024"], reading={"date_order": "dmy"})) == [("2024-02", 1)]


def test_a_chunk_that_shows_the_order_settles_it_for_the_next():
    chunks = [
        Table(pd.DataFrame({"x": [1.0], "when": [day]})) for day in ("31/01/2024", "01/02/2024")
    ]
    counted = count_table(MODEL, "file", chunks, MonitoringSettings(time="when"))
    assert list(counted.tallies) == ["2024-01", "2024-02"]


def test_chunks_and_files_add_up_to_the_whole():
    model = model_of(ROWS.assign(job="Sales", n=1), [X, JOB])
    rows = ROWS.assign(
        when=DATES * 20, job=["Chef", "Sales", "Diver", "Chef"] * 25, n=[1.0] * 99 + [0.5]
    )
    settings = MonitoringSettings(time="when")
    parts = {
        "first": count_table(model, "first", [Table(rows[:7]), Table(rows[7:60])], settings),
        "second": count_table(model, "second", [Table(rows[60:])], settings),
    }
    whole = watched(model, {"whole": rows}, time="when")
    assert summarise(compare(model, parts, settings)) == summarise(whole)


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        ROWS.to_csv(folder / name, index=False)


def test_a_folder_stands_for_its_tables_in_natural_order(tmp_path):
    folder = tmp_path / "in [1]"
    make(folder, "m10.csv", "m9.CSV", "m11.csv.gz", "README.md", ".m1.csv", "~$m2.xlsx")
    monitoring = monitor_files(MODEL, [str(folder)], MonitoringSettings())
    assert sizes(monitoring) == [("m9", 100), ("m10", 100), ("m11", 100)]


def test_files_keep_their_order_count_once_and_get_distinct_names(tmp_path):
    make(tmp_path, "b.csv", "a[1].csv", "may/rows.csv", "june/rows.csv")

    def names(*places):
        return list(find_tables([str(tmp_path / place) for place in places]))

    assert names("b.csv", "a[1].csv", "*.csv") == ["b", "a[1]"]
    assert names("may", "june/*") == ["may/rows.csv", "june/rows.csv"]


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ("empty", "holds no table"),
        ("*.parquet", "No file matches"),
        ("absent.csv", "absent.csv"),
        ("other.csv", "other.csv.*lacks 'x'"),
        ("header.csv", "header.csv.*no rows"),
    ],
)
def test_a_fault_names_its_file(tmp_path, place, message):
    (tmp_path / "empty").mkdir()
    (tmp_path / "other.csv").write_text("z,y\n1,0\n")
    (tmp_path / "header.csv").write_text("x,y\n")
    with pytest.raises(InputError, match=message):
        monitor_files(MODEL, [str(tmp_path / place)], MonitoringSettings())


def test_a_model_without_a_baseline_is_refused():
    with pytest.raises(InputError, match="no baseline"):
        watched(replace(MODEL, baseline=None), {"now": ROWS})


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"every": "month"}, "every needs time"),
        ({"thresholds": {"psi_warning": 0.3}}, "above psi_breach"),
        ({"thresholds": {"psi_braech": 0.3}}, "Did you mean 'thresholds.psi_breach'"),
    ],
)
def test_settings_that_cannot_work_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        validated(MonitoringSettings, values)


def test_a_folder_of_parquet_parts_is_one_period(tmp_path):
    (folder := tmp_path / "may.parquet").mkdir()
    for part in ("part-0", "part-1"):
        ROWS.to_parquet(folder / f"{part}.parquet")
    for place in (folder, tmp_path):
        assert sizes(monitor_files(MODEL, [str(place)], MonitoringSettings())) == [("may", 200)]


@pytest.mark.parametrize(
    "in_order",
    [
        ["january", "march", "april"],
        ["loans_Nov", "loans_Dec", "loans_Jan", "loans_Feb"],
        ["appsDec2024", "appsJan2025", "appsApr2025"],
        ["dec-24", "jan-25", "feb-25"],
        ["jan_31", "feb_28", "mar_31"],
        ["12-2024", "01-2025", "2-2025"],
        ["Q4_2024", "Q1_2025", "q2 25"],
        ["31.12.2024", "15.01.2025", "01.02.2025"],
        ["b_20241231", "a_20250131"],
        ["west_2024_12", "east_2025_1"],
        ["2024 september", "2024 october", "2025 april"],
    ],
)
def test_files_go_by_the_dates_in_their_names(in_order, tmp_path):
    make(tmp_path, *(f"{name}.csv" for name in in_order))
    monitoring = monitor_files(MODEL, [str(tmp_path)], MonitoringSettings())
    assert [period.name for period in monitoring.periods] == in_order


def test_a_broken_april_is_the_latest_period_however_the_months_are_given():
    tables = {"april": ROWS.assign(x=np.nan), "january": ROWS, "march": ROWS}
    assert watched(MODEL, tables).headline == "Breach as of april."
    assert sizes(watched(MODEL, {"october": ROWS, "march": ROWS}))[-1][0] == "march"


def test_names_that_could_run_in_two_orders_are_refused():
    tables = {"02-01-2025": ROWS, "01-02-2025": ROWS}
    with pytest.raises(InputError, match="--date-order"):
        watched(MODEL, tables)
    assert sizes(watched(MODEL, tables, reading={"date_order": "mdy"}))[0][0] == "01-02-2025"


def test_files_without_dates_in_their_names_go_by_the_models_time_column():
    model = replace(MODEL, schema=replace(MODEL.schema, time="when"))
    tables = {"current": ROWS.assign(when="2025-03-01"), "older": ROWS.assign(when="2025-01-09")}
    assert watched(model, tables).periods[-1].name == "current"


def test_an_alarm_in_a_new_period_stands_once_although_a_later_period_is_ok():
    tables = {"jan": ROWS, "feb": ROWS.assign(x=np.nan), "mar": ROWS}
    first_ever = watched(MODEL, tables, fail_on_breach="latest")
    after_january = replace(first_ever, reported=frozenset())
    assert after_january.status == "breach"
    assert "feb: x is empty in all 100 rows" in after_january.failure
    assert replace(first_ever, reported=frozenset([first_ever.periods[1].key])).status == "ok"
