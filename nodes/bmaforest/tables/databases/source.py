"""A table or a query as a source. Rows come through a server-side cursor, where there is one."""

from collections.abc import Collection, Generator
from contextlib import closing, suppress

import pandas as pd
import pyarrow as pa
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from bmaforest.errors import InputError, did_you_mean
from bmaforest.settings.database_urls import Url
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables import limits
from bmaforest.tables.cells.values import plain_text
from bmaforest.tables.databases.columns import Column, joined
from bmaforest.tables.databases.connections import connect, engine_name, execute
from bmaforest.tables.databases.table_names import TableName, identifier
from bmaforest.tables.names import DATA_ROW, Names, listed, name_key, quoted
from bmaforest.tables.schema import Schema
from bmaforest.tables.sources.typed_columns import typed_frame
from bmaforest.tables.table import FileFacts, Table

# Until it is typed, each cell is a Python object of some 50 bytes.
BATCH_CELLS = 250_000


class DatabaseSource:
    def __init__(self, url: str, reading: ReadingSettings) -> None:
        self.url, self._reading = Url(url), reading
        table, query = (self.url.table, None) if self.url.table else (reading.table, reading.query)
        self.file = self.url.file
        if bool(table) == bool(query):
            raise InputError(f"Say what to read from {self.url} with either --table or --query.")
        self._table, self._query = TableName.of(table, "--table") if table else None, query or ""
        self.name = table or "a query"
        self.place = str(self.url) if self.url.table else f"{self.url} ({table or query})"
        self.notes: list[str] = []
        self.empty_rows = 0
        self._columns: list[Column] = []

    def load(self) -> Table:
        batches, cells, size = [], 0, 0
        with closing(self._batches((), ())) as coming:
            for batch in coming:
                limits.CELLS.check(cells := cells + batch.num_rows * batch.num_columns)
                limits.UNPACKED.check((size := size + batch.nbytes) / 2**30)
                batches.append(batch)
        names = batches[0].schema.names
        Names(names).refuse_duplicates()
        columns = [joined([batch.column(at) for batch in batches]) for at in range(len(names))]
        return self._typed(pa.table(columns, names=names), 0, ())

    def stream(self, schema: Schema, only: Collection[str] = ()) -> Generator[Table]:
        dates = [it.name for it in schema.raw_columns if it.storage == "date"]
        ids, done = set(map(name_key, schema.ids)), 0
        first_types: dict[int, pa.DataType] = {}
        with closing(self._batches(only, ids)) as coming:
            for batch in coming:
                names, columns = batch.schema.names, [joined([cells]) for cells in batch.columns]
                for at in (at for at, name in enumerate(names) if name_key(name) in ids):
                    kind = first_types.setdefault(at, columns[at].type)
                    columns[at] = _id_as(kind, batch.column(at), names[at])
                yield self._typed(pa.table(columns, names=names), done, dates)
                done += len(batch)

    def _typed(self, cells: pa.Table, first_row: int, dates: Collection[str]) -> Table:
        columns = zip(cells.column_names, self._columns, strict=True)
        text = [plain_text(name) for name, column in columns if column.is_text]
        facts = FileFacts(stored_as=dict.fromkeys(text, "text")).as_stated(self._reading, dates)
        rows = pd.RangeIndex(first_row, first_row + len(cells), name=DATA_ROW)
        return Table(typed_frame(cells).set_axis(rows), facts)

    def _batches(self, only: Collection[str], ids: Collection[str]) -> Generator[pa.RecordBatch]:
        """At least one. `ids` are keys of names."""
        with connect(self.url, f"read {self.name} from", read_only=True) as connection:
            statement = self._statement(connection, only, ids)
            result = execute(connection, statement, stream_results=True)
            if not result.returns_rows:
                raise InputError("The --query gives no table. Write one SELECT statement.")
            # The cursor has already gone if its first fetch found nothing.
            codes = [it[1] for it in result.cursor.description] if result.cursor else None
            every = list(result.keys())
            limits.COLUMNS.check(len(every))
            kept, engine = _wanted(every, only, ids), engine_name(connection)
            names = [every[at] for at in kept]
            self._columns = [
                Column(engine, codes and codes[at], name_key(every[at]) in ids) for at in kept
            ]
            rows = result.fetchmany(size := max(100, BATCH_CELLS // max(1, len(every))))
            while True:
                cells = list(zip(*rows, strict=True)) or [()] * len(every)
                columns = zip(self._columns, kept, strict=True)
                yield pa.record_batch([it.typed(cells[at]) for it, at in columns], names=names)
                if not (rows := result.fetchmany(size)):
                    return

    def _statement(
        self, connection: Connection, only: Collection[str], ids: Collection[str]
    ) -> str:
        if self._table is None:
            return self._query
        table = self._table.sql(connection)
        try:
            with execute(connection, f"SELECT * FROM {table} WHERE 1 = 0") as result:
                names = list(result.keys())
        except DBAPIError:
            connection.rollback()
            self._refuse_if_absent(connection, self._table)
            raise
        kept = [identifier(connection, names[at]) for at in _wanted(names, only, ids)]
        return f"SELECT {', '.join(kept) if len(kept) < len(names) else '*'} FROM {table}"

    def _refuse_if_absent(self, connection: Connection, table: TableName) -> None:
        with suppress(SQLAlchemyError, NotImplementedError):
            tables, views = table.neighbours(connection)
            if table.name not in (known := sorted([*tables, *views])):
                others = f" It has {listed(known)}." if known else ""
                hint = did_you_mean(table.name, known) or others
                raise InputError(f"{self.url} shows no table {quoted(self.name)}.{hint}")


def _wanted(names: list[str], only: Collection[str], ids: Collection[str]) -> list[int]:
    """If a column is absent, the others are needed to suggest which was meant."""
    keys, wanted = list(map(name_key, names)), set(map(name_key, only))
    kept = [at for at, key in enumerate(keys) if key in wanted]
    return kept if kept and wanted.difference(ids) <= set(keys) else list(range(len(keys)))


def _id_as(kind: pa.DataType, cells: pa.Array, name: str) -> pa.Array:
    """An ID is written out again, so it needs one type from the first row to the last."""
    if cells.type not in (kind, pa.null()) and kind != pa.string():
        raise InputError(
            f"The ID column {quoted(name)} holds values of several types. "
            "Cast it to text in a --query."
        )
    return cells.cast(kind)
