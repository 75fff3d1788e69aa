"""From the trees' weighted sum to a prediction, with calibration and prior correction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.expressions import Expression, Step, call, case, column, constant, run, sum_of

Scale = Literal["value", "probability", "log-odds"]
# Takes a name, an expression and a note, and gives the column that then holds the result.
Let = Callable[[str, Expression, str], Expression]


@dataclass(frozen=True)
class Link:
    """`scale` says what the trees add up to. A "value" is the prediction itself.

    Otherwise the sum gives each class a share q: as it is (kept within 0 and 1), or by softmax.
    A binary sum speaks of the event, against 1 - sum, or against log-odds 0. Then

        probability[k] ∝ prior_factors[k] * factors[k] * (q[k] + floor) ** powers[k]

    For two classes that is beta calibration. An empty tuple stands for all ones.
    """

    scale: Scale
    floor: float = 0.0
    powers: tuple[float, ...] = ()
    factors: tuple[float, ...] = ()
    prior_factors: tuple[float, ...] = ()

    def __call__(self, total: Floats) -> Floats:
        """(rows, width) sums to (rows, classes) probabilities, or to (rows, 1) values."""
        if self.scale == "value":
            return total
        steps: list[Step] = []

        def let(name: str, expression: Expression, note: str) -> Expression:
            steps.append(Step(name, expression))
            return steps[-1].result

        sums = {str(at): values for at, values in enumerate(total.T)}
        names = [it.name for it in self.stated(list(map(column, sums)), let)]
        # Stored column after column, since numpy is slow along rows of two.
        return np.array(list(run(steps, sums, len(total), names).values())).T

    def stated(self, totals: Sequence[Expression], let: Let) -> list[Expression]:
        """The columns of the predictions, after the steps that work them out."""

        def each(name: str, values: Sequence[Expression], note: str = "") -> list[Expression]:
            return [let(f"{name}_{n}", it, note * (n == 1)) for n, it in enumerate(values, start=1)]

        def normalised(name: str, parts: Sequence[Expression]) -> list[Expression]:
            whole = let(f"{name}_sum", sum_of(parts), "")
            return each(name, [part / whole for part in parts], "Each class's part of their sum.")

        if self.scale == "value":
            return list(totals)
        if self.scale == "probability":
            shares = each("kept", [case([(it < 0, 0), (it > 1, 1)], it) for it in totals])
            shares = [let("rest", 1 - shares[0], ""), *shares] if len(totals) == 1 else shares
        else:
            logits = [constant(0), *totals] if len(totals) == 1 else totals
            top = let("top", call("greatest", *logits), "Subtracted so that exp cannot overflow.")
            shares = normalised("share", each("odds", [call("exp", it - top) for it in logits]))
        if not (self.floor or self.powers or self.factors or self.prior_factors):
            return shares
        adjusted = [self._adjusted(at, share) for at, share in enumerate(shares)]
        return normalised("p", each("adjusted", adjusted, "Calibration and prior correction."))

    def _adjusted(self, position: int, share: Expression) -> Expression:
        value = share + self.floor if self.floor else share
        if (power := self.powers[position] if self.powers else 1) != 1:
            # Languages disagree on 0 ** 0.
            value = call("power", value, power) if power else constant(1)
        for factors in filter(None, (self.factors, self.prior_factors)):
            value = value * factors[position]
        return value


def matching_cutoff(link: Link) -> float:
    """The corrected event probability that matches one half on the oversampled rows."""
    factors = link.prior_factors or (1.0,)
    return factors[-1] / (factors[-1] + factors[0])
