"""A database's URL, with its password kept out of sight."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self
from urllib.parse import quote, quote_plus, urlencode

from bmaforest.errors import InputError

if TYPE_CHECKING:
    from sqlalchemy import URL

PASSWORD_VARIABLE = "BMAFOREST_DATABASE_PASSWORD"
# Options of our own, which say where the password is and name a table. No driver sees them.
FROM_VARIABLE, FROM_SECRET, TABLE = _OWN_OPTIONS = "password_env", "password_secret", "table"

IfExists = Literal["fail", "append", "update", "replace"]

_START = re.compile(r"""[\s"']*(?!runs:|models:)(?:jdbc:)?[A-Za-z][\w+.-]+://""")
_SECRET_OPTION = re.compile("pass|pwd|secret|token|credential|key$|odbc_connect", re.IGNORECASE)
_INNER_PASSWORD = re.compile(r"(?:password|pwd)\s*(?:=|%3D)([^;]*)", re.IGNORECASE)
_FILE_ENGINES = ("sqlite", "duckdb")


def is_url(words: object) -> bool:
    return isinstance(words, str) and _START.match(words) is not None


def concealed(value: Any) -> Any:
    """A URL as a `Url`, also in a list or a dict. Anything else is left as it is."""
    if isinstance(value, dict):
        return {name: concealed(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(concealed, value))
    return Url(value) if is_url(value) else value


class Url(str):
    """As text it is the URL without its password, so whatever prints or stores it is safe.

    Making one never fails, since it may be an address of another kind. A fault waits for its use.
    """

    _whole: "URL | None"
    had_password: bool

    def __new__(cls, words: str) -> Self:
        if isinstance(words, cls):
            return words
        whole = _parsed(words.strip().strip("\"'"))
        shown = words if whole is None or not _secrets(whole) else _without_secrets(whole)
        if whole is None or _INNER_PASSWORD.search(shown):
            whole, shown = None, f"{words.partition('://')[0]}://..."
        url = super().__new__(cls, shown)
        url._whole, url.had_password = whole, shown != words
        return url

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def file(self) -> Path | None:
        """Where SQLite or DuckDB keeps the database, if the URL gives a plain path."""
        whole = self._readable()
        is_path = whole.database not in (None, "", ":memory:") and "uri" not in whole.query
        is_local = is_path and whole.get_backend_name() in _FILE_ENGINES
        return Path(whole.database or "").expanduser() if is_local else None

    @property
    def database(self) -> str:
        """The kind, such as postgresql."""
        return self._readable().get_backend_name()

    @property
    def table(self) -> str | None:
        return self._readable().normalized_query.get(TABLE, (None,))[-1]

    @property
    def secret_name(self) -> str | None:
        """The Prefect secret that the password is still to be fetched from."""
        if self._whole is None or self._whole.password:
            return None
        return self._whole.normalized_query.get(FROM_SECRET, (None,))[-1]

    def with_password(self, password: str) -> Self:
        url = str.__new__(type(self), self)
        url._whole, url.had_password = self._readable().set(password=password), self.had_password
        return url

    def revealed(self) -> "URL":
        """For the driver alone: with the password that was given, or else the environment's."""
        whole = self._readable()
        named = whole.normalized_query.get(FROM_VARIABLE, (None,))[-1]
        if self.secret_name is not None:
            raise InputError(f"Only a flow in Prefect can fetch the {FROM_SECRET} of {self}.")
        if named is not None and named not in os.environ:
            raise InputError(f"The variable that {FROM_VARIABLE} names in {self} is not set.")
        if not _secrets(whole) and (named or whole.username):
            whole = whole.set(password=os.environ.get(named or PASSWORD_VARIABLE) or None)
        if self.file is not None:
            whole = whole.set(database=str(self.file))
        return whole.difference_update_query(_OWN_OPTIONS)

    def scrubbed(self, message: str) -> str:
        """A driver's message, which may repeat what the driver was given."""
        secrets = _secrets(self.revealed())
        secrets += [inner for it in secrets for inner in _INNER_PASSWORD.findall(it) if inner]
        spellings = {spelt for it in secrets for spelt in (it, quote(it, ""), quote_plus(it))}
        for secret in sorted(spellings, key=len, reverse=True):
            message = message.replace(secret, "***")
        return message

    def _readable(self) -> "URL":
        if self._whole is None:
            raise InputError(
                f"Cannot make out the URL {self} Write it as postgresql://USER@HOST:PORT/DATABASE, "
                f"with the password in {PASSWORD_VARIABLE}. Within a URL's parts, write @ as %40."
            )
        return self._whole


def _parsed(words: str) -> "URL | None":
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    with suppress(ArgumentError, ValueError):
        whole = make_url(words)
        # With a stray @, part of a password would be taken for the host, and be shown or sent.
        after = words.partition("://")[2].partition(":")[2]
        if whole.password is None or not (after.count("@") > 1 or re.search(r"\?\w+=.*@", after)):
            return whole
    return None


def _secret_options(whole: "URL") -> list[str]:
    return [it for it in whole.query if it not in _OWN_OPTIONS and _SECRET_OPTION.search(it)]


def _secrets(whole: "URL") -> list[str]:
    options = [value for name in _secret_options(whole) for value in whole.normalized_query[name]]
    return list(filter(None, [whole.password, *options]))


def _without_secrets(whole: "URL") -> str:
    options = whole.difference_update_query(_secret_options(whole)).query
    bare = whole.create(whole.drivername, whole.username, None, whole.host, whole.port)
    query = urlencode(options, doseq=True, safe="/")
    return str(bare.set(database=whole.database)) + (f"?{query}" if query else "")
