"""A database of a test's own, in each of the engines that we can run."""

import uuid
from contextlib import contextmanager

import pandas as pd
from sqlalchemy import make_url

from bmaforest.tables.databases.connections import connect, execute
from bmaforest.tables.databases.table_names import identifier
from export.databases import address

ENGINES = ("sqlite", "duckdb", "postgres", "mariadb")
_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "O": "VARCHAR(60)"}


class Warehouse:
    def __init__(self, engine, url):
        self.engine, self.url = engine, url

    def run(self, *statements):
        """Gives the last statement's rows."""
        with connect(self.url) as connection:
            for statement in statements:
                result = execute(connection, statement)
                rows = [tuple(row) for row in result] if result.returns_rows else None
            connection.commit()
        return rows

    def name(self, name):
        with connect(self.url) as connection:
            return identifier(connection, name)

    def put(self, table, frame):
        columns = (f"{self.name(name)} {_TYPES[cells.dtype.kind]}" for name, cells in frame.items())
        rows = (", ".join(map(_literal, row)) for row in frame.astype(object).to_numpy().tolist())
        self.run(
            f"CREATE TABLE {table} ({', '.join(columns)})",
            f"INSERT INTO {table} VALUES ({'), ('.join(rows)})",
        )


def _literal(cell):
    if isinstance(cell, float) and "e" not in repr(cell) and not pd.isna(cell):
        return f"{cell!r}e0"
    return "NULL" if pd.isna(cell) else repr(cell)


@contextmanager
def warehouse(engine, folder):
    if engine in ("sqlite", "duckdb"):
        yield Warehouse(engine, f"{engine}:///{folder}/book.{engine}")
        return
    server, name = address(f"BMAFOREST_TEST_{engine.upper()}"), f"test_{uuid.uuid4().hex}"
    with connect(server) as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT")
        execute(connection, f"CREATE DATABASE {name}")
        try:
            yield Warehouse(engine, str(make_url(server).set(database=name)))
        finally:
            force = " WITH (FORCE)" if engine == "postgres" else ""
            execute(connection, f"DROP DATABASE {name}{force}")
