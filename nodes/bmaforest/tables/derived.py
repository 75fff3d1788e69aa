"""The values of derived columns, worked out from a table's raw ones."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bmaforest.expressions import Texts, Type, Values, needed_steps, run, text_key
from bmaforest.tables.cell_reader import CellReader
from bmaforest.tables.cells.values import cell_text, distinct
from bmaforest.tables.names import name_key
from bmaforest.tables.schema import Input, Schema, code_values
from bmaforest.tables.table import Table

# Of years 1 to 9999. A date beyond them is missing.
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896


def values_of(schema: Schema, table: Table, names: Iterable[str]) -> dict[str, Values]:
    """Of these columns of `schema.derived`, raw or derived. Only what they need is read."""
    names = list(names)
    steps, read = needed_steps(schema.derived.steps, names)
    sources = [one for one in schema.derived.sources if one.name in read]
    reader = CellReader(schema, sources)
    positions = dict(zip(sources, reader.locate(table.frame), strict=True))
    others = [one for one in sources if one.storage != "text"]
    given: dict[str, Values] = {
        one.name: _texts(one, table.frame.iloc[:, at])
        for one, at in positions.items()
        if one.storage == "text"
    }
    for one, values in zip(others, CellReader(schema, others)(table).T, strict=True):
        codes = [twin for code in one.special_codes for twin in code_values(code)]
        values[np.isinf(values) | np.isin(values, codes)] = np.nan
        given[one.name] = values
    return run(steps, given, len(table), names)


def with_derived(schema: Schema, table: Table, names: Iterable[str] | None = None) -> Table:
    """The table with those of these columns that are derived (default: all that are).

    They replace any of the same name, since the model's own definition is the one that counts.
    """
    types = {step.name: step.expression.type for step in schema.derived.steps}
    if not (wanted := [name for name in (types if names is None else names) if name in types]):
        return table
    values, frame, keys = values_of(schema, table, wanted), table.frame, set(map(name_key, wanted))
    added = pd.DataFrame({name: _cells(values[name], types[name]) for name in wanted}, frame.index)
    kept = frame.loc[:, [name_key(str(name)) not in keys for name in frame.columns]]
    return table.with_frame(pd.concat([kept, added], axis=1))


def derivable(schema: Schema, table: Table, names: Iterable[str]) -> list[str]:
    """Those of these columns that the table holds, or from whose raw columns they follow."""
    held = {name_key(str(name)) for name in table.frame.columns}
    return [it for it in names if held.issuperset(map(name_key, schema.derived.feeding([it])))]


def with_derivable(schema: Schema, table: Table) -> Table:
    """With each derived column whose raw columns the table has."""
    names = [step.name for step in schema.derived.steps if not schema.derived.formula]
    return with_derived(schema, table, derivable(schema, table, names))


def _texts(column: Input, cells: pd.Series) -> Texts:
    codes, values = distinct(cells)
    texts = [cell_text(value) for value in values]
    is_known = [text is not None and text_key(text) not in column.missing_words for text in texts]
    places = np.where([*is_known, False], np.arange(len(texts) + 1), -1)
    return Texts(places[codes], [text or "" for text in texts])


def _cells(values: Values, kind: Type) -> Any:
    if isinstance(values, Texts):
        return values.to_array()
    if kind != "date":
        return values
    days = np.where((values >= _FIRST_DAY) & (values <= _LAST_DAY), values, np.nan)
    return days.astype("M8[D]").astype("M8[s]")
