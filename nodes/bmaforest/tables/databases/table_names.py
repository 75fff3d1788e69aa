"""A table's name as users write it. It reaches a statement only as quoted identifiers."""

import csv
from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection, inspect

from bmaforest.errors import InputError
from bmaforest.tables.names import quoted


@dataclass(frozen=True)
class TableName:
    parts: tuple[str, ...]

    @classmethod
    def of(cls, words: str, flag: str) -> Self:
        """NAME or SCHEMA.NAME. A part that holds a dot goes in double quotes."""
        try:
            parts = next(csv.reader([words], delimiter=".", strict=True))
        except csv.Error:
            parts = []
        if not 1 <= len(parts) <= 3 or not all(parts) or not words.isprintable():
            raise InputError(f"{flag} takes NAME or SCHEMA.NAME, not {quoted(words)}.")
        return cls(tuple(parts))

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def schema(self) -> str | None:
        return self.parts[-2] if len(self.parts) > 1 else None

    def sql(self, connection: Connection) -> str:
        return ".".join(identifier(connection, part) for part in self.parts)

    def neighbours(self, connection: Connection) -> tuple[list[str], list[str]]:
        """The tables and the views of its schema."""
        catalogue = inspect(connection)
        return catalogue.get_table_names(self.schema), catalogue.get_view_names(self.schema)


def identifier(connection: Connection, name: str) -> str:
    """For `connections.execute`, in which a percent sign is not doubled."""
    dialect = connection.dialect
    # Oracle and Snowflake keep in capitals the names that SQLAlchemy shows in small letters.
    stored = dialect.denormalize_name(name) if dialect.requires_name_normalize else name
    quote = dialect.identifier_preparer.quote_identifier
    return quote(stored).replace("%%", "%") if "%%" in quote("%") else quote(stored)
