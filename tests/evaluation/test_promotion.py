from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bmaforest import revise, validate
from bmaforest.evaluation.held_out import held_out
from bmaforest.evaluation.promotion import Entrant, judge, row_fingerprints
from bmaforest.statistics.paired import paired_interval
from made_up import table, trained

WEAK = {"weighting": "equal", "paper": {"defaults": "published", "variables": [["age"]]}}
SUBSETS = [["income", "debt", "job"], ["age", "debt", "job"], ["income", "debt", "age"]]
STRONG = {"weighting": "equal", "paper": {"variables": SUBSETS, "prune_on": "squared-error"}}


def entrant(run):
    return Entrant(run.model, row_fingerprints(run))


def contest(challenger, champion, **options):
    rows = challenger.intake.test and held_out(challenger)
    return judge(entrant(challenger), entrant(champion), rows, **options)


@pytest.fixture(scope="module")
def weak():
    return trained(table(rows=2500, seed=1), **WEAK)


@pytest.fixture(scope="module")
def strong():
    return trained(table(rows=2500, seed=2), **STRONG)


@given(st.integers(0, 10_000), st.integers(2, 300))
def test_the_interval_is_the_paired_t_interval(seed, rows):
    new, old = np.random.default_rng(seed).exponential(size=(2, rows))
    _, low, high = paired_interval(new - old, np.ones(rows), np.arange(rows))
    assert (low, high) == pytest.approx(tuple(stats.ttest_rel(new, old).confidence_interval()))


@given(st.integers(0, 10_000), st.integers(2, 6))
def test_copies_of_one_customer_do_not_narrow_the_interval(seed, copies):
    differences = np.random.default_rng(seed).normal(size=50)
    once = paired_interval(differences, np.ones(50), np.arange(50))
    repeated = (np.repeat(part, copies) for part in (differences, np.ones(50), np.arange(50)))
    assert paired_interval(*repeated) == pytest.approx(once)


def test_only_a_better_model_is_promoted(weak, strong):
    up, down = contest(strong, weak), contest(weak, strong)
    assert (up.promote, up.rows, down.promote) == (True, 500, False)
    assert up.high < 0 < down.low
    assert "is better on 500 rows" in up.reason
    assert "is worse" in down.reason


def test_an_equal_model_is_not_promoted(strong):
    verdict = contest(strong, strong)
    assert (verdict.promote, verdict.rows, verdict.difference) == (False, 500, 0)


def test_rows_that_the_champion_trained_on_do_not_count(weak):
    reshuffled = table(rows=2500, seed=1).iloc[::-1, ::-1]
    challenger = trained(reshuffled, seed=5, **STRONG)
    held_by_both = set(weak.intake.frame["noise"][weak.intake.is_test]) & set(
        challenger.intake.frame["noise"][challenger.intake.is_test]
    )
    assert contest(challenger, weak).rows == len(held_by_both) < 150


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.assign(y=frame["y"].to_numpy()[::-1]),
        lambda frame: frame.assign(extra=np.arange(len(frame)) % 7),
        lambda frame: frame.drop(columns="noise"),
        lambda frame: frame.assign(noise=frame["noise"] * (1 + 1e-15)),
    ],
    ids=["outcomes change", "a new column", "a column less", "last digits"],
)
def test_a_row_is_recognised_in_a_changed_table(change):
    frame = table(rows=2000, seed=3)
    champion = trained(frame, test_share=0, **STRONG)
    verdict = contest(trained(change(frame), **STRONG), champion)
    assert (verdict.promote, verdict.rows) == (False, 0)
    assert "Too few" in verdict.reason


def test_a_row_is_recognised_though_the_model_forgot_the_levels_of_an_unused_input():
    frame = table(rows=2000, seed=3)
    champion = trained(frame, test_share=0, **WEAK)
    assert contest(trained(frame, **STRONG), champion).rows == 0


def test_a_declared_id_marks_a_customer_whose_inputs_have_changed():
    ids = pd.Series(np.arange(1500))
    champion = trained(table(rows=1500, seed=1).assign(key=ids), id=["key"], test_share=0, **WEAK)
    later = table(rows=1500, seed=2)
    same = trained(later.assign(key=ids.map("{:06}".format)), id=["key"], **STRONG)
    others = trained(later.assign(key=ids + 5000), id=["key"], **STRONG)
    assert (contest(same, champion).rows, contest(others, champion).rows) == (0, 300)


@pytest.mark.parametrize("event", ["1", "0"])
def test_the_difference_is_that_of_the_log_losses_whatever_the_champion_s_event(strong, event):
    champion = trained(table(rows=2500, seed=1), event=event, **WEAK)
    rows = strong.intake.frame[strong.intake.is_test]
    chances = [run.model.score(rows)["P_y1"] for run in (strong, champion)]
    new, old = (-np.log(np.where(rows["y"] == 1, p, 1 - p)).mean() for p in chances)
    assert contest(strong, champion).difference == pytest.approx(new - old)


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_other_tasks(task):
    champion = trained(table(task, rows=2500, seed=1), **WEAK)
    assert contest(trained(table(task, rows=2500, seed=2), **STRONG), champion).promote


def with_policy(seed, model, **policy):
    return trained(table(rows=2500, seed=seed), event_is="unwanted", **model, **policy)


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({"decisions": {"cutoff": 0.3}}, {}, "would lose D_y and EM_DECISION"),
        ({"decisions": {"cutoff": 0.3}}, {"decisions": {"cutoff": 0.4}}, "0.3 or more” to “flag"),
        ({"decisions": {"flagged_share": 0.2}}, {"decisions": {"flagged_share": 0.3}}, "20%"),
        (
            {"decisions": {"profit": {"true_negative": 1, "false_negative": -4}}},
            {"decisions": {"profit": {"true_negative": 1, "false_negative": -5}}},
            "Profit would change",
        ),
        ({"prior": 0.1}, {}, "Calibration would change from “to a prior of 0.1”"),
        ({"event": "0"}, {}, "Event would change from “y = 0” to “y = 1”"),
    ],
)
def test_a_better_model_changes_no_rule_and_removes_no_column_unasked(before, after, words):
    champion, better = with_policy(1, WEAK, **before), with_policy(2, STRONG, **after)
    verdict = contest(better, champion)
    assert (verdict.promote, verdict.high < 0) == (False, True)
    assert words in verdict.reason
    assert "--allow-changes" in verdict.reason
    assert contest(better, champion, allow_changes=True).promote
    assert not contest(champion, better, allow_changes=True).promote


def with_rule(action="refer", ratio="debt / age"):
    rules = [{"name": "Stretched", "when": "RATIO > 1.2", "action": action}]
    return {"derived": {"RATIO": ratio}, "decisions": {"cutoff": 0.5, "rules": rules}}


def test_rules_are_part_of_the_policy_and_the_reason_gives_the_three_actions():
    champion, better = with_policy(1, WEAK, **with_rule()), with_policy(2, STRONG, **with_rule())
    verdict = contest(better, champion)
    share = better.model.score(held_out(better).table)["ACTION"].value_counts(normalize=True)
    assert verdict.promote
    assert (
        "accepts {accept:.1%}, refers {refer:.1%} and declines {decline:.1%}".format(**share)
        in verdict.reason
    )
    for other in (with_rule("decline"), with_rule(ratio="2 * debt / age")):
        verdict = contest(with_policy(2, STRONG, **other), champion)
        assert (verdict.promote, "Rules would change" in verdict.reason) == (False, True)


def test_a_revision_of_the_champion_is_promoted_without_rows(weak, strong):
    revised = Entrant(revise(strong.model, {"decisions": {"cutoff": 0.4}}), None)
    verdict = judge(revised, entrant(strong), None)
    assert (verdict.promote, "revision of the champion" in verdict.reason) == (True, True)
    assert not judge(revised, entrant(weak), None, allow_changes=True).promote


def test_a_forest_does_not_take_away_a_card_s_points(strong):
    card = trained(table(rows=2500, seed=1)[["age", "y"]], preset="scorecard")
    verdict = contest(strong, card)
    assert (verdict.promote, "SCORECARD_POINTS" in verdict.reason) == (False, True)


def test_a_share_to_flag_is_one_rule_whatever_cut_off_it_gives():
    share = {"decisions": {"flagged_share": 0.2}}
    champion, better = with_policy(1, WEAK, **share), with_policy(2, STRONG, **share)
    assert champion.model.decisions.cutoff != better.model.decisions.cutoff
    flagged = better.model.score(held_out(better).table)["EM_DECISION"] == "1"
    verdict = contest(better, champion)
    assert verdict.promote
    assert f"It flags {flagged.mean():.1%} of the rows" in verdict.reason


@pytest.mark.parametrize("before", [{}, {"decisions": {"cutoff": 0.3}}], ids=["added", "changed"])
def test_when_only_the_rule_differs_it_says_so_and_can_be_adopted(before):
    champion, new = (
        with_policy(2, STRONG, **before),
        with_policy(2, STRONG, decisions={"cutoff": 0.4}),
    )
    for rows in (held_out(new), None):
        verdict = judge(entrant(new), entrant(champion), rows)
        assert (verdict.promote, "only the rule differs" in verdict.reason) == (False, True)
        assert "--allow-changes" in verdict.reason
        assert judge(entrant(new), entrant(champion), rows, allow_changes=True).promote


def test_a_champion_from_elsewhere_can_be_beaten_and_the_doubt_is_stated(weak, strong):
    imported = Entrant(replace(weak.model, learned_rows=None), None)
    verdict = judge(entrant(strong), imported, held_out(strong))
    assert (verdict.promote, verdict.rows) == (True, 500)
    assert "not known whether the champion learned" in verdict.reason


def test_a_model_that_mlflow_never_saw_is_not_promoted_on_its_own_training_rows(weak, strong):
    rows = validate(strong.model, table(rows=2500, seed=2)).evaluation.rows
    assert judge(Entrant(strong.model, None), entrant(weak), rows).rows == 500


def test_no_promotion_without_a_fair_comparison(weak, strong):
    frame = table(rows=2500, seed=2)
    cases = {
        "no test rows": replace(strong, intake=replace(strong.intake, test=None)),
        "Too few": trained(frame.head(400), **STRONG),
        "another target": trained(table("multiclass"), **STRONG),
        "cannot score": trained(frame.drop(columns="age"), weighting="equal"),
    }
    for reason, challenger in cases.items():
        verdict = contest(challenger, weak)
        assert not verdict.promote
        assert reason in verdict.reason
