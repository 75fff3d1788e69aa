"""Scores that wait in a temporary file until the last of them is there."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from tempfile import TemporaryFile
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from bmaforest.errors import InputError
from bmaforest.tables.names import quoted

_BATCH_ROWS = 20_000


@dataclass(frozen=True)
class Spool:
    """longest: the most characters in each column."""

    file: IO[bytes]
    schema: pa.Schema
    rows: int
    longest: list[int]

    @property
    def plain_names(self) -> list[str]:
        """They stand for the columns' own names wherever a driver writes the statement."""
        return [f"c{at}" for at in range(len(self.schema))]

    def batches(self) -> Iterator[pa.Table]:
        self.file.seek(0)
        for batch in pa.ipc.open_stream(self.file):
            yield pa.table(batch.columns, names=self.plain_names)


@contextmanager
def spooled(tables: Iterable[pa.Table], key: Sequence[str]) -> Iterator[Spool]:
    """There is at least one table. Every row must have a value in the columns of `key`."""
    first, rows = next(coming := iter(tables)), 0
    longest = [0] * first.num_columns
    with TemporaryFile() as file:
        with pa.ipc.new_stream(file, first.schema) as writer:
            for table in (it.cast(first.schema) for it in chain([first], coming)):
                for name in (name for name in key if table[name].null_count):
                    row = rows + pc.index(table[name].is_null(), True).as_py() + 1
                    raise InputError(
                        f"Row {row:,} has no {quoted(name)}, so a later run would add it again. "
                        "Fill it in, or leave the row out."
                    )
                for at, cells in enumerate(table.columns):
                    if cells.type in (pa.string(), pa.large_string()):
                        longest[at] = max(longest[at], pc.max(pc.utf8_length(cells)).as_py() or 0)
                writer.write_table(table, _BATCH_ROWS)
                rows += len(table)
        yield Spool(file, first.schema, rows, longest)
