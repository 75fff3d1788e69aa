"""Random draws inside the grower: numbers, and the inputs to try at a node."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bmaforest.arrays import Floats, Integers
from bmaforest.model.kernels import kernel


class FeatureSampler(NamedTuple):
    """Features to draw without replacement.

    state: the one word of a SplitMix64 generator.
    features: those that can be drawn.
    sums: empty for equal chances. Else a binary heap of sums: entry i is entry 2i plus entry
        2i + 1, and the second half holds the `weights` of the features not yet drawn.
    taken: positions in `features` of the weighted draws since the last refill.
    """

    state: NDArray[np.uint64]
    features: Integers
    weights: Floats
    sums: Floats
    taken: Integers


def make_sampler(
    features: Integers, weights: Floats | None, random: np.random.Generator
) -> FeatureSampler:
    """`weights` is by feature, over all of them. One of weight 0 is never drawn."""
    state = random.integers(2**64, size=1, dtype=np.uint64)
    if weights is None:
        return FeatureSampler(
            state, features.copy(), np.empty(0), np.empty(0), np.empty(0, dtype=np.int32)
        )
    features = features[weights[features] > 0]
    own = weights[features].astype(np.float64)
    size = 1 << len(features).bit_length()
    sums = np.zeros(2 * size)
    sums[size : size + len(own)] = own
    while size := size // 2:
        below = sums[2 * size : 4 * size]
        sums[size : 2 * size] = below[::2] + below[1::2]
    return FeatureSampler(state, features, own, sums, np.empty_like(features))


@kernel
def uniform(state: NDArray[np.uint64]) -> float:
    """The next number in [0, 1)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) / 2.0**53


@kernel
def draw(sampler: FeatureSampler, drawn: int) -> int:
    """One more feature, after `drawn` others since the last refill."""
    features, sums = sampler.features, sampler.sums
    chance = uniform(sampler.state)
    if len(sums) == 0:
        position = drawn + int(chance * (len(features) - drawn))
        features[drawn], features[position] = features[position], features[drawn]
        return int(np.int64(features[drawn]))
    point, entry = chance * sums[1], 1
    while 2 * entry < len(sums):
        entry *= 2
        if point >= sums[entry] and sums[entry + 1] > 0:
            point -= sums[entry]
            entry += 1
    position = entry - len(sums) // 2
    sampler.taken[drawn] = position
    _set_weight(sums, position, 0.0)
    return int(np.int64(features[position]))


@kernel
def refill(sampler: FeatureSampler, drawn: int) -> None:
    for position in sampler.taken[:drawn]:
        _set_weight(sampler.sums, np.int64(position), sampler.weights[position])


@kernel
def _set_weight(sums: Floats, position: int, weight: float) -> None:
    entry = len(sums) // 2 + position
    sums[entry] = weight
    while entry > 1:
        entry //= 2
        sums[entry] = sums[2 * entry] + sums[2 * entry + 1]
