"""The paper's posterior: Gaussian leaf priors, a gamma prior on precision, Metropolis-Hastings.

Tree j's leaves have the prior N(m_j, κ s_j²), with m_j and s_j² from its bootstrap. The chain runs
over κ and the precision φ. Each row's likelihood comes from the trees that left it out, since on
their own rows trees fit the noise as well.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.presets.brf.diagnostics import Mixing, judge
from bmaforest.presets.brf.effects import Effects
from bmaforest.presets.brf.rows import DistinctRows
from bmaforest.presets.brf.terms import PRECISION_RATE, PRECISION_SHAPE
from bmaforest.presets.brf.trees import FoldTree
from bmaforest.settings import Settings
from bmaforest.statistics.seeds import stream

LOG_KAPPA_DEVIATION = 3.0
STEPS_PER_DRAW = 8
# Leaf values depend on the product κφ alone, so errors are tabulated against its logarithm.
_LOG_PRODUCTS = np.linspace(-14.0, 22.0, 37)
_TARGET_ACCEPTANCE = 0.4
_QUANTILES = (np.arange(8) + 0.5) / 8


@dataclass(frozen=True, eq=False)
class Leaves:
    """values, variances: each tree's posterior means and variances, by node.
    errors: of the whole forest on each sampled row, had it not seen the row.
    """

    values: list[Floats]
    variances: list[Floats]
    errors: Floats
    mixing: Mixing


def sample_leaves(
    rows: DistinctRows, effects: Effects, members: list[FoldTree], settings: Settings
) -> Leaves:
    weight = rows.weight[rows.sampled]
    errors = effects.honest_residual - _held_out(rows, members)
    draws, mixing = sample_scales(
        np.square(errors) @ weight,
        weight.sum(),
        settings.brf.chains,
        settings.brf.draws * STEPS_PER_DRAW,
        stream(settings.seed, "brf leaves"),
    )
    log_products = np.quantile(draws.sum(axis=2), _QUANTILES)
    noise = float(np.median(np.exp(-draws[..., 0])))
    values, variances = [], []
    for member in members:
        trust = _trust(member, log_products).mean(axis=0)
        values.append(member.prior_mean + trust * (member.tree.value[:, 0] - member.prior_mean))
        variances.append(noise * trust / np.maximum(member.size, 1.0))
    nearest = np.abs(_LOG_PRODUCTS[:, np.newaxis] - log_products).argmin(axis=0)
    return Leaves(values, variances, errors[nearest].mean(axis=0), mixing)


def sample_scales(
    squared_errors: Floats,
    observations: float,
    chains: int,
    steps: int,
    random: np.random.Generator,
) -> tuple[Floats, Mixing]:
    """(chains, steps, 2): draws of log φ and log κ, given the table of squared errors."""

    def log_posterior(state: Floats) -> Floats:
        log_precision, log_kappa = state.T
        misfit = np.interp(log_precision + log_kappa, _LOG_PRODUCTS, squared_errors)
        gamma_part = (PRECISION_SHAPE + observations / 2) * log_precision
        gamma_part -= (PRECISION_RATE + misfit / 2) * np.exp(log_precision)
        return np.asarray(gamma_part - (log_kappa / LOG_KAPPA_DEVIATION) ** 2 / 2)

    best = squared_errors.argmin()
    log_precision = np.log((observations + 1) / (squared_errors[best] + 2 * PRECISION_RATE))
    centre = np.array([log_precision, np.clip(_LOG_PRODUCTS[best] - log_precision, -4, 4)])
    widths = np.array([2 / np.sqrt(observations), LOG_KAPPA_DEVIATION / 2])
    state = centre + widths * random.normal(size=(chains, 2))
    for _ in range(4):
        draws, rates = _random_walk(log_posterior, state, widths, steps // 8, random)
        state, widths = draws[:, -1], widths * np.exp(2 * (rates - _TARGET_ACCEPTANCE))
    draws, rates = _random_walk(log_posterior, state, widths, steps, random)
    return draws, judge(float(rates.mean()), [draws[..., 0], draws[..., 1]])


def _random_walk(
    log_density: Callable[[Floats], Floats],
    state: Floats,
    widths: Floats,
    steps: int,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """All chains in step, one coordinate at a time. Returns each coordinate's acceptance rate."""
    chains, size = state.shape
    axes = np.eye(size)[np.arange(steps) % size]
    jumps = random.normal(size=(steps, chains, 1)) * (axes * widths)[:, np.newaxis]
    hurdles = -random.exponential(size=(steps, chains))
    draws, accepted = np.empty((chains, steps, size)), np.empty((steps, chains), np.bool_)
    density = log_density(state)
    for step in range(steps):
        proposed = state + jumps[step]
        proposed_density = log_density(proposed)
        accepted[step] = moves = proposed_density - density > hurdles[step]
        draws[:, step] = state = np.where(moves[:, np.newaxis], proposed, state)
        density = np.where(moves, proposed_density, density)
    return draws, accepted.mean(axis=1) @ axes / axes.sum(axis=0)


def _trust(member: FoldTree, log_products: Floats) -> Floats:
    """(products, nodes): the weight of a leaf's own mean against its prior mean."""
    odds = np.outer(np.exp(log_products), member.prior_variance * member.size)
    return odds / (1 + odds)


def _held_out(rows: DistinctRows, members: list[FoldTree]) -> Floats:
    """(products, sampled rows): the mean of the trees that left each row out; 0 if none did."""
    folds = rows.fold[rows.sampled]
    totals, counts = np.zeros((len(_LOG_PRODUCTS), len(folds))), np.zeros(len(folds))
    for member in members:
        held = np.flatnonzero(folds == member.fold)
        moves = _trust(member, _LOG_PRODUCTS) * (member.tree.value[:, 0] - member.prior_mean)
        totals[:, held] += member.prior_mean + moves[:, member.leaves[held]]
        counts[held] += 1
    return totals / np.maximum(counts, 1)
