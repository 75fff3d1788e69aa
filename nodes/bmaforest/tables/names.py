"""Finding columns by name, and naming columns, rows and cells in messages."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property

import pandas as pd

from bmaforest import phrases
from bmaforest.errors import InputError, did_you_mean

# The name of an index that holds the lines of a file, or the rows of a sheet.
LINE = "line"
# The name of an index that counts the rows of a file from 0.
DATA_ROW = "data row"


def name_key(name: str) -> str:
    """What identifies a column: blanks around its name and letter case do not count."""
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


class Names:
    """The positions of a table's columns, by name in any case. An exact match comes first."""

    def __init__(self, labels: Iterable[object]) -> None:
        self.names = list(map(str, labels))
        self._exact = dict(zip(self.names, range(len(self.names)), strict=True))

    def find(self, name: str) -> int | None:
        if name in self._exact and len(self._exact) == len(self.names):
            return self._exact[name]
        matches = self._by_key.get(name_key(name), [])
        matches = [at for at in matches if self.names[at] == name] or matches
        if len(matches) > 1:
            raise InputError(
                f"Columns {matches[0] + 1} and {matches[1] + 1} have a duplicate name, "
                f"{quoted(self.names[matches[1]])}. Rename or remove one."
            )
        return matches[0] if matches else None

    def require(self, name: str, setting: str) -> int:
        position = self.find(name)
        if position is None:
            hint = did_you_mean(name, self.names) or f" The columns are {listed(self.names)}."
            raise InputError(f"The table has no column {quoted(name)} (from {setting}).{hint}")
        return position

    def refuse_duplicates(self) -> None:
        """Names that differ in letter case are not duplicates, though each must then be exact."""
        for name in self.names:
            self.find(name)

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        by_key: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            by_key.setdefault(name_key(name), []).append(position)
        return by_key


def find_column(frame: pd.DataFrame, name: str) -> pd.Series | None:
    """The column of this name in any letter case, or None."""
    position = Names(frame.columns.tolist()).find(name)
    return None if position is None else frame.iloc[:, position]


def row_name(cells: pd.Series | pd.DataFrame, position: int) -> str:
    """A row as its owner would look for it."""
    label = cells.index[position : position + 1].tolist()[0]
    if cells.index.name == LINE:
        return f"line {label}"
    if cells.index.name == DATA_ROW and isinstance(label, int):
        return f"data row {label + 1}"
    return f"row {position + 1} (index {label!r:.40})"


def quoted(value: object) -> str:
    """Users' text on one short line."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(values: Sequence[object], most: int = 8) -> str:
    shown = list(map(quoted, values))
    return phrases.listed(shown, most) if len(shown) > most else ", ".join(shown)
