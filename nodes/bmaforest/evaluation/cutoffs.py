"""What follows from acting on the scores: by cut-off, and by predicted class."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from bmaforest.arrays import Floats, Integers
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.evaluation.profit import Decided
from bmaforest.model.card import Card, Scaling
from bmaforest.settings.report import Profit
from bmaforest.statistics.ranking import Ranking

_DEPTHS = (0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# A rate among fewer rows than this is left out of the charts.
FEWEST_ROWS = 30
_CURVE_POINTS = 150


@dataclass(frozen=True)
class Cutoff:
    """Rows that score `cutoff` or more are flagged. All are shares but `profit`, which is per row.

    missed_rate: the event rate among rows that are not flagged; in lending, among those accepted.
    """

    cutoff: float
    flagged: float
    sensitivity: float
    specificity: float
    precision: float
    missed_rate: float
    misclassification: float
    profit: float


@dataclass(frozen=True)
class ClassResult:
    """One class against the rest. predicted_as: the weight of its rows put in each class."""

    name: str
    rows: float
    roc_index: float
    sensitivity: float
    precision: float
    predicted_as: tuple[float, ...]


@dataclass(frozen=True)
class CutoffLine:
    """points: a card's lowest passing score."""

    rates: Cutoff
    passed_rows: float
    flagged_rows: float
    points: int | None


@dataclass(frozen=True, eq=False)
class CutoffResults:
    """marked: the line of the model's own cut-off, or else of the break-even point or one half.
    curve: at many cut-offs, from the lowest probability up.
    approval: shares of the rows that get the favourable decision, and the event rate among them.
    """

    lines: list[CutoffLine]
    marked: CutoffLine | None
    is_priced: bool
    curve: list[CutoffLine]
    approval: tuple[Floats, Floats]
    classes: list[ClassResult]


def cutoff_results(
    card: Card | None, judged: HeldOut, decided: Decided | None, profit: Profit
) -> CutoffResults | None:
    """None for an interval target. `profit` prices the cut-offs of a model that has none."""
    target = judged.data.schema.target
    if not (names := target.classes):
        return None
    outcome, weight, score = judged.outcome, judged.weight, judged.predicted[:, -1]
    cases = judged.data.weighing.cases
    earnings = decided.realised if decided else None
    if card is not None:
        # An imported card's probability need not follow exactly from its points.
        totals = judged.points(card)
        score = expit(card.scaling.log_odds(totals))
    risk = -score if target.event_is == "wanted" else score

    def line(cutoff: float) -> CutoffLine:
        rates, flagged = at_cutoff(outcome, score, weight, cutoff, profit), score >= cutoff
        if earnings is not None:
            rates = replace(rates, profit=np.average(earnings.under(flagged), weights=weight))
        points = None if card is None else card.scaling.passing_points(cutoff)
        return CutoffLine(rates, float(cases @ ~flagged), float(cases @ flagged), points)

    marked = decided.cutoff if decided else profit.break_even or 0.5
    # Rules that accept whatever they leave have a cut-off at which no score parts.
    marked = None if marked in (0, 1) else marked
    if card is None:
        tabled = {rates.cutoff for rates in cutoff_table(outcome, score, weight, profit)}
        spread = np.quantile(score, np.linspace(0, 1, _CURVE_POINTS // 3))
        curve = np.union1d(np.linspace(0, score.max(), _CURVE_POINTS), spread)
    else:
        tabled, curve = _between_totals(card.scaling, totals, weight, marked)
    lines = [line(cutoff) for cutoff in sorted(tabled.union(filter(None, [marked])), reverse=True)]
    return CutoffResults(
        lines,
        next((one for one in lines if one.rates.cutoff == marked), None),
        earnings is not None or profit.break_even is not None,
        [line(cutoff) for cutoff in curve],
        approval_curve(outcome, risk, weight, cases.sum()),
        class_results(names, judged.data.y, judged.predicted, weight),
    )


def _between_totals(
    scaling: Scaling, points: Integers, weight: Floats, marked: float | None
) -> tuple[set[float], Floats]:
    """A card's cut-offs for the table and the curve: probabilities midway between whole scores."""
    depths = 1 - np.array(_DEPTHS) if scaling.favours_event else _DEPTHS
    tabled = np.quantile(points, depths, weights=weight, method="inverted_cdf") + 1
    if marked is not None:
        tabled = tabled[tabled != scaling.passing_points(marked)]
    curve = np.unique(np.linspace(points.min(), points.max() + 1, _CURVE_POINTS).round())
    return set(map(scaling.cutoff, tabled)), np.sort([scaling.cutoff(total) for total in curve])


def approval_curve(
    outcome: Floats, score: Floats, weight: Floats, rows: float
) -> tuple[Floats, Floats]:
    """The lowest scores pass first. Of rows with one score, a share passes at their common rate."""
    shares = np.linspace(min(max(FEWEST_ROWS / rows, 0.01), 0.5), 1, _CURVE_POINTS)
    events = Ranking.of(outcome == 1, -score, weight).captured(shares)[:, 0]
    return shares, events * np.average(outcome, weights=weight) / shares


def cutoff_table(outcome: Floats, score: Floats, weight: Floats, profit: Profit) -> list[Cutoff]:
    """At one half, at the break-even point, and at round values spread over the scores."""
    spread = np.quantile(score, 1 - np.array(_DEPTHS), weights=weight, method="inverted_cdf")
    always = {0.5, profit.break_even or 0.5}
    cutoffs = {_rounded_down(value) for value in spread} | always
    table: dict[float, Cutoff] = {}
    # Of cut-offs that flag the same rows, one is enough.
    for cutoff in sorted(cutoffs, reverse=True):
        row = at_cutoff(outcome, score, weight, cutoff, profit)
        if cutoff in always or row.flagged not in [kept.flagged for kept in table.values()]:
            table[cutoff] = row
    return list(table.values())


def at_cutoff(
    outcome: Floats, score: Floats, weight: Floats, cutoff: float, profit: Profit
) -> Cutoff:
    cell = 2 * (score >= cutoff) + outcome.astype(np.intp)
    passed, missed, false_alarms, caught = (np.bincount(cell, weight, 4) / weight.sum()).tolist()
    return Cutoff(
        cutoff,
        flagged=caught + false_alarms,
        sensitivity=_share(caught, caught + missed),
        specificity=_share(passed, passed + false_alarms),
        precision=_share(caught, caught + false_alarms),
        missed_rate=_share(missed, missed + passed),
        misclassification=missed + false_alarms,
        profit=caught * profit.true_positive
        + false_alarms * profit.false_positive
        + passed * profit.true_negative
        + missed * profit.false_negative,
    )


def class_results(
    names: tuple[str, ...], y: Floats, predicted: Floats, weight: Floats
) -> list[ClassResult]:
    """Each row is put in its most probable class."""
    cell = len(names) * y.astype(np.intp) + predicted.argmax(axis=1)
    confusion = np.bincount(cell, weight, len(names) ** 2).reshape(len(names), -1)
    return [
        ClassResult(
            name,
            rows=float(confusion[level].sum()),
            roc_index=float(Ranking.of(y == level, predicted[:, level], weight).roc_index()[0]),
            sensitivity=_share(confusion[level, level], confusion[level].sum()),
            precision=_share(confusion[level, level], confusion[:, level].sum()),
            predicted_as=tuple(confusion[level].tolist()),
        )
        for level, name in enumerate(names)
    ]


def _rounded_down(score: float) -> float:
    """To two significant digits, so that the rows with this score are still flagged."""
    if score < 1e-6:
        return 0.0
    places = 1 - int(np.floor(np.log10(score)))
    return round(float(np.floor(score * 10**places)) / 10**places, places)


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole > 0 else np.nan
