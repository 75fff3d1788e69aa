"""A sheet of an Excel workbook, as rows."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from bmaforest.errors import InputError
from bmaforest.settings.tables import DecimalMark, ReadingSettings
from bmaforest.tables import limits
from bmaforest.tables.cells.numerals import AMBIGUOUS, decimal_evidence
from bmaforest.tables.cells.values import cell_number, cell_text
from bmaforest.tables.names import listed, quoted
from bmaforest.tables.schema import number_text
from bmaforest.tables.sources.text_rows import Block, TextRows, head_of
from bmaforest.tables.table import FileFacts

_CELL = rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]{1,3})([0-9]{1,9})"'
_FILLED_CELL = re.compile(_CELL + rb"[^>]*(?<!/)>")
# A formula that gives text may rightly give none.
_FORMULA = _CELL + rb'(?![^>]*t="str")[^>]*>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^<]*<[^>]*>)\s*'
_NO_VALUE = rb"(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v>%s</|</)"
_INDEX = ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
# A first sheet with fewer cells than this share of the largest is taken for notes.
_NOTES_SHARE = 0.05
_BLOCK_CELLS = 400_000


def sheet_rows(path: Path, reading: ReadingSettings, whole: bool) -> Iterator[TextRows]:
    uncalculated = _scan(path) if zipfile.is_zipfile(path) else {}
    try:
        with _open(path) as workbook:
            sheet = _choose_sheet(workbook, reading.sheet)
            notes = []
            if reading.sheet is None and len(workbook.sheet_names) > 1:
                notes.append(f"Read the sheet {quoted(sheet.name)}. --sheet chooses another.")
    except CalamineError as error:
        raise InputError(
            f"It is not a workbook that can be opened ({quoted(error)}). "
            "Open it in Excel, and save it again as a plain .xlsx file."
        ) from None
    if cell := uncalculated.get(sheet.name):
        raise InputError(
            f"The formula in cell {cell} has no stored value. Open the workbook in Excel, "
            "and save it again."
        )
    rows: list[list[Any]] = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, start), (last, end) in sheet.merged_cell_ranges or ():
        if top <= first < top + len(rows) and left <= start < left + sheet.width:
            span = slice(start - left, end - left + 1)
            for row in rows[first - top : last - top + 1]:
                row[span] = [rows[first - top][start - left]] * len(row[span])
    texts = {cell for row in rows for cell in row if isinstance(cell, str)}
    decimal = (told := reading.decimal or decimal_evidence(texts)) or "."
    if not told and (cell := min(filter(re.compile(AMBIGUOUS).match, texts), default="")):
        notes.append(f"Text such as {quoted(cell)} was read with a decimal point: see --decimal.")

    def blocks(width: int) -> Iterator[Block]:
        for at in range(0, len(rows), step := 1 + _BLOCK_CELLS // width):
            part = rows[at : at + step]
            cells = [_spelt(cell, decimal) for column in zip(*part, strict=True) for cell in column]
            yield Block(top + at + 1 + np.arange(len(part)), pa.array(cells), width)

    head = head_of(enumerate(([_spelt(cell, decimal) for cell in row] for row in rows), top + 1))
    yield TextRows(head, blocks, FileFacts(notes=tuple(notes)), decimal=decimal)


def sheet_names(path: Path) -> list[str]:
    """Of the visible sheets."""
    if zipfile.is_zipfile(path):
        _scan(path)
    with _open(path) as workbook:
        sheets = workbook.sheets_metadata
    return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]


def _open(path: Path) -> CalamineWorkbook:
    try:
        # From a file object the format is told by content, whatever the name ends in.
        with path.open("rb") as file:
            return CalamineWorkbook.from_filelike(file)
    except CalamineError:
        if not zipfile.is_zipfile(path):
            raise
    # Unlike Excel, calamine refuses an archive whose two lists of its members' dates differ.
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, archive.read(name))
    content.seek(0)
    return CalamineWorkbook.from_filelike(content)


def _scan(path: Path) -> dict[str, str]:
    """Check its size; and find by sheet the first cell with a formula that has no value."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_unpacked(unpacked, path.stat().st_size, whole=True)
        book, links = (archive.read(it) if it in archive.namelist() else b"<a/>" for it in _INDEX)
        # XlsxWriter stores 0 for every formula, and asks Excel to calculate them on opening.
        no_value = _FORMULA + _NO_VALUE % (b"0?" if b'fullCalcOnLoad="1"' in book else b"")
        sheets = (name for name in archive.namelist() if re.search(r"worksheets/.*\.xml$", name))
        found = {Path(name).name: _scan_sheet(archive.open(name), no_value) for name in sheets}
    files = {link.get("Id"): Path(link.get("Target", "")).name for link in ElementTree.XML(links)}
    cells = {link: found.get(file, "") for link, file in files.items()}
    return {
        sheet.get("name", ""): "".join(cells.get(link, "") for link in sheet.attrib.values())
        for sheet in ElementTree.XML(book).iterfind(".//{*}sheet")
    }


def _scan_sheet(stream: IO[bytes], no_value: bytes) -> str:
    """A sheet is opened as a full rectangle, so one stray cell far away could fill the memory."""
    rows, columns, text, formula = 0, 0, b"", None
    while piece := stream.read(2**22):
        if cells := _FILLED_CELL.findall(text := text[-10_000:] + piece):
            letters, numbers = zip(*cells, strict=True)
            rows = max(rows, *map(int, set(numbers)))
            columns = max(columns, *map(_column_number, set(letters)))
        limits.SHEET.check(rows * columns, f"A sheet of {rows:,} rows by {columns:,} columns")
        if formula is None and re.search(rb"[<:]f[ >]", text):
            formula = re.search(no_value, text)
    return (formula[1] + formula[2]).decode() if formula else ""


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    names = workbook.sheet_names
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, start=1)}
        name = (numbered | {name.casefold(): name for name in names}).get(wanted.casefold())
        if name is None:
            raise InputError(f"It has no sheet {quoted(wanted)}. Choose from {listed(names)}.")
        return workbook.get_sheet_by_name(name)
    shown = [at.name for at in workbook.sheets_metadata if at.visible == SheetVisibleEnum.Visible]
    sheets = [workbook.get_sheet_by_name(name) for name in shown or names]
    if not sheets:
        raise InputError("It has no sheet. Save the table again.")
    sizes = [sheet.height * sheet.width * (sheet.width > 1) for sheet in sheets]
    enough = min(_NOTES_SHARE * max(sizes), 200)
    return next(sheet for sheet, size in zip(sheets, sizes, strict=True) if size >= enough)


def _spelt(cell: Any, decimal: DecimalMark) -> str:
    """Real numbers take the mark of the numbers that were typed as text beside them."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float | timedelta):
        return number_text(cell_number(cell, ".")).replace(".", decimal)
    return cell_text(cell) or ""
