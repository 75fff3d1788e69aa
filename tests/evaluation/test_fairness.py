from functools import cache

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from bmaforest import InputError, load
from bmaforest.statistics.group_rates import group_rates, group_sums
from bmaforest.statistics.weights import weights_of
from bmaforest.tables.table import Table
from evaluated import summary_of
from made_up import applicants, trained

SMALL = {"preset": "compact", "trees": 4, "event_is": "unwanted", "decisions": {"cutoff": 0.3}}


@cache
def run(weight=None):
    frame = applicants().assign(**{weight: np.resize([1, 2, 5], 3000)} if weight else {})
    columns = {"years": {"cuts": [61]}}
    return trained(frame, **SMALL, protected=["SEX", "years"], columns=columns, weight=weight)


def rates(flagged, group):
    ones = np.ones(len(group))
    return group_rates(("a", "b"), group_sums(2, group, flagged, ones, ones, weights_of(ones)))


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_rates_are_fairlearns(weight):
    rows = run(weight).intake.frame[run(weight).intake.is_test]
    flagged = (run(weight).model.score(rows)["D_y"] == "1").astype(int)
    size = rows[weight] if weight else np.ones(len(rows))
    measures = {
        "flagged_share": fair.selection_rate,
        "false_positive_rate": fair.false_positive_rate,
        "false_negative_rate": fair.false_negative_rate,
    }
    expected = fair.MetricFrame(
        metrics=measures,
        y_true=rows["y"],
        y_pred=flagged,
        sensitive_features=rows["sex"],
        sample_params={name: {"sample_weight": size} for name in measures},
    ).by_group
    found = pd.DataFrame(summary_of(run(weight))["fairness"]["sex"]).set_index("group")
    found["flagged_share"] = 1 - found["passed_share"]
    np.testing.assert_allclose(found.loc[expected.index, expected.columns], expected)
    assert found["rows"].to_dict() == rows["sex"].value_counts().to_dict()
    assert found["impact_ratio"].min() == pytest.approx(
        fair.demographic_parity_ratio(
            1 - rows["y"], 1 - flagged, sensitive_features=rows["sex"], sample_weight=size
        )
    )
    women = rows["sex"] == "F"
    assert found["observed"]["F"] == pytest.approx(
        np.average(rows["y"][women], weights=size[women])
    )


def test_a_protected_column_is_no_input_and_its_groups_are_stored(tmp_path):
    run().model.save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert not {"sex", "years"} & set(model.feature_names_in_)
    assert model.protected[1].groups == ("up to 61", "over 61", "(missing)")
    rows = pd.DataFrame({"sex": [" m", "F", "X"], "years": [61, 62, None]})
    found = [one.with_new_groups(model.schema, Table(rows)) for one in model.protected]
    assert [[names[at] for at in positions] for positions, names in found] == [
        ["M", "F", "X"],
        ["up to 61", "over 61", "(missing)"],
    ]


def test_the_proxy_is_named_with_what_dropping_it_costs():
    summary = summary_of(run())
    (proxy,), rows = summary["proxies"]["sex"], run().intake.frame
    assert proxy["input"] == "income"
    alone = roc_auc_score(rows["sex"] == "M", rows["income"])
    assert proxy["roc_index"] == pytest.approx(alone, abs=0.02)
    without = trained(applicants(), **SMALL, drop=["sex", "years", "income"])
    change = [one.scoring.metrics["refit"]["test"]["auc"] for one in (without, run())]
    assert proxy["without_it"]["roc_change"] == pytest.approx(change[0] - change[1], abs=0.015)
    lowest = min(group["impact_ratio"] for group in summary["fairness"]["sex"])
    assert proxy["without_it"]["lowest_impact_ratio"] > lowest + 0.05
    assert summary["proxies"]["years"] == []


def test_the_ratios_interval_covers_the_truth_as_often_as_it_says():
    random, group = np.random.default_rng(0), np.repeat([0, 1], [300, 60])
    found = [rates(random.random(360) < np.take([0.1, 0.4], group), group)[1] for _ in range(1000)]
    covered = [one.impact_ratio_low <= 0.6 / 0.9 <= one.impact_ratio_high for one in found]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


@given(st.integers(1, 40), st.integers(0, 12))
def test_a_tiny_group_is_never_the_reference_and_its_interval_holds_its_ratio(passed, tiny_passed):
    flagged = np.concatenate([np.arange(40) >= passed, np.arange(12) >= tiny_passed])
    large, tiny = rates(flagged, np.repeat([0, 1], [40, 12]))
    assert (large.is_reference, large.impact_ratio, tiny.is_sizeable) == (True, 1, False)
    assert tiny.impact_ratio == pytest.approx(tiny_passed / 12 / (passed / 40))
    assert 0 <= tiny.impact_ratio_low <= tiny.impact_ratio <= tiny.impact_ratio_high + 1e-12


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sex": "F"}, "'sex' is constant, so it has no groups"),
        ({"sex": [f"tribe {n % 40}" for n in range(3000)]}, "may have 32 groups"),
        ({"y": np.arange(3000) % 3}, "needs a target of two classes"),
    ],
)
def test_a_column_that_gives_no_groups_is_refused_before_training(changes, message, monkeypatch):
    monkeypatch.delattr("bmaforest.training.pipeline.local_runner")
    with pytest.raises(InputError, match=message):
        trained(applicants().assign(**changes), protected=["sex"])
