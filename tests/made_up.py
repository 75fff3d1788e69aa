"""Small tables with a known signal, for any test that needs something to train on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bmaforest.model.tree import Tree, pack_levels
from bmaforest.settings import make_settings
from bmaforest.tables.intake import take_in
from bmaforest.training.intake import read_intake
from bmaforest.training.pipeline import train_here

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


def applicants(rows=3000, seed=0):
    """The binary table, with a `sex` that income hints at and `years` that nothing does."""
    frame, random = table(rows=rows, seed=seed), np.random.default_rng([seed, 1])
    is_male = np.log(frame["income"]) + random.normal(0, 0.5, rows) > 10
    return frame.assign(sex=np.where(is_male, "M", "F"), years=random.integers(18, 90, rows))


def donors(rows=4000, seed=0):
    """A mailing list on which the likeliest donors give least. `gift` is known for donors alone."""
    random = np.random.default_rng(seed)
    habit, wealth = random.normal(size=(2, rows))
    gives = random.random(rows) < 1 / (1 + np.exp(2 - habit))
    gift = np.exp(2.3 - 0.8 * habit + 0.6 * wealth + random.normal(0, 0.3, rows)).round(2)
    columns = {"habit": habit, "wealth": wealth, "gift": np.where(gives, gift, np.nan)}
    return pd.DataFrame(columns | {"y": gives.astype(int)})


def trained(frame, **values):
    """The `TrainingRun` of `bmaforest train --target y`, without Prefect or MLflow."""
    settings = make_settings({"target": "y"}, values)
    intake = read_intake(frame, settings)
    return train_here("made-up table", intake, settings)


def dataset(frame, **values):
    """All the rows of a table whose target is `y`, encoded, with the settings that did it."""
    settings = make_settings({"target": "y", "test_share": 0}, values)
    return take_in(frame, settings).data, settings


def tree_from(nested):
    """A tree from (feature, threshold or set of codes, left, right), with numbers for leaves.

    Missing values go right, and every leaf counts one row.
    """
    nodes, left = [nested], []
    for node in nodes:
        left.append(len(nodes) if isinstance(node, tuple) else -1)
        nodes.extend(node[2:] if isinstance(node, tuple) else ())
    splits = [node if isinstance(node, tuple) else (-1, 0.0) for node in nodes]
    sets = [rule for _, rule, *_ in splits if isinstance(rule, set)]
    by_level = np.array([isinstance(rule, set) for _, rule, *_ in splits])
    values = np.array([[0.0 if isinstance(node, tuple) else node] for node in nodes])
    tree = Tree(
        feature=np.array([split[0] for split in splits], dtype=np.int32),
        threshold=np.array([0.0 if isinstance(rule, set) else rule for _, rule, *_ in splits]),
        level_set=np.where(by_level, np.cumsum(by_level) - 1, -1).astype(np.int32),
        missing_left=np.zeros(len(nodes), dtype=bool),
        left=np.array(left, dtype=np.int32),
        value=values,
        count=np.ones(len(nodes)),
        level_sets=np.array(
            [pack_levels(np.isin(np.arange(256), list(codes))) for codes in sets], dtype=np.uint8
        ).reshape(-1, 32),
    )
    return replace(tree, count=tree.sum_upward(tree.count)).with_leaf_values(values)
