"""The statements that take scores from a temporary table to their own."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from bmaforest.errors import InputError
from bmaforest.phrases import counted
from bmaforest.tables.databases.connections import execute
from bmaforest.tables.databases.engines import Engine, kind_of, load
from bmaforest.tables.databases.spool import Spool
from bmaforest.tables.databases.table_names import TableName, identifier
from bmaforest.tables.names import listed, quoted

_STAGE = "bmaforest_stage"
_VARCHAR = 255
# Scores that differ by less have only been rounded by the table's own type.
_SAME_SCORE = 1e-4


def columns_of(connection: Connection, table: TableName) -> list[str] | None:
    """None if the table cannot be read. Creating it then tells if the cause is another."""
    with suppress(DBAPIError):
        return list(
            execute(connection, f"SELECT * FROM {table.sql(connection)} WHERE 1 = 0").keys()
        )
    return None


class Transaction:
    """Making one waits for any other run that writes the table, and loads the scores.

    Nothing is seen by others until the connection commits.
    """

    def __init__(
        self, connection: Connection, engine: Engine, table: TableName, scores: Spool
    ) -> None:
        self._connection, self._engine = connection, engine
        self._table, self._scores = table, scores
        self._check_names()
        if engine.lock:
            self._run(engine.lock.format(number=zlib.crc32(table.name.casefold().encode())))
            # What the run before us wrote must be seen, at any level of isolation.
            connection.commit()
        for statement in engine.begin:
            self._run(statement)
        if (present := columns_of(connection, table)) is None and engine.fault_ends_transaction:
            connection.rollback()
        self.present = present
        self._run(f"CREATE TEMPORARY TABLE {_STAGE} ({self._definitions(scores.plain_names)})")
        for batch in scores.batches():
            load(connection, _STAGE, batch)

    def create(self) -> None:
        self._create(self._table)

    def replace(self) -> None:
        """A table that has all the columns keeps its grants, indexes and views."""
        target = self._table.sql(self._connection)
        if not self._lacking():
            self._require_transactions()
            self._run(f"DELETE FROM {target}")
            self._insert()
        elif self._engine.ddl_commits:
            new, old = (self._beside(f"bmaforest_{age}") for age in ("new", "old"))
            fresh, spent = new.sql(self._connection), old.sql(self._connection)
            self._run(f"DROP TABLE IF EXISTS {fresh}, {spent}")
            self._create(new)
            self._run(f"RENAME TABLE {target} TO {spent}, {fresh} TO {target}")
            self._run(f"DROP TABLE {spent}")
        else:
            self._run(f"DROP TABLE {target}")
            self._create(self._table)

    def require_unique(self, key: Sequence[str]) -> None:
        staged = ", ".join(map(self._staged, key))
        grouped = f"SELECT {staged} FROM {_STAGE} GROUP BY {staged} HAVING count(*) > 1 LIMIT 1"
        if (twice := self._run(grouped).first()) is not None:
            raise InputError(
                f"Several rows have {listed(key)} = {', '.join(map(quoted, map(str, twice)))}, so "
                "a later run could not tell which it has added. Name more columns with --id."
            )

    def append(self, key: Sequence[str], score: str) -> tuple[int, int]:
        """Gives how many rows were there already, and how many of those have another score."""
        if lacking := self._lacking():
            raise InputError(
                f"The table {quoted(self._table.name)} lacks {counted(len(lacking), 'column')} of "
                f"these scores: {listed(lacking)}. Add them, or give --out-table another name."
            )
        self._require_transactions()
        self._run(f"CREATE INDEX {_STAGE}_key ON {_STAGE} ({self._staged(key[0])})")
        target = self._table.sql(self._connection)
        same = " AND ".join(f"t.{self._own(name)} = {self._staged(name, 's.')}" for name in key)
        new, old = self._staged(score, "s."), f"t.{self._own(score)}"
        changed = self._run(
            f"SELECT count(*) FROM {target} t JOIN {_STAGE} s ON {same} "
            f"WHERE abs({new} - {old}) > {_SAME_SCORE} * (1 + abs({new}))"
        ).scalar_one()
        unknown = f"LEFT JOIN {target} t ON {same} WHERE t.{self._own(key[0])} IS NULL"
        added = self._run(f"SELECT count(*) FROM {_STAGE} s {unknown}").scalar_one()
        self._insert(unknown)
        return self._scores.rows - added, changed

    def _create(self, table: TableName) -> None:
        names = [identifier(self._connection, name) for name in self._scores.schema.names]
        head = f"CREATE TABLE {table.sql(self._connection)} ({self._definitions(names)})"
        pairs = zip(self._scores.plain_names, names, strict=True)
        rows = f"SELECT {', '.join(f'{plain} AS {name}' for plain, name in pairs)} FROM {_STAGE}"
        if self._engine.ddl_commits:
            # As one statement, so that no empty table is left.
            self._run(f"{head} {rows}")
        else:
            self._run(head)
            self._run(f"INSERT INTO {table.sql(self._connection)} {rows}")

    def _insert(self, chosen: str = "") -> None:
        names = self._scores.schema.names
        self._run(
            f"INSERT INTO {self._table.sql(self._connection)} ({', '.join(map(self._own, names))}) "
            f"SELECT {', '.join(self._staged(it, 's.') for it in names)} FROM {_STAGE} s {chosen}"
        )

    def _definitions(self, names: Sequence[str]) -> str:
        definitions: list[str] = []
        for name, field, longest in zip(
            names, self._scores.schema, self._scores.longest, strict=True
        ):
            # A row of MySQL holds 64 kB, of which each VARCHAR takes its full width.
            is_short = longest <= _VARCHAR and len(definitions) < 50
            varchar = f"VARCHAR({_VARCHAR})" if is_short else "MEDIUMTEXT"
            stored = self._engine.types[kind_of(field.type)].format(varchar=varchar)
            definitions.append(f"{name} {stored}")
        return ", ".join(definitions)

    def _found(self, name: str) -> str | None:
        """A table that was made without quotes has its names in one letter case."""
        present = self.present or []
        alike = (it for it in present if it.casefold() == name.casefold())
        return name if name in present else next(alike, None)

    def _own(self, name: str) -> str:
        return identifier(self._connection, self._found(name) or name)

    def _staged(self, name: str, alias: str = "") -> str:
        return alias + self._scores.plain_names[self._scores.schema.names.index(name)]

    def _lacking(self) -> list[str]:
        return [name for name in self._scores.schema.names if self._found(name) is None]

    def _beside(self, prefix: str) -> TableName:
        name = f"{prefix}_{zlib.crc32(self._table.name.encode())}"
        return replace(self._table, parts=(*self._table.parts[:-1], name))

    def _check_names(self) -> None:
        names, most = [self._table.name, *self._scores.schema.names], self._engine.longest_name
        if most and (long := [name for name in names if len(name.encode()) > most]):
            raise InputError(
                f"This database would cut the name {quoted(long[0])} to {most} bytes. Shorten it."
            )

    def _require_transactions(self) -> None:
        if self._engine.lacks_transactions:
            place = {"schema": self._table.schema, "name": self._table.name}
            if self._connection.execute(text(self._engine.lacks_transactions), place).first():
                raise InputError(
                    f"The table {quoted(self._table.name)} has no transactions, so a failure "
                    "could leave half of the scores in it. Convert it to InnoDB."
                )

    def _run(self, sql: str) -> Any:
        return execute(self._connection, sql)
