"""Bringing a model of an earlier format up to today's, once, as it is loaded.

A field that an earlier format lacks takes its default. Only those for which the default would be
wrong are filled in here, and none of them may change a score or the fingerprint.
"""

from dataclasses import replace
from typing import Any

from bmaforest.model.baseline import MAX_ROWS, InputBins, Limits
from bmaforest.model.contents import Contents
from bmaforest.tables.names import name_key
from bmaforest.tables.schema import Input

# Without the training range, a value is far off at this many times the span of the deciles. Even
# then a heavy tail may put a few clean rows there.
_DECILE_SPANS, _SHARE_BEYOND_DECILES = 10, 0.03


def migrated(model: Contents, version: int) -> Contents:
    if version >= 3:
        return model
    # Format 2 saved a model of format 1 again with the same gaps, so both are treated alike.
    settings = model.origin.settings
    schema = replace(
        model.schema,
        inputs=tuple(map(_with_na_rule, model.schema.inputs)),
        declared_ids=_declared_ids(model.schema.ids, settings),
    )
    baseline = model.baseline
    if baseline is not None:
        inputs = (_with_limits(bins, model) for bins in baseline.inputs)
        baseline = replace(baseline, inputs=tuple(inputs))
    origin = replace(model.origin, settings=_with_paper_defaults(settings))
    return replace(model, schema=schema, baseline=baseline, origin=origin)


def _with_na_rule(column: Input) -> Input:
    """Format 1 had no missing words, and took the bare NA of R's files for a level."""
    return replace(column, bare_na_is_level="NA" in column.levels and not column.missing_words)


def _declared_ids(ids: tuple[str, ...], settings: dict[str, Any]) -> tuple[str, ...]:
    columns = dict(settings.get("columns") or {})
    named = [name for name, column in columns.items() if dict(column).get("role") == "id"]
    keys = {name_key(str(name)) for name in (*(settings.get("id") or ()), *named)}
    return tuple(name for name in ids if name_key(name) in keys)


def _with_limits(bins: InputBins, model: Contents) -> InputBins:
    """Format 1 kept only the deciles, and of a long table only those of a sample."""
    if bins.limits is not None:
        return bins
    never_missing = bins.shares[-1] == 0 and model.origin.rows <= MAX_ROWS
    limits, edges = Limits(never_missing, tolerance=_SHARE_BEYOND_DECILES), bins.edges
    if bins.has_scale(model.schema.inputs[bins.source]):
        margin = _DECILE_SPANS * (edges[-1] - edges[0])
        starts_at_zero = edges[1] == 0 and bins.shares[0] == 0
        low = 0.0 if starts_at_zero else edges[0] - margin
        limits = replace(limits, low=low, high=edges[-1] + margin)
    return replace(bins, limits=limits, common=None)


def _with_paper_defaults(settings: dict[str, Any]) -> dict[str, Any]:
    """Lists of variables, or these three sizes together, used to ask for the published method."""
    paper = dict(settings.get("paper") or {})
    has_sizes = paper.get("variables") or all(
        paper.get(size) for size in ("max_variables", "depth", "leaf_size")
    )
    if has_sizes and paper.get("defaults", "auto") == "auto":
        return settings | {"paper": paper | {"defaults": "published"}}
    return settings
