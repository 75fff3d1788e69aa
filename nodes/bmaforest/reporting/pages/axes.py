"""From values to positions along one side of a chart, with round ticks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bmaforest.arrays import Floats
from bmaforest.reporting.pages import formats
from bmaforest.tables.schema import clock_text

Style = Literal["number", "percent", "whole", "date", "time"]

_OVERHANG = 0.25
_CLOCK_STEPS = (1, 5, 15, 60, 300, 900, 1800, *(3600 * hours for hours in (1, 2, 3, 6, 12, 24)))


@dataclass(frozen=True)
class Axis:
    """low, high: values that the axis reaches even if the data does not.
    names: labels for the positions 0, 1, 2… in place of numbers.
    style: "whole" never ticks a fraction; "date" reads days since 1970, and "time" seconds.
    """

    label: str = ""
    low: float | None = None
    high: float | None = None
    style: Style = "number"
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]

    def place(self, values: ArrayLike, start: float, end: float) -> Floats:
        share = (np.asarray(values, dtype=np.float64) - self.low) / (self.high - self.low)
        return start + (end - start) * share


def fit_scale(axis: Axis, values: ArrayLike, most_ticks: int = 6) -> Scale:
    if axis.names:
        every = math.ceil(len(axis.names) / most_ticks)
        return Scale(-0.5, len(axis.names) - 0.5, tuple(enumerate(axis.names))[::every])
    reached = np.append(np.asarray(values, float), np.array([axis.low, axis.high], float))
    reached = reached[np.isfinite(reached)]
    low, high = (float(reached.min()), float(reached.max())) if len(reached) else (0.0, 1.0)
    if high - low <= 1e-9 * max(abs(low), abs(high), 1e-200):
        margin = 0.05 * abs(low) or 1.0
        low, high = (low - margin if low else 0.0), high + margin
    least = (high - low) / (most_ticks - 1)
    step = _round_step(least)
    if axis.style in ("whole", "date"):
        step = max(step, 1.0)
    elif axis.style == "time":
        step = next(
            (size for size in _CLOCK_STEPS if size >= least), 86_400 * (least // 86_400 + 1)
        )
    # Data that passes a tick only slightly does not earn another whole step.
    first, last = math.floor(low / step + _OVERHANG), math.ceil(high / step - _OVERHANG)
    spots = [index * step for index in range(first, max(last, first + 1) + 1)]
    # Ticks of at most four digits go without a comma, as they are often years.
    comma = "," if max(-spots[0], spots[-1]) >= 1e4 else ""
    ticks = tuple((spot, _tick_label(axis, spot, step).replace(",", comma)) for spot in spots)
    return Scale(min(spots[0], low), max(spots[-1], high), ticks)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(size * power for size in (1, 2, 5, 10) if size * power >= least * 0.85)


def _tick_label(axis: Axis, value: float, step: float) -> str:
    if axis.style == "date" and abs(value) < 700_000:
        return str(date(1970, 1, 1) + timedelta(days=value))
    if axis.style == "time":
        return clock_text(value) if step < 60 else clock_text(value)[:-3]
    places = -math.floor(math.log10(step) + 1e-9)
    if axis.style == "percent":
        return formats.percent(value, max(0, places - 2))
    if places > 6 or abs(value) >= 1e12:
        return f"{value:.4g}".replace("-", "−")
    if value and step >= 1e6:
        return formats.count(value / 1e6) + "M"
    if value and step >= 1e4:
        return formats.count(value / 1e3) + "k"
    return formats.fixed(value, max(0, places))
