"""The plain install, as a stranger gets it: in a clean environment, away from this checkout."""

import os
import signal
import subprocess
import sys
import tarfile

import pandas as pd
import pytest

from made_up import table
from manual import ROOT
from servers import answers, clean_environment, eventually, free_port

pytestmark = pytest.mark.slow


def call(*words, status=0, **options):
    done = subprocess.run(words, capture_output=True, text=True, timeout=1800, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return folder


@pytest.fixture(scope="module")
def programs(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    call(sys.executable, "-m", "venv", folder)
    wheel = next(built.glob("*.whl"))
    call(folder / "bin" / "pip", "install", "--constraint", ROOT / "constraints.txt", wheel)
    return folder / "bin"


@pytest.fixture
def desk(tmp_path):
    """A folder with a `flows` package of its own, as most Prefect projects have."""
    for name in ("flows", "nodes"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise RuntimeError('not ours')")
    table().to_excel(tmp_path / "table.xlsx", index=False)
    environment = clean_environment(tmp_path / ".prefect")
    environment.pop("PYTHONPATH", None)
    return {"cwd": tmp_path, "env": environment}


def test_the_sdist_holds_no_data_and_no_runs(built):
    with tarfile.open(next(built.glob("*.tar.gz"))) as archive:
        tops = {name.split("/")[1] for name in archive.getnames()}
    assert {"nodes", "flows"} <= tops
    assert not tops & {"data", "mlruns", ".venv"}


def test_the_wheel_runs_demo_train_score_and_ui(programs, desk):
    command = programs / "bmaforest"
    assert "simulated" in call(command, "demo", **desk).stdout
    train = (command, "train", "table.xlsx", "--target", "y")
    call(*train, "--preset", "accurate", "--out", "run", **desk)
    call(command, "score", "run/model.bmaf", "table.xlsx", "--out", "scores.parquet", **desk)
    assert len(pd.read_parquet(desk["cwd"] / "scores.parquet")) == 600
    assert (
        'pip install "bmaforest[dask]"' in call(*train, "--dask", "local", status=2, **desk).stderr
    )

    prefect, mlflow = free_port(), free_port()
    ports = ["--prefect-port", str(prefect), "--mlflow-port", str(mlflow)]
    with subprocess.Popen([command, "ui", *ports], stdout=subprocess.PIPE, text=True, **desk) as ui:
        try:
            assert any(line.startswith("Deployments") for line in ui.stdout)
            eventually(lambda: answers(f"http://127.0.0.1:{prefect}/api/health"))
            eventually(lambda: answers(f"http://127.0.0.1:{mlflow}/health"))
        finally:
            ui.send_signal(signal.SIGTERM)
    assert ui.returncode == 0


@pytest.mark.skipif(not os.path.lexists(ROOT / ".git"), reason="not a git checkout")
def test_it_installs_from_a_git_url(programs, desk):
    call(programs / "pip", "install", "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    call(programs / "bmaforest", "demo", "--out", "run", **desk)
    assert (desk["cwd"] / "run" / "report.html").stat().st_size > 10_000
