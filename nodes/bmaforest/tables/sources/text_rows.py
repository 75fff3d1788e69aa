"""What a text file and a sheet have in common: numbered rows of text."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bmaforest.arrays import Flags, Integers
from bmaforest.settings.tables import DecimalMark
from bmaforest.tables import limits
from bmaforest.tables.cells.values import plain_text
from bmaforest.tables.table import FileFacts

Row: TypeAlias = tuple[int, list[str]]

# Cut from both ends of a cell. Fixed-width exports pad with NUL, DOS ends a file with ^Z, and
# files that were joined bring their byte-order marks along.
_ASCII_PADDING = " \t\r\n\f\x00\x1a"
PADDING = f"{_ASCII_PADDING}\u00a0\u200b\u200e\u200f\ufeff"
HEAD_ROWS = 1000
FEWEST_HEAD_ROWS = 8
_HEAD_CELLS = 200_000


@dataclass(frozen=True)
class Block:
    """cells: column after column in one array, so that a wide table costs no more than a long one.
    ragged: the cells of the lines that have another number of fields.
    """

    lines: Integers
    cells: pa.Array
    width: int
    ragged: dict[int, list[str]] = field(default_factory=dict)

    def column(self, position: int) -> pa.Array:
        return self.cells.slice(position * len(self.lines), len(self.lines))

    def row(self, position: int) -> list[str]:
        cells = self.ragged.get(self.lines[position]) or self.take([position]).cells.to_pylist()
        return [(cell or "").strip(PADDING) for cell in cells]

    def flags(self, answers: pa.Array) -> Flags:
        """One answer for each cell, as (columns, rows). A null is no."""
        return np.asarray(answers.fill_null(False)).reshape(self.width, len(self.lines))

    def take(self, rows: Integers | list[int]) -> "Block":
        if len(rows) == len(self.lines):
            return self
        cells = np.add.outer(np.arange(self.width) * len(self.lines), np.array(rows, np.intp))
        return replace(self, lines=self.lines[rows], cells=self.cells.take(cells.ravel()))

    def with_null_rows(self, lines: list[int]) -> "Block":
        at = np.searchsorted(self.lines, lines)
        present = np.arange(len(self.cells)).reshape(self.width, len(self.lines))
        cells = np.insert(present, at, -1, axis=1).ravel()
        taken = self.cells.take(pa.array(cells, mask=cells < 0))
        return replace(self, lines=np.insert(self.lines, at, lines), cells=taken)


@dataclass(frozen=True)
class TextRows:
    """`blocks` gives all rows, cut to a width. A sheet knows its `decimal`."""

    head: list[Row]
    blocks: Callable[[int], Iterator[Block]]
    facts: FileFacts
    separator: str | None = None
    decimal: DecimalMark | None = None


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip(PADDING)


def head_of(rows: Iterable[Row]) -> list[Row]:
    """Enough of the first rows that are not blank to tell the layout."""
    head, cells = [], 0
    for line, row in rows:
        limits.COLUMNS.check(len(row))
        if not is_blank(row):
            head.append((line, [cell.strip(PADDING) for cell in row]))
            cells += len(row)
        if len(head) >= (FEWEST_HEAD_ROWS if cells >= _HEAD_CELLS else HEAD_ROWS):
            break
    return head


def run_together(cells: pa.Array) -> bytes:
    """The bytes of the cells, and maybe more. One search of them can spare one of every cell."""
    return bytes(cells.buffers()[2] or b"")


def tidied(block: Block) -> Block:
    lines = block.lines
    return replace(block, cells=tidy(block.cells, lambda at: f"line {lines[at % len(lines)]}"))


def tidy(cells: pa.Array, place: Callable[[int], str]) -> pa.Array:
    """Text as `plain_text` makes it, and without padding. `place` tells where a cell stands."""
    if (pc.max(pc.binary_length(cells)).as_py() or 0) > limits.CELL.most:
        lengths = np.asarray(pc.utf8_length(cells).fill_null(0))
        limits.CELL.check(lengths.max(), f"A cell in {place(int(lengths.argmax()))}")
    cells = pc.ascii_trim(cells, _ASCII_PADDING)
    if run_together(cells).isascii():
        return cells
    unusual = pc.fill_null(pc.invert(pc.string_is_ascii(cells)), False)
    coded = pc.dictionary_encode(cells.filter(unusual))
    # Arrow's own normalisation takes accents apart, but does not put them together.
    plain = [plain_text(text.strip(PADDING)) for text in coded.dictionary.to_pylist()]
    return pc.replace_with_mask(cells, unusual, pa.array(plain, cells.type).take(coded.indices))
