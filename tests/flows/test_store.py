import shutil

import pytest

from bmaforest import InputError, load
from bmaforest_flows.pipeline.out_folder import rescue
from bmaforest_flows.running.errors import RunError
from bmaforest_flows.tracking.store import open_store, store_errors
from made_up import table, trained
from servers import empty_store


@pytest.fixture(scope="module")
def model():
    return trained(table(), weighting="equal").model


@pytest.fixture
def run_id(tmp_path, monkeypatch, model):
    """A run with a model, registered as `risk`, in a folder whose name is awkward in a URI."""
    folder = tmp_path / "Zoë's 100% #1?"
    (folder / "mlruns").mkdir(parents=True)
    shutil.copy(empty_store(), folder / "mlruns")
    monkeypatch.chdir(folder)
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "MLFLOW_EXPERIMENT_NAME"):
        monkeypatch.delenv(name, raising=False)
    store = open_store()
    run = store.client.create_run(store.experiment_id()).info
    model.save(tmp_path / "model.bmaf")
    store.client.log_artifact(run.run_id, tmp_path / "model.bmaf")
    store.client.create_registered_model("risk")
    store.client.create_model_version("risk", f"{run.artifact_uri}/model", run.run_id)
    store.client.set_registered_model_alias("risk", "approved", "1")
    assert sorted(path.name for path in tmp_path.iterdir()) == [folder.name, "model.bmaf"]
    return run.run_id


def test_every_form_of_uri(run_id, model):
    runs = [f"runs:/{run_id}{tail}" for tail in ("", "/", "/model", "/model.bmaf")]
    for uri in (*runs, "models:/risk/1", "models:/risk/latest", "models:/risk@approved"):
        assert load(uri).fingerprint == model.fingerprint


def test_a_wrong_uri_says_what_is_wrong(run_id):
    store = open_store()
    empty = store.client.create_run(store.experiment_id()).info.run_id
    cases = {
        "runs:/": "use runs:/RUN_ID",
        "runs:/" + "0" * 32: "not found",
        f"runs:/{run_id}/report.html": "use runs:/RUN_ID",
        f"runs:/{empty}": "holds no model.bmaf",
        "models:/risk": "NAME@ALIAS",
        "models:/risk/9": "not found",
        "models:/rsk@champion": "Did you mean 'risk'",
        "models:/risk@champion": "--promote",
    }
    for uri, expected in cases.items():
        with pytest.raises(InputError, match=expected):
            load(uri)


def test_a_moved_folder_keeps_its_artefacts(run_id, model, tmp_path, monkeypatch):
    moved = tmp_path / "elsewhere"
    open_store().folder.parent.rename(moved)
    monkeypatch.chdir(moved)
    assert load("models:/risk@approved").fingerprint == model.fingerprint
    location = open_store().client.get_model_version_download_uri("risk", "1")
    assert location.startswith(moved.as_uri())


def test_a_copy_writes_to_itself(run_id, tmp_path, monkeypatch):
    original = open_store().folder
    monkeypatch.chdir(shutil.copytree(original.parent, tmp_path / "copy"))
    before = sorted(original.rglob("*"))
    store = open_store()
    assert store.client.get_run(run_id).info.artifact_uri.startswith(store.folder.as_uri())
    new_run = store.client.create_run(store.experiment_id()).info.run_id
    store.client.log_text(new_run, "text", "new.txt")
    assert len(list(store.folder.rglob("new.txt"))) == 1
    assert sorted(original.rglob("*")) == before


def test_a_deleted_experiment_is_explained(run_id):
    store = open_store()
    store.client.delete_experiment(store.experiment_id())
    with pytest.raises(RunError, match="was deleted"):
        store.experiment_id()


def test_no_password_is_shown():
    uri = "postgresql://ann:s3cret@127.0.0.1/runs"
    with pytest.raises(RunError) as caught, store_errors(uri):
        raise OSError(f"cannot open {uri}")
    assert "s3cret" not in str(caught.value)
    assert "postgresql://127.0.0.1/runs" in str(caught.value)


def test_a_model_is_rescued_into_the_first_place_that_takes_it(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    path = rescue(model, tmp_path / "file" / "out")
    assert path.parent == tmp_path
    assert load(path).fingerprint == model.fingerprint
