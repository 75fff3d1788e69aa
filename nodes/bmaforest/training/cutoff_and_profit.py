"""A model's cut-off and profit, from the settings and from the rows that it learned from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.diagram.fit import Fit
from bmaforest.errors import InputError, did_you_mean
from bmaforest.expressions import needed_steps
from bmaforest.model.contents import Contents
from bmaforest.model.cutoff_and_profit import Amount, Decisions, Payoff, Payoffs
from bmaforest.scoring.amounts import read_amount
from bmaforest.settings import Settings, make_settings
from bmaforest.statistics.priors import row_factors, with_prior
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.names import Names, name_key, quoted
from bmaforest.tables.schema import Input, Schema, Target
from bmaforest.tables.table import Table

FEWEST_AMOUNTS = 30
_EVENT_CELLS = {"true_positive", "false_negative"}


def plan_decisions(
    data: Dataset, table: Table, settings: Settings, known: Sequence[Amount] = ()
) -> Decisions | None:
    """All but a cut-off that must wait for the model. `table` holds the rows of `data`.

    The `known` amounts are taken as they are.
    """
    wanted, target = settings.decisions, data.schema.target
    if not wanted.is_given:
        return None
    if target.task != "binary":
        raise InputError(
            f"A decision needs a target of two classes, and {quoted(target.name)} has "
            f"{len(target.classes) or 'none'}. Remove [decisions]."
        )
    if not wanted.profit.is_given:
        return Decisions(wanted.cutoff)
    names, payoffs = Names(table.frame.columns), {}
    positions: dict[int | None, int] = {}
    amounts: list[Amount] = []
    for cell, (fixed, factor, name) in wanted.profit.formulas.items():
        found = None if name is None else names.find(name)
        if name is not None and found is None:
            raise InputError(
                f"The table has no column {quoted(name)} (from decisions.profit.{cell})."
                f'{did_you_mean(name, names.names)} A formula is written "0.1 * LOAN - 50".'
            )
        if found is not None and found not in positions:
            positions[found] = len(amounts)
            is_predicted = cell in wanted.predicted_cells
            same = (one for one in known if name_key(one.column.name) == name_key(name or ""))
            amounts.append(
                next(same, None) or _amount(data, table, names.names[found], is_predicted, settings)
            )
        payoffs[cell] = Payoff(fixed, factor, positions.get(found))
    decisions = Decisions(wanted.cutoff, Payoffs(**payoffs), tuple(amounts))
    _check_signs(decisions)
    return decisions


def amount_task(
    decisions: Decisions, data: Dataset, table: Table, settings: Settings
) -> tuple[Dataset, Settings] | None:
    """The rows and settings of the second model, if an amount is to be predicted."""
    column = next((one.column for one in decisions.amounts if one.is_predicted), None)
    if column is None:
        return None
    values = read_amount(data.schema, column, table)
    # A direction that holds for the event need not hold for the amount.
    free = tuple(replace(one, monotone=0) for one in data.schema.inputs)
    schema = replace(data.schema, inputs=free, target=Target(column.name))
    rows = replace(data, schema=schema, y=values).take(_earning_rows(data, values, settings))
    own = {"preset": "compact", "seed": settings.seed, "execution": settings.execution.model_dump()}
    return rows, make_settings(own)


def with_cutoff(
    decisions: Decisions, model: Contents, fit: Fit, data: Dataset, settings: Settings
) -> Decisions:
    wanted = settings.decisions
    if wanted.pass_points is not None:
        assert model.card is not None
        totals = model.card.points_of(model.schema, data.x).sum(axis=1)
        check_pass_points(wanted.pass_points, totals)
        return replace(decisions, cutoff=model.card.scaling.cutoff(wanted.pass_points))
    if wanted.flagged_share is None:
        return decisions
    factors = model.forest.link.prior_factors
    scores = model.forest.predict(data.x)[:, -1]
    if fit.out_of_bag is not None and fit.out_of_bag_by == "bags":
        # Deep trees know their own rows, and score them further apart than new ones.
        unseen = with_prior(fit.out_of_bag, factors)[:, -1]
        scores = unseen if np.isfinite(unseen).any() else scores
    known, weight = np.isfinite(scores), data.weight * row_factors(data.y, factors)
    return replace(
        decisions, cutoff=share_cutoff(scores[known], weight[known], wanted.flagged_share)
    )


def check_pass_points(pass_points: int, totals: Floats | Integers) -> None:
    if not totals.min() < pass_points <= totals.max():
        raise InputError(
            f"decisions.pass_points is {pass_points}, but the rows score from {totals.min():g} to "
            f"{totals.max():g} points. Give a score that some reach and some do not."
        )


def share_cutoff(scores: Floats, weight: Floats, share: float) -> float:
    """Between two scores, and as near the share as can be while equal scores stay together."""
    falling, place = np.unique(-scores.round(12), return_inverse=True)
    flagged = np.cumsum(np.bincount(place, weight)) / weight.sum()
    bounds = np.concatenate([[1.0], -falling, [0.0]])
    count = int(np.abs(np.append(0.0, flagged) - share).argmin())
    return float((bounds[count] + bounds[count + 1]) / 2)


def _amount(
    data: Dataset, table: Table, name: str, is_predicted: bool, settings: Settings
) -> Amount:
    column = _column(data.schema, name, is_predicted, settings)
    values = read_amount(data.schema, column, table)
    rows = _earning_rows(data, values, settings) if is_predicted else np.isfinite(values)
    if (count := np.count_nonzero(rows)) < (FEWEST_AMOUNTS if is_predicted else 1):
        raise InputError(
            f"Only {count} training rows have a value of {quoted(name)} for the profit, which is "
            "too few. Use a fixed number in decisions.profit."
        )
    return Amount(column, float(np.median(values[rows])), is_predicted)


def _column(schema: Schema, name: str, is_predicted: bool, settings: Settings) -> Input:
    is_input = name in (column.name for column in schema.inputs)
    if name == schema.target.name or (is_predicted and is_input):
        raise InputError(
            f"The profit uses {quoted(name)}, which is {'an input' if is_input else 'the target'}. "
            "A column that is known only afterwards must be neither."
        )
    protected = Names(dict.fromkeys(map(name_key, settings.protected)))
    steps, raw = needed_steps(schema.derived.steps, [name])
    for source in (*raw, *(step.name for step in steps)):
        if protected.find(source) is not None:
            raise InputError(
                f"The profit uses {quoted(source)}, which is protected, and must play no part in a "
                "decision. Take it out of decisions.profit."
            )
    given = Names(settings.columns).find(name)
    own = None if given is None else list(settings.columns.values())[given]
    codes, words = (own.numbers(own.codes), tuple(own.code_words.items())) if own else ((), ())
    return Input(name, "interval", "number", special_codes=codes, code_words=words)


def _earning_rows(data: Dataset, values: Floats, settings: Settings) -> Flags:
    """A gift is learned from those who gave: the amount given the outcome that earns it."""
    cells = settings.decisions.predicted_cells
    if cells & _EVENT_CELLS and cells - _EVENT_CELLS:
        raise InputError(
            f"The profit uses the predicted {quoted(settings.decisions.predict)} for events and "
            "non-events alike. Use it for one of the two."
        )
    return np.isfinite(values) & (data.y == (1 if cells & _EVENT_CELLS else 0))


def _check_signs(decisions: Decisions) -> None:
    typical = np.full((2, len(decisions.amounts)), np.nan)
    flagged, passed = decisions.earnings(np.array([1.0, 0.0]), typical)
    if not (flagged[0] > passed[0] and passed[1] > flagged[1]):
        raise InputError(
            "In decisions.profit, true_positive must be above false_negative, and true_negative "
            "above false_positive, for a typical row. Give costs as negative numbers."
        )
