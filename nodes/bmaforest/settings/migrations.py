"""Settings that an earlier release stored, in today's terms. No other code knows of them."""

from collections.abc import Mapping
from typing import Any

# The first release had only the published method, and wrote all of these to every settings file.
_FIRST_RELEASE_PAPER = {
    *("validation_share", "bag_share", "selection_depth", "max_variables", "variables", "depth"),
    *("leaf_size", "prune_on", "grow_on", "max_hidden", "restarts", "base", "tree_parameters"),
}


def migrated(values: Mapping[str, Any]) -> dict[str, Any]:
    """Today's settings come back as they are."""
    values = dict(values)
    if isinstance(paper := values.get("paper"), Mapping):
        values["paper"] = _paper(paper)
    if isinstance(accurate := values.get("accurate"), Mapping):
        values["accurate"] = {name: it for name, it in accurate.items() if name != "shrinkage"}
    return values


def _paper(paper: Mapping[str, Any]) -> Mapping[str, Any]:
    if paper.get("defaults") == "auto":
        sizes = [paper.get(name) for name in ("max_variables", "depth", "leaf_size")]
        was_published = paper.get("variables") or None not in sizes
        return {**paper, "defaults": "published" if was_published else "adaptive"}
    if paper.keys() >= _FIRST_RELEASE_PAPER:
        return {"defaults": "published", **paper}
    return paper
