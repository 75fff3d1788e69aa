"""How kernels are compiled. It alone imports numba, and uses its private `_nrt` and cache."""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit
from numba.extending import intrinsic

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_INLINE: dict[str, Any] = {
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the GIL, and keep the machine code on disk if there is a place.

    A kernel allocates nothing: its caller brings every array. That lets numba leave out reference
    counting, which would cost more than the arithmetic in a small node. No index is checked.
    """
    try:
        compiled = njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        # Neither the package's folder nor the user's cache can be written.
        return njit(**_OPTIONS)(function)
    if hasattr(compiled, "_cache"):
        file = compiled._cache._cache_file
        file._load_index = partial(_index_or_nothing, file._load_index)
    return compiled


def _index_or_nothing(load: Callable[[], dict[Any, Any]]) -> dict[Any, Any]:
    """An index left by an earlier release may name classes that are gone."""
    try:
        return load()
    except (AttributeError, ImportError, EOFError, pickle.UnpicklingError):
        return {}


def inlined(function: Callable[..., Any]) -> Any:
    """A part of other kernels: always compiled into them, and never called from Python."""
    return njit(**_OPTIONS | _INLINE)(function)


def instruction(typing: Callable[..., Any]) -> Any:
    """Machine code that numba has no word for. Kernels call it without the first argument."""
    return intrinsic(typing)
