import json
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import bmaforest
from bmaforest import DataWarning, InputError
from bmaforest.importing.model import import_files
from bmaforest.model import learned_rows
from bmaforest.settings import make_settings
from bmaforest_flows.pipeline.summary_text import tell_validation
from browser import VIEWS, chromium, layout_faults
from made_up import applicants, table
from reporting.runs import words_of

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning", "error::RuntimeWarning")
QUIET = {"report": {"challengers": False}}
SCALE = {"names": ["A", "B", "C", "D"], "up_to": [0.05, 0.2, 0.5]}


def loans(rows=2000, seed=0):
    return table(rows=rows, seed=seed).rename(columns={"y": "bad"})


@cache
def card():
    return bmaforest.train(loans(), "bad", "scorecard", QUIET | {"grades": SCALE})


@cache
def later():
    frame = loans(seed=1)
    return frame.join(card().model.score(frame)[["P_bad1", "SCORECARD_POINTS", "GRADE"]])


def statuses(run):
    return [one["status"] for one in run.summary["verdict"].values()]


def page_of(run, folder):
    run.write(folder)
    assert json.loads((folder / "summary.json").read_text(encoding="utf-8")) == run.summary
    assert not (folder / "model.bmaf").exists()
    return words_of(folder / "report.html")


def test_a_sound_model_on_new_rows(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", DataWarning)
        run = bmaforest.validate(card().model, later())
    found, frame = run.summary["validation"], later()
    assert [found[key] for key in ("rows", "auc", "observed", "predicted")] == pytest.approx(
        [2000, roc_auc_score(frame.bad, frame.P_bad1), frame.bad.mean(), frame.P_bad1.mean()]
    )
    assert statuses(run) == ["ok", "ok", "ok"]
    assert (run.summary["learned_rows"], run.model) == (0, card().model)
    page = page_of(run, tmp_path)
    then = card().summary["metrics"][card().summary["weighting"]]["test"]["auc"]
    assert f"against {then:.3f} at development" in page[: page.index("How good is it")]
    assert f"{found['auc']:.4f}" in tell_validation(run.summary)


def test_each_grade_has_its_jeffreys_test():
    grades = bmaforest.validate(card().model, later()).summary["grades"]
    assert [one["grade"] for one in grades] == SCALE["names"]
    for one, (_, rows) in zip(grades, later().groupby("GRADE"), strict=True):
        events, predicted = rows.bad.sum(), rows.P_bad1.mean()
        assert (one["rows"], one["events"]) == (len(rows), events)
        expected = stats.beta.cdf(predicted, events + 0.5, len(rows) - events + 0.5)
        assert (one["predicted"], one["jeffreys_p"]) == pytest.approx((predicted, expected))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda rows: rows.assign(bad=rows.bad.to_numpy()[::-1]), ["breach", "warning", "ok"]),
        (lambda rows: rows[(rows.bad == 1) | (rows.index % 4 == 0)], ["ok", "breach", "warning"]),
        (lambda rows: rows[rows.age < 50], ["ok", "ok", "warning"]),
    ],
    ids=["the ranking is lost", "far more events", "younger applicants"],
)
def test_the_verdict_names_what_went_wrong(change, expected):
    assert statuses(bmaforest.validate(card().model, change(later()))) == expected


def test_a_flipped_target_and_a_broken_feed_are_told():
    flipped = bmaforest.validate(card().model, later().assign(bad=1 - later().bad))
    assert "wrong way round" in flipped.summary["verdict"]["discrimination"]["words"]
    with pytest.warns(DataWarning, match="'debt' is empty"):
        broken = bmaforest.validate(card().model, later().assign(debt=np.nan))
    assert broken.summary["warnings"][0].startswith("The feed looks broken.")


def test_rows_that_the_model_learned_from_are_counted_from_its_file_alone(tmp_path):
    card().model.save(tmp_path / "model.bmaf")
    mixed = pd.concat([loans(), loans(500, seed=1)])
    mixed.sample(frac=1, random_state=0).to_csv(tmp_path / "mixed.csv", index=False)
    with pytest.warns(DataWarning, match="1,600 of these 2,500 rows"):
        run = bmaforest.validate(tmp_path / "model.bmaf", tmp_path / "mixed.csv")
    assert run.summary["learned_rows"] == 1600
    assert "On the other 900, the ROC index is" in run.summary["warnings"][0]


def test_of_many_training_rows_a_sample_is_kept(monkeypatch):
    monkeypatch.setattr(learned_rows, "MOST_MARKS", 400)
    known = learned_rows.remember_rows(card().training.intake.data, card().model.inputs_used)
    run = bmaforest.validate(replace(card().model, learned_rows=known), loans())
    assert run.summary["learned_rows"] == pytest.approx(1600, abs=100)
    assert "About" in run.summary["warnings"][0]


def test_new_rows_that_are_bound_to_resemble_old_ones_are_not_called_learned():
    coarse = [loans(seed=seed)[["job", "age", "bad"]] for seed in (0, 1)]
    model = bmaforest.train(coarse[0], "bad", "scorecard").model
    assert not bmaforest.validate(model, coarse[1]).summary.get("learned_rows")


def test_migration_counts_the_rows_whose_outcome_is_still_open(tmp_path):
    first = later().assign(key=np.arange(2000), day="2024-01-31")
    second = first.assign(income=first.income * 0.7, day="2025-01-31", bad=np.nan)[:1500]
    both = pd.concat([second, first])
    run = bmaforest.validate(card().model, both, time="day", id="key")
    expected = pd.crosstab(first.GRADE[:1500], card().model.score(second)["GRADE"])
    found = run.summary["migration"]
    np.testing.assert_array_equal(found["counts"], expected)
    assert (found["lower_bandwidth"], run.summary["validation"]["rows"]) == (0, 2000)
    assert "Migration of 1,500 accounts" in page_of(run, tmp_path)


def test_another_column_with_other_words_can_be_the_target():
    frame = later().assign(outcome=np.where(later().bad, "default", "repaid")).drop(columns="bad")
    found = bmaforest.validate(card().model, frame, "outcome").summary["validation"]
    assert found["auc"] == pytest.approx(roc_auc_score(later().bad, later().P_bad1))


def test_the_settings_derive_a_target_exclude_rows_and_weight_them():
    frame = later().assign(dpd=later().bad * 120, w=1 + np.arange(2000) % 3).drop(columns="bad")
    settings = {
        "derived": {"bad": "CASE WHEN dpd > 90 THEN 1 ELSE 0 END"},
        "exclusions": {"Young": "age < 25"},
        "weight": "w",
    }
    summary = bmaforest.validate(card().model, frame, settings=settings).summary
    kept = frame[frame.age >= 25]
    assert summary["exclusions"] == [{"name": "Young", "rows": 2000 - len(kept)}]
    expected = roc_auc_score(kept.dpd > 90, kept.P_bad1, sample_weight=kept.w)
    assert summary["validation"]["auc"] == pytest.approx(expected)


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_a_forest_of_any_task(task, tmp_path):
    settings = QUIET | {"weighting": "equal", "trees": 2}
    model, frame = bmaforest.train(table(task), "y", settings=settings).model, table(task, seed=1)
    run = bmaforest.validate(model, frame)
    assert "Stability" in page_of(run, tmp_path)
    if task == "regression":
        expected = root_mean_squared_error(frame.y, model.predict(frame))
        assert run.summary["validation"]["rmse"] == pytest.approx(expected)


def test_a_model_with_no_record_of_its_development(tmp_path):
    bare = replace(card().model, baseline=None, learned_rows=None)
    run = bmaforest.validate(bare, later())
    assert statuses(run) == ["ok", "ok", "unknown"]
    assert "cannot tell which rows it was built on" in page_of(run, tmp_path)


@pytest.mark.parametrize(
    ("column", "has_probability"),
    [("P_bad1", True), ("P_good", True), ("SCORECARD_POINTS", False), ("percent", False)],
)
def test_a_bare_score_needs_no_model(column, has_probability, tmp_path):
    frame = later().assign(P_good=1 - later().P_bad1, percent=100 * later().P_bad1)
    frame.loc[:99, column] = np.nan
    run, kept = bmaforest.validate(frame, target="bad", score=column), later()[100:]
    found = run.summary["validation"]
    assert found["rows"] == 1900
    assert found["auc"] == pytest.approx(roc_auc_score(kept.bad, kept.P_bad1))
    assert found["predicted"] == (pytest.approx(kept.P_bad1.mean()) if has_probability else None)
    assert ("Binomial test" in page_of(run, tmp_path)) == has_probability


def test_a_code_for_no_score_is_refused_until_it_is_declared():
    frame = later().assign(points=later().SCORECARD_POINTS.mask(later().index < 50, 9999))
    with pytest.raises(InputError, match=r"\(from --score\) has 9999 in 50 rows"):
        bmaforest.validate(frame, target="bad", score="points")
    with pytest.raises(InputError, match=r"\(from --incumbent\) has 9999"):
        bmaforest.validate(card().model, frame, settings={"incumbent": "points"})
    settings = {"columns": {"points": {"special_codes": [9999]}}}
    run = bmaforest.validate(None, frame, "bad", settings, score="points")
    assert run.summary["validation"]["rows"] == 1950


def test_a_table_of_counts_gives_the_figures_of_its_rows():
    counts = later().groupby(["P_bad1", "bad"]).size().reset_index(name="n")
    settings = {"grades": SCALE}
    ours = bmaforest.validate(None, counts, "bad", settings | {"frequency": "n"}, score="P_bad1")
    theirs = bmaforest.validate(None, later(), "bad", settings, score="P_bad1")
    for key in ("rows", "auc", "observed", "predicted", "jeffreys_p"):
        assert ours.summary["validation"][key] == pytest.approx(theirs.summary["validation"][key])
    assert ours.summary["grades"][0] == pytest.approx(theirs.summary["grades"][0])


@pytest.mark.slow
def test_the_page_is_legible_on_a_laptop_a_phone_and_paper(tmp_path):
    frame = pd.concat([later().assign(day=day, key=range(2000)) for day in (2023, 2024)])
    run = bmaforest.validate(card().model, frame, time="day", id="key")
    with chromium() as browser:
        page = browser.new_page()
        page.goto(run.report(tmp_path / "report.html").as_uri())
        for view in VIEWS:
            assert layout_faults(page, view) == [], view


def test_points_have_probabilities_once_their_scaling_is_stated():
    scaling = {"base_points": 600, "base_odds": 50, "points_to_double": 20}
    settings = {"scorecard": scaling, "decisions": {"pass_points": 520}}
    summary = bmaforest.validate(None, later(), "bad", settings, score="SCORECARD_POINTS").summary
    assert summary["validation"]["predicted"] == pytest.approx(later().P_bad1.mean())
    flagged = (later().SCORECARD_POINTS < 520).mean()
    assert summary["decisions"]["flagged_share"] == pytest.approx(flagged)


@pytest.mark.parametrize(
    "names", [["A", "B", "C", "D"], ["AAA", "AA-", "A+", "BBB"], ["A2", "A10", "B1", "C1"]]
)
def test_letter_grades_keep_their_own_order(names, tmp_path):
    letters = later().GRADE.map(dict(zip("ABCD", names, strict=True)))
    run = bmaforest.validate(later().assign(rating=letters), target="bad", score="rating")
    assert [(one["grade"], one["rows"], one["jeffreys_p"]) for one in run.summary["grades"]] == [
        (name, np.sum(letters == name), None) for name in names
    ]
    expected = roc_auc_score(later().bad, later().GRADE.map(ord))
    assert run.summary["validation"]["auc"] == pytest.approx(expected)
    assert "The event rate never falls" in page_of(run, tmp_path)


def test_letter_grades_and_a_models_file_can_be_the_incumbent(tmp_path):
    card().model.save(path := tmp_path / "old.bmaf")
    frame = later().drop(columns=["P_bad1", "SCORECARD_POINTS"])
    for incumbent, score in (("GRADE", later().GRADE.map(ord)), (str(path), later().P_bad1)):
        given = frame if incumbent == "GRADE" else frame.drop(columns="GRADE")
        run = bmaforest.train(given, "bad", "scorecard", QUIET | {"incumbent": incumbent})
        is_test = run.training.intake.is_test
        theirs = run.summary["incumbent"]["measures"]["auc"]["incumbent"]["value"]
        assert theirs == pytest.approx(roc_auc_score(frame.bad[is_test], score[is_test]))
        review = bmaforest.validate(run.model, given, settings={"incumbent": incumbent})
        theirs = review.summary["incumbent"]["measures"]["auc"]["incumbent"]["value"]
        assert theirs == pytest.approx(roc_auc_score(frame.bad, score))
    assert run.model.incumbent is None
    again = bmaforest.train(loans(), "bad", "scorecard", {"incumbent": str(path), "seed": 1})
    assert "The incumbent learned from" in " ".join(again.training.intake.warnings)


def test_a_poor_probability_is_not_turned_into_a_good_one():
    poor = expit(-logit(later().P_bad1.clip(0.01, 0.99)) / 5 - 1.5)
    run = bmaforest.validate(later().assign(pd=poor), target="bad", score="pd")
    assert run.summary["validation"]["auc"] < 0.2


def test_fairness_can_be_asked_of_a_model_that_never_heard_of_it():
    frame = applicants(2000, seed=1).rename(columns={"y": "bad"})
    settings = {"protected": ["sex"], "decisions": {"cutoff": 0.3}}
    groups = bmaforest.validate(card().model, frame, settings=settings).summary["fairness"]["sex"]
    passed = (card().model.score(frame)["P_bad1"] < 0.3).groupby(frame["sex"]).mean()
    assert {one["group"]: one["passed_share"] for one in groups} == pytest.approx(dict(passed))


def test_a_mean_that_was_set_is_named_as_the_cause_of_the_gap():
    settings = {"calibration": {"mean_probability": 0.04}}
    run = bmaforest.train(loans(), "bad", "scorecard", settings)
    rival = run.evaluation.challengers.predictions["logistic regression"][:, 1]
    assert rival.mean() == pytest.approx(run.evaluation.overall.predicted)
    assert "was calibrated to a mean of 4.00%" in " ".join(run.summary["warnings"])
    assert "Worse probabilities" not in " ".join(run.summary["warnings"])
    verdict = bmaforest.validate(run.model, later()).summary["verdict"]["calibration"]
    assert (verdict["status"], "a mean of 4.00%" in verdict["words"]) == ("breach", True)


def test_a_protected_column_that_the_model_reads_is_a_grave_warning():
    run = bmaforest.validate(card().model, later(), settings={"protected": ["AGE"]})
    assert "A protected column is an input. The score depends on age." in run.summary["warnings"]


def test_an_imported_formula_has_its_inputs_ranked_by_shuffling(tmp_path):
    (tmp_path / "score.sas").write_text(
        "_LP = 15 - 1.6 * log(income) - 0.001 * age;\n"
        "P_bad1 = 1 / (1 + exp(-_LP));\nP_bad0 = 1 - P_bad1;\nEM_EVENTPROBABILITY = P_bad1;\n"
    )
    model = import_files([tmp_path / "score.sas"], make_settings({"target": "bad"})).model
    run = bmaforest.validate(model, later())
    assert run.summary["validation"]["auc"] == pytest.approx(
        roc_auc_score(later().bad, -1.6 * np.log(later().income) - 0.001 * later().age)
    )
    assert [one.name for one in run.evaluation.effects.importances] == ["income", "age"]
    assert "income: event rate" in page_of(run, tmp_path)


def test_an_imported_card_shows_the_event_rates_of_these_rows(tmp_path):
    (tmp_path / "card.csv").write_text(
        "variable,bin,points\nbasepoints,,500\nage,< 40,-10.5\nage,>= 40,12\n"
        "income,< 20000,-15\nincome,>= 20000,20\n"
    )
    scaling = {"base_points": 500, "base_odds": 3, "points_to_double": 20}
    stated = make_settings({"target": "bad", "event": "1", "scorecard": scaling})
    model = import_files([tmp_path / "card.csv"], stated).model
    run = bmaforest.validate(model, later(), settings={"decisions": {"pass_points": 500}})
    poor = later()[later().income < 20000]
    assert run.summary["decisions"]["flagged_share"] == pytest.approx(len(poor) / 2000)
    page = page_of(run, tmp_path)
    assert f"{poor.bad.mean():.1%} of {len(poor):,}" in page
    assert "< 40 −10.5 " in page
    assert "the sum of 500 and one attribute's points" in page


@pytest.mark.parametrize(
    ("change", "given", "message"),
    [
        (lambda rows: rows.drop(columns="bad"), {}, "no outcomes: it lacks 'bad'"),
        (lambda rows: rows.assign(bad=np.nan), {}, "Only 0 rows"),
        (lambda rows: rows.assign(bad=0), {}, "the same value"),
        (lambda rows: rows.drop(columns="debt"), {}, "lacks 'debt'"),
        (lambda rows: rows, {"score": "GRADE"}, "either a model"),
        (lambda rows: rows, {"settings": {"event": "0"}}, "cannot be changed"),
        (lambda rows: rows, {"time": "when"}, "no column 'when'"),
        (lambda rows: rows.assign(good=1 - rows.bad), {"target": "good"}, "--event"),
        (lambda rows: rows, {"settings": {"incumbent": "job"}}, "neither numbers nor grades"),
    ],
)
def test_what_cannot_be_validated_is_refused(change, given, message):
    with pytest.raises(InputError, match=message):
        bmaforest.validate(card().model, change(later()), **given)
