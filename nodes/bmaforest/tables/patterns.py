"""The tables that files, folders and patterns stand for."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from bmaforest.errors import InputError
from bmaforest.settings.database_urls import is_url

# What a folder's tables are called. Anything else is read only if it is named or matched.
TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".zip", ".parquet", ".pq", ".xlsx", ".xls"),
    *(".sas7bdat", ".xpt", ".sav", ".zsav", ".por", ".dta"),
)


def find_tables(places: Sequence[str]) -> dict[str, Path]:
    """Each file once, in the order given, under the shortest kind of name that tells all apart."""
    by_identity: dict[str, Path] = {}
    for place in places:
        for path in tables_at(place):
            by_identity.setdefault(os.path.abspath(path), path)  # noqa: PTH100
    paths = list(by_identity.values())
    for names in ([table_name(path) for path in paths], [path.name for path in paths]):
        if len(set(names)) == len(paths):
            return dict(zip(names, paths, strict=True))
    folder = os.path.commonpath(list(by_identity))
    return {os.path.relpath(whole, folder): path for whole, path in by_identity.items()}


def is_pattern(place: str) -> bool:
    return not is_url(place) and "*" in place and not Path(place).expanduser().exists()


def table_name(path: Path) -> str:
    """Without its folder and its endings: may of data/may.csv.gz."""
    return _bare(path).stem


def naturally_sorted(names: Iterable[str]) -> list[str]:
    """With "week 9" before "week 10"."""
    return sorted(names, key=lambda name: re.sub("[0-9]+", lambda n: n[0].zfill(30), name))


def tables_at(place: str) -> list[Path]:
    if not place:
        raise InputError("A file's name is empty. Name a file, a folder or a pattern.")
    path = os.path.expanduser(place)  # noqa: PTH111
    if os.path.isdir(path) and not _is_in_parts(Path(path)):  # noqa: PTH112
        found = [name for name in _matches(f"{glob.escape(path)}/*") if _is_table(Path(name))]
        if not found:
            raise InputError(
                f"The folder {place} holds no table ({', '.join(TABLE_SUFFIXES)}). "
                "Name other files by a pattern, such as 'data/*.txt'."
            )
    elif os.path.lexists(path) or glob.escape(path) == path:
        found = [path]
    elif not (found := _matches(path)):
        raise InputError(f"No file matches {place}. Check the pattern and the folder.")
    return [Path(name) for name in naturally_sorted(found)]


def _matches(pattern: str) -> list[str]:
    """Excel marks an open workbook with a file whose name starts with ~$."""
    paths = map(Path, glob.glob(pattern))  # noqa: PTH207
    tables = (path for path in paths if path.is_file() or _is_in_parts(path))
    return [str(path) for path in tables if not path.name.startswith("~$")]


def _is_in_parts(folder: Path) -> bool:
    """Spark writes one table as a folder of parts."""
    return folder.suffix.lower() == ".parquet"


def _bare(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _is_table(path: Path) -> bool:
    return _bare(path).suffix.lower() in TABLE_SUFFIXES
