import json
from functools import cache

import pytest
from sklearn.metrics import roc_auc_score

from bmaforest.evaluation.preset_comparison import compare_presets
from bmaforest.reporting.preset_section import preset_section, preset_summary
from bmaforest.settings import make_settings
from bmaforest.tables.intake import take_in
from bmaforest.training.pipeline import local_runner
from made_up import table

PROFIT = {"true_negative": 10, "false_negative": -40}


@cache
def compared(task="binary", group="decisions", test_share=0.2):
    presets = ["accurate", "scorecard" if task == "binary" else "compact"]
    values = {"target": "y", "trees": 2, "test_share": test_share, "compare": {"presets": presets}}
    settings = make_settings(values, {group: {"profit": PROFIT}} if task == "binary" else {})
    with local_runner(settings) as runner:
        return compare_presets(runner, "loans", take_in(table(task), settings), settings)


@pytest.mark.parametrize("group", ["decisions", "report"])
def test_what_a_preset_gives_up_is_counted_on_the_test_rows(group):
    found = compared(group=group)
    intake, ginis, profits = found.best.run.intake, {}, {}
    rows = intake.frame[intake.is_test]
    for one in found.contenders:
        risk = one.run.model.predict_proba(rows)[:, 1]
        ginis[one.name] = 2 * roc_auc_score(rows["y"], risk) - 1
        profits[one.name] = ((risk < 0.2) * (10 - 50 * rows["y"])).mean()
    summary = json.loads(json.dumps(preset_summary(found), allow_nan=False))
    assert summary["recommended"] == summary["most_accurate"] == "scorecard"
    price = summary["models"][1]["against_best"]
    assert price["gini"]["value"] == pytest.approx(ginis["accurate"] - ginis["scorecard"])
    assert price["profit"]["value"] == pytest.approx(profits["accurate"] - profits["scorecard"])
    assert {"log_loss", "auc"} <= summary["models"][0]["cross_validated"].keys()
    assert "We recommend scorecard" in preset_section(found)
    assert "Profit on 1,000 rows" in preset_section(found)


def test_a_quantity_without_test_rows_is_compared_on_its_folds_alone():
    found = compared("regression", test_share=0)
    assert [one.get("test") for one in preset_summary(found)["models"]] == [None, None]
    assert "squared error" in preset_section(found)
    assert "Test rows" not in preset_section(found)
