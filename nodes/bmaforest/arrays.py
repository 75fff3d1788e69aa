"""Names for the array types that pass between modules."""

import math
from mmap import ACCESS_COPY, mmap
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]


def mapped_floats(*shape: int) -> Floats:
    """Zeros whose memory goes back to the system when let go, however few they are."""
    count = math.prod(shape)
    return np.frombuffer(mmap(-1, 8 * count + 1, access=ACCESS_COPY), count=count).reshape(shape)
