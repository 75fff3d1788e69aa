"""How much of the forest's error is surely noise, and not signal that it missed.

Many weak effects, or a shape that the sampler lacks, leave errors that are alike in rows that are
alike. Each kind of likeness is a variance component, as in estimates of heritability.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np
from scipy.linalg import null_space
from scipy.special import softmax

from bmaforest.arrays import Floats, Integers
from bmaforest.presets.brf.design import Design
from bmaforest.presets.brf.relevance import Relevance
from bmaforest.presets.brf.shapes import POSITIONS
from bmaforest.presets.brf.terms import regress

_MOST_ROWS = 1_000
_MOST_LEADING = 8
_BLOCK = 4_096
# As a share of the range: how far apart two values may be and still count as near.
_NEAR_ALONE, _NEAR_TOGETHER = 0.03, 0.2
_SHARES = np.arange(200) / 200
# The share of signal is taken at this quantile of its posterior, to err toward covering.
_CAUTION = 0.8


@dataclass(frozen=True)
class Hidden:
    """share: of the seeming noise, what may be signal. most_noise: a limit on its variance."""

    share: float
    most_noise: float = np.inf


def hidden_signal(design: Design, relevance: Relevance, errors: Floats) -> Hidden:
    rows = np.linspace(0, len(errors) - 1, min(len(errors), _MOST_ROWS)).astype(np.intp)
    share = _in_leading_inputs(design, relevance, rows, errors[rows] - errors[rows].mean())
    return Hidden(share, _noise_beside_weak_lines(design, relevance, rows))


def _noise_beside_weak_lines(design: Design, relevance: Relevance, rows: Integers) -> float:
    """With the strong terms fitted, and a random line in every input.

    It starts from y, since the forest's errors lack what it fitted of the weak lines by chance.
    """
    kernel = np.zeros((len(rows), len(rows)))
    for start in range(0, len(design.line), _BLOCK):
        block = design.line[start : start + _BLOCK, rows]
        kernel += block.T @ block
    strong = regress(design, relevance.strong_terms).columns / design.root_weight
    free = null_space(np.vstack([np.ones(len(rows)), strong[:, rows]]))
    share, noise = _component(free.T @ kernel @ free, (design.y / design.root_weight)[rows] @ free)
    return noise if share else np.inf


def _in_leading_inputs(
    design: Design, relevance: Relevance, rows: Integers, errors: Floats
) -> float:
    """Any curve in each of the leading inputs, or any surface in two or three of them."""
    leading = np.argsort(-relevance.of_features, kind="stable")[:_MOST_LEADING]
    places = (design.position[np.ix_(leading, rows)] / POSITIONS).astype(np.float32)
    apart = np.abs(places[:, :, np.newaxis] - places[:, np.newaxis])
    alone = np.tensordot(relevance.of_features[leading], np.exp(-apart / _NEAR_ALONE), 1)
    near = np.exp(-np.square(apart / _NEAR_TOGETHER) / 2)
    sets = [one for size in (2, 3) for one in combinations(near, size)]

    def agreement(kernel: Floats) -> float:
        between_rows = errors @ (kernel @ errors.astype(kernel.dtype)) - errors @ errors
        return float(between_rows / (kernel.std() + 1e-9))

    together = max((reduce(np.multiply, one) for one in sets), key=agreement, default=near[0])
    free = null_space(np.ones((1, len(rows))))
    return max(
        _component(free.T @ kernel @ free, errors @ free, tried)[0]
        for kernel, tried in ((alone, 1), (together, max(len(sets), 1)))
    )


def _component(kernel: Floats, values: Floats, tried: int = 1) -> tuple[float, float]:
    """The share of the variance that follows the kernel, and the variance that is then left.

    The prior puts even odds on no share, divided among the kernels tried, and is otherwise flat.
    """
    if not values.any() or (size := np.trace(kernel) / len(values)) <= 1e-12:
        return 0.0, 0.0
    strengths, axes = np.linalg.eigh(kernel / size)
    variances = np.outer(_SHARES, np.maximum(strengths, 0)) + (1 - _SHARES)[:, np.newaxis]
    scale = (np.square(values @ axes) / variances).mean(axis=1)
    log_posterior = -(np.log(variances).sum(axis=1) + len(values) * np.log(scale)) / 2
    log_posterior[0] += np.log(len(_SHARES) * tried)
    at = int(np.searchsorted(np.cumsum(softmax(log_posterior)), _CAUTION))
    return float(_SHARES[at]), float((1 - _SHARES[at]) * scale[at])
