"""The training commands, from a new folder to the scores."""

import hashlib
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import urlparse
from urllib.request import url2pathname

import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from bmaforest import load
from bmaforest.datasets import simulate_loans
from bmaforest.settings import read_settings
from made_up import table, trained
from servers import Project, start_prefect

pytestmark = pytest.mark.slow

BRANCHES = range(1, 6)


def artefacts(run):
    return Path(url2pathname(urlparse(run.info.artifact_uri).path))


def reproduces_its_metrics(project, file):
    project.run("score", "run/model.bmaf", file, "--out", "scores.csv")
    actual = pd.read_csv(project.folder / file)["BAD"]
    chances = pd.read_csv(project.folder / "scores.csv")["P_BAD1"]
    stated = project.summary()["metrics"]["sbc"]["all"]
    assert roc_auc_score(actual, chances) == pytest.approx(stated["auc"], abs=1e-9)
    assert log_loss(actual, chances) == pytest.approx(stated["log_loss"], abs=1e-9)
    assert ((actual - chances) ** 2).sum() == pytest.approx(stated["sse"])


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A first run with nothing set up; then a server on the history that it left."""
    project = Project(tmp_path_factory.mktemp("demo"), fresh=True)
    project.printed = project.run("demo", "--out", "run")
    with ExitStack() as stack:
        project.api = start_prefect(stack, project.home)
        yield project


def test_the_terminal_shows_progress_and_a_summary_and_no_log(demo):
    progress = demo.printed.stderr.splitlines()
    assert all(line.startswith(("Starting", "Running", "Done: ")) for line in progress)
    for expected in ("simulated", "event: 1", "random forest", "'APPLIED'", "run/report.html"):
        assert expected in demo.printed.stdout
    assert {path.name for path in demo.folder.iterdir()} == {".prefect", "mlruns", "run"}


def test_every_task_is_in_the_history_with_the_diagram_s_arrows(demo):
    _, run = demo.runs()
    tasks = demo.task_runs(run)
    names = {task["id"]: task["name"] for task in tasks}
    arrows = {
        task["name"]: {
            names[edge["id"]] for edges in task["task_inputs"].values() for edge in edges
        }
        for task in tasks
    }
    pairs = {f"{box} {i}": i for box in ("tree", "surrogate") for i in BRANCHES}
    assert arrows == {
        "data": set(),
        "partition": {"data"},
        **{f"selection {i}": {"partition"} for i in BRANCHES},
        **{name: {f"selection {i}"} for name, i in pairs.items()},
        "weights": set(pairs),
        "scoring": {"weights"},
        "evaluation": {"scoring"},
        "report": {"evaluation"},
        "MLflow": {"report"},
        "compare-0": set(),
    }
    assert {task["state_type"] for task in tasks} == {demo.flow_run(run)["state_type"]}
    assert demo.flow_run(run)["state_type"] == "COMPLETED"


def test_the_two_runs_link_to_each_other(demo):
    _, run = demo.runs()
    posted = {artifact["type"]: artifact["data"] for artifact in demo.artifacts(run)}
    assert run.info.run_id in posted["markdown"]
    assert f"{run.data.metrics['test.auc']:.4f}" in posted["table"]
    assert demo.flow_run(run)["id"] in run.data.tags["mlflow.note.content"]


def test_mlflow_has_the_whole_run(demo):
    (_, run), summary = demo.runs(), demo.summary()
    assert run.info.status == "FINISHED"
    assert run.info.run_id == load(demo.folder / "run/model.bmaf").origin.mlflow_run_id
    assert run.data.params["data_digest"] == summary["data_digest"]
    assert (run.data.params["seed"], run.data.params["paper.max_hidden"]) == ("0", "8")
    assert run.data.tags["version.pandas"] == pd.__version__
    for weighting, partitions in summary["metrics"].items():
        prefix = "" if weighting == "sbc" else f"{weighting}."
        for partition, figures in partitions.items():
            assert run.data.metrics[f"{prefix}{partition}.auc"] == figures["auc"]
    assert "sbc.test.auc" not in run.data.metrics
    files = "bags.csv scores.csv weights.csv roc.svg lift.svg report.html score_code/sqlite.sql"
    assert all((artefacts(run) / name).stat().st_size for name in files.split())
    children = {child.info.run_name: child for child in demo.runs(run)}
    assert len(children) == 5
    for number, tree in enumerate(summary["trees"], 1):
        child = children[f"branch {number}"]
        assert (child.info.status, child.data.metrics["sbc"]) == ("FINISHED", tree["sbc"])
        for name in ("rules.txt", "tree.svg", "surrogate_weights.csv", "surrogate_roc.svg"):
            assert (artefacts(child) / name).exists()
        assert len(demo.mlflow.get_metric_history(child.info.run_id, "surrogate.training_loss")) > 1


def test_no_row_is_logged_or_left_behind(demo):
    ages = [repr(age).encode() for age in simulate_loans()["CLAGE"].dropna().tolist()[:300]]
    for path in (demo.folder / "mlruns").rglob("*.csv"):
        cells = set(path.read_bytes().replace(b"\n", b",").replace(b"\r", b"").split(b","))
        assert sum(age in cells for age in ages) < 30, path
    assert not list(demo.home.glob("bmaforest/resume/*"))
    assert not list(demo.folder.glob("mlruns/**/*.pkl"))


def test_a_fresh_process_reproduces_the_metrics(demo):
    reproduces_its_metrics(demo, "run/loans.csv")


def test_the_paper_on_hmeq(reference, tmp_path):
    project, hmeq = Project(tmp_path), reference / "files" / "hmeq.csv"
    printed = project.run("paper", hmeq, "--out", "run").stdout
    assert all(f"Table {number}." in printed for number in range(1, 7))
    page = (tmp_path / "run/report.html").read_text()
    assert all(f"Table {number}." in page for number in range(1, 7))
    assert project.summary()["finding"] in page
    assert (project.summary()["rows"], project.summary()["base"]) == (5960, 1.002)
    reproduces_its_metrics(project, hmeq)


def test_the_paper_downloads_its_table_and_repeats(tmp_path):
    served = tmp_path / "hmeq.csv"
    simulate_loans(500).drop(columns=["ID", "APPLIED"]).to_csv(served, index=False)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    project = Project(tmp_path / "project")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        local = (
            "from bmaforest.studies.hmeq import table_file as hmeq\n"
            f"hmeq.URL = 'http://127.0.0.1:{server.server_port}/hmeq.csv'\n"
            f"hmeq.SHA256 = {hashlib.sha256(served.read_bytes()).hexdigest()!r}"
        )
        words = ("paper", "--repeats", 2, "--out", "run")
        printed = project.run(*words, before=local, no_proxy="127.0.0.1").stdout
        server.shutdown()
    assert (project.folder / "data/hmeq.csv").read_bytes() == served.read_bytes()
    tables = (artefacts(project.runs()[0]) / "tables.txt").read_text()
    assert "Paired differences, on rows that no node saw" in tables
    assert printed.startswith(tables)
    assert (project.folder / "run/tables.txt").read_text() == tables


@pytest.mark.parametrize("workers", [1, 4])
def test_the_model_is_the_same_with_prefect_and_any_number_of_workers(tmp_path, workers):
    project, frame = Project(tmp_path), table().round(6)
    frame.to_csv(tmp_path / "t.csv", index=False)
    words = ("--trees", 12, "--seed", 3, "--prior", 0.05, "--workers", workers, "--out", "run")
    printed = project.run("train", "t.csv", "--target", "y", *words).stdout
    plain = trained(frame, trees=12, seed=3, prior=0.05, execution={"workers": 2})
    assert load(tmp_path / "run/model.bmaf").fingerprint == plain.model.fingerprint
    assert f"cut-off of {project.summary()['cutoff']:.4g}" in printed
    (run,) = project.runs()
    assert len(project.runs(run)) == 10
    assert "Tree 12" in (artefacts(run) / "rules.txt").read_text()
    for number in range(1, 13):
        branch = artefacts(run) / "branches" / f"{number:02}"
        assert (branch / "rules.txt").read_text().startswith(f"Tree {number}:")
        names = {file.name for file in branch.iterdir()}
        assert {"tree.svg", "surrogate_weights.csv", "surrogate_training_curve.svg"} <= names


@pytest.mark.parametrize(
    ("preset", "task", "flow"),
    [
        ("accurate", "multiclass", "train"),
        ("compact", "binary", "train"),
        ("brf", "regression", "brf"),
    ],
)
def test_other_presets_with_awkward_names(tmp_path, preset, task, flow):
    project = Project(tmp_path)
    frame = table(task, rows=300).round(6).rename(columns={"age": "age (%), <years>"})
    frame.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "s.toml").write_text('[columns."age (%), <years>"]\nspecial_codes = [18]\n')
    words = ("--preset", preset, "--trees", 12, "--config", "s.toml", "--out", "run")
    project.run("train", "t.csv", "--target", "y", *words)
    (run,) = project.runs()
    assert project.prefect("GET", f"/flows/{project.flow_run(run)['flow_id']}")["name"] == flow
    assert {task["state_type"] for task in project.task_runs(run)} == {"COMPLETED"}
    # The logged settings, without Prefect, give the model again.
    again = trained(frame, **read_settings(artefacts(run) / "settings.toml"))
    assert again.model.fingerprint == project.summary()["model_fingerprint"]
