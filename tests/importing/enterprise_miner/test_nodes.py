"""Whole paths of nodes, imported and scored, against the same models in pandas."""

import re

import numpy as np
import pytest

import score_code as code
from bmaforest import InputError, load
from bmaforest.datasets import simulate_loans
from bmaforest.importing.model import import_files
from bmaforest.settings import make_settings
from bmaforest.tables.table import Table
from export.everywhere import ENGINES, assert_same_scores

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
MEMBERS = {
    "regression": (code.logistic(), code.logistic_scores),
    "network": (code.network(), code.network_scores),
    "tree": (code.tree(), code.tree_scores),
    "boosting": (code.boosting(), code.boosting_scores),
}
ENSEMBLE = (
    code.ensemble(*(text for text, _ in MEMBERS.values())),
    lambda loans: np.mean([scores(loans) for _, scores in MEMBERS.values()], axis=0),
)
MODELS = {**MEMBERS, "ensemble": ENSEMBLE}


@pytest.fixture(scope="module")
def loans():
    """With rows on every cut, and a level that no node has seen."""
    rows = simulate_loans(500, seed=3)
    rows.loc[:2, "CLAGE"], rows.loc[3:5, "DEBTINC"] = [100, 180, 150], [33.5, 42, 44.5]
    rows.loc[6:8, "JOB"] = "Pilot"
    return rows


@pytest.fixture
def imported(tmp_path):
    def make(*texts, data=None, **settings):
        paths = [tmp_path / f"node{number}.sas" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.replace("\n", "\r\n").encode("cp1252"))
        found = import_files(paths, make_settings(settings), None if data is None else Table(data))
        found.model.save(tmp_path / "model.bmaf")
        make.notes = " ".join(found.assumed)
        return load(tmp_path / "model.bmaf")

    return make


@pytest.mark.parametrize("has_data", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_node_gives_its_own_probabilities(name, has_data, imported, loans):
    text, expected = MODELS[name]
    model = imported(code.preparation(), text, code.fixed_names(), data=loans if has_data else None)
    assert (model.schema.target.name, model.schema.target.classes) == ("BAD", ("0", "1"))
    scores = model.score(loans.drop(columns=["APPLIED", "BAD", "VALUE"]))
    np.testing.assert_allclose(scores["P_BAD1"], expected(loans), rtol=0, atol=1e-12)


@pytest.mark.parametrize("engine", ENGINES)
def test_an_imported_ensemble_scores_alike_in_every_engine(engine, imported, loans):
    text = code.preparation() + ENSEMBLE[0]
    # ONNX cannot cut a text short, and no level is near this length.
    model = imported(re.sub(r"\$ ?7", "$12", text) if engine == "onnx" else text)
    assert_same_scores(engine, model, loans[:100])


def assert_is_the_card(model, loans, expected):
    scores = model.score(loans, reasons=1)
    assert scores["SCORECARD_POINTS"].tolist() == expected["SCORECARD_POINTS"].tolist()
    np.testing.assert_allclose(scores["P_BAD1"], expected["P_BAD1"], rtol=0, atol=1e-12)


@pytest.mark.parametrize("has_data", [False, True])
def test_a_scorecard_is_a_card_whose_bins_are_closed_on_the_left(has_data, imported, loans):
    model = imported(code.score_sas(), data=loans if has_data else None)
    assert_is_the_card(model, loans, code.scorecard_scores(loans))
    assert set(model.card_table()["characteristic"]) == set(code.GROUPS)


def test_of_two_scorecards_the_last_counts(imported, loans):
    groups, effects = (
        {"CLAGE": ([120], [-0.4, 0.3, 0.1]), "NINQ": ([2], [0.2, -0.6, 0])},
        {"CLAGE": -1, "NINQ": -0.9},
    )
    second = code.grouping(groups) + code.scorecard(groups, effects, "Second")
    model = imported(code.grouping(), code.scorecard(), second, code.fixed_names())
    assert "2 scorecards, and as in SAS the last counts" in imported.notes
    assert_is_the_card(model, loans, code.scorecard_scores(loans, groups, effects))


def test_a_card_may_stand_on_imputed_and_transformed_columns(imported, loans):
    groups = {
        "IMP_DEBTINC": ([33.5, 42], [0.9, 0.4, -1.3, 0]),
        "LOG_LOAN": ([9, 10], [-0.5, 0.1, 0.3, 0]),
        "IMP_JOB": ([["OFFICE"], ["OTHER", "MGR"], ["SALES"]], [0.3, -0.1, -0.5, 0.2]),
    }
    effects = dict.fromkeys(groups, -1)
    model = imported(
        code.preparation(), code.grouping(groups), code.scorecard(groups, effects), data=loans
    )
    made = loans.assign(
        IMP_DEBTINC=loans["DEBTINC"].fillna(33.9),
        LOG_LOAN=np.log(loans["LOAN"].clip(upper=40000) + 1),
        IMP_JOB=loans["JOB"].replace("Self", "Sales").fillna("Other"),
    )
    assert_is_the_card(model, loans, code.scorecard_scores(made, groups, effects))
    assert [one.name for one in model.card.characteristics] == ["DEBTINC", "LOG_LOAN", "JOB"]


def test_a_cards_levels_are_taken_whole_from_the_table(imported, loans):
    longer = loans.assign(JOB=loans["JOB"].replace("ProfExe", "ProfExecutive"))
    assert_is_the_card(
        imported(code.score_sas(), data=longer), longer, code.scorecard_scores(loans)
    )


def test_a_prior_moves_a_cards_probability_and_not_its_points(imported, loans):
    expected = code.scorecard_scores(loans)
    odds = expected["P_BAD1"] / (1 - expected["P_BAD1"]) * (0.04 / 0.96) / (0.2 / 0.8)
    model = imported(code.grouping(), code.scorecard(), code.prior(0.04))
    assert_is_the_card(model, loans, expected.assign(P_BAD1=odds / (1 + odds)))


def test_an_override_across_inputs_is_no_card_and_keeps_its_probability(imported, loans):
    override = "if DELINQ > 1 and CLAGE < 100 then P_BAD1 = 0.99;"
    model = imported(code.grouping(), code.scorecard(), override)
    is_hit = (loans["DELINQ"] > 1) & ~(loans["CLAGE"] >= 100)
    expected = code.scorecard_scores(loans)["P_BAD1"].mask(is_hit, 0.99)
    assert model.card is None
    assert "this is no card" in imported.notes
    np.testing.assert_allclose(model.predict_proba(loans)[:, 1], expected, rtol=0, atol=1e-12)


def test_the_other_class_can_be_the_event(imported, loans):
    model = imported(code.tree(), code.fixed_names(), event="0")
    assert model.score(loans)["EM_EVENTPROBABILITY"].tolist() == list(1 - code.tree_scores(loans))


def test_an_event_in_doubt_is_asked_for(imported):
    text = code.tree().replace("BAD=1", "KIND=A").replace("BAD=0", "KIND=B")
    with pytest.raises(InputError, match=r"Which class of 'KIND' is the event.*--event"):
        imported(text)
    assert imported(text, event="a").schema.target.classes == ("B", "A")


def test_a_quantity_and_three_classes_are_predicted(imported, loans):
    quantity = imported("label P_VALUE = 'Predicted: VALUE';\nP_VALUE = 500 + 2 * LOAN;")
    assert quantity.predict(loans).tolist() == (500 + 2 * loans["LOAN"]).tolist()
    labels = "".join(f"label P_RISK{it} = 'Predicted: RISK={it}';\n" for it in "ABC")
    three = imported(
        f"{labels}P_RISKA = 0.5 * (LOAN > 9000); P_RISKB = 0.25; P_RISKC = 0.75 - P_RISKA;"
    )
    first = 0.5 * (loans["LOAN"] > 9000).to_numpy()
    np.testing.assert_allclose(
        three.predict_proba(loans), np.c_[first, 0 * first + 0.25, 0.75 - first]
    )


def test_a_nodes_file_alone_asks_for_those_before_it(imported, loans):
    with pytest.raises(InputError, match=r"node0\.sas, line \d+: .* WOE_.* earlier nodes"):
        imported(code.scorecard())
    with pytest.raises(InputError, match="predicts nothing"):
        imported(code.grouping())
    with pytest.raises(InputError, match=r"line \d+: .*CLAGE.* no such column.*'CL_AGE'"):
        imported(code.score_sas(), data=loans.rename(columns={"CLAGE": "CL_AGE"}))


def test_a_level_that_a_tree_does_not_name_is_unseen_only_if_the_table_lacks_it(imported, loans):
    assert set(imported(code.tree()).score(loans)["_WARN_"].fillna("")) == {""}
    warned = imported(code.tree(), data=loans[9:]).score(loans)["_WARN_"].fillna("")
    assert warned.str.contains("U").tolist() == (loans["JOB"] == "Pilot").tolist()
