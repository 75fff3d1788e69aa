"""From rows of text to named columns of data, in blocks."""

import warnings
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bmaforest.arrays import Flags, Integers
from bmaforest.errors import DataWarning, InputError
from bmaforest.phrases import counted, listed
from bmaforest.settings.tables import DecimalMark, ReadingSettings
from bmaforest.tables import limits
from bmaforest.tables.cells.numerals import AMBIGUOUS, decimal_evidence
from bmaforest.tables.names import quoted
from bmaforest.tables.sources.layout import find_layout
from bmaforest.tables.sources.text_rows import Block, TextRows, is_blank, run_together, tidied

_MARKED = r"^\D{0,5}[\d'’ ]*([.,]\d{3})*[.,]\d+([eE][-+]?\d+)?\D{0,5}$"
_MARK_SAMPLE = 2000
_ROWS_PER_SHORT_LINE = 1000
_MOST_SHORT_LINES = 100


class Grid:
    """`notes` and `empty_rows` are complete once the blocks have been read.

    `short_lines` has the number of fields by line, for those that were read as all missing.
    """

    def __init__(
        self, source: TextRows, reading: ReadingSettings, expected: Collection[str] = ()
    ) -> None:
        self._source, self._reading = source, reading
        self._layout = layout = find_layout(source.head, reading.header, expected)
        self._mark = source.decimal or reading.decimal
        self._ambiguous: dict[str, tuple[int, str]] = {}
        self._last_filled = self._rows = self._repeats = self._most_short = self.empty_rows = 0
        self.short_lines: dict[int, int] = {}
        self._last_row: list[str] = []
        self._last_empty = -1
        self._headings: dict[int, str] = {}
        self.notes = [*source.facts.notes, *layout.notes]
        self.unnamed = [at for at, name in enumerate(layout.names) if not name]
        self.names = [name or f"column_{at + 1}" for at, name in enumerate(layout.names)]

    def blocks(self, *, takes_short_lines: bool) -> Iterator[Block]:
        """At least one, which is empty if the table has no data.

        Training can do without a rare short line. Scoring cannot, since somebody waits for it.
        """
        width, self._most_short = self._layout.width, _MOST_SHORT_LINES * takes_short_lines
        # Remarks are held back: they are a footer only if no data follow.
        held: list[Block] = []
        last_line = 0
        for block in self._source.blocks(width):
            end = len((block := self._filled_rows(block)).lines)
            while end and self._may_end_table(block.row(end - 1), self._before(block, end - 1)):
                end -= 1
            if end:
                yield from map(self._checked, [*held, block.take(np.arange(end))])
                held, last_line = [], block.lines[end - 1]
            if end < len(block.lines):
                held.append(block.take(np.arange(end, len(block.lines))))
            if end:
                self._last_row = block.row(end - 1)
        if not self._rows:
            yield self._checked(Block(np.arange(0), pa.array([], pa.string()), width))
        elif self.short_lines:
            self._tell_of_short_lines(last_line)
        if held:
            self.notes.append(f"Skipped the totals or remarks from line {held[0].lines[0]} on.")
        if headings := [line for line in self._headings if line < last_line]:
            lines = listed([f"line {line}" for line in headings], 8)
            first = quoted(self._headings[headings[0]])
            self.notes.append(f"Skipped the heading on {lines} ({first}), and read on below it.")
        if self._repeats:
            self.notes.append(
                f"Skipped {counted(self._repeats, 'row')} of totals or repeated names."
            )
        if self.empty_rows:
            self.notes.append(f"Dropped {counted(self.empty_rows, 'empty row')}.")

    def decimal(self, trained: DecimalMark | None = None) -> DecimalMark | None:
        """The mark of the blocks so far. It stays, once a cell's value has depended on it."""
        separator = self._source.separator
        usual = "." if separator == "," else trained
        if self._mark is None and self._ambiguous:
            if separator == ";":
                in_doubt = trained is None or (trained == "." and "," in self._ambiguous)
            else:
                in_doubt = trained == ","
            line, cell = self._ambiguous.get(",") or self._ambiguous["."]
            doubt = f"On line {line}, {quoted(cell)} may have a decimal mark or a thousands mark"
            if in_doubt:
                raise InputError(f"{doubt}, and no other cell tells which. Set --decimal.")
            if separator != "," and usual != "," and "," in cell:
                self.notes.append(f"{doubt}. It was read as the latter: see --decimal.")
            self._mark = usual or "."
        return self._mark or usual

    def _may_end_table(self, row: list[str], before: list[str]) -> bool:
        return self._layout.is_remark(row) or self._layout.is_total(row, before, is_last=True)

    def _before(self, block: Block, at: int) -> list[str]:
        return block.row(at - 1) if at else self._last_row

    def _find_headings(self, block: Block, empty_lines: Integers) -> None:
        """A few words on their own, after an empty line, start a section of the same table."""
        is_empty = block.flags(pc.equal(block.cells, ""))
        # A merged cell stands in every column, and a line of one field has null cells.
        is_merged = pc.equal(block.column(0), block.column(block.width - 1)).fill_null(True)
        is_lone = ((~is_empty).sum(axis=0) <= 1) | np.asarray(is_merged)
        follows_gap = np.isin(block.lines - 1, [self._last_empty, *empty_lines])
        for at in np.flatnonzero(follows_gap & is_lone).tolist():
            row = block.row(at)
            if self._layout.is_remark(row) and len(set(filter(None, row))) == 1:
                self._headings[int(block.lines[at])] = max(row)
        self._last_empty = empty_lines.max(initial=self._last_empty)

    def _suspects(self, block: Block) -> Flags:
        """Rows that may be totals, or the names again."""
        is_suspect = np.zeros(len(block.lines), np.bool_)
        if b"total" in run_together(block.cells).lower():
            says_total = pc.match_substring(pc.ascii_lower(block.cells), "total")
            is_suspect |= block.flags(says_total).any(axis=0)
        if any(cell[:1].isalpha() for cell in self._layout.header):
            name = self._layout.header[0]
            is_suspect |= np.asarray(pc.equal(block.column(0), name).fill_null(False))
        return is_suspect

    def _filled_rows(self, block: Block) -> Block:
        """The rows below the names, less empty ones and repeats. A ragged one has null cells."""
        lines, above, header = block.lines, self._layout.above, self._layout.header
        block = tidied(block)
        odd = {line: cells for line, cells in block.ragged.items() if line > above}
        ragged = sorted(line for line, cells in odd.items() if not is_blank(cells))
        if len(ragged) > _MOST_SHORT_LINES:
            raise self._ragged(ragged[0], len(odd[ragged[0]]))
        is_empty = block.flags(pc.equal(block.cells, "")).all(axis=0) & (lines > above)
        self.empty_rows += len(odd) - len(ragged) + int(is_empty.sum())
        kept = (lines > above) & ~is_empty
        marks = np.r_[self._last_filled, lines[kept], max([*odd, *lines[-1:]], default=0)]
        gaps = np.diff(marks)
        limits.GAP.check(gaps.max(), f"The gap after line {marks[gaps.argmax()]}")
        self._last_filled = marks[-2]

        for at in np.flatnonzero(self._suspects(block) & kept).tolist():
            if (row := block.row(at)) == header or self._is_subtotal(row, block, at):
                kept[at], self._repeats = False, self._repeats + 1
        block = block.take(np.flatnonzero(kept))
        block = block.with_null_rows(ragged) if ragged else block
        empty_lines = np.r_[lines[is_empty], [it for it in odd if is_blank(odd[it])]].astype(int)
        if len(empty_lines) or self._last_empty + 1 in block.lines[:1]:
            self._find_headings(block, empty_lines)
        return block

    def _is_subtotal(self, row: list[str], block: Block, at: int) -> bool:
        return self._layout.is_total(row, self._before(block, at), is_last=False)

    def _checked(self, block: Block) -> Block:
        """Nothing tells which field a short line has lost, so none of its cells is trusted."""
        block = block.take(np.flatnonzero(~np.isin(block.lines, list(self._headings))))
        for line in block.lines[np.isin(block.lines, list(block.ragged))].tolist():
            self.short_lines[line] = fields = len(block.ragged[line])
            if len(self.short_lines) > self._most_short or not 0.5 < fields / block.width < 1:
                raise self._ragged(line, fields)
        for spare in range(len(self.names), block.width):
            if (at := pc.index(pc.not_equal(block.column(spare), ""), True).as_py()) >= 0:
                raise self._ragged(block.lines[at], block.width)
        cells = block.cells[: len(self.names) * len(block.lines)]
        if words := self._reading.missing:
            cells = pc.if_else(pc.is_in(cells, pa.array(words)), None, cells)
        block = Block(block.lines, cells, len(self.names))
        self._rows += len(block.lines)
        if self._mark is None:
            self._seek_mark(block)
        return block

    def _seek_mark(self, block: Block) -> None:
        at = np.flatnonzero(block.flags(pc.match_substring_regex(block.cells, _MARKED)))
        marked = block.cells.take(at)
        is_ambiguous = pc.match_substring_regex(marked, AMBIGUOUS)
        telling = marked.filter(pc.invert(is_ambiguous))
        self._mark = decimal_evidence(telling[:: 1 + len(telling) // _MARK_SAMPLE].to_pylist())
        if self._mark == ",":
            self.notes.append("Read commas in numbers as decimal marks. --decimal overrides that.")
        for mark in ".,":
            has_mark = pc.and_(is_ambiguous, pc.match_substring(marked, mark))
            if (first := pc.index(has_mark, True).as_py()) >= 0:
                line = block.lines[at[first] % len(block.lines)]
                self._ambiguous.setdefault(mark, (line, marked[first].as_py()))

    def _tell_of_short_lines(self, last_line: int) -> None:
        """A rare one is told of. Many are the file's fault, and a last one means it was cut off."""
        short = self.short_lines
        if len(short) * _ROWS_PER_SHORT_LINE > self._rows or last_line in short:
            raise self._ragged(*next(iter(short.items())))
        self.notes.append(
            f"Too few fields on {listed([f'line {line}' for line in short], 8)}: every cell there "
            "was read as missing. Mend the file to use them."
        )
        warnings.warn(self.notes[-1], DataWarning, stacklevel=1)

    def _ragged(self, line: int, fields: int) -> InputError:
        return InputError(
            f"Line {line} has {counted(fields, 'field')}, but the table has "
            f"{counted(len(self.names), 'column')}. Mend or remove the line, or give "
            "--separator; a value that holds the separator needs quotes."
        )
