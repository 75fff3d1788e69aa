"""δ, the posterior probability that each input matters."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, logit

from bmaforest.arrays import Floats, Integers
from bmaforest.presets.brf.chains import Chain, Draw
from bmaforest.presets.brf.design import Design
from bmaforest.presets.brf.diagnostics import Mixing, judge
from bmaforest.presets.brf.rows import DistinctRows
from bmaforest.presets.brf.terms import (
    ABSENT,
    MAX_FACTORS,
    MAX_TERMS,
    SIZE,
    features_of,
    is_plain_line,
    regress,
)

# In standard errors. A weaker line may be one of many.
_STRONG = 5.0


@dataclass(frozen=True, eq=False)
class Relevance:
    """drawn: (chains, draws, places), the inputs of each draw, padded with ABSENT. It is None, like
    `mixing`, if no sampler was needed.
    pieces: the most terms that one effect has in a draw, averaged over the draws.
    strong_terms: those of one draw that are beyond doubt.
    """

    of_features: Floats
    of_inputs: Floats
    drawn: Integers | None = None
    mixing: Mixing | None = None
    pieces: float = 0.0
    strong_terms: Integers = field(default_factory=lambda: np.empty((0, SIZE + 1), np.int64))


def joint_relevance(rows: DistinctRows, design: Design, chains: list[Chain]) -> Relevance:
    """The share of draws in which some term holds the input."""
    source = np.array([feature.source for feature in rows.schema.features])
    draws = len(chains[0].draws)
    of_features = np.zeros(len(source))
    of_inputs = np.zeros(len(rows.schema.inputs))
    drawn = np.full((len(chains), draws, MAX_TERMS * MAX_FACTORS), ABSENT)
    for of_chain, chain in zip(drawn, chains, strict=True):
        for places, draw in zip(of_chain, chain.draws, strict=True):
            features = features_of(draw.terms)
            features = features[features != ABSENT]
            # An index that is repeated still adds only once.
            of_features[features] += 1
            of_inputs[source[features]] += 1
            places[: len(features)] = source[features]
    trace = np.log([[draw.precision for draw in chain.draws] for chain in chains])
    mixing = judge(float(np.mean([chain.acceptance_rate for chain in chains])), [trace])
    pieces = float(np.mean([_most_pieces(draw) for chain in chains for draw in chain.draws]))
    total = draws * len(chains)
    strong = _strong_terms(design, chains[0].draws[-1])
    return Relevance(of_features / total, of_inputs / total, drawn, mixing, pieces, strong)


def _strong_terms(design: Design, draw: Draw) -> Integers:
    size = np.abs(regress(design, draw.terms).coefficients) * np.sqrt(draw.precision)
    return draw.terms[(size > _STRONG) | ~is_plain_line(draw.terms)]


def _most_pieces(draw: Draw) -> int:
    effects = Counter(map(frozenset, features_of(draw.terms).tolist()))
    return max(effects.values(), default=0)


def marginal_relevance(rows: DistinctRows, design: Design) -> Relevance:
    """The paper's δ: each input alone, by the Bayes factor of a line under Zellner's prior.

    The share of inputs that matter has a beta prior worth one relevant input among them all.
    """
    weight, size = design.root_weight**2, design.observations
    line = design.line
    squares = np.square(line) @ weight - np.square(line @ weight) / size
    explained = np.square(line @ (design.y * design.root_weight))
    r_squared = np.minimum(explained / np.maximum(squares * (design.y @ design.y), 1e-12), 1)
    log_factor = ((size - 2) * np.log1p(size) - (size - 1) * np.log1p(size * (1 - r_squared))) / 2
    log_factor = np.where(squares > 1e-9, log_factor - design.toll, -np.inf)
    of_features = np.zeros(len(line))
    for _ in range(30):
        of_features = expit(log_factor + logit((1 + of_features.sum()) / (2 * len(line) + 1)))
    of_inputs = np.zeros(len(rows.schema.inputs))
    np.maximum.at(of_inputs, [feature.source for feature in rows.schema.features], of_features)
    return Relevance(of_features, of_inputs)
