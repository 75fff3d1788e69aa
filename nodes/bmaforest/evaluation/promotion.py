"""Whether a new model should replace the champion, judged on rows that neither trained on."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.errors import InputError
from bmaforest.scoring.model import Model
from bmaforest.statistics.metrics import losses
from bmaforest.statistics.paired import CONFIDENCE, paired_interval
from bmaforest.tables.encoder import encode
from bmaforest.tables.names import find_column
from bmaforest.tables.schema import level_key, number_text
from bmaforest.training.record import TrainingRun

MIN_ROWS = 100
MIN_CLASS_ROWS = 10

Hashes = NDArray[np.uint64]
Fingerprints = Mapping[str, Hashes]


@dataclass(frozen=True)
class Verdict:
    """`difference` is the challenger's mean loss less the champion's, so below zero is better."""

    promote: bool
    reason: str
    rows: int = 0
    difference: float | None = None
    low: float | None = None
    high: float | None = None


def row_fingerprints(run: TrainingRun) -> dict[str, Hashes]:
    """Hashes by which a later table's rows can be told to have grown, pruned or weighted a model.

    "inputs" covers every input, and "used" those that the trees split on, for a later table
    that has dropped some. "ids" covers the columns that the user declared to be IDs. The target
    is left out: a loan that has since gone bad is still one that the model saw.
    """
    model, x = run.model, run.intake.data.x
    seen = run.intake.frame[~run.intake.is_test]
    ids = [_id_hashes(name, cells) for name, cells in _declared_ids(model, seen)]
    return {
        "inputs": np.unique(_row_hashes(x)),
        "used": np.unique(_row_hashes(x[:, _used_features(model)])),
        "ids": np.unique(np.concatenate([np.zeros(0, np.uint64), *ids])),
    }


def judge(run: TrainingRun, champion: Model, champion_rows: Fingerprints) -> Verdict:
    """Compare on the run's test rows, less any that either model has seen."""
    challenger, test = run.model, run.intake.test
    if test is None:
        return Verdict(False, "The run has no test rows to compare on; raise test_share.")
    ours, theirs = challenger.schema.target, champion.schema.target
    if ours.name.casefold() != theirs.name.casefold() or set(ours.classes) != set(theirs.classes):
        return Verdict(False, "The champion predicts another target, or other classes.")
    frame = run.intake.frame[run.intake.is_test]
    try:
        x = encode(champion.schema, frame, champion.inputs_used).x
    except InputError as error:
        return Verdict(False, f"The champion cannot score this table: {error}")
    unseen = ~_seen_by(champion, champion_rows, frame, x)
    unseen &= ~np.isin(_row_hashes(test.x), _row_hashes(run.intake.data.x))
    y, rows = test.y[unseen], int(unseen.sum())
    units = np.arange(rows) if test.group is None else test.group[unseen]
    if shortage := _shortage(y, units, bool(ours.classes)):
        return Verdict(False, shortage, rows)
    order = [theirs.classes.index(label) for label in ours.classes] or [0]
    old = losses(y, champion.forest.predict(x[unseen])[:, order])
    new = losses(y, challenger.forest.predict(test.x[unseen]))
    weight = run.scoring.weight[run.scoring.partitions["test"]][unseen]
    mean, low, high = paired_interval(new - old, weight, units)
    finding = "better" if high < 0 else "worse" if low > 0 else "not clearly better"
    reason = (
        f"The new model is {finding} on {rows:,} rows that neither trained on: "
        f"{'log loss' if ours.classes else 'squared error'} changes by {mean:+.4g} "
        f"({CONFIDENCE:.0%} interval {low:+.4g} to {high:+.4g})."
    )
    return Verdict(high < 0, reason, rows, mean, low, high)


def _shortage(y: Floats, units: Integers, has_classes: bool) -> str | None:
    if (count := len(np.unique(units))) < MIN_ROWS:
        return f"Too few test rows are new to both models: {count}, and {MIN_ROWS} are needed."
    if has_classes and (rest := len(y) - np.bincount(y.astype(np.intp)).max()) < MIN_CLASS_ROWS:
        return (
            f"Too few test rows are new to both models: {rest} outside the commonest class, "
            f"and {MIN_CLASS_ROWS} are needed."
        )
    return None


def _seen_by(model: Model, known: Fingerprints, frame: pd.DataFrame, used_x: Floats) -> Flags:
    try:
        seen = np.isin(_row_hashes(encode(model.schema, frame).x), known["inputs"])
    except InputError:
        seen = np.isin(_row_hashes(used_x[:, _used_features(model)]), known["used"])
    for name, cells in _declared_ids(model, frame):
        seen |= np.isin(_id_hashes(name, cells), known["ids"]) & cells.notna().to_numpy()
    return seen


def _used_features(model: Model) -> Flags:
    return np.isin([feature.source for feature in model.schema.features], model.inputs_used)


def _declared_ids(model: Model, frame: pd.DataFrame) -> list[tuple[str, pd.Series]]:
    """A guessed ID may be a row number, which starts again in every file."""
    settings = model.origin.settings
    by_role = [name for name, own in settings.get("columns", {}).items() if own["role"] == "id"]
    found = ((name, find_column(frame, name)) for name in (*settings.get("id", ()), *by_role))
    return [(name, cells) for name, cells in found if cells is not None]


def _row_hashes(x: Floats) -> Hashes:
    """In single precision, since file formats differ in a number's last digits."""
    with np.errstate(over="ignore"):
        rows = x.astype("<f4", order="C")
    rows += 0.0  # Minus zero has other bytes than zero, and so may one NaN than another.
    rows[np.isnan(rows)] = np.nan
    return _hashes(row.tobytes() for row in rows)


def _id_hashes(name: str, cells: pd.Series) -> Hashes:
    texts = (number_text(cell) if isinstance(cell, float) else str(cell) for cell in cells)
    # A spreadsheet drops an ID's leading zeros.
    return _hashes(f"{name.casefold()}={level_key(text).lstrip('0')}".encode() for text in texts)


def _hashes(items: Iterable[bytes]) -> Hashes:
    digests = b"".join(hashlib.blake2b(item, digest_size=8).digest() for item in items)
    return np.frombuffer(digests, dtype="<u8")
