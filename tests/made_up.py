"""Small tables with a known signal, for any test that needs something to train on."""

import numpy as np
import pandas as pd

from bmaforest.settings import make_settings
from bmaforest.tables.intake import take_in
from bmaforest.training import train_here

TASKS = ("binary", "multiclass", "regression")


def table(task="binary", rows=600, seed=0):
    """Two numbers, a level and a gappy number that all matter, a number that does not, and `y`."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": random.lognormal(10, 0.5, rows).round(2),
            "age": random.integers(18, 80, rows).astype(float),
            "job": random.choice(["Office", "Sales", "Self", "Other"], rows),
            "debt": np.where(random.random(rows) < 0.2, np.nan, random.normal(35, 8, rows)),
            "noise": random.normal(size=rows),
        }
    )
    signal = (
        -1.6 * (np.log(frame["income"]) - 10)
        - 0.03 * (frame["age"] - 50)
        + 1.4 * frame["job"].isin(["Sales", "Self"])
        + np.where(frame["debt"].isna(), 2.0, 0.1 * (frame["debt"] - 35))
        - 2.0
        + 0.7 * random.logistic(size=rows)
    )
    frame["y"] = {
        "binary": (signal > 0).astype(int),
        "multiclass": np.select([signal < -2, signal < 0], ["low", "middle"], "high"),
        "regression": (100 + 10 * signal).round(3),
    }[task]
    return frame


def trained(frame, **values):
    """The `TrainingRun` of `bmaforest train --target y`, without Prefect or MLflow."""
    settings = make_settings({"target": "y"}, values)
    return train_here("made-up table", take_in(frame, settings), settings)
