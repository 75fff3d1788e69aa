"""A model in a few printed lines, and as tables."""

import pandas as pd

from bmaforest.errors import InputError
from bmaforest.model.contents import Contents
from bmaforest.phrases import counted, listed

TREES_SHOWN = 5
NAMES_SHOWN = 6
BASE = "Base points"


def weight_table(model: Contents) -> pd.DataFrame:
    if model.card is not None or model.schema.derived.formula:
        kind = "a card: see card_table()" if model.card else "a formula"
        raise InputError(f"This model has no weighted trees. It is {kind}.")
    schema, trees = model.schema, model.forest.trees
    sources = [
        dict.fromkeys(schema.features[at].source for at in tree.feature[~tree.is_leaf])
        for tree in trees
    ]
    columns = {
        "weight": model.forest.weights.copy(),
        "leaves": [tree.leaf_count for tree in trees],
        "depth": [tree.depth for tree in trees],
        "splits_on": [[schema.inputs[source].name for source in own] for own in sources],
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(trees) + 1, name="tree"))


def card_table(model: Contents) -> pd.DataFrame:
    if model.card is None:
        raise InputError('This model is no scorecard. Train one with preset="scorecard".')
    base = [(BASE, "", model.card.base_points, None, None, None)] * bool(model.card.base_points)
    return pd.DataFrame(
        base
        + [
            (one.name, row.label, row.points, row.rows, row.event_rate, row.woe)
            for one in model.card.characteristics
            for row in one.attributes
        ],
        columns=["characteristic", "attribute", "points", "rows", "event_rate", "woe"],
    )


def size_in_words(model: Contents) -> str:
    if model.card is not None:
        characteristics = counted(len(model.card.characteristics), "characteristic")
        return f"a scorecard of {characteristics} and {counted(model.card.row_count, 'row')}"
    inputs = counted(len(model.inputs_used), "input")
    if model.schema.derived.formula:
        return f"a formula of {inputs}"
    return f"{counted(len(model.forest.trees), 'tree')} on {inputs}"


def headline(model: Contents) -> list[str]:
    """What it predicts, and what it is."""
    schema, forest, origin = model.schema, model.forest, model.origin
    target = schema.target
    event = f", event {target.classes[-1]}" if target.classes else ""
    made = "imported" if origin.preset == "imported" else f"learned from {origin.rows:,} rows"
    size = size_in_words(model).capitalize()
    if model.card is None and not model.schema.derived.formula:
        size = (
            f"{counted(len(forest.trees), 'tree')} ({forest.effective_trees:.1f} effective), "
            f"weighting {origin.weighting}, using {len(model.inputs_used)} of "
            f"{len(schema.inputs)} inputs"
        )
    return [f"Target {target.name} ({target.task}{event}), {made}", size]


def describe(model: Contents) -> str:
    lines = headline(model)
    if model.card is not None:
        lines += [f"  {model.card.base_points:6g}  {BASE}"] * bool(model.card.base_points)
        for one in model.card.characteristics:
            lines.append(f"  {one.name}")
            lines += [f"  {row.points:6g}  {row.label}" for row in one.attributes]
    elif not model.schema.derived.formula:
        table = weight_table(model).sort_values("weight", ascending=False, kind="stable")
        lines.append("  tree  weight  leaves  splits on")
        for number, weight, leaves, _, names in table.head(TREES_SHOWN).itertuples():
            figures = f"{number:6d}  {weight:6.4f}  {leaves:6d}"
            lines.append(f"{figures}  {listed(names, NAMES_SHOWN) or 'nothing'}")
        if len(table) > TREES_SHOWN:
            lines.append(f"  and {len(table) - TREES_SHOWN} more, none heavier")
    return "\n".join(lines)
