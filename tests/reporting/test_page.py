import re
import tomllib
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from jinja2 import DictLoader

from bmaforest.model.rules import branch_condition
from bmaforest.reporting import page as report_page
from bmaforest.reporting.artefacts import write_branch_artefacts, write_run_artefacts
from bmaforest.reporting.page import write_report
from bmaforest.reporting.pages.frame import _environment
from bmaforest.reporting.sections import Section
from bmaforest.settings import make_settings
from browser import VIEWS, layout_faults, show
from evaluated import evaluated
from made_up import TASKS, applicants, table, trained
from reporting.runs import (
    IMAGE,
    LONG,
    MATHS,
    SCRIPT,
    paper_run,
    quick,
    run_with_odd_names,
    words_of,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def written(run, folder, challengers=False):
    """The page's words, after everything has been written."""
    write_report(evaluated(run, challengers), folder / "report.html")
    write_run_artefacts(run, folder / "run")
    write_branch_artefacts(run, 0, folder / "branch")
    return words_of(folder / "report.html")


@pytest.mark.parametrize("task", TASKS)
def test_the_first_screen_has_the_test_figure(task, tmp_path):
    run = paper_run(task)
    words, test = written(run, tmp_path), run.scoring.metrics["sbc"]["test"]
    headline = f"RMSE {test['rmse']:.2f}" if task == "regression" else f"index {test['auc']:.3f}"
    assert headline in words[: words.index("What should worry me?")]
    assert run.model.fingerprint in words
    assert ("Decisions" in words) == (task != "regression")


def test_the_same_run_gives_the_same_page(tmp_path):
    assert written(paper_run("binary"), tmp_path) == written(paper_run("binary"), tmp_path)


def test_profit_is_shown_when_it_is_given(tmp_path):
    run = quick(table(), report={"profit": {"true_negative": 100, "false_negative": -400}})
    assert "flagging pays from a probability of 0.2," in written(run, tmp_path)


def many_classes():
    frame = table("regression", 500)
    return frame.assign(y=pd.qcut(frame["y"], 50, labels=[f"c{k}" for k in range(50)]))


@pytest.mark.parametrize(
    ("frame", "values"),
    [
        pytest.param(table(rows=25), {"event": "1"}, id="few rows"),
        pytest.param(table(), {"test_share": 0, "trees": 1}, id="no test rows, one tree"),
        pytest.param(table(), {"trees": 25, "prior": 0.001}, id="many trees, a tiny prior"),
        pytest.param(table().assign(n=0.25), {"frequency": "n"}, id="fractional weights"),
        pytest.param(table().assign(n=1e9), {"frequency": "n"}, id="huge frequencies"),
        pytest.param(table().assign(id=np.arange(600) // 3), {"id": ["id"]}, id="shared IDs"),
        pytest.param(table()[["noise", "y"]], {"paper": {"leaf_size": 200}}, id="no split"),
        pytest.param(table("regression").eval("y = y * 1e-12"), {}, id="a tiny target"),
        pytest.param(table("regression").eval("y = y * 1e30"), {}, id="a huge target"),
        pytest.param(table().eval("income = income * 1e200"), {}, id="a huge input"),
        pytest.param(table().sort_values("y").assign(t=range(600)), {"time": "t"}, id="one class"),
        pytest.param(many_classes(), {"trees": 2}, id="fifty classes"),
    ],
)
def test_unusual_runs_are_served(frame, values, tmp_path):
    run = quick(frame, **values)
    is_slow = len(run.model.schema.target.classes) > 3
    assert "Reproduction" in written(run, tmp_path, not is_slow)


@pytest.mark.parametrize("test_share", [0.2, 0])
def test_brf_shows_inclusion_and_its_samplers(test_share, tmp_path):
    brf = {"chains": 2, "draws": 20}
    run = trained(table("regression", 200), preset="brf", trees=20, brf=brf, test_share=test_share)
    words = written(run, tmp_path)
    assert "R-hat" in words
    assert ("out-of-bag rows" in words) == (test_share == 0)
    ranked = pd.read_csv(tmp_path / "run/inclusion.csv")
    assert ranked["input"].iloc[-1] == "noise"
    assert ranked["inclusion_probability"].is_monotonic_decreasing


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    ("preset", "trees", "heading"), [("accurate", 40, "Kinds of tree"), ("compact", 3, "The prior")]
)
def test_the_larger_presets_show_their_workings(task, preset, trees, heading, tmp_path):
    words = written(trained(table(task, 300), preset=preset, trees=trees), tmp_path)
    assert heading in words
    assert "out-of-bag" in words


def test_a_new_section_is_a_template_its_findings_and_a_line(tmp_path, monkeypatch):
    templates = _environment("bmaforest.reporting").loader.loaders
    section = Section("new", "New", lambda evaluation: {"own": evaluation.rows.source})
    monkeypatch.setattr(report_page, "SECTIONS", [section])
    templates.append(DictLoader({"new.html": "From {{ own }}."}))
    try:
        assert "1. New From made-up table." in written(paper_run("binary"), tmp_path)
    finally:
        templates.pop()


def test_the_owners_words_and_the_sign_off_are_printed(tmp_path):
    report = {
        "title": "Home equity, 2025",
        "owner": "Retail risk",
        "purpose": f"Ranks new\napplicants.\n\nNot for {SCRIPT} pricing.",
        "limitations": ["No recession in the rows", "Accepted loans only"],
        "sign_off": ["Validation", {"role": "Committee", "name": "Chair", "date": "2025-03-01"}],
    }
    run = quick(table(), report=report | {"challengers": False})
    words, source = written(run, tmp_path), (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<h1>Home equity, 2025</h1>" in source
    assert "<p>Ranks new\napplicants.</p><p>Not for &lt;script&gt; pricing.</p>" in source
    assert "<li>Accepted loans only</li>" in source
    assert "Exclusions" not in words
    assert (
        f"{run.model.fingerprint} . Role Name Date Signature Validation Committee Chair 2025-03-01"
        in words
    )
    printed = tomllib.loads(unescape(re.search('class="settings">(.*?)</pre>', source, re.S)[1]))
    assert make_settings(printed).report == run.settings.report
    assert "Sign-off" not in written(paper_run("binary"), tmp_path)


def test_a_file_is_named_only_with_the_place_that_has_it(tmp_path):
    run = quick(table(), trees=25)
    assert ".csv" not in written(run, tmp_path)
    origin = replace(run.model.origin, mlflow_run_id="abc")
    words = written(replace(run, model=replace(run.model, origin=origin)), tmp_path)
    assert "MLflow has them all, in this run's artefact weights.csv." in words


def test_weights_and_repeated_rows_are_described(tmp_path):
    frame = table().assign(w=1 + np.arange(600) % 4)
    words = written(quick(frame, weight="w"), tmp_path)
    assert "w is a sampling weight" in words
    assert "as often as" not in words
    words = written(quick(pd.concat([table()] * 2, ignore_index=True)), tmp_path)
    assert "A repeated row stays with its copies." in words
    assert "share an ID" not in words
    assert pd.read_csv(tmp_path / "run/scores.csv")["weight"].sum() == 600


def test_a_forest_lists_reasons_only_if_it_was_given_wording(tmp_path):
    columns = {"debt": {"reason_code": "07", "reason_text": "Debts are high"}}
    run = quick(
        table(), columns=columns, paper={"defaults": "published", "variables": [["debt", "job"]]}
    )
    assert "Code Wording Given for 07 Debts are high debt" in written(run, tmp_path)
    assert "Reasons" not in written(paper_run("binary"), tmp_path)


def test_protected_groups_get_their_figures(tmp_path):
    run = quick(applicants(), protected=["SEX"], decisions={"cutoff": 0.3}, event_is="unwanted")
    test, words = run.intake.frame[run.intake.is_test], written(run, tmp_path)
    passed = (run.model.score(test)["D_y"] == "0").groupby(test["sex"]).agg(["size", "mean"])
    for group, (rows, share) in passed.iterrows():
        most = passed["mean"].max()
        ratio = "reference" if share == most else f"{share / most:.2f}"
        assert f"{group} {rows:.0f} {share:.1%} {ratio}" in words


def test_a_stored_rule_leads_the_decisions(tmp_path):
    profit = {"true_negative": "0.01 * income", "false_negative": "-0.05 * income - 50"}
    words = written(quick(table(), decisions={"cutoff": 0.25, "profit": profit}), tmp_path)
    assert "Decisions The model flags a row when its probability of y = 1 is 0.25 or more." in words
    assert "−0.05 × income − 50 as a passed event" in words


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_trees_are_whole_and_all_is_legible_on_a_laptop_a_phone_and_paper(task, browser, tmp_path):
    frame = table(task, 2000).rename(columns={"income": LONG})
    run = quick(frame, trees=2, paper={"depth": 5, "prune_on": "squared-error"})
    write_report(evaluated(run, challengers=True), tmp_path / "report.html")
    tab = browser.new_page()
    tab.goto((tmp_path / "report.html").as_uri())
    for view in VIEWS:
        assert layout_faults(tab, view) == [], view
    show(tab, "phone")
    conditions = set(tab.locator("#trees .box span").all_inner_texts())
    tree = run.fit.forest.trees[0]
    for node in tree.generations()[2]:
        if not tree.is_leaf[node]:
            assert branch_condition(run.model.schema, tree, node, left=True) in conditions
    assert any(LONG in condition for condition in conditions)


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_in_a_browser_it_is_quiet_offline_and_names_are_text(task, browser, tmp_path):
    run, path = run_with_odd_names(task), tmp_path / "report.html"
    write_report(evaluated(run, challengers=True), path)
    page = browser.new_page(viewport={"width": 1080, "height": 900}, offline=True)
    page.set_default_timeout(120_000)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert complaints == []
    assert requests == [path.as_uri()]
    assert page.title() == "Model report: y"
    assert page.locator("script, img").count() == 0
    assert {SCRIPT, MATHS} <= set(page.locator("#inputs svg text").all_text_contents())
    assert {SCRIPT, MATHS} <= set(page.locator("#data td").all_text_contents())
    assert {IMAGE, "{{ 7 * 7 }}"} <= set(page.locator("#segments td").all_text_contents())
    assert page.evaluate("document.documentElement.scrollWidth") <= 1080
    last_tree = page.locator("#trees details").last.locator(".tree")
    assert not last_tree.is_visible()
    page.emulate_media(media="print")
    assert last_tree.evaluate("picture => picture.checkVisibility()")
