"""How SAS spells names, constants and comments."""

import re
from collections.abc import Iterable, Iterator
from textwrap import wrap

from bmaforest.export.language import Language
from bmaforest.export.names import NameRules, one_line

_AUTOMATIC = ("_N_", "_ERROR_", "_ALL_", "_NUMERIC_", "_CHARACTER_", "_CHAR_", "_IORC_")
NAMES = NameRules(
    max_bytes=32,
    identity=lambda name: name.rstrip(" ").upper(),
    reserved=_AUTOMATIC,
    legal=lambda name: re.sub(r"[\x00-\x1f]", "_", name),
)
SAS = Language("SAS", 200_000, NAMES, ("%", "nullif", "inner case", "infinity"), was_run=False)
PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_WIDTH = 96
# Characters of one constant: at four bytes each, in hexadecimal, they still fit a line.
_PIECE = 24
_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "−": "-", "∞": "inf"})


def variable(name: str) -> str:
    return name if PLAIN_NAME.fullmatch(name) else f"{string(name)}n"


def string(text: str) -> str:
    """In single quotes, the macro processor leaves % and & alone. Empty text is one blank."""
    if re.search(r"[\x00-\x1f]", text):
        return f"'{text.encode().hex().upper()}'x"
    return "'" + (text or " ").replace("'", "''") + "'"


def pieces(text: str) -> list[str]:
    """A text of any length, in as many constants as keep the lines short."""
    if len(string(text).encode()) <= _WIDTH:
        return [string(text)]
    return [string(text[at : at + _PIECE]) for at in range(0, len(text), _PIECE)]


def assignment(name: str, text: str) -> Iterator[str]:
    return filled(f"{name} = ", pieces(text), ";", " || ")


def length(texts: Iterable[str]) -> str:
    return f"$ {max([1, *(len(text.encode()) for text in texts)])}"


def plain_signs(text: str) -> str:
    """Our own signs in ASCII, since SAS on Windows cannot encode them."""
    return text.translate(_SIGNS)


def comment(text: str) -> list[str]:
    return ["", *filled("/* ", wrap(plain_signs(one_line(text)), _WIDTH), " */")]


def indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}".rstrip() for line in lines)


def filled(opening: str, pieces: Iterable[str], closing: str, between: str = " ") -> Iterator[str]:
    """Pieces on as few lines as hold them, because SAS may cut a long line short."""
    line = opening
    for position, piece in enumerate(pieces):
        line += between if position else ""
        if position and len(line) + len(piece) > _WIDTH:
            yield line
            line = "    "
        line += piece
    if len(closing) > _WIDTH // 4 and len(line) + len(closing) > _WIDTH:
        yield line
        line = "    "
    yield line + closing
