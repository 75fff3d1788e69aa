"""A user's --query, which may only read."""

from itertools import pairwise

from sqlglot import Dialect, TokenError, TokenType

from bmaforest.errors import InputError

_DIALECTS = {
    "postgresql": "postgres",
    "mariadb": "mysql",
    "mssql": "tsql",
    "teradatasql": "teradata",
}
_STARTS = ("SELECT", "WITH", "FROM", "VALUES", "TABLE", "(")
_WRITING = {"INTO", "UPDATE", "DELETE", "MERGE", "DROP", "CREATE", "ALTER", ";"}


def one_select(query: str, database: str) -> str:
    """The query without its last semicolon. Only words are looked at, so any dialect passes.

    A read-only connection is not enough: COPY, INTO OUTFILE and VACUUM INTO write files.
    """
    dialect = Dialect.get(_DIALECTS.get(database, database)) or Dialect
    try:
        tokens = dialect().tokenize(query)
    except TokenError:
        raise InputError("The --query has a quote or a comment that is never closed.") from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    words = [query[token.start : token.end + 1].upper() for token in tokens]
    # After a dot or AS, such a word is a column's name.
    writing = [it for before, it in pairwise(words) if it in _WRITING and before not in (".", "AS")]
    if not words or words[0] not in _STARTS or writing:
        fault = f", but it holds {writing[0]}" if writing else ""
        raise InputError(f"The --query must be one SELECT statement and nothing else{fault}.")
    return query[: tokens[-1].end + 1]
