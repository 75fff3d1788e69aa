"""Protected columns, which are never inputs: their groups, as training defined them."""

from dataclasses import dataclass, replace

import numpy as np

from bmaforest.arrays import Integers
from bmaforest.tables.cells.values import cell_text, distinct
from bmaforest.tables.encoder import encode
from bmaforest.tables.schema import Input, Schema
from bmaforest.tables.table import Table

UNKNOWN_GROUP = "(missing)"
OTHER_NEW_GROUPS = "(other new groups)"
_MOST_NEW_GROUPS = 100


@dataclass(frozen=True)
class ProtectedColumn:
    """groups: a name for each level, or for each range between the `cuts`; then UNKNOWN_GROUP."""

    column: Input
    cuts: tuple[float, ...]
    groups: tuple[str, ...]

    def with_new_groups(self, schema: Schema, table: Table) -> tuple[Integers, tuple[str, ...]]:
        """Each row's position among `groups` followed by the unseen levels, and all those names."""
        encoded = encode(replace(schema, inputs=(self.column,)), table)
        values, thresholds = encoded.x[:, 0], list(map(self.column.threshold, self.cuts))
        known = values if self.column.levels else np.searchsorted(thresholds, values)
        positions = np.where(np.isnan(values), len(self.groups) - 1, known).astype(np.intp)
        cells = table.column(self.column.name)
        if cells is None or not encoded.unseen.any():
            return positions, self.groups
        codes, levels = distinct(cells[encoded.unseen])
        new = [str(cell_text(level)) for level in levels]
        if len(new) > _MOST_NEW_GROUPS:
            codes, new = np.zeros_like(codes), [OTHER_NEW_GROUPS]
        positions[encoded.unseen] = len(self.groups) + codes
        return positions, (*self.groups, *new)
