import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from bmaforest import InputError
from bmaforest.evaluation.held_out import held_out
from bmaforest.presets.registry import method_of
from bmaforest.reporting.artefacts import write_run_artefacts
from bmaforest.settings import make_settings
from bmaforest.training.intake import read_intake
from made_up import table, trained

PARTS = np.resize(["Train", "TRAIN", "train", "Validate", " test"], 600)
FOREST = {"preset": "accurate", "trees": 16}


def taken(frame, **values):
    settings = make_settings({"target": "y"}, values)
    return read_intake(frame, settings)


def saved(frame, folder):
    frame.to_csv(folder / "test.csv", index=False)
    return str(folder / "test.csv")


@pytest.mark.parametrize("method", [{"weighting": "sbc-tree"}, FOREST])
def test_a_partition_column_gives_the_three_partitions(method, tmp_path):
    frame = table().assign(part=PARTS)
    run = trained(frame, partition="PART", **method)
    assert "part" not in [column.name for column in run.model.schema.inputs]
    for name, word in {"validation": "Validate", "test": " test"}.items():
        rows = frame[frame["part"] == word]
        expected = roc_auc_score(rows["y"], run.model.score(rows)["P_y1"])
        assert run.scoring.metrics[run.fit.weighting][name]["auc"] == pytest.approx(expected)
    bag = run.own_rows(method_of(run.settings).bag(run.fit, 0))
    assert run.scoring.partitions["train"][bag].all()
    write_run_artefacts(run, tmp_path)
    listed = pd.read_csv(tmp_path / "bags.csv").query("tree_1 == 1")["row"] - 1
    assert listed.tolist() == frame.index[frame["part"] != " test"][bag].tolist()


def test_a_preset_without_validation_learns_nothing_from_those_rows():
    frame = table().assign(part=PARTS)
    flipped = frame.assign(y=np.where(PARTS == "Validate", 1, frame["y"]))
    one, other = (trained(rows, partition="part", prior=0.1, **FOREST) for rows in (frame, flipped))
    pd.testing.assert_frame_equal(one.model.score(frame), other.model.score(frame))


def test_enterprise_miner_s_indicator_needs_a_mapping():
    frame = table().assign(_PartInd_=np.resize([1.0, 1.0, 0.0], 600))
    with pytest.raises(InputError, match=r"'_PartInd_', row 1.*partition_values"):
        taken(frame, partition="_PartInd_")
    meaning = {"1": "train", "0": "validate"}
    run = trained(frame, partition="_PartInd_", partition_values=meaning, **FOREST)
    assert (held_out(run).kind, len(held_out(run).data)) == ("validation", 200)


@pytest.mark.parametrize(
    ("parts", "message"),
    [(["train", "test", None], "row 3.*empty cell"), (["test", "validate"], "marks no row")],
)
def test_a_faulty_partition_is_refused(parts, message):
    with pytest.raises(InputError, match=message):
        taken(table().assign(part=parts * (600 // len(parts))), partition="part")


def test_a_partition_that_parts_copies_or_ids_is_kept_and_warned_of():
    frame = table().assign(part=np.repeat(["train", "test"], [500, 100]), key=np.arange(600) % 570)
    intake = taken(frame, partition="part", id=["key"])
    assert len(intake.test) == 100
    assert intake.warnings[0].startswith("30 of the 100 held-out rows")


def test_a_test_file_is_scored_as_any_file_and_teaches_nothing(tmp_path):
    later = table(rows=300, seed=1)
    later.loc[:9, "job"] = "Pilot"
    written = later.iloc[:, ::-1].rename(columns=str.upper).assign(extra=1)
    written["Y"] = written["Y"].where(written.index < 295)
    run = trained(table(), test_file=saved(written, tmp_path), **FOREST)
    assert run.model.fingerprint == trained(table(), test_share=0, **FOREST).model.fingerprint
    expected = roc_auc_score(later["y"][:295], run.model.score(later[:295])["P_y1"])
    assert run.scoring.metrics[run.fit.weighting]["test"]["auc"] == pytest.approx(expected)
    assert run.intake.frame["age"][run.intake.is_test].tolist() == later["age"][:295].tolist()
    notes = " ".join(run.intake.notes)
    assert "'job' in 10 rows" in notes
    assert "5 rows with no target" in notes
    assert not run.intake.warnings


def test_a_test_file_that_repeats_rows_is_warned_of(tmp_path):
    new = table(rows=100, seed=1)
    intake = taken(table(), test_file=saved(pd.concat([table()[:40], new, new]), tmp_path))
    assert "40 of the 240 held-out rows" in intake.warnings[0]
    assert "100 repeated rows" in intake.warnings[1]
    assert intake.test.weighing.rows == pytest.approx(140)


@pytest.mark.parametrize("is_oversampled", [True, False])
def test_under_a_prior_a_test_file_may_be_oversampled_or_not(tmp_path, is_oversampled):
    later = table(rows=3000, seed=1)
    if not is_oversampled:
        later = pd.concat([later[later["y"] == 0], later[later["y"] == 1][:110]])
    judged = held_out(trained(table(), test_file=saved(later, tmp_path), prior=0.05, **FOREST))
    assert judged.calibration(bands=1)[0].observed == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize(("absent", "message"), [("y", "target 'y'"), ("age", "'age'")])
def test_a_test_file_without_a_needed_column_is_refused(tmp_path, absent, message):
    with pytest.raises(InputError, match=f"--test: .*{message}"):
        taken(table(), test_file=saved(table(seed=1).drop(columns=absent), tmp_path))
