"""Writing a table in chunks, as CSV or Parquet, or as a folder of such parts."""

import gzip
import re
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bmaforest.errors import InputError
from bmaforest.tables.atomic_files import replacing
from bmaforest.tables.names import listed

_PARQUET = (".parquet", ".pq")
_PART = re.compile(r"scores-[0-9]+\.(?:parquet|csv|csv\.gz)")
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
            write(_alike(map(to_arrow, frames)), stream)


@contextmanager
def folder_of_parts(path: Path, count: int) -> Iterator[list[Path]]:
    """Yield the files to write. Their folder becomes `path` only if all are there at the end.

    They are Parquet, unless the folder's name ends as a CSV file's does.
    """
    name, final = path.name.lower(), path.resolve()
    ending = next((it for it in (".csv", ".csv.gz") if name.endswith(it)), ".parquet")
    if final.exists() and not (final.is_dir() and all(map(_is_part, final.iterdir()))):
        raise InputError(f"{path} exists, and is not a folder of scores. Give --out another name.")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(mkdtemp(prefix=".", suffix=".partial", dir=final.parent))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        # Workers may run under other accounts, so it is as open as the folder around it.
        shutil.copymode(final.parent, scratch)
        (new := scratch / "new").mkdir()
        shutil.copymode(final if final.exists() else new, new)
        digits = max(5, len(str(count)))
        files = [new / f"scores-{number:0{digits}}{ending}" for number in range(count)]
        yield files
        if not all(file.is_file() for file in files):
            raise InputError(f"Not every part reached {final.parent}. Write to a shared folder.")
        for left_over in set(new.iterdir()) - set(files):
            left_over.unlink()
        _swap(new, final, scratch / "earlier")
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _is_part(path: Path) -> bool:
    return bool(_PART.fullmatch(path.name)) and path.is_file()


def _swap(new: Path, final: Path, aside: Path) -> None:
    try:
        if final.exists():
            final.rename(aside)
        new.rename(final)
    finally:
        if aside.exists() and not final.exists():
            aside.rename(final)


def to_arrow(frame: pd.DataFrame) -> pa.Table:
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    # A category's codes may be of another width in the next chunk.
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in table.columns
    ]
    return pa.table(columns, names=table.column_names)


def _alike(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    names = None
    for table in tables:
        if (names := names or table.column_names) != table.column_names:
            differing = listed(sorted(set(names) ^ set(table.column_names)))
            raise InputError(f"Only some of the files have {differing}. Score them one by one.")
        yield table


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
