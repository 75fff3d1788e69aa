"""The relevance sampler's nodes: warm up, pool what was found, then sample."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.presets.brf.design import Design
from bmaforest.presets.brf.metropolis import advance
from bmaforest.presets.brf.proposals import Proposals, Shortlist, make_proposals
from bmaforest.presets.brf.shapes import all_shapes
from bmaforest.presets.brf.term_search import Scout
from bmaforest.presets.brf.terms import SIZE, precision_posterior, regress
from bmaforest.settings import Settings
from bmaforest.statistics.seeds import stream

STEPS_PER_DRAW = 600
LOOKS = 10
PAIR_LOOKS = (2, 6)
# Both as shares of the steps that are sampled.
WARM_UP = 0.4
SETTLING = 0.15


@dataclass(frozen=True, eq=False)
class WarmUp:
    terms: Integers
    shortlist: Shortlist


@dataclass(frozen=True, eq=False)
class Draw:
    """One state of a chain. Coefficients multiply the terms' plain products.

    expected: the coefficients' mean given the terms. drawn: one draw of them, given `precision`.
    """

    terms: Integers
    expected: Floats
    drawn: Floats
    precision: float


@dataclass(frozen=True, eq=False)
class Chain:
    draws: tuple[Draw, ...]
    acceptance_rate: float


def warm_up(design: Design, index: int, settings: Settings) -> WarmUp:
    """Start from no terms, and take turns at scouting and stepping."""
    random = stream(settings.seed, "brf warm-up", index)
    steps = int(WARM_UP * settings.brf.draws * STEPS_PER_DRAW / LOOKS)
    scout = Scout(design, random)
    terms: Integers = np.empty((0, SIZE + 1), np.int64)
    for look in range(LOOKS):
        scout.look(terms, at_all_pairs=look in PAIR_LOOKS)
        terms, _ = advance(
            design, all_shapes(), make_proposals(scout.shortlist), terms, steps, random
        )
    scout.look(terms, at_all_pairs=False)
    return WarmUp(terms, scout.shortlist)


def pool_proposals(warm_ups: list[WarmUp]) -> Proposals:
    """One fixed proposal distribution, so that each chain can reach what any other found."""
    pooled: Counter[tuple[int, ...]] = Counter()
    for finished in warm_ups:
        pooled.update(finished.shortlist)
    return make_proposals(pooled)


def sample(
    design: Design, start: WarmUp, proposals: Proposals, index: int, settings: Settings
) -> Chain:
    random = stream(settings.seed, "brf chain", index)
    terms, draws, accepted = start.terms, [], 0
    for number in range(-int(SETTLING * settings.brf.draws), settings.brf.draws):
        terms, moves = advance(design, all_shapes(), proposals, terms, STEPS_PER_DRAW, random)
        if number >= 0:
            draws.append(complete(design, terms, random))
            accepted += moves
    return Chain(tuple(draws), accepted / (len(draws) * STEPS_PER_DRAW))


def complete(design: Design, terms: Integers, random: np.random.Generator) -> Draw:
    """Draw what the walk integrates out."""
    fit = regress(design, terms)
    shape, rate = precision_posterior(design, fit)
    precision = random.gamma(shape, 1 / rate)
    deviation = np.linalg.cholesky(fit.inverse) @ random.normal(size=len(terms))
    drawn = fit.coefficients + deviation / np.sqrt(precision)
    return Draw(terms, fit.coefficients / fit.lengths, drawn / fit.lengths, precision)
