"""Where the three SQL engines differ."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase

from bmaforest.errors import InputError
from bmaforest.export.literals import exact_arithmetic
from bmaforest.export.names import NameRules
from bmaforest.export.plan import Language

_ANY_LENGTH = 1_000_000


class Dialect(ABC):
    """Methods take SQL expressions and give one, unless their argument is a value."""

    language: Language
    max_columns: int
    float_type: str
    infinity: str
    # Ends a step, so that the optimiser does not copy its formulas into every use of a result.
    fence = ""
    character = "chr"
    position = "instr"

    def name(self, name: str) -> str:
        return '"' + _without_nul(name).replace('"', '""') + '"'

    def text(self, text: str) -> str:
        """Line ends are spelt out lest an editor change them, backslashes lest a server does."""
        pieces = re.split(r"([\x01-\x1f\\])", _without_nul(text))
        return " || ".join(
            f"{self.character}({ord(piece)})"
            if position % 2
            else "'" + piece.replace("'", "''") + "'"
            for position, piece in enumerate(pieces)
        )

    def number(self, value: float) -> str:
        return repr(value)

    def exact(self, value: float) -> str:
        """A number to compare with, where the last bit decides."""
        return self.number(value)

    def greatest(self, terms: Sequence[str]) -> str:
        return f"greatest({', '.join(terms)})"

    def least(self, terms: Sequence[str]) -> str:
        return f"least({', '.join(terms)})"

    def exp(self, exponent: str) -> str:
        return f"exp({exponent})"

    def power(self, base: str, exponent: float) -> str:
        return base if exponent == 1 else f"power({base}, {self.number(exponent)})"

    def upper(self, text: str) -> str:
        """Folds A to Z alone, as `level_key` does."""
        return f"translate({text}, '{ascii_lowercase}', '{ascii_uppercase}')"

    def is_among(self, value: str, constants: str) -> str:
        return f"{value} IN ({constants})"

    @abstractmethod
    def as_number(self, cell: str, complaint: str) -> str:
        """The cell as a float; text that is no number stops the query."""

    @abstractmethod
    def days(self, iso_date: str) -> str:
        """Days since 1970-01-01."""

    @abstractmethod
    def fail(self, message: str) -> str:
        """Stops the query with the message, if it is ever evaluated."""


class SQLite(Dialect):
    language = Language("SQLite", 2_000_000, NameRules(_ANY_LENGTH))
    max_columns = 2000
    float_type = "REAL"
    infinity = "9e999"
    fence = "LIMIT -1 OFFSET 0"
    character = "char"
    _MAX_ARGUMENTS = 100

    def exact(self, value: float) -> str:
        return exact_arithmetic(value)

    def greatest(self, terms: Sequence[str]) -> str:
        if len(terms) > (most := self._MAX_ARGUMENTS):
            starts = range(0, len(terms), most)
            return self.greatest([self.greatest(terms[start : start + most]) for start in starts])
        return f"max({', '.join(terms)})" if len(terms) > 1 else terms[0]

    def least(self, terms: Sequence[str]) -> str:
        return f"min({', '.join(terms)})"

    def upper(self, text: str) -> str:
        return f"upper({text})"

    def as_number(self, cell: str, complaint: str) -> str:
        # CAST reads any text as some number. The comparison converts well-formed numbers only.
        return (
            f"CASE WHEN CAST({cell} AS NUMERIC) = {cell} THEN CAST({cell} AS REAL) "
            f"ELSE {self.fail(complaint)} END"
        )

    def days(self, iso_date: str) -> str:
        return f"julianday({iso_date}) - julianday('1970-01-01')"

    def fail(self, message: str) -> str:
        # Outside triggers SQLite has no way to raise, but it quotes a bad JSON path in full.
        return f"json_extract('{{}}', {message})"


class DuckDB(Dialect):
    language = Language("DuckDB", 400_000, NameRules(_ANY_LENGTH))
    # DuckDB sets no limit, but plans slowly beyond this.
    max_columns = 2000
    float_type = "DOUBLE"
    infinity = "'Infinity'::DOUBLE"

    def number(self, value: float) -> str:
        """Without an exponent it would be a DECIMAL."""
        return _with_exponent(value)

    def is_among(self, value: str, constants: str) -> str:
        """A long IN would be planned as a join."""
        return f"list_contains([{constants}], {value})"

    def as_number(self, cell: str, complaint: str) -> str:
        return f"coalesce(TRY_CAST({cell} AS DOUBLE), {self.fail(complaint)})"

    def days(self, iso_date: str) -> str:
        return f"CAST({iso_date} AS DATE) - DATE '1970-01-01'"

    def fail(self, message: str) -> str:
        return f"error({message})"


class PostgreSQL(Dialect):
    language = Language("PostgreSQL", 1_000_000, NameRules(63, identity=str))
    max_columns = 1600
    float_type = "float8"
    infinity = "'Infinity'::float8"
    fence = "OFFSET 0"
    position = "strpos"

    def number(self, value: float) -> str:
        return f"{self.exact(value)}::float8"

    def exact(self, value: float) -> str:
        """The exponent lets DuckDB, which stands in for --verify, read the same number."""
        return _with_exponent(value)

    # A result too small for a float is an error here, not zero.

    def exp(self, exponent: str) -> str:
        return f"CASE WHEN {exponent} < -700 THEN 0 ELSE exp({exponent}) END"

    def power(self, base: str, exponent: float) -> str:
        negligible = 10 ** (-200 / exponent)
        return (
            f"CASE WHEN {base} < {negligible:.0e} THEN 0 ELSE {super().power(base, exponent)} END"
        )

    def as_number(self, cell: str, complaint: str) -> str:
        return f"CAST({cell} AS float8)"

    def days(self, iso_date: str) -> str:
        return f"CAST({iso_date} AS date) - DATE '1970-01-01'"

    def fail(self, message: str) -> str:
        return f"CAST({message} AS integer)"


DIALECTS: dict[str, Dialect] = {"sqlite": SQLite(), "duckdb": DuckDB(), "postgres": PostgreSQL()}


def _with_exponent(value: float) -> str:
    return repr(value) if "e" in repr(value) else f"{value!r}e0"


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise InputError(
            f"SQL cannot hold the NUL character in {text!r}: remove it and train again."
        )
    return text
