import re
from pathlib import Path

import pandas as pd
import pytest

from bmaforest import InputError, load, read_table
from bmaforest_flows.cli import main

UNTIDY = (
    "Loans, March\nid;amount;opened\n007;1.100,5;31.01.2024\n008;NA;01.02.2024\n009;3;02.02.2024\n"
)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "bureau.csv").write_text("id,score\n007,610\n009,540\n")
    (path := tmp_path / "loans march.csv").write_text(UNTIDY)
    return path


@pytest.mark.parametrize("name", ["loans", "t", "data", "'loans march.csv'"])
def test_the_query_sees_the_table_as_it_is_read(path, name):
    frame = read_table(path, query=f"SELECT * FROM {name};")
    pd.testing.assert_frame_equal(frame, read_table(path), check_dtype=False)


def test_joins_windows_and_sums(path):
    query = """WITH known AS (SELECT * FROM loans LEFT JOIN 'bureau.csv' USING (id))
        SELECT id, sum(score) OVER (ORDER BY opened) AS running, month(opened) AS m FROM known"""
    assert read_table(path, query=query).to_numpy().tolist() == [
        ["007", 610, 1],
        ["008", 610, 2],
        ["009", 1150, 2],
    ]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("COPY loans TO 'keep.csv'", "one SELECT"),
        ("SELECT amont FROM loans", "amont.*amount"),
        ("SELECT * FROM loans JOIN bureau USING (id)", "Name other files in quotes"),
        ("SELECT * FROM loans JOIN 'none.csv' USING (id)", "none.csv: it does not exist"),
        ("SELECT * FROM read_csv('bureau.csv')", "cannot open a file itself"),
        ("SELECT id, FROM WHERE", "mistake on line 1"),
        ("SELECT 'a FROM loans", "never closed"),
        ("SELECT id, id FROM loans", "duplicate name"),
    ],
)
def test_a_mistake_is_told_in_one_line(path, query, message):
    with pytest.raises(InputError, match=message) as caught:
        read_table(path, query=query)
    assert "\n" not in str(caught.value)


def test_score_takes_a_query_on_a_file(loans, model_file, tmp_path):
    loans.to_csv(tmp_path / "loans.csv", index=False, sep=";", decimal=",")
    out, query = tmp_path / "scores.parquet", "SELECT * FROM loans WHERE loan_id >= 'L0100'"
    words = [model_file, tmp_path / "loans.csv", "--query", query, "--out", out]
    assert main(["score", *map(str, words)]) == 0
    expected = load(model_file).score(loans[100:]).reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_parquet(out), expected)


def test_the_documented_default_flag(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "databases.md").read_text(encoding="utf-8")
    (query,) = re.findall(r"```sql\n(.*?)```", page, re.S)
    months = pd.date_range("2023-01-31", periods=15, freq="ME")
    late = {"good": [0] * 15, "bad": [0] * 13 + [90, 120], "closed": [0] * 5, "early": [0, 95, 0]}
    rows = [(name, *it) for name, days in late.items() for it in zip(months, days, strict=False)]
    table = pd.DataFrame(rows, columns=["account", "month_end", "days_late"])
    table.to_csv(tmp_path / "months.csv", index=False)
    flags = read_table(tmp_path / "months.csv", query=query).groupby("account")["BAD"].agg(list)
    # The last twelve months have no outcome yet, for good accounts and bad ones alike.
    assert flags.to_dict() == {
        "good": [0, 0, 0],
        "bad": [0, 1, 1],
        "closed": [0, 0, 0],
        "early": [1, 0],
    }
