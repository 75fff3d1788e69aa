"""Columns of text, held as numbers so that each different text is looked at once."""

import string
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bmaforest.arrays import Floats, Integers

_ASCII_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)


def text_key(text: str) -> str:
    """What a comparison sees: neither the blanks around a text, nor the case of A to Z."""
    plain = unicodedata.normalize("NFC", text).replace("\u00a0", " ")
    return plain.strip().translate(_ASCII_UPPER)


@dataclass(frozen=True, eq=False)
class Texts:
    """codes: each row's position in `values`, or -1 if it is missing."""

    codes: Integers
    values: Sequence[str]

    @classmethod
    def of(cls, cells: Any) -> "Texts":
        """From strings, with None or NaN for missing."""
        codes, values = pd.factorize(pd.Series(cells))
        return cls(codes, values.tolist())

    def __len__(self) -> int:
        return len(self.codes)

    def to_array(self) -> Any:
        """Of pandas' dtype "str"."""
        positions = pa.array(self.codes, mask=self.codes < 0)
        return pd.array(pa.array(self.values, pa.large_string()).take(positions), dtype="str")


class Vocabulary:
    """Numbers every text of one evaluation. Numbers are floats, so that NaN is missing here too."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._texts: list[str] = []
        self._tables: dict[object, Floats] = {}

    def number(self, text: str | None) -> float:
        if text is None:
            return np.nan
        if text not in self._numbers:
            self._numbers[text] = len(self._texts)
            self._texts.append(text)
        return float(self._numbers[text])

    def numbered(self, texts: Texts) -> Floats:
        return _with_missing(map(self.number, texts.values))[texts.codes]

    def texts(self, numbers: Floats) -> Texts:
        return Texts(_codes(numbers), self._texts)

    def keys(self, numbers: Floats) -> Floats:
        """The number of each text's key."""
        return self.mapped(numbers, "key", text_key)

    def mapped(self, numbers: Floats, name: object, change: Callable[[str], str | None]) -> Floats:
        """What `change` makes of each text. `name` tells one change from another."""
        table, codes = self._tables.get(name, _with_missing([])), _codes(numbers)
        if (needed := codes.max(initial=-1) + 1) >= len(table):
            new = [self.number(change(text)) for text in self._texts[len(table) - 1 : needed]]
            table = self._tables[name] = np.concatenate([table[:-1], _with_missing(new)])
        return table[codes]

    def ranks(self, *keys: Floats) -> list[Floats]:
        """Numbers that order as the texts do, by their characters' code points."""
        if len(table := self._tables.get("rank", np.empty(0))) <= len(self._texts):
            order = np.argsort(np.array(self._texts, dtype=object))
            table = self._tables["rank"] = _with_missing(np.argsort(order))
        return [table[_codes(numbers)] for numbers in keys]

    def joined(self, first: Floats, second: Floats) -> Floats:
        texts, count = self._texts, len(self._texts)
        codes, pairs = pd.factorize(np.atleast_1d(first * count + second))
        both = [texts[int(pair // count)] + texts[int(pair % count)] for pair in pairs]
        return _with_missing(map(self.number, both))[codes]


def _with_missing(numbers: Iterable[float]) -> Floats:
    """A table in which the code -1 finds NaN."""
    return np.array([*numbers, np.nan])


def _codes(numbers: Floats) -> Integers:
    return np.asarray(np.fmax(numbers, -1)).astype(np.intp)
