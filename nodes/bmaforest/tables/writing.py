"""Writing a table in chunks, as CSV or Parquet."""

import gzip
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bmaforest.atomic_files import replacing
from bmaforest.errors import InputError

_PARQUET = (".parquet", ".pq")
# Endings that promise no other format. A date, as in scores.2024, is none.
_TEXT = re.compile(r"|\.(?:csv|txt|dat|out|tmp|[0-9_-]+)")
# A spreadsheet would run text that starts like this, unless it is a number or a lone sign.
_FORMULA_START = r"^(?:[\t\r]|[ \n]*[=+\-@])"
_HARMLESS = r"^(?:[+-]|[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)$"


def check_format(path: Path) -> None:
    name = Path(path.name.lower().removesuffix(".gz"))
    if path.suffix.lower() not in _PARQUET and not _TEXT.fullmatch(name.suffix):
        raise InputError(f"Cannot write {path}: name a .csv, .csv.gz or .parquet file.")


def write_chunks(frames: Iterable[pd.DataFrame], path: Path) -> None:
    """Atomically. There is at least one frame, and all have the same columns."""
    check_format(path)
    write = _write_parquet if path.suffix.lower() in _PARQUET else _write_csv
    with replacing(path) as scratch:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(scratch, "wb") as stream:
            write(map(to_arrow, frames), stream)


def to_arrow(frame: pd.DataFrame) -> pa.Table:
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    # A category's codes may be of another width in the next chunk.
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in table.columns
    ]
    return pa.table(columns, names=table.column_names)


def _write_parquet(tables: Iterator[pa.Table], stream: Any) -> None:
    from pyarrow import parquet

    first = next(tables)
    with parquet.ParquetWriter(stream, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _write_csv(tables: Iterator[pa.Table], stream: Any) -> None:
    """Arrow's own writer would quote every text cell, a class such as 1 included."""
    table = next(tables)
    stream.write(f"{','.join(_fields(pa.array(table.column_names)).to_pylist())}\n".encode())
    # A chunk is spelt while the next is read and scored.
    with ThreadPoolExecutor(1) as beside:
        spelt = beside.submit(_lines, table)
        for table in tables:
            stream.write(spelt.result())
            spelt = beside.submit(_lines, table)
        stream.write(spelt.result())


def _lines(table: pa.Table) -> pa.Buffer:
    fields: list[pa.Array] = []
    for column in table.columns:
        # Scores are given under two names, and spelling a number is slow.
        same = (it for it, other in zip(fields, table.columns, strict=False) if other == column)
        fields.append(next(same, None) or _fields(column.combine_chunks()))
    fields[-1] = pc.binary_join_element_wise(fields[-1], "", "\n")
    lines = pc.binary_join_element_wise(*fields, ",")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()


def _fields(cells: pa.Array) -> pa.Array:
    text = cells.cast(pa.string()).fill_null("")
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return text
    coded = pc.dictionary_encode(text)
    text = coded.dictionary
    is_formula = pc.and_not(
        pc.match_substring_regex(text, _FORMULA_START), pc.match_substring_regex(text, _HARMLESS)
    )
    text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
    # Semicolons and tabs too: a spreadsheet may split on them, and start a formula mid-cell.
    needs_quotes = pc.match_substring_regex(text, r'[",;\t\r\n]')
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, in_quotes, text).take(coded.indices)
