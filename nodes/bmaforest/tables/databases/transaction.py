"""The statements that take scores from a temporary table to their own."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from bmaforest.errors import InputError
from bmaforest.tables.databases.connections import execute
from bmaforest.tables.databases.engines import HIDDEN_KEY, Engine, kind_of, load
from bmaforest.tables.databases.spool import Spool
from bmaforest.tables.databases.table_names import TableName, identifier
from bmaforest.tables.names import listed, quoted

_STAGE = "bmaforest_stage"
_VARCHAR = 255
# Scores that differ by less have only been rounded to 32 bits, by the table's own type.
_SAME_SCORE = 1e-7
# MySQL's index holds no more text.
_INDEXED_COLUMNS = 3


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
        self._needs_key = bool(engine.needs_key and self._run(engine.needs_key).first())
        self._run(f"CREATE TEMPORARY TABLE {_STAGE} ({self._definitions(scores.plain_names)})")
        for batch in scores.batches():
            load(connection, _STAGE, batch)

    def create(self) -> None:
        self._create(self._table)

    def replace(self) -> None:
        """A table that has all the columns keeps its grants, indexes and views."""
        target = self._table.sql(self._connection)
        if not self.lacking():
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

    def compare(self, key: Sequence[str], outdated: Sequence[str]) -> tuple[int, int, list[str]]:
        """How many rows are there already, how many of those differ, and the key of one that does.

        A row differs if it has a value in a column of `outdated`.
        """
        self._require_transactions()
        indexed = ", ".join(map(self._staged, key[:_INDEXED_COLUMNS]))
        self._run(f"CREATE INDEX {_STAGE}_key ON {_STAGE} ({indexed})")
        both = self._joined("{target} t {join} {stage} s ON {same}", key)
        differing = f"{both} WHERE {self._differs(key, outdated)}"
        known, changed = (
            self._run(f"SELECT count(*) FROM {it}").scalar_one() for it in (both, differing)
        )
        staged = ", ".join(self._staged(name, "s.") for name in key)
        example = self._run(f"SELECT {staged} FROM {differing} LIMIT 1").first() if changed else ()
        return known, changed, list(map(str, example))

    def update(self, key: Sequence[str], outdated: Sequence[str]) -> None:
        """The owner's own columns keep their values."""
        values = {name: self._staged(name, "s.") for name in self._outputs(key)}
        values |= dict.fromkeys(outdated, "NULL")
        alias = self._engine.updated_alias
        setting = ", ".join(f"{alias}{self._own(name)} = {it}" for name, it in values.items())
        differs = self._differs(key, outdated)
        self._run(self._joined(self._engine.update, key, setting=setting, differs=differs))

    def append(self, key: Sequence[str]) -> None:
        """Add the rows whose key the table lacks."""
        own, staged = ", ".join(map(self._own, key)), ", ".join(map(self._staged, key))
        self._run(self._joined(self._engine.forget_known, key, own=own, staged=staged))
        self._insert()

    def _joined(self, statement: str, key: Sequence[str], **parts: str) -> str:
        same = " AND ".join(f"t.{self._own(name)} = {self._staged(name, 's.')}" for name in key)
        target, join = self._table.sql(self._connection), self._engine.join
        return statement.format(target=target, stage=_STAGE, join=join, same=same, **parts)

    def _outputs(self, key: Sequence[str]) -> list[str]:
        return [name for name in self._scores.schema.names if name not in key]

    def _differs(self, key: Sequence[str], outdated: Sequence[str]) -> str:
        with self._run(f"SELECT * FROM {self._table.sql(self._connection)} WHERE 1 = 0") as result:
            # The driver may tell to how many decimals the table rounds a column.
            decimals = {it[0]: it[5] for it in result.cursor.description if it[5]}
        tests = [f"t.{self._own(name)} IS NOT NULL" for name in outdated]
        for name in self._outputs(key):
            new, old = self._staged(name, "s."), f"t.{self._own(name)}"
            tests.append(f"({new} IS NULL) <> ({old} IS NULL)")
            if kind_of(self._scores.schema.field(name).type) == "number":
                rounding = 10.0 ** -decimals.get(self._found(name), 99)
                tests.append(f"abs({new} - {old}) > {rounding} + {_SAME_SCORE} * (1 + abs({new}))")
            else:
                tests.append(f"{new} <> {old}")
        return " OR ".join(tests)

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

    def _insert(self) -> None:
        names = self._scores.schema.names
        self._run(
            f"INSERT INTO {self._table.sql(self._connection)} ({', '.join(map(self._own, names))}) "
            f"SELECT {', '.join(map(self._staged, names))} FROM {_STAGE}"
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
        return ", ".join([*definitions, *[HIDDEN_KEY] * self._needs_key])

    def _found(self, name: str) -> str | None:
        """A table that was made without quotes has its names in one letter case."""
        present = self.present or []
        alike = (it for it in present if it.casefold() == name.casefold())
        return name if name in present else next(alike, None)

    def _own(self, name: str) -> str:
        return identifier(self._connection, self._found(name) or name)

    def _staged(self, name: str, alias: str = "") -> str:
        return alias + self._scores.plain_names[self._scores.schema.names.index(name)]

    def lacking(self) -> list[str]:
        """The scores' columns that the table does not have."""
        return [name for name in self._scores.schema.names if self._found(name) is None]

    def unwritten(self) -> list[str]:
        """The table's columns that the scores do not have."""
        written = set(map(self._found, self._scores.schema.names))
        return [name for name in self.present or [] if name not in written]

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
