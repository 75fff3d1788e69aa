"""A model's program evaluated with numpy: the table of scores, named after Enterprise Miner's."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import product
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats
from bmaforest.errors import InputError
from bmaforest.expressions import Texts, Values, run
from bmaforest.model.contents import Contents
from bmaforest.scoring import columns
from bmaforest.scoring.amounts import read_amount
from bmaforest.scoring.contributions import path_units
from bmaforest.scoring.feed_checks import FeedCheck, FeedFaults
from bmaforest.scoring.program import Program
from bmaforest.tables.derived import values_of
from bmaforest.tables.encoder import Encoded
from bmaforest.tables.names import Names, quoted
from bmaforest.tables.table import Table

# By the name of a given column, the function that works it out. Only those in use are called.
Suppliers: TypeAlias = dict[str, Callable[[], Values]]

_LETTERS = (columns.UNSEEN_LEVEL, columns.INFINITE_VALUE, columns.OUT_OF_RANGE, columns.NEW_MISSING)
# Every set of letters, in the order of the binary numbers that their flags spell.
_WARNINGS = ["".join(parts) for parts in product(*(("", letter) for letter in _LETTERS))]


def score_table(
    program: Program, table: Table, encoded: Encoded, feed: FeedFaults | None = None
) -> pd.DataFrame:
    """The IDs and the program's outputs, for each row."""
    table.refuse_short_lines()
    ids = _ids(program.model, table.frame)
    if clashing := ids.keys() & program.outputs.keys():
        raise InputError(
            f"The ID column {quoted(min(clashing))} has the name of a score. "
            "Rename it and train again."
        )
    given = given_values(program, table, encoded, feed)
    scores = evaluated(program, given, len(table), program.outputs)
    return pd.DataFrame(ids | scores, index=table.frame.index)


def evaluated(
    program: Program, given: Suppliers, rows: int, names: Iterable[str]
) -> dict[str, Any]:
    """These outputs, as arrays of floats, of integers or of pandas' text."""
    sources = {name: program.outputs[name].name for name in names}
    known = {name: given[name]() for name in program.needs(sources)}
    found: dict[str, Any] = run(program.steps, known, rows, sources.values())
    found |= {name: it.to_array() for name, it in found.items() if isinstance(it, Texts)}
    return {
        name: found[source].astype(np.int64) if name in program.whole else found[source]
        for name, source in sources.items()
    }


def given_values(
    program: Program, table: Table, encoded: Encoded, feed: FeedFaults | None = None
) -> Suppliers:
    """numpy's way to each column of `Given`."""
    model, given, x = program.model, program.given, encoded.x
    schema, forest, posterior = model.schema, model.forest, model.posterior
    suppliers: Suppliers = {}

    def supply(names: Iterable[Any], matrix: Callable[[], Any]) -> None:
        """Columns that are worked out together, once."""
        whole = cache(matrix)
        for at, name in enumerate(names):
            suppliers[name.name] = partial(lambda at: whole()[at], at)

    supply(given.features.values(), lambda: [x[:, at] for at in given.features])
    supply(given.sums, lambda: forest.sums(x).T)
    supply(given.units.values(), lambda: path_units(forest, schema, program.moves, x).T)
    supply([given.warning], lambda: [_warnings(encoded, feed or FeedCheck.of(model)(encoded))])
    if (amounts := model.amount_forest) is not None:
        supply([given.amount_sum], lambda: amounts.sums(x).T)
    if posterior is not None:
        level = columns.INTERVAL_LEVEL
        supply(given.interval, lambda: posterior.interval(forest, x, level, new_row=True).T)
    for source, code in given.special_codes.items():
        suppliers[code.name] = partial(_special_codes, model, source, x)
    for at, column in given.amount_inputs.items():
        suppliers[given.amounts[at].name] = partial(read_amount, schema, column, table)
    if given.columns:
        needed = set(program.needs(program.outputs))
        read = {name: it for name, it in given.columns.items() if it.name in needed}
        supply(read.values(), lambda: list(values_of(schema, table, read).values()))
    return suppliers


def _special_codes(model: Contents, source: int, x: Floats) -> Floats:
    codes = np.full(len(x), np.nan)
    for at, feature in model.schema.indicators.items():
        if feature.source == source:
            codes[x[:, at] == 1] = feature.special_code
    return codes


def _warnings(encoded: Encoded, feed: FeedFaults) -> Texts:
    flags = (encoded.unseen, encoded.infinite, feed.out_of_range, feed.newly_missing)
    return Texts(np.ravel_multi_index(flags, (2,) * len(flags)), _WARNINGS)


def _ids(model: Contents, frame: pd.DataFrame) -> dict[str, Any]:
    """Scoring does not need them, so those that are absent are passed over."""
    if not model.schema.ids:
        return {}
    names = Names(frame.columns.tolist())
    found = {name: names.find(name) for name in model.schema.ids}
    return {name: frame.iloc[:, at].array for name, at in found.items() if at is not None}
