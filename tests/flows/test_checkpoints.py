import os
import stat
import time

import pytest
from prefect.settings import PREFECT_HOME, temporary_settings

from bmaforest.settings import make_settings
from bmaforest.training.intake import read_intake
from bmaforest_flows.running import checkpoints, versions
from bmaforest_flows.running.checkpoints import Checkpoints, node_key
from made_up import table


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "MIN_FREE_BYTES", 0)
    with temporary_settings({PREFECT_HOME: tmp_path}):
        for_run().save("tree 1", "grown")
        yield tmp_path / "bmaforest"


def for_run(frame=None, **values):
    settings = make_settings({"target": "y"}, values)
    intake = read_intake(table() if frame is None else frame, settings)
    return Checkpoints(intake, settings)


def test_the_same_run_finds_its_results_with_any_number_of_workers():
    assert for_run(execution={"workers": 7}).load("tree 1").value == "grown"
    assert for_run().load("tree 2") is None
    assert node_key("trees 1", [range(5)]) != node_key("trees 1", [range(4)])


@pytest.mark.parametrize(
    "values", [{"seed": 1}, {"paper": {"depth": 5}}, {"execution": {"device": "cuda"}}]
)
def test_other_settings_find_nothing(values):
    assert for_run(**values).load("tree 1") is None


@pytest.mark.parametrize("row", range(0, 600, 60))
def test_one_changed_cell_finds_nothing(row):
    frame = table()
    frame.loc[row, "income"] += 0.01
    assert for_run(frame).load("tree 1") is None


@pytest.mark.parametrize("change", ["incumbent", "test", "test's incumbent", "rejects"])
def test_a_change_in_a_second_file_or_a_column_that_is_no_input_finds_nothing(tmp_path, change):
    def again(change=None):
        frames = [table(seed=seed).assign(old=lambda rows: rows["age"] * 2) for seed in range(3)]
        cells = {"incumbent": (0, "old"), "test": (1, "age"), "test's incumbent": (1, "old")}
        if change:
            frame, column = cells.get(change, (2, "age"))
            frames[frame].loc[7, column] += 1
        frames[1].to_csv(test := tmp_path / "test.csv", index=False)
        frames[2].to_csv(rejects := tmp_path / "rejects.csv", index=False)
        files = {"test_file": str(test), "rejects": {"file": str(rejects)}}
        return for_run(frames[0], incumbent="old", **files)

    again().save("paper", "trained")
    assert again().load("paper").value == "trained"
    assert again(change).load("paper") is None


def test_another_version_finds_nothing(monkeypatch):
    monkeypatch.setattr(versions, "__version__", "99")
    assert for_run().load("tree 1") is None


def test_a_damaged_result_is_made_again(home):
    (file,) = home.glob("resume/*/*")
    file.write_bytes(file.read_bytes()[:-3])
    assert for_run().load("tree 1") is None


def test_results_are_private_and_do_not_stay_for_ever(home):
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    (folder,) = home.glob("resume/*")
    os.utime(folder, (0, time.time() - 8 * 86_400))
    for_run(seed=1)
    assert not folder.exists()


def test_a_nearly_full_disk_is_left_to_the_model(monkeypatch):
    monkeypatch.setattr(checkpoints, "MIN_FREE_BYTES", 2**70)
    for_run().save("tree 2", "grown")
    assert for_run().load("tree 2") is None
