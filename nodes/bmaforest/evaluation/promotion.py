"""Whether a new model should replace the champion, judged on rows that neither trained on."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.errors import InputError
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.evaluation.policy import (
    NONE,
    action_shares,
    policy_of,
    score_columns,
    shares_in_words,
)
from bmaforest.model.learned_rows import Overlap
from bmaforest.phrases import listed
from bmaforest.scoring.model import Model
from bmaforest.statistics.metrics import losses
from bmaforest.statistics.paired import CONFIDENCE, paired_interval
from bmaforest.tables.encoder import encode
from bmaforest.tables.names import find_column
from bmaforest.tables.schema import level_key, number_text
from bmaforest.tables.table import Table
from bmaforest.training.record import TrainingRun

MIN_ROWS = 100
MIN_CLASS_ROWS = 10

Hashes = NDArray[np.uint64]
Fingerprints = Mapping[str, Hashes]


@dataclass(frozen=True)
class Entrant:
    """learned: its `row_fingerprints`, or None if no MLflow run has kept them."""

    model: Model
    learned: Fingerprints | None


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
    model, seen = run.model, run.intake.table.take(~run.intake.is_test)
    # Not the training matrix: the model has forgotten the levels that no score needs.
    x = encode(model.schema, seen).x
    ids = [_id_hashes(name, cells) for name, cells in _declared_ids(model, seen.frame)]
    return {
        "inputs": np.unique(_row_hashes(x)),
        "used": np.unique(_row_hashes(x[:, _used_features(model)])),
        "ids": np.unique(np.concatenate([np.zeros(0, np.uint64), *ids])),
    }


def learned_among(model: Model, table: Table) -> Overlap | None:
    """None if the model has no record, or if the table lacks a column by which it knows rows."""
    if (known := model.learned_rows) is None:
        return None
    try:
        x = encode(model.schema, table, np.array(known.sources, dtype=np.intp)).x
    except InputError:
        return None
    return known.overlap(x)


def judge(
    new: Entrant, champion: Entrant, rows: HeldOut | None, *, allow_changes: bool = False
) -> Verdict:
    """`rows` are scored by the new model. Those that either model learned from do not count.

    allow_changes: the champion's policy may change, and columns of its scores may go.
    """
    ours, theirs = new.model.schema.target, champion.model.schema.target
    if ours.name.casefold() != theirs.name.casefold() or set(ours.classes) != set(theirs.classes):
        return Verdict(False, "The champion predicts another target, or other classes.")
    try:
        x = champion.model.encoder(rows.table).x if rows else None
        shares = _both_shares(new.model, champion.model, rows)
    except InputError as error:
        return Verdict(False, f"The champion cannot score this table: {error}")
    if revised := _revisions_since(champion.model, new.model):
        return Verdict(True, f"It is a revision of the champion. {revised}{shares}")
    changes = _changes(champion.model, new.model)
    old, added = policy_of(champion.model), policy_of(new.model)
    added = {part: words for part, words in added.items() if part not in old and words != NONE}
    if (changes or added) and _predict_alike(new.model, champion.model, rows, x):
        changes = changes or " ".join(
            f"{part} would be “{words}”." for part, words in added.items()
        )
        reason = f"It predicts exactly as the champion does, and only the rule differs. {changes}"
        verdict = Verdict(True, reason + shares)
    elif rows is None or x is None:
        advice = "With train, raise test_share; with register, give --data."
        return Verdict(False, f"There are no test rows to compare on. {advice}")
    else:
        verdict = _by_loss(new, champion, rows, x)
        verdict = replace(verdict, reason=f"{verdict.reason} {changes}".rstrip() + shares)
    if verdict.promote and changes and not allow_changes:
        advice = "To adopt that, run again with --allow-changes."
        return replace(verdict, promote=False, reason=f"{verdict.reason} {advice}")
    return verdict


def _by_loss(new: Entrant, champion: Entrant, rows: HeldOut, champion_x: Floats) -> Verdict:
    ours, theirs = new.model.schema.target, champion.model.schema.target
    seen = {
        "the new model": _seen_by(new, rows.table, rows.data.x),
        "the champion": _seen_by(champion, rows.table, champion_x),
    }
    unknown = [name for name, which in seen.items() if which is None]
    unseen = np.ones(len(rows.data), dtype=np.bool_)
    for which in seen.values():
        unseen &= True if which is None else ~which
    y, units, count = rows.data.y[unseen], rows.units[unseen], int(unseen.sum())
    if shortage := _shortage(y, units, bool(ours.classes)):
        return Verdict(False, shortage, count)
    order = [theirs.classes.index(label) for label in ours.classes] or [0]
    before = losses(y, champion.model.forest.predict(champion_x[unseen])[:, order])
    after = losses(y, rows.predicted[unseen])
    mean, low, high = paired_interval(after - before, rows.weight[unseen], units)
    finding = "better" if high < 0 else "worse" if low > 0 else "not clearly better"
    fresh = "" if unknown else " that neither trained on"
    reason = (
        f"The new model is {finding} on {count:,} rows{fresh}: "
        f"{'log loss' if ours.classes else 'squared error'} changes by {mean:+.4g} "
        f"({CONFIDENCE:.0%} interval {low:+.4g} to {high:+.4g})."
    )
    if unknown:
        reason += f" It is not known whether {' or '.join(unknown)} learned from these rows."
    return Verdict(high < 0, reason, count, mean, low, high)


def _changes(champion: Model, new: Model) -> str:
    """Sentences on what the champion's users would lose or find changed. Additions are free."""
    kept, after = set(score_columns(new)), policy_of(new)
    sentences = [
        f"{part} would change from “{words}” to “{after[part]}”."
        for part, words in policy_of(champion).items()
        if after.get(part, words) != words
    ]
    if lost := [name for name in score_columns(champion) if name not in kept]:
        sentences.append(f"The scores would lose {listed(lost)}.")
    return " ".join(sentences)


def _revisions_since(champion: Model, new: Model) -> str:
    """Each of these changes was asked for by name, when the revision was made."""
    parents = [one.parent for one in new.revisions]
    if champion.fingerprint not in parents:
        return ""
    since = new.revisions[parents.index(champion.fingerprint) :]
    changes = (change for one in since for change in one.changes)
    return " ".join(f"{one.part}: from {one.before} to {one.after}." for one in changes)


def _predict_alike(new: Model, champion: Model, rows: HeldOut | None, x: Floats | None) -> bool:
    if rows is None or x is None:
        return _is_same_model(new, champion)
    return np.array_equal(rows.predicted, champion.forest.predict(x))


def _is_same_model(*models: Model) -> bool:
    """Whether they differ only in what follows the prediction."""
    policy: dict[str, Any] = dict.fromkeys(("decisions", "amount_forest", "reasons", "grades"))
    return len({replace(model, **policy, rules=()).fingerprint for model in models}) == 1


def _both_shares(new: Model, champion: Model, rows: HeldOut | None) -> str:
    if rows is None or new.decisions is None or champion.decisions is None:
        return ""
    ours, theirs = (shares_in_words(action_shares(model, rows)) for model in (new, champion))
    return f" It {ours} of the rows, and the champion {theirs}."


def _shortage(y: Floats, units: Integers, has_classes: bool) -> str | None:
    if (count := len(np.unique(units))) < MIN_ROWS:
        return f"Too few test rows are new to both models: {count}, and {MIN_ROWS} are needed."
    if has_classes and (rest := len(y) - np.bincount(y.astype(np.intp)).max()) < MIN_CLASS_ROWS:
        return (
            f"Too few test rows are new to both models: {rest} outside the commonest class, "
            f"and {MIN_CLASS_ROWS} are needed."
        )
    return None


def _seen_by(entrant: Entrant, table: Table, used_x: Floats) -> Flags | None:
    """None if that cannot be told."""
    model, known = entrant.model, entrant.learned
    if known is None:
        # The model's own record may be a sample. If it finds some rows, none can be trusted.
        if (found := learned_among(model, table)) is None:
            return None
        return np.full(len(table), found.rows > 0) if found.which is None else found.which
    try:
        seen = np.isin(_row_hashes(encode(model.schema, table).x), known["inputs"])
    except InputError:
        seen = np.isin(_row_hashes(used_x[:, _used_features(model)]), known["used"])
    for name, cells in _declared_ids(model, table.frame):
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
