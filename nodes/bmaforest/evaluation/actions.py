"""What each rule of a policy does, and what it adds to the score."""

from dataclasses import dataclass, replace

import numpy as np

from bmaforest.arrays import Flags, Floats
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.evaluation.profit import NO_RULE, Decided
from bmaforest.expressions import needed_steps
from bmaforest.model.contents import Contents
from bmaforest.model.decision_rules import Rule
from bmaforest.statistics.group_rates import FEWEST_SHOWN_ROWS, FLAGGED, PASSED, REFERRED


@dataclass(frozen=True)
class Taken:
    """The rows that get one action, by one rule or in all. Shares are of all the rows.

    rule: None for the rows that the cut-off decides, and in an action's total.
    is_unknown: the rule's condition was unknown for these rows, which are therefore referred.
        A rule that refers anyway has them on its one line.
    profit: what each earned by this action. None without a profit, and for referred rows.
    profit_if_accepted: what each would have earned if it had been accepted.
    caught_share, caught_event_rate: those that the score alone would have put on the other side.
        Of referred rows, those that it would have accepted.
    """

    action: str
    rule: str | None
    is_unknown: bool
    rows: float
    share: float
    event_rate: float
    profit: float | None
    profit_if_accepted: float | None
    caught_share: float
    caught_event_rate: float


@dataclass(frozen=True)
class ActionResults:
    """by_rule: in the order in which they decide, the cut-off last."""

    by_rule: list[Taken]
    by_action: list[Taken]


def action_results(model: Contents, decided: Decided | None, rows: HeldOut) -> ActionResults | None:
    """None for a model without rules."""
    if decided is None or not model.rules:
        return None
    is_wanted = rows.data.schema.target.event_is == "wanted"
    accept, decline = (FLAGGED, PASSED) if is_wanted else (PASSED, FLAGGED)
    sides = {"accept": accept, "refer": REFERRED, "decline": decline}
    score_accepts, realised = decided.by_score == is_wanted, decided.realised
    weight, cases = rows.weight / rows.weight.sum(), rows.data.weighing.cases

    def taken(action: str, among: Flags, rule: Rule | None = None) -> Taken:
        own = among & (decided.sides == sides[action])
        caught = own & (score_accepts != (action == "accept"))
        fewest = FEWEST_SHOWN_ROWS if rule and _reads_protected(model, rule) else 0

        def mean(values: Floats, some: Flags) -> float:
            is_shown = some.any() and cases[some].sum() >= fewest
            return float(np.average(values[some], weights=weight[some])) if is_shown else np.nan

        accepting = np.full(len(own), is_wanted)
        earned = realised and mean(realised.under(decided.flagged), own)
        return Taken(
            action,
            rule.name if rule else None,
            False,
            round(float(cases[own].sum())),
            float(weight[own].sum()),
            mean(rows.outcome, own),
            None if action == "refer" else earned,
            realised and mean(realised.under(accepting), own),
            float(weight[caught].sum()),
            mean(rows.outcome, caught),
        )

    by_rule = []
    for at, rule in enumerate(model.rules):
        by_rule.append(taken(rule.action, (decided.rule == at) & ~decided.is_unknown, rule))
        if (unknown := (decided.rule == at) & decided.is_unknown).any():
            by_rule.append(replace(taken("refer", unknown, rule), is_unknown=True))
    by_cutoff = [taken(action, decided.rule == NO_RULE) for action in ("accept", "decline")]
    everyone = np.ones(len(weight), dtype=np.bool_)
    return ActionResults(
        [*by_rule, *(one for one in by_cutoff if one.share)],
        [taken(action, everyone) for action in sides],
    )


def _reads_protected(model: Contents, rule: Rule) -> bool:
    steps, raw = needed_steps(model.schema.derived.steps, rule.columns)
    read = {*raw, *(step.name for step in steps)}
    return any(one.column.name in read for one in model.protected)
