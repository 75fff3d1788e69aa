"""Rows that stand in a table more than once: they stay together, and count as one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.phrases import counted
from bmaforest.statistics.copies import find_copies, find_joined_copies
from bmaforest.tables.names import listed
from bmaforest.tables.roles.declared import TypedColumns
from bmaforest.tables.roles.identifiers import join_groups

# A smaller share of copies changes no figure, and is worth only a note.
_FEW = 0.002


@dataclass(frozen=True, eq=False)
class Repeats:
    """By row. original: the first row like it. copies: how many rows have that original."""

    original: Integers
    copies: Integers
    are_few: bool
    words: str

    def within(self, group: Integers | None) -> Integers:
        return self.original if group is None else join_groups(group, self.original)


def find_repeats(
    typed: TypedColumns, y: Floats, rows: Flags, group: Integers | None, time: Floats | None = None
) -> Repeats | None:
    """Among the marked rows. `group` is equal for rows that share an ID."""
    own, marked, compared = np.arange(len(y)), np.flatnonzero(rows), _compared(typed)
    x, original = typed.table.values[np.ix_(marked, compared)], own.copy()
    first, joined = find_joined_copies(x, y[marked])
    apart = listed([typed.table.names.names[at] for at in compared[joined]]) if len(joined) else ""
    if group is not None:
        # Rows that are too ordinary to tell from chance are copies all the same if their IDs agree.
        by_id = find_copies(np.column_stack([group[marked], x]), y[marked])
        _, firsts, at = np.unique(join_groups(first, by_id), return_index=True, return_inverse=True)
        first = firsts[at]
        if time is not None:
            # An account whose month is like its last is no copy.
            first = (
                pd.Series(own[: len(first)])
                .groupby([first, time[marked]])
                .transform("first")
                .to_numpy()
            )
    original[marked] = marked[first]
    if not len(later := np.flatnonzero(original != own)):
        return None
    numbers = typed.row_numbers + 1
    words = (
        f"The table has {counted(len(later), 'repeated row')} among {len(marked):,}"
        f"{apart and f', alike in all but {apart}'}: row {numbers[later[0]]:,} is a copy of row "
        f"{numbers[original[later[0]]]:,}, for one. Copies stay "
        "together in partitions, bags and folds, and count as one row. Check the joins that made "
        'the table; if these are separate cases, set copies = "each".'
    )
    are_few = len(later) < _FEW * len(marked)
    return Repeats(original, np.bincount(original)[original], are_few, words)


def _compared(typed: TypedColumns) -> Integers:
    """The inputs, less those in which copies may differ: IDs, row numbers and dates of loading."""
    table, positions = typed.table, []
    head = np.sort(table.values[:1000], axis=0)
    like_keys = np.all(head[1:] > head[:-1], axis=0) & np.all(head == np.round(head), axis=0)
    for position, kind in enumerate(table.kinds):
        is_input = typed.declared.roles.get(position, "input") == "input"
        is_key = like_keys[position] and pd.Index(table.values[:, position]).is_unique
        is_stamp = kind.storage == "date" or position in typed.guessed_ids
        if is_input and not (is_key or is_stamp):
            positions.append(position)
    return np.array(positions, dtype=np.intp)
