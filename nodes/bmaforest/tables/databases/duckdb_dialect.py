"""As much of a SQLAlchemy dialect for DuckDB as plain SQL needs.

The published ones do not yet run on both DuckDB 2 and SQLAlchemy 2.1.
"""

from contextlib import suppress
from typing import Any

import duckdb
from sqlalchemy import URL, Connection
from sqlalchemy.engine.default import DefaultDialect


class _Cursor:
    """DuckDB's own cursor is a second connection, outside the first one's transaction."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def close(self) -> None:
        pass


class _Connection(_Cursor):
    def cursor(self) -> _Cursor:
        return _Cursor(self._connection)

    def close(self) -> None:
        self._connection.close()


class DuckDBDialect(DefaultDialect):
    name, driver = "duckdb", "bmaforest"
    supports_statement_cache = True
    supports_native_boolean = True

    @classmethod
    def import_dbapi(cls) -> Any:
        return duckdb

    def create_connect_args(self, url: URL) -> Any:
        return [url.database or ":memory:"], {"config": dict(url.query)}

    def connect(self, *arguments: Any, **named: Any) -> Any:
        return _Connection(duckdb.connect(*arguments, **named))

    def do_begin(self, dbapi_connection: Any) -> None:
        dbapi_connection.begin()

    def do_rollback(self, dbapi_connection: Any) -> None:
        # SQLAlchemy also rolls back where nothing was begun.
        with suppress(duckdb.TransactionException):
            dbapi_connection.rollback()

    def get_table_names(self, connection: Connection, schema: str | None = None, **_: Any) -> Any:
        return _names(connection, schema, "BASE TABLE")

    def get_view_names(self, connection: Connection, schema: str | None = None, **_: Any) -> Any:
        return _names(connection, schema, "VIEW")


def _names(connection: Connection, schema: str | None, kind: str) -> list[str]:
    found = connection.exec_driver_sql(
        "SELECT table_name FROM information_schema.tables "
        "WHERE table_type = ? AND lower(table_schema) = lower(coalesce(?, current_schema()))",
        (kind, schema),
    )
    return list(found.scalars())
