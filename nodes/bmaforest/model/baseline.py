"""What the training population looked like, frozen in the model for monitoring."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Baseline:
    """Plain values and dataclasses only: the model file stores this as JSON."""

    rows: float
