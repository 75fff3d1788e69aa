"""What a model's decisions would have earned on held-out rows, beside having no model."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.model.contents import Contents
from bmaforest.model.cutoff_and_profit import Earnings, Payoffs
from bmaforest.scoring import columns
from bmaforest.scoring.amounts import amounts_of, read_amount
from bmaforest.scoring.model import Model
from bmaforest.statistics.group_rates import FLAGGED, PASSED, REFERRED
from bmaforest.statistics.paired import paired_interval
from bmaforest.tables.table import Table

NO_RULE = -1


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
        There, a referred row goes as its score says.
    gain: the model's realised profit less that of the better of those two, with its interval.
    missing_amounts: rows whose realised profit rests on a typical amount.
    """

    rows: str
    cutoff: float | None
    flagged_share: float
    event_rate_if_flagged: float
    event_rate_if_passed: float
    referred_share: float | None = None
    policies: tuple[Policy, ...] = ()
    gain: tuple[float, float, float] | None = None
    missing_amounts: int = 0


@dataclass(frozen=True, eq=False)
class Decided:
    """What a model decides for each row.

    by_score: flagged by the cut-off or the profit alone.
    sides: PASSED, FLAGGED or REFERRED, once the rules have had their say.
    rule: the position of the rule that decided, or NO_RULE. is_unknown: see `Taken`.
    expected, realised: with a profit, what each row earns either way, by probability and outcome.
    missing_amounts: how many rows' realised profit rests on a typical amount.
    """

    cutoff: float | None
    by_score: Flags
    sides: Integers
    rule: Integers
    is_unknown: Flags
    expected: Earnings | None = None
    realised: Earnings | None = None
    missing_amounts: int = 0

    @property
    def flagged(self) -> Flags:
        """For a profit, a referred row is taken to go as its score says."""
        return np.where(self.sides == REFERRED, self.by_score, self.sides == FLAGGED)


def decide(model: Model, rows: HeldOut) -> Decided | None:
    """None for a model that makes no decisions."""
    if (rule := model.decisions) is None:
        return None
    probability, known = rows.predicted[:, -1], amounts_of(model, rows.table, rows.data.x)
    by_score = rule.flagged(probability, known)
    if model.card is not None and rule.pass_points is not None:
        reaches = rows.points(model.card) >= rule.pass_points
        by_score = reaches == model.card.scaling.favours_event
    decided = Decided(rule.cutoff, by_score, *_by_rules(model, rows, by_score))
    if rule.profit is None:
        return decided
    actual = actual_amounts(model, rows.table)
    return replace(
        decided,
        expected=rule.earnings(probability, known),
        realised=rule.earnings(rows.outcome, actual),
        missing_amounts=_missing_amounts(rule.profit, rows.outcome, actual),
    )


def _by_rules(model: Model, rows: HeldOut, by_score: Flags) -> tuple[Integers, Integers, Flags]:
    """`Decided`'s sides, rule and is_unknown, as the model's own scoring has them."""
    sides, rule = by_score.astype(np.intp), np.full(len(by_score), NO_RULE)
    if not model.rules:
        return sides, rule, np.zeros(len(rule), dtype=np.bool_)
    wanted = [columns.RULE, columns.ACTION, columns.DECISION]
    pieces = (model.scorer(piece).scores[wanted] for piece in model.scorer.pieces(rows.table))
    name, action, decision = (cells for _, cells in pd.concat(pieces).items())
    rule = pd.Index([one.name for one in model.rules]).get_indexer(pd.Index(name))
    is_referred = (action == "refer").to_numpy(dtype=np.bool_)
    is_flagged = (decision == model.schema.target.classes[-1]).to_numpy(np.bool_, na_value=False)
    sides = np.where(is_referred, REFERRED, np.where(rule == NO_RULE, sides, is_flagged))
    refers = np.array([*(one.action == "refer" for one in model.rules), True])
    return sides, rule, is_referred & ~refers[rule]


def decision_results(decided: Decided, judged: HeldOut) -> DecisionResults:
    flagged, expected, realised = decided.flagged, decided.expected, decided.realised
    outcome, weight = judged.outcome, judged.weight

    def mean(values: Floats | Flags, rows: Flags | slice = slice(None)) -> float:
        own = weight[rows]
        return float(np.average(values[rows], weights=own)) if len(own) else np.nan

    is_passed, is_flagged = decided.sides == PASSED, decided.sides == FLAGGED
    rates = mean(is_flagged), mean(outcome, is_flagged), mean(outcome, is_passed)
    referred = mean(decided.sides == REFERRED) or None
    results = DecisionResults(judged.kind, decided.cutoff, *rates, referred)
    if expected is None or realised is None:
        return results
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
    return replace(results, policies=policies, gain=gain, missing_amounts=decided.missing_amounts)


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
