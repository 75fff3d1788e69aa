"""Simulated tables for benchmarks/brf.py. Noise is standard normal in all of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtr

from bmaforest.arrays import Floats
from bmaforest.statistics.seeds import stream
from bmaforest.studies.friedman.simulation import friedman_mean

FRESH_ROWS = 500
Inputs = Callable[[np.random.Generator, int, int], Floats]


def uniform(random: np.random.Generator, rows: int, inputs: int) -> Floats:
    return random.random((rows, inputs))


def correlated(random: np.random.Generator, rows: int, inputs: int) -> Floats:
    """Standard normal, and inputs k apart have correlation 0.8 ** k."""
    warm_up = 50
    shocks = random.normal(size=(rows, warm_up + inputs))
    return np.ascontiguousarray(lfilter([0.6], [1, -0.8], shocks)[:, warm_up:])


@dataclass(frozen=True)
class Sample:
    x: Floats
    y: Floats
    new_x: Floats
    new_y: Floats
    new_mean: Floats


@dataclass(frozen=True)
class Problem:
    """`mean` is given only the columns in `true`."""

    rows: int
    inputs: int
    true: tuple[int, ...]
    mean: Callable[[Floats], Floats]
    draw_inputs: Inputs = uniform

    def sample(self, draw: int) -> Sample:
        random = stream(draw, "benchmark", self.inputs)
        x = self.draw_inputs(random, self.rows + FRESH_ROWS, self.inputs)
        mean = self.mean(x[:, list(self.true)])
        y = mean + random.normal(size=len(x))
        known, fresh = slice(self.rows), slice(self.rows, None)
        return Sample(x[known], y[known], x[fresh], y[fresh], mean[fresh])


def steps(x: Floats) -> Floats:
    return (x > [0.5, 0.3, 0.7, 0.85]) @ np.array([4.0, -3.0, 3.0, 3.0])


def bumps(x: Floats) -> Floats:
    return np.exp(-0.5 * ((x - [0.5, 0.3, 0.65]) / [0.1, 0.07, 0.15]) ** 2) @ np.array([5, 4, -4])


def oscillation(x: Floats) -> Floats:
    return np.sin(2 * np.pi * x * [2, 3, 4.5] + [0, 1, 2]) @ np.array([3.0, 2.0, 2.0])


def unlisted(x: Floats) -> Floats:
    """A sawtooth, a chirp and a cusp: shapes that the sampler does not have."""
    return 4 * (3 * x[:, 0] % 1) + 2 * np.sin(20 * x[:, 1] ** 2) + 6 * np.abs(x[:, 2] - 0.4) ** 0.3


def product(x: Floats) -> Floats:
    return 30 * (x[:, 0] - 0.5) * (x[:, 1] - 0.5)


def exclusive_or(x: Floats) -> Floats:
    return 4.0 * ((x[:, 0] > 0.5) ^ (x[:, 1] > 0.5))


def linear(x: Floats) -> Floats:
    return x @ np.array([2.0, -1.5, 1.0, 1.0, -1.0])


def dense(x: Floats) -> Floats:
    return x @ np.resize([0.8, -0.8], x.shape[1])


FIRST_FIVE = tuple(range(5))
SPREAD_OUT = (10, 13, 200, 500, 800)
FRIEDMAN = {
    f"Friedman, p = {inputs:,}": Problem(100, inputs, FIRST_FIVE, friedman_mean)
    for inputs in (100, 500, 1_000, 5_000, 10_000)
}
SHAPES = {
    "steps": Problem(200, 2_000, (0, 1, 2, 3), steps),
    "bumps": Problem(200, 2_000, (0, 1, 2), bumps),
    "oscillation": Problem(200, 2_000, (0, 1, 2), oscillation),
    "sawtooth, chirp and cusp": Problem(200, 2_000, (0, 1, 2), unlisted),
}
STRUCTURES = {
    "product of centred inputs": Problem(200, 1_000, (0, 1), product),
    "exclusive or": Problem(200, 1_000, (0, 1), exclusive_or),
    "correlated, linear": Problem(200, 1_000, SPREAD_OUT, linear, correlated),
    "correlated, Friedman": Problem(
        200, 1_000, SPREAD_OUT, lambda x: friedman_mean(ndtr(x)), correlated
    ),
    "50 weak inputs": Problem(200, 1_000, tuple(range(50)), dense),
}
NOISE = {"pure noise": Problem(100, 1_000, (), lambda x: np.zeros(len(x)))}
# What the sampler cannot see, beside what it can. Only their intervals are measured.
HIDDEN = {
    "2 strong and 50 weak inputs": Problem(
        200, 1_000, tuple(range(52)), lambda x: steps(x[:, :4] * [1, 1, 0, 0]) + dense(x[:, 2:])
    ),
    "a line and a three-way wave": Problem(
        400, 8, (0, 1, 2, 3), lambda x: 6 * x[:, 3] + 2 * np.sin(8 * x[:, :3].sum(axis=1))
    ),
}
PROBLEMS = FRIEDMAN | SHAPES | STRUCTURES | HIDDEN | NOISE
