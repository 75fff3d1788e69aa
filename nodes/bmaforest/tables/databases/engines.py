"""How the engines that take scores differ."""

import io
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
from pyarrow import csv
from sqlalchemy import Connection, column, insert, table

from bmaforest.tables.cells.values import cell_text

Kind = Literal["text", "whole", "number", "boolean", "datetime", "instant"]

_STANDARD: dict[Kind, str] = {
    "text": "TEXT",
    "whole": "BIGINT",
    "number": "DOUBLE PRECISION",
    "boolean": "BOOLEAN",
    "datetime": "TIMESTAMP",
    "instant": "TIMESTAMP WITH TIME ZONE",
}
# For a server that refuses a table without a primary key. SELECT * does not show it.
HIDDEN_KEY = "bmaforest_row BIGINT NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY"


@dataclass(frozen=True)
class Engine:
    """lock: makes a second writer of the table, known by {number}, wait until we disconnect.
    begin: what starts the transaction. lacks_transactions: gives a row if the table has none.
    longest_name: in bytes, where a longer one would be cut without a word.
    ddl_commits: CREATE and DROP cannot be rolled back.
    needs_key: gives a row if every table must have a primary key.
    join, update, forget_known: they pair the table, t, with the staged scores, s. Only these have
    an index that we can count on, so the table must be gone through once.
    """

    types: dict[Kind, str]
    begin: tuple[str, ...] = ()
    lock: str | None = None
    longest_name: int | None = None
    lacks_transactions: str | None = None
    ddl_commits: bool = False
    fault_ends_transaction: bool = False
    needs_key: str | None = None
    join: str = "JOIN"
    update: str = "UPDATE {target} AS t SET {setting} FROM {stage} s WHERE {same} AND ({differs})"
    updated_alias: str = ""
    forget_known: str = "DELETE FROM {stage} WHERE ({staged}) IN (SELECT {own} FROM {target})"


ENGINES = {
    "sqlite": Engine(_STANDARD, begin=("BEGIN IMMEDIATE",)),
    "duckdb": Engine(_STANDARD, fault_ends_transaction=True),
    "postgresql": Engine(
        _STANDARD,
        lock="SELECT pg_advisory_lock({number})",
        longest_name=63,
        fault_ends_transaction=True,
    ),
    "mysql": Engine(
        _STANDARD
        | {
            # The usual collations would take the IDs a1 and A1 for one.
            "text": "{varchar} CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
            "datetime": "DATETIME(6)",
            "instant": "DATETIME(6)",
        },
        # Otherwise a value that does not fit is cut, and a new table may have no transactions.
        begin=(
            "SET SESSION sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES')",
            "SET SESSION default_storage_engine = InnoDB",
        ),
        lock="SELECT GET_LOCK('bmaforest {number}', 86400)",
        lacks_transactions="SELECT 1 FROM information_schema.tables "
        "JOIN information_schema.engines USING (engine) WHERE transactions <> 'YES' "
        "AND table_schema = coalesce(:schema, database()) AND table_name = :name",
        ddl_commits=True,
        needs_key="SHOW VARIABLES WHERE Value = 'ON' "
        "AND Variable_name IN ('sql_require_primary_key', 'innodb_force_primary_key')",
        join="STRAIGHT_JOIN",
        update="UPDATE {target} t {join} {stage} s ON {same} SET {setting} WHERE {differs}",
        updated_alias="t.",
        forget_known="DELETE s FROM {target} t {join} {stage} s ON {same}",
    ),
}


def kind_of(stored: pa.DataType) -> Kind:
    if pa.types.is_timestamp(stored):
        return "instant" if stored.tz else "datetime"
    if pa.types.is_boolean(stored):
        return "boolean"
    if pa.types.is_floating(stored):
        return "number"
    return "whole" if pa.types.is_integer(stored) else "text"


def load(connection: Connection, name: str, rows: pa.Table) -> None:
    """Add rows to a table whose name and columns' names are plain words of our own."""
    driver = connection.connection.dbapi_connection
    assert driver is not None
    if connection.dialect.driver == "psycopg":
        content = io.BytesIO()
        csv.write_csv(rows, content, csv.WriteOptions(include_header=False))
        with driver.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv, ENCODING 'UTF8')") as copy:
            copy.write(content.getbuffer())
    elif connection.dialect.name == "duckdb":
        driver.from_arrow(rows).insert_into(name)
    elif records := rows.to_pylist():
        # SQLite keeps a date as text, which must be spelt as the source's is for the two to join.
        if connection.dialect.name == "sqlite":
            for dated in (it.name for it in rows.schema if pa.types.is_timestamp(it.type)):
                for record in records:
                    text = cell_text(record[dated])
                    record[dated] = text and text.replace("T", " ")
        connection.execute(insert(table(name, *map(column, rows.column_names))), records)
