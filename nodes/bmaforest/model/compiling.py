"""How kernels are compiled. Importing this module imports numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the GIL, and keep the machine code on disk if there is a place.

    A kernel allocates nothing: its caller brings every array. That lets numba leave out reference
    counting, which would cost more than the arithmetic in a small node. No index is checked.
    """
    options = {"nogil": True, "error_model": "numpy", "_nrt": False}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:
        # Neither the package's folder nor the user's cache can be written.
        return njit(**options)(function)
