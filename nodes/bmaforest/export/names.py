"""Users' names, fitted to languages that limit their length or ignore their case."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bmaforest.phrases import printable
from bmaforest.tables.schema import level_key


@dataclass(frozen=True)
class NameRules:
    """Two names are the same to the language when `identity` makes them equal.

    legal: replaces the characters that no name may hold.
    """

    max_bytes: int
    identity: Callable[[str], str] = level_key
    reserved: tuple[str, ...] = ()
    legal: Callable[[str], str] = str

    def fit(self, names: Iterable[str], *, keep_ends: bool = False) -> list[str]:
        """A distinct name for each. Names that already fit keep it; others get _2, _3 and so on.

        A long name loses its end, as the language's own import would cut it, or with `keep_ends`
        its middle, because the end of P_<target><level> is what tells the classes apart.
        """
        wanted = list(map(self.legal, names))
        taken = {self.identity(name) for name in ("", *self.reserved)}
        tries: Counter[str] = Counter()
        fitted = {}
        is_long = [len(name.encode()) > self.max_bytes for name in wanted]
        written = {self.identity(name) for name in wanted}
        for position in sorted(range(len(wanted)), key=is_long.__getitem__):
            name = _shortened(wanted[position], self.max_bytes, keep_ends)
            first_choice = self.identity(name)
            while (key := self.identity(name)) in taken or (key != first_choice and key in written):
                tries[first_choice] += 1
                suffix = f"_{tries[first_choice] + 1}"
                name = _shortened(wanted[position], self.max_bytes - len(suffix), keep_ends)
                name += suffix
            taken.add(key)
            fitted[position] = name
        return [fitted[position] for position in range(len(wanted))]


def unused_prefix(start: str, names: Iterable[str]) -> str:
    """`start` and an underscore, with a number between them if some name begins that way."""
    folded = [name.lower() for name in names]
    prefix, number = f"{start}_", 1
    while any(name.startswith(prefix) for name in folded):
        number += 1
        prefix = f"{start}{number}_"
    return prefix


def one_line(text: str) -> str:
    """Text that is safe in any comment.

    Spark fills in ${x}, and goes on after a backslash. SQL*Plus stops at a last semicolon.
    """
    safe = printable(text).replace("*/", "* /").replace("/*", "/ *").replace("${", "$ {")
    return f"{safe}." if safe.rstrip().endswith(("\\", ";")) else safe


def comment_text(text: str, width: int = 200) -> str:
    return one_line(text if len(text) <= width else f"{text[: width - 3]}...")


def _shortened(name: str, max_bytes: int, keep_ends: bool) -> str:
    encoded = name.encode()
    if len(encoded) <= max_bytes:
        return name
    tail = encoded[-(max_bytes // 2) :] if keep_ends else b""
    return encoded[: max_bytes - len(tail)].decode(errors="ignore") + tail.decode(errors="ignore")
