"""Models of one split, whose every figure can be worked out by hand."""

import numpy as np
import pandas as pd

from bmaforest.diagram.fit import Fit
from bmaforest.model.contents import Origin
from bmaforest.model.forest import Forest
from bmaforest.model.link import Link
from bmaforest.model.tree import Tree
from bmaforest.monitoring.periods import monitor
from bmaforest.scoring.model import Model
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.encoder import encode, encode_outcomes
from bmaforest.tables.schema import Input, Schema, Target
from bmaforest.training.baseline import freeze_baseline

X = Input("x", "interval", "number")
JOB = Input("job", "nominal", "text", ("Office", "Sales"), pooled=("Pilot",))
BINARY = Target("y", ("0", "1"))


def stump(left=(0.2,), right=(0.6,), scale="probability", trees=1, **link):
    """The first input goes left at or below 0, and when it is missing."""
    tree = Tree(
        feature=np.array([0, -1, -1], dtype=np.int32),
        threshold=np.zeros(3),
        level_set=np.full(3, -1, dtype=np.int32),
        missing_left=np.array([True, False, False]),
        left=np.array([1, -1, -1], dtype=np.int32),
        value=np.array([left, left, right], dtype=np.float64),
        count=np.ones(3),
        level_sets=np.zeros((0, 32), dtype=np.uint8),
    )
    weights = np.full(trees, 1 / trees)
    return Forest((tree,) * trees, weights, np.zeros(len(left)), Link(scale, **link))


def dataset(schema, frame):
    return Dataset(schema, encode(schema, frame).x, *encode_outcomes(schema, frame))


def model_of(frame, inputs=(X,), target=BINARY, forest=None, test="same", **fit):
    """By default the table serves as its own test rows. `n` holds frequencies, `w` weights."""
    frame = pd.DataFrame(frame)
    schema = Schema(
        tuple(inputs),
        target,
        frequency="n" if "n" in frame else None,
        weight="w" if "w" in frame else None,
    )
    forest = forest or stump()
    data = dataset(schema, frame)
    held = None if test is None else data if isinstance(test, str) else dataset(schema, test)
    baseline = freeze_baseline(forest, Fit({"equal": forest}, "equal", None, **fit), data, held)
    return Model(schema, forest, Origin("paper", "equal", len(frame), data.digest), baseline)


def cells(low_good, low_bad, high_good, high_bad):
    """That many rows on each side of the split, with each outcome."""
    counts = [low_good, low_bad, high_good, high_bad]
    return pd.DataFrame(
        {"x": np.repeat([-1.0, -1.0, 1.0, 1.0], counts), "y": np.repeat([0, 1, 0, 1], counts)}
    )


def watched(model, tables, **settings):
    frames = {name: pd.DataFrame(table) for name, table in tables.items()}
    return monitor(model, frames, MonitoringSettings(**settings))


def period_of(model, table, **thresholds):
    return watched(model, {"now": table}, thresholds=thresholds).periods[0]


def alarms(period):
    return {(alarm.check, alarm.subject): alarm.status for alarm in period.alarms}
