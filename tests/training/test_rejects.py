import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import log_loss, roc_auc_score

from bmaforest import InputError
from bmaforest.presets.registry import method_of
from bmaforest.reporting import training_sections
from bmaforest.settings import make_settings
from bmaforest.training.rejects import augmented
from evaluated import evaluated, summary_of
from made_up import table, trained

PRESETS = {
    "scorecard": {"preset": "scorecard"},
    "accurate": {"preset": "accurate", "trees": 24},
    "compact": {"preset": "compact", "trees": 2},
    "paper": {"weighting": "sbc-tree"},
}


def applicants(rows, seed):
    """Underwriters saw the inputs, and also something that the table lacks."""
    random = np.random.default_rng(seed)
    x, unrecorded = random.normal(size=(rows, 3)).round(2), random.normal(size=rows)
    risk = x @ [0.8, 0.6, 0.4] + unrecorded
    return pd.DataFrame(x, columns=["a", "b", "c"]).assign(
        y=(random.random(rows) < expit(risk - 1.8)).astype(int),
        declined=risk + 0.5 * random.normal(size=rows) > 0.7,
    )


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    everyone, path = applicants(3000, 0), tmp_path_factory.mktemp("book") / "rejects.csv"
    declined = everyone.pop("declined")
    everyone[declined].drop(columns="y").to_csv(path, index=False)
    return everyone[~declined], everyone[declined], str(path)


def inferred(book, preset="scorecard", prior=None, **rejects):
    return trained(book[0], **PRESETS[preset], prior=prior, rejects={"file": book[2], **rejects})


@pytest.mark.parametrize("method", ["fuzzy", "parcelling", "cutoff"])
def test_a_right_assumption_gives_better_probabilities_for_all_applicants(book, method):
    run, fresh = inferred(book, method=method, odds_factor=4), applicants(20_000, 1)
    before, after = (model.score(fresh)["P_y1"] for model in (run.inference.before, run.model))
    assert abs(after.mean() - fresh["y"].mean()) < abs(before.mean() - fresh["y"].mean()) / 2
    assert log_loss(fresh["y"], after) < log_loss(fresh["y"], before)


@pytest.mark.parametrize("preset", PRESETS)
def test_no_inferred_outcome_counts_in_any_figure(book, preset):
    run, plain = inferred(book, preset, odds_factor=4), trained(book[0], **PRESETS[preset])
    accepted, seen = book[0], len(run.intake.data)
    assert run.inference.before.fingerprint == plain.model.fingerprint != run.model.fingerprint
    assert run.scoring.y.tolist() == plain.scoring.y.tolist()
    assert {name: rows.tolist() for name, rows in run.scoring.partitions.items()} == {
        name: rows.tolist() for name, rows in plain.scoring.partitions.items()
    }
    test = accepted[run.intake.is_test]
    expected = roc_auc_score(test["y"], run.model.score(test)["P_y1"])
    assert run.scoring.metrics[run.fit.weighting]["test"]["auc"] == pytest.approx(expected)
    assert run.fit.out_of_bag is None or len(run.fit.out_of_bag) == seen
    assert not [name for name in run.fit.figures if "loss" in name]
    assert run.model.baseline.scores[-1].results.observed == pytest.approx(test["y"].mean())
    if (bag := method_of(run.settings).bag(run.fit, 0)) is not None:
        assert 0 < len(run.own_rows(bag)) < seen


def test_fuzzy_weights_follow_the_probabilities_the_factor_and_the_share(book):
    run = inferred(book, odds_factor=3, share=0.6)
    rows, _ = augmented(run.intake.data, run.inference, run.settings)
    seen = len(run.intake.data)
    chances = expit(logit(run.inference.before.score(book[1])["P_y1"].to_numpy()) + np.log(3))
    each = 1.5 * seen / len(chances)
    assert rows.y[seen:].tolist() == [0, 1] * len(chances)
    assert rows.weight[seen:] == pytest.approx(
        each * np.column_stack([1 - chances, chances]).ravel()
    )
    assert (rows.group[seen::2] == rows.group[seen + 1 :: 2]).all()

    found = training_sections.rejects(run, evaluated(run))
    assert "3 times the odds" in found["assumption"]
    assert "60.0% of all applicants" in found["assumption"]
    assert [old.points for old, _ in found["cards"]["a"] if old] == next(
        one.points.tolist() for one in run.inference.before.card.characteristics if one.name == "a"
    )
    summary = summary_of(run)["rejects"]
    assert summary["inferred_event_rate"] == pytest.approx(chances.mean())
    assert summary["after"]["rejects_approved"] < summary["before"]["rejects_approved"] + 0.01


@pytest.mark.parametrize(("factor", "least"), [(1, 0.2), (2, 1 / 9)])
def test_a_given_cutoff_makes_events_of_the_rejects_above_it(book, factor, least):
    inference = inferred(book, method="cutoff", cutoff=0.2, odds_factor=factor).inference
    chances = inference.before.score(book[1])["P_y1"]
    assert inference.outcome.tolist() == (chances >= least).tolist()
    assert inference.share == pytest.approx(len(book[1]) / 3000)


@pytest.mark.parametrize("preset", ["scorecard", "compact"])
def test_a_prior_is_the_event_rate_of_the_accepted(book, preset):
    run = inferred(book, preset, prior=0.02, odds_factor=1)
    results = summary_of(run)["rejects"]
    assert results["accepted_event_rate"] == pytest.approx(0.02, rel=0.05)
    for key in ("predicted_accepted", "predicted_rejects"):
        assert results["after"][key] == pytest.approx(results["before"][key], rel=0.15)


def test_faults_name_the_rejects_file(book, tmp_path):
    book[1].drop(columns="b").to_csv(tmp_path / "short.csv", index=False)
    with pytest.raises(InputError, match=r"--rejects: .*'b'"):
        trained(book[0], rejects={"file": str(tmp_path / "short.csv")})
    with pytest.raises(InputError, match="two classes"):
        trained(table("regression"), rejects={"file": book[2]})
    with pytest.raises(InputError, match="leave the password out"):
        make_settings({"rejects": {"file": "postgresql://me:pw@/loans"}})
