"""What a model's users rely on beside its accuracy: its columns, and how it decides."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bmaforest.evaluation.held_out import HeldOut
from bmaforest.expressions import needed_steps
from bmaforest.model.cutoff_and_profit import Decisions
from bmaforest.model.decision_rules import Rule
from bmaforest.phrases import listed
from bmaforest.scoring import columns
from bmaforest.scoring.model import Model
from bmaforest.scoring.stages import output_columns
from bmaforest.settings.presets import PRESETS

NONE = "none"
_SCALE = ("base_points", "base_odds", "points_to_double")
_CELLS = ("a flagged event", "a flagged non-event", "a passed non-event", "a passed event")
_VERBS = {"accept": "accepts", "refer": "refers", "decline": "declines", "flagged": "flags"}


def score_columns(model: Model) -> list[str]:
    """With the declared IDs, and one reason if the model gives reasons."""
    reasons = 0 if model.schema.derived.formula else 1
    return [*model.schema.declared_ids, *output_columns(model, reasons)]


def policy_of(model: Model) -> dict[str, str]:
    """Each part in words, as it was asked for, so that two models with one policy read alike.

    A cut-off that flags a share of the rows, for example, is another probability in each model.
    """
    asked, target, parts = model.origin.settings, model.schema.target, {}
    if target.task == "binary":
        meaning = f", {target.event_is}" if target.event_is and model.rules else ""
        parts["Event"] = f"{target.name} = {target.classes[-1]}{meaning}"
        parts["Calibration"] = _calibration(asked)
    if model.card is not None:
        # Calibration moves a trained card's scale away from the one that was asked for.
        scale = asked.get("scorecard", {}) if model.origin.preset in PRESETS else {}
        points, odds, double = (scale.get(key, getattr(model.card.scaling, key)) for key in _SCALE)
        parts["Points"] = f"{points:g} at odds of {odds:g} to 1, and {double:g} to double the odds"
    if model.decisions is not None:
        parts["Cut-off"] = _cutoff(model, model.decisions, asked.get("decisions", {}))
        parts["Profit"] = _profit(model.decisions) if model.decisions.profit else NONE
        parts["Rules"] = "; ".join(_rule(model, one) for one in model.rules) or NONE
    if model.grades is not None:
        bounds = ", up to " + listed([f"{bound:.6g}" for bound in model.grades.up_to], 100)
        is_found = asked.get("grades", {}).get("count")
        parts["Grades"] = listed(model.grades.names, 100) + ("" if is_found else bounds)
    return parts


def action_shares(model: Model, rows: HeldOut) -> dict[str, float]:
    """By action, or the share "flagged" for a model with a cut-off and no rules."""
    if model.decisions is None:
        return {}
    scores = model.scorer(rows.table).scores
    if model.rules:
        taken = {name: scores[columns.ACTION] == name for name in ("accept", "refer", "decline")}
    else:
        taken = {"flagged": scores[columns.DECISION] == model.schema.target.classes[-1]}
    return {name: float(np.average(are, weights=rows.weight)) for name, are in taken.items()}


def shares_in_words(shares: Mapping[str, float]) -> str:
    """As in "accepts 80.0%, refers 5.0% and declines 15.0%"."""
    return listed([f"{_VERBS[action]} {share:.1%}" for action, share in shares.items()])


def _calibration(asked: Mapping[str, Any]) -> str:
    if mean := asked.get("calibration", {}).get("mean_probability"):
        return f"to a mean probability of {mean:g}"
    return f"to a prior of {asked['prior']:g}" if asked.get("prior") else NONE


def _rule(model: Model, rule: Rule) -> str:
    """With the derived columns that it reads, since to redefine one is to change the rule."""
    steps = needed_steps(model.schema.derived.steps, rule.columns)[0]
    where = "".join(f", where {step.name} = {step.note}" for step in steps if step.note)
    return " ".join(f"{rule.action} if {rule.when}{where} ({rule.name})".split())


def _cutoff(model: Model, decisions: Decisions, asked: Mapping[str, float | None]) -> str:
    if decisions.cutoff is None:
        return "flag a row if that is expected to pay"
    if model.rules and decisions.cutoff in (0, 1):
        return NONE
    if share := asked.get("flagged_share"):
        return f"flag {100 * share:g}% of the rows"
    if (points := asked.get("pass_points", decisions.pass_points)) is not None:
        return f"{points} points"
    return f"flag a row whose probability is {decisions.cutoff:.6g} or more"


def _profit(decisions: Decisions) -> str:
    earnings = []
    for cell, payoff in zip(_CELLS, vars(decisions.profit).values(), strict=True):
        words = f"{payoff.fixed:.10g}"
        if payoff.amount is not None:
            words = f"{payoff.factor:.10g} × {decisions.amounts[payoff.amount].column.name}"
            words += f" {payoff.fixed:+.10g}" if payoff.fixed else ""
        earnings.append(f"{words} for {cell}")
    return listed(earnings)
