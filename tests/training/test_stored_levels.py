import zipfile

import numpy as np
import pandas as pd
import pytest

import bmaforest
from bmaforest.reporting.artefacts import write_run_artefacts
from made_up import table, trained

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
PRESETS = {
    "scorecard": {"preset": "scorecard"},
    "accurate": {"preset": "accurate", "trees": 24},
    "compact": {"preset": "compact", "trees": 2},
    "paper": {"weighting": "sbc-tree"},
}


def stored_text(model, folder):
    model.save(folder / "model.bmaf")
    with zipfile.ZipFile(folder / "model.bmaf") as file:
        return b"".join(map(file.read, file.namelist())).decode("latin-1")


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("addresses", [3, 166])
def test_no_level_of_one_row_is_stored(preset, addresses, tmp_path):
    frame = table(rows=1000).assign(w=np.resize([1, 40], 1000))
    frame.loc[: addresses - 1, "job"] = [f"person{n}@example.org" for n in range(addresses)]
    run = trained(frame, weight="w", keep=["job"], **PRESETS[preset])
    assert "example.org" not in stored_text(run.model, tmp_path) + " ".join(run.intake.notes)

    loaded, rows = bmaforest.load(tmp_path / "model.bmaf"), frame[~run.intake.is_test]
    assert (
        loaded.score(rows)["P_y1"].tolist()
        == run.model.forest.predict(run.intake.data.x)[:, 1].tolist()
    )
    pair = loaded.score(frame.iloc[[0, 0]].assign(job=["person0@example.org", "Pilot"]))
    assert pair["P_y1"].nunique() == 1


@pytest.mark.parametrize("preset", ["scorecard", "paper"])
def test_no_file_of_a_run_names_a_level_of_one_row(preset, tmp_path):
    frame = table(rows=1000).assign(
        sex=np.resize(["F", "M"], 1000), shop=np.resize(["A", "B"], 1000)
    )
    for name in ("job", "sex", "shop"):
        frame.loc[:19, name] = [f"person{n}@example.org" for n in range(20)]
    values = {"protected": ["sex"], "event_is": "unwanted", "decisions": {"cutoff": 0.3}}
    values |= {"report": {"segment": "shop", "challengers": False}, **PRESETS[preset]}
    run = bmaforest.train(frame, "y", settings=values)
    run.write(tmp_path)
    write_run_artefacts(run.training, tmp_path)
    assert "example.org" not in stored_text(run.model, tmp_path)
    files = (file for file in tmp_path.rglob("*") if file.is_file())
    assert not [file.name for file in files if b"example.org" in file.read_bytes()]


def test_a_card_stores_neither_pooled_levels_nor_the_rare_ones_of_an_unused_input(tmp_path):
    random, frame = np.random.default_rng(0), table(rows=2000)
    frame.loc[:399, "job"] = [f"twice{n // 2}" for n in range(400)]
    frame["street"] = np.where(
        np.arange(2000) < 1000, "High Street", [f"lane{n % 150}" for n in range(2000)]
    )
    frame["street"] = random.permutation(frame["street"])
    run = trained(frame, preset="scorecard", columns={"street": {"in_card": False}})
    text = stored_text(run.model, tmp_path)
    assert ("High Street" in text, "twice" in text, "lane" in text) == (True, False, False)
    pd.testing.assert_frame_equal(
        bmaforest.load(tmp_path / "model.bmaf").score(frame), run.model.score(frame)
    )


def test_the_best_code_of_a_wanted_event_gets_the_highest_probability():
    frame = table()
    frame.loc[:19, "income"] = -9
    columns = {"income": {"best_codes": [-9], "monotone": "decreasing"}}
    model = trained(frame, event_is="wanted", columns=columns, **PRESETS["compact"]).model
    best, others = (
        model.score(frame[20:].assign(income=it), accept=["income"]) for it in (-9, 5000)
    )
    assert (best["P_y1"] >= others["P_y1"]).all()
