"""The regular round, and a table in parts."""

import os
from pathlib import Path

import pandas as pd
import pytest

from bmaforest import InputError, load, read_table
from bmaforest.scoring.batch import Options, score_file, score_parts
from bmaforest.settings.shortlist import ShortlistSettings
from bmaforest_flows.cli import main
from made_up import table, trained
from servers import Project

ROWS = table(rows=300, seed=1).assign(id=[f"{row:04}" for row in range(300)])


@pytest.fixture(scope="module")
def model():
    return trained(table().assign(id=range(600)), preset="scorecard", id=["id"]).model


@pytest.fixture(autouse=True)
def folder(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("model.bmaf")
    Path("in").mkdir()


def arrives(name, rows=ROWS):
    rows.to_csv(f"in/{name}.csv", index=False)


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.mark.parametrize("out", ["scores/*.csv", "in/*_scores.csv"])
def test_a_round_scores_each_file_once_and_keeps_what_it_issued(out, capsys):
    words = ["score", "model.bmaf", "in/*.csv", "--out", out]
    arrives("may", ROWS[:100])
    assert main(words) == 0
    issued = Path(out.replace("*", "may"))
    issued.write_text("as issued")
    arrives("april", ROWS[:50])
    arrives("june", ROWS[:70])
    assert main(words) == 0
    assert [len(pd.read_csv(out.replace("*", it))) for it in ("april", "june")] == [50, 70]
    capsys.readouterr()
    os.utime(issued, (0, 0))
    assert main(words) == 0
    said = capsys.readouterr()
    assert said.out == "Scored before, and left as they are: 3 files.\n"
    assert "may.csv has changed since it was scored" in said.err
    assert issued.read_text() == "as issued"


def test_a_broken_file_does_not_hold_up_the_next(capsys):
    arrives("1", ROWS.assign(income=None))
    arrives("2")
    assert main(["score", "model.bmaf", "in/*.csv", "--out", "scores/*.parquet"]) == 2
    assert "1 of 2 tables got no scores. in/1.csv: " in capsys.readouterr().err
    assert names("scores") == ["2.parquet"]


def test_the_star_is_never_a_files_name(capsys):
    arrives("may")
    assert main(["score", "model.bmaf", "in/may.csv", "--out", "scores/*.csv"]) == 0
    assert names("scores") == ["may.csv"]
    ROWS.to_parquet("in/may.parquet")
    for source, out, cause in [
        ("in/*", "other/*.csv", "would both go to"),
        ("in/*.csv", "in/*.csv", "replace the input"),
        ("in/may.csv", "in/*.csv", "replace the input"),
        ("sqlite:///loans.db", "other/*.csv", "a database has none"),
    ]:
        assert main(["score", "model.bmaf", source, "--out", out]) == 2
        assert cause in capsys.readouterr().err


def test_parts_give_the_scores_and_counts_of_one_process(model):
    ROWS.assign(age=ROWS["age"].mask(ROWS.index < 4, 999)).to_parquet(
        "book", partition_cols=["job"]
    )
    options = Options(reasons=2)
    whole = score_file(model, "book", Path("whole.parquet"), options)
    in_parts = score_parts(model, "book", Path("parts"), options, map)
    assert len(names("parts")) == 4
    pd.testing.assert_frame_equal(pd.read_parquet("parts"), pd.read_parquet("whole.parquet"))
    assert (vars(in_parts.counts), in_parts.warnings) == (vars(whole.counts), whole.warnings)
    assert "'age' in 4 rows" in whole.warnings[0]


def test_a_folder_of_parts_appears_whole_or_not_at_all(model):
    for name in "abc":
        arrives(name)
    score_parts(model, "in/*.csv", out := Path("scores.csv"), Options(), map)
    before = {path: path.read_bytes() for path in out.iterdir()}
    for spoilt in (ROWS.assign(income="much"), pd.concat([ROWS.assign(income=None)] * 4)):
        arrives("c", spoilt)
        with pytest.raises(InputError, match="'income'"):
            score_parts(model, "in/*.csv", out, Options(), map)
        assert {path: path.read_bytes() for path in out.iterdir()} == before
        assert names(".") == ["in", "model.bmaf", "scores.csv"]
    Path("in/c.csv").unlink()
    score_parts(model, "in/*.csv", out, Options(), map)
    assert names(out) == ["scores-00000.csv", "scores-00001.csv"]


def test_parts_replace_nothing_but_scores(model):
    arrives("a")
    Path("mine").mkdir()
    ROWS.to_parquet("mine/part-0.parquet")
    for out, options, cause in [
        ("mine", Options(), "not a folder of scores"),
        ("in", Options(), "lies in the other"),
        ("new", Options(shortlist=ShortlistSettings(best=3)), "Leave out --dask"),
    ]:
        with pytest.raises(InputError, match=cause):
            score_parts(model, "in/*.csv", Path(out), options, map)
    assert names("mine") == ["part-0.parquet"]


# Loaded by each worker. The first to finish reading a part dies before its scores are kept.
DEATH = """
import os, pathlib
from bmaforest.tables import writing
def dask_setup(worker):
    write = writing._write_parquet
    def dying(tables, stream):
        write(tables, stream)
        try:
            pathlib.Path({mark!r}).touch(exist_ok=False)
        except FileExistsError:
            return
        os._exit(1)
    writing._write_parquet = dying
"""


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_scores(tmp_path):
    distributed = pytest.importorskip("distributed")
    from bmaforest_flows.running.dask_client import local_cluster_options

    ROWS.to_parquet("book", partition_cols=["job"])
    (script := tmp_path / "death.py").write_text(DEATH.format(mark=str(tmp_path / "died")))
    options = local_cluster_options(2)
    with distributed.LocalCluster(**options, preload=[str(script)]) as cluster:
        words = ["score", "model.bmaf", "book", "--reasons", "1", "--out"]
        assert main([*words, "parts", "--dask", cluster.scheduler_address]) == 0
    assert Path("died").exists()
    assert main([*words, "whole.parquet"]) == 0
    pd.testing.assert_frame_equal(pd.read_parquet("parts"), pd.read_parquet("whole.parquet"))
    expected = load("model.bmaf").score(ROWS).set_index("id")["P_y1"]
    assert pd.read_parquet("parts").set_index("id")["P_y1"].sort_index().equals(expected)


@pytest.mark.slow
def test_a_local_cluster_passes_on_a_refusal(capsys):
    pytest.importorskip("distributed")
    arrives("a")
    arrives("b", ROWS.assign(income="much"))
    words = ["score", "model.bmaf", "in/*.csv", "--out", "parts", "--dask", "local"]
    assert main([*words, "--workers", "1"]) == 2
    assert "b.csv" in capsys.readouterr().err
    assert names(".") == ["in", "model.bmaf"]


SCHEDULE = """
import pathlib, shutil, pandas, pytest
from bmaforest import InputError, revise
from bmaforest_flows.score import score
table = dict(out="sqlite:///scores.db", out_table="scores", if_exists="append")
def rounds():
    return score("model.bmaf", "in/*.csv", "scores/*.csv"), score("model.bmaf", "in/*.csv", **table)
assert rounds() == (150, 150)
revise("model.bmaf", dict(calibration=dict(mean_probability=0.1))).save("model.bmaf")
shutil.copy("later.csv", "in/april.csv")
assert rounds() == (30, 30)
assert rounds() == (0, 0)
with pytest.raises(InputError, match=r"Put a \\* in out"):
    score("model.bmaf", "in/*.csv", "all.csv")
assert score(pathlib.Path("model.bmaf"), pandas.read_csv("later.csv"), pathlib.Path("f.csv")) == 30
"""


@pytest.mark.slow
def test_the_flow_scores_each_file_once_into_files_or_a_table(tmp_path):
    arrives("may", ROWS[:100])
    arrives("june", ROWS[100:150])
    ROWS[150:180].to_csv("later.csv", index=False)
    project = Project(tmp_path)
    # Prefect logs the traceback of any error that a flow raises to a program.
    project.run("--version", before=SCHEDULE, PREFECT_LOGGING_LEVEL="CRITICAL")
    assert names("scores") == ["april.csv", "june.csv", "may.csv"]
    assert len(read_table(f"sqlite:///{tmp_path}/scores.db", table="scores")) == 180
    assert sorted(run.data.metrics["rows"] for run in project.runs()) == [30] * 3 + [
        50,
        50,
        100,
        100,
    ]
