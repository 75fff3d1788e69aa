"""The columns that are held against the baseline."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bmaforest.errors import InputError
from bmaforest.model.baseline import Baseline
from bmaforest.model.contents import Contents
from bmaforest.tables.encoder import Encoded, encode
from bmaforest.tables.names import Names
from bmaforest.tables.schema import Derived, Schema
from bmaforest.tables.table import Table


@dataclass(frozen=True, eq=False)
class Watched:
    """The model's inputs, and after them the columns that only feed a derived one or a rule.

    used: the positions in `schema.inputs` of those that can change a score or a decision.
    """

    schema: Schema
    baseline: Baseline
    used: frozenset[int]

    @classmethod
    def of(cls, model: Contents) -> Self:
        if (baseline := model.baseline) is None:
            raise InputError("The model has no baseline to compare with. Import it with --data.")
        inputs, bins = list(model.schema.inputs), list(baseline.inputs)
        for raw in baseline.raw_columns:
            if raw.column.levels or raw.column.storage != "text":
                unlisted = raw.bins.shares[len(raw.column.levels)] if raw.column.levels else 0.0
                bins.append(replace(raw.bins, source=len(inputs)))
                inputs.append(replace(raw.column, unlisted_share=unlisted))
        needed = {*model.columns_needed, *(name for rule in model.rules for name in rule.columns)}
        used = {at for at, column in enumerate(inputs) if column.name in needed}
        return cls(
            replace(model.schema, inputs=tuple(inputs), derived=Derived()),
            replace(baseline, inputs=tuple(bins)),
            frozenset({*used, *model.inputs_needed.tolist()}),
        )

    def places_in(self, table: Table) -> dict[int, int]:
        """Where in the table each of these columns is, if it is there."""
        names, places = Names(table.frame.columns.tolist()), {}
        positions = {column.name: source for source, column in enumerate(self.schema.inputs)}
        for bins in self.baseline.inputs:
            place = names.find(self.schema.inputs[bins.source].name)
            # Where two inputs differ only in letter case, neither may stand in for the other.
            if place is not None and positions.get(names.names[place], bins.source) == bins.source:
                places[bins.source] = place
        return places

    def read(self, table: Table, sources: list[int]) -> tuple[Encoded, dict[int, str]]:
        """With the fault in each column that cannot be read, and that scoring did not need."""

        def encoded(some: list[int]) -> Encoded:
            return encode(self.schema, table, np.array(some, dtype=np.intp))

        try:
            return encoded(sources), {}
        except InputError:
            unreadable = {}
        for source in sources:
            try:
                encoded([source])
            except InputError as fault:
                unreadable[source] = str(fault)
        return encoded([source for source in sources if source not in unreadable]), unreadable
