import numpy as np
import pandas as pd
import pytest

from bmaforest import DataWarning, InputError, read_table
from bmaforest.scoring.batch import Options, score_file
from bmaforest.settings import make_settings
from bmaforest.tables.intake import take_in
from bmaforest.training.pipeline import train_here

# Target, rows with a target, and inputs.
FILES = {
    **dict.fromkeys(
        ("hmeq.csv", "hmeq_sas_order.csv", "hmeq.sas7bdat", "hmeq.xlsx", "hmeq_relabelled.csv"),
        ("bad", 5960, 12),
    ),
    **{f"HMEQPERF_{quarter}_Q{quarter}.csv": ("BAD", 3364, 12) for quarter in range(1, 5)},
    "Telco-Customer-Churn.csv": ("Churn", 7043, 19),
    "bank-additional.csv": ("y", 4118, 20),
    "SeoulBikeData_cp1252.csv": ("Rented Bike Count", 8760, 12),
    "crx.data": ("column_16", 691, 15),
    "adsl.xpt": ("COMP24FL", 254, 31),
}

# Those whose classes do not tell which is the event.
EVENTS = {"crx.data": "+", "adult": ">50K", "credit_approval": "+"}


def train(path, target, event=None):
    settings = make_settings({"target": target, "event": event, "trees": 1})
    return train_here(path.name, take_in(read_table(path), settings), settings)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
@pytest.mark.parametrize("name", FILES)
def test_each_file_trains_and_scores_alike_in_chunks_and_whole(reference, tmp_path, name):
    path, (target, rows, inputs) = reference / "files" / name, FILES[name]
    run = train(path, target, EVENTS.get(name))
    assert (len(run.intake.frame), len(run.model.schema.inputs)) == (rows, inputs)
    if name == "bank-additional.csv":
        with pytest.raises(InputError, match="line 782"):
            score_file(run.model, path, tmp_path / "scores.parquet")
        return
    score_file(run.model, path, tmp_path / "scores.parquet")
    written = pd.read_parquet(tmp_path / "scores.parquet")
    pd.testing.assert_frame_equal(written, run.model.score(read_table(path)), check_exact=True)


@pytest.mark.slow
def test_each_table_trains_on_all_its_inputs(reference):
    for entry in pd.read_csv(reference / "data" / "index.csv").itertuples():
        run = train(
            reference / "data" / f"{entry.name}.csv.gz", entry.target, EVENTS.get(entry.name)
        )
        schema = run.model.schema
        assert (schema.target.task, len(run.intake.frame)) == (entry.task, entry.rows), entry.name
        assert len(schema.inputs) + len(schema.ids) == entry.columns - 1, entry.name
        assert schema.ids == (("customerID",) if entry.name == "telco_churn" else ())
        assert entry.task != "binary" or schema.target.classes[-1] == entry.event


@pytest.mark.parametrize("name", ["hmeq.sas7bdat", "hmeq.xlsx"])
def test_hmeq_is_one_table_in_three_formats(reference, name):
    text = read_table(reference / "files" / "hmeq_sas_order.csv")
    other = read_table(reference / "files" / name)
    pd.testing.assert_frame_equal(other, text, check_dtype=False, rtol=1e-8)


def test_particulars(reference):
    files = reference / "files"
    with pytest.raises(InputError, match="line 20 has 14 fields"):
        read_table(files / "hmeq_ragged.csv")
    with pytest.warns(DataWarning, match="line 782"):
        assert len(read_table(files / "bank-additional.csv")) == 4119
    assert read_table(files / "Telco-Customer-Churn.csv")["TotalCharges"].isna().sum() == 11
    bikes = read_table(files / "SeoulBikeData_cp1252.csv")
    assert bikes["Date"][0] == np.datetime64("2017-12-01")
    assert "Temperature(°C)" in bikes


@pytest.mark.slow
def test_scoring_files(reference, tmp_path):
    files, out = reference / "files", tmp_path / "scores.csv"
    paper = {
        "defaults": "published",
        "variables": [["JOB", "REASON", "DEBTINC"]],
        "prune_on": "squared-error",
    }
    settings = make_settings({"target": "BAD", "paper": paper})
    model = train_here("hmeq", take_in(read_table(files / "hmeq.csv"), settings), settings).model
    counts = score_file(model, files / "hmeq_no_target_blank_rows.csv", out)
    assert (counts.rows, counts.empty_rows, counts.counts.unseen) == (1013, 4946, {})
    accepting = Options(accept=["JOB", "REASON"])
    counts = score_file(model, files / "hmeq_relabelled.csv", out, accepting).counts
    assert counts.unseen
    assert (read_table(out)["_WARN_"] == "U").sum() >= max(counts.unseen.values())
