"""What a model's users rely on beside its accuracy: its columns, and how it decides."""

from collections.abc import Mapping

import numpy as np

from bmaforest.evaluation.held_out import HeldOut
from bmaforest.model.decisions import Decisions
from bmaforest.phrases import listed
from bmaforest.scoring import columns
from bmaforest.scoring.model import Model
from bmaforest.scoring.stages import output_columns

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
    stated = asked.get("decisions", {}).get("rules", [])
    if target.task == "binary":
        meaning = f", {target.event_is}" if target.event_is and stated else ""
        parts["Event"] = f"{target.name} = {target.classes[-1]}{meaning}"
    if model.card is not None:
        scale = asked.get("scorecard", {})
        points, odds, double = (scale.get(key, getattr(model.card.scaling, key)) for key in _SCALE)
        parts["Points"] = f"{points:g} at odds of {odds:g} to 1, and {double:g} to double the odds"
    if model.decisions is not None:
        parts["Cut-off"] = _cutoff(model, model.decisions, asked.get("decisions", {}))
        if model.decisions.profit is not None:
            parts["Profit"] = _profit(model.decisions)
        rules = ["{action} if {when} ({name})".format(**one) for one in stated]
        parts["Rules"] = "; ".join(rules) or "none"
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
    if "ACTION" in scores:
        taken = {name: scores["ACTION"] == name for name in ("accept", "refer", "decline")}
    else:
        taken = {"flagged": scores[columns.DECISION] == model.schema.target.classes[-1]}
    return {name: float(np.average(are, weights=rows.weight)) for name, are in taken.items()}


def shares_in_words(shares: Mapping[str, float]) -> str:
    """As in "accepts 80.0%, refers 5.0% and declines 15.0%"."""
    return listed([f"{_VERBS[action]} {share:.1%}" for action, share in shares.items()])


def _cutoff(model: Model, decisions: Decisions, asked: Mapping[str, float | None]) -> str:
    if decisions.cutoff is None:
        return "none" if decisions.profit is None else "flag a row if that is expected to pay"
    if share := asked.get("flagged_share"):
        return f"flag {100 * share:g}% of the rows"
    if model.card is not None and asked.get("pass_points") is not None:
        return f"{model.card.scaling.passing_points(decisions.cutoff)} points"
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
