"""Where a table comes from. Training, `inspect`, `score` and `monitor` know no more than this."""

import os
from collections.abc import Collection, Generator
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from bmaforest.errors import InputError
from bmaforest.settings.database_urls import Url, is_url
from bmaforest.settings.layers import validated
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.schema import Schema
from bmaforest.tables.sources.files import FileSource
from bmaforest.tables.table import Table


class Source(Protocol):
    """`name` is for people, and `place` says in full where it is. Neither holds a password.

    `file` is the one that holds it, if any. `notes` and `empty_rows` are complete after the last
    chunk.
    """

    name: str
    place: str
    file: Path | None
    notes: list[str]
    empty_rows: int

    def load(self) -> Table:
        """The whole table, as numbers, dates and text."""

    def stream(self, schema: Schema, only: Collection[str] = ()) -> Generator[Table]:
        """At least one chunk, for `encode`. Columns not named in `only` may be left out."""


def table_source(place: str | os.PathLike[str], reading: ReadingSettings) -> Source:
    """The source that a user's words stand for. Nothing is opened yet."""
    if isinstance(place, str) and is_url(place):
        # Imported here, so that reading a file does not wait for SQLAlchemy.
        from bmaforest.tables.databases.queries import one_select
        from bmaforest.tables.databases.source import DatabaseSource

        if reading.query:
            query = one_select(reading.query, Url(place).database)
            reading = reading.model_copy(update={"query": query})
        return DatabaseSource(place, reading)
    if reading.table:
        raise InputError(
            "--table needs a database's URL, such as sqlite:///loans.db, and "
            f"{Path(place).name} is a file's name."
        )
    if reading.query:
        from bmaforest.tables.databases.file_query import FileQuery

        return FileQuery(place, reading)
    return FileSource(place, reading)


def read_table(path: str | os.PathLike[str], **reading: Any) -> pd.DataFrame:
    """Read a table as its owner saved it: delimited text, Parquet, Excel, SAS, SPSS or Stata.

    Columns come as numbers, dates or text. One that a conversion would damage, such as IDs
    written 007, stays text. The keywords `encoding`, `separator`, `decimal`, `sheet`, `header`,
    `date_order`, `century_start` and `missing` override what is worked out from the file.
    `path` may be a database's SQLAlchemy URL, with the keyword `table` or `query`. On a file,
    `query` is DuckDB's SQL.
    """
    frame = table_source(path, validated(ReadingSettings, reading)).load().for_user()
    return frame.rename_axis(None)
