"""What a model knows about its table: the inputs, the features made of them, the target."""

import string
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from bmaforest.expressions import Step, Type, needed_steps
from bmaforest.settings.tables import CENTURY_START, DateOrder, DecimalMark, EventIs, Level
from bmaforest.statistics.single_precision import tolerant_cut

# Codes fit in one byte, beside the pool of rare levels and a missing value.
MAX_OWN_LEVELS = 253
# With more levels than this, an input also gets a feature for its level's band.
MANY_LEVELS = 64
# How the settings name the levels that have no code of their own.
RARE_LEVELS = "(rare levels)"

Task = Literal["binary", "multiclass", "regression"]
Storage = Literal["number", "text", "date", "time"]
StoredAs = Literal["number", "text", "date", "datetime", "time"]
Direction = Literal[-1, 0, 1]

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


def clock_text(seconds: float) -> str:
    minutes, second = divmod(abs(int(seconds)), 60)
    return f"{'-' if seconds <= -1 else ''}{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def code_values(code: float) -> tuple[float, ...]:
    """A special code, and what 32 bits make of it: -999.9 is -999.90002 there."""
    return (code,) if float(code).is_integer() else (code, float(np.float32(code)))


@dataclass(frozen=True)
class Input:
    """One column of the user's table that trees may split on.

    With `levels`, the column is encoded as the position of its level, and every `pooled` level
    as `len(levels)`; when `storage` is "number" the levels are spelt by `number_text`. Without
    them it is encoded as its value: a date as whole days since 1970-01-01, a time of day as whole
    seconds. Missing values, infinities, unseen levels and `special_codes` are encoded as NaN.

    date_order: how training spelt dates such as 01/02/2024.
    takes_percent: false if it had bare numbers above 1, beside which "12%" could be 12 or 0.12.
    stored_as: its type in a SAS, SPSS or Stata data set, if it came from one.
    missing_words: the keys of cells, such as NULL, that are missing and not unseen.
    float32_as_decimal: a 32-bit cell counts as its shortest decimal, as it would in a CSV file.
    tolerates_float32: a value that was a cut before it passed through 32 bits is not above it.
    best_codes, worst_codes: the special codes that must get the lowest or the highest prediction.
    stand_ins: if it is monotone, each such code with the value that encodes it in place of NaN.
    is_banded: it has a second feature, which tells every level apart, the pooled ones too.
    has_others: every level that is not listed, rare or unseen, is encoded as a pooled one.
    unlisted_share: of the training rows, those whose level is not listed.
    code_words: the special codes that are words, each with the number that it is read as.
    is_whole: training had only whole numbers, so its ranges are named by those that they hold.
    bare_na_is_level: the unquoted NA of a file from R is its level NA, and not missing.
    """

    name: str
    level: Level
    storage: Storage
    levels: tuple[str, ...] = ()
    pooled: tuple[str, ...] = ()
    special_codes: tuple[float, ...] = ()
    monotone: Direction = 0
    # The rest stays out of the repr, and so out of the data's digest.
    date_order: DateOrder | None = field(default=None, repr=False)
    takes_percent: bool = field(default=True, repr=False)
    label: str = field(default="", repr=False)
    stored_as: StoredAs | None = field(default=None, repr=False)
    missing_words: tuple[str, ...] = field(default=(), repr=False)
    float32_as_decimal: bool = field(default=False, repr=False)
    tolerates_float32: bool = field(default=False, repr=False)
    best_codes: tuple[float, ...] = field(default=(), repr=False)
    worst_codes: tuple[float, ...] = field(default=(), repr=False)
    stand_ins: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    is_banded: bool = field(default=False, repr=False)
    has_others: bool = field(default=False, repr=False)
    unlisted_share: float = field(default=0.0, repr=False)
    code_words: tuple[tuple[str, float], ...] = field(default=(), repr=False)
    is_whole: bool = field(default=False, repr=False)
    bare_na_is_level: bool = field(default=False, repr=False)

    @property
    def takes_any_level(self) -> bool:
        """Its levels are not known, as in an imported formula, so none is unseen."""
        return self.has_others and not self.levels

    @property
    def value_type(self) -> Type:
        """What it is to an expression. A time of day is its seconds."""
        return "number" if self.storage == "time" else self.storage

    @property
    def level_count(self) -> int:
        return len(self.levels) + len(self.pooled)

    @property
    def code_count(self) -> int:
        return len(self.levels) + bool(self.pooled or self.has_others)

    @property
    def unlisted_code(self) -> float:
        """What encodes a level that is not listed."""
        return float(len(self.levels)) if self.has_others else np.nan

    def code_text(self, code: float) -> str:
        """A special code as the table spells it."""
        return next((word for word, it in self.code_words if it == code), number_text(code))

    def threshold(self, cut: float) -> float:
        """What values are compared with at a cut of a card, a reason or a group."""
        return tolerant_cut(cut) if self.tolerates_float32 else cut

    def rank(self, code: float) -> Direction:
        return -1 if code in self.best_codes else 1 if code in self.worst_codes else 0


@dataclass(frozen=True)
class Feature:
    """One column of the encoded matrix.

    `source` is the position of its input. A feature with a `special_code` is 1 where the input
    holds that code and 0 elsewhere, never missing. `categories` counts the codes of a feature
    that is split by sets of levels, and is 0 for one that is split by thresholds.

    A feature that `is_band` holds the level's position among `levels` and then `pooled`. A forest
    looks up the level's band in a table of its own, and its trees split on that.
    """

    name: str
    source: int
    categories: int = 0
    special_code: float | None = None
    monotone: Direction = 0
    is_band: bool = False


@dataclass(frozen=True)
class Target:
    """The predicted column. The event is always the last class; regression has no classes.

    event_is: None if the user did not say, and neither the names nor the profit settle it.
    """

    name: str
    classes: tuple[str, ...] = ()
    event_is: EventIs | None = field(default=None, repr=False)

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
class Derived:
    """Columns that are worked out from a table's own. No two of all these have one name.

    sources: the raw columns, as expressions read them: without levels, and a special code missing.
    steps: in order. A step's note is the user's own text of it.
    formula: in a model that is a formula, the steps that stand for the trees' sums.
    """

    sources: tuple[Input, ...] = ()
    steps: tuple[Step, ...] = ()
    formula: tuple[str, ...] = ()

    @cached_property
    def types(self) -> dict[str, Type]:
        """Of the sources, and then of the steps."""
        sources = {one.name: one.value_type for one in self.sources}
        return sources | {step.name: step.expression.type for step in self.steps}

    def feeding(self, names: Iterable[str]) -> list[str]:
        """The raw columns behind these. A name that is not derived stands for itself."""
        return needed_steps(self.steps, names)[1]


@dataclass(frozen=True)
class Schema:
    """The columns that a model reads, by the names they had in training.

    declared_ids: those of `ids` that the user named. The others were guessed, and are never keys.
    exclusions: named conditions on the columns of `derived`, true for rows that are not modelled.
    """

    inputs: tuple[Input, ...]
    target: Target
    ids: tuple[str, ...] = ()
    frequency: str | None = None
    time: str | None = None
    decimal: DecimalMark = field(default=".", repr=False)
    century_start: int = field(default=CENTURY_START, repr=False)
    weight: str | None = field(default=None, repr=False)
    declared_ids: tuple[str, ...] = field(default=(), repr=False)
    derived: Derived = field(default=Derived(), repr=False)
    exclusions: tuple[Step, ...] = field(default=(), repr=False)

    @cached_property
    def raw_columns(self) -> tuple[Input, ...]:
        """What a table holds for the model: the inputs that are not derived, then the sources."""
        derived = {step.name for step in self.derived.steps}
        columns = {one.name: one for one in self.inputs if one.name not in derived}
        others = (one for one in self.derived.sources if one.name not in columns)
        return (*columns.values(), *others)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """One per input, at the input's position; then one per special code; then bands."""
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
            Feature(f"{column.name} = {column.code_text(code)}", source, 0, code, column.rank(code))
            for source, column in enumerate(self.inputs)
            for code in column.special_codes
        ]
        bands = [
            Feature(f"band of {column.name}", source, is_band=True)
            for source, column in enumerate(self.inputs)
            if column.is_banded
        ]
        return (*own, *indicators, *bands)

    @cached_property
    def indicators(self) -> dict[int, Feature]:
        """The features of the special codes, by position."""
        return {at: it for at, it in enumerate(self.features) if it.special_code is not None}
