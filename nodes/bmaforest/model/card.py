"""A points scorecard as plain data: the table that a committee approves, and how to read it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bmaforest.arrays import Floats, Integers
from bmaforest.tables.schema import Input, Schema

NO_ATTRIBUTE = -1
SEVERAL_ATTRIBUTES = -2


@dataclass(frozen=True)
class Scaling:
    """`base_points` stand for `base_odds` good outcomes to one bad. More points are better.

    favours_event: the event is the good outcome, as a response is and a default is not.
    """

    base_points: float
    base_odds: float
    points_to_double: float
    favours_event: bool = False

    @property
    def sign(self) -> int:
        """Which way the event's probability moves as points rise."""
        return 1 if self.favours_event else -1

    @property
    def slope(self) -> float:
        """What a point adds to the event's log-odds."""
        return self.sign * math.log(2) / self.points_to_double

    @property
    def odds_words(self) -> str:
        """As in "the odds against the event"."""
        return "in favour of" if self.favours_event else "against"

    def log_odds(self, points: Floats | Integers | float) -> Floats:
        """The event's log-odds at these totals."""
        at_base = self.sign * math.log(self.base_odds)
        return np.subtract(points, self.base_points) * self.slope + at_base

    def points(self, log_odds: Floats | float) -> Floats:
        """The totals, unrounded, at which the event has these log-odds."""
        at_base = self.sign * math.log(self.base_odds)
        return self.base_points + np.subtract(log_odds, at_base) / self.slope

    def cutoff(self, pass_points: float) -> float:
        """The event's probability midway between these whole points and the next fewer."""
        return float(np.exp(-np.logaddexp(0, -self.log_odds(pass_points - 0.5))))

    def passing_points(self, cutoff: float) -> int:
        """The lowest score on the favourable side. A probability at the cut-off is flagged."""
        cutoff = min(max(cutoff, 1e-300), 1 - 1e-16)
        points = round(float(self.points(math.log(cutoff) - math.log1p(-cutoff))), 6)
        return math.ceil(points) if self.favours_event else math.floor(points) + 1


@dataclass(frozen=True)
class Range:
    """Values above one cut, up to and including the next. None is no bound. Dates count days."""

    above: float | None = None
    up_to: float | None = None


@dataclass(frozen=True)
class Bin:
    """Some values of one input: whatever any of the four parts holds.

    range: for an input without levels. It never holds a special code.
    levels: for an input with levels, ordinal or not: their codes, as in `Input`.
    missing: also stands for infinities, and for unseen levels unless the input `has_others`.
    """

    range: Range | None = None
    levels: tuple[int, ...] = ()
    special_codes: tuple[float, ...] = ()
    missing: bool = False


@dataclass(frozen=True)
class SetByHand:
    """Why a row's points are not those that were fitted."""

    fitted_points: int | float
    reason: str


@dataclass(frozen=True)
class Attribute:
    """One row of the card. It holds the rows that lie in all its bins, one for each input.

    rows, events: in training, by weight.
    share, event_rate: of the population, so corrected for a prior. Without rows there is no rate.
    woe: weight of evidence, ln(share of all good outcomes / share of all bad).
    points: whole, except on some imported cards. log_odds: see `Card.intercept`.
    is_neutral: it was too thin for points of its own, and has its characteristic's mean.
    """

    bins: tuple[Bin, ...]
    label: str
    points: int | float
    rows: float
    events: float
    share: float
    event_rate: float | None
    woe: float
    is_neutral: bool = False
    override: SetByHand | None = None
    log_odds: float | None = None


@dataclass(frozen=True)
class Slots:
    """The values of one input, numbered so that no bin parts two values of one slot.

    The ranges between the cuts, or the level codes, come first; then special codes; then missing.
    """

    source: int
    column: Input
    cuts: tuple[float, ...] = ()

    @property
    def ordinary(self) -> int:
        """How many slots are ranges or levels."""
        return self.column.code_count or len(self.cuts) + 1

    @cached_property
    def thresholds(self) -> tuple[float, ...]:
        """What values are compared with, for each of the cuts that people read."""
        return tuple(map(self.column.threshold, self.cuts))

    def __len__(self) -> int:
        return self.ordinary + len(self.column.special_codes) + 1

    def indicators(self, schema: Schema) -> range:
        """The encoded columns that flag the input's special codes."""
        if not self.column.special_codes:
            return range(0)
        earlier = sum(len(column.special_codes) for column in schema.inputs[: self.source])
        first = len(schema.inputs) + earlier
        return range(first, first + len(self.column.special_codes))

    def of_rows(self, schema: Schema, x: Floats) -> Integers:
        values = x[:, self.source]
        ordinary = values if self.column.code_count else np.searchsorted(self.thresholds, values)
        slots = np.where(np.isnan(values), len(self) - 1, ordinary).astype(np.intp)
        for slot, indicator in enumerate(self.indicators(schema), start=self.ordinary):
            slots[x[:, indicator] == 1] = slot
        return slots

    def of_bin(self, held: Bin) -> list[int]:
        slots = list(held.levels)
        if held.range is not None:
            above, up_to = held.range.above, held.range.up_to
            first = 0 if above is None else self.cuts.index(above) + 1
            slots += range(first, self.ordinary if up_to is None else self.cuts.index(up_to) + 1)
        codes = self.column.special_codes
        slots += [self.ordinary + codes.index(code) for code in held.special_codes]
        return [*slots, len(self) - 1] if held.missing else slots


@dataclass(frozen=True)
class Characteristic:
    """inputs: positions in `schema.inputs`; two for a pair. Every value has exactly one attribute.

    A single input's characteristic has the input's name.
    """

    name: str
    inputs: tuple[int, ...]
    attributes: tuple[Attribute, ...]

    @property
    def points(self) -> NDArray[Any]:
        """Of an integer type if all are whole."""
        return np.array([attribute.points for attribute in self.attributes])

    @property
    def mean_points(self) -> float:
        """What the average applicant gets."""
        return sum(attribute.share * attribute.points for attribute in self.attributes)

    @property
    def information_value(self) -> float:
        events = np.array([attribute.events for attribute in self.attributes])
        others = np.array([attribute.rows for attribute in self.attributes]) - events
        if not (events.any() and others.any()):
            return math.nan
        woe = np.array([attribute.woe for attribute in self.attributes])
        return abs(float((others / others.sum() - events / events.sum()) @ woe))

    def slots(self, schema: Schema) -> list[Slots]:
        """For each input."""
        slots = []
        for at, source in enumerate(self.inputs):
            ranges = (attribute.bins[at].range for attribute in self.attributes)
            bounds = (cut for one in ranges if one is not None for cut in (one.above, one.up_to))
            cuts = sorted({cut for cut in bounds if cut is not None})
            slots.append(Slots(source, schema.inputs[source], tuple(cuts)))
        return slots

    def lookup(self, slots: list[Slots]) -> Integers:
        """The position of the attribute that holds each slot, with an axis for each input."""
        table = np.full([len(axis) for axis in slots], NO_ATTRIBUTE, dtype=np.intp)
        for position, attribute in enumerate(self.attributes):
            held = np.ix_(*map(Slots.of_bin, slots, attribute.bins))
            table[held] = np.where(table[held] == NO_ATTRIBUTE, position, SEVERAL_ATTRIBUTES)
        return table

    def attribute_of(self, schema: Schema, x: Floats) -> Integers:
        """The position of each encoded row's attribute."""
        slots = self.slots(schema)
        return self.lookup(slots)[tuple(axis.of_rows(schema, x) for axis in slots)]


@dataclass(frozen=True)
class Card:
    """A score is the sum of the characteristics' points. The rest is for imported cards.

    base_points: added to every score.
    intercept: if given, the event's log-odds are this and the attributes' own, and `scaling` only
        approximates them.
    more_is_worse: its reasons are the points gained, not those lost.
    """

    scaling: Scaling
    characteristics: tuple[Characteristic, ...]
    base_points: float = 0.0
    intercept: float | None = None
    more_is_worse: bool = False

    @property
    def row_count(self) -> int:
        return sum(len(characteristic.attributes) for characteristic in self.characteristics)

    def attributes_of(self, schema: Schema, x: Floats) -> Integers:
        """(rows, characteristics): the position of each encoded row's attribute."""
        return np.column_stack([one.attribute_of(schema, x) for one in self.characteristics])

    def log_odds_of(self, schema: Schema, x: Floats) -> Floats:
        """The event's, for each encoded row."""
        if self.intercept is None:
            return self.scaling.log_odds(self.base_points + self.points_of(schema, x).sum(axis=1))
        parts = (
            np.array([row.log_odds for row in one.attributes])[one.attribute_of(schema, x)]
            for one in self.characteristics
        )
        return sum(parts, np.full(len(x), self.intercept))

    def points_of(self, schema: Schema, x: Floats) -> Integers:
        """(rows, characteristics): each encoded row's points."""
        return np.column_stack(
            [one.points[one.attribute_of(schema, x)] for one in self.characteristics]
        )
