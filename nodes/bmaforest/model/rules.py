"""A tree in words, with the table's own column and level names."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np

from bmaforest.arrays import Flags
from bmaforest.model.tree import LEAF, Tree
from bmaforest.tables.schema import Feature, Input, Schema, clock_text, number_text


@dataclass(frozen=True)
class Rule:
    """A leaf, and one condition for each feature on the way to it."""

    node: int
    conditions: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Region:
    """What a feature may still be: above `low` and up to `high`, one of `codes`, or missing."""

    low: float = -np.inf
    high: float = np.inf
    codes: Flags | None = None
    missing: bool = True

    def holds(self, value: float) -> bool:
        return self.low < value <= self.high

    def narrowed(self, tree: Tree, node: int, left: bool, feature: Feature) -> "_Region":
        region = replace(self, missing=self.missing and bool(tree.missing_left[node]) == left)
        if feature.categories:
            codes = tree.left_codes(node)[: feature.categories] == left
            return replace(region, codes=codes if self.codes is None else codes & self.codes)
        cut = float(tree.threshold[node])
        if left:
            return replace(region, high=min(self.high, cut))
        return replace(region, low=max(self.low, cut))


def branch_condition(schema: Schema, tree: Tree, node: int, left: bool) -> str:
    """What sends a row down one side of a split. Levels that cannot come so far are left out."""
    feature, region, child = schema.features[tree.feature[node]], _Region(), node
    while child:
        parent = int(np.argmax(~tree.is_leaf & np.isin(tree.left, (child, child - 1))))
        if tree.feature[parent] == tree.feature[node]:
            region = region.narrowed(tree, parent, tree.left[parent] == child, feature)
        child = parent
    if not schema.inputs[feature.source].levels or feature.is_band:
        # The boxes above already say the other bound of a range.
        region = _Region(missing=region.missing)
    return _words(schema, feature, region.narrowed(tree, node, left, feature))


def leaf_rules(schema: Schema, tree: Tree) -> list[Rule]:
    """Every leaf from left to right. Repeated splits on one feature merge into one condition."""
    rules = []
    waiting: list[tuple[int, dict[int, _Region]]] = [(0, {})]
    while waiting:
        node, regions = waiting.pop()
        position = int(tree.feature[node])
        if position == LEAF:
            conditions = (_words(schema, schema.features[at], r) for at, r in regions.items())
            rules.append(Rule(node, tuple(conditions)))
            continue
        for left in (False, True):
            region = regions.get(position, _Region())
            region = region.narrowed(tree, node, left, schema.features[position])
            waiting.append((int(tree.left[node]) + (not left), {**regions, position: region}))
    return rules


def _words(schema: Schema, feature: Feature, region: _Region) -> str:
    column = schema.inputs[feature.source]
    if feature.special_code is not None:
        verb = "is" if region.low >= 0 else "is not"
        return f"{column.name} {verb} {column.code_text(feature.special_code)}"
    if feature.is_band:
        # A band is never missing.
        return _range(Input(feature.name, "interval", "number"), region) or f"any {feature.name}"
    # The input's own feature is missing at a special code, unless a value stands in for that.
    stand_ins, words = dict(column.stand_ins), dict(column.code_words).values()
    held: list[str] = []
    barred: list[str] = []
    for code in column.special_codes:
        is_held = region.holds(stand_ins[code]) if code in stand_ins else region.missing
        # A reader would take a code that lies in the range to belong to it.
        if is_held or (region.holds(code) and not column.levels and code not in words):
            (held if is_held else barred).append(column.code_text(code))
    also = ["missing", *held] if region.missing else held
    present = _levels(column, region) if column.levels else _range(column, region)
    if present is None:
        return f"{column.name} is {' or '.join(also or ['impossible'])}"
    if not present:
        others = [column.code_text(code) for code in column.special_codes]
        absent = [word for word in ("missing", *others) if word not in also]
        return f"{column.name} is {'not ' + ' or '.join(absent) if absent else 'anything'}"
    return " or ".join([f"{present} except {', '.join(barred)}" if barred else present, *also])


def _levels(column: Input, region: _Region) -> str | None:
    codes = np.arange(column.code_count)
    allowed = (region.low < codes) & (codes <= region.high)
    if region.codes is not None:
        allowed &= region.codes
    if allowed.all() or not allowed.any():
        return "" if allowed.all() else None
    names = [(*column.levels, "a rare level")[code] for code in codes[allowed]]
    if len(names) == 1:
        return f"{column.name} is {names[0]}"
    return f"{column.name} in {{{', '.join(names)}}}"


def _range(column: Input, region: _Region) -> str | None:
    if region.low >= region.high:
        return None
    has_low, has_high = np.isfinite([region.low, region.high])
    if has_low and has_high:
        return (
            f"{value_text(column, region.low)} < {column.name} ≤ {value_text(column, region.high)}"
        )
    if has_low:
        return f"{column.name} > {value_text(column, region.low)}"
    return f"{column.name} ≤ {value_text(column, region.high)}" if has_high else ""


def value_text(column: Input, threshold: float) -> str:
    """In full, so that a printed rule is the model's own."""
    if column.storage == "date" and abs(threshold) < 700_000:
        return str(date(1970, 1, 1) + timedelta(days=np.floor(threshold)))
    if column.storage == "time":
        return clock_text(np.floor(threshold))
    return number_text(threshold)
