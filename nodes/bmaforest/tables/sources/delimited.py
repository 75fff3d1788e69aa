"""Delimited text. Arrow cuts it into cells, once its quotes are known to be sound."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO

import chardet
import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from bmaforest.arrays import Integers
from bmaforest.errors import InputError
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables import limits
from bmaforest.tables.names import quoted
from bmaforest.tables.sources.text_rows import (
    FEWEST_HEAD_ROWS,
    HEAD_ROWS,
    Block,
    TextRows,
    head_of,
)
from bmaforest.tables.table import FileFacts

# Among all code pages, one accented letter is too little to tell Windows-1252 from its kin.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_PIECE = 2**20
# Of a file that is scored in constant memory. Later bytes that do not fit are refused.
_DETECTED_BYTES = 64 * 2**20
# On a tie the earlier wins: commas also stand inside numbers and text.
_SEPARATORS = "\t;|,"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_QUOTED = '"[^"]*+(?:""[^"]*+)*+"'
_QUOTED_FIELD = re.compile(rf"(?<![^{_SEPARATORS} \n]){_QUOTED}(?![^{_SEPARATORS} \n])")
_MARKUP = r'(?i)\s*(<(!doctype|html|head|meta|body|table|div|\?xml)\b|mime-v|\[?\s*{\s*")'
_BARE_WORD = re.compile(r"\b(?!(?:NA|NaN|Inf|TRUE|FALSE)\b)[^\W\d]")


def delimited_rows(
    path: Path, reading: ReadingSettings, whole: bool, unpack: Callable[[Path, str], Any] = open
) -> Iterator[TextRows]:
    with unpack(path, "rb") as stream:
        _check_size(stream, path.stat().st_size, whole)
        encoding, notes = reading.encoding, tuple[str, ...]()
        if encoding is None:
            encoding, notes = _detected(stream.read(-1 if whole else _DETECTED_BYTES))
            stream.seek(0)
        try:
            text = io.TextIOWrapper(stream, encoding=encoding)
        except LookupError:
            raise InputError(f"There is no encoding {quoted(encoding)}. Try cp1252.") from None
        start = _read(text, FEWEST_HEAD_ROWS).removeprefix("\ufeff")
        if re.match(_MARKUP, start):
            raise InputError(
                "It is a web page, XML or JSON. Open it in Excel, and save it as .xlsx."
            )
        separator = _named_separator(reading.separator)
        if hint := re.match(r'"?sep=(.)"?$', start, re.I | re.M):
            separator, start = separator or _named_separator(hint[1]), start[hint.end() :]
        bare = _QUOTED_FIELD.sub('"', start) if '"' in start else start
        separator = separator or _find_separator(bare)

        names, _, data = bare.partition("\n")
        bare_na = '"' in names and '"' in data and not _BARE_WORD.search(bare)
        pieces = _pieces(start, text, separator)
        first = next(pieces, _Records("", np.arange(1)))
        head = head_of((line, _cells(record, separator)) for line, record in first.each())

        def blocks(width: int) -> Iterator[Block]:
            # Arrow cuts the next piece while this one is looked at.
            with ThreadPoolExecutor(1) as beside:
                coming = beside.submit(_cut, first, width, separator, bare_na)
                for piece in pieces:
                    block, coming = coming, beside.submit(_cut, piece, width, separator, bare_na)
                    yield block.result()
                yield coming.result()

        yield TextRows(head, blocks, FileFacts(notes=notes, bare_na=bare_na), separator)


def _check_size(stream: IO[bytes], packed: int, whole: bool) -> None:
    """A compressed file does not tell how large it is."""
    while stream.read(_PIECE):
        limits.check_unpacked(stream.tell(), packed, whole=whole)
    stream.seek(0)


def _detected(content: bytes) -> tuple[str, tuple[str, ...]]:
    """The encoding. A code page is a guess, so a note shows a word by which to judge it."""
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    if not (encoding := found["encoding"]):
        raise InputError(
            "It is not text, nor a Parquet, Excel, SAS, SPSS or Stata file. Unpack it or save "
            "it as CSV; if it is text with control characters, give --encoding."
        )
    if encoding.lower().startswith("utf") or not (accent := re.search(b"[\x80-\xff]", content)):
        return encoding, ()
    near = content[max(0, accent.start() - 30) : accent.end() + 30].decode(encoding)
    word = next(it for it in re.split(f'[{_SEPARATORS} "\r\n]', near) if not it.isascii())
    return encoding, (
        f"Read the text as {encoding}, which gives {quoted(word)}. If that is misspelt, "
        "give --encoding.",
    )


def _read(text: TextIO, more_lines: int) -> str:
    piece = text.read(_PIECE) + "".join(text.readline(limits.LINE.most) for _ in range(more_lines))
    return piece if not piece or piece.endswith("\n") else f"{piece}\n"


def _named_separator(name: str | None) -> str | None:
    separator = name and _SEPARATOR_NAMES.get(name.lower(), name)
    if separator and (len(separator) > 1 or separator in '"\r\n\0' or not separator.isascii()):
        raise InputError(f"The separator {quoted(name)} is not one character, 'tab' or 'space'.")
    return separator


def _find_separator(bare: str) -> str:
    """The one that cuts most lines into equally many fields, outside quotes.

    `csv.Sniffer` is no help here: title lines and decimal commas mislead it.
    """
    lines = [line for line in bare.split("\n")[:HEAD_ROWS] if line.strip(f"{_SEPARATORS} ")]
    agreeing = {
        separator: max(Counter(filter(None, (s.count(separator) for s in lines))).values() or [0])
        for separator in _SEPARATORS
    }
    best = max(agreeing, key=agreeing.__getitem__)
    words = [len(line.split()) for line in lines]
    # R leaves the first column without a name.
    if agreeing[best] < len(lines) / 2 and len({*words[1:]}) == 1 and words[0] > 2:
        return " " if words[1] - words[0] in (0, 1) else ","
    return best if agreeing[best] else ","


class _Records(NamedTuple):
    """Whole records. starts: the line on which each starts, and then the line after the last."""

    text: str
    starts: Integers

    def each(self) -> Iterator[tuple[int, str]]:
        lines = io.StringIO(self.text)
        for start, end in pairwise(self.starts.tolist()):
            yield start, "".join(islice(lines, end - start))


def _pieces(piece: str, text: TextIO, separator: str) -> Iterator[_Records]:
    line, rest = 1, ""
    while piece and len(rest) < limits.LINE.most:
        readings = [whole := rest + piece]
        if '\\"' in whole:
            readings += [re.sub(r'\\(["\\])', lambda m: m[1].replace('"', '""'), whole)]
        sound, rest = min((_sound(it, separator) for it in readings), key=lambda it: len(it[1]))
        records = _Records(sound, line + _starts(sound, separator, line))
        if len(sound) > limits.LINE.most:
            for start, record in records.each():
                limits.LINE.check(len(record), f"Line {start}")
        if sound:
            yield records
        line = records.starts[-1]
        # Arrow's work for each column must be spread over enough rows.
        piece = _read(text, max(1, min(64, 2**25 * len(records.starts) // (1 + len(sound)))))
    if rest:
        raise _bad_quote(line, "is not closed at the end of its field")


def _record(separator: str, field: str = _QUOTED) -> str:
    """A pattern. A quote opens a field only at its start, and closes it only at its end."""
    ends = f"{re.escape(separator)}\n"
    return f'(?:[^"\n]++|(?<![^{ends}]){field}(?= *[{ends}])|(?<=[^{ends}])")*+\n'


def _sound(text: str, separator: str) -> tuple[str, str]:
    """The records up to the first unsound quote, which Arrow would pass over; and the rest."""
    ends = f"{re.escape(separator)}\n"
    opening, field = f"(?<![^{ends}])", f"{_QUOTED}(?= *[{ends}])"
    if separator == " ":
        text = re.sub(f"({opening}{field})|(?<![^\n]) +| +(?=[ \n])", r"\1", text)
    if '"' not in text:
        return text, ""
    if ' "' in text and re.search(f'{opening} +"', text):
        text = re.sub(f"{opening} *({field})", r"\1", text)
    end = next(re.finditer(f"(?:{_record(separator)})*+", text)).end()
    return text[:end], text[end:]


def _starts(sound: str, separator: str, first_line: int) -> Integers:
    """The lines, from 0, that do not go on with a quoted field of the line above."""
    is_start, line = np.ones(sound.count("\n") + 1, np.bool_), 0
    one_line, longer = _record(separator, _QUOTED.replace('[^"]', '[^"\n]')), _record(separator)
    for found in re.finditer(f"((?:{one_line})*+)({longer})?", sound) if '"' in sound else ():
        line += found[1].count("\n")
        if record := found[2]:
            _refuse_swallowed_rows(record, first_line + line, separator)
            is_start[line + 1 : (line := line + record.count("\n"))] = False
    return np.flatnonzero(is_start)


def _refuse_swallowed_rows(record: str, line: int, separator: str) -> None:
    """Two stray quotes make one cell of all that lies between. Its lines still look like rows."""
    rows = [row.split(separator) for row in record.split("\n") if row]
    has_numbers = any(all(cell[:1].isdigit() for cell in it) for it in zip(*rows, strict=False))
    width = len(_cells(record, separator))
    if width > 1 and all(len(row) == width for row in rows) and (has_numbers or len(rows) > 3):
        raise _bad_quote(line, f"would join {len(rows):,} rows into one")


def _bad_quote(line: int, fault: str) -> InputError:
    return InputError(f'Line {line} has a quote that {fault}. Write a quote inside a field as "".')


def _cells(record: str, separator: str) -> list[str]:
    """A single record, which may be of any width."""
    try:
        return next(csv.reader([record], delimiter=separator))
    except csv.Error:
        # A cell is far over our limit, which is checked where its line is known.
        return record.split(separator)


def _cut(records: _Records, width: int, separator: str, bare_na: bool) -> Block:
    # The first empty line keeps Arrow from taking a byte-order mark for its own.
    lines, content = records.starts[:-1], f"\n{records.text}".encode()
    line_ends = np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n"))
    is_filled = np.diff(line_ends)[lines - records.starts[0]] > 1
    ragged: dict[int, list[str]] = {line: [] for line in lines[~is_filled].tolist()}
    lines = lines[is_filled]

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[int(lines[row.number - 1])] = _cells(row.text, separator)
        return "skip"

    table = arrow_csv.read_csv(
        pa.BufferReader(content),
        arrow_csv.ReadOptions(
            use_threads=False, block_size=len(content), column_names=[""] * width
        ),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(
            default_column_type=pa.string(),
            null_values=["NA"],
            strings_can_be_null=bare_na,
            quoted_strings_can_be_null=False,
        ),
    )
    parts = (part for column in table.columns for part in column.chunks)
    cells = pa.concat_arrays([pa.array([], pa.string()), *parts])
    return Block(lines[~np.isin(lines, list(ragged))], cells, width, ragged)
