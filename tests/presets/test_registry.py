"""A method that the package has never heard of gets the report, exports and monitoring."""

import json
import subprocess
import sys
from dataclasses import dataclass
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest

from bmaforest import BMAForestClassifier, InputError, load
from bmaforest.diagram.fit import Fit
from bmaforest.diagram.wiring import Stages, wire
from bmaforest.export.sql.verification import verify
from bmaforest.model.forest import Forest
from bmaforest.model.link import Link
from bmaforest.monitoring.periods import monitor
from bmaforest.presets.method import Method
from bmaforest.presets.registry import method_of
from bmaforest.reporting import methods
from bmaforest.reporting.artefacts import write_branch_artefacts, write_run_artefacts
from bmaforest.reporting.page import write_report
from bmaforest.settings import Settings, make_settings
from bmaforest.settings.presets import PRESETS, PresetName, WeightingName
from bmaforest.training.summary import summarise
from evaluated import evaluated
from made_up import table, trained, tree_from


@dataclass(frozen=True)
class Medians:
    cuts: list


def grow(data, features, settings):
    """One stump for each of the first inputs, cut at its median."""
    trees = []
    for feature in features:
        cut = float(np.median(data.x[:, feature]))
        left = data.x[:, feature] <= cut
        trees.append(tree_from((feature, cut, data.y[left].mean(), data.y[~left].mean())))
    return trees


def weigh(data, batches, _, settings):
    trees = tuple(tree for batch in batches for tree in batch)
    forest = Forest(trees, np.full(2, 0.5), np.zeros(1), Link("probability"))
    return Fit({"equal": forest}, "equal", Medians([tree.threshold[0] for tree in trees]))


class Stumps(Method[Medians]):
    def wire(self, runner, data, settings):
        stages = Stages(2, lambda data, _: data, lambda _, branches, __: branches, grow, weigh)
        return wire(runner, stages, data, settings)

    def tree_figures(self, fit, tree):
        return {"median": fit.details.cuts[tree]}


@pytest.fixture
def run(monkeypatch):
    """The stumps take the place of the paper's method, and have no exhibits."""
    module = SimpleNamespace(METHOD=Stumps())
    monkeypatch.setitem(sys.modules, "bmaforest.presets.paper.method", module)
    monkeypatch.delitem(methods._EXHIBITS, "paper")
    return trained(table(), weighting="equal", report={"challengers": False})


def test_it_trains_and_is_saved(run, tmp_path):
    run.model.save(tmp_path / "model.bmaf")
    rows = run.intake.frame[~run.intake.is_test]
    rates = [
        rows.groupby(rows[x] <= rows[x].median())["y"].transform("mean") for x in rows.columns[:2]
    ]
    scores = load(tmp_path / "model.bmaf").score(rows)
    np.testing.assert_allclose(scores["P_y1"], sum(rates) / 2)
    assert json.loads(json.dumps(summarise(run)))["trees"][1]["median"] == rows["age"].median()


def test_it_gets_the_report_and_the_artefacts(run, tmp_path):
    write_report(evaluated(run, challengers=True), tmp_path / "report.html")
    write_run_artefacts(run, tmp_path)
    write_branch_artefacts(run, 0, tmp_path / "branch")
    assert "Weights" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "income ≤" in (tmp_path / "branch/rules.txt").read_text(encoding="utf-8")


def test_it_gets_sql_and_monitoring(run):
    rows = table(seed=1)
    assert verify(run.model, "sqlite", rows, reasons=1).largest_difference < 1e-12
    found = monitor(run.model, {"same": rows, "richer": rows.assign(income=rows["income"] * 2)})
    assert [period.status for period in found.periods] == ["ok", "breach"]


def test_the_estimators_offer_it(run):
    frame = table()
    forest = BMAForestClassifier().fit(frame.drop(columns="y"), frame["y"])
    assert forest.details_.cuts == [frame["income"].median(), frame["age"].median()]


def test_every_preset_that_the_settings_name_has_a_method():
    assert list(PRESETS) == list(get_args(PresetName))
    weightings = {name for preset in PRESETS.values() for name in preset.weightings}
    assert weightings == set(get_args(WeightingName))
    assert all(isinstance(method_of(Settings(preset=name)), Method) for name in PRESETS)


def test_an_unregistered_preset_is_refused_by_name():
    with pytest.raises(InputError, match="preset = 'stumps': it should be 'paper', 'accurate'"):
        make_settings({"preset": "stumps"})


def test_the_settings_load_none_of_the_presets_libraries():
    code = "import sys, bmaforest.settings; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "bmaforest.presets" not in imported
    assert not imported & {"numpy", "pandas", "sklearn", "numba", "torch"}
