"""A period's rows whose outcome is known, in memory that does not grow with their number."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats
from bmaforest.statistics.weights import Weights

MOST_LINES = 100_000
# How many of a float's last bits may be ignored: none, and then more and more.
_IGNORED_BITS = (0, *range(28, 64, 2))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A line for each row; or, of very many, for each set of rows with nearly equal figures.

    figures: (lines, 2 + target's width), means of the outcome as in `Dataset.y`, the incumbent's
        score as written, and the model's scores.
    sums: (lines, 3), of 1, the weight and its square.
    """

    figures: Floats
    sums: Floats
    has_classes: bool
    ignored_bits: int = 0

    @classmethod
    def of(
        cls, y: Floats, incumbent: Floats, scores: Floats, weight: Floats, *, has_classes: bool
    ) -> "Outcomes":
        sums = np.column_stack([np.ones(len(y)), weight, np.square(weight)])
        return cls(np.column_stack([y, incumbent, scores]), sums, has_classes)

    def __len__(self) -> int:
        return len(self.figures)

    @property
    def y(self) -> Floats:
        return self.figures[:, 0]

    @property
    def incumbent(self) -> Floats:
        return self.figures[:, 1]

    @property
    def scores(self) -> Floats:
        return self.figures[:, 2:]

    @property
    def rows(self) -> Floats:
        return self.sums[:, 0]

    def weights(self, *, sampled: bool) -> Weights:
        return Weights(self.sums[:, 1], self.sums[:, 2 if sampled else 1])


def joined(parts: Sequence[Outcomes]) -> Outcomes:
    """At most MOST_LINES. Coarser sets hold finer ones whole, so the order does not matter."""
    figures, sums = np.vstack([it.figures for it in parts]), np.vstack([it.sums for it in parts])
    has_classes, least = parts[0].has_classes, max(part.ignored_bits for part in parts)
    if len(figures) <= MOST_LINES and len(figures) == sums[:, 0].sum():
        return Outcomes(figures, sums, has_classes)
    for bits in _IGNORED_BITS[_IGNORED_BITS.index(least) :]:
        keys = pd.DataFrame(figures.view(np.int64) >> bits)
        if has_classes:
            keys[0] = figures[:, 0]
        line = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
        if line.max() < MOST_LINES:
            break
    # Measured from a member, so that equal scores stay exactly equal.
    member = figures[np.unique(line, return_index=True)[1]]
    apart = (figures - member[line]) * sums[:, 1:2]
    totals = np.column_stack([np.bincount(line, column) for column in sums.T]).astype(float)
    means = np.column_stack([np.bincount(line, column) for column in apart.T]) / totals[:, 1:2]
    return Outcomes(member + means, totals, has_classes, bits)
