import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import bmaforest
from bmaforest import InputError
from made_up import table

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
QUICK = {"report": {"challengers": False}}
SCRIPT = "<script>alert(1)</script>"


def hostile():
    frame = table().rename(columns={"income": SCRIPT})
    return frame.assign(job=frame["job"].replace("Sales", "<img src=x>"))


@pytest.fixture(scope="module")
def forest():
    return bmaforest.train(hostile(), "y", settings=QUICK, weighting="rank")


@pytest.fixture(scope="module")
def card():
    return bmaforest.train(hostile(), "y", "scorecard", QUICK)


def test_a_run_shows_the_diagram_with_its_weights(forest):
    view = forest._repr_html_()
    best = forest.model.weight_table()["weight"].idxmax()
    assert f"Tree {best}: weight 51.6%" in view
    assert f"{forest.summary['metrics']['rank']['test']['auc']:.3f}" in view


def test_a_forest_shows_its_heaviest_tree_and_draws_any(forest, tmp_path):
    model = forest.model
    assert f"Tree {model.weight_table()['weight'].idxmax()}: weight 0.516" in model._repr_html_()
    model.draw_tree(2).save(tmp_path / "tree.svg")
    assert ElementTree.parse(tmp_path / "tree.svg").getroot().get("aria-label").startswith("Tree 2")
    with pytest.raises(InputError, match="numbered from 1 to 5"):
        model.draw_tree(0)


def test_a_card_is_a_table_whose_points_are_the_scores(card, forest):
    rows, view = card.model.card_table(), card.model._repr_html_()
    points = rows.groupby("characteristic")["points"]
    assert (
        card.model.score(hostile())["SCORECARD_POINTS"]
        .between(points.min().sum(), points.max().sum())
        .all()
    )
    assert view.count("<tr>") == len(rows) + 1
    assert "a scorecard of" in repr(card.model)
    with pytest.raises(InputError, match="no scorecard"):
        forest.model.card_table()


def test_users_text_stays_text_in_every_view(forest, card):
    for shown in (forest, forest.model, card, card.model):
        view = shown._repr_html_()
        assert "&lt;script&gt;" in view
        assert "<script" not in view
        assert "<img" not in view


def test_a_comparison_shows_its_choice():
    found = bmaforest.compare(table(), "y", ["scorecard", "compact"], {"compare": {"folds": 2}})
    assert f"Recommended: {found.recommended}" in found._repr_html_()


def test_shaps_plots_take_an_explanation(forest):
    shap = pytest.importorskip("shap")
    pytest.importorskip("matplotlib").use("agg")
    rows = hostile()[:50]
    explained = forest.model.explain(rows)
    total = explained.values.sum(axis=1) + explained.base_values
    assert total == pytest.approx(forest.model.predict_proba(rows)[:, 1])
    assert np.array_equal(explained.data[:, 1], rows["age"])
    shap.plots.beeswarm(explained, show=False)
    shap.plots.waterfall(explained[0], show=False)
    for name in ("age", "debt", "job"):
        shap.plots.scatter(explained[:, name], show=False)
    shap.plots.bar(explained, show=False)


@pytest.mark.slow
def test_mypy_catches_a_misspelt_preset(tmp_path):
    code = """import bmaforest
bmaforest.train("a.csv", "y", preset="scorecard").reweight("rank")
bmaforest.train("a.csv", "y", preset="scorcard")
bmaforest.BMAForestClassifier(preset="papr")
"""
    (tmp_path / "user.py").write_text(code)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", str(tmp_path / "user.py")]
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    assert [line.split(":")[1] for line in lines if ": error:" in line] == ["3", "4"]
