"""Derived columns and formulas: a model takes raw columns, in numpy and in every engine."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from bmaforest import load
from bmaforest.errors import InputError
from bmaforest.expressions import Step, call, case, column, parse, sum_of
from bmaforest.model.contents import Origin
from bmaforest.model.cutoff_and_profit import Decisions
from bmaforest.model.formula import formula_model
from bmaforest.scoring import stages
from bmaforest.scoring.model import Model
from bmaforest.tables.encoder import encode_outcomes
from bmaforest.tables.schema import Derived, Input, Target
from export.engines import LANGUAGES, run_export
from export.everywhere import ENGINES, SLOW_ENGINES, SLOW_NAMES, assert_same_scores
from export.generated import number, regression_of, three_way, tree_of
from export.runtimes import exported
from expressions.generated import TYPES, Generator, in_duckdb, rows

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.errors.DataWarning")
LEVELS = {"number": "interval", "text": "nominal", "date": "date"}


def deriving(model, types, **texts):
    sources, known, steps = (
        [Input(n, LEVELS[kind], kind) for n, kind in types.items()],
        {**types},
        [],
    )
    for name, text in texts.items():
        steps.append(Step(name, parse(text, known, name), text))
        known[name] = steps[-1].expression.type
    derived = Derived(tuple(sources), tuple(steps))
    return replace(model, schema=replace(model.schema, derived=derived))


@pytest.mark.parametrize("engine", [*ENGINES, *SLOW_ENGINES])
def test_generated_expressions_mean_what_they_do_in_duckdb(engine, monkeypatch):
    def show(program):
        program.stage("shown", "")
        for name in texts:
            program.output(name, program.column(name))

    monkeypatch.setattr(stages, "STAGES", [*stages.STAGES, show])
    kinds, seeds = [Generator.number, Generator.truth] * 12, 1 if engine in SLOW_NAMES else 3
    made = [
        kind(Generator([9, seed, at]), 1 + at % 3)
        for seed in range(seeds)
        for at, kind in enumerate(kinds)
    ]
    texts, frame = {f"d{at}": sql.ours for at, sql in enumerate(made)}, rows(40)
    model = deriving(three_way(number("d0"), 0.25), TYPES, **texts)
    expected = np.array(in_duckdb(made, frame), dtype=float).T
    np.testing.assert_allclose(model.score(frame)[list(texts)], expected, rtol=1e-13)
    assert_same_scores(engine, model, frame)


def lending():
    inputs = [
        number("PTI"),
        Input("HOME", "ordinal", "text", ("Owns", "Rents")),
        number("FILE_AGE"),
        Input("LONG", "ordinal", "number", ("36", "60")),
    ]
    trees = [tree_of([at, -1, -1], [0, 0, 10**at], cut) for at, cut in enumerate([0.1, 0, 12, 0])]
    types = dict.fromkeys(("pay", "income"), "number") | dict.fromkeys(("tenure", "status"), "text")
    return deriving(
        regression_of(inputs, trees),
        types | {"first": "date", "issued": "date"},
        y="CASE status WHEN 'Charged Off' THEN 1 WHEN 'Fully Paid' THEN 0 END",
        YEARLY="12 * pay",
        PTI="YEARLY / income",
        HOME="CASE WHEN tenure IN ('own', 'mortgage') THEN 'Owns' ELSE tenure END",
        FILE_AGE="date_diff('month', first, issued)",
        LONG="CASE WHEN pay > 100 THEN '36' ELSE '60' END",
    )


LOANS = pd.DataFrame(
    {
        "pay": [100.0, 200.0, 50.0],
        "income": [24_000.0, 0.0, 1000.0],
        "tenure": [" Mortgage", "RENTS", "boat"],
        "first": pd.to_datetime(["2023-01-31", "2023-01-31", None]),
        "issued": pd.to_datetime(["2024-01-31", "2024-02-01", "2024-02-01"]),
    }
)


def test_a_model_takes_the_raw_columns_that_it_needs(tmp_path):
    lending().save(tmp_path / "model.bmaf")
    model = load(tmp_path / "model.bmaf")
    assert model.fingerprint == lending().fingerprint
    assert sorted(model.columns_needed) == sorted(LOANS)
    scores = model.score(LOANS.assign(pti=99.0))
    assert scores["P_y"].tolist() == [1000, 111, 1111]
    assert scores["_WARN_"].tolist() == ["", "", "U"]
    with pytest.raises(InputError, match="lacks 'pay', 'first'"):
        model.score(LOANS.drop(columns=["pay", "first"]))


def test_another_expression_is_another_model():
    same, spaced, other = (
        deriving(three_way(number("d"), 0), {"x": "number"}, d=text).fingerprint
        for text in ("x + 1", "X+1", "x + 2")
    )
    assert same == spaced != other


def test_a_derived_target_follows_from_its_raw_column():
    known = LOANS.assign(status=["fully paid", "Charged Off", "Current"])
    np.testing.assert_array_equal(encode_outcomes(lending().schema, known)[0], [0, 1, np.nan])
    assert np.isnan(encode_outcomes(lending().schema, LOANS)[0]).all()


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_derives_the_inputs(engine):
    model = lending()
    assert_same_scores(engine, model, LOANS.assign(status="x"), reasons=2)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_self_test_carries_raw_columns(language):
    assert run_export(language, lending(), sample=LOANS).empty


def network():
    x, job = column("x"), column("job", "text")
    steps = [
        Step("x", call("coalesce", x, 1.5)),
        Step("sales", case([(job.among(["Sales"]), 1), (job < "N", 0.5), (job.is_missing(), 0)])),
        Step("unused", column("absent")),
        Step("hidden", call("tanh", 0.3 * x - column("sales"))),
        Step("hidden", sum_of([column("hidden"), *(x / (n * n) for n in range(1, 250))])),
        Step("p", 1 / (1 + call("exp", -column("hidden")))),
    ]
    inputs = [number("x"), Input("job", "nominal", "text", ("Mgr", "Sales")), number("other")]
    made = formula_model(
        steps, ["p"], inputs, Target("y", ("0", "1")), Origin("imported", "", 0, "")
    )
    return replace(
        Model(*(getattr(made, it.name) for it in fields(made))), decisions=Decisions(0.6)
    )


APPLICANTS = pd.DataFrame({"x": [0.0, np.nan, -900.0, 1.0], "job": ["sales", "Mgr", None, "Poet"]})


def test_a_formula_is_a_model(tmp_path):
    network().save(tmp_path / "model.bmaf")
    model = load(tmp_path / "model.bmaf")
    x, sales = np.array([0, 1.5, -900, 1]), np.array([1, 0.5, 0, np.nan])
    expected = expit(np.tanh(0.3 * x - sales) + x * (1 / np.arange(1, 250) ** 2).sum())
    # exp overflows in the third row, and the last has no value for `sales`.
    expected[2] = np.nan
    scores = model.score(APPLICANTS)
    np.testing.assert_allclose(scores["P_y1"], expected)
    np.testing.assert_allclose(model.predict_proba(APPLICANTS)[:, 1], expected)
    assert scores["EM_DECISION"].fillna("").tolist() == ["0", "1", "", ""]
    assert sorted(model.columns_needed) == ["job", "x"]
    with pytest.raises(InputError, match="gives no reasons"):
        model.score(APPLICANTS, reasons=1)
    with pytest.raises(InputError, match="is a formula"):
        model.contributions(APPLICANTS)


@pytest.mark.parametrize("engine", [*ENGINES, *SLOW_ENGINES])
def test_every_engine_works_out_a_formula(engine):
    assert_same_scores(engine, network(), APPLICANTS)


def cutting(start, length, *levels):
    cut = call("substring", column("job", "text"), start, length)
    model = three_way(number("d"), 0.5)
    derived = Derived((Input("job", "nominal", "text"),), (Step("d", cut.among(levels)),))
    return replace(model, schema=replace(model.schema, derived=derived))


@pytest.mark.parametrize("engine", ENGINES)
def test_text_is_cut_as_score_code_cuts_it(engine):
    model = cutting(1, 4, "Sale", "Mgr", "too long")
    frame = pd.DataFrame({"job": ["Sales", "sal", "Mgr", "Mgr 2", "Mgrs", "too long", None]})
    assert model.score(frame)["P_y"].tolist() == [2, 1, 2, 2, 1, 1, 3]
    assert_same_scores(engine, model, frame)


@pytest.mark.parametrize("engine", [it for it in ENGINES if it != "onnx"])
def test_all_but_onnx_cut_from_the_middle(engine):
    model, frame = cutting(2, 3, "ale"), pd.DataFrame({"job": ["Sales", "Ale", "S", None]})
    assert model.score(frame)["P_y"].tolist() == [2, 1, 3, 3]
    assert_same_scores(engine, model, frame)
    with pytest.raises(InputError, match="cuts text in a way that ONNX cannot"):
        exported("onnx", model)
