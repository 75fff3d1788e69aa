"""A scorecard as another tool states it. Every reader of cards hands over this form."""

import math
from dataclasses import dataclass

from bmaforest.model.card import Scaling
from bmaforest.model.reason_table import Reason
from bmaforest.tables.schema import Target


@dataclass(frozen=True)
class Interval:
    """Numbers between two ends, each of which is held or not. One number holds both."""

    low: float = -math.inf
    high: float = math.inf
    holds_low: bool = False
    holds_high: bool = False


@dataclass(frozen=True)
class ForeignRow:
    """It holds whatever any of `intervals`, `levels`, `missing` and `other` holds.

    place: for messages, such as "line 12". label: as written; empty for one in our own words.
    other: every value that no other row holds, but not a missing one.
    log_odds: its part of the event's log-odds, if the probability does not follow from the points.
    """

    place: str
    points: float
    label: str = ""
    intervals: tuple[Interval, ...] = ()
    levels: tuple[str, ...] = ()
    missing: bool = False
    other: bool = False
    log_odds: float | None = None
    reason: Reason | None = None


@dataclass(frozen=True)
class ForeignCharacteristic:
    """Its column holds text if any row has levels, and else numbers.

    reference_points: what its reasons are measured against, if the source says.
    """

    column: str
    rows: tuple[ForeignRow, ...]
    reference_points: float | None = None


@dataclass(frozen=True)
class ForeignCard:
    """base_points: what every row gets beside its characteristics' points.
    intercept: of the log-odds, if the rows have theirs. scaling, target: if the source states them.
    """

    characteristics: tuple[ForeignCharacteristic, ...]
    base_points: float = 0.0
    intercept: float | None = None
    scaling: Scaling | None = None
    target: Target | None = None
    notes: tuple[str, ...] = ()
