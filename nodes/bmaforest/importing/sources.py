"""What a file holds, told by its content."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError

import chardet
import pyarrow as pa
from python_calamine import CalamineError

from bmaforest.errors import InputError
from bmaforest.importing.enterprise_miner import Formula, looks_like_score_code, read_score_code
from bmaforest.importing.foreign_card import ForeignCard
from bmaforest.importing.own_card import with_points_in
from bmaforest.importing.pmml import read_scorecard
from bmaforest.importing.pmml_fields import parse_xml
from bmaforest.importing.points_table import PointsTable, find_points_table
from bmaforest.importing.sample import Sample
from bmaforest.importing.table_bins import read_bins
from bmaforest.model.card_record import RECORD_NAME, document_digest, recorded_model
from bmaforest.model.contents import Contents, Origin
from bmaforest.settings import Settings
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.cells.values import plain_text
from bmaforest.tables.names import listed
from bmaforest.tables.sources.delimited import delimited_rows
from bmaforest.tables.sources.text_rows import Row, TextRows, is_blank
from bmaforest.tables.sources.workbooks import sheet_names, sheet_rows

MOST_BYTES = 20 * 2**20
MOST_LINES, MOST_COLUMNS, LONGEST_CELL = 20_000, 200, 10_000
_MOST_SHEETS = 20
_DAMAGE = (
    *(CalamineError, zipfile.BadZipFile, zlib.error, EOFError, ParseError),
    *(UnicodeError, NotImplementedError, RuntimeError, pa.ArrowInvalid),
)
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")

Source = ForeignCard | Formula | Contents


def read_source(
    paths: Sequence[Path], origin: Origin, sample: Sample | None, settings: Settings
) -> Source:
    """Only score code comes in several files."""
    contents = {path: _content(path) for path in paths}
    texts = {path: _text(content) for path, content in contents.items()}
    is_xml = {
        path: text.lstrip().startswith("<?xml") or bool(re.match(r"\s*<(?:!|(?:\w+:)?PMML)", text))
        for path, text in texts.items()
    }
    if any(
        not is_xml[path] and (path.suffix.lower() == ".sas" or looks_like_score_code(text))
        for path, text in texts.items()
    ):
        files = [(str(path), texts[path]) for path in paths]
        return read_score_code(
            files, settings.event, settings.target, sample.table if sample else None
        )
    if len(paths) > 1:
        raise InputError(
            "Give one points table or one PMML file. Only SAS score code comes in several."
        )
    (path,) = paths
    with _faults_of(path):
        if is_xml[path]:
            return _from_pmml(contents[path], origin)
        if contents[path].startswith(_WORKBOOK_MARKS):
            return _from_workbook(path, origin, sample, settings)
        (rows,) = map(_all_rows, delimited_rows(path, ReadingSettings(), True))
        return read_bins(
            find_points_table(rows, "line", settings.reading.decimal), sample, settings
        )


@contextmanager
def _faults_of(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        fault = str(error)
    except OSError as error:
        fault = f"{error.strerror or error}."
    except _DAMAGE:
        fault = "It is damaged or cut short. Export it again."
    else:
        return
    raise InputError(f"Cannot import {path}: {fault[0].lower()}{fault[1:]}")


def _content(path: Path) -> bytes:
    with _faults_of(path):
        if not path.is_file():
            raise InputError("It is no file. Give a points table, PMML or SAS score code.")
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"It is larger than {MOST_BYTES // 2**20} MB, which is the limit.")
        if not (content := path.read_bytes()).strip():
            raise InputError("It is empty. Export it again.")
        return content


def _text(content: bytes) -> str:
    """Empty for a file that is not text."""
    if content.startswith(_WORKBOOK_MARKS):
        return ""
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    return content.decode(found["encoding"] or "cp1252", errors="replace").removeprefix("\ufeff")


def _from_pmml(content: bytes, origin: Origin) -> Source:
    root = parse_xml(content)
    records = (it for it in root.iterfind("Header/Extension") if it.get("name") == RECORD_NAME)
    if (record := next(records, None)) is None:
        if (
            root.find("Header/Application[@name='bmaforest']") is not None
            and root.find("Scorecard") is not None
        ):
            raise InputError("It lacks the record that import needs. Export the model again.")
        return read_scorecard(root)
    digest, _, text = record.get("value", "").partition(" ")
    if digest != document_digest(root):
        raise InputError(
            "It was changed after bmaforest wrote it. Change the points with bmaforest revise, or "
            "in scorecard.xlsx."
        )
    return recorded_model(text, origin)


def _from_workbook(path: Path, origin: Origin, sample: Sample | None, settings: Settings) -> Source:
    def rows_of(sheet: str) -> list[Row]:
        return _all_rows(next(sheet_rows(path, ReadingSettings(sheet=sheet), True)))

    names = sheet_names(path)
    if RECORD_NAME in names:
        text = "".join(cells[0].removeprefix("|") for _, cells in rows_of(RECORD_NAME)[1:])
        table = find_points_table(rows_of(names[0]), "row", None)
        return with_points_in(recorded_model(text, origin), table)
    tables: dict[str, PointsTable] = {}
    faults = []
    for name in names[:_MOST_SHEETS]:
        try:
            tables[name] = find_points_table(rows_of(name), "row", settings.reading.decimal)
        except InputError as fault:
            faults.append(fault)
    if not tables:
        raise faults[0] if faults else InputError("It has no sheets.")
    headed = [name for name, table in tables.items() if table.is_headed] or list(tables)
    if len(headed) > 1 and tables[headed[0]].writer != "bmaforest":
        raise InputError(
            f"Its sheets {listed(headed)} each hold a points table. Save the one to import alone."
        )
    return read_bins(tables[headed[0]], sample, settings)


def _all_rows(text: TextRows) -> list[Row]:
    width = max((len(cells) for _, cells in text.head), default=1)
    rows: list[Row] = []
    for block in text.blocks(min(width, MOST_COLUMNS)):
        if width > MOST_COLUMNS or len(rows) + len(block.lines) > MOST_LINES:
            raise InputError(
                f"It has more than {MOST_LINES:,} lines or {MOST_COLUMNS} columns, which are the "
                "limits of a points table."
            )
        rows += [(int(line), block.row(at)) for at, line in enumerate(block.lines)]
    for line, cells in rows:
        if max(map(len, cells), default=0) > LONGEST_CELL:
            raise InputError(
                f"A cell of line {line} is past the limit of {LONGEST_CELL:,} characters."
            )
    return [(line, list(map(plain_text, cells))) for line, cells in rows if not is_blank(cells)]
