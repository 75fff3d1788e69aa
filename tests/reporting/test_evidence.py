"""The sections on the user's own evidence: an incumbent, rejects, and protected groups."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bmaforest.reporting.page import write_report
from browser import VIEWS, layout_faults
from evaluated import evaluated
from made_up import applicants, table, trained
from reporting.runs import IMAGE, SCRIPT, quick, words_of

PROFIT = {"true_negative": "0.01 * income", "false_negative": "-0.05 * income"}


@pytest.fixture(scope="module")
def lender(tmp_path_factory):
    """A card's run with all of it, its test rows with their scores, and its page."""
    folder, frame = tmp_path_factory.mktemp("lender"), applicants(2500).drop(columns="years")
    frame["sex"] = frame["sex"].replace({"F": IMAGE})
    frame[SCRIPT] = 300 + 30 * np.log(frame["income"]) + 0.5 * frame["age"]
    is_declined = frame[SCRIPT] < 605
    frame[is_declined].drop(columns="y").to_csv(folder / "rejects.csv", index=False)
    accepted = frame[~is_declined]
    run = trained(
        accepted,
        preset="scorecard",
        incumbent=SCRIPT,
        protected=["sex"],
        event_is="unwanted",
        rejects={"file": str(folder / "rejects.csv"), "odds_factor": 2},
        decisions={"profit": PROFIT},
    )
    write_report(evaluated(run), folder / "report.html")
    test = accepted[run.intake.is_test]
    return run, test.join(run.model.score(test)), folder / "report.html"


def test_the_incumbent_has_a_paired_difference_and_swap_sets(lender):
    _, test, path = lender
    words = words_of(path)
    lead = roc_auc_score(test["y"], test["P_y1"]) - roc_auc_score(test["y"], -test[SCRIPT])
    assert f"changes the ROC index by +{lead:.3f}" in words[: words.index("What should worry me?")]
    approved = test.nlargest(len(test) // 2, SCRIPT)["y"].mean()
    half = words[words.index("Swap sets") :].split(" 50% ")[1].split()
    assert float(half[4].rstrip("%")) == pytest.approx(100 * approved, abs=0.5)


def test_the_card_is_shown_before_and_after_reject_inference(lender):
    run, _, path = lender
    words = words_of(path)
    assert "2 times the odds" in words[: words.index("What should worry me?")]
    cards = words[words.index("The card before and after") :]
    for model in (run.inference.before, run.model):
        for row in model.card.characteristics[0].attributes:
            assert f"{row.label} {row.event_rate:.1%} {row.points}".replace("-", "−") in cards


def test_realised_profit_stands_beside_treating_everyone_and_no_one(lender):
    _, test, path = lender
    earned = np.where(test["y"], -0.05, 0.01) * test["income"]
    lines = words_of(path).split("Policy")[1].replace("−", "-").replace(",", "")
    for policy, passed in {"This model": test["D_y"] == "0", "Flag no one": True}.items():
        realised = float(lines.split(policy)[1].split()[2])
        assert realised == pytest.approx((earned * passed).mean(), abs=0.06)


def test_each_proxy_has_its_cost(lender):
    _, test, path = lender
    words, passed = words_of(path), (test["D_y"] == "0").groupby(test["sex"]).mean()
    assert f"ratio is {passed.min() / passed.max():.2f}" in words.split("What should worry me?")[0]
    assert (
        words.split("The inputs that best predict sex")[1]
        .split("Lowest impact ratio")[1]
        .split()[0]
        == "income"
    )


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_a_forest_meets_an_incumbent_that_some_rows_lack(task, tmp_path):
    frame = table(task)
    old = 0.2 + 0.3 * frame["debt"].isna() if task == "binary" else 110 - frame["age"] / 3
    run = quick(frame.assign(old=old.mask(frame.index % 5 == 0)), incumbent="old", trees=2)
    write_report(evaluated(run), tmp_path / "report.html")
    words, lacking = words_of(tmp_path / "report.html"), run.intake.is_test[::5].sum()
    assert f"leaves out {lacking} test rows without it" in words
    assert ("Swap sets" in words) == (task == "binary")


@pytest.mark.slow
def test_they_are_legible_on_a_laptop_a_phone_and_paper(lender, browser):
    page = browser.new_page()
    page.goto(lender[2].as_uri())
    assert page.locator("script, img").count() == 0
    assert SCRIPT in page.locator("#incumbent th").all_text_contents()
    assert IMAGE in page.locator("#fairness td").all_text_contents()
    for view in VIEWS:
        assert layout_faults(page, view) == [], view
