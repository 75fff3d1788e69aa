"""Named exclusions: rows that training, validation and monitoring leave out, and scoring never."""

from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Flags
from bmaforest.errors import InputError
from bmaforest.expressions import Step, evaluate
from bmaforest.phrases import counted
from bmaforest.tables.derived import values_of
from bmaforest.tables.names import listed, quoted
from bmaforest.tables.schema import Schema
from bmaforest.tables.table import Table
from bmaforest.tables.waterfall import Removal


@dataclass(frozen=True, eq=False)
class Excluded:
    """kept: by row. removals: one for each exclusion that was applied, in order."""

    kept: Flags
    removals: tuple[Removal, ...]


def exclude(schema: Schema, table: Table, *, has_outcomes: bool = True) -> Excluded:
    """A row leaves at the first exclusion that is true. One that is unknown keeps the row.

    An exclusion that reads the outcome, such as of indeterminate rows, applies only to a table
    that has outcomes.
    """
    outcome = set(schema.derived.feeding([schema.target.name]))
    has_outcomes = has_outcomes and all(table.column(name) is not None for name in outcome)
    kept, removals = np.ones(len(table), dtype=np.bool_), []
    for step in schema.exclusions:
        read = schema.derived.feeding(step.expression.columns)
        absent = [name for name in read if table.column(name) is None]
        if not has_outcomes and outcome.intersection(read) and (absent or outcome.issuperset(read)):
            continue
        if absent:
            raise InputError(
                f"The table lacks {listed(absent)}, which the exclusion {quoted(step.name)} needs. "
                f"Add or rename {'it' if len(absent) == 1 else 'them'}."
            )
        leaves = kept & _holds(step, schema, table)
        removals.append(Removal(step.name, int(leaves.sum()), is_exclusion=True))
        kept &= ~leaves
    return Excluded(kept, tuple(removals))


def require_rows_left(excluded: Excluded) -> None:
    if excluded.removals and not excluded.kept.any():
        most = max(excluded.removals, key=lambda removal: removal.rows)
        raise InputError(
            f"The exclusions leave no row: {quoted(most.name)} takes {counted(most.rows, 'row')}. "
            "An exclusion is true for the rows that leave."
        )


def _holds(step: Step, schema: Schema, table: Table) -> Flags:
    values = values_of(schema, table, step.expression.columns)
    return np.asarray(evaluate(step.expression, values, len(table))) == 1
