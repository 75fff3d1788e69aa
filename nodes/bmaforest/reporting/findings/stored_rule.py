"""The decision rule that a model stores, in words, with what it did on the held-out rows."""

from dataclasses import dataclass

from bmaforest.evaluation.held_out import HeldOut
from bmaforest.evaluation.profit import DecisionResults, decision_results
from bmaforest.model.decisions import Decisions, Payoff
from bmaforest.phrases import listed
from bmaforest.reporting.findings.card import passing_points
from bmaforest.reporting.pages.formats import amount, count, percent
from bmaforest.training.record import TrainingRun

_CELLS = ("flagged event", "flagged non-event", "passed non-event", "passed event")


@dataclass(frozen=True)
class StoredRule:
    """words, earnings: sentences. Without a profit the second is empty."""

    words: str
    earnings: str
    results: DecisionResults


def stored_rule(run: TrainingRun, judged: HeldOut) -> StoredRule | None:
    rule, results = run.model.decisions, decision_results(run, judged)
    if rule is None or results is None:
        return None
    card, target = run.model.card, run.model.schema.target
    if rule.cutoff is None:
        when = "that is expected to earn at least as much as passing it"
    elif card is not None:
        when = f"it scores under {count(passing_points(card.scaling, rule.cutoff))} points"
    else:
        event = f"{target.name} = {target.classes[-1]}"
        when = f"its probability of {event} is {amount(rule.cutoff)} or more"
    if share := run.settings.decisions.flagged_share:
        when += f", a cut-off that was set to flag {percent(share)} of the rows"
    return StoredRule(f"The model flags a row when {when}.", _earnings(rule), results)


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
