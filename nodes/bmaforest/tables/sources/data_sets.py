"""The data sets of SAS, SPSS and Stata."""

import codecs
import mmap
import re
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bmaforest.errors import InputError
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables import limits
from bmaforest.tables.names import quoted
from bmaforest.tables.schema import StoredAs, clock_text
from bmaforest.tables.sources.typed_columns import TypedRows, chunk_rows
from bmaforest.tables.table import FileFacts

# The names of display formats, without their widths. The first that matches counts.
_SAS_FORMATS: dict[StoredAs, str] = {
    "time": "TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|NLTIM.*|NLDATMT[MZ]|(B|E|IS)8601(T[MXZ]|LZ)",
    "datetime": "DATETIME|DATEAMPM|DT(DATE|MONYY|WKDATX|WEEKV|YEAR|YYQC)|MDYAMPM|NLDATM.*|...DFDT"
    "|(B|E|IS)8601(D[NTXZ]|LX)",
    "date": "DATE|DAY|DOWNAME|JUL(DAY|IAN)|MON(NAME|TH|YY)|QTRR?|WEEK(DA[TY].?|[UVW])|WORDDAT[EX]"
    "|YEAR|(DDMMYY|MMDDYY|MMYY|YYMMDD|YYMM|YYQ|YYQR|YYWEEK)[BCDNPSUVWZ]?|YYMON|NLDATE.*|NENGO"
    "|MINGUO|H(EB)?DATE|PDJUL[GI]|(B|E|IS)8601DA|...DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)",
}
_FORMATS: dict[str, dict[StoredAs, str]] = {
    "sas": _SAS_FORMATS,
    "spss": {"time": "[DM]?TIME", "datetime": "DATETIME|YMDHMS|[AEJS]?DATE|(Q|MO|WK)YR"},
    "stata": {"datetime": "%-?TC.*", "date": "%-?T?D.*"},
}
_RECORD_BYTES = 80


def data_set_rows(
    maker: str, reader: str, path: Path, reading: ReadingSettings, whole: bool
) -> Iterator[TypedRows]:
    import pyreadstat

    read = partial(getattr(pyreadstat, reader), str(path), disable_datetime_conversion=True)
    read = partial(read, encoding=_iconv_name(reading.encoding)) if reading.encoding else read
    try:
        about, size = read(metadataonly=True)[1], path.stat().st_size
        cells = (about.number_rows or 0) * about.number_columns
        # Each chunk is sought from the start of the file, so chunks are few and large.
        rows = 5 * chunk_rows(cells, about.number_columns, size, whole)
        limits.check_unpacked(size, size, whole=whole)
        if reader == "read_xport":
            _check_transport(path, sum(about.variable_storage_width.values()))
        labels = {name: label for name, label in about.column_names_to_labels.items() if label}
        stored_as = {
            name: "text" if kind == "string" else _shown(maker, about.original_variable_types[name])
            for name, kind in about.readstat_variable_types.items()
        }
        for done in count(0, rows):
            frame = read(row_offset=done, row_limit=0 if whole else rows)[0]
            if len(frame) or done == 0:
                table = pa.table({it: _column(frame[it], stored_as[it], maker) for it in stored_as})
                yield TypedRows(table, FileFacts(labels=labels, stored_as=stored_as))
            if whole or len(frame) < rows:
                return
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"It cannot be read as {maker.upper()} data ({quoted(error)}). "
            "Export it again, or give its --encoding, such as cp1252."
        ) from None


def _iconv_name(encoding: str) -> str:
    """The reader does not know Python's other names, such as latin-1."""
    try:
        return codecs.lookup(encoding).name.replace("_", "-")
    except LookupError:
        return encoding


def _shown(maker: str, display: str | None) -> StoredAs:
    name = (display or "").upper().rstrip("0123456789.")
    return next((as_ for as_, it in _FORMATS[maker].items() if re.fullmatch(it, name)), "number")


def _column(cells: pd.Series, stored_as: StoredAs, maker: str) -> pa.Array:
    if stored_as == "time":
        cells = cells.map(clock_text, na_action="ignore").astype(object)
    elif stored_as in ("date", "datetime"):
        unit = 86_400_000 if stored_as == "date" else 1 if maker == "stata" else 1000
        elapsed = np.round(cells.to_numpy(np.float64) * unit).astype("timedelta64[ms]")
        return pa.array(np.datetime64("1582-10-14" if maker == "spss" else "1960") + elapsed)
    return pa.array(cells, pa.float64() if stored_as == "number" else pa.string(), from_pandas=True)


def _check_transport(path: Path, row_bytes: int) -> None:
    """The format has no count of rows, so the reader takes whatever follows the header for rows.

    It is made of 80-byte records, and the last is padded with blanks (SAS's paper TS-140).
    """
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.find(b"HEADER RECORD*******OBS") + _RECORD_BYTES
        if content.find(b"HEADER RECORD*******MEMB", start) >= 0:
            raise InputError("It holds several data sets. Export one to a file of its own.")
        spare = (len(content) - start) % max(row_bytes, 1)
        if len(content) % _RECORD_BYTES or content[len(content) - spare :].strip(b" \0"):
            raise InputError("It is cut short. Copy it again.")
