"""A stage that is stated in one place reaches every engine."""

from dataclasses import replace

import pandas as pd
import pytest

from bmaforest.expressions import call, case
from bmaforest.scoring import stages
from export.everywhere import ENGINES, assert_same_scores
from export.generated import hard_rows
from export.test_cards import card_model


def add_price(program):
    points, warning = program.column("SCORECARD_POINTS"), program.column("_WARN_")
    program.stage("price", "A rate that falls as the points rise.")
    rate = program.let("rate", call("round", 900 / (points - 448)))
    band = program.let("band", case([(rate < 9, "low"), (rate >= 9, "High")]))
    program.output("RATE", rate)
    program.output("BAND", band)
    program.output(
        "REVIEW", case([(band.equals("HIGH") & ~warning.equals(""), 1)], 0), is_whole=True
    )


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(stages, "STAGES", [*stages.STAGES, add_price])
    model = card_model()
    return replace(model, reasons=replace(model.reason_table, reference_points=(100.0,) * 5))


@pytest.mark.filterwarnings("ignore::bmaforest.errors.DataWarning")
def test_numpy_gives_it(model):
    row = {"age": [30.0], "arrears": [-7.0], "job": ["pilot"], "grade": ["D"]}
    [found] = model.score(pd.DataFrame(row)).to_dict("records")
    assert [found[it] for it in ("SCORECARD_POINTS", "RATE", "BAND", "REVIEW")] == [
        548,
        9,
        "High",
        1,
    ]
    assert list(stages.output_columns(model).items())[-3:] == [
        *(("RATE", "number"), ("BAND", "text"), ("REVIEW", "whole"))
    ]


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_gives_it(model, engine):
    assert_same_scores(engine, model, hard_rows(model), reasons=1)
