"""Inclusion for groups of correlated inputs, which share their probability among them."""

from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.presets.brf.design import Design
from bmaforest.presets.brf.relevance import Relevance
from bmaforest.tables.schema import Schema

LEAST_CORRELATION = 0.8
_MOST_GROUPS = 100


@dataclass(frozen=True, eq=False)
class InputGroup:
    """names: the likeliest input, then those that are correlated with it, by their own inclusion.

    inclusion: the probability that at least one of them matters. by_chain: the same in each chain.
    """

    names: tuple[str, ...]
    inclusion: float
    by_chain: Floats


def input_groups(schema: Schema, design: Design, relevance: Relevance) -> tuple[InputGroup, ...]:
    """The likeliest first. Each input that is still free leads a group, and may be alone in it."""
    order = np.argsort(-relevance.of_inputs, kind="stable")
    line = design.line[: len(schema.inputs)]
    lengths = np.sqrt(np.einsum("fr,fr->f", line, line)) + 1e-9
    # A nominal input's line is made of the target, so its correlations say nothing of the inputs.
    is_ordered = np.array([not it.categories for it in schema.features[: len(line)]])
    is_free, groups = np.ones(len(line), dtype=np.bool_), []
    for leader in order[relevance.of_inputs[order] > 0]:
        if not is_free[leader]:
            continue
        correlation = np.abs(line @ line[leader]) / (lengths * lengths[leader])
        joins = is_free & is_ordered & is_ordered[leader] & (correlation >= LEAST_CORRELATION)
        joins[leader] = True
        is_free &= ~joins
        groups.append(_group(schema, order[joins[order]], relevance))
        if len(groups) == _MOST_GROUPS:
            break
    return tuple(sorted(groups, key=lambda group: -group.inclusion))


def _group(schema: Schema, members: Integers, relevance: Relevance) -> InputGroup:
    names = tuple(schema.inputs[source].name for source in members)
    if relevance.drawn is None:
        return InputGroup(names, float(relevance.of_inputs[members].max()), np.empty(0))
    by_chain = np.isin(relevance.drawn, members).any(axis=2).mean(axis=1)
    return InputGroup(names, float(by_chain.mean()), by_chain)
