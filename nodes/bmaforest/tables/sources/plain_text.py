"""A shortcut through the middle of a long text file, where Arrow types numbers as it cuts them.

A piece takes it only if one pattern shows that every line is a full row, with sound quotes and
bare numbers. Any other piece goes the long way, so the result is the same.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bmaforest.arrays import Floats, Integers, mapped_floats
from bmaforest.settings.tables import DecimalMark
from bmaforest.tables.cells.numerals import MISSING_WORDS, NULLS

BARE_MISSING = sorted(MISSING_WORDS.union(NULLS))
# The pattern for more would outgrow the matcher's memory.
_MOST_COLUMNS = 300


def bare_number(marks: str) -> str:
    fraction = f"(?:[{marks}][0-9]+)?" if marks else ""
    return f"-?(?:0|[1-9][0-9]{{0,14}}){fraction}(?:[eE][-+]?[0-9]{{1,2}})?"


@dataclass(frozen=True)
class PlainBlock:
    """Columns by position. `spelt` reads one of `numbers` again as text, once all are read."""

    lines: Integers
    numbers: dict[int, Floats]
    texts: dict[int, pa.Array]
    spelt: Callable[[int], pa.Array]

    def column(self, position: int) -> pa.Array:
        return self.texts[position] if position in self.texts else self.spelt(position)


class PlainCutter:
    """It expects numbers `among` some columns, where the `early` rows have them.

    With `na`, a bare NA is missing among text too.
    """

    def __init__(
        self, early: list[list[str]], width: int, among: Collection[int], separator: str, na: bool
    ) -> None:
        self._separator, self._na, self._width = separator, na, width
        among = among if 1 < width <= _MOST_COLUMNS and separator in list("\t;|,") else ()
        cells = {at: {row[at] for row in early if row[at:]} for at in among}
        is_bare = re.compile(bare_number(".,")).fullmatch
        self._numeric = [at for at in among if all(map(is_bare, cells[at] - {*BARE_MISSING}))]
        # Each word costs time, so the others join only once a piece has failed.
        self._words = [word for word in BARE_MISSING if any(word in it for it in cells.values())]

    def cut(
        self, text: str, again: Callable[[], str], mark: DecimalMark | None
    ) -> PlainBlock | None:
        if not self._numeric or text[0] == "\ufeff":
            return None
        content, na = text.encode(), self._na and "NA" in text
        words = ["NA"] if na else self._words
        if not self._is_plain(words, mark, na, content):
            self._words = BARE_MISSING
            return None
        read = partial(self._read, words, mark, na)
        columns = read(content, range(self._width), self._numeric)
        numbers = mapped_floats(len(self._numeric), rows := len(columns[0]))
        np.stack([columns.pop(at) for at in self._numeric], out=numbers)
        return PlainBlock(
            np.arange(rows),
            dict(zip(self._numeric, numbers, strict=True)),
            columns,
            lambda at: read(again().encode(), [at], ())[at],
        )

    def _is_plain(
        self, words: list[str], mark: DecimalMark | None, na: bool, content: bytes
    ) -> bool:
        words = [re.sub(r"([^\w–—])", r"\\\1", word) for word in words]
        number = "|".join([bare_number((mark or "").strip(self._separator)), *words])
        number += f'|"(?:{number})"' if b'"' in content and not na else ""
        other = f'[^"\n{self._separator}]*|"(?:[^"\n]|"")*"'
        fields = (f"(?:{number if at in self._numeric else other})" for at in range(self._width))
        ends = pa.py_buffer(np.array([0, len(content)], np.int32))
        piece = pa.StringArray.from_buffers(1, ends, pa.py_buffer(content))
        row = f"[{self._separator}]".join(fields)
        return bool(pc.match_substring_regex(piece, f"^(?:{row}\n)*$")[0].as_py())

    def _read(
        self,
        words: list[str],
        mark: DecimalMark | None,
        na: bool,
        content: bytes,
        wanted: Collection[int],
        numeric: Collection[int],
    ) -> dict[int, pa.Array]:
        names = list(map(str, range(self._width)))
        types = {names[at]: pa.float64() if at in numeric else pa.string() for at in wanted}
        table = csv.read_csv(
            pa.py_buffer(content),
            csv.ReadOptions(use_threads=False, block_size=len(content), column_names=names),
            csv.ParseOptions(delimiter=self._separator, quote_char=b'"' in content and '"'),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=words,
                strings_can_be_null=na,
                quoted_strings_can_be_null=not na,
                decimal_point=mark or ".",
            ),
        )
        table = table.combine_chunks()
        return {at: table[names[at]].chunk(0) for at in wanted}
