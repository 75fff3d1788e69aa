"""Finding the calibration that the settings ask for."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit

from bmaforest.arrays import Floats
from bmaforest.diagram.fit import Fit
from bmaforest.diagram.scoring import corrected
from bmaforest.errors import InputError
from bmaforest.model.calibration import Calibration
from bmaforest.model.score_spread import CERTAIN, log_odds_of
from bmaforest.settings import Settings
from bmaforest.statistics.priors import row_factors
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.names import quoted
from bmaforest.tables.schema import Target

FEWEST_OF_A_CLASS = 20
_LARGEST_SHIFT = 30.0
_SLOPES = (0.05, 20.0)


def require_two_classes(target: Target, section: str) -> None:
    if target.task != "binary":
        raise InputError(
            f"[{section}] needs a target of two classes, and {quoted(target.name)} has "
            f"{len(target.classes) or 'none'}. Remove it."
        )


def check_calibration(target: Target, settings: Settings) -> None:
    if settings.calibration.is_given:
        require_two_classes(target, "calibration")
    if settings.calibration.refit:
        raise InputError(
            "calibration.refit is for bmaforest revise, on later outcomes. Training fits the "
            "probabilities already: remove it."
        )


def calibrated(fit: Fit, data: Dataset, settings: Settings) -> Fit:
    """Each forest with the mean probability that was asked for, in the rows' population."""
    if (wanted := settings.calibration.mean_probability) is None:
        return fit
    forests, moves = {}, {}
    for name, raw in fit.forests.items():
        forest = corrected(raw, data, settings)
        weight = data.weight * row_factors(data.y, forest.link.prior_factors)
        moves[name] = to_mean(log_odds_of(forest.predict(data.x)[:, -1]), weight, wanted)
        forests[name] = moves[name].of_forest(forest, fit.card, data.schema)
    move, out_of_bag = moves[fit.weighting], fit.out_of_bag
    if out_of_bag is not None:
        out_of_bag = np.column_stack([1 - (event := move(out_of_bag[:, -1])), event])
    card = fit.card and move.of_card(fit.card)
    return replace(fit, forests=forests, card=card, out_of_bag=out_of_bag)


def to_mean(log_odds: Floats, weight: Floats, wanted: float, slope: float = 1.0) -> Calibration:
    """The shift at which the weighted mean probability is `wanted`, to the last digits."""

    def mean(shift: float) -> float:
        return float(np.average(expit(shift + slope * log_odds), weights=weight))

    if not (least := mean(-_LARGEST_SHIFT)) < wanted < (most := mean(_LARGEST_SHIFT)):
        raise InputError(
            f"calibration.mean_probability cannot be {wanted:g}: the model gives some rows exactly "
            f"0 or 1, which keeps the mean between {least:.3g} and {most:.3g}. Use another preset."
        )
    shift = brentq(lambda it: mean(it) - wanted, -_LARGEST_SHIFT, _LARGEST_SHIFT, xtol=1e-14)
    return Calibration(shift, slope)


def to_outcomes(log_odds: Floats, y: Floats, weight: Floats) -> Calibration:
    """Logistic calibration: the regression of the outcomes on the log-odds."""
    is_open = np.abs(log_odds) < CERTAIN
    values, events, share = log_odds[is_open], y[is_open], weight[is_open] / weight.sum()
    # A row of a table of counts is many cases, and a sampling weight has a mean of 1.
    sizes = [weight[is_open][events == outcome].sum() for outcome in (1, 0)]
    if min(sizes) < FEWEST_OF_A_CLASS:
        raise InputError(
            f"calibration.refit needs {FEWEST_OF_A_CLASS} events and as many other rows, and "
            f"--data has {sizes[0]:,.0f} and {sizes[1]:,.0f}. Give more, or a mean_probability."
        )

    def loss(move: Floats) -> tuple[float, Floats]:
        moved = move[0] + move[1] * values
        errors = share * (expit(moved) - events)
        total = np.sum(share * (np.logaddexp(0, moved) - events * moved))
        return float(total), np.array([errors.sum(), np.sum(errors * values)])

    slope = float(minimize(loss, [0.0, 1.0], jac=True, options={"gtol": 1e-10}).x[1])
    if not _SLOPES[0] < slope < _SLOPES[1]:
        raise InputError(
            f"The outcomes in --data give the model's log-odds a slope of {slope:.2g}, so they "
            "do not calibrate it. Check that the target means what it did in training."
        )
    return to_mean(values, share, float(np.average(events, weights=share)), slope)
