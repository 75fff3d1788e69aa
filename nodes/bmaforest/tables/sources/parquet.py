"""Parquet files, and folders of them as Spark and Hive write."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import parquet

from bmaforest.errors import InputError
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables import limits
from bmaforest.tables.names import quoted
from bmaforest.tables.sources.typed_columns import TypedRows, chunk_rows, typed_frame
from bmaforest.tables.table import FileFacts

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def files_in(path: Path) -> list[Path]:
    """The file itself, or those in a folder that are not a writer's own records."""
    if (path / "_delta_log").exists():
        raise InputError("It is a Delta table, whose files hold deleted rows too. Export it.")
    found = (file for file in sorted(path.rglob("*")) if file.is_file())
    shown = [it for it in found if all(p[0] not in "._" for p in it.relative_to(path).parts)]
    return shown if path.is_dir() else [path]


def parquet_rows(
    path: Path, reading: ReadingSettings, whole: bool, root: Path | None = None
) -> Iterator[TypedRows]:
    """`root` is the folder of which `path` is one part. The folders between may name columns."""
    files = files_in(path)
    try:
        about = list(map(parquet.read_metadata, files))
        packed = sum(file.stat().st_size for file in files)
        cells = sum(part.num_rows * part.num_columns for part in about)
        rows = chunk_rows(cells, about[0].num_columns, packed, whole)
        groups = (part.row_group(at) for part in about for at in range(part.num_row_groups))
        limits.check_unpacked(sum(group.total_byte_size for group in groups), packed, whole=whole)
        for file in files:
            folders = file.relative_to(root or path).parts[:-1]
            keys = [part.split("=", 1) for part in folders if "=" in part]
            for table in _tables(file, 2048 if whole else rows):
                for name, value in keys:
                    cell = pa.scalar(unquote(value).replace(_NULL_PARTITION, ""))
                    table = table.append_column(unquote(name), pa.repeat(cell, len(table)))
                yield TypedRows(table, FileFacts())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        raise InputError(f"It is damaged Parquet ({quoted(error)}). Export it again.") from None


def _tables(path: Path, rows: int) -> Iterator[pa.Table]:
    # Spark's timestamps would overflow as nanoseconds, at 9999-12-31.
    with parquet.ParquetFile(
        path, buffer_size=2**20, pre_buffer=False, coerce_int96_timestamp_unit="us"
    ) as file:
        # One long cell in a dictionary is copied into every row of a batch, so try a few first.
        for batch in islice(file.iter_batches(4), 1):
            texts = [at for at, kind in enumerate(batch.schema.types) if "string" in str(kind)]
            typed_frame(pa.table(batch.select(texts)))
        if file.metadata.num_rows == 0:
            yield file.read()
        yield from map(pa.table, file.iter_batches(rows, use_threads=False))
