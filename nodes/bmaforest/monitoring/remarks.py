"""The latest word on what sets no status: movement, policy, the incumbent, protected groups."""

from collections.abc import Iterator

from bmaforest.monitoring.labels import points_text
from bmaforest.monitoring.periods import Monitoring, Period
from bmaforest.monitoring.points import MeanPoints
from bmaforest.phrases import listed
from bmaforest.reporting.pages.formats import change, fixed, number, percent, signed
from bmaforest.statistics.group_rates import lowest_ratio
from bmaforest.tables.names import quoted

_NAMED_MOVERS = 3


def what_moved(monitoring: Monitoring) -> list[str]:
    """From the first period to the latest, and in the last step. What never changes is left out."""
    *earlier, latest = monitoring.periods
    if not earlier:
        return []
    if latest.points:
        return [
            f"From {start.name} to {latest.name} {_points_moved(latest.points, start.points)}."
            for start in dict.fromkeys([earlier[0], earlier[-1]])
        ]
    moved = sorted(((psi, name) for name, psi in monitoring.movements.items() if psi), reverse=True)
    named = listed([f"{name} (PSI {psi:.3f})" for psi, name in moved], _NAMED_MOVERS)
    return [f"Moved since {earlier[0].name}: {named}."] if moved else []


def remarks(monitoring: Monitoring) -> list[str]:
    points = monitoring.periods[-1].points
    since_training = [f"Since training {_points_moved(points, None)}."] if points else []
    return [*since_training, *_policy(monitoring), *_incumbent(monitoring), *_groups(monitoring)]


def latest_groups(monitoring: Monitoring) -> dict[str, list[Period]]:
    """By protected column, its latest period, and the latest whose outcomes are known."""
    found = {}
    for name in (one.column.name for one in monitoring.model.protected):
        periods = [period for period in reversed(monitoring.periods) if name in period.fairness]
        known = [period for period in periods if period.are_results_judged]
        if periods:
            found[name] = list(dict.fromkeys([periods[0], *known[:1]]))
    return found


def _points_moved(now: MeanPoints, earlier: MeanPoints | None) -> str:
    moved = now.since(earlier)
    largest = [
        f"{name} ({signed(fixed(points, 1))})" for name, points in moved.items() if round(points, 1)
    ][:_NAMED_MOVERS]
    through = f", most through {listed(largest)}" if largest else ""
    return f"the mean score moved by {points_text(sum(moved.values()))}{through}"


def _policy(monitoring: Monitoring) -> Iterator[str]:
    latest, matured = monitoring.periods[-1], monitoring.matured
    if latest.actions:
        shares = listed([f"{one.name} {percent(one.share)}" for one in latest.actions])
        yield f"Actions in {latest.name}: {shares}."
    if matured and matured.grades and (names := matured.grades.understated):
        which = f"{'grade' if len(names) == 1 else 'grades'} {listed(names)}"
        yield f"In {matured.name} the Jeffreys test finds the predicted rate too low in {which}."
    for moves in monitoring.moves[:1]:
        found = moves.migration
        yield (
            f"From {moves.before} to {moves.after}, {percent(found.to_riskier)} of {moves.ids:,} "
            f"accounts moved to a grade of higher probability, and {percent(found.to_safer)} to a "
            "lower one."
        )


def _incumbent(monitoring: Monitoring) -> Iterator[str]:
    incumbent = monitoring.model.incumbent
    for period in reversed(monitoring.periods):
        pair = period.incumbent.accuracy if period.incumbent else None
        if incumbent and pair and pair.low <= pair.high:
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
        if lowest := lowest_ratio(period.fairness[name]):
            small = [quoted(one.group) for one in period.fairness[name] if not one.is_sizeable]
            apart = f" Too small to be counted: {listed(small, 5)}." if small else ""
            yield (
                f"In {period.name} the lowest impact ratio by {quoted(name)} is "
                f"{fixed(lowest.impact_ratio, 2)}, for {quoted(lowest.group)} (95% interval: "
                f"{fixed(lowest.impact_ratio_low, 2)} to {fixed(lowest.impact_ratio_high, 2)})."
                f"{apart}"
            )
