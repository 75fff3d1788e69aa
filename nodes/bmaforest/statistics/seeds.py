"""Random streams that depend on what they are for, never on the order of the work."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    """The generator for one purpose in one branch of the run with this seed."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), index])


def derived_seed(seed: int, purpose: str, index: int = 0) -> int:
    """The same, for libraries that take an integer."""
    return int(stream(seed, purpose, index).integers(2**31))
