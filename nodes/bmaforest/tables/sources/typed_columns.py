"""From the columns of a format that stores their types to a DataFrame."""

from collections.abc import Collection
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bmaforest.tables import limits
from bmaforest.tables.cells.values import cell_text, plain_text
from bmaforest.tables.names import name_key, quoted
from bmaforest.tables.sources.frames import frame_of, text_column
from bmaforest.tables.sources.text_rows import tidy
from bmaforest.tables.table import FileFacts

_CHUNK_CELLS = 1_000_000
_UNNAMED_INDEX = "__index_level_"


class TypedRows(NamedTuple):
    table: pa.Table
    facts: FileFacts


def chunk_rows(cells: int, columns: int, packed: int, whole: bool) -> int:
    """How many rows to read at a time, from a file that is within the limits."""
    limits.COLUMNS.check(columns)
    if whole:
        limits.check_memory(cells, packed)
    return min(65_536, max(100, _CHUNK_CELLS // max(1, columns)))


def typed_frame(table: pa.Table, ids: Collection[str] = ()) -> pd.DataFrame:
    """Decimals are text in `ids`, so that every chunk gives them one type."""
    keys, names = set(map(name_key, ids)), list(map(plain_text, table.column_names))
    kept = [at for at, name in enumerate(names) if not name.startswith(_UNNAMED_INDEX)]
    columns = {at: _column(table.column(at), names[at], name_key(names[at]) in keys) for at in kept}
    return frame_of(columns, names)


def _column(cells: pa.ChunkedArray, name: str, is_id: bool) -> Any:
    kind, types = cells.type, pa.types
    if types.is_decimal(kind):
        texts = cells.cast(pa.string())
        numbers = texts.cast(pa.float64())
        if kind.scale > 0 and not is_id and (pc.max(pc.abs(numbers)).as_py() or 0) < 1e15:
            return numbers.to_numpy()
        cells = pc.replace_substring_regex(texts, r"\.0*$|^(0)E-\d+$|(\.\d*[1-9])0+$", r"\1\2")
    elif types.is_nested(kind) or types.is_binary(kind) or types.is_time(kind):
        return pd.array(list(map(cell_text, cells.to_pylist())), dtype="str")
    elif (types.is_integer(kind) or types.is_boolean(kind)) and cells.null_count:
        # As floats, long IDs would lose digits.
        return pd.array(cells[:0].to_numpy()).dtype.__from_arrow__(cells)
    elif not (types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind)):
        return cells.to_pandas(date_as_object=False).array
    texts = cells.cast(pa.large_string()).combine_chunks()
    return text_column([tidy(texts, lambda _: f"column {quoted(name)}")])
