import sqlite3
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bmaforest.export.sql import verification
from bmaforest.tables.schema import Input
from bmaforest_flows.cli import main
from export.generated import number, regression_of, tree_of

ROWS = "ID;Débit (%);opened;grade\n007;-1,5;31/12/2023;a\n008;2,5;13/01/2024;z\n009;NA;;\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inputs = [
        number("Débit (%)"),
        Input("opened", "date", "date"),
        Input("grade", "ordinal", "text", ("A", "B")),
    ]
    trees = [tree_of([at, -1, -1], [0, -at, at + 1], cut) for at, cut in enumerate([0, 19722, 0.5])]
    regression_of(inputs, trees, ids=("ID",)).save("model.bmaf")
    (tmp_path / "rows.csv").write_text(ROWS, encoding="utf-8")
    return tmp_path


def export(words):
    return main(["export", "model.bmaf", *words.split()])


def test_standard_output_holds_the_sql_alone(capsys):
    assert export("--to sql --table loans --id branch --reasons 1 --verify rows.csv") == 0
    printed = capsys.readouterr()
    assert printed.err == "Verified on 3 rows in SQLite: largest difference 0.\n"
    connection = sqlite3.connect(":memory:")
    row = {"ID": "007", "Débit (%)": 1, "opened": "2024-01-01", "grade": "a", "branch": 4}
    pd.DataFrame([row]).to_sql("loans", connection)
    assert connection.execute(printed.out).fetchall() == [("007", 4, 1 + 2 - 2, "", "opened", 2)]


@pytest.mark.parametrize(
    ("dialect", "engine"),
    [("duckdb", "DuckDB"), ("postgres", "DuckDB, standing in for PostgreSQL")],
)
def test_verify_names_the_engine_that_ran(dialect, engine, capsys, folder):
    assert export(f"--to sql --dialect {dialect} --reasons 2 --verify rows.csv --out a.sql") == 0
    assert f"Verified on 3 rows in {engine}: largest difference 0.\n" in capsys.readouterr().out
    assert '"Débit (%)"' in (folder / "a.sql").read_text(encoding="utf-8")


def test_code_that_differs_is_reported_and_not_written(monkeypatch, capsys, folder):
    def slightly_wrong(model, request, export=verification.export):
        forest = replace(model.forest, weights=np.array([1 + 1e-8, 1, 1]))
        return export(replace(model, forest=forest), request)

    monkeypatch.setattr(verification, "export", slightly_wrong)
    assert export("--to sql --verify rows.csv --out a.sql") == 1
    assert (
        "on 2 of 3 rows in SQLite: largest difference 1e-08, first at P_y"
        in capsys.readouterr().err
    )
    assert not (folder / "a.sql").exists()


def test_a_self_test_needs_no_table_in_the_engine(capsys):
    assert export("--to sql --self-test rows.csv --names enterprise-miner --verify rows.csv") == 0
    sql = capsys.readouterr().out
    assert "3 sample rows, and rows on both sides of 3 of the model's 3 splits" in sql
    assert "EM_PREDICTION" in sql
    assert sqlite3.connect(":memory:").execute(sql).fetchall() == []


def test_sas_code_replaces_an_earlier_file(folder):
    (folder / "score.sas").write_text("earlier")
    assert export("--to sas --table risk.loans --out score.sas") == 0
    assert "set risk.loans(" in (folder / "score.sas").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--to sas --dialect duckdb", "leave it out with --to sas"),
        ("--to sas --verify rows.csv", "runs SQL only"),
        ("--to sql --reasons -1", "not -1"),
        ("--to sas --id P_y", "name of a score"),
        ("--to onnx --table loans", "leave it out with --to onnx"),
        ("--to sql --dialect db2", "postgres"),
        ("--to sql --dialect oracle --verify rows.csv", "cannot run Oracle"),
        ("--to sql --out model.bmaf", "would replace model.bmaf"),
        ("--to sql --self-test test.sql", "takes a table of sample rows"),
        ("--to sas --self-test rows.csv --out rows.csv", "would replace rows.csv"),
        ("--to sql --verify absent.csv", "absent.csv"),
    ],
)
def test_bad_usage_gets_one_line(words, message, capsys):
    assert export(words) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)
