"""Simulated files of other people's making, each with a fault that once gave a wrong result."""

import pandas as pd
import pytest

import bmaforest

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")


@pytest.fixture
def card(reference, monkeypatch):
    monkeypatch.chdir(reference / "inputs")

    def trained(file, target="bad", preset="scorecard", **values):
        return bmaforest.train(file, target, preset, {"report": {"challengers": False}, **values})

    return trained


def test_every_test_row_of_a_panel_is_later_than_every_training_row(card):
    intake = card("panel.csv", time="quarter", id=["account_id"]).training.intake
    quarters = intake.frame["quarter"]
    assert quarters[intake.is_test].min() > quarters[~intake.is_test].max()


@pytest.mark.parametrize("preset", ["scorecard", "compact"])
def test_a_table_of_counts(card, preset):
    run, cells = card("counts.csv", preset=preset, frequency="n"), pd.read_csv("counts.csv")
    by_cell = cells.assign(bads=cells["bad"] * cells["n"]).groupby(["grade", "home", "customer"])
    rates = by_cell["bads"].transform("sum") / by_cell["n"].transform("sum")
    assert (run.model.score(cells)["P_bad1"] - rates).abs().max() < 0.02
    assert run.summary["metrics"]["refit"]["test"]["auc"] == pytest.approx(0.69, abs=0.02)


def test_the_event_of_a_balanced_sample(card):
    assert card("half_bad.csv", "outcome", prior=0.05).summary["event"] == "bad"


def test_rejects(card):
    summary = card("accepts.csv", rejects={"file": "rejects_no_term.csv"}).summary
    assert "not recorded for the rejects" in summary["rejected"]["term"]
    weighted = card("weighted_accepts.csv", weight="w", rejects={"file": "weighted_rejects.csv"})
    assert weighted.summary["rejects"]["share"] == pytest.approx(0.2, abs=0.001)
    assert "rejects" in card("accepts.csv", rejects={"file": "rejects_marked.csv"}).summary
