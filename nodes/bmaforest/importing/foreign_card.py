"""A scorecard as another tool states it. Every reader of cards hands over this form."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from bmaforest.expressions import Step, Type
from bmaforest.model.card import Scaling
from bmaforest.model.reason_table import Reason
from bmaforest.tables.schema import Storage, Target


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
    codes: numbers or words that it holds although a range may seem to.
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
    codes: tuple[float | str, ...] = ()


@dataclass(frozen=True)
class ForeignCharacteristic:
    """Unless `storage` says otherwise, its column holds text if any row has levels.

    reference_points: what its reasons are measured against, if the source says.
    """

    column: str
    rows: tuple[ForeignRow, ...]
    reference_points: float | None = None
    storage: Storage | None = None


@dataclass(frozen=True)
class ForeignCard:
    """base_points: what every row gets beside its characteristics' points.
    intercept: of the log-odds, if the rows have theirs. scaling, target: if the source states them.
    steps, inputs: the columns that characteristics read in place of raw ones, and what feeds them.
    more_is_worse: which way its reasons run, if the source says.
    rounding: a sentence on the digits that the source has lost, for when scores do not reconcile.
    doubt: why it cannot be trusted unless they do.
    """

    characteristics: tuple[ForeignCharacteristic, ...]
    base_points: float = 0.0
    intercept: float | None = None
    scaling: Scaling | None = None
    target: Target | None = None
    notes: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    inputs: Mapping[str, Type] = field(default_factory=dict)
    more_is_worse: bool | None = None
    rounding: str = ""
    doubt: str = ""
