"""What a model's decisions would have earned on held-out rows, beside having no model."""

from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Flags, Floats
from bmaforest.evaluation.held_out import HeldOut, table_positions
from bmaforest.model.decisions import Earnings, Payoffs
from bmaforest.scoring.amounts import amounts_of, read_amount
from bmaforest.statistics.paired import paired_interval
from bmaforest.training.record import TrainingRun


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


def flagged_rows(run: TrainingRun, judged: HeldOut) -> Flags | None:
    """Which of the held-out rows the model flags, if it makes decisions."""
    if (decisions := run.model.decisions) is None:
        return None
    return decisions.flagged(judged.predicted[:, -1], _known_amounts(run, judged))


def decision_results(run: TrainingRun, judged: HeldOut) -> DecisionResults | None:
    decisions, flagged = run.model.decisions, flagged_rows(run, judged)
    if decisions is None or flagged is None:
        return None
    outcome, weight = judged.outcome, judged.weight

    def mean(values: Floats | Flags, rows: Flags | slice = slice(None)) -> float:
        total = weight[rows].sum()
        return float(weight[rows] @ values[rows] / total) if total else np.nan

    rates = mean(flagged), mean(outcome, flagged), mean(outcome, ~flagged)
    if decisions.profit is None:
        return DecisionResults(judged.kind, decisions.cutoff, *rates)
    expected = decisions.earnings(judged.predicted[:, -1], _known_amounts(run, judged))
    actual = _actual_amounts(run, judged)
    realised = decisions.earnings(outcome, actual)
    units = np.arange(len(outcome)) if judged.data.group is None else judged.data.group
    everyone = np.ones(len(outcome), dtype=np.bool_)
    choices = {"model": flagged, "flag everyone": everyone, "flag no one": ~everyone}
    policies = tuple(
        Policy(
            name,
            mean(rows),
            mean(expected.under(rows)),
            *paired_interval(realised.under(rows), weight, units),
        )
        for name, rows in choices.items()
    )
    rival = choices[max(policies[1:], key=lambda policy: policy.realised).name]
    gain = paired_interval(realised.under(flagged) - realised.under(rival), weight, units)
    missed = _missing_amounts(decisions.profit, outcome, actual)
    return DecisionResults(judged.kind, decisions.cutoff, *rates, policies, gain, missed)


def realised_earnings(run: TrainingRun, judged: HeldOut) -> Earnings:
    """What each held-out row would have earned either way, for a model with a profit."""
    assert run.model.decisions is not None
    return run.model.decisions.earnings(judged.outcome, _actual_amounts(run, judged))


def _actual_amounts(run: TrainingRun, judged: HeldOut) -> Floats:
    amounts = run.model.decisions.amounts if run.model.decisions else ()
    frame = run.intake.frame.iloc[table_positions(run)[judged.positions]]
    actual = np.empty((len(frame), len(amounts)))
    for position, amount in enumerate(amounts):
        actual[:, position] = read_amount(run.model.schema, amount.column, frame)
    return actual


def _missing_amounts(profit: Payoffs, outcome: Floats, actual: Floats) -> int:
    """An amount that a row's outcome does not earn, such as a non-donor's gift, is not missed."""
    lacks = np.zeros(len(outcome), dtype=np.bool_)
    for payoff, earned_by in zip(vars(profit).values(), (1, 0, 0, 1), strict=True):
        lacks |= np.isnan(payoff.of_rows(actual)) & (outcome == earned_by)
    return int(lacks.sum())


def _known_amounts(run: TrainingRun, judged: HeldOut) -> Floats:
    frame = run.intake.frame.iloc[table_positions(run)[judged.positions]]
    return amounts_of(run.model, frame, judged.data.x)
