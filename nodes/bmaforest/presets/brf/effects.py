"""Trees whose leaves take their values from the sampler's joint posterior. Not in the paper.

An effect is the sum of all terms on one set of inputs. Each large effect gets a tree on those
inputs alone, and every draw of the sampler gives a value to every leaf of all of these trees.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.growing.bins import bin_features
from bmaforest.growing.grower import Growth, grow
from bmaforest.model.kernels import kernel
from bmaforest.model.tree import LEAF, Tree
from bmaforest.presets.brf.chains import Chain, Draw
from bmaforest.presets.brf.design import Design
from bmaforest.presets.brf.leave_one_out import left_out_fit, nudged
from bmaforest.presets.brf.rows import DistinctRows
from bmaforest.presets.brf.shapes import LINE, all_shapes
from bmaforest.presets.brf.tails import NO_TAILS, Tails, find_tails, mostly_lines
from bmaforest.presets.brf.terms import ABSENT, ANY_SHAPE, MAX_FACTORS, SHAPE_BITS, fill_product
from bmaforest.settings import Settings
from bmaforest.statistics.seeds import stream

# Sizes are an effect's standard deviation over the noise's.
SMALLEST_SIZE = 0.003
SIZEABLE = 0.1
LEAVES_PER_SIZE = 100
# By the number of inputs in the effect.
MOST_LEAVES = (255, 512, 1_024)
MIXED_ROWS_PER_LEAF = 12
TAIL_LEAVES = 12
SPREAD_DRAWS = 200
SPREAD_RANK = 24


@dataclass(frozen=True, eq=False)
class Effects:
    """trees: their values add up to the posterior mean of standardised y, less `intercept`.
    leaves: for each tree, where the sampled rows end.
    spread: as in `Posterior`.
    residual: what the trees leave of every row's y.
    honest_residual: what they would leave of each sampled row, had they not seen it.
    noise: the posterior mean of the noise variance.
    is_cut_short: the trees ran out while the effects were still sizeable.
    """

    trees: tuple[Tree, ...]
    leaves: tuple[Integers, ...]
    intercept: float
    spread: Floats
    residual: Floats
    honest_residual: Floats
    noise: float
    is_cut_short: bool = False


@dataclass(frozen=True, eq=False)
class _Effect:
    """terms: its distinct terms, whose features are numbered by their place in `features`.
    expected: their posterior mean coefficients. drawn: (draws, terms).
    members: where its terms stand among those of all draws, laid end to end.
    fitted: its posterior mean at the sampled rows, centred.
    """

    features: Integers
    terms: Integers
    expected: Floats
    drawn: csr_array
    members: Integers
    fitted: Floats
    size: float


def no_effects(rows: DistinctRows) -> Effects:
    return Effects((), (), 0.0, np.zeros((0, 1)), rows.y, rows.y[rows.sampled], 1.0)


def grow_effects(
    rows: DistinctRows, design: Design, chains: list[Chain], most_trees: int, settings: Settings
) -> Effects:
    draws = [draw for chain in chains for draw in chain.draws]
    # With very few rows the gamma's tail would make this larger than the variance of y.
    noise = min(float(np.mean([1 / draw.precision for draw in draws])), 1.0)
    effects = _largest_effects(design, draws, noise, most_trees)
    random = stream(settings.seed, "brf effects")
    weight = rows.weight[rows.sampled]
    intercept = float(np.average(rows.y[rows.sampled], weights=weight))
    residual = rows.y - intercept
    kept: Flags = np.zeros(sum(len(draw.terms) for draw in draws), np.bool_)
    for effect in effects:
        kept[effect.members] = True
    honest_residual = residual[rows.sampled] - left_out_fit(design, draws, kept)

    extrapolates = mostly_lines(np.concatenate([draw.terms for draw in draws]))
    trees, node_draws, reached = [], [], []
    for effect in effects:
        x = rows.x[:, effect.features]
        is_line = extrapolates and len(effect.features) == 1 and LINE in effect.terms[:, 0]
        tails = find_tails(rows, design, effect.features[0]) if is_line else NO_TAILS
        tree, deviations = _grow_tree(effect, tails, rows, design, random)
        leaves = tree.leaves(x)
        residual = residual - tree.value[leaves, 0]
        stand_ins = nudged(_with_tails(x[rows.sampled], tails))[: len(rows.sampled)]
        honest_residual += effect.fitted - tree.value[tree.leaves(stand_ins), 0]
        feature = np.where(tree.is_leaf, LEAF, effect.features[tree.feature]).astype(np.int32)
        trees.append(replace(rows.counted(tree, leaves), feature=feature))
        node_draws.append(deviations)
        reached.append(leaves[rows.sampled])
    spread = _spread(node_draws, reached)
    is_cut_short = len(effects) == most_trees and all(one.size > SIZEABLE for one in effects)
    return Effects(
        tuple(trees),
        tuple(reached),
        intercept,
        spread,
        residual,
        honest_residual,
        noise,
        is_cut_short,
    )


def _largest_effects(design: Design, draws: list[Draw], noise: float, most: int) -> list[_Effect]:
    factors = np.concatenate([draw.terms[:, :MAX_FACTORS] for draw in draws])
    if not len(factors):
        return []
    owner = np.repeat(np.arange(len(draws)), [len(draw.terms) for draw in draws])
    expected = np.concatenate([draw.expected for draw in draws]) / len(draws)
    drawn = np.concatenate([draw.drawn for draw in draws])
    sets, set_of = np.unique(factors >> SHAPE_BITS, axis=0, return_inverse=True)
    by_set = np.split(np.argsort(set_of, kind="stable"), np.cumsum(np.bincount(set_of))[:-1])
    stride = -(-len(draws) // SPREAD_DRAWS)
    weight = design.root_weight**2 / design.observations

    effects = []
    # An effect that is seldom drawn is small, so these hold the largest.
    for index in np.argsort(-np.bincount(set_of), kind="stable")[: 2 * most]:
        features, members = sets[index][sets[index] != ABSENT], by_set[index]
        local = factors[members] & ANY_SHAPE | np.arange(MAX_FACTORS) << SHAPE_BITS
        local[:, len(features) :] = ABSENT
        terms, term_of = np.unique(local, axis=0, return_inverse=True)
        mean = np.bincount(term_of, expected[members]).astype(np.float64)
        fitted = mean @ _products(design.line[features], design.position[features], terms)
        fitted -= fitted @ weight
        size = float(np.sqrt(np.square(fitted) @ weight / noise))
        if size >= SMALLEST_SIZE:
            places, shape = (owner[members], term_of), (len(draws), len(terms))
            thinned = coo_array((drawn[members], places), shape).tocsr()[::stride]
            effects.append(_Effect(features, terms, mean, thinned, members, fitted, size))
    return sorted(effects, key=lambda effect: -effect.size)[:most]


def _grow_tree(
    effect: _Effect, tails: Tails, rows: DistinctRows, design: Design, random: np.random.Generator
) -> tuple[Tree, Floats]:
    """The effect's tree, and (nodes, draws): how far each draw puts a leaf from its value.

    An effect of several inputs is also shown rows that mix the real rows' values, since the real
    ones alone are too sparse to place its splits.
    """
    order, real = len(effect.features), len(design.y)
    budget = int(np.clip(LEAVES_PER_SIZE * order * effect.size, 8, MOST_LEAVES[order - 1]))
    budget += TAIL_LEAVES * bool(len(tails.x))
    mixed = random.integers(real, size=(order, MIXED_ROWS_PER_LEAF * budget * (order > 1)))
    picks = np.hstack([np.tile(np.arange(real), (order, 1)), mixed])
    cells = (effect.features[:, np.newaxis], np.hstack([picks, np.tile(tails.nearest, (order, 1))]))
    line = design.line[cells]
    line[:, picks.shape[1] :] = tails.line
    products = _products(line, design.position[cells], effect.terms)
    weight = design.root_weight**2
    products -= (products[:, :real] @ weight / weight.sum())[:, np.newaxis]
    weight = np.concatenate([weight / weight.mean(), np.ones(mixed.shape[1]), tails.weight])

    features = [rows.schema.features[index] for index in effect.features]
    x = _with_tails(rows.x[np.ix_(rows.sampled, effect.features)], tails)
    binned = bin_features(x, features)
    if order > 1:
        binned = replace(binned, codes=np.take_along_axis(binned.codes, picks, axis=1))
    growth = Growth(leaf_size=0.0, max_leaves=budget, max_depth=24, level_penalty=0.0)
    grown = grow(binned, (effect.expected @ products)[:, np.newaxis], weight, growth, random)

    shares = weight / grown.tree.count[grown.leaves]
    shape = (len(grown.tree.feature), len(weight))
    averaging = csr_array((shares, (grown.leaves, np.arange(len(weight)))), shape)
    leaf_draws = (effect.drawn @ (averaging @ products.T).T).T
    return grown.tree, leaf_draws - leaf_draws.mean(axis=1, keepdims=True)


def _with_tails(x: Floats, tails: Tails) -> Floats:
    return np.vstack([x, tails.x.reshape(-1, x.shape[1])])


def _spread(node_draws: list[Floats], leaves: list[Integers]) -> Floats:
    """The leaves' draws along the few directions in which the rows' means vary most."""
    if not node_draws:
        return np.zeros((0, 1))
    by_row = np.zeros((len(leaves[0]), node_draws[0].shape[1]))
    for draws, reached in zip(node_draws, leaves, strict=True):
        by_row += draws[reached]
    directions = np.linalg.eigh(by_row.T @ by_row)[1][:, -SPREAD_RANK:]
    return np.concatenate([draws @ directions for draws in node_draws]) / np.sqrt(by_row.shape[1])


def _products(line: NDArray[np.float32], position: NDArray[np.uint8], terms: Integers) -> Floats:
    products = np.empty((len(terms), line.shape[1]))
    _fill_products(line, position, all_shapes().table, terms, products)
    return products


@kernel
def _fill_products(
    line: NDArray[np.float32],
    position: NDArray[np.uint8],
    table: Floats,
    terms: Integers,
    products: Floats,
) -> None:
    for index in range(len(terms)):
        fill_product(line, position, table, terms[index], products[index])
