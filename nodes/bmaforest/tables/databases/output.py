"""A table as the place for scores. It gets all of them or none, and loses nothing else.

The source is closed before the table is opened, which SQLite and DuckDB need when both are in one
file. It also keeps the transaction short.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager

import pyarrow as pa
from sqlalchemy import Connection

from bmaforest.errors import InputError
from bmaforest.phrases import counted
from bmaforest.settings.database_urls import IfExists, Url
from bmaforest.tables.databases.connections import connect, engine_name
from bmaforest.tables.databases.engines import ENGINES, Engine
from bmaforest.tables.databases.spool import spooled
from bmaforest.tables.databases.table_names import TableName
from bmaforest.tables.databases.transaction import Transaction, columns_of
from bmaforest.tables.names import Names, listed, quoted

# Whatever the model, its scores have the first, and besides their IDs only names like the second.
_IN_ALL_SCORES = "_WARN_"
_SCORE_NAME = re.compile(
    r"_\w+_|(EM|P|I|D|EP|SCR|[LU]95)_.+|REASON_[0-9].*|SCORECARD_POINTS|GRADE|ACTION|RULE",
    re.IGNORECASE,
)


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
        names = Names(present)
        held = [it for it in inputs if names.find(it) is not None and not _SCORE_NAME.fullmatch(it)]
        if held and (self._if_exists == "replace" or len(held) == len(inputs)):
            raise InputError(
                f"The table {quoted(self._name)} holds the model's inputs ({listed(held, 3)}), and "
                "scores are never written over those. Give --out-table another name."
            )
        if self._if_exists == "fail":
            raise self._is_there()
        if names.find(_IN_ALL_SCORES) is None:
            raise InputError(
                f"The table {quoted(self._name)} does not hold scores: it lacks the column "
                f"{_IN_ALL_SCORES}. It was left as it is. Give --out-table another name."
            )

    def write(self, tables: Iterable[pa.Table], ids: Sequence[str]) -> tuple[str, ...]:
        """`ids` tell a row that is there already. Gives notes on such rows."""
        key = ids if self._if_exists in ("append", "update") else ()
        if self._if_exists in ("append", "update") and not key:
            raise InputError(
                "To add no row twice, appending needs a key, and no column was declared an ID. "
                "Name one with --id."
            )
        notes: tuple[str, ...] = ()
        with spooled(tables, key) as scores, self._connected() as connection:
            transaction = Transaction(connection, self._engine(connection), self._table, scores)
            if key:
                transaction.require_unique(key)
            if transaction.present is None:
                transaction.create()
            elif key:
                notes = self._append(transaction, key)
            elif self._if_exists == "replace":
                self._replace(transaction, scores.rows)
            else:
                raise self._is_there()
            connection.commit()
        return notes

    def _replace(self, transaction: Transaction, rows: int) -> None:
        if not rows:
            raise InputError(
                f"There are no rows to score, so the table {quoted(self._name)} was left as it is. "
                "Check the source or the --query."
            )
        foreign = [it for it in transaction.unwritten() if not _SCORE_NAME.fullmatch(it)]
        if foreign and (lacking := transaction.lacking()):
            raise InputError(
                f"The table {quoted(self._name)} lacks {listed(lacking, 3)}, and making it anew "
                f"would lose {listed(foreign, 3)}. Add the columns, or name another --out-table."
            )
        transaction.replace()

    def _append(self, transaction: Transaction, key: Sequence[str]) -> tuple[str, ...]:
        if lacking := transaction.lacking():
            raise InputError(
                f"The table {quoted(self._name)} lacks {counted(len(lacking), 'column')} of "
                f"these scores: {listed(lacking)}. Add them, or give --out-table another name."
            )
        # A model without a cut-off, say, has nothing to put in place of an earlier decision.
        outdated = list(filter(_SCORE_NAME.fullmatch, transaction.unwritten()))
        known, changed, example = transaction.compare(key, outdated)
        if changed and self._if_exists == "append":
            raise InputError(
                f"The table {quoted(self._name)} has other scores or decisions for "
                f"{counted(changed, 'row')}, such as {listed(key)} = {listed(example)}. Nothing "
                "was written. Give --if-exists update to change them, or keep both by adding a "
                "date to the key with --id."
            )
        if changed:
            transaction.update(key, outdated)
        transaction.append(key)
        notes = [f"Updated the scores of {counted(changed, 'row')}."] if changed else []
        if known > changed:
            notes.append(f"Not added again: {counted(known - changed, 'row')} that the table has.")
        return tuple(notes)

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
            "append, update or replace."
        )
