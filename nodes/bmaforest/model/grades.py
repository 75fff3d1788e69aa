"""A master scale: grades by the event's probability."""

from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats, Integers


@dataclass(frozen=True)
class Grades:
    """Grade i holds the probabilities up to and including `up_to[i]`, and the last one the rest."""

    names: tuple[str, ...]
    up_to: tuple[float, ...]

    def of_rows(self, probability: Floats) -> Integers:
        """Positions in `names`."""
        return np.searchsorted(self.up_to, probability)
