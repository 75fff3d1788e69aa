"""The monitoring page's charts."""

import math
from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from bmaforest.monitoring.labels import SCORED_ROWS, score_names, share_text
from bmaforest.monitoring.performance import Performance, baseline_performance
from bmaforest.monitoring.periods import Monitoring, Period
from bmaforest.monitoring.points import MeanPoints
from bmaforest.monitoring.tracks import Track
from bmaforest.reporting.pages.charts import Axis, Bar, Series, bar_chart, line_chart
from bmaforest.reporting.pages.formats import fixed, signed

MOST_LINES = 5
MOST_BARS = 16


def trend_charts(monitoring: Monitoring, scores: list[Track], inputs: list[Track]) -> list[Markup]:
    charts = []
    if moving := [track for track in inputs if track.movement]:
        charts.append(_psi_trend(monitoring, "PSI of the inputs that moved", moving))
    elif inputs:
        title = "PSI of the inputs" + (" of most concern" if len(inputs) > MOST_LINES else "")
        charts.append(_psi_trend(monitoring, title, inputs))
    charts.append(_psi_trend(monitoring, "PSI of the score", scores))
    if any(period.performance.event for period in monitoring.periods):
        charts += [_accuracy_trend(monitoring), _calibration_trend(monitoring)]
    return charts


def movement_chart(track: Track, names: list[str]) -> Markup:
    """Which bins gained and which lost rows since training."""
    drift = track.drifts[track.shown_period]
    assert drift is not None
    bars = [
        Bar(
            track.labels[at],
            drift.shares[at] - track.shares[at],
            f"{share_text(track.shares[at])} → {share_text(drift.shares[at])}",
            colour=1 if drift.shares[at] < track.shares[at] else 0,
        )
        for at in track.main_bins(MOST_BARS)
    ]
    change = Axis(f"Change in share, training to {names[track.shown_period]}", style="percent")
    return bar_chart(f"{track.name}: PSI {drift.psi:.3f}", change, bars)


def points_charts(monitoring: Monitoring) -> list[Markup]:
    """For a scorecard: the mean score by period, and what has moved it."""
    names = short_names([period.name for period in monitoring.periods])
    if (points := monitoring.periods[-1].points) is None:
        return []

    def moved(start: str, earlier: MeanPoints | None) -> Markup:
        shifts = list(points.since(earlier).items())[:MOST_BARS]
        bars = [Bar(one, by, signed(fixed(by, 1)), colour=int(by < 0)) for one, by in shifts]
        before = earlier.now if earlier else points.before
        title = f"Mean score: {fixed(before, 1)} → {fixed(points.now, 1)} points"
        return bar_chart(title, Axis(f"Points moved, {start} to {names[-1]}"), bars)

    means = [period.points.now if period.points else None for period in monitoring.periods]
    series = [_line("Mean score", means), _level(monitoring, "Training", points.before)]
    trend = line_chart("Mean score by period", _period_axis(monitoring), Axis("Points"), series)
    between = [moved(names[0], monitoring.periods[0].points)] if len(names) > 1 else []
    return [*between, moved("training", None), trend]


def group_charts(monitoring: Monitoring, column: str) -> list[Markup]:
    """Each sizeable group by period. Of many groups, those that are favoured least."""
    by_period = [
        {
            one.group: one
            for one in period.fairness.get(column, [])
            if one.is_sizeable and one.impact_ratio >= 0
        }
        for period in monitoring.periods
    ]
    latest = {group: one.favourable_share for groups in by_period for group, one in groups.items()}

    def chart(figure: str, axis: Axis) -> Markup:
        lines = [
            _line(group, [getattr(groups.get(group), figure, None) for groups in by_period])
            for group in sorted(latest, key=latest.__getitem__)[:MOST_LINES]
        ]
        title = f"{column}: {axis.label.lower()} by period"
        return line_chart(title, _period_axis(monitoring), axis, lines)

    figures = {
        "favourable_share": Axis("Share favoured", low=0, style="percent"),
        "impact_ratio": Axis("Impact ratio", low=0),
    }
    return [chart(*figure) for figure in figures.items()] if latest else []


def incumbent_charts(monitoring: Monitoring) -> list[Markup]:
    """The two scores' accuracy on the same rows, and their stability."""
    incumbent, periods = monitoring.model.incumbent, monitoring.periods
    followed = [period.incumbent for period in periods]
    if incumbent is None or not any(followed):
        return []
    charts, pairs = [], [one.accuracy if one else None for one in followed]
    if any(pairs):
        name = "RMSE" if incumbent.kind == "quantity" else "AUC"
        series = [
            _line("This model", [pair.first if pair else None for pair in pairs]),
            _line(incumbent.name, [pair.second if pair else None for pair in pairs]),
        ]
        title = f"{name} on the rows that have both scores"
        charts.append(line_chart(title, _period_axis(monitoring), Axis(name), series))
    lines = [
        _line("This model", [period.score_psi for period in periods]),
        _line(incumbent.name, [one.psi if one else None for one in followed]),
    ]
    return [*charts, _psi_chart(monitoring, "PSI of both scores", lines)]


def calibration_chart(monitoring: Monitoring, period: Period) -> Markup:
    bands, frozen = period.performance.bands, monitoring.baseline.scores[-1]
    predicted = [band.predicted for band in bands]
    series = [
        Series(
            period.name,
            predicted,
            [band.observed for band in bands],
            "line-dots",
            low=[band.low for band in bands],
            high=[band.high for band in bands],
        )
    ]
    if frozen.results:
        # An empty range has means of 0. So may a full one, but then it lies on the guide.
        held = np.any([frozen.results.band_predicted, frozen.results.band_observed], axis=0)
        before = np.array(frozen.results.band_predicted)[held]
        observed = np.array(frozen.results.band_observed)[held]
        series.append(
            Series(SCORED_ROWS[monitoring.baseline.scored_on], before, observed, "line-dots")
        )
        predicted = [*predicted, *before]
    ends = [min(predicted), max(predicted)]
    series.append(Series("Perfect", ends, ends, "guide"))
    name = score_names(monitoring.model.schema.target)[-1]
    axes = _outcome_axis(monitoring, "Predicted"), _outcome_axis(monitoring, "Observed")
    return line_chart(f"Calibration of {name}", *axes, series)


def _psi_trend(monitoring: Monitoring, title: str, tracks: list[Track]) -> Markup:
    lines = [_line(track.name, track.psi.tolist()) for track in tracks[:MOST_LINES]]
    return _psi_chart(monitoring, title, lines)


def _psi_chart(monitoring: Monitoring, title: str, lines: list[Series]) -> Markup:
    warning, breach = monitoring.settings.thresholds.of("psi")
    limits = [
        _level(monitoring, f"Limits {warning:g} and {breach:g}", warning),
        _level(monitoring, "", breach),
    ]
    return line_chart(title, _period_axis(monitoring), Axis("PSI", low=0), [*lines, *limits])


def _accuracy_trend(monitoring: Monitoring) -> Markup:
    has_classes = bool(monitoring.model.schema.target.classes)

    def accuracy(performance: Performance) -> float | None:
        return performance.auc if has_classes else performance.rmse

    name = "AUC" if has_classes else "RMSE"
    series = [_line(name, [accuracy(period.performance) for period in monitoring.periods])]
    reach = None
    if (before := accuracy(baseline_performance(monitoring.baseline))) is not None:
        series.append(_level(monitoring, SCORED_ROWS[monitoring.baseline.scored_on], before))
        # The axis reaches the breach, so that a trifling change does not fill the chart.
        limits = monitoring.settings.thresholds
        reach = before - limits.auc_breach if has_classes else before * (1 + limits.rmse_breach)
    return line_chart(f"{name} by period", _period_axis(monitoring), Axis(name, reach), series)


def _calibration_trend(monitoring: Monitoring) -> Markup:
    target = monitoring.model.schema.target
    results = [period.performance.event for period in monitoring.periods]
    series = [
        _line("Observed", [one.observed if one else None for one in results]),
        _line("Predicted", [one.predicted if one else None for one in results]),
    ]
    title = f"Rate of {target.name} = {target.classes[-1]}" if target.classes else None
    return line_chart(
        title or f"Mean of {target.name}",
        _period_axis(monitoring),
        _outcome_axis(monitoring, ""),
        series,
    )


def _line(name: str, values: Sequence[float | None]) -> Series:
    heights = [math.nan if value is None else value for value in values]
    return Series(name, np.arange(len(values)), heights, "line-dots")


def _level(monitoring: Monitoring, name: str, height: float) -> Series:
    return Series(name, [-0.5, len(monitoring.periods) - 0.5], [height, height], "guide")


def _period_axis(monitoring: Monitoring) -> Axis:
    return Axis(names=short_names([period.name for period in monitoring.periods]))


def short_names(names: list[str]) -> list[str]:
    """Long names without the words that start them all: "loans_eu_2024-01" is "2024-01"."""
    while len(names) > 1 and max(map(len, names)) > 8:
        heads, tails = zip(*(_first_word(name) for name in names), strict=True)
        if len(set(heads)) > 1 or not all(tails) or heads[0][0].isdigit():
            break
        names = list(tails)
    return names


def _first_word(name: str) -> tuple[str, str]:
    end = next((at for at, letter in enumerate(name) if letter in "_- /"), len(name))
    return name[: end + 1], name[end + 1 :]


def _outcome_axis(monitoring: Monitoring, label: str) -> Axis:
    return (
        Axis(label, low=0, style="percent")
        if monitoring.model.schema.target.classes
        else Axis(label)
    )
