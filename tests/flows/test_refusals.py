"""Bad input gives one line and status 2, and nothing is started or written."""

import os
import subprocess
import sys

import pytest

from bmaforest_flows.cli import COMMANDS, main, make_parser
from bmaforest_flows.pipeline import jobs
from bmaforest_flows.servers.processes import Service
from made_up import table

TRAIN = ["train", "t.csv", "--target", "y"]


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("PREFECT_API_URL", "MLFLOW_TRACKING_URI"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(Service, "__init__", lambda *_, **__: pytest.fail("a server started"))
    table().to_csv("t.csv", index=False)
    table().assign(y=1).to_csv("one.csv", index=False)
    table().groupby("y").head(2).to_csv("few.csv", index=False)
    (tmp_path / "taken" / "model.bmaf").mkdir(parents=True)
    (tmp_path / "bad.toml").write_text("[paper]\ndeepth = 3\n")

    def refuse(words):
        before = sorted(tmp_path.rglob("*"))
        assert main(words) == 2
        assert sorted(tmp_path.rglob("*")) == before
        printed = capsys.readouterr()
        assert (printed.out, printed.err.count("\n")) == ("", 1)
        return printed.err

    return refuse


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["train", "absent.csv", "--target", "y"], "absent.csv"),
        (["train", "t.csv"], "--target"),
        (["train", "t.csv", "--target", "incme"], "Did you mean 'income'"),
        (["train", "one.csv", "--target", "y"], "'y'"),
        (["train", "few.csv", "--target", "y"], "rows"),
        ([*TRAIN, "--trees", "0"], "trees"),
        ([*TRAIN, "--base", "0.5"], "paper.base"),
        ([*TRAIN, "--base", "1.01", "--preset", "compact"], "leave it out with compact"),
        ([*TRAIN, "--event-is", "bad"], "'unwanted' or 'wanted'"),
        ([*TRAIN, "--config", "bad.toml"], "paper.depth"),
        ([*TRAIN, "--out", "t.csv"], "not a folder"),
        ([*TRAIN, "--out", "t.csv/inner"], "not a folder"),
        ([*TRAIN, "--out", "taken"], "a folder has that name"),
        ([*TRAIN, "--out", "x" * 300], "too long"),
        ([*TRAIN, "--segment", "jb"], "job"),
        ([*TRAIN, "--promote"], "--register"),
        ([*TRAIN, "--register", "a/b"], "letter or digit"),
        ([*TRAIN, "--device", "abacus"], "abacus"),
        (["demo", "--out", "t.csv"], "not a folder"),
        (["paper", "absent.csv"], "absent.csv"),
        (["paper", "t.csv"], "BAD"),
        (["paper", "t.csv", "--repeats", "-1"], "--repeats"),
        (["paper", "t.csv", "--seed", "-1"], "seed"),
        (["validate", "t.csv"], "a model and then a table"),
        (["validate", "m.bmaf", "t.csv", "--score", "age"], "a table alone"),
        (["validate", "absent.bmaf", "--target", "y", "t.csv"], "absent.bmaf"),
        (["validate", "--score", "agge", "t.csv", "--target", "y"], "Did you mean 'age'"),
        (["register", "absent.bmaf", "risk"], "absent.bmaf"),
        (["register", "m.bmaf", "a/b"], "letter or digit"),
        (["ui", "--prefect-port", "70000"], "not a port"),
        (["score", "runs:/abc", "t.csv", "--out", "s.csv"], "no mlruns"),
    ],
)
def test_refused(refusal, words, expected):
    assert expected in refusal(words)


def test_dask_without_its_extra(refusal, monkeypatch):
    monkeypatch.setattr(jobs, "find_spec", lambda name: None)
    assert "'dask' extra" in refusal([*TRAIN, "--dask", "local"])


@pytest.mark.parametrize("command", ["train", "demo", "paper", "ui", "validate", "register"])
def test_help_imports_no_heavy_library(command):
    words = [sys.executable, "-X", "importtime", "-m", "bmaforest_flows", command, "--help"]
    report = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "pandas", "sklearn", "torch", "prefect", "mlflow"}


def test_every_example_in_the_help_is_understood():
    parser = make_parser()
    for name, command in COMMANDS.items():
        assert parser.parse_args(command.examples[0].split()).run.__module__.endswith(name)
        assert all(parser.parse_args(example.split()) for example in command.examples)


def test_telemetry_is_off_unless_the_user_says_otherwise():
    code = "import bmaforest_flows, os; print(os.environ['DO_NOT_TRACK'], os.environ[NAME])"
    name = "PREFECT_SERVER_ANALYTICS_ENABLED"
    environment = {k: v for k, v in os.environ.items() if k != "DO_NOT_TRACK"} | {name: "1"}
    words = [sys.executable, "-c", code.replace("NAME", repr(name))]
    assert subprocess.check_output(words, env=environment, text=True) == "true 1\n"
