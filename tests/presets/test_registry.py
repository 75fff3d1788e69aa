"""A preset that the package has never heard of, and that gets everything from the registry."""

import json
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest

from bmaforest import BMAForestClassifier, InputError, load
from bmaforest.diagram.fit import Fit
from bmaforest.diagram.wiring import Stages, wire
from bmaforest.evaluation.challengers import train_challengers
from bmaforest.export.verification import verify
from bmaforest.model.forest import Forest
from bmaforest.model.link import Link
from bmaforest.monitoring.periods import monitor
from bmaforest.presets.method import Method
from bmaforest.presets.preset import Preset
from bmaforest.presets.registry import PRESETS
from bmaforest.reporting.artefacts import write_branch_artefacts, write_run_artefacts
from bmaforest.reporting.page import write_report
from bmaforest.settings import Settings, make_settings
from bmaforest.training.summary import summarise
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
    return Fit({"halves": forest}, "halves", Medians([tree.threshold[0] for tree in trees]))


class Stumps(Method[Medians]):
    def wire(self, runner, data, settings):
        stages = Stages(2, lambda data, _: data, lambda _, branches, __: branches, grow, weigh)
        return wire(runner, stages, data, settings)

    def tree_figures(self, run, tree):
        return {"median": run.fit.details.cuts[tree]}


STUMPS = Preset("stumps", "Two stumps, cut at medians.", ("halves",), Stumps)


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setitem(PRESETS, STUMPS.name, STUMPS)
    return trained(table(), preset="stumps", report={"challengers": False})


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
    write_report(run, train_challengers(run), tmp_path / "report.html")
    write_run_artefacts(run, tmp_path)
    write_branch_artefacts(run, 0, tmp_path / "branch")
    assert STUMPS.description in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "income ≤" in (tmp_path / "branch/rules.txt").read_text(encoding="utf-8")


def test_it_gets_sql_and_monitoring(run):
    rows = table(seed=1)
    assert verify(run.model, "sqlite", rows, reasons=1).largest_difference < 1e-12
    found = monitor(run.model, {"same": rows, "richer": rows.assign(income=rows["income"] * 2)})
    assert [period.status for period in found.periods] == ["ok", "breach"]


def test_the_settings_the_forms_and_the_estimators_offer_it(run, monkeypatch):
    assert "stumps" in Settings.model_json_schema()["properties"]["preset"]["enum"]
    with pytest.raises(InputError, match="preset stumps has no weighting 'sbc'; choose halves"):
        make_settings({"preset": "stumps", "weighting": "sbc"})
    frame = table()
    forest = BMAForestClassifier("stumps").fit(frame.drop(columns="y"), frame["y"])
    assert forest.details_.cuts == [frame["income"].median(), frame["age"].median()]
    monkeypatch.setitem(PRESETS, STUMPS.name, replace(STUMPS, most_trees=2))
    with pytest.raises(InputError, match="at most 2 trees"):
        make_settings({"preset": "stumps", "trees": 3})


def test_an_unregistered_preset_is_refused_by_name():
    with pytest.raises(InputError, match="preset = 'stumps': it should be 'paper', 'accurate'"):
        make_settings({"preset": "stumps"})


def test_declaring_the_presets_loads_none_of_their_libraries():
    code = "import sys, bmaforest.presets.registry; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "bmaforest.presets.paper" in imported
    assert not imported & {"numpy", "pandas", "sklearn", "numba", "torch"}
