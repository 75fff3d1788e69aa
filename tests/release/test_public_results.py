"""What the docs say a fit holds. Removing a line of public_results.txt needs an upgrade step."""

from pathlib import Path

import pytest

from bmaforest import BayesianForestRegressor, BMAForestClassifier, BMAForestRegressor
from bmaforest.training.summary import summarise
from made_up import table, trained

PINNED = Path(__file__).with_name("public_results.txt")
SMALL = {
    "paper": {"trees": 2, "paper": {"max_hidden": 1, "restarts": 1}},
    "accurate": {"trees": 64},
    "compact": {"trees": 2},
    "brf": {"trees": 10, "brf": {"chains": 2, "draws": 20}},
}
CASES = [(preset, "regression") for preset in SMALL]
CASES += [(preset, "binary") for preset in SMALL if preset != "brf"]


def keys(value, path):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from keys(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from keys(item, f"{path}[]")


def results(preset, task):
    frame = table(task, 200)
    if preset == "brf":
        estimator = BayesianForestRegressor(settings=SMALL[preset], random_state=0)
    else:
        kind = BMAForestClassifier if task == "binary" else BMAForestRegressor
        estimator = kind(preset, settings=SMALL[preset], random_state=0)
    estimator.fit(frame.drop(columns="y"), frame["y"])
    fitted = [name for name in dir(estimator) if name.endswith("_") and not name.startswith("_")]
    record = [name for name in dir(estimator.details_) if not name.startswith("_")]
    return {
        *(f"attribute {name}" for name in fitted if hasattr(estimator, name)),
        *(f"attribute details_.{name}" for name in record),
        *keys(estimator.figures_, "key figures_"),
        *keys(summarise(trained(frame, preset=preset, **SMALL[preset])), "key summary"),
    }


@pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
@pytest.mark.parametrize(("preset", "task"), CASES)
def test_fitted_attributes_and_the_summarys_keys_stay(preset, task):
    prefix, lines = f"{preset} {task} ", PINNED.read_text(encoding="utf-8").splitlines()
    promised = {line.removeprefix(prefix) for line in lines if line.startswith(prefix)}
    assert promised
    assert promised - results(preset, task) == set()
