"""A table as parts that can be read apart from each other, and in any process."""

from collections.abc import Sequence
from pathlib import Path

from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.reading import Source
from bmaforest.tables.sources.files import FileSource
from bmaforest.tables.sources.parquet import files_in


def table_parts(paths: Sequence[Path], reading: ReadingSettings) -> list[Source]:
    """Each file, and each file of a folder of Parquet, in the order of their rows."""
    parts: list[Source] = []
    for path in paths:
        # A worker has its own working folder.
        whole = path.expanduser().absolute()
        files = files_in(whole) if whole.is_dir() else []
        parts += [FileSource(file, reading, whole) for file in files] or [
            FileSource(whole, reading)
        ]
    return parts
