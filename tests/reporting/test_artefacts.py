import re
from xml.etree.ElementTree import parse

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from bmaforest.model.rules import leaf_rules
from bmaforest.reporting import artefacts
from bmaforest.reporting.artefacts import write_branch_artefacts, write_run_artefacts
from bmaforest.reporting.drawing.weight_table import weight_sheet
from made_up import TASKS, table, trained
from reporting.runs import FORMULA, LONG, SCRIPT, paper_run, quick, run_with_odd_names


@pytest.mark.parametrize("task", TASKS)
def test_a_paper_run_leaves_every_file(task, tmp_path):
    write_run_artefacts(paper_run(task), tmp_path / "run")
    write_branch_artefacts(paper_run(task), 1, tmp_path / "branch")
    of_run, of_branch = ({p.name for p in (tmp_path / f).iterdir()} for f in ("run", "branch"))
    assert of_run >= {"scores.csv", "bags.csv", "weights.csv", "rules.txt", "lift.svg"}
    assert of_branch >= {
        *("variables.csv", "selection_rules.txt", "rules.txt", "tree.svg"),
        *("surrogate_weights.csv", "surrogate_search.csv", "surrogate_training_curve.svg"),
    }
    assert ("roc.svg" in of_run) == ("surrogate_roc.svg" in of_branch) == (task != "regression")
    weights = pd.read_csv(tmp_path / "run/weights.csv").sort_values("tree")
    assert weights["weight"].tolist() == pytest.approx(paper_run(task).fit.forest.weights)
    assert weights["weight_rank"].sort_values().tolist() == pytest.approx([1 / 7, 2 / 7, 4 / 7])


def test_scores_go_by_the_tables_row_numbers_and_hold_no_inputs_or_ids(tmp_path):
    frame = table().assign(customer=[f"C{number:05d}" for number in range(600)])
    frame.loc[::10, "y"] = np.nan
    run = quick(frame, id=["customer"])
    write_run_artefacts(run, tmp_path)
    scores = pd.read_csv(tmp_path / "scores.csv")
    rows = frame.iloc[scores["row"] - 1]
    assert list(scores) == ["row", "partition", "actual", "P_y0", "P_y1"]
    assert scores["actual"].tolist() == frame["y"].dropna().tolist()
    assert scores["P_y1"].tolist() == pytest.approx(run.model.score(rows)["P_y1"].tolist())
    assert not any("C00" in path.read_text(encoding="utf-8") for path in tmp_path.iterdir())


@pytest.mark.parametrize("most_cells", [10**6, 10])
def test_a_bag_holds_the_rows_that_grew_its_tree(most_cells, tmp_path, monkeypatch):
    monkeypatch.setattr(artefacts, "MAX_BAG_CELLS_IN_CSV", most_cells)
    frame = table("regression")
    run = quick(frame, weighting="rank-oob")
    write_run_artefacts(run, tmp_path)
    (path,) = tmp_path.glob("bags.*")
    bags = pd.read_parquet(path) if most_cells == 10 else pd.read_csv(path)
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert bags["row"].tolist() == scores.query("partition == 'train'")["row"].tolist()
    for number, tree in enumerate(run.fit.forest.trees, 1):
        inside = bags["row"][bags[f"tree_{number}"] == 1] - 1
        assert frame["y"].iloc[inside].mean() == pytest.approx(tree.value[0, 0])


def test_of_too_many_bags_the_heaviest_trees_are_listed(tmp_path, monkeypatch):
    monkeypatch.setattr(artefacts, "MAX_BAG_CELLS", 8 * 480)
    run = trained(table(), preset="accurate", trees=40)
    write_run_artefacts(run, tmp_path)
    bags = pd.read_csv(tmp_path / "bags.csv", index_col="row")
    heaviest = pd.read_csv(tmp_path / "weights.csv")["tree"][:8]
    assert set(bags) == {f"tree_{number}" for number in heaviest}
    for number in heaviest:
        assert bags[f"tree_{number}"].sum() == run.fit.forest.trees[number - 1].count[0]


def test_the_printed_parts_of_a_compact_forest_add_up_to_its_prediction(tmp_path):
    frame = table("regression")[["job", "y"]]
    run = trained(frame, preset="compact", trees=3)
    write_run_artefacts(run, tmp_path)
    text = (tmp_path / "rules.txt").read_text(encoding="utf-8").replace("−", "-")
    parts = [
        float(part) for rule, part in re.findall(r"IF (.*)\nTHEN (\S+)", text) if "Self" in rule
    ]
    predicted = run.model.score(pd.DataFrame({"job": ["Self"]}))["P_y"].item()
    assert run.model.forest.bias[0] + sum(parts) == pytest.approx(predicted, abs=0.02)


def test_the_surrogate_can_be_rebuilt_from_its_files(tmp_path):
    frame = table()
    run = trained(
        frame,
        paper={
            "defaults": "published",
            "variables": [["age", "noise"]],
            "max_hidden": 2,
            "restarts": 1,
        },
    )
    write_branch_artefacts(run, 0, tmp_path)
    hidden = pd.read_csv(tmp_path / "surrogate_weights.csv", index_col="input")
    output = pd.read_csv(tmp_path / "surrogate_output_weights.csv").iloc[0]
    rows = frame[~run.intake.is_test][~run.fit.validation]
    inputs, units = hidden.drop("(bias)"), hidden.columns[2:]
    design = (rows[inputs.index] - inputs["centre"]) / inputs["scale"]
    activations = np.tanh(design @ inputs[units] + hidden.loc["(bias)", units])
    predicted = expit(activations @ output[units].astype(float) + output["bias"])
    chosen = pd.read_csv(tmp_path / "surrogate_search.csv").query("chosen == 1")
    assert 2 * np.square(rows["y"] - predicted).sum() == pytest.approx(chosen["train_sse"].item())


def test_rules_cover_every_leaf_and_training_row(tmp_path, monkeypatch):
    run = paper_run("binary")
    write_run_artefacts(run, tmp_path)
    text = (tmp_path / "rules.txt").read_text(encoding="utf-8")
    rows = [int(number) for number in re.findall(r"\[(\d+) training row", text)]
    assert len(rows) == sum(tree.leaf_count for tree in run.fit.forest.trees)
    assert sum(rows) == 3 * 640
    monkeypatch.setattr(artefacts, "MAX_LEAVES_IN_WORDS", 2)
    write_run_artefacts(run, tmp_path)
    assert "model.bmaf holds every tree" in (tmp_path / "rules.txt").read_text()


def test_users_text_stays_text_in_sheets_and_pictures(tmp_path):
    run = run_with_odd_names("binary")
    write_run_artefacts(run, tmp_path)
    write_branch_artefacts(run, 0, tmp_path / "branch")
    assert f"'{FORMULA}" in pd.read_csv(tmp_path / "branch/variables.csv")["variable"].tolist()
    for path in tmp_path.rglob("*.csv"):
        assert not pd.read_csv(path, dtype=str).stack().str.startswith("=").any()
    for path in tmp_path.rglob("*.svg"):
        assert not [one for one in parse(path).iter() if one.tag.endswith(("script", "img"))]
    assert SCRIPT in "".join(parse(tmp_path / "branch/tree.svg").getroot().itertext())


def test_a_trees_file_has_whole_conditions(tmp_path):
    districts = np.arange(1200) % 30
    frame = pd.DataFrame({LONG: [f"Northern district {n}" for n in districts]})
    run = quick(frame.assign(y=(districts < 12).astype(int)), trees=1, keep=[LONG])
    write_branch_artefacts(run, 0, tmp_path)
    drawn = "".join(parse(tmp_path / "tree.svg").getroot().itertext()).replace(" ", "")
    for rule in leaf_rules(run.model.schema, run.fit.forest.trees[0]):
        assert rule.conditions[0].replace(" ", "") in drawn


def test_a_multiclass_score_can_be_worked_out_from_the_printed_rules(tmp_path):
    run = trained(table("multiclass")[["job", "y"]], preset="compact", trees=3)
    write_run_artefacts(run, tmp_path)
    text = (tmp_path / "rules.txt").read_text(encoding="utf-8").replace("−", "-")
    constants = re.search("Add the constant (.*)", text)[1]
    sums = {name: float(value) for value, name in re.findall(r"(\S+) for (\w+)", constants)}
    for rule, values in re.findall(r"IF (.*)\nTHEN (.*)  \[", text):
        for name, value in map(str.split, values.split("; ")):
            sums[name] += float(value) if "Self" in rule or "any row" in rule else 0
    scores = run.model.score(pd.DataFrame({"job": ["Self"]}))
    expected = [scores[f"P_y{name}"].item() for name in sums]
    assert softmax(list(sums.values())) == pytest.approx(expected, abs=0.002)


def test_the_weights_lead_their_table_and_used_inputs_are_told_from_offered_ones(tmp_path):
    run = quick(
        table(), paper={"defaults": "published", "variables": [["debt", "noise"]] * 2, "depth": 1}
    )
    write_run_artefacts(run, tmp_path)
    weights = pd.read_csv(tmp_path / "weights.csv")
    assert list(weights)[:2] == ["tree", "weight"]
    assert weights.loc[0, ["split_variables", "variables"]].tolist() == ["debt", "debt and noise"]
    assert weight_sheet(run).printed_rows()[0][2] == "debt"
