"""The groups of the protected columns in a period's rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.errors import InputError
from bmaforest.model.contents import Contents
from bmaforest.model.protected import OTHER_NEW_GROUPS, UNKNOWN_GROUP
from bmaforest.statistics.group_rates import GroupRates, favourable_decision, group_rates
from bmaforest.tables.names import quoted
from bmaforest.tables.schema import level_key
from bmaforest.tables.table import Table

_OF_OUTCOMES = (
    *("false_positive_rate", "false_negative_rate"),
    *("predicted", "observed", "observed_low", "observed_high"),
)


@dataclass(frozen=True, eq=False)
class Groups:
    """Some rows' positions among the `names`."""

    positions: Integers
    names: tuple[str, ...]


def read_groups(model: Contents, table: Table) -> tuple[dict[int, Groups], list[str]]:
    """By position in `model.protected`, each row's group; and notes on the other columns.

    Scoring needs none of these columns, so a fault in one does not stop the run.
    """
    groups, notes = {}, []
    for at, protected in enumerate(model.protected):
        name = protected.column.name
        if table.column(name) is None:
            notes.append(f"There is no protected column {quoted(name)} to report on.")
            continue
        try:
            groups[at] = Groups(*protected.with_new_groups(model.schema, table))
        except InputError as fault:
            notes.append(f"Some rows are left out of the groups of {quoted(name)}. {fault}")
    return groups, notes


def rates_by_column(
    model: Contents, sums: Mapping[tuple[int, str], Floats], *, with_outcomes: bool
) -> dict[str, list[GroupRates]]:
    """`sums`: by position in `model.protected` and the group's name, its part of `group_sums`."""
    favourable = favourable_decision(
        model.schema.target.event_is, has_rule=model.decisions is not None
    )
    hidden: dict[str, Any] = {} if with_outcomes else dict.fromkeys(_OF_OUTCOMES, np.nan)
    found = {}
    for at, protected in enumerate(model.protected):
        own = {name: part for (column, name), part in sums.items() if column == at}
        if own := _in_order(own, protected.groups):
            rates = group_rates(tuple(own), np.array(list(own.values())), favourable)
            found[protected.column.name] = [replace(one, **hidden) for one in rates]
    return found


def _in_order(sums: dict[str, Floats], known: tuple[str, ...]) -> dict[str, Floats]:
    """Known groups, then new ones. What a single row holds may be a stray name or address."""
    new: dict[str, list[str]] = {}
    for name in sorted(sums.keys() - set(known)):
        new.setdefault(level_key(name), []).append(name)
    ordered = {name: sums[name] for name in known if name in sums}
    for spellings in new.values():
        total = np.sum([sums[name] for name in spellings], axis=0)
        _, size, variance, _ = total.sum(axis=(0, 1))
        name = spellings[0] if size**2 > 1.001 * variance else OTHER_NEW_GROUPS
        ordered[name] = ordered.get(name, 0) + total
    return dict(sorted(ordered.items(), key=lambda pair: pair[0] == UNKNOWN_GROUP))
