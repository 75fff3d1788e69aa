"""A table that is both printed in the report and kept as a CSV file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from bmaforest.arrays import Floats

ROWS_PRINTED = 20


@dataclass(frozen=True, eq=False)
class Field:
    """`key` heads the column in the file, and `label` on the page; an empty one hides it."""

    key: str
    label: str
    values: Sequence[Any]
    spell: Callable[[Any], str] = str


@dataclass(frozen=True, eq=False)
class Sheet:
    """`name` is the file's, without its ending. A page prints only the first rows."""

    name: str
    title: str
    fields: Sequence[Field]
    note: str = ""

    def __len__(self) -> int:
        return len(self.fields[0].values)

    @property
    def printed_fields(self) -> list[Field]:
        return [one for one in self.fields if one.label]

    @property
    def text_positions(self) -> list[int]:
        return [at for at, one in enumerate(self.printed_fields) if one.spell is str]

    def printed_rows(self) -> list[list[str]]:
        rows = range(min(len(self), ROWS_PRINTED))
        return [[one.spell(one.values[row]) for one in self.printed_fields] for row in rows]


@dataclass(frozen=True, eq=False)
class Exhibits:
    """What a method has to show of its own workings. Charts and texts go by their files' names.

    small_charts: for the page alone. curves: values by step, for a tracking server.
    """

    sheets: Sequence[Sheet] = ()
    charts: Mapping[str, Markup] = field(default_factory=dict)
    heading: str = "Method"
    words: str = ""
    small_charts: Sequence[Markup] = ()
    texts: Mapping[str, str] = field(default_factory=dict)
    curves: Mapping[str, Floats] = field(default_factory=dict)
