"""A card that we export comes back with the same scores."""

import io

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from bmaforest import InputError
from bmaforest.export.exporters import EXPORTERS, Request
from bmaforest.reporting.card_files import card_files
from evaluated import evaluated
from importing.imports import imported, scores_of
from made_up import table, trained


def awkward_rows(seed, rows=700):
    frame, random = table(rows=rows, seed=seed), np.random.default_rng(seed)
    names = ["Sales, retail", "missing", 'a "b" or c', "<r> é", "_x0041_", "=1+1", "Other", "1-2"]
    frame["job"] = frame["job"].map(
        dict(zip(sorted(set(frame["job"])), random.permutation(names), strict=False))
    )
    frame["age"] = frame["age"].mask(frame.index % 11 == 0, -9)
    frame["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame["debt"] // 1 * 30, "D")
    return frame.drop(columns="debt")


def card_of(seed, **settings):
    given = {"columns": {"age": {"special_codes": [-9]}}, "decisions": {"cutoff": 0.3}} | settings
    return trained(awkward_rows(seed), preset="scorecard", event="1", seed=seed, **given)


def pmml_of(model):
    return EXPORTERS["pmml"].load()(model, Request("loans", "pmml"))


def later(seed):
    rows = awkward_rows(seed, 300).assign(income=lambda rows: rows["income"].round(-3))
    return rows.mask(np.random.default_rng(seed).random(rows.shape) < 0.05).replace("Other", "New")


@pytest.mark.parametrize("seed", range(4))
def test_a_workbook_and_pmml_give_the_same_scores_reasons_and_decisions(seed):
    tables = [
        {"down": {"input": "age", "cuts": [40]}, "across": {"input": "income", "cuts": [20_000]}}
    ]
    settings = [
        {},
        {"prior": 0.05},
        {"event_is": "wanted"},
        {"scorecard": {"tables": tables, "pairs": 1}},
    ][seed]
    run, rows = card_of(seed, **settings), later(seed)
    expected = scores_of(run.model, rows, 3).drop(columns="_WARN_")
    for content in (card_files(evaluated(run))["scorecard.xlsx"], pmml_of(run.model)):
        found = scores_of(imported(content, name="card").model, rows, 3).drop(columns="_WARN_")
        pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_the_labels_alone_give_the_same_points(seed):
    run, rows = card_of(seed), later(seed)
    model = imported(card_files(evaluated(run))["scorecard.csv"]).model
    found, expected = (scores_of(one, rows)["SCORECARD_POINTS"] for one in (model, run.model))
    assert found.tolist() == expected.tolist()


@pytest.mark.filterwarnings("ignore:.*extension is not supported")
def test_points_that_were_changed_in_the_workbook_count_and_other_changes_are_refused():
    run, rows = trained(table(), preset="scorecard"), table(seed=1)
    book = load_workbook(io.BytesIO(card_files(evaluated(run))["scorecard.xlsx"]))
    book["Scorecard"]["C2"].value += 7
    book.save(edited := io.BytesIO())
    model = imported(edited.getvalue(), rows, target="y").model
    moved = (
        scores_of(model, rows)["SCORECARD_POINTS"] - scores_of(run.model, rows)["SCORECARD_POINTS"]
    )
    assert (set(moved), model.baseline is not None) == ({0, 7}, True)

    book["Scorecard"]["B2"] = "≤ 1"
    book.save(edited := io.BytesIO())
    with pytest.raises(InputError, match="Only points may be changed"):
        imported(edited.getvalue())
    with pytest.raises(InputError, match="changed after bmaforest wrote it"):
        imported(pmml_of(run.model).replace(b'partialScore="', b'partialScore="1', 1))
