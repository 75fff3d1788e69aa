"""What is kept of a period's rows, so that a file of any length can be read a chunk at a time."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.scoring.feed_checks import FeedCounts
from bmaforest.statistics.weights import Weights


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Rows whose outcome is known. `y` is as in `Dataset.y`; `scores` is (rows, target's width)."""

    y: Floats
    scores: Floats
    frequency: Floats
    incumbent: Floats | None = None


@dataclass(eq=False)
class Tally:
    """Counts are sums of frequencies, or of sampling weights if `is_sampled`.

    flagged: by the model's decision, or else at the default cut-off.
    inputs: by position in `schema.inputs`, the count in each bin; an absent column has no entry.
    unseen: by the same position, the count of each unseen level.
    unreadable: by the same position, the fault in a column that scoring does not need.
    common: by the same position, the rows of each number that was common in some chunk.
    attributes: by a card's characteristic, the count in each of its attributes.
    groups: by position in `model.protected`, the result of `group_sums`.
    incumbent: the count in each of its bins, if some table had its column.
    """

    rows: int = 0
    weight: float = 0.0
    squared_weight: float = 0.0
    is_sampled: bool = False
    flagged: float = 0.0
    inputs: dict[int, Floats] = field(default_factory=dict)
    scores: dict[int, Floats] = field(default_factory=dict)
    unseen: dict[int, Counter[str]] = field(default_factory=dict)
    unreadable: dict[int, str] = field(default_factory=dict)
    feed: FeedCounts = field(default_factory=FeedCounts)
    common: dict[int, Counter[float]] = field(default_factory=dict)
    attributes: dict[int, Floats] = field(default_factory=dict)
    groups: dict[int, Floats] = field(default_factory=dict)
    incumbent: Floats | None = None
    outcomes: list[Outcomes] = field(default_factory=list)

    @property
    def totals(self) -> Weights:
        """The weights of all the rows as one, by the rule of `weights_of`."""
        variance = self.squared_weight if self.is_sampled else self.weight
        return Weights(np.array([self.weight]), np.array([variance]))

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        self.weight += other.weight
        self.squared_weight += other.squared_weight
        self.flagged += other.flagged
        self.is_sampled |= other.is_sampled
        for mine, theirs in (
            (self.inputs, other.inputs),
            (self.scores, other.scores),
            (self.attributes, other.attributes),
            (self.groups, other.groups),
        ):
            for position, counts in theirs.items():
                mine[position] = mine.get(position, 0.0) + counts
        if other.incumbent is not None:
            self.incumbent = other.incumbent + (0 if self.incumbent is None else self.incumbent)
        for position, levels in other.unseen.items():
            self.unseen.setdefault(position, Counter()).update(levels)
        for position, values in other.common.items():
            self.common.setdefault(position, Counter()).update(values)
        self.feed.add(other.feed)
        self.unreadable = other.unreadable | self.unreadable
        self.outcomes += other.outcomes
