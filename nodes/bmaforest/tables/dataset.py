"""Encoded rows with their outcomes: what every method learns from."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.tables.schema import Schema


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows that have a target and a positive frequency.

    x: (rows, features), in the order of `schema.features`; NaN is missing, and nothing is infinite.
    y: the target's value, or the position of its class in `schema.target.classes`.
    weight: frequencies; a row of weight k stands for k rows.
    group: equal for rows that share an ID, and so must stay on one side of any split.
    time: larger for later rows.
    """

    schema: Schema
    x: Floats
    y: Floats
    weight: Floats
    group: Integers | None = None
    time: Floats | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Integers | Flags) -> "Dataset":
        return Dataset(
            self.schema,
            self.x[rows],
            self.y[rows],
            self.weight[rows],
            None if self.group is None else self.group[rows],
            None if self.time is None else self.time[rows],
        )

    def outcomes(self) -> Floats:
        """The target as a leaf holds it, (rows, width): the value, the event flag, or one-hot."""
        target = self.schema.target
        if target.task == "multiclass":
            return np.equal.outer(self.y, np.arange(target.width)).astype(np.float64)
        return self.y[:, np.newaxis]

    @cached_property
    def digest(self) -> str:
        """SHA-256 of everything here, whichever file format it came from."""
        digest = hashlib.sha256(repr(self.schema).encode())
        for array in (self.x, self.y, self.weight, self.group, self.time):
            digest.update(b"-" if array is None else np.ascontiguousarray(array).data)
        return digest.hexdigest()
