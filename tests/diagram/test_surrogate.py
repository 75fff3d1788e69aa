import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import norm

from bmaforest import InputError
from bmaforest.diagram.partition import partition_rows
from bmaforest.diagram.selection import Selection
from bmaforest.diagram.surrogate import search as surrogate
from bmaforest.diagram.surrogate.design import make_design
from bmaforest.diagram.tree.fit_statistics import assess
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.schema import Schema, Target
from bmaforest.training.pipeline import check
from made_up import TASKS, dataset, table


def outcomes(classes, y, weight):
    schema = Schema((), Target("y", classes))
    return Dataset(schema, np.zeros((len(y), 0)), np.array(y, float), np.array(weight, float))


def test_sbc_by_hand():
    event = np.array([0.8, 0.4, 0.1, 0.5])
    found = assess(outcomes(("0", "1"), [1, 0, 0, 1], [1] * 4), np.column_stack([1 - event, event]))
    # L = 0.8 x 0.6 x 0.9 x 0.5 = 0.216, so -2 ln L + 3 ln 4 = 3.06495 + 4.15888.
    assert found.sbc(3) == pytest.approx(7.22384, abs=1e-5)
    assert found.sse == pytest.approx(2 * (0.04 + 0.16 + 0.01 + 0.25))


def test_an_interval_target_has_the_gaussian_likelihood():
    y, predicted = np.array([1.0, 2, 4, 7]), np.array([2.0, 2, 3, 4])
    found = assess(outcomes((), y, [1] * 4), predicted[:, np.newaxis])
    deviance = -2 * norm.logpdf(y, predicted, math.sqrt(11 / 4)).sum()
    assert found.sbc(2) == pytest.approx(deviance + 2 * math.log(4))


@pytest.mark.parametrize("classes", [(), ("a", "b"), ("a", "b", "c")])
def test_a_frequency_of_k_is_k_copies_in_the_sbc(classes):
    random = np.random.default_rng(0)
    y, copies = random.integers(0, len(classes) or 9, 50), random.integers(1, 5, 50)
    predicted = random.dirichlet([1] * (len(classes) or 2), 50)[:, : len(classes) or 1]
    weighted = assess(outcomes(classes, y, copies), predicted)
    rows = np.repeat(np.arange(50), copies)
    repeated = assess(outcomes(classes, y[rows], [1] * len(rows)), predicted[rows])
    assert weighted.sbc(7) == pytest.approx(repeated.sbc(7))
    assert weighted.sse == pytest.approx(repeated.sse)
    assert weighted.misclassification == pytest.approx(repeated.misclassification)


@pytest.mark.parametrize("task", TASKS)
def test_every_size_is_trained_and_keeps_its_best_validation_weights(task):
    data, settings = dataset(table(task))
    parts = partition_rows(data, settings)
    threads = torch.get_num_threads()
    search = surrogate.train_surrogates(parts, Selection(0, (0, 2, 3), None), settings)
    assert torch.get_num_threads() == threads
    assert [c.network.hidden_nodes for c in search.candidates] == sorted([*range(1, 9)] * 2)
    # income, three dummies of job, debt and its indicator.
    assert len(search.input_names) == 6
    width = 3 if task == "multiclass" else 1
    design = make_design(parts.training, parts.validation, [0, 2, 3]).validation
    for candidate in search.candidates:
        network = candidate.network
        units = network.hidden_nodes
        assert network.parameters == (6 + 1) * units + (units + 1) * width
        assert loss(task, network.outputs(design), parts) == pytest.approx(
            network.validation_curve.min(), rel=1e-4
        )
    no_inputs = surrogate.train_surrogates(parts, Selection(0, (), None), settings)
    assert search.candidates[-1].training.sse < 0.75 * no_inputs.candidates[-1].training.sse


def loss(task, outputs, parts):
    y = parts.validation.y
    if task == "regression":
        return np.mean((outputs[:, 0] - y) ** 2) / parts.training.y.var()
    logits = np.hstack([0 * outputs, outputs]) if task == "binary" else outputs
    return torch.nn.functional.cross_entropy(torch.tensor(logits), torch.tensor(y).long()).item()


@pytest.mark.parametrize("cap", [20_000, 300])
def test_the_network_learns_the_weighted_event_rate_even_from_a_sample(cap, monkeypatch):
    monkeypatch.setattr(surrogate, "MAX_ROWS", cap)
    data, settings = dataset(table(rows=3000))
    data = replace(data, weight=1 + 2 * data.y)
    search = surrogate.train_surrogates(
        partition_rows(data, settings), Selection(0, (), None), settings
    )
    log_odds = search.candidates[0].network.outputs(np.zeros((1, 0))).item()
    rate = np.average(data.y, weights=data.weight)
    assert 1 / (1 + math.exp(-log_odds)) == pytest.approx(rate, abs=0.05)


def test_thousands_of_levels_do_not_explode_the_network():
    frame = table(rows=12_000)
    frame["job"] = [f"j{code}" for code in np.random.default_rng(0).integers(0, 2000, len(frame))]
    parts = partition_rows(*dataset(frame, keep=["job"]))
    assert len(make_design(parts.training, parts.validation, [0, 2]).names) <= 2


def test_an_unusable_device_is_named_before_training():
    with pytest.raises(InputError, match="device 'abacus'"):
        check(*dataset(table(), execution={"device": "abacus"}))
