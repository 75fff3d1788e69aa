"""The latest word on what sets no status: a card's mean score, the incumbent, protected groups."""

from collections.abc import Iterator

from bmaforest.monitoring.periods import Monitoring, Period
from bmaforest.monitoring.points import MeanPoints
from bmaforest.phrases import listed
from bmaforest.reporting.pages.formats import change, fixed, number, signed
from bmaforest.tables.names import quoted

_NAMED_CHARACTERISTICS = 3


def remarks(monitoring: Monitoring) -> list[str]:
    points = monitoring.periods[-1].points
    return [*([_points(points)] if points else []), *_incumbent(monitoring), *_groups(monitoring)]


def latest_groups(monitoring: Monitoring) -> dict[str, list[Period]]:
    """By protected column, its latest period, and the latest whose outcomes are known."""
    found, least = {}, monitoring.settings.thresholds.outcome_share
    for name in (one.column.name for one in monitoring.model.protected):
        periods = [period for period in reversed(monitoring.periods) if name in period.fairness]
        known = [period for period in periods if 0 < period.outcome_share >= least]
        if periods:
            found[name] = list(dict.fromkeys([periods[0], *known[:1]]))
    return found


def _points(points: MeanPoints) -> str:
    largest = [
        f"{name} ({signed(fixed(points.shifts[name].points, 1))})"
        for name in points.largest_first[:_NAMED_CHARACTERISTICS]
    ]
    return (
        f"The mean score has moved by {signed(fixed(points.now - points.before, 1))} points since "
        f"training, most through {listed(largest)}."
    )


def _incumbent(monitoring: Monitoring) -> Iterator[str]:
    incumbent, least = monitoring.model.incumbent, monitoring.settings.thresholds.outcome_share
    for period in reversed(monitoring.periods):
        pair = period.incumbent.accuracy if period.incumbent else None
        if incumbent and pair and pair.low <= pair.high and period.outcome_share >= least:
            is_quantity = incumbent.kind == "quantity"
            name, show, gap = ("RMSE", number, number) if is_quantity else ("AUC", fixed, change)
            yield (
                f"In {period.name} the model's {name} is {show(pair.first)} and that of the "
                f"incumbent {quoted(incumbent.name)} {show(pair.second)} (95% interval of the "
                f"difference: {gap(pair.low)} to {gap(pair.high)})."
            )
            return


def _groups(monitoring: Monitoring) -> Iterator[str]:
    for name, (period, *_) in latest_groups(monitoring).items():
        others = [one for one in period.fairness[name] if one.is_sizeable and not one.is_reference]
        if others:
            lowest = min(others, key=lambda one: one.passed_share)
            yield (
                f"In {period.name} the lowest impact ratio by {quoted(name)} is "
                f"{fixed(lowest.impact_ratio, 2)}, for {quoted(lowest.group)} (95% interval: "
                f"{fixed(lowest.impact_ratio_low, 2)} to {fixed(lowest.impact_ratio_high, 2)})."
            )
