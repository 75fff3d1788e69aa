"""The decision rule that a model stores, in words, with what it did on the held-out rows."""

from dataclasses import dataclass

from bmaforest.evaluation.actions import ActionResults
from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.evaluation.profit import DecisionResults
from bmaforest.model.cutoff_and_profit import Decisions, Payoff
from bmaforest.phrases import counted, listed
from bmaforest.reporting.pages.formats import amount, count, number, percent, signed
from bmaforest.statistics.group_rates import FEWEST_SHOWN_ROWS
from bmaforest.tables.schema import Target

_CELLS = ("flagged event", "flagged non-event", "passed non-event", "passed event")


@dataclass(frozen=True)
class Sides:
    """What the two decisions are called for this event, and a sentence that says so."""

    passed: str
    flagged: str
    meaning: str


@dataclass(frozen=True)
class StoredRule:
    """words, outcome, earnings: sentences. Without a profit the last is empty."""

    words: str
    outcome: str
    earnings: str
    results: DecisionResults


def sides_of(target: Target) -> Sides:
    if target.event_is == "unwanted":
        meaning = "The event is unwanted, so to pass is to approve, and to flag is to decline."
        return Sides("Passed (approved)", "Flagged (declined)", meaning)
    if target.event_is == "wanted":
        meaning = "The event is wanted, so to flag is to select, and to pass is to leave out."
        return Sides("Passed (left out)", "Flagged (selected)", meaning)
    meaning = "In lending, passed is approved and flagged is declined. In marketing, flagged is "
    return Sides("Passed", "Flagged", meaning + "contacted.")


def stored_rule(found: Evaluation) -> StoredRule | None:
    rule, results = found.model.decisions, found.decisions
    if rule is None or results is None:
        return None
    card, target = found.model.card, found.target
    if rule.cutoff is None:
        when = "flagging it is expected to earn at least as much as passing it"
    elif card is not None:
        side = "at least" if card.scaling.favours_event else "under"
        when = f"it scores {side} {count(card.scaling.passing_points(rule.cutoff))} points"
    elif (score := found.review and found.review.score) and score.kind == "points":
        points = found.settings.decisions.pass_points
        mark = "the cut-off" if points is None else f"{count(points)} points"
        when = f"it scores {'under' if score.is_reversed else 'at least'} {mark}"
    else:
        event = f"{target.name} = {target.classes[-1]}"
        when = f"its probability of {event} is {amount(rule.cutoff)} or more"
    if share := found.settings.decisions.flagged_share:
        when += f", a cut-off that was set to flag {percent(share)} of the rows"
    words = f"The model flags a row when {when}."
    if found.actions is None:
        return StoredRule(words, _outcome(results), _earnings(rule), results)
    rest = f"Of the rest, the model flags a row when {when}."
    if rule.cutoff is not None and not 0 < rule.cutoff < 1:
        rest = "The rest are accepted."
    words = f"The policy has {counted(len(found.model.rules), 'rule')}, tried first. {rest}"
    return StoredRule(words, _actions(found.actions, results.rows), _earnings(rule), results)


def _actions(found: ActionResults, kind: str) -> str:
    parts = [
        f"{one.action}s {percent(one.share)}"
        + f" (event rate {percent(one.event_rate)})" * (one.rows >= FEWEST_SHOWN_ROWS)
        for one in found.by_action
    ]
    return f"Of the {kind} rows it {listed(parts)}."


def _outcome(results: DecisionResults) -> str:
    words = (
        f"It flags {percent(results.flagged_share)} of the {results.rows} rows. The event rate is "
        f"{percent(results.event_rate_if_flagged)} among those, and "
        f"{percent(results.event_rate_if_passed)} among the rest."
    )
    if results.gain is not None:
        gain, low, high = (signed(number(end)) for end in results.gain)
        words += (
            " Against the better of flagging everyone and no one, the profit per row changes by "
            f"{gain} ({low} to {high})."
        )
    return words


def _earnings(rule: Decisions) -> str:
    if rule.profit is None:
        return ""
    payoffs = zip(_CELLS, vars(rule.profit).values(), strict=True)
    words = (
        f"One row earns: {listed([f'{_formula(rule, one)} as a {cell}' for cell, one in payoffs])}."
    )
    for one in rule.amounts:
        if one.is_predicted:
            words += f" A second model predicts {one.column.name}, which is known only afterwards."
    return words


def _formula(rule: Decisions, payoff: Payoff) -> str:
    if payoff.amount is None:
        return amount(payoff.fixed)
    factor = "" if payoff.factor == 1 else f"{amount(payoff.factor)} × "
    fixed = (
        f" {'−' if payoff.fixed < 0 else '+'} {amount(abs(payoff.fixed))}" if payoff.fixed else ""
    )
    return factor + rule.amounts[payoff.amount].column.name + fixed
