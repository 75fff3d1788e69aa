"""A table as the place for scores. It gets all of them or none.

The source is closed before the table is opened, which SQLite and DuckDB need when both are in one
file. It also keeps the transaction short.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import pyarrow as pa
from sqlalchemy import Connection

from bmaforest.database_urls import IfExists, Url
from bmaforest.errors import InputError
from bmaforest.phrases import counted
from bmaforest.tables.databases.connections import connect, engine_name
from bmaforest.tables.databases.engines import ENGINES, Engine
from bmaforest.tables.databases.spool import spooled
from bmaforest.tables.databases.table_names import TableName
from bmaforest.tables.databases.transaction import Transaction, columns_of
from bmaforest.tables.names import Names, listed, quoted


@dataclass(frozen=True)
class Written:
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class OutputTable:
    def __init__(self, url: str, table: str, if_exists: IfExists) -> None:
        self._url, self._name, self._if_exists = Url(url), table, if_exists
        self._table = TableName.of(table, "--out-table")

    def __str__(self) -> str:
        return f"the table {self._name} of {self._url}"

    def check(self, inputs: Collection[str]) -> None:
        """Refuse at once what would be refused after the last row. `inputs` are the model's."""
        if self._url.file is not None and not self._url.file.exists():
            return
        with self._connected() as connection:
            self._engine(connection)
            present = columns_of(connection, self._table)
        if present is None:
            return
        # Columns tell it better than names do: a query may read it, or another URL lead to it.
        if inputs and all(Names(present).find(name) is not None for name in inputs):
            raise InputError(
                f"The table {quoted(self._name)} holds the model's inputs, and scores are never "
                "written over those. Give --out-table another name."
            )
        if self._if_exists == "fail":
            raise self._is_there()

    def write(self, tables: Iterable[pa.Table], ids: Sequence[str], score: str) -> Written:
        """`ids` tell a row that is there already, and the column `score` whether it has changed."""
        key = ids if self._if_exists == "append" else ()
        if self._if_exists == "append" and not key:
            raise InputError(
                "To add no row twice, appending needs a key, and these scores have no ID column. "
                "Name one with --id."
            )
        known = changed = 0
        with spooled(tables, key) as scores, self._connected() as connection:
            transaction = Transaction(connection, self._engine(connection), self._table, scores)
            if key:
                transaction.require_unique(key)
            if transaction.present is None:
                transaction.create()
            elif key:
                known, changed = transaction.append(key, score)
            elif self._if_exists == "replace":
                transaction.replace()
            else:
                raise self._is_there()
            connection.commit()
        note = f"Not added again: {counted(known, 'row')} whose {listed(key)} the table has."
        warning = (
            f"The table keeps its earlier score for {counted(changed, 'row')} that would now score "
            "differently. To keep both, add a date to the key with --id."
        )
        return Written((note,) if known else (), (warning,) if changed else ())

    def _connected(self) -> AbstractContextManager[Connection]:
        return connect(self._url, f"write {self._name} to")

    def _engine(self, connection: Connection) -> Engine:
        if engine_name(connection) not in ENGINES:
            raise InputError(
                f"Cannot write to {self._url}: scores go to PostgreSQL, MariaDB, MySQL, SQLite and "
                "DuckDB. Write a file and load it, or score in place with bmaforest export."
            )
        return ENGINES[engine_name(connection)]

    def _is_there(self) -> InputError:
        return InputError(
            f"The table {quoted(self._name)} exists, and was left as it is. Set --if-exists to "
            "append the rows whose IDs it lacks, or to replace its rows."
        )
