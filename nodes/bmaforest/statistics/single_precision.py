"""Cuts that hold for values which have passed through 32 bits, where 0.1 is 0.10000000149.

Whole numbers are left alone: the usual ones pass unchanged, and their neighbours must stay apart.
"""

import numpy as np

from bmaforest.arrays import Floats

# 32 bits keep any number of this many digits apart from all the others.
_DIGITS = 6
# No normal number moves by half this share of itself.
RELATIVE_SLACK = 2.0**-23


@np.errstate(over="ignore")
def tolerant_cut(cut: float) -> float:
    """What to compare with, so that a value which was `cut` is not above it: 0.100000003 for 0.1.

    It differs from the cut only after the seventh digit, and only where 32 bits round that up.
    """
    twin = float(np.float32(cut))
    if not cut < twin < np.inf or float(cut).is_integer() or float(f"{cut:.{_DIGITS}g}") != cut:
        return cut
    # The margin covers a twin that was then written with nine digits.
    step = abs(float(np.spacing(np.float32(cut))))
    candidates = (float(f"{twin + step / 4:.{digits}g}") for digits in (8, 9, 10))
    return next((one for one in candidates if step / 8 < one - twin < step / 2), twin)


@np.errstate(all="ignore")
def as_typed(values: Floats) -> Floats:
    """Each value that 32 bits cannot tell from a short decimal, as that decimal."""
    power = 10 ** np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0, 22)
    short = np.rint(values * power) / power
    is_twin = (short.astype(np.float32) == values.astype(np.float32)) & (short % 1 != 0)
    return np.where(is_twin, short, values)
