"""How a decision falls on each of several groups. Rows are summed, and may come in chunks."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.statistics.weights import Weights

# A smaller group's rate is mostly noise, so it is not the one that others are compared with.
FEWEST_REFERENCE_ROWS = 30
LEAST_REFERENCE_SHARE = 0.02
# The rates of a smaller group could tell what became of one person.
FEWEST_SHOWN_ROWS = 10
PASSED, FLAGGED, REFERRED = range(3)
_Z = float(ndtri(0.975))
# Along the last axis of the sums.
_ROWS, _SIZE, _VARIANCE, _SCORE = range(4)
_NON_EVENT, _EVENT, _UNKNOWN = range(3)


@dataclass(frozen=True)
class GroupRates:
    """Intervals are 95%. A figure that the group's rows cannot give, or must not, is NaN.

    is_withheld: the group has under FEWEST_SHOWN_ROWS rows, and so no figures.
    favourable_share: the rows that get what people want: a loan is passed, an offer is flagged.
    impact_ratio: that share over the reference's, the sizeable group that is favoured most often.
    false_positive_rate: non-events that are flagged. false_negative_rate: events that are passed.
    predicted, observed: the event rate among the rows whose outcome is known.
    """

    group: str
    rows: int
    is_sizeable: bool
    is_reference: bool
    is_withheld: bool
    passed_share: float
    referred_share: float
    favourable_share: float
    impact_ratio: float
    impact_ratio_low: float
    impact_ratio_high: float
    false_positive_rate: float
    false_negative_rate: float
    predicted: float
    observed: float
    observed_low: float
    observed_high: float


def group_sums(
    groups: int,
    group: Integers,
    decision: Flags | Integers,
    outcome: Floats,
    score: Floats,
    weights: Weights,
) -> Floats:
    """Sums by group, decision and outcome, which add up over chunks.

    A decision is PASSED, FLAGGED or REFERRED. An outcome may be NaN.
    """
    cell = (3 * group + decision) * 3 + np.nan_to_num(outcome, nan=_UNKNOWN).astype(np.intp)
    parts = (None, weights.size, weights.variance, weights.size * score)
    sums = [np.bincount(cell, part, 9 * groups) for part in parts]
    return np.stack(sums, axis=-1, dtype=np.float64).reshape(groups, 3, 3, 4)


def favourable_decision(event_is: str | None, *, has_rule: bool) -> int | None:
    """For `group_rates`. None where the model decides nothing, or the event's kind is unknown."""
    if not has_rule or event_is is None:
        return None
    return FLAGGED if event_is == "wanted" else PASSED


def group_rates(
    names: tuple[str, ...], sums: Floats, favourable: int | None = PASSED
) -> list[GroupRates]:
    """For the groups that have rows. With no `favourable` decision, only calibration is given."""
    decisions, outcomes = sums.sum(axis=2), sums.sum(axis=1)
    whole, known = outcomes.sum(axis=1), outcomes[:, :_UNKNOWN].sum(axis=1)
    size, wanted = whole[:, _SIZE], favourable or PASSED
    with np.errstate(divide="ignore", invalid="ignore"):
        share = _wilson(decisions[:, wanted], np.delete(decisions, wanted, axis=1).sum(axis=1))
        is_sizeable = np.square(size) / whole[:, _VARIANCE] >= FEWEST_REFERENCE_ROWS
        is_sizeable &= size >= LEAST_REFERENCE_SHARE * size.sum()
        reference = int(
            np.argmax(np.where(is_sizeable, share[0], -1) if is_sizeable.any() else size)
        )
        ratio = _ratio(share, share[:, reference])
        ratio[1:, reference] = np.nan
        of_decisions = np.vstack(
            [decisions[:, [PASSED, REFERRED], _SIZE].T / size, share[0], ratio]
        )
        errors = np.vstack(
            [
                sums[:, FLAGGED, _NON_EVENT, _SIZE] / outcomes[:, _NON_EVENT, _SIZE],
                sums[:, PASSED, _EVENT, _SIZE] / outcomes[:, _EVENT, _SIZE],
            ]
        )
        observed = _wilson(outcomes[:, _EVENT], outcomes[:, _NON_EVENT])
        of_outcomes = np.vstack([errors, known[:, _SCORE] / known[:, _SIZE], observed])
        is_withheld = _are_few(whole)
        of_outcomes[:, _are_few(known)] = of_decisions[:, is_withheld] = np.nan
    if favourable is None:
        of_decisions[:] = of_outcomes[: len(errors)] = np.nan
    return [
        GroupRates(
            names[at],
            int(whole[at, _ROWS]),
            bool(is_sizeable[at]),
            at == reference and favourable is not None,
            bool(is_withheld[at]),
            *of_decisions[:, at].tolist(),
            *of_outcomes[:, at].tolist(),
        )
        for at in np.flatnonzero(whole[:, _ROWS]).tolist()
    ]


def lowest_ratio(groups: list[GroupRates]) -> GroupRates | None:
    """The sizeable group that is favoured least, if there is one to set beside the reference."""
    others = [one for one in groups if one.is_sizeable and not one.is_reference]
    rated = [one for one in others if not np.isnan(one.impact_ratio)]
    return min(rated, key=lambda one: one.impact_ratio, default=None)


def _are_few(totals: Floats) -> Flags:
    """A row with a frequency stands for that many."""
    cases = np.square(totals[:, _SIZE]) / totals[:, _VARIANCE]
    return np.fmax(totals[:, _ROWS], cases.round(6)) < FEWEST_SHOWN_ROWS


def _wilson(hits: Floats, misses: Floats) -> Floats:
    """(3, groups): the share of hits and Wilson's limits, on Kish's effective number of rows."""
    size = hits[:, _SIZE] + misses[:, _SIZE]
    share, rows = hits[:, _SIZE] / size, np.square(size) / (hits + misses)[:, _VARIANCE]
    centre = share + _Z**2 / (2 * rows)
    margin = _Z * np.sqrt(share * (1 - share) / rows + _Z**2 / (4 * rows**2))
    limits = np.array([centre - margin, centre + margin]) / (1 + _Z**2 / rows)
    return np.vstack([share, limits.clip(0, 1)])


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """Two shares' ratio, with the MOVER limits of Donner and Zou that follow from their own."""
    (share, low, high), (base, base_low, base_high) = top, bottom
    product = share * base
    above, below = base_high * (2 * base - base_high), base_low * (2 * base - base_low)
    least = low * (2 * share - low)
    # Written so that the lower limit needs no division by `above`, which may be 0.
    lower = least / (product + np.sqrt(product**2 - least * above))
    upper = (product + np.sqrt(product**2 - high * (2 * share - high) * below)) / below
    return np.array([share / base, np.where(share == 0, 0.0, lower), upper])
