"""A file as a source. Its content tells its format."""

import gzip
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pandas as pd
import pyarrow as pa

from bmaforest.errors import InputError
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables import limits
from bmaforest.tables.names import DATA_ROW, Names, listed, name_key, quoted
from bmaforest.tables.schema import Schema
from bmaforest.tables.sources.data_sets import data_set_rows
from bmaforest.tables.sources.delimited import delimited_rows
from bmaforest.tables.sources.frames import chunk_frame, whole_table
from bmaforest.tables.sources.grid import Grid
from bmaforest.tables.sources.parquet import files_in, parquet_rows
from bmaforest.tables.sources.text_rows import TextRows
from bmaforest.tables.sources.typed_columns import TypedRows, typed_frame
from bmaforest.tables.sources.workbooks import sheet_rows
from bmaforest.tables.table import FileFacts, Table

# A format yields its rows of text once, or typed rows in at least one part. The flag says that
# all of them are going to be held in memory.
Format = Callable[[Path, ReadingSettings, bool], Iterator[TextRows | TypedRows]]


def _zipped_rows(path: Path, reading: ReadingSettings, whole: bool) -> Iterator[TextRows]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("^__MACOSX|/$", name)]
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise InputError("It is a zip file with a password. Unzip it.")
        if {"[Content_Types].xml", "content.xml"}.intersection(names):
            yield from sheet_rows(path, reading, whole)
        elif len(names) == 1:
            yield from delimited_rows(path, reading, whole, lambda *_: archive.open(names[0]))
        else:
            raise InputError(f"It holds several files ({listed(names, 3)}). Unzip the one to read.")


# By how a file starts. The first that matches reads it.
_FORMATS: dict[bytes, Format] = {
    b"PAR1\x15": parquet_rows,
    b"PK\x03\x04": _zipped_rows,
    b"\xd0\xcf\x11\xe0": sheet_rows,
    b"\0{12}\xc2\xea\x81\x60": partial(data_set_rows, "sas", "read_sas7bdat"),
    rb"HEADER RECORD\*{7}LIB": partial(data_set_rows, "sas", "read_xport"),
    rb"\$FL[23]@": partial(data_set_rows, "spss", "read_sav"),
    b".{40}ASCII SPSS PORT FILE": partial(data_set_rows, "spss", "read_por"),
    b"<stata_dta>|[n-s][\x01\x02]\x01": partial(data_set_rows, "stata", "read_dta"),
    b"\x1f\x8b": partial(delimited_rows, unpack=gzip.open),
    b"": delimited_rows,
}


class FileSource:
    """`root` is the folder of Parquet files of which this is one, if it is read alone."""

    def __init__(
        self, path: str | os.PathLike[str], reading: ReadingSettings, root: Path | None = None
    ) -> None:
        self._path, self._reading, self._root = path, reading, root
        self.file: Path | None = Path(path).expanduser()
        self.name, self.place = Path(path).name, str(Path(path).expanduser().absolute())
        self.notes: list[str] = []
        self.empty_rows = 0

    def load(self) -> Table:
        tables, size = [], 0
        with self._parts(whole=True) as parts:
            for part in parts:
                if isinstance(part, TextRows):
                    grid = Grid(part, self._reading)
                    Names(grid.names).refuse_duplicates()
                    table = whole_table(grid, self._reading, part.facts.as_stated(self._reading))
                    return table.with_frame(table.frame.rename_axis(DATA_ROW))
                # Bytes are counted as they come: a dictionary can make a small file a huge table.
                size += part.table.get_total_buffer_size()
                limits.UNPACKED.check(size / 2**30, "Unpacked, it")
                tables.append(part.table)
            Names(tables[0].column_names).refuse_duplicates()
            frame = typed_frame(pa.concat_tables(tables, promote_options="permissive"))
        return Table(frame.rename_axis(DATA_ROW), part.facts.as_stated(self._reading))

    def stream(self, schema: Schema, only: Collection[str] = ()) -> Generator[Table]:
        dates = [column.name for column in schema.raw_columns if column.storage == "date"]
        done = 0
        with self._parts(whole=False) as parts:
            for part in parts:
                facts = part.facts.as_stated(self._reading, dates)
                if isinstance(part, TextRows):
                    yield from self._text_chunks(part, schema, only, facts)
                else:
                    rows = pd.RangeIndex(done, done := done + len(part.table), name=DATA_ROW)
                    yield Table(typed_frame(part.table, schema.ids).set_axis(rows), facts)

    def _text_chunks(
        self, rows: TextRows, schema: Schema, only: Collection[str], facts: FileFacts
    ) -> Iterator[Table]:
        grid = Grid(rows, self._reading, only or [column.name for column in schema.raw_columns])
        keys, wanted = list(map(name_key, grid.names)), set(map(name_key, only))
        # If a column is absent, the others are needed to suggest which was meant.
        if not wanted or not wanted - set(map(name_key, schema.ids)) <= set(keys):
            wanted = set(keys)
        positions = [at for at, key in enumerate(keys) if key in wanted]
        numbers = {name_key(it.name) for it in schema.raw_columns if it.storage == "number"}
        numbers -= {name_key(it.name) for it in schema.raw_columns if it.storage != "number"}
        numeric = [at for at in positions if keys[at] in numbers]
        for block in grid.blocks(takes_short_lines=False):
            decimal = grid.decimal(schema.decimal) or "."
            frame = chunk_frame(block, grid.names, positions, numeric, decimal)
            yield Table(frame, replace(facts, decimal=decimal))
        self.notes, self.empty_rows = grid.notes, grid.empty_rows

    @contextmanager
    def _parts(self, *, whole: bool) -> Iterator[Iterator[TextRows | TypedRows]]:
        """Any fault inside the block is told with the file's name."""
        path = Path(self._path).expanduser()
        try:
            form, before = self._format(path), _stamps(path)
            yield form(path, self._reading, whole)
            if _stamps(path) != before:
                raise InputError("It changed while it was read. Try again once it is complete.")
            return
        except InputError as error:
            fault = str(error)
        except UnicodeDecodeError as error:
            near = error.object[max(0, error.start - 20) : error.end + 10]
            fault = f"At {near!r} the text is not {error.encoding}. Give its --encoding."
        except (gzip.BadGzipFile, EOFError, zlib.error, zipfile.BadZipFile, ParseError):
            fault = "It is damaged or cut short. Copy it again."
        except (pa.ArrowInvalid, pa.ArrowTypeError, NotImplementedError) as error:
            fault = f"It cannot be taken as one table ({quoted(error)}). Export it again."
        except OSError as error:
            fault = f"{error.strerror or error}."
        raise InputError(f"Cannot read {self._path}: {fault[0].lower()}{fault[1:]}")

    def _format(self, path: Path) -> Format:
        if not path.exists():
            raise InputError("It does not exist. Give the path of a file.")
        form = None
        if (files := files_in(path)) and files[0].is_file():
            with files[0].open("rb") as stream:
                start = stream.read(64)
            form = next(form for mark, form in _FORMATS.items() if re.match(mark, start, re.S))
        if form is None or ((path.is_dir() or self._root) and form is not parquet_rows):
            raise InputError("It is a pipe, or a folder that is not of Parquet files. Name a file.")
        if self._reading.sheet is not None and form not in (sheet_rows, _zipped_rows):
            raise InputError("It is not a workbook, so it has no sheets. Remove --sheet.")
        return partial(parquet_rows, root=self._root) if self._root else form


def _stamps(path: Path) -> list[tuple[int, int]]:
    return [(about.st_size, about.st_mtime_ns) for about in map(Path.stat, files_in(path))]
