import json
import sys

import pandas as pd
import pytest

from bmaforest import InputError, load, read_table
from bmaforest.monitoring.files import monitor_files
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest.tables.databases import source
from bmaforest_flows.cli import main
from made_up import trained


def test_a_table_or_a_query_trains_the_same_trees_as_a_file(database, loans, model_file):
    database.put("loans", loans)
    expected = load(model_file).score(loans)
    for asked in ({"table": "loans"}, {"query": "SELECT * FROM loans WHERE job NOT LIKE '%:x';"}):
        frame = read_table(database.url, **asked)
        model = trained(frame, preset="scorecard", id=["loan_id"]).model
        pd.testing.assert_frame_equal(model.score(frame), expected)


def test_the_databases_types_count(database, capsys):
    rows = (
        f"('{10 + 7 * (n % 30)}', {n}.25, '2024-01-{1 + n % 28:02}', {n % 2 == 0}, {2**62 + n})"
        for n in range(90)
    )
    database.run(
        "CREATE TABLE t (branch VARCHAR(9), fee DECIMAL(9, 2), opened DATE, owns BOOLEAN, "
        "account BIGINT)",
        f"INSERT INTO t VALUES {', '.join(rows)}, (NULL, NULL, NULL, NULL, NULL)",
    )
    assert main(["inspect", database.url, "--table", "t", "--json"]) == 0
    levels = {it["name"]: it["level"] for it in json.loads(capsys.readouterr().out)["columns"]}
    assert [levels[name] for name in ("branch", "fee", "opened", "owns")] == [
        *("nominal", "interval", "date", "binary")
    ]
    frame = read_table(database.url, table="t")
    assert (frame["fee"][3], frame["account"][3].item()) == (3.25, 2**62 + 3)
    assert frame.iloc[-1].isna().all()


def test_a_column_that_starts_empty_is_read_across_batches(database, monkeypatch):
    monkeypatch.setattr(source, "BATCH_CELLS", 1)
    amounts = [None] * 150 + [1.0] * 100 + [2.5]
    database.put("t", pd.DataFrame({"n": range(251), "amount": amounts}))
    found = read_table(database.url, query="SELECT amount FROM t ORDER BY n")
    pd.testing.assert_series_equal(found["amount"], pd.Series(amounts, name="amount"))


def test_a_name_is_never_run_as_sql(database):
    name = 'a"`; DROP TABLE t; -- 5% :x'
    database.put("t", pd.DataFrame({"n": [1]}))
    database.put(database.name(name), pd.DataFrame({name: [2]}))
    assert read_table(database.url, table=name).to_dict("list") == {name: [2]}
    assert database.run("SELECT n FROM t") == [(1,)]


def test_a_query_is_one_select_and_nothing_else(database, tmp_path):
    database.put("t", pd.DataFrame({"n": [1]}))
    (kept := tmp_path / "keep.csv").write_text("precious")
    for query in [
        "DELETE FROM t",
        f"COPY t TO '{kept}'",
        f"SELECT 1; COPY t TO '{kept}'",
        f"SELECT * FROM t INTO OUTFILE '{kept}2'",
        f"VACUUM INTO '{kept}2'",
        "WITH gone AS (DELETE FROM t RETURNING n) SELECT * FROM gone",
        "-- nothing",
    ]:
        with pytest.raises(InputError, match="one SELECT statement"):
            read_table(database.url, query=query)
    assert database.run("SELECT n FROM t") == [(1,)]
    assert [it.read_text() for it in tmp_path.glob("keep*")] == ["precious"]
    query = "/* drop */ WITH u AS (SELECT n, 'into; delete' AS s FROM t) SELECT * FROM u; -- end"
    assert read_table(database.url, query=query).to_numpy().tolist() == [[1, "into; delete"]]


def test_what_stands_for_no_date_is_missing(database):
    none = {"postgres": ("infinity", "-infinity"), "mariadb": ("0000-00-00", "0000-00-00")}
    if database.engine not in none:
        pytest.skip("The driver gives a date for every value")
    database.run(
        *["SET SESSION sql_mode = ''"] * (database.engine == "mariadb"),
        "CREATE TABLE t (closed DATE, seen TIMESTAMP NULL)",
        f"INSERT INTO t VALUES ('2024-01-31', '2024-01-31 06:00:00'), {none[database.engine]}",
    )
    frame = read_table(database.url, table="t")
    assert frame.iloc[0].tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-01-31 06:00")]
    assert frame.iloc[1].isna().all()


def test_faults_are_told_in_one_line(database):
    database.put("loans", pd.DataFrame({"n": [1]}))
    for asked, message in [
        ({}, "either --table or --query"),
        ({"table": "loan"}, "no table 'loan'. Did you mean 'loans'"),
        ({"query": "SELECT nothing_so FROM loans"}, "Cannot read a query .*nothing_so"),
        ({"query": "SELECT n, n FROM loans"}, "'n'"),
    ]:
        with pytest.raises(InputError, match=message) as caught:
            read_table(database.url, **asked)
        assert "\n" not in str(caught.value)


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_a_mistyped_file_is_not_made(engine, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_table(f"{engine}:///{tmp_path}/no.db", table="t")
    assert not list(tmp_path.iterdir())


def test_a_file_has_no_tables():
    with pytest.raises(InputError, match="--table needs a database's URL"):
        read_table("loans.db", table="t")


@pytest.mark.parametrize(
    ("url", "package"),
    [("postgresql+psycopg2:///x", "psycopg2-binary"), ("snowflake:///x", "snowflake-sqlalchemy")],
)
def test_a_missing_driver_is_named(url, package, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    with pytest.raises(InputError, match=f"pip install {package}$"):
        read_table(url, table="t")


def test_monitoring_takes_periods_from_a_column_or_from_tables(database, loans, model_file):
    months = ["2025-01-15"] * 200 + ["2025-02-15"] * 100
    database.put("loans", loans.assign(month=months))
    database.put("later", loans.head(50))
    model = load(model_file)
    by_month = MonitoringSettings(time="month", reading={"table": "loans"})
    periods = monitor_files(model, [database.url], by_month).periods
    assert [(it.name, it.rows) for it in periods] == [("2025-01", 200), ("2025-02", 100)]
    joint = "&" if "?" in database.url else "?"
    urls = [f"{database.url}{joint}table={name}" for name in ("loans", "later")]
    periods = monitor_files(model, urls, MonitoringSettings()).periods
    assert [(it.name, it.rows) for it in periods] == [("loans", 300), ("later", 50)]


def test_test_rows_come_from_a_table_named_in_the_url(database, loans):
    database.put("later", loans.tail(70))
    url = f"{database.url}{'&' if '?' in database.url else '?'}table=later"
    assert len(trained(loans.head(230), preset="scorecard", test_file=url).intake.test) == 70
