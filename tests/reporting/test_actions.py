from functools import cache

import numpy as np
import pytest

import bmaforest
from bmaforest_flows.pipeline.summary_text import tell_remarks
from made_up import applicants
from reporting.runs import words_of

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
RULES = [
    {"name": "Under age", "when": "years < 19", "action": "decline", "allow_protected": ["years"]},
    {"name": "High debt", "when": "debt > 42", "action": "decline"},
    {"name": "Rich", "when": "income > 45000", "action": "accept"},
    {"name": "Near", "when": "EM_EVENTPROBABILITY BETWEEN 0.2 AND 0.35", "action": "refer"},
]


@cache
def policy():
    """The run, and its test rows with their scores and what each earns if it is accepted."""
    frame = applicants(2000).rename(columns={"y": "bad"})
    profit = {"true_negative": 100, "false_negative": -300}
    settings = {
        "protected": ["sex", "years"],
        "decisions": {"cutoff": 0.3, "profit": profit, "rules": RULES},
        "report": {"challengers": False},
    }
    run = bmaforest.train(frame, "bad", "scorecard", settings)
    test = frame[run.training.intake.is_test]
    return run, test.join(run.model.score(test)).assign(earns=np.where(test.bad, -300, 100))


def test_each_rule_has_its_rows_their_outcomes_and_what_it_catches():
    run, test = policy()
    lines = {(one.get("rule"), one["action"]): one for one in run.summary["rules"]}
    taken = test.groupby([test["RULE"].fillna(""), "ACTION"])
    assert len(lines) == len(taken) == 7
    for (rule, action), rows in taken:
        line = lines[rule or None, action]
        caught = rows[(rows["P_bad1"] < 0.3) != (action == "accept")]
        assert (line["share"], line["caught_share"]) == pytest.approx(
            (len(rows) / 400, len(caught) / 400)
        )
        if rule == "Under age":
            assert (line["rows"] < 10, line["event_rate"]) == (True, None)
            continue
        assert line["event_rate"] == pytest.approx(rows.bad.mean())
        assert line["profit_if_accepted"] == pytest.approx(rows.earns.mean())
        assert line.get("profit") == {"accept": pytest.approx(rows.earns.mean()), "decline": 0}.get(
            action
        )
    assert lines["High debt", "refer"]["is_unknown"]


def test_fairness_counts_only_an_acceptance_as_favourable():
    run, test = policy()
    for group in run.summary["fairness"]["sex"]:
        shares = test["ACTION"][test["sex"] == group["group"]].value_counts(normalize=True)
        assert (group["favourable_share"], group["referred_share"]) == pytest.approx(
            (shares["accept"], shares["refer"])
        )


def test_the_page_and_the_terminal_give_the_three_actions(tmp_path):
    run, test = policy()
    page, referred = words_of(run.report(tmp_path / "r.html")), np.mean(test["ACTION"] == "refer")
    assert f"refers {referred:.1%}" in page[: page.index("What should worry me?")]
    assert "High debt debt > 42 decline" in page
    assert f"refer {referred:.1%}" in tell_remarks(run.summary)
    review = bmaforest.validate(run.model, test.loc[:, :"years"])
    assert review.summary["rules"] == run.summary["rules"]
