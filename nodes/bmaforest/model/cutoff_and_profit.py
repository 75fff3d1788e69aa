"""From a row's probability to a decision, flag it or pass it, and to what that should earn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bmaforest.arrays import Flags, Floats
from bmaforest.expressions import Expression, column, constant, evaluate
from bmaforest.tables.schema import Input


@dataclass(frozen=True)
class Amount:
    """A column that profit depends on. `typical` stands in where it is missing.

    is_predicted: the model's `amount_forest` gives it, so scoring does not read the column.
    """

    column: Input
    typical: float
    is_predicted: bool = False


@dataclass(frozen=True)
class Payoff:
    """fixed + factor × the amount at this position in `Decisions.amounts`."""

    fixed: float
    factor: float = 0.0
    amount: int | None = None

    def of_rows(self, amounts: Floats) -> Floats:
        given = {str(at): values for at, values in enumerate(amounts.T)}
        return np.asarray(evaluate(self.stated(list(map(column, given))), given, len(amounts)))

    def stated(self, amounts: Sequence[Expression]) -> Expression:
        if self.amount is None:
            return constant(self.fixed)
        return self.fixed + self.factor * amounts[self.amount]


@dataclass(frozen=True)
class Payoffs:
    true_positive: Payoff
    false_positive: Payoff
    true_negative: Payoff
    false_negative: Payoff


class Earnings(NamedTuple):
    """What each row earns under either decision."""

    if_flagged: Floats
    if_passed: Floats

    def under(self, flagged: Flags) -> Floats:
        return np.where(flagged, self.if_flagged, self.if_passed)


@dataclass(frozen=True)
class Decisions:
    """Without a `cutoff`, a row is flagged if that is expected to earn at least as much.

    pass_points: on an imported card, the lowest total on the favourable side. It decides in place
        of the `cutoff`, which is then only the probability that comes nearest.
    """

    cutoff: float | None
    profit: Payoffs | None = None
    amounts: tuple[Amount, ...] = ()
    pass_points: int | None = None

    def earnings(self, event: Floats, amounts: Floats) -> Earnings:
        """Expected if `event` holds probabilities, and realised if it holds outcomes."""
        known = np.where(np.isnan(amounts), [one.typical for one in self.amounts], amounts)
        given = {f"amount {at}": values for at, values in enumerate(known.T)}
        stated = self.stated_earnings(column("event"), list(map(column, given)))
        given["event"] = np.asarray(event, dtype=np.float64)
        return Earnings(*(np.asarray(evaluate(it, given, len(event))) for it in stated))

    def stated_earnings(
        self, event: Expression, amounts: Sequence[Expression]
    ) -> tuple[Expression, Expression]:
        """If flagged, and if passed."""
        assert self.profit is not None
        caught, false_alarm, cleared, missed = (
            it.stated(amounts) for it in vars(self.profit).values()
        )
        return event * caught + (1 - event) * false_alarm, event * missed + (1 - event) * cleared

    def flagged(self, probability: Floats, amounts: Floats) -> Flags:
        if self.cutoff is not None:
            return probability >= self.cutoff
        expected = self.earnings(probability, amounts)
        return expected.if_flagged >= expected.if_passed
