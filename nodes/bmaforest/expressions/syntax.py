"""A user's text as sqlglot's tree, within our limits, and errors that point into it."""

import logging

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokens import Token, TokenType

from bmaforest.errors import InputError
from bmaforest.phrases import printable

MAX_CHARACTERS = 10_000
MAX_NESTING = 32
FUNCTIONS = (
    "abs, coalesce, date_diff, exp, floor, greatest, least, ln, month, nullif, power, round, "
    "sqrt and year"
)
_OPENING = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE}
_CLOSING = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END}
_SHOWN = 30
_QUOTING = 'Text goes in single quotes, and a name with blanks or signs in double quotes: "a b".'

# It would log a warning of its own about text that looks like a statement.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class Source:
    def __init__(self, text: str, setting: str) -> None:
        self.text = text
        self._setting = setting
        if len(text) > MAX_CHARACTERS:
            raise self.error(
                None,
                f"it has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. "
                "Divide it among several derived columns.",
            )
        try:
            self.tree = self._parsed(self._tokens())
        except RecursionError:
            raise self.too_deep(None) from None

    def names(self) -> list[str]:
        columns = sorted(self.tree.find_all(exp.Column), key=lambda it: self._start(it) or 0)
        return list(dict.fromkeys(column.name for column in columns))

    def error(self, place: exp.Expr | int | None, fault: str) -> InputError:
        start = self._start(place) if isinstance(place, exp.Expr) else place
        if start is None:
            return InputError(f"{self._setting}: {fault}")
        rest = " ".join(self.text[start:].split())
        shown = printable(rest if len(rest) <= _SHOWN else f"{rest[:_SHOWN]}...")
        return InputError(f"{self._setting}, at character {start + 1} ({shown}): {fault}")

    def too_deep(self, place: exp.Expr | int | None) -> InputError:
        return self.error(
            place,
            f"it nests too deeply: the limit is {MAX_NESTING} brackets or CASEs within each other. "
            "Make an inner part a derived column of its own.",
        )

    def written_name(self, node: exp.Expr) -> str:
        """A function's name as the user wrote it, which sqlglot's own may not be."""
        if "start" not in node.meta:
            return ""
        return self.text[node.meta["start"] : node.meta["end"] + 1].lower()

    def _tokens(self) -> list[Token]:
        try:
            tokens = DuckDB().tokenize(self.text)
        except SqlglotError:
            fault = "a quote or a comment is not closed. Write a quote within text twice: 'it''s'."
            raise self.error(None, fault) from None
        if not tokens:
            raise self.error(None, 'it is empty. Write an expression, such as "debt / income".')
        depth = 0
        for token in tokens:
            depth += (token.token_type in _OPENING) - (token.token_type in _CLOSING)
            if depth > MAX_NESTING:
                raise self.too_deep(token.start)
            if token.token_type in (TokenType.SEMICOLON, TokenType.SELECT):
                raise self.error(
                    token.start,
                    "this must be one expression on the columns of one row, not a query or a "
                    "statement. Joins and windows belong in --query.",
                )
        return tokens

    def _parsed(self, tokens: list[Token]) -> exp.Expr:
        try:
            [tree] = DuckDB().parser().parse_into(exp.Condition, tokens, self.text)
        except ParseError as error:
            # Given a type to parse into, sqlglot wraps the error that has the place.
            [first, *_] = error.errors or [{}]
            at = (first.get("line"), first.get("col"))
            token = next((it for it in tokens if (it.line, it.col) == at), tokens[-1])
            fault = f"this cannot be read. {_advice(str(first.get('description')), token)}"
            raise self.error(token.start, fault) from None
        except (SqlglotError, ValueError, TypeError, LookupError, AttributeError):
            # Some of sqlglot's builders of functions trust their arguments.
            tree = None
        if tree is None:
            raise self.error(0, f"this cannot be read. The functions are {FUNCTIONS}.")
        return tree

    @staticmethod
    def _start(node: exp.Expr) -> int | None:
        starts = (part.meta["start"] for part in node.walk() if "start" in part.meta)
        return min(starts, default=None)


def _advice(description: str, token: Token) -> str:
    if "END" in description:
        return "A CASE needs WHEN, THEN and END."
    if "Expecting )" in description:
        return f"A bracket is not closed, or an operator or a comma is missing. {_QUOTING}"
    if "arguments" in description or ("Required" in description and token.text == ")"):
        return "Check the number of the function's arguments."
    if "Required" in description:
        return f"A value is missing beside {token.text!r:.30}."
    return f"Check the brackets and the operators. {_QUOTING}"
