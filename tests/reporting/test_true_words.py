"""What the page and the terminal say is so of this run."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import stats

import bmaforest
from bmaforest import InputError
from bmaforest.evaluation.comparison import falls_short
from bmaforest.evaluation.measures import CLASS_MEASURES
from bmaforest.evaluation.preset_comparison import compare_presets
from bmaforest.model.rules import branch_condition
from bmaforest.reporting.drawing.tree_picture import ON_A_PAGE, drawn_depth
from bmaforest.reporting.findings.checks import run_checks
from bmaforest.runs.run import Run
from bmaforest.runs.training import prepare
from bmaforest.settings import make_settings
from bmaforest.statistics.bootstrap import Estimate
from bmaforest.training.pipeline import local_runner
from bmaforest_flows.pipeline.summary_text import tell_results
from evaluated import evaluated
from made_up import applicants, dataset, table, trained, tree_from
from reporting.runs import quick, words_of

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
CARD = {"preset": "scorecard", "report": {"challengers": False}}


@pytest.fixture
def shown(tmp_path):
    """A training run's page and terminal."""

    def show(training):
        run = Run(evaluated(training))
        terminal = " ".join(tell_results(run.summary).split())
        return words_of(run.report(tmp_path / "r.html")), terminal

    return show


def test_the_terminal_has_every_warning_of_the_page(shown):
    frame = table(rows=300).assign(recovered=lambda rows: rows["y"] * rows["income"])
    run = quick(frame, keep=["recovered"], paper={"base": 1})
    page, terminal = shown(run)
    warnings = run_checks(evaluated(run)).warnings
    assert {"Suspected leak.", "Too few events."} <= {one.heading for one in warnings}
    for one in warnings:
        assert one.words in page
        assert f"Warning: {one.sentence}" in terminal
    assert "Base 1 made the SBC weights equal" in terminal


def test_without_test_rows_both_judge_on_the_same_rows(shown):
    page, terminal = shown(trained(table(), test_share=0, **CARD))
    area = re.search(r"On 600 out-of-bag rows .*? bmaforest scorecard ([\d.]+)", terminal)[1]
    assert f"on 600 out-of-bag rows? ROC index {float(area):.3f}" in page


def test_rows_that_the_user_marked_are_not_said_to_be_drawn_or_to_prune_a_card(shown):
    frame = table().assign(part=np.resize(["train", "train", "validate", "test"], 600))
    page, _ = shown(trained(frame, partition="part", **CARD))
    assert "at random" not in page
    assert "Prune" not in page


def test_an_all_clear_lists_only_the_checks_that_could_have_fired():
    looked_for = run_checks(evaluated(quick(table(), weighting="equal"))).looked_for
    assert "overfitting" in looked_for
    assert not {"a better challenger", "one dominant tree", "a better incumbent"} & {*looked_for}


def test_a_bins_mean_has_the_interval_of_the_mean_and_not_of_the_errors():
    run = quick(table("regression", 1500), paper={"variables": [["income", "job", "debt"]]})
    job = next(one for one in evaluated(run).profiles.profiles if one.name == "job")
    held = next(one.held_out for one in job.outcomes if one.label == "Self")
    y = run.intake.frame["y"][run.intake.is_test & (run.intake.frame["job"] == "Self")]
    assert (held.low, held.high) == pytest.approx(stats.ttest_1samp(y, 0).confidence_interval())


def test_a_trifling_gap_is_no_warning_however_certain():
    ase = next(one for one in CLASS_MEASURES if one.key == "ase")
    assert not falls_short(ase, Estimate(0.0003, 0.0002, 0.0004), 0.01)
    assert not falls_short(ase, Estimate(0.01, -0.001, 0.02), 0.1)
    assert falls_short(ase, Estimate(0.01, 0.005, 0.02), 0.1)


def test_many_classes_are_not_advised_a_setting_that_they_cannot_have(shown):
    assert "see the profit" not in shown(quick(table("multiclass"), event="high", trees=1))[0]


def test_a_box_lists_only_the_levels_that_reach_it():
    schema = dataset(table())[0].schema
    job, (first, second, *_) = 2, schema.inputs[2].levels
    tree = tree_from((job, {0, 1}, (job, {0, 2}, 0.1, 0.2), 0.3))
    words = [branch_condition(schema, tree, 1, left) for left in (True, False)]
    assert words == [f"job is {first}", f"job is {second}"]


def test_a_deep_tree_of_few_leaves_is_drawn_whole():
    nested = 0.0
    for cut in range(13):
        nested = (1, float(cut), nested, 0.5)
    assert drawn_depth(tree_from(nested), ON_A_PAGE) == 13


def test_a_comparison_without_the_card_calls_no_forest_the_most_readable(tmp_path):
    given = {"target": "y", "trees": 2, "compare": {"presets": ["compact", "accurate"]}}
    settings = make_settings(CARD, given, {"preset": "compact"})
    with local_runner(settings) as runner:
        found = compare_presets(runner, "loans", prepare(table(), settings).intake, settings)
    run = Run.of(found.recommended.run, replace(found, left_out=("scorecard",)))
    page = words_of(run.report(tmp_path / "r.html"))
    assert "Not compared: scorecard." in page
    assert "most readable" not in page + " ".join(tell_results(run.summary).split())


@cache
def offers():
    frame = applicants(2500).drop(columns="years").rename(columns={"y": "responded"})
    settings = CARD | {"protected": ["sex"]}
    settings["decisions"] = {"profit": {"true_positive": 20, "false_positive": -10}}
    return bmaforest.train(frame, "responded", settings=settings)


def test_an_offer_is_the_favourable_decision(tmp_path):
    run = offers()
    test = run.training.intake.frame[run.training.intake.is_test]
    offered = (run.model.score(test)["EM_DECISION"] == "1").groupby(test["sex"]).mean()
    ratios = {one["group"]: one["impact_ratio"] for one in run.summary["fairness"]["sex"]}
    assert ratios == pytest.approx((offered / offered.max()).to_dict())
    page = words_of(run.report(tmp_path / "r.html"))
    assert "The model flags a row when flagging it is expected to earn at least as much" in page
    assert "Flagged (selected)" in page
    assert not re.search("declin|approv", page)


def test_a_wanted_events_cutoffs_select_the_rows_with_that_many_points_or_more():
    intake = offers().training.intake
    points = offers().model.score(intake.frame[intake.is_test])["SCORECARD_POINTS"]
    for line in offers().evaluation.cutoffs.lines:
        assert line.flagged_rows == (points >= line.points).sum()


def test_without_a_rule_there_is_no_impact_ratio(shown):
    run = trained(applicants(1000), protected=["sex"], **CARD)
    page, terminal = shown(run)
    assert np.isnan([one.impact_ratio for one in evaluated(run).fairness[0].groups]).all()
    assert "By sex there is no impact ratio" in page
    assert "an impact ratio needs [decisions]" in terminal


def test_a_tiny_group_is_named_as_left_out_and_shows_no_outcome(shown):
    frame = applicants(1000).assign(sex=np.where(np.arange(1000) % 40, "F", "Xy"))
    frame.loc[1:5, "sex"] = [f"person{n}@example.com" for n in range(5)]
    values = {"protected": ["sex"], "event_is": "unwanted", "decisions": {"cutoff": 0.3}}
    run = trained(frame, preset="scorecard", report={"segment": "sex"}, **values)
    page, terminal = shown(run)
    tiny = next(one for one in evaluated(run).fairness[0].groups if one.group == "Xy")
    assert tiny.rows < 10
    assert np.isnan([tiny.observed, tiny.passed_share, tiny.false_negative_rate]).all()
    assert [one.name for one in evaluated(run).segments] == ["F"]
    fairness = page[page.rindex("Fair lending") : page.rindex(". Inputs")]
    assert "1.00" not in fairness
    for words in (page, terminal):
        assert re.search(r"large enough to compare. Left out as too small: '?Xy", words)
        assert "example.com" not in words


def test_an_age_is_cut_where_the_settings_say():
    frame = applicants(900).drop(columns="sex").rename(columns={"y": "bad", "years": "AGE"})
    given = {"protected": ["AGE"], "columns": {"AGE": {"cuts": [61]}}, "decisions": {"cutoff": 0.2}}
    groups = bmaforest.train(frame, "bad", settings=CARD | given).summary["fairness"]["AGE"]
    assert [one["group"] for one in groups] == ["up to 61", "over 61"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"decisions": {"pass_points": 56}}, r"pass_points is 56, but the rows score from \d+ to"),
        ({"decisions": {"pass_points": 5600}}, "pass_points is 5600"),
        ({"protected": ["sex"], "decisions": {"cutoff": 0.2}}, "give --event-is"),
        (
            {
                "protected": ["YEARS"],
                "decisions": {"profit": {"true_negative": "years", "false_negative": -500}},
            },
            "'years', which is protected",
        ),
    ],
)
def test_a_decision_that_cannot_be_meant_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        trained(applicants(600), **CARD, **values)


def test_a_cutoff_that_no_row_reaches_is_warned_of():
    run = quick(table(), decisions={"cutoff": 0.9999}, trees=2)
    assert "The rule parts no rows." in [one.heading for one in run_checks(evaluated(run)).warnings]
