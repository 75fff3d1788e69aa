import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pytest

from bmaforest import load, read_table
from bmaforest.tables.databases import source
from bmaforest.tables.databases.engines import ENGINES
from bmaforest.tables.databases.output import OutputTable
from bmaforest_flows.cli import main

# Dies as kill -9 would, once the old rows are deleted and before the new ones are in.
KILLED = """
import os, sys
from bmaforest.tables.databases.transaction import Transaction
from bmaforest_flows.cli import main
Transaction._insert = lambda *_: os._exit(9)
main(sys.argv[1:])
"""


@pytest.fixture
def words(database, loans, model_file):
    database.put("loans", loans)
    return ["score", str(model_file), database.url, "--out", database.url, "--out-table", "scores"]


@pytest.fixture
def score(words, capsys):
    def run(*more, query="SELECT * FROM loans", status=0):
        assert main([*words, "--query", query, *more]) == status
        return "".join(capsys.readouterr())

    return run


def stored(database):
    return read_table(database.url, table="scores").sort_values("loan_id", ignore_index=True)


def test_scores_arrive_as_score_gives_them(database, score, loans, model_file, monkeypatch):
    monkeypatch.setattr(source, "BATCH_CELLS", 1)
    assert "Scored 300 rows into the table scores of" in score("--reasons", "2")
    expected = load(model_file).score(loans, reasons=2).replace({"_WARN_": {"": None}})
    pd.testing.assert_frame_equal(stored(database), expected, check_dtype=False, check_exact=True)


def test_a_table_is_never_replaced_unasked(database, score):
    database.put("scores", pd.DataFrame({"precious": [7]}))
    assert "'scores' exists, and was left as it is" in score(status=2)
    for asked in ("append", "update", "replace"):
        assert "does not hold scores" in score("--if-exists", asked, status=2)
    assert database.run("SELECT * FROM scores") == [(7,)]


def test_a_source_table_is_not_replaced_when_a_query_renames_its_columns(database, score, loans):
    raw = loans.rename(columns={name: f"raw_{name}" for name in loans}).assign(_WARN_="U")
    database.put("raw", raw)
    query = f"SELECT {', '.join(f'raw_{name} AS {name}' for name in loans)} FROM raw"
    said = score("--out-table", "raw", "--if-exists", "replace", query=query, status=2)
    assert "would lose 'raw_" in said
    assert database.run("SELECT count(raw_job) FROM raw") == [(300,)]


def test_other_scores_are_replaced_but_never_by_none(database, score):
    score()
    score("--if-exists", "replace", "--reasons", "2")
    said = score("--if-exists", "replace", query="SELECT * FROM loans WHERE age < 0", status=2)
    assert "no rows to score" in said
    assert stored(database)[["loan_id", "REASON_2_CONTRIBUTION"]].shape == (300, 2)


def test_scores_never_replace_their_inputs(database, score):
    said = score("--out-table", "loans", "--if-exists", "replace", status=2)
    assert "holds the model's inputs" in said
    assert database.run("SELECT count(job) FROM loans") == [(300,)]


def test_a_repeated_run_adds_nothing_twice(database, score, loans):
    score("--if-exists", "append", query="SELECT * FROM loans WHERE loan_id < 'L0100'")
    assert "Not added again: 100 rows" in score("--if-exists", "append")
    before = stored(database)
    assert before["loan_id"].tolist() == loans["loan_id"].tolist()
    assert "Not added again: 300 rows" in score("--if-exists", "append")
    pd.testing.assert_frame_equal(stored(database), before)


@pytest.mark.parametrize(
    "change", ["{EM_CLASSIFICATION} = 'x'", "{_WARN_} = 'U'", "{P} = {P} + 0.00001", "{P} = NULL"]
)
def test_a_known_row_with_any_other_output_stops_the_run_or_is_updated(database, score, change):
    score(query="SELECT * FROM loans WHERE loan_id < 'L0100'")
    right = stored(database)
    names = {name: database.name(name) for name in right}
    change = change.format(P=names["EM_EVENTPROBABILITY"], **names)
    database.run(f"UPDATE scores SET {change} WHERE loan_id = 'L0007'")
    database.run("ALTER TABLE scores ADD COLUMN checked INTEGER")
    database.run("UPDATE scores SET checked = 1")
    assert "for 1 row, such as 'loan_id' = 'L0007'" in score("--if-exists", "append", status=2)
    assert len(stored(database)) == 100
    assert "Updated the scores of 1 row" in score("--if-exists", "update")
    after = stored(database)
    assert len(after) == 300
    pd.testing.assert_frame_equal(after[list(right)].head(100), right, check_dtype=False)
    assert after["checked"].sum() == 100


def test_an_update_leaves_no_earlier_reason_behind(database, score):
    score("--reasons", "1")
    assert "other scores or decisions" in score("--if-exists", "append", status=2)
    score("--if-exists", "update")
    assert stored(database)["REASON_1"].isna().all()


@pytest.mark.parametrize("kind", ["FLOAT4", "DECIMAL(6, 4)"])
def test_the_tables_own_rounding_is_no_difference(database, kind):
    if (database.engine, kind) == ("duckdb", "DECIMAL(6, 4)"):
        pytest.skip("DuckDB's driver does not tell a column's decimals")
    database.run(f"CREATE TABLE scores (id BIGINT, p {kind})")
    rows = pa.table({"id": [1, 2], "p": [1 / 3, 2 / 7]})
    for _ in range(2):
        OutputTable(database.url, "scores", "append").write([rows], ["id"])
    assert database.run("SELECT count(*) FROM scores") == [(2,)]


def test_a_server_that_requires_a_primary_key(database, monkeypatch):
    if database.engine != "mariadb":
        pytest.skip("Only MySQL and MariaDB can require one")
    required = replace(ENGINES["mysql"], needs_key="SELECT 1")
    monkeypatch.setitem(ENGINES, "mysql", required)
    for ids in ([1, 2], [2, 3]):
        rows = pa.table({"id": ids, "p": [0.5, 0.5]})
        OutputTable(database.url, "scores", "append").write([rows], ["id"])
    assert database.run("SELECT * FROM scores") == [(1, 0.5), (2, 0.5), (3, 0.5)]
    assert database.run("SHOW KEYS FROM scores WHERE Key_name = 'PRIMARY'")


def test_a_date_in_the_key_keeps_each_months_scores(database, score):
    for month in ("2025-01", "2025-02", "2025-02"):
        query = f"SELECT loans.*, '{month}' AS period FROM loans"
        score("--if-exists", "append", "--id", "period", query=query)
    counts = "SELECT period, count(*) FROM scores GROUP BY period ORDER BY period"
    assert database.run(counts) == [("2025-01", 300), ("2025-02", 300)]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("", "needs a key"),
        (", 'L1' AS loan_id", "Several rows"),
        (", NULL AS loan_id", "Row 1 has"),
    ],
)
def test_appending_needs_a_key_for_every_row(database, score, key, message):
    query = f"SELECT income, age, job, debt, noise{key} FROM loans"
    assert message in score("--if-exists", "append", query=query, status=2)
    assert "Scored 300" in score()


def test_replacing_keeps_the_owners_columns_and_views(database, score):
    score()
    database.run("ALTER TABLE scores ADD COLUMN stamp INTEGER DEFAULT 5")
    database.run("CREATE VIEW stamps AS SELECT stamp FROM scores")
    score("--if-exists", "replace", query="SELECT * FROM loans WHERE loan_id < 'L0002'")
    assert database.run("SELECT * FROM stamps") == [(5,), (5,)]


def test_a_failure_or_a_kill_leaves_the_table_as_it_was(database, score, words, loans):
    score()
    before = stored(database)
    database.put("bad", loans.assign(income=[*map(str, loans["income"][:-1]), "much"]))
    assert "much" in score("--if-exists", "replace", query="SELECT * FROM bad", status=2)
    killed = [sys.executable, "-c", KILLED, *words, "--table", "loans", "--if-exists", "replace"]
    assert subprocess.run(killed, check=False).returncode == 9
    pd.testing.assert_frame_equal(stored(database), before)


def test_a_row_that_the_database_refuses_undoes_the_rest(database):
    database.run(
        "CREATE TABLE scores (id BIGINT, p DOUBLE PRECISION CHECK (p < 1))",
        "INSERT INTO scores VALUES (9, 0.5)",
    )
    rows = pa.table({"id": [1, 2], "p": [0.1, 2.0]})
    for if_exists in ("append", "replace"):
        with pytest.raises(ValueError, match="Cannot write scores to"):
            OutputTable(database.url, "scores", if_exists).write([rows], ["id"])
        assert database.run("SELECT * FROM scores") == [(9, 0.5)]


def test_runs_at_the_same_time_add_each_row_once(database):
    if database.engine == "duckdb":
        pytest.skip("DuckDB lets one process at a time open a file")
    rows = pa.table({"id": range(2000), "p": [0.5] * 2000})
    table = OutputTable(database.url, "scores", "append")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: table.write([rows], ["id"]), range(4)))
    assert database.run("SELECT count(*) FROM scores") == [(2000,)]


def test_text_stays_text(database):
    name, texts = "a\"'`; 5% :x", ["=1+1", "it's", 'a,"b"\n\\N', "é日本", "a1", "A1", "\\."]
    rows = pa.table({name: texts, "p": [0.5] * len(texts)})
    for _ in range(2):
        OutputTable(database.url, name, "append").write([rows], [name])
    assert sorted(database.run(f"SELECT * FROM {database.name(name)}")) == sorted(
        (text, 0.5) for text in texts
    )


def test_no_rows_still_make_the_table(database, score):
    assert "Scored 0 rows" in score(query="SELECT * FROM loans WHERE age < 0")
    score("--if-exists", "append")
    assert len(stored(database)) == 300
