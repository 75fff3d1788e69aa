"""The diagram as users program it: box by box, with their own functions, and reweighted."""

import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss

import bmaforest
from bmaforest import InputError, diagram
from bmaforest.export.sql.verification import verify
from bmaforest.reporting.artefacts import write_branch_artefacts
from made_up import TASKS, table

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
SMALL = {"trees": 3, "paper": {"max_hidden": 2, "restarts": 1}, "report": {"challengers": False}}


@pytest.fixture(scope="module")
def run():
    return bmaforest.train(table(), "y", settings=SMALL)


def by_hand(source, branches=range(3), **own):
    settings = source.settings
    rows = diagram.partition_rows(source.data, settings)
    selections = [diagram.select_variables(rows, branch, settings) for branch in branches]
    trees = [diagram.grow_pruned_tree(rows, one, settings) for one in selections]
    networks = [diagram.train_surrogates(rows, one, settings) for one in selections]
    return diagram.weigh_trees(rows, trees, networks, settings, **own)


@pytest.mark.parametrize("more", [{}, {"prior": 0.05, "decisions": {"flagged_share": 0.1}}])
def test_the_boxes_called_one_at_a_time_give_the_model_of_train(more):
    source = bmaforest.data_source(table(), "y", SMALL | more)
    fit, trained = by_hand(source), bmaforest.train(table(), "y", settings=SMALL | more)
    assert source.run(fit).summary == trained.summary
    scores = diagram.score_forest(fit, source.data, source.test, source.settings).table
    assert scores.loc[("sbc", "test"), "auc"] == trained.summary["metrics"]["sbc"]["test"]["auc"]


def test_parts_that_do_not_belong_together_are_refused():
    source = bmaforest.data_source(table(), "y", SMALL)
    rows, settings = diagram.partition_rows(source.data, source.settings), source.settings
    first, second = (diagram.select_variables(rows, branch, settings) for branch in (0, 1))
    trees = [diagram.grow_pruned_tree(rows, first, settings)]
    with pytest.raises(InputError, match="own branches"):
        diagram.weigh_trees(
            rows, trees, [diagram.train_surrogates(rows, second, settings)], settings
        )
    with pytest.raises(InputError, match="sbc needs a surrogate for each tree"):
        diagram.weigh_trees(rows, trees, [], settings)
    with pytest.raises(InputError, match="another data source"):
        bmaforest.data_source(table(seed=1), "y", SMALL).run(by_hand(source))


@pytest.mark.parametrize(
    ("given", "settings"),
    [
        ({"base": 1.01}, {"paper": {**SMALL["paper"], "base": 1.01}}),
        ({"weighting": "rank"}, {"weighting": "rank"}),
        ({"weighting": "sbc-tree", "base": 1.1}, {"weighting": "sbc-tree", "paper": {"base": 1.1}}),
    ],
)
def test_reweighting_gives_the_model_that_training_would(run, given, settings):
    before, again = run.model.fingerprint, run.reweight(**given)
    trained = bmaforest.train(table(), "y", settings=SMALL | settings)
    assert again.model.fingerprint == trained.model.fingerprint != before
    assert again.branches.trees is run.branches.trees
    assert run.summary["model_fingerprint"] == before


def test_a_base_gives_the_papers_weights(run):
    expected = 1.01 ** -(run.branches.table["sbc"] - 400)
    weights = run.reweight("equal").reweight(base=1.01).model.weight_table()["weight"]
    assert weights.to_numpy() == pytest.approx(expected / expected.sum())


def test_a_function_of_the_branches_weights_the_trees_and_the_model_exports(run, tmp_path):
    again = run.reweight(lambda branches: 1 / branches.table["validation_error"].sort_values())
    inverse = 1 / run.branches.table["validation_error"]
    assert again.model.forest.weights == pytest.approx(inverse / inverse.sum())
    assert again.summary["weighting"] == "own"
    again.model.save(tmp_path / "own.bmaf")
    assert (
        verify(bmaforest.load(tmp_path / "own.bmaf"), "sqlite", table()).largest_difference < 1e-12
    )
    assert "own function" in again.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_validation_predictions_are_those_of_the_trees(run):
    branches = run.branches
    blend = branches.validation_predictions @ run.model.forest.weights
    loss = run.summary["metrics"]["sbc"]["validation"]["log_loss"]
    assert log_loss(branches.validation_target, blend) == pytest.approx(loss)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "Give reweight a base"),
        ({"weighting": 1.01}, "as base=1.01"),
        ({"base": 0.5}, "paper.base = 0.5"),
        ({"weighting": "rank", "base": 2}, "A base belongs to"),
        ({"weighting": "oob"}, "has no weighting 'oob'"),
        ({"weighting": lambda _: [1, 2]}, "must return 3 numbers"),
        ({"weighting": lambda _: None}, "It returned None"),
        ({"weighting": lambda _: [1, -1, 1]}, "tree 2 the weight -1"),
        ({"weighting": lambda _: [1, 1, np.inf]}, "tree 3 the weight inf"),
        ({"weighting": lambda _: [0, 0, 0]}, "every tree the weight 0"),
    ],
)
def test_weights_that_cannot_be_meant_are_refused(run, given, message):
    with pytest.raises(InputError, match=message):
        run.reweight(**given)


def two_layers(inputs, hidden, outputs):
    nn = torch.nn
    layers = nn.Linear(inputs, hidden), nn.Tanh(), nn.Dropout(0.1), nn.Linear(hidden, 2), nn.Tanh()
    return nn.Sequential(*layers, nn.Linear(2, outputs))


@pytest.mark.parametrize("task", TASKS)
def test_a_users_module_is_the_surrogate_whatever_the_workers(task, tmp_path):
    state = torch.get_rng_state()
    one, other = (
        bmaforest.train(
            table(task), "y", settings=SMALL | {"execution": {"workers": n}}, surrogate=two_layers
        )
        for n in (1, 3)
    )
    assert torch.equal(state, torch.get_rng_state())
    assert one.branches.table["sbc"].tolist() == other.branches.table["sbc"].tolist()
    match = one.branches.surrogates[0]
    network, outputs = match.chosen.network, 3 if task == "multiclass" else 1
    module = two_layers(len(match.search.input_names), network.hidden_nodes, outputs)
    assert network.parameters == sum(part.numel() for part in module.parameters())
    assert match.sse_gap < 0.6
    write_branch_artefacts(one.training, 0, tmp_path)
    assert (
        len((tmp_path / "surrogate_weights.csv").read_text().splitlines()) == network.parameters + 1
    )


@pytest.mark.parametrize(
    ("surrogate", "message"),
    [
        (torch.nn.Linear(1, 1), "a function of"),
        (lambda *_: None, "must return a torch.nn.Module"),
        (lambda inputs, *_: torch.nn.Linear(inputs, 2), r"the shape \(rows, 1\)"),
    ],
)
def test_a_surrogate_that_cannot_work_is_named(surrogate, message):
    with pytest.raises(InputError, match=message):
        bmaforest.train(table(), "y", settings=SMALL, surrogate=surrogate)
