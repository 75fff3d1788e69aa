"""How many points each characteristic of a scorecard has moved the mean score."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.model.card import Card, Characteristic
from bmaforest.model.contents import Contents
from bmaforest.monitoring.alarms import INPUT_CHECKS, Finding
from bmaforest.monitoring.labels import points_text


@dataclass(frozen=True, eq=False)
class PointShift:
    """One characteristic in one period. `shares` are by attribute, in the card's order."""

    characteristic: Characteristic
    shares: Floats

    @property
    def by_attribute(self) -> Floats:
        """The change in the attribute's share since training, times its points above the mean."""
        before = np.array([attribute.share for attribute in self.characteristic.attributes])
        above_mean = self.characteristic.points - self.characteristic.mean_points
        shifts: Floats = (self.shares - before) * above_mean
        return shifts

    @property
    def points(self) -> float:
        return float(self.by_attribute.sum())


@dataclass(frozen=True, eq=False)
class MeanPoints:
    """The shifts, by the characteristic's name, add up to `now` minus `before`."""

    shifts: Mapping[str, PointShift]
    base: float

    @property
    def before(self) -> float:
        return self.base + sum(shift.characteristic.mean_points for shift in self.shifts.values())

    @property
    def now(self) -> float:
        return self.before + sum(shift.points for shift in self.shifts.values())

    def through(self, sources: set[int]) -> float | None:
        """By the characteristics that read these inputs, if any does."""
        own = [one.points for one in self.shifts.values() if sources & {*one.characteristic.inputs}]
        return sum(own) if own else None

    def since(self, earlier: "MeanPoints | None") -> dict[str, float]:
        """By characteristic, the largest first. Without an `earlier` period, since training."""
        moved = {
            name: shift.points - (earlier.shifts[name].points if earlier else 0)
            for name, shift in self.shifts.items()
        }
        return dict(sorted(moved.items(), key=lambda pair: -abs(pair[1])))

    @property
    def largest_first(self) -> list[str]:
        return list(self.since(None))


def mean_points(card: Card, counts: Mapping[int, Floats]) -> MeanPoints:
    """`counts`: by the characteristic's position, the weight in each of its attributes."""
    return MeanPoints(
        {
            characteristic.name: PointShift(characteristic, counts[at] / counts[at].sum())
            for at, characteristic in enumerate(card.characteristics)
        },
        card.base_points,
    )


def points_behind(model: Contents, points: MeanPoints | None, finding: Finding) -> float | None:
    """How far the input or the score of a finding has moved the mean score since training."""
    if points is None or finding.check not in ("score", *INPUT_CHECKS):
        return None
    if finding.check == "score":
        return points.now - points.before
    feeds = model.schema.derived.feeding
    return points.through(
        {
            at
            for at, one in enumerate(model.schema.inputs)
            if finding.subject in (one.name, *feeds([one.name]))
        }
    )


def with_points(model: Contents, points: MeanPoints | None, finding: Finding) -> Finding:
    if (moved := points_behind(model, points, finding)) is None:
        return finding
    text = f"{finding.text} Mean score: {points_text(moved)}."
    return replace(finding, text=text, points=moved)
