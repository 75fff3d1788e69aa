"""A further table, read as the training table was: test rows, rejects, or rows to validate on."""

from dataclasses import dataclass, replace

import numpy as np

from bmaforest.arrays import Integers
from bmaforest.errors import InputError
from bmaforest.scoring.cell_faults import count_faults, describe_faults
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.derived import with_derivable
from bmaforest.tables.encoder import Encoded, encode, encode_outcomes
from bmaforest.tables.exclusions import exclude, require_rows_left
from bmaforest.tables.names import listed, quoted
from bmaforest.tables.schema import Schema, Target
from bmaforest.tables.table import Table
from bmaforest.tables.waterfall import Removal, Waterfall, removals_for


@dataclass(frozen=True, eq=False)
class LaterRows:
    """The rows that were kept. The table's index counts the rows that were read, from 0."""

    table: Table
    data: Dataset
    encoded: Encoded
    notes: tuple[str, ...]
    removals: tuple[Removal, ...]

    @property
    def waterfall(self) -> Waterfall:
        return Waterfall(len(self.data), self.removals)


def read_rows(
    schema: Schema, table: Table, needed: Integers | None = None, *, has_outcomes: bool = True
) -> LaterRows:
    """Encode the inputs at the `needed` positions (default: all), with weights as they were read.

    Without outcomes the target's column is not looked at, and `y` is NaN.
    """
    excluded = exclude(schema, table, has_outcomes=has_outcomes)
    require_rows_left(excluded)
    table, numbers = table.take(excluded.kept), np.flatnonzero(excluded.kept)
    y, weight = encode_outcomes(schema if has_outcomes else _without_target(schema), table)
    noun = "weight" if schema.weight else "frequency"
    left_out = {
        f"a {noun} of 0": weight == 0,
        "no target": (weight > 0) & np.isnan(y) & has_outcomes,
    }
    kept = ~np.logical_or.reduce(list(left_out.values()))
    if not kept.any():
        name, feeders = schema.target.name, schema.derived.feeding([schema.target.name])
        lacks = f"a value of the target {quoted(name)}"
        lacks += "" if feeders == [name] else f", which is derived from {listed(feeders)}"
        raise InputError(
            f"No row has {lacks}." if weight.any() else "The table has no rows of data."
        )
    table = table.take(kept)
    table.refuse_short_lines()
    encoded = encode(schema, table, needed)
    table = with_derivable(schema, table)
    removals = (*excluded.removals, *removals_for(left_out))
    return LaterRows(
        table.with_frame(table.frame.set_axis(numbers[kept])),
        Dataset(schema, encoded.x, y[kept], weight[kept]),
        encoded,
        (
            *table.facts.notes,
            *(removal.sentence for removal in removals),
            *describe_faults(*count_faults(encoded)),
        ),
        removals,
    )


def _without_target(schema: Schema) -> Schema:
    """No column has a blank name."""
    return replace(schema, target=Target(""))
