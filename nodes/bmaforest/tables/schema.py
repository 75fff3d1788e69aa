"""What a model knows about its table: the inputs, the features made of them, the target."""

import string
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from bmaforest.settings.tables import CENTURY_START, DateOrder, DecimalMark, Level

# Codes fit in one byte, beside the pool of rare levels and a missing value.
MAX_OWN_LEVELS = 253

Task = Literal["binary", "multiclass", "regression"]
Storage = Literal["number", "text", "date"]

_ASCII_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)


def level_key(text: str) -> str:
    """What identifies a level: blanks around it and the case of A to Z do not count.

    Other letters keep their case, because databases disagree on how to fold them.
    """
    return text.strip(" ").translate(_ASCII_UPPER)


def number_text(value: float) -> str:
    """The one spelling of a number that is used as a level or a label: 1, not 1.0."""
    value = float(value)
    return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)


@dataclass(frozen=True)
class Input:
    """One column of the user's table that trees may split on.

    With `levels`, the column is encoded as the position of its level, and every `pooled` level
    as `len(levels)`; when `storage` is "number" the levels are spelt by `number_text`. Without
    them it is encoded as its value, a date as whole days since 1970-01-01. Missing values,
    infinities, unseen levels and `special_codes` are encoded as NaN.

    `date_order` is how training spelt dates such as 01/02/2024. `takes_percent` is false if it
    had bare numbers above 1, beside which "12%" could mean either 12 or 0.12.
    """

    name: str
    level: Level
    storage: Storage
    levels: tuple[str, ...] = ()
    pooled: tuple[str, ...] = ()
    special_codes: tuple[float, ...] = ()
    monotone: Literal[-1, 0, 1] = 0
    # How cells were spelt stays out of the repr, and so out of the data's digest.
    date_order: DateOrder | None = field(default=None, repr=False)
    takes_percent: bool = field(default=True, repr=False)

    @property
    def code_count(self) -> int:
        return len(self.levels) + bool(self.pooled)


@dataclass(frozen=True)
class Feature:
    """One column of the encoded matrix.

    `source` is the position of its input. A feature with a `special_code` is 1 where the input
    holds that code and 0 elsewhere, never missing. `categories` counts the codes of a feature
    that is split by sets of levels, and is 0 for one that is split by thresholds.
    """

    name: str
    source: int
    categories: int = 0
    special_code: float | None = None
    monotone: Literal[-1, 0, 1] = 0


@dataclass(frozen=True)
class Target:
    """The predicted column. The event is always the last class; regression has no classes."""

    name: str
    classes: tuple[str, ...] = ()

    @property
    def task(self) -> Task:
        if not self.classes:
            return "regression"
        return "binary" if len(self.classes) == 2 else "multiclass"

    @property
    def width(self) -> int:
        """Length of a leaf's vector. A binary leaf holds the event's value alone."""
        return len(self.classes) if self.task == "multiclass" else 1


@dataclass(frozen=True)
class Schema:
    """The columns that a model reads, by the names they had in training."""

    inputs: tuple[Input, ...]
    target: Target
    ids: tuple[str, ...] = ()
    frequency: str | None = None
    time: str | None = None
    decimal: DecimalMark = field(default=".", repr=False)
    century_start: int = field(default=CENTURY_START, repr=False)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """One per input, at the input's position; then one indicator per special code."""
        own = [
            Feature(
                column.name,
                source,
                categories=0 if column.level == "ordinal" else column.code_count,
                monotone=column.monotone,
            )
            for source, column in enumerate(self.inputs)
        ]
        indicators = [
            Feature(f"{column.name} = {number_text(code)}", source, special_code=code)
            for source, column in enumerate(self.inputs)
            for code in column.special_codes
        ]
        return (*own, *indicators)
