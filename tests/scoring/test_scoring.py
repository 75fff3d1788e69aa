import csv
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmaforest import DataWarning, InputError, read_table
from bmaforest.scoring.batch import Options, score_file
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.encoder import encode, encode_outcomes
from bmaforest.tables.reading import table_source
from bmaforest.tables.schema import Input, Schema, Target
from bmaforest.tables.sources import delimited, workbooks
from bmaforest_flows.cli import main
from made_up import table, trained

SCHEMA = Schema(
    (
        Input("Amount", "interval", "number", takes_percent=False),
        Input("Job", "nominal", "text", ("02", "NA", "Office", "True", "2024-04-01"), ("Rare",)),
        Input("Zip", "nominal", "number", ("7", "8.5")),
        Input("Day", "date", "date", date_order="dmy"),
    ),
    Target("Bad", ("0", "1")),
    frequency="N",
)
CELLS = {
    "Amount": [(3, 3), ("$1,100", 1100), (" ", np.nan), (None, np.nan), (np.inf, np.nan)],
    "Job": [(" office", 2), ("NA", 1), (2.0, 0), (True, 3), ("2024Q2", 4), ("rare", 5)]
    + [(cell, np.nan) for cell in ("?", "new", pd.NA)],
    "Zip": [("007", 0), (7, 0), ("8.50", 1), ("x", np.nan), (9, np.nan)],
    "Day": [("02/01/1970", 1), (pd.Timestamp("1969-12-31 18:00"), -1), (pd.NaT, np.nan)],
}


@given(
    st.lists(st.tuples(*map(st.sampled_from, CELLS.values())), min_size=1, max_size=5),
    st.sampled_from([1, 200]),
    st.sampled_from([3, 4]),
)
def test_a_cell_is_encoded_alike_in_any_batch(rows, copies, width):
    cells = [[cell for cell, _ in row] for row in rows] * copies
    frame = pd.DataFrame(cells, columns=list(CELLS), dtype=object)
    expected = [[code for _, code in row[:width]] for row in rows] * copies
    np.testing.assert_array_equal(encode(SCHEMA, frame, np.arange(width)).x[:, :width], expected)


@pytest.mark.parametrize("copies", [1, 600])
@pytest.mark.parametrize(
    ("position", "cell", "message"),
    [
        (0, "ten", "'Amount', row 1 .index 0.: 'ten' is not a number"),
        (0, "12,5", "decimal mark '.'"),
        (0, "12%", "percent sign"),
        (0, pd.Timestamp("2024-01-01"), "not a number"),
        (3, "01/13/2024", "in the order dmy"),
        (3, 45000, "not a date"),
    ],
)
def test_a_cell_that_cannot_be_read_is_never_taken_as_missing(position, cell, message, copies):
    frame = pd.DataFrame({SCHEMA.inputs[position].name: [cell] * copies})
    with pytest.raises(InputError, match=message):
        encode(SCHEMA, frame, np.array([position]))


def test_inputs_that_differ_only_in_case_do_not_stand_in_for_each_other():
    schema = Schema(tuple(Input(name, "interval", "number") for name in "aA"), Target("y"))
    assert encode(schema, pd.DataFrame({"A": [1], "a": [2]})).x.tolist() == [[2, 1]]
    with pytest.raises(InputError, match="lacks 'a'"):
        encode(schema, pd.DataFrame({"A": [1]}))


def test_outcomes():
    y, weight = encode_outcomes(SCHEMA, pd.DataFrame({"bad": ["1.0", "0", "NA"], "n": [1, 2, 0]}))
    np.testing.assert_array_equal([y, weight], [[1, 0, np.nan], [1, 2, 0]])
    np.testing.assert_array_equal(
        encode_outcomes(SCHEMA, pd.DataFrame({"x": [1]})), [[np.nan], [1]]
    )
    with pytest.raises(InputError, match="'2' is not a class"):
        encode_outcomes(SCHEMA, pd.DataFrame({"bad": [2]}))


def test_a_file_keeps_its_own_conventions(tmp_path):
    def encoded(text, **reading):
        (tmp_path / "new.csv").write_text(text)
        (frame,) = table_source(tmp_path / "new.csv", ReadingSettings(**reading)).stream(SCHEMA)
        return encode(SCHEMA, frame, np.array([0, 3])).x[:, [0, 3]].tolist()

    assert encoded("amount;day\n1.100;02/01/70\n2,5;02/01/70\n") == [[1100, 1], [2.5, 1]]
    assert encoded("amount;day\n1,100;02/01/70\n", decimal=",", date_order="mdy") == [[1.1, 31]]
    with pytest.raises(InputError, match="--decimal"):
        encoded("amount;day\n1,100;02/01/70\n")


@pytest.fixture(scope="module")
def loans():
    return table().assign(id=[f"{row:03}" for row in range(600)])


@pytest.fixture(scope="module")
def model(loans):
    paper = {"variables": [["income", "job"], ["age", "debt"]], "prune_on": "squared-error"}
    return trained(loans, paper=paper).model


def test_columns_match_by_name(model, loans):
    scores = model.score(loans, reasons=1)
    assert list(scores) == [
        *("id", "P_y0", "P_y1", "I_y", "EM_EVENTPROBABILITY", "EM_CLASSIFICATION", "_WARN_"),
        *("REASON_1", "REASON_1_CONTRIBUTION"),
    ]
    assert (scores["I_y"] == np.where(scores["P_y1"] > 0.5, "1", "0")).all()
    other = loans.drop(columns=["noise", "y"]).rename(columns=str.upper).assign(extra="x")
    pd.testing.assert_frame_equal(model.score(other.iloc[::-1, ::-1], reasons=1), scores[::-1])
    assert list(model.score(loans[:0], reasons=1)) == list(scores)
    with pytest.raises(InputError, match=r"lacks 'income'.*Did you mean 'incomes'"):
        model.score(loans.rename(columns={"income": "incomes"}))


def test_unseen_and_infinite_score_as_missing_and_are_counted(model, loans):
    odd = loans[:4].assign(job=["New", "New", None, None], age=[np.inf, None, -np.inf, None])
    with pytest.warns(DataWarning, match="'job' in 2 rows.*Infinite values .* 'age' in 2 rows"):
        scores = model.score(odd)
    assert scores["_WARN_"].tolist() == ["UI", "UM", "IM", "M"]
    with pytest.warns(DataWarning, match="Missing for the first time"):
        assert scores["P_y1"].equals(model.score(odd.assign(job=None, age=None))["P_y1"])


@pytest.mark.parametrize("source", ["new.csv", "new.parquet", "new.xlsx"])
@pytest.mark.parametrize("out", ["scores.csv", "scores.csv.gz", "scores.parquet"])
def test_a_file_scores_in_chunks_as_its_frame_does(
    model, loans, tmp_path, monkeypatch, source, out
):
    monkeypatch.setattr(delimited, "_PIECE", 2000)
    monkeypatch.setattr(workbooks, "_BLOCK_CELLS", 500)
    new = loans[:200].round(4)
    write = {"new.csv": new.to_csv, "new.parquet": new.to_parquet, "new.xlsx": new.to_excel}
    write[source](tmp_path / source, index=False)
    assert score_file(model, tmp_path / source, tmp_path / out, Options(reasons=2)).rows == 200
    written, expected = read_table(tmp_path / out), model.score(new, reasons=2)
    assert list(written) == list(expected)
    for name in ("id", "P_y1", "REASON_2", "REASON_2_CONTRIBUTION"):
        pd.testing.assert_series_equal(written[name], expected[name], check_exact=True)


def test_ids_are_written_as_typed_but_never_as_formulas(model, loans, tmp_path):
    ids = ["007", "1.10", "NA", "?", "-", "-5", 'a,"b"\nc', "=1+1", "@x"]
    loans[:9].assign(id=ids).to_csv(tmp_path / "new.csv", index=False)
    score_file(model, tmp_path / "new.csv", tmp_path / "scores.csv")
    with (tmp_path / "scores.csv").open(newline="") as file:
        assert [row["id"] for row in csv.DictReader(file)] == [*ids[:7], "'=1+1", "'@x"]


@pytest.mark.parametrize("lost", [0, -1])
def test_a_short_line_gets_no_score(model, loans, tmp_path, lost):
    lines = pd.concat([loans, loans]).to_csv(index=False).splitlines()
    lines[5] = lines[5].rpartition(",")[0] if lost else lines[5].partition(",")[2]
    (path := tmp_path / "new.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match="line 6 has 6 fields"):
        score_file(model, path, tmp_path / "scores.csv")
    assert not (tmp_path / "scores.csv").exists()
    with pytest.warns(DataWarning, match="line 6"):
        frame = read_table(path)
    with pytest.raises(InputError, match="too few fields on line 6"):
        model.score(frame)
    assert len(model.score(frame.dropna(how="all"))) == len(frame) - 1


def test_a_failure_loses_nothing(model, loans, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_PIECE", 2000)
    monkeypatch.setattr(workbooks, "_BLOCK_CELLS", 500)
    source, out = tmp_path / "new.csv", tmp_path / "scores.csv"
    source.write_text(loans.to_csv(index=False) + "ten,1,Self,1,1,1,600\n")
    out.write_text("earlier")
    with pytest.raises(InputError, match="'income', line 602: 'ten'"):
        score_file(model, source, out)
    assert out.read_text() == "earlier"
    assert set(tmp_path.iterdir()) == {source, out}
    (tmp_path / "link.csv").symlink_to(source)
    with pytest.raises(InputError, match="replace the input"):
        score_file(model, source, tmp_path / "link.csv")


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
@pytest.mark.parametrize("change", ["cut", "rewritten"])
def test_a_file_that_changes_while_it_is_scored(model, loans, tmp_path, monkeypatch, name, change):
    monkeypatch.setattr(delimited, "_PIECE", 2000)
    (loans.to_csv if name == "new.csv" else loans.to_parquet)(path := tmp_path / name)
    content = path.read_bytes()
    chunks = table_source(path, ReadingSettings()).stream(model.schema)
    next(chunks)
    path.write_bytes(content[: content.rfind(b"\n", 0, -500) + 1] if change == "cut" else content)
    with pytest.raises(InputError, match="changed while it was read"):
        list(chunks)


def test_a_broken_feed_is_named(model, loans, tmp_path):
    broken = loans.assign(income=None, age=[1e9] * 50 + [np.inf] + [*loans["age"][51:]])
    broken.to_csv(tmp_path / "new.csv", index=False)
    files = tmp_path / "new.csv", tmp_path / "scores.csv"
    scored = score_file(model, *files, Options(accept=["income"]))
    assert (scored.rows, scored.counts.infinite_rows) == (600, 1)
    infinite, outside, empty = scored.warnings
    assert "'age' in 1 row" in infinite
    assert "'age' in 50 rows" in outside
    assert "'income'" in empty


def test_commands(model, loans, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("model.bmaf")
    text = loans.to_csv(index=False)
    (tmp_path / "new.csv").write_text(text.replace("Self", "New", 2) + ",,,,,,\n")

    assert main(["score", "model.bmaf", "new.csv", "--out", "scores.csv"]) == 0
    said = capsys.readouterr()
    assert said.out == "Dropped 1 empty row.\nScored 600 rows into scores.csv.\n"
    assert "'job' in 2 rows" in said.err
    assert main(["score", "model.bmaf", "new.csv", "--out", "model.bmaf"]) == 2
    assert main(["inspect", "new.csv", "--out", "new.csv"]) == 2

    assert main(["inspect", "new.csv", "--target", "Y", "--json", "--out", "roles.toml"]) == 0
    listing = json.loads(capsys.readouterr().out)
    assert listing["rows"] == 600
    assert [column["role"] for column in listing["columns"]] == [*["input"] * 5, "target", "id"]
    assert listing["columns"][3]["missing"] == loans["debt"].isna().mean()
    assert main(["inspect", "new.csv", "--config", "roles.toml"]) == 0
    assert "declared an ID" in capsys.readouterr().out


def test_scoring_a_frame_imports_no_reader(model, tmp_path):
    model.save(tmp_path / "model.bmaf")
    program = (
        "import sys, pandas, bmaforest\n"
        "row = pandas.DataFrame({'income': ['1'], 'age': 1, 'job': 'Self', 'debt': 1})\n"
        "bmaforest.load('model.bmaf').score(row)\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    readers = {"chardet", "python_calamine", "pyreadstat", "bmaforest.tables.sources.files"}
    assert readers.isdisjoint(loaded.split())
