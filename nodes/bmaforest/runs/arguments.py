"""Tables and settings in the forms that Python callers have them."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from bmaforest.errors import DataWarning, InputError
from bmaforest.settings import Settings, read_settings
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.reading import table_source
from bmaforest.tables.table import Table


class ArrowFrame(Protocol):
    """Such as a polars DataFrame."""

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...


TableLike = pd.DataFrame | ArrowFrame | Table | str | os.PathLike[str]
SettingsLike = Mapping[str, Any] | Settings | str | os.PathLike[str] | None


def read_given(
    table: TableLike, reading: ReadingSettings, name: str = "a DataFrame"
) -> tuple[str, str | None, Table]:
    """Its name for people, its place if it has one, and its rows."""
    if not isinstance(table, str | os.PathLike):
        return name, None, Table.of(table)
    source = table_source(table, reading)
    return source.name, source.place, source.load()


def given_settings(settings: SettingsLike) -> Mapping[str, Any]:
    """As a layer for `make_settings`."""
    if isinstance(settings, Settings):
        return settings.model_dump(exclude_unset=True)
    if isinstance(settings, str | os.PathLike):
        return read_settings(Path(settings).expanduser())
    if not isinstance(settings, Mapping | None):
        raise InputError(
            f"settings is a dict or a TOML file's path, not {type(settings).__name__}."
        )
    return settings or {}


def warn_of(sentences: Iterable[str]) -> None:
    """At the line that called `train` or `validate`."""
    for sentence in sentences:
        warnings.warn(sentence, DataWarning, stacklevel=3)
