"""What is kept of a period's rows, so that a file of any length can be read a chunk at a time."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.monitoring.outcomes import MOST_LINES, Outcomes, joined
from bmaforest.monitoring.policy import Graded
from bmaforest.scoring.feed_checks import FeedCounts
from bmaforest.statistics.weights import Weights

Key = TypeVar("Key")


@dataclass(eq=False)
class Tally:
    """Counts are sums of frequencies, or of sampling weights if `is_sampled`.

    decisions: the counts that are PASSED, FLAGGED and REFERRED.
    actions, rules: by name, the result of `sums_by_name`.
    grades: the result of `grade_sums`. graded: the rows with an ID.
    inputs: by position in `schema.inputs`, the count in each bin; an absent column has no entry.
    unseen, unseen_rows: by the same position, the count and the rows of each unseen level.
    unreadable: by the same position, the fault in a column that scoring does not need.
    common: by the same position, the rows of each number that was common in some chunk.
    attributes: by a card's characteristic, the count in each of its attributes.
    groups: by position in `model.protected` and the group's name, its part of `group_sums`.
    dated_rows, days: the rows that have a date in the model's time column, and the sum of those.
    incumbent: the count in each of its bins, if some table had its column.
    """

    rows: int = 0
    weight: float = 0.0
    squared_weight: float = 0.0
    is_sampled: bool = False
    decisions: Floats = field(default_factory=lambda: np.zeros(3))
    actions: dict[str, Floats] = field(default_factory=dict)
    rules: dict[str, Floats] = field(default_factory=dict)
    grades: Floats | None = None
    graded: list[Graded] = field(default_factory=list)
    inputs: dict[int, Floats] = field(default_factory=dict)
    scores: dict[int, Floats] = field(default_factory=dict)
    unseen: dict[int, Counter[str]] = field(default_factory=dict)
    unseen_rows: dict[int, Counter[str]] = field(default_factory=dict)
    unreadable: dict[int, str] = field(default_factory=dict)
    feed: FeedCounts = field(default_factory=FeedCounts)
    common: dict[int, Counter[float]] = field(default_factory=dict)
    attributes: dict[int, Floats] = field(default_factory=dict)
    groups: dict[tuple[int, str], Floats] = field(default_factory=dict)
    dated_rows: int = 0
    days: float = 0.0
    incumbent: Floats | None = None
    outcomes: list[Outcomes] = field(default_factory=list)

    @property
    def totals(self) -> Weights:
        """The weights of all the rows as one, by the rule of `weights_of`."""
        variance = self.squared_weight if self.is_sampled else self.weight
        return Weights(np.array([self.weight]), np.array([variance]))

    @property
    def mean_day(self) -> float | None:
        return self.days / self.dated_rows if self.dated_rows else None

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        self.weight += other.weight
        self.squared_weight += other.squared_weight
        self.decisions = self.decisions + other.decisions
        self.graded += other.graded
        _add_arrays(self.actions, other.actions)
        _add_arrays(self.rules, other.rules)
        self.dated_rows += other.dated_rows
        self.days += other.days
        self.is_sampled |= other.is_sampled
        _add_arrays(self.inputs, other.inputs)
        _add_arrays(self.scores, other.scores)
        _add_arrays(self.attributes, other.attributes)
        _add_arrays(self.groups, other.groups)
        _add_counters(self.unseen, other.unseen)
        _add_counters(self.unseen_rows, other.unseen_rows)
        _add_counters(self.common, other.common)
        if other.incumbent is not None:
            self.incumbent = other.incumbent + (0 if self.incumbent is None else self.incumbent)
        if other.grades is not None:
            self.grades = other.grades + (0 if self.grades is None else self.grades)
        self.feed.add(other.feed)
        self.unreadable = other.unreadable | self.unreadable
        self.outcomes += other.outcomes
        if sum(map(len, self.outcomes)) > 2 * MOST_LINES:
            self.outcomes = [joined(self.outcomes)]


def _add_arrays(mine: dict[Key, Floats], theirs: dict[Key, Floats]) -> None:
    for key, counts in theirs.items():
        mine[key] = mine.get(key, 0.0) + counts


def _add_counters(mine: dict[int, Counter[Key]], theirs: dict[int, Counter[Key]]) -> None:
    for position, counts in theirs.items():
        mine.setdefault(position, Counter()).update(counts)
