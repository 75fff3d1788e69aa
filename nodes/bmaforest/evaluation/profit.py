"""What a model's decisions would have earned on held-out rows, beside having no model."""

from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Flags, Floats
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.model.contents import Contents
from bmaforest.model.decisions import Earnings, Payoffs
from bmaforest.scoring.amounts import amounts_of, read_amount
from bmaforest.statistics.paired import paired_interval
from bmaforest.tables.table import Table


@dataclass(frozen=True)
class Policy:
    """Profits are for each row. expected: what the model promised. low, high: a 95% interval."""

    name: str
    flagged_share: float
    expected: float
    realised: float
    low: float
    high: float


@dataclass(frozen=True)
class DecisionResults:
    """policies: the model's, then flagging everyone and no one; none without a profit.
    gain: the model's realised profit less that of the better of those two, with its interval.
    missing_amounts: rows whose realised profit rests on a typical amount.
    """

    rows: str
    cutoff: float | None
    flagged_share: float
    event_rate_if_flagged: float
    event_rate_if_passed: float
    policies: tuple[Policy, ...] = ()
    gain: tuple[float, float, float] | None = None
    missing_amounts: int = 0


@dataclass(frozen=True, eq=False)
class Decided:
    """A model's rule, applied to each row. The rest is for a model with a profit.

    expected, realised: what each row earns either way, by its probability and by its outcome.
    missing_amounts: how many rows' realised profit rests on a typical amount.
    """

    cutoff: float | None
    flagged: Flags
    expected: Earnings | None = None
    realised: Earnings | None = None
    missing_amounts: int = 0


def decide(model: Contents, rows: HeldOut) -> Decided | None:
    """None for a model that makes no decisions."""
    if (rule := model.decisions) is None:
        return None
    probability, known = rows.predicted[:, -1], amounts_of(model, rows.table, rows.data.x)
    flagged = rule.flagged(probability, known)
    if rule.profit is None:
        return Decided(rule.cutoff, flagged)
    actual = actual_amounts(model, rows.table)
    return Decided(
        rule.cutoff,
        flagged,
        rule.earnings(probability, known),
        rule.earnings(rows.outcome, actual),
        _missing_amounts(rule.profit, rows.outcome, actual),
    )


def decision_results(decided: Decided, judged: HeldOut) -> DecisionResults:
    flagged, expected, realised = decided.flagged, decided.expected, decided.realised
    outcome, weight = judged.outcome, judged.weight

    def mean(values: Floats | Flags, rows: Flags | slice = slice(None)) -> float:
        own = weight[rows]
        return float(np.average(values[rows], weights=own)) if len(own) else np.nan

    rates = mean(flagged), mean(outcome, flagged), mean(outcome, ~flagged)
    if expected is None or realised is None:
        return DecisionResults(judged.kind, decided.cutoff, *rates)
    everyone = np.ones(len(outcome), dtype=np.bool_)
    choices = {"model": flagged, "flag everyone": everyone, "flag no one": ~everyone}
    policies = tuple(
        Policy(
            name,
            mean(rows),
            mean(expected.under(rows)),
            *paired_interval(realised.under(rows), weight, judged.units),
        )
        for name, rows in choices.items()
    )
    rival = choices[max(policies[1:], key=lambda policy: policy.realised).name]
    gain = paired_interval(realised.under(flagged) - realised.under(rival), weight, judged.units)
    return DecisionResults(
        judged.kind, decided.cutoff, *rates, policies, gain, decided.missing_amounts
    )


def actual_amounts(model: Contents, table: Table) -> Floats:
    """(rows, amounts), as they turned out. None of them is predicted."""
    amounts = model.decisions.amounts if model.decisions else ()
    actual = np.empty((len(table), len(amounts)))
    for position, amount in enumerate(amounts):
        actual[:, position] = read_amount(model.schema, amount.column, table)
    return actual


def _missing_amounts(profit: Payoffs, outcome: Floats, actual: Floats) -> int:
    """An amount that a row's outcome does not earn, such as a non-donor's gift, is not missed."""
    lacks = np.zeros(len(outcome), dtype=np.bool_)
    for payoff, earned_by in zip(vars(profit).values(), (1, 0, 0, 1), strict=True):
        lacks |= np.isnan(payoff.of_rows(actual)) & (outcome == earned_by)
    return int(lacks.sum())
