"""The event rate by vintage, and whether the latest have had time to show their outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.names import listed
from bmaforest.tables.periods import Times, months

MOST_VINTAGES = 24
# The latest rate must be below this share of the earlier one, by this many standard errors.
_FALL, _BEYOND_CHANCE = 0.7, 3.5
# The fall is dated from a vintage that is itself below this share.
_BEGUN = 0.8
# Or this much more of the latest rows must lack an outcome.
_MORE_UNKNOWN = 0.2
_ENOUGH_ROWS = 30
_AGES_WITH_TIME, _SAMPLE_ROWS = 0.3, 10_000


@dataclass(frozen=True)
class Vintage:
    """rows, unknown: those with an outcome and those without. test_rows: of the former.

    rate: of the event, by weight and before any prior; or the mean of a quantity. NaN without rows.
    """

    name: str
    rows: float
    unknown: float
    test_rows: float
    rate: float


def vintages_of(times: Times, rows: Dataset, kept: Flags, tests: Flags) -> tuple[Vintage, ...]:
    """`rows` are all of the table's, and `kept` those that are modelled."""
    # Rows that are later than any outcome are not modelled, and bias nothing.
    unknown = np.isnan(rows.y) & (rows.weight > 0) & (times.values <= times.values[kept].max())
    vintage, names = _cut(times, kept | unknown)
    cases = rows.weighing.cases
    classes = rows.schema.target.classes
    outcome = np.nan_to_num(rows.y == len(classes) - 1 if classes else rows.y)

    def total(values: Floats, among: Flags) -> Floats:
        return np.bincount(vintage[among], values[among], len(names)).astype(np.float64)

    weight = total(rows.weight, kept)
    rate = total(rows.weight * outcome, kept) / np.where(weight > 0, weight, np.nan)
    figures = np.column_stack(
        [total(cases, kept), total(cases, unknown), total(cases, tests), rate]
    )
    return tuple(Vintage(name, *own) for name, own in zip(names, figures.tolist(), strict=True))


def immaturity(vintages: Sequence[Vintage], data: Dataset) -> str | None:
    """A warning, if the latest vintages have far fewer events or far fewer known outcomes."""
    rows, unknown, rate = (
        np.array([getattr(it, part) for it in vintages]) for part in ("rows", "unknown", "rate")
    )
    for first in range(len(vintages) // 2, len(vintages)):
        sign = _fewer_outcomes(rows, unknown, first)
        if data.schema.target.task == "binary":
            sign = _fewer_events(rows, np.nan_to_num(rate), first) or sign
        if sign:
            return (
                f"The latest vintages look immature: from {vintages[first].name} on, {sign}. If "
                "outcomes take time to show, give every row the same time to show one, or leave "
                f"the latest out.{_inputs_that_age(data)}"
            )
    return None


def _fewer_events(rows: Floats, rate: Floats, first: int) -> str | None:
    late, early = rows[first:].sum(), rows[:first].sum()
    if min(late, early) < _ENOUGH_ROWS:
        return None
    now, then = rows[first:] @ rate[first:] / late, rows[:first] @ rate[:first] / early
    # What takes time to show is the rarer outcome, whichever was called the event.
    rare_now, rare_then, rare = (now, then, rate) if then <= 0.5 else (1 - now, 1 - then, 1 - rate)
    error = np.sqrt(rare_then * (1 - rare_then) * (1 / late + 1 / early))
    # A season that was as good before is no sign.
    usual = np.quantile(rare[:first], 0.1, weights=rows[:first], method="inverted_cdf")
    usual -= 2 * np.sqrt(rare_then * (1 - rare_then) * (1 / late + first / early))
    has_begun = rare[first] < _BEGUN * rare_then
    if has_begun and rare_now < min(_FALL * rare_then, rare_then - _BEYOND_CHANCE * error, usual):
        return f"the event rate is {now:.1%}, against {then:.1%} before"
    return None


def _fewer_outcomes(rows: Floats, unknown: Floats, first: int) -> str | None:
    late, early = (rows + unknown)[first:].sum(), (rows + unknown)[:first].sum()
    if min(late, early) < _ENOUGH_ROWS:
        return None
    now, then = unknown[first:].sum() / late, unknown[:first].sum() / early
    has_begun = unknown[first] > (then + _MORE_UNKNOWN / 2) * (rows + unknown)[first]
    if has_begun and now - then > max(
        _MORE_UNKNOWN, _BEYOND_CHANCE * np.sqrt(0.25 / late + 0.25 / early)
    ):
        return f"{now:.0%} of the rows have no outcome yet, against {then:.0%} before"
    return None


def _inputs_that_age(data: Dataset) -> str:
    """Such as the payments to date, which also tell the outcome."""
    assert data.time is not None
    sample = slice(None, None, 1 + len(data) // _SAMPLE_ROWS)
    numbers = {it.name: at for at, it in enumerate(data.schema.inputs) if not it.levels}
    ranks = pd.DataFrame(data.x[sample, list(numbers.values())], columns=list(numbers)).rank()
    with np.errstate(invalid="ignore", divide="ignore"):
        moves = ranks.corrwith(pd.Series(data.time[sample]).rank()).abs()
    if not (names := moves[moves > _AGES_WITH_TIME].sort_values(ascending=False).index.tolist()):
        return ""
    return (
        f" The values of {listed(names, 6)} move with the vintage: --drop any that is not known "
        "when the decision is made."
    )


def _cut(times: Times, rows: Flags) -> tuple[Integers, list[str]]:
    """Each row's vintage, and their names: the table's own periods, or else longer ones."""
    values = times.values[rows]
    starts, own = np.unique(values, return_inverse=True)
    vintage = np.zeros(len(rows), dtype=np.intp)
    if len(starts) > MOST_VINTAGES and times.are_dates and np.ptp(months(starts)) >= 3:
        for length in (1, 3, 12):
            starts, own = np.unique(months(values) // length * length, return_inverse=True)
            if len(starts) <= MOST_VINTAGES:
                vintage[rows] = own
                return vintage, [_calendar_name(start, length) for start in starts.tolist()]
    vintage[rows] = own // -(-len(starts) // MOST_VINTAGES)
    return vintage, [times.span(rows & (vintage == at)) for at in range(vintage.max() + 1)]


def _calendar_name(month: int, length: int) -> str:
    year, within = 1970 + month // 12, month % 12
    return {1: f"{year}-{within + 1:02}", 3: f"{year}Q{within // 3 + 1}", 12: str(year)}[length]
