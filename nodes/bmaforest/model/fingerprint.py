"""The recipe of a model's fingerprint: a SHA-256 of all that decides a score.

Stored models must keep theirs, so nothing here may be reordered or respelt. A field counts only if
this file names it, or if it lies within a part that is hashed as JSON and is not at its default.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import TypeAdapter

from bmaforest.expressions import Step
from bmaforest.model.card import Card
from bmaforest.model.forest import Forest, LevelBands
from bmaforest.model.link import Link
from bmaforest.tables.schema import Derived, Input, Schema, Target

if TYPE_CHECKING:
    from bmaforest.model.contents import Contents

# The word that stands for each class in the hashed text, and the fields that follow it.
_SPELLINGS: dict[type, tuple[str, str]] = {
    Schema: ("Schema", "inputs target ids frequency time"),
    Input: ("Input", "name level storage levels pooled special_codes monotone"),
    Target: ("Target", "name classes"),
    Link: ("Link", "scale floor powers factors prior_factors"),
    LevelBands: ("LevelBands", "feature bands"),
}
_TREE_ARRAYS = (
    "feature",
    "threshold",
    "level_set",
    "missing_left",
    "left",
    "value",
    "count",
    "level_sets",
)


def _named_parts(model: "Contents") -> dict[str, Any]:
    """Where to list a new part that decides scores. One that is None or empty does not count."""
    return {
        "grades": model.grades,
        "rules": tuple(replace(rule, when="") for rule in model.rules),
        "accepts_event": bool(model.rules) and model.schema.target.event_is == "wanted",
        "derived": _derived(model.schema.derived),
        "imported_card": _beside_the_trees(model.card) if model.card else None,
        "has_others": tuple(it.name for it in model.schema.inputs if it.has_others),
        "code_words": tuple(it.code_words for it in model.schema.inputs if it.code_words),
    }


def _derived(derived: Derived) -> Derived | None:
    """How the user spelt an expression, and how training's file spelt its cells, do not count."""
    sources = (
        Input(it.name, it.level, it.storage, special_codes=it.special_codes)
        for it in derived.sources
    )
    steps = (Step(step.name, step.expression) for step in derived.steps)
    return Derived(tuple(sources), tuple(steps), derived.formula) if derived.steps else None


def _beside_the_trees(card: Card) -> tuple[float, ...]:
    """What decides an imported card's points and reasons, and does not follow from its trees."""
    if card.intercept is None and not card.base_points and not card.more_is_worse:
        return ()
    points = (float(row.points) for one in card.characteristics for row in one.attributes)
    return float(card.base_points), float(card.more_is_worse), *points


def fingerprint_of(model: "Contents") -> str:
    digest = hashlib.sha256()
    for piece in _pieces(model):
        digest.update(piece)
    return digest.hexdigest()


def _pieces(model: "Contents") -> Iterator[bytes]:
    yield _spelt((model.schema, model.forest.link)).encode()
    for forest in filter(None, (model.forest, model.amount_forest)):
        yield from _array_bytes(forest)
    for part in filter(None, (model.card and model.card.scaling, model.reasons, model.decisions)):
        yield _as_json(part)
    for table in model.forest.level_bands:
        yield _spelt(table).encode()
    for column in model.schema.inputs:
        if column.stand_ins:
            yield _spelt(column.stand_ins).encode()
    for name, named in sorted(_named_parts(model).items()):
        if named:
            yield name.encode() + _as_json(named)


def _array_bytes(forest: Forest) -> Iterator[bytes]:
    yield forest.weights.tobytes()
    yield forest.bias.tobytes()
    for tree in forest.trees:
        for name in _TREE_ARRAYS:
            yield getattr(tree, name).tobytes()


def _as_json(part: Any) -> bytes:
    if isinstance(part, tuple):
        return b"[" + b",".join(map(_as_json, part)) + b"]"
    return TypeAdapter(type(part)).dump_json(part, exclude_defaults=True)


def _spelt(value: Any) -> str:
    if type(value) in _SPELLINGS:
        word, names = _SPELLINGS[type(value)]
        parts = (f"{name}={_spelt(getattr(value, name))}" for name in names.split())
        return f"{word}({', '.join(parts)})"
    if isinstance(value, tuple):
        return f"({', '.join(map(_spelt, value))}{',' if len(value) == 1 else ''})"
    return repr(value.item() if isinstance(value, np.generic) else value)
