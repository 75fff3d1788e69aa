"""Importing text that a test has written."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from bmaforest.errors import DataWarning
from bmaforest.importing.model import import_files
from bmaforest.settings import make_settings
from bmaforest.tables.table import Table

SCALING = {"base_points": 600, "base_odds": 50, "points_to_double": 20}


def imported(content, data=None, reconcile=None, name="card.csv", **settings):
    """With a stated scaling, unless there is a target to fit one on."""
    settings = ({} if "target" in settings else {"scorecard": SCALING}) | settings
    table = None if data is None else Table.of(pd.DataFrame(data))
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return import_files([path], make_settings(settings), table, reconcile)


def scores_of(model, rows, reasons=0):
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return model.score(pd.DataFrame(rows), reasons)


def points_of(model, **columns):
    return scores_of(model, columns)["SCORECARD_POINTS"].tolist()


def by_hand(*labels, name="x"):
    """A table of one characteristic, whose nth bin has n points."""
    lines = [(name if at == 1 else "", label, at) for at, label in enumerate(labels, 1)]
    return pd.DataFrame(lines, columns=["Characteristic", "Band", "Points"]).to_csv(index=False)
