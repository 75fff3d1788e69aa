"""The periods' main figures, as series for a tracking server and as a short table."""

from collections.abc import Mapping

from bmaforest.monitoring.alarms import STATUSES
from bmaforest.monitoring.periods import Monitoring, Period
from bmaforest.monitoring.policy import ACTIONS
from bmaforest.monitoring.summary import summarise
from bmaforest.monitoring.tracks import input_tracks
from bmaforest.reporting.pages.formats import count, fixed, number, percent
from bmaforest.statistics.group_rates import lowest_ratio

MOST_SERIES = 30
_FIGURES = (
    *("rows", "score_psi", "outcome_share", "auc", "rmse"),
    *("observed", "predicted", "calibration_shift"),
)


def input_series(monitoring: Monitoring) -> dict[str, list[float | None]]:
    """The PSI of the inputs of most concern, by name."""
    return {track.name: track.psi.tolist() for track in input_tracks(monitoring)[:MOST_SERIES]}


def figure_series(monitoring: Monitoring) -> Mapping[str, list[float | None]]:
    """One value a period, or None. Status is 0 for ok, 1 for a warning and 2 for a breach."""
    periods = summarise(monitoring)["periods"]
    return {
        **{name: [period[name] for period in periods] for name in _FIGURES},
        "flagged_share": [period.flagged_share for period in monitoring.periods],
        "mean_points": [
            period.points.now if period.points else None for period in monitoring.periods
        ],
        **{
            f"incumbent_{name}": [period.get("incumbent", {}).get(name) for period in periods]
            for name in ("psi", "auc", "rmse", "difference")
        },
        **{
            f"{action}_share": [
                period.actions[at].share if period.actions else None
                for period in monitoring.periods
            ]
            for at, action in enumerate(ACTIONS)
        },
        "jeffreys_p": [period.get("jeffreys_p") for period in periods],
        "lowest_impact_ratio": list(map(_lowest_impact_ratio, monitoring.periods)),
        "status": [STATUSES.index(period["status"]) for period in periods],
        "alarms": [len(period["reasons"]) for period in periods],
        "largest_input_psi": [max(period["psi"].values(), default=None) for period in periods],
    }


def _lowest_impact_ratio(period: Period) -> float | None:
    lowest = filter(None, map(lowest_ratio, period.fairness.values()))
    return min((one.impact_ratio for one in lowest), default=None)


def period_table(monitoring: Monitoring) -> tuple[list[str], list[list[str]]]:
    """A header, and a row of text for each period."""
    has_classes = bool(monitoring.model.schema.target.classes)
    header = ["Period", "Status", "Rows", "Score PSI", "Largest input PSI"]
    header += ["AUC" if has_classes else "RMSE", "Observed", "Predicted"]
    return header, [_row(period, has_classes) for period in monitoring.periods]


def _row(period: Period, has_classes: bool) -> list[str]:
    largest = max(period.inputs, key=lambda name: period.inputs[name].psi, default=None)
    performance, event = period.performance, period.performance.event
    means = (event.observed, event.predicted) if event else (None, None)
    return [
        period.name,
        period.status,
        count(period.rows),
        fixed(period.score_psi),
        fixed(None) if largest is None else f"{largest:.24} {fixed(period.inputs[largest].psi)}",
        fixed(performance.auc) if has_classes else number(performance.rmse),
        *(percent(mean) if has_classes else number(mean) for mean in means),
    ]
