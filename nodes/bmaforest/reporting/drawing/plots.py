"""Charts of how predictions fare on the held-out rows, and of what drives them."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup

from bmaforest.arrays import Floats
from bmaforest.evaluation.challengers import Challengers
from bmaforest.evaluation.comparison import Comparison
from bmaforest.evaluation.cutoffs import FEWEST_ROWS, CutoffLine, CutoffResults
from bmaforest.evaluation.fairness import Fairness
from bmaforest.evaluation.grades import GradeResults
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.evaluation.measures import Measure
from bmaforest.model.card import Card
from bmaforest.phrases import counted
from bmaforest.reporting.pages.charts import Axis, Bar, Series, bar_chart, line_chart
from bmaforest.reporting.pages.formats import fixed, measured
from bmaforest.statistics.calibration import Band
from bmaforest.statistics.ranking import Ranking
from bmaforest.tables.schema import Target

ROC_AXES = (Axis("1 − specificity", 0, 1), Axis("Sensitivity", 0, 1))
_CURVE_POINTS = 200
_SCATTERED_ROWS = 600


def chance_line() -> Series:
    return Series("", [0, 1], [0, 1], "guide")


def headline_chart(comparison: Comparison, measure: Measure) -> Markup:
    colours = {"saved": 0, "weighting": 5, "challenger": 7}
    bars = []
    for entrant in comparison.entrants:
        found, colour = entrant.figures[measure.key], colours[entrant.kind]
        text = measured(found.value, measure)
        bars.append(Bar(entrant.label, found.value, text, found.low, found.high, colour))
    better = "higher" if measure.higher_is_better else "lower"
    title = f"{measure.label} with its 95% interval; {better} is better"
    return bar_chart(title, Axis(), bars, dots=True)


def comparison_charts(
    judged: HeldOut, comparison: Comparison, challengers: Challengers, unweighted: str | None
) -> list[Markup]:
    """Every weighting is in the tables. Their curves would lie on top of one another."""
    predictions = {**judged.predictions, **challengers.predictions}
    drawn = {
        entrant.label: predictions[entrant.name]
        for entrant in comparison.entrants
        if entrant.kind != "weighting" or entrant.name == unweighted
    }
    return list(performance_charts(judged, drawn).values())


def performance_charts(judged: HeldOut, predictions: Mapping[str, Floats]) -> dict[str, Markup]:
    """By their files' names: ROC and lift, or their counterparts for an interval target."""
    target, rows = judged.data.schema.target, f"{judged.kind} rows"
    if not target.classes:
        return {
            "predicted_and_actual": _scatter(judged),
            "lift": _mean_by_depth(judged, predictions),
        }
    depths = np.linspace(0.05, 1, 39)
    rocs, lifts = [], []
    for name, predicted in predictions.items():
        ranking = Ranking.of(judged.outcome == 1, predicted[:, -1], judged.weight)
        rocs.append(Series(name, *_thinned(*(rates[:, 0] for rates in ranking.roc()))))
        lifts.append(Series(name, depths, ranking.captured(depths)[:, 0] / depths))
    event = f" of {target.classes[-1]}" if target.task == "multiclass" else ""
    depth = Axis("Depth: share of rows, most likely first", 0, 1, "percent")
    return {
        "roc": line_chart(f"ROC curve{event}, {rows}", *ROC_AXES, [*rocs, chance_line()]),
        "lift": line_chart(f"Cumulative lift{event}, {rows}", depth, Axis("Lift", 1), lifts),
    }


def _thinned(false: Floats, true: Floats) -> tuple[Floats, Floats]:
    """The points on either side of even steps along the curve, so that its corners stay."""
    after = np.searchsorted(false + true, np.linspace(0, 2, _CURVE_POINTS))
    kept = np.unique(np.clip([after - 1, after], 0, len(false) - 1))
    return false[kept], true[kept]


def _scatter(judged: HeldOut) -> Markup:
    every = -(-len(judged.data) // _SCATTERED_ROWS)
    predicted, actual = judged.predicted[::every, 0], judged.data.y[::every]
    ends, name = [predicted.min(), predicted.max()], judged.data.schema.target.name
    return line_chart(
        f"Actual against predicted, {counted(len(actual), f'{judged.kind} row')}",
        Axis(f"Predicted {name}"),
        Axis(f"Actual {name}"),
        [Series("", predicted, actual, "dots"), Series("Exactly right", ends, ends, "guide")],
    )


def _mean_by_depth(judged: HeldOut, predictions: Mapping[str, Floats]) -> Markup:
    depths, series = np.linspace(0.05, 1, 39), []
    for name, predicted in predictions.items():
        place = np.unique(-predicted[:, 0], return_inverse=True)[1]
        rows, totals = (
            np.append(0, np.cumsum(np.bincount(place, judged.weight * factor)))
            / judged.weight.sum()
            for factor in (1.0, judged.data.y)
        )
        series.append(Series(name, depths, np.interp(depths, rows, totals) / depths))
    return line_chart(
        f"Cumulative mean of the target, {judged.kind} rows",
        Axis("Depth: share of rows, highest predictions first", 0, 1, "percent"),
        Axis(f"Mean {judged.data.schema.target.name}"),
        series,
    )


def calibration_charts(bands: Sequence[Band], judged: HeldOut, card: Card | None) -> list[Markup]:
    target = judged.data.schema.target
    predicted, observed, low, high = np.array(
        [(band.predicted, band.observed, band.low, band.high) for band in bands]
    ).T
    ends = [0 if target.classes else predicted.min(), predicted.max()]
    reliability = line_chart(
        "Observed against predicted, by score band",
        _outcome_axis("Predicted", target),
        _outcome_axis("Observed", target),
        [
            Series("Band, with its 95% interval", predicted, observed, "dots", low, high),
            Series("Exactly right", ends, ends, "guide"),
        ],
    )
    return [reliability, _score_spread(judged, card) if target.classes else _error_spread(judged)]


def _outcome_axis(which: str, target: Target) -> Axis:
    if target.classes:
        return Axis(f"{which} event rate", low=0, style="percent")
    return Axis(f"{which} mean")


def _score_spread(judged: HeldOut, card: Card | None) -> Markup:
    score, series = judged.predicted[:, -1], []
    across, edges = Axis("Event probability", style="percent"), np.linspace(0, score.max() or 1, 21)
    if card is not None:
        score = judged.points(card).astype(np.float64)
        step = np.ptp(score) // 20 + 1
        across, edges = Axis("Points"), score.min() - 0.5 + step * np.arange(21)
    for name, side in (("Non-events", 1 - judged.outcome), ("Events", judged.outcome)):
        weights = np.histogram(score, edges, weights=judged.weight * side)[0]
        shares = np.repeat(weights / (weights.sum() or 1), 2)
        series.append(Series(name, np.repeat(edges, 2)[1:-1], shares))
    return line_chart("Where the scores lie", across, Axis("Share", 0, style="percent"), series)


def _error_spread(judged: HeldOut) -> Markup:
    errors = judged.data.y - judged.predicted[:, 0]
    errors = np.clip(errors, *np.quantile(errors, [0.005, 0.995]))
    weights, edges = np.histogram(errors, 25, weights=judged.weight / judged.weight.sum())
    bars = Series("", (edges[1:] + edges[:-1]) / 2, weights, "bars")
    across = Axis("Actual − predicted; the end bars hold the tails", edges[0], edges[-1])
    return line_chart("Spread of the errors", across, Axis("Share", 0, style="percent"), [bars])


def cutoff_charts(found: CutoffResults, target: Target) -> list[Markup]:
    def position(line: CutoffLine) -> float:
        return line.rates.cutoff if line.points is None else line.points

    curve, cutoffs = found.curve, [position(line) for line in found.curve]
    across = Axis("Cut-off", 0) if curve[0].points is None else Axis("Cut-off in points")
    precision = [
        line.rates.precision if line.flagged_rows >= FEWEST_ROWS else np.nan for line in curve
    ]
    rates = [
        Series("Sensitivity", cutoffs, [line.rates.sensitivity for line in curve]),
        Series("Specificity", cutoffs, [line.rates.specificity for line in curve]),
        Series("Precision", cutoffs, precision),
    ]
    tabled = [line.rates for line in found.lines if line.passed_rows >= FEWEST_ROWS]
    side, dots = "passed", ([1 - one.flagged for one in tabled], [o.missed_rate for o in tabled])
    if target.event_is == "wanted":
        tabled = [line.rates for line in found.lines if line.flagged_rows >= FEWEST_ROWS]
        side, dots = "flagged", ([one.flagged for one in tabled], [o.precision for o in tabled])
    charts = [
        line_chart(
            f"Event rate among the rows {side}",
            Axis(f"Share of rows {side}", 0, 1, "percent"),
            Axis("Event rate", 0, style="percent"),
            [Series("The table's cut-offs", *dots, "dots"), Series("", *found.approval, colour=0)],
        ),
        line_chart("Rates by cut-off", across, Axis("Rate", 0, 1, "percent"), rates),
    ]
    if found.is_priced:
        earned = [line.rates.profit for line in curve]
        curves = [Series("", cutoffs, earned)]
        if found.marked:
            ends = [position(found.marked)] * 2, [min(earned), max(earned)]
            curves.append(Series("The marked cut-off", *ends, "guide"))
        charts.append(line_chart("Profit by cut-off", across, Axis("Profit per row"), curves))
    return charts


def grade_charts(found: GradeResults) -> list[Markup]:
    grades, places = found.grades, np.arange(len(found.grades))
    names = Axis(names=[one.grade for one in grades])
    observed, low, high, predicted, shares = np.array(
        [(one.observed, one.low, one.high, one.predicted, one.share) for one in grades]
    ).T
    rates = [Series("Observed, with its 95% interval", places, observed, "dots", low, high)]
    if np.isfinite(predicted).any():
        rates.append(Series("Predicted", places, predicted, "line"))
    sizes = [Series("", places, shares, "bars")]
    return [
        line_chart("Event rate by grade", names, Axis("Event rate", 0, style="percent"), rates),
        line_chart("Rows by grade", names, Axis("Share", 0, style="percent"), sizes),
    ]


def impact_chart(found: Fairness) -> Markup | None:
    """None unless there is a ratio to draw, beside the reference's own."""
    rated = [one for one in found.groups if not np.isnan(one.impact_ratio)]
    if len(rated) < 2:
        return None
    bars = [
        Bar(
            one.group,
            one.impact_ratio,
            "reference" if one.is_reference else fixed(one.impact_ratio, 2),
            one.impact_ratio_low,
            one.impact_ratio_high,
        )
        for one in rated
    ]
    title = f"Impact ratio by {found.column}, with its 95% interval"
    return bar_chart(title, Axis(), bars, dots=True)
