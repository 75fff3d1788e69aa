import io
import re
import shutil
import subprocess
import tomllib
from dataclasses import replace
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import cards
from bmaforest.evaluation.held_out import held_out
from bmaforest.presets.scorecard.bins_file import bins_text
from bmaforest.reporting.artefacts import write_run_artefacts
from bmaforest.reporting.card_files import card_files
from bmaforest.reporting.findings.card import printed_card
from bmaforest.reporting.page import write_report
from bmaforest.reporting.pages.formats import amount
from browser import VIEWS, layout_faults
from evaluated import evaluated
from loan_book import loan_book
from made_up import table, trained
from reporting.runs import FORMULA, IMAGE, LONG, paper_run, words_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MARKUP = "<r><t>&</r>"


@cache
def card_run():
    frame = table(rows=2000).rename(columns={"age": FORMULA, "income": LONG})
    frame["job"] = frame["job"].replace({"Sales": IMAGE, "Self": MARKUP})
    young = (frame[FORMULA] < 40) & (frame["job"] == "Office")
    frame.loc[young & (frame.index % 4 > 0), "y"] = 1
    return trained(
        frame,
        preset="scorecard",
        scorecard={"pairs": 1},
        columns={"debt": {"reason_code": "07", "reason_text": "=Debts are high"}},
        reasons={
            "reference": "best",
            "bins": [{"columns": ["debt"], "missing": True, "code": "01", "text": MARKUP}],
        },
    )


def scored(run, is_test):
    rows = run.intake.frame[run.intake.is_test == is_test]
    return rows.join(run.model.score(rows))


def page_of(run, folder):
    write_report(evaluated(run), folder / "report.html")
    return words_of(folder / "report.html")


def test_the_report_opens_with_the_card_and_has_nothing_of_trees(tmp_path):
    run = card_run()
    words = page_of(run, tmp_path)
    opening = words[: words.index("How good is it")]
    assert (
        "At 600 points the odds against y = 1 are 50 to 1, and they double with every 20" in opening
    )
    assert "points lost against the best attribute" in opening
    for one in run.model.card.characteristics:
        assert f"information value {one.information_value:.3f}" in opening
        for row in one.attributes if len(one.inputs) == 1 else ():
            assert f"{row.label} {amount(row.points)} {row.rows:,.0f}" in opening
    assert f"01 {MARKUP} debt: missing 07 =Debts are high debt: any other value" in words
    assert not re.search(
        r"\b(tree|weighting|refit)", words[: words.index("Save the settings")], re.I
    )
    write_run_artefacts(run, tmp_path / "run")
    assert not {"weights.csv", "rules.txt"} & {path.name for path in (tmp_path / "run").iterdir()}


def test_score_bands_hold_the_rows_that_score_so():
    run = card_run()
    test, bands = scored(run, True), printed_card(run.model, held_out(run)).bands
    assert 5 <= len(bands) <= 13
    assert sum(band.rates.rows for band in bands) == len(test)
    for band in bands:
        ends = [int(end) for end in re.findall(r"\d+", band.points)]
        low, high = (0, ends[0] - 1) if "under" in band.points else (*ends, 10_000)[:2]
        rows = test[test["SCORECARD_POINTS"].between(low, high)]
        odds = 50 * 2 ** ((rows["SCORECARD_POINTS"] - 600) / 20)
        assert band.rates.predicted == pytest.approx((1 / (1 + odds)).mean())
        assert band.rates.observed == pytest.approx(rows["y"].mean())
        assert band.share_passed == pytest.approx((test["SCORECARD_POINTS"] >= low).mean())


def test_cutoffs_in_points_pass_the_rows_with_that_many_or_more():
    run = card_run()
    test, found = scored(run, True), evaluated(run).cutoffs
    # Even odds lie log2(50) doublings below 600, at 487.1.
    assert found.marked.points == 488
    for line in (*found.lines, *found.curve):
        assert line.passed_rows == (test["SCORECARD_POINTS"] >= line.points).sum()


def test_a_pair_is_a_two_way_table():
    model = replace(card_run().model, schema=cards.SCHEMA, card=cards.CARD)
    model = replace(model, reasons=replace(model.reasons, inputs=(), reference_points=(0,) * 5))
    # Such rows get their points from their probabilities, and need not fit this card.
    rows = replace(held_out(card_run()), kind="out-of-bag")
    grid = printed_card(model, rows).characteristics[-1].grid
    assert grid.headings == [
        "Clerk",
        "Nurse, Sales, or (rare levels), or missing, or any other level",
    ]
    assert [(label, [cell.points for cell in cells]) for label, cells in grid.lines] == [
        *(("≤ 30", [101, 111]), ("> 30, or missing", [109, 103]))
    ]


def test_the_csv_has_a_line_for_each_row_of_the_card():
    run = card_run()
    lines = pd.read_csv(io.BytesIO(card_files(evaluated(run))["scorecard.csv"]))
    assert list(lines) == ["characteristic", "attribute", "points", "rows", "event_rate", "woe"]
    assert len(lines) == run.model.card.row_count
    assert not lines["characteristic"].str.startswith("=").any()
    training = scored(run, False)
    rows = training[training["debt"].isna()]
    line = lines.query("characteristic == 'debt' and attribute == 'missing'").iloc[0]
    shares = rows["y"].value_counts() / training["y"].value_counts()
    assert line.tolist()[2:] == pytest.approx(
        [rows["SCR_debt"].iloc[0], len(rows), rows["y"].mean(), np.log(shares[0] / shares[1])]
    )
    assert card_files(evaluated(paper_run("binary"))) == {}


@pytest.mark.filterwarnings("ignore:.*extension is not supported")
def test_the_workbook_has_numbers_as_numbers_and_text_as_text():
    run = card_run()
    files = card_files(evaluated(run))
    book = openpyxl.load_workbook(io.BytesIO(files["scorecard.xlsx"]))
    assert book.sheetnames == [
        *("Scorecard", "Characteristics", "Pair 1", "Score bands", "Cut-offs", "Reasons", "About"),
        "For import",
    ]
    assert [row[:3] for row in book["Scorecard"].values][1:] == [
        (one.name, row.label, row.points)
        for one in run.model.card.characteristics
        for row in one.attributes
    ]
    assert book["Scorecard"]["G2"].number_format == "0.0%"
    assert [row[:2] for row in book["Reasons"].values][1:3] == [
        *(("01", MARKUP), ("07", "=Debts are high"))
    ]
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    assert files == card_files(evaluated(run))


@pytest.mark.parametrize(
    ("frame", "values"),
    [
        pytest.param(table()[["noise", "y"]], {}, id="nothing earns a place"),
        pytest.param(table(), {"test_share": 0, "prior": 0.001}, id="no test rows, a tiny prior"),
        pytest.param(table(rows=40), {"scorecard": {"points_to_double": 1}}, id="few rows"),
        pytest.param(table(), {"decisions": {"flagged_share": 0.2}}, id="a stored cut-off"),
    ],
)
def test_unusual_cards_are_served(frame, values, tmp_path):
    run = trained(frame, preset="scorecard", **values)
    assert "Score bands" in page_of(run, tmp_path)
    assert len(card_files(evaluated(run))) == 2


def test_labels_are_shown_on_the_card_and_with_the_columns(tmp_path):
    run = card_run()

    def labelled(columns):
        return tuple(replace(one, label=f"Label of {one.name}") for one in columns)

    schema = replace(run.model.schema, inputs=labelled(run.model.schema.inputs))
    intake = replace(run.intake, columns=labelled(run.intake.columns))
    words = page_of(replace(run, model=replace(run.model, schema=schema), intake=intake), tmp_path)
    assert "debt Label of debt information value" in words
    assert "noise Label of noise input" in words


@pytest.mark.slow
def test_a_card_is_legible_on_a_laptop_a_phone_and_paper(browser, tmp_path):
    page_of(card_run(), tmp_path)
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("script, img").count() == 0
    for view in VIEWS:
        assert layout_faults(page, view) == [], view


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
@pytest.mark.parametrize("inputs", [6, 30])
def test_sixty_rows_and_their_bands_print_on_two_pages(inputs, browser, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 60 // inputs, (3000, inputs))).add_prefix("x")
    signal = frame.sum(axis=1)
    frame["y"] = (2 * (signal - signal.mean()) / signal.std() > random.logistic(size=3000)) * 1
    given = {"level": "interval", "cuts": list(range(60 // inputs - 1)), "in_card": True}
    run = trained(frame, preset="scorecard", columns=dict.fromkeys(frame.columns[:-1], given))
    assert run.model.card.row_count == 60
    page_of(run, tmp_path)
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    page.pdf(path=tmp_path / "report.pdf", format="A4", page_ranges="1-3")
    printed = subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], text=True)
    assert printed.split("\f")[2].startswith("How good is it")


def test_each_edit_is_listed_with_its_reason_and_its_cost(tmp_path):
    x, y = loan_book(3000)
    frame, given = x.assign(y=y), {"preset": "scorecard"}
    automatic = trained(frame, **given)
    text = bins_text(automatic.fit.details, automatic.model.schema, automatic.settings)
    columns = tomllib.loads(text)["columns"] | {"income": {"in_card": False, "edit_reason": MARKUP}}
    override = {"column": "debt", "missing": True, "points": "neutral", "reason": "Committee"}
    fitted = trained(frame, columns=columns, **given)
    edited = trained(frame, columns=columns, scorecard={"overrides": [override]}, **given)
    out, points = evaluated(edited).card_edits
    assert (out.name, out.change, points.reason) == ("income", "Taken out", "Committee")

    def figures(run):
        rows = scored(run, True)
        risk = rows["EM_EVENTPROBABILITY"]
        return np.array([2 * roc_auc_score(rows["y"], risk) - 1, log_loss(rows["y"], risk)])

    with_it, without = figures(edited), figures(fitted)
    assert points.cost.gini == pytest.approx(with_it[0] - without[0])
    assert points.cost.loss == pytest.approx(with_it[1] / without[1] - 1)
    assert out.cost.loss == pytest.approx(without[1] / figures(automatic)[1] - 1)
    words = page_of(edited, tmp_path)
    assert f"income Taken out {MARKUP}" in words
    assert "missing set by hand" in words


def test_a_wanted_event_has_its_odds_in_favour(tmp_path):
    x, y = loan_book(3000)
    run = trained(x.assign(y=1 - y), preset="scorecard", event="1", event_is="wanted")
    assert "the odds in favour of y = 1 are 50 to 1" in page_of(run, tmp_path)
    best, *_, worst = printed_card(run.model, held_out(run)).bands
    assert best.bad_rates[1] < 0.1 < 0.4 < worst.bad_rates[1]
