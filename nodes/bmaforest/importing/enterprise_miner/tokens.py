"""SAS's words, read on demand, since only the parser knows where a star opens a comment."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from bmaforest.importing.enterprise_miner.syntax import Refusal

MAX_NESTING = 100

_TOKEN = re.compile(
    r"""(?:\s|/\*.*?\*/)*+
    (?:(?P<name>[^\W\d]\w*+)
      |(?P<number>(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?)
      |(?P<text>(?:'(?:[^']++|'')*+'|"(?:[^"]++|"")*+")(?:[a-zA-Z]{1,2}\b)?)
      |(?P<macro>[%&]+[^\W\d]\w*+)
      |(?P<missing>\.(?:[A-Za-z_]\b)?)
      |(?P<unclosed>/\*|['"])
      |(?P<sign>\*\*|\|\||!!|<=|>=|=<|=>|[\^~¬]=|<>|><|.)
      |(?P<end>\Z))""",
    re.VERBOSE | re.DOTALL,
)


class Tokens:
    """The current token: its `kind`, its `text` as written, its `word` in capitals, and its `at`.

    spellings: each name as it was first written, by its capitals.
    """

    def __init__(self, code: str, offset: int, spellings: dict[str, str]) -> None:
        self._code, self._offset, self.spellings = code, offset, spellings
        self._depth = 0
        self.move_to(offset)

    def move_to(self, at: int) -> None:
        self._next = at - self._offset
        self.text = ""
        self.take()

    def take(self) -> str:
        """Move on, and return the text of the token that was current."""
        taken, found = self.text, _TOKEN.match(self._code, self._next)
        assert found is not None
        self.kind = kind = str(found.lastgroup)
        self.text = found[kind]
        self.word = self.text.upper() if kind != "text" else ""
        self.at, self._next = self._offset + found.start(kind), found.end()
        return taken

    def accept(self, *words: str) -> bool:
        if is_there := self.word in words:
            self.take()
        return is_there

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self.unexpected(f"'{word}'")

    def name(self) -> str:
        if self.kind != "name":
            raise self.unexpected("a name")
        word = self.word
        self.spellings.setdefault(word, self.take())
        return word

    def whole_number(self) -> int:
        if self.kind != "number" or not re.fullmatch(r"[0-9]{1,9}\.?", self.text):
            raise self.unexpected("a whole number")
        return int(self.take().rstrip("."))

    def quoted(self) -> tuple[str, str]:
        """The characters of a text, and the letters after it, such as D for a date."""
        text = self.take()
        inside, _, suffix = text[1:].rpartition(text[0])
        return inside.replace(2 * text[0], text[0]), suffix.upper()

    def following(self) -> str:
        """The word after the current one."""
        found = _TOKEN.match(self._code, self._next)
        assert found is not None
        return found[str(found.lastgroup)].upper()

    def raw(self, pattern: re.Pattern[str]) -> str | None:
        """Take what the pattern matches from the current token on, whatever the words in it."""
        if found := pattern.match(self._code, self.at - self._offset):
            self.move_to(self._offset + found.end())
        return found[0] if found else None

    def split_after(self, characters: int) -> None:
        """End the current token early."""
        self.kind, self.text = "sign", self.text[:characters]
        self.word, self._next = self.text, self.at - self._offset + characters

    def passed(self, sign: str, since: int) -> bool:
        """Whether the sign stands between that position and the current token."""
        return sign in self._code[since - self._offset : self.at - self._offset]

    def skip_statement(self) -> None:
        while not self.accept(";"):
            if self.kind in ("end", "unclosed"):
                raise self.unexpected("';'")
            self.take()

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self._depth >= MAX_NESTING:
            raise Refusal(self.at, f"the code nests more than {MAX_NESTING} deep")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def unexpected(self, wanted: str) -> Refusal:
        if self.kind == "unclosed":
            return Refusal(self.at, "a quotation or a comment is never closed")
        if self.kind == "end":
            return Refusal(self.at, f"the file ends where {wanted} should follow. Is it cut short?")
        return Refusal(self.at, f"{self.text!r:.40} stands where {wanted} should")
