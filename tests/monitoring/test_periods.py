from dataclasses import replace

import pandas as pd
import pytest

from bmaforest import InputError
from bmaforest.monitoring.files import monitor_files
from bmaforest.monitoring.period_counts import count_table
from bmaforest.monitoring.periods import compare
from bmaforest.monitoring.summary import summarise
from bmaforest.settings.layers import validated
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest.tables.patterns import find_tables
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
    chunks = [pd.DataFrame({"x": [1.0], "when": [day]}) for day in ("31/01/2024", "01/02/2024")]
    counted = count_table(MODEL, "file", chunks, MonitoringSettings(time="when"))
    assert list(counted.tallies) == ["2024-01", "2024-02"]


def test_chunks_and_files_add_up_to_the_whole():
    model = model_of(ROWS.assign(job="Sales", n=1), [X, JOB])
    rows = ROWS.assign(
        when=DATES * 20, job=["Chef", "Sales", "Diver", "Chef"] * 25, n=[1.0] * 99 + [0.5]
    )
    settings = MonitoringSettings(time="when")
    parts = {
        "first": count_table(model, "first", [rows[:7], rows[7:60]], settings),
        "second": count_table(model, "second", [rows[60:]], settings),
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
    with pytest.raises(InputError, match="no monitoring baseline"):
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
