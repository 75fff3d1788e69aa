import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from bmaforest import read_table
from bmaforest.datasets import simulate_loans
from bmaforest.settings import make_settings
from bmaforest.studies.hmeq import paper_settings
from bmaforest.studies.hmeq.repeats import Draw, spread, start_repeats
from bmaforest.studies.hmeq.tables import paper_tables, tables_section, why_weighting_mattered
from bmaforest.tables.intake import take_in
from bmaforest.training.pipeline import local_runner, train_here
from bmaforest.training.summary import tree_rows


def paper_run(frame, seed=0):
    settings = paper_settings(seed)
    return train_here("loans", take_in(frame, settings), settings)


@pytest.fixture(scope="module")
def run():
    return paper_run(simulate_loans(800))


def test_six_tables_set_our_figures_beside_the_published_ones(run):
    tables = paper_tables(run)
    assert [table.title[:7] for table in tables] == [f"Table {n}" for n in range(1, 7)]
    assert all(len(row) == len(table.header) for table in tables for row in table.rows)
    assert [row[2] for row in tables[0].rows] == ["10", "5", "16", "14", "16"]
    assert [int(row[1]) for row in tables[0].rows] == [t.leaf_count for t in run.fit.forest.trees]
    sbc, weight = np.array([[float(row[1]), float(row[3])] for row in tables[2].rows]).T
    assert weight == pytest.approx(1.002**-sbc / (1.002**-sbc).sum(), abs=1e-3)
    ours = f"{100 * run.scoring.metrics['sbc']['all']['auc']:.2f}"
    assert tables[5].rows[1][:3] == ["sbc", ours, "89.35"]


def test_the_tables_name_each_tree_s_variables_in_their_own_order(run):
    names = [", ".join(row["split_variables"]) for row in tree_rows(run)]
    tables = paper_tables(run)
    assert [row[-1] for row in tables[0].rows] == names
    assert tables[2].rows[0][-1] == names[run.fit.forest.weights.argmax()]
    page = tables_section(tables, "A <finding>.")
    assert all(f"Table {number}." in page for number in range(1, 7))
    assert "A &lt;finding&gt;." in page


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ([["DEBTINC", "DELINQ"], ["YOJ"], ["JOB"]], "helped .* unequal .* is in 1 of the 3 trees"),
        ([["DEBTINC"]] * 3, "did not help .* equally well.* is in 3 of the 3 trees"),
    ],
)
def test_one_sentence_says_why_weighting_helped_or_did_not(variables, words):
    paper = {"variables": variables, "max_hidden": 2, "prune_on": "squared-error"}
    settings = make_settings(paper_settings().model_dump(), {"trees": 3, "paper": paper})
    run = train_here("loans", take_in(simulate_loans(3000), settings), settings)
    assert re.search(words, why_weighting_mattered(run))


def test_repeats_start_at_the_runs_own_seed_and_add_unseen_rows(run):
    settings = paper_settings(0)
    with local_runner(settings) as runner:
        tables = start_repeats(runner, simulate_loans(800), settings, 1).result()
    on_all, on_unseen = (table for table in tables if table.title.startswith("Spread"))
    assert on_all.rows[0][3].startswith(f"{run.scoring.metrics['equal']['all']['sse']:.2f} ")
    assert float(on_unseen.rows[0][3].split()[0]) < float(on_all.rows[0][3].split()[0]) / 2


def test_paired_differences_carry_the_paired_t_interval(run):
    figures = np.random.default_rng(0).normal(size=(12, 3, 3))
    trees = pd.DataFrame(tree_rows(run))
    draws = [Draw(dict(zip(("equal", "sbc", "rank"), f, strict=True)), trees) for f in figures]
    row = spread([tuple(zip(draws, draws, strict=True))])[2].rows[0]
    sbc, equal = figures[:, 1, 2], figures[:, 0, 2]
    low, high = ttest_rel(sbc, equal).confidence_interval()
    assert row[0] == "sbc - equal"
    assert row[3] == f"{(low + high) / 2:+.2f} ± {(high - low) / 2:.2f}"
    assert row[4] == f"{(sbc < equal).sum()} of 12"


def test_on_hmeq_the_trees_resemble_table_1_and_the_surrogates_match_them(reference):
    frame = read_table(reference / "files/hmeq.csv")
    trees = pd.DataFrame([row for seed in range(3) for row in tree_rows(paper_run(frame, seed))])
    assert trees["split_variables"].map(len).between(2, 4).all()
    assert 5 <= trees["leaves"].median() <= 16
    assert (trees["surrogate_train_sse"] / trees["train_sse"] - 1).abs().mean() <= 0.06


def test_the_simulated_loan_book_is_seeded_and_its_gaps_are_informative():
    loans = simulate_loans()
    pd.testing.assert_frame_equal(loans, simulate_loans())
    assert loans["ID"].is_unique
    assert 0.15 < loans["BAD"].mean() < 0.25
    by_gap = loans.groupby(loans["DEBTINC"].isna())["BAD"].mean()
    assert by_gap[True] > 3 * by_gap[False]
