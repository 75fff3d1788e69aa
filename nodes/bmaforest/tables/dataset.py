"""Encoded rows with their outcomes: what every method learns from."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.statistics.hold_out import hold_out, latest
from bmaforest.statistics.weights import Weights, weights_of
from bmaforest.tables.schema import Schema


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows that have a target and a positive weight.

    x: (rows, features), in the order of `schema.features`; NaN is missing, and nothing is infinite.
    y: the target's value, or the position of its class in `schema.target.classes`.
    weight: what a row adds to any total: its frequency, or its sampling weight scaled to a mean
        of 1. A row and its copies share one row's weight.
    group: equal for copies and for rows that share an ID, which stay on one side of any split but
        one by time.
    time: larger for later rows.
    copies: how many times the row stands in the table; None if no row is repeated.
    validates: the validation rows, if they are given and not to be drawn.
    block: what bags and folds hold out whole, in place of groups: a run of periods under a time,
        or else a lot into which the cases of a table of counts were dealt.
    """

    schema: Schema
    x: Floats
    y: Floats
    weight: Floats
    group: Integers | None = None
    time: Floats | None = None
    copies: Integers | None = None
    validates: Flags | None = None
    block: Integers | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Integers | Flags) -> "Dataset":
        arrays: dict[str, Any] = {
            name: it[rows] for name, it in vars(self).items() if isinstance(it, np.ndarray)
        }
        return replace(self, **arrays)

    @property
    def is_in_lots(self) -> bool:
        """Whether it is a table of counts whose cases were dealt into lots."""
        return self.block is not None and self.time is None

    @property
    def kept_together(self) -> Integers | None:
        """Equal for rows that are in one bag or fold. None if each row is on its own."""
        return self.group if self.block is None else self.block

    def hold_out(self, share: float, random: np.random.Generator) -> Flags:
        """About this share of the rows: the latest if there is a time, else a stratified draw."""
        if self.time is not None:
            return latest(share, self.time, self.weighing.cases)
        is_stratified = self.schema.target.classes and self.block is None
        return hold_out(
            share,
            random,
            rows=len(self),
            classes=self.y if is_stratified else None,
            group=self.kept_together,
            copies=self.copies,
        )

    def without_bands(self) -> "Dataset":
        """A level's position means nothing to a method that learns no bands. They come last."""
        if not self.schema.features[-1].is_band:
            return self
        inputs = tuple(replace(column, is_banded=False) for column in self.schema.inputs)
        schema = replace(self.schema, inputs=inputs)
        return replace(self, schema=schema, x=self.x[:, : len(schema.features)])

    @property
    def weighing(self) -> Weights:
        """The weights as a test or an interval must read them."""
        sampled = self.schema.weight is not None
        if self.copies is None:
            return weights_of(self.weight, sampled=sampled)
        whole = weights_of(np.round(self.weight * self.copies, 9), sampled=sampled)
        return Weights(whole.size / self.copies, whole.variance / self.copies)

    @property
    def mean_weight(self) -> float:
        """Of a row together with its copies."""
        rows = len(self) if self.copies is None else np.sum(1 / self.copies)
        return float(self.weight.sum() / rows)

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
        if self.validates is not None:
            digest.update(self.validates.tobytes())
        return digest.hexdigest()
