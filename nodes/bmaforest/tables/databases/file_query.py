"""A --query over files. DuckDB sees them as our reader reads them, and can open nothing itself."""

import os
from collections.abc import Collection, Generator
from dataclasses import replace
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import sqlglot
from sqlglot import exp

from bmaforest.errors import InputError
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables import limits
from bmaforest.tables.databases.queries import one_select
from bmaforest.tables.names import DATA_ROW, Names, listed, name_key
from bmaforest.tables.schema import Schema
from bmaforest.tables.sources.files import FileSource
from bmaforest.tables.sources.typed_columns import typed_frame
from bmaforest.tables.table import Table

_BATCH_ROWS = 50_000
# With one thread the rows come in the same order each time, and so do the partitions.
_CONFIG: dict[str, str | int] = {
    "enable_external_access": False,
    "threads": 1,
    "temp_directory": "",
}


class FileQuery:
    """The query's one bare table name, whatever it is, stands for the file."""

    def __init__(self, path: str | os.PathLike[str], reading: ReadingSettings) -> None:
        self._source, self._path = FileSource(path, reading), Path(path).expanduser()
        self._query = one_select(reading.query or "", "duckdb")
        self.file, self.name = self._source.file, self._source.name
        self.place = f"{self._source.place} ({self._query})"
        self.notes: list[str] = []
        self.empty_rows = 0

    def load(self) -> Table:
        return self._result(takes_short_lines=True)

    def stream(self, schema: Schema, only: Collection[str] = ()) -> Generator[Table]:
        """A join or a window needs every row, so the file is held in memory."""
        table = self._result(takes_short_lines=False)
        self.notes = list(table.facts.notes)
        for start in range(0, max(1, len(table)), _BATCH_ROWS):
            yield table.with_frame(table.frame.iloc[start : start + _BATCH_ROWS])

    def _result(self, *, takes_short_lines: bool) -> Table:
        own_names, others = self._files()
        own = self._source.load()
        tables = {name: FileSource(path, ReadingSettings()).load() for name, path in others.items()}
        notes = [f"{name}: {note}" for name, it in tables.items() for note in it.facts.notes]
        try:
            with duckdb.connect(config={**_CONFIG}) as connection:
                for name, table in (tables | dict.fromkeys(own_names, own)).items():
                    if not takes_short_lines:
                        table.refuse_short_lines()
                    rows = table.frame.dropna(how="all") if table.facts.short_lines else table.frame
                    connection.register(name, pa.Table.from_pandas(rows, preserve_index=False))
                cells = _fetched(connection.sql(self._query).to_arrow_reader(_BATCH_ROWS))
        except duckdb.PermissionException:
            raise InputError(
                "The --query cannot open a file itself: write JOIN 'other.csv'."
            ) from None
        except (duckdb.Error, OSError) as error:
            cause = " ".join(str(error).partition("\nLINE ")[0].split())
            raise InputError(f"Cannot run the --query on {self.name}: {cause}") from None
        Names(cells.column_names).refuse_duplicates()
        frame = typed_frame(cells).set_axis(pd.RangeIndex(len(cells), name=DATA_ROW))
        return Table(frame, replace(own.facts, notes=(*own.facts.notes, *notes), short_lines=()))

    def _files(self) -> tuple[list[str], dict[str, Path]]:
        """The query's names for the file, and the paths of the other files that it names."""
        try:
            tree = sqlglot.parse_one(self._query, read="duckdb")
        except sqlglot.ParseError as error:
            at = error.errors[0]
            raise InputError(
                f"The --query has a mistake on line {at['line']}, near {at['highlight']!r}."
            ) from None
        inner = {name_key(it.alias) for it in tree.find_all(exp.CTE)}
        names = {".".join(part.name for part in it.parts) for it in tree.find_all(exp.Table)}
        names = {name for name in names if name and name_key(name) not in inner}
        paths = {name: self._found(name) for name in sorted(names) if Path(name).suffix}
        others = {name: path for name, path in paths.items() if path != self._path.resolve()}
        own = sorted(names - set(others))
        if len({name_key(name) for name in own if name not in paths}) > 1:
            raise InputError(
                f"The --query reads {listed(own)}, but only one of them can be {self.name}. "
                "Name other files in quotes, as in JOIN 'bureau.csv'."
            )
        return own, others

    def _found(self, name: str) -> Path:
        """Beside the file, or else from the working folder."""
        beside = self._path.parent / Path(name).expanduser()
        return (beside if beside.exists() else Path(name).expanduser()).resolve()


def _fetched(batches: pa.RecordBatchReader) -> pa.Table:
    kept, cells = [], 0
    for batch in batches:
        limits.CELLS.check(cells := cells + batch.num_rows * batch.num_columns, "The --query")
        kept.append(batch)
    table = pa.Table.from_batches(kept, batches.schema)
    # DuckDB's sum of whole numbers has 128 bits.
    sums = pa.decimal128(38, 0)
    columns = [it.cast(pa.float64()) if it.type == sums else it for it in table.columns]
    return pa.table(columns, names=table.column_names)
