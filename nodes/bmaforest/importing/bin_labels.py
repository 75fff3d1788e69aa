"""The ranges of numbers that a bin's label names, as libraries and people write them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import numpy as np

from bmaforest.importing.foreign_card import Interval
from bmaforest.settings.tables import DecimalMark
from bmaforest.tables.cells.numerals import parse_number
from bmaforest.tables.schema import number_text

_LONGEST_RANGE = 160
_EPOCH = date(1970, 1, 1)
DATE = r"\d{4}-\d\d-\d\d"
_END = rf"({DATE}|[-+]?inf|[-+]?(?:\d|[.,]\d)(?:[\d.,']*\d)?\.?(?:e[-+]?\d+)?k?)"
# In this order, each turns what is written into the few signs that the forms below know.
_SPELLINGS = {
    r"[$€£¥₹%]|\b(?:usd|eur|gbp|chf)\b": "",
    r"[−–—]": "-",
    r"(?<=\d)\s(?=\d{3}\b)": "'",
    r"infinity|∞|\bhigh(?:est)?\b(?! than)|\bmax\b": "inf",
    r"\blow(?:est)?\b|\bmin\b": "-inf",
    r"\s*(?:\+|plus|(?:or|and|&) (?:more|over|above|up|higher|greater|older|later))$": " to inf",
    r"^(.*) (?:or|and|&) (?:less|fewer|under|below|lower|younger|earlier)$": r"<=\1",
    r"≤|=<|\b(?:up to|at most|no more than|less than or equal to)\b": "<=",
    r"≥|=>|\b(?:at least|from|(?:more|greater) than or equal to)\b": ">=",
    r"\b(?:under|below|before|(?:less|fewer|lower) than)\b": "<",
    r"\b(?:over|above|after|(?:more|greater|higher) than)\b": ">",
    r"^between (.*) and ": r"\1 to ",
    r"\bto\b|\bthrough\b|\.\.+|~": "~",
    r"\band\b|&": "&",
    r"\s+": "",
}
_BRACKETED = re.compile(r"([][(])(.+)([][)])")
_ONE_SIDED = re.compile(rf"x?(<=?|>=?|=|){_END}")
_FROM_THE_LEFT = re.compile(rf"{_END}(<=?)x")
_CHAIN = re.compile(rf"{_END}(<=?)x?(<=?){_END}")
_TWO_TESTS = re.compile(rf"x?(>=?){_END}[&,;]?x?(<=?){_END}")
# SAS's formats write 25-<35 and 25<-35.
_SPAN = re.compile(rf"(>=?|){_END}(<?)[-~](<=?|){_END}")


class TwoReadings(ValueError):
    """Its text says what they are."""


@dataclass(frozen=True)
class RangeReader:
    """Reads the labels of one characteristic.

    name: may stand in a label, as in 25 <= AGE < 35. unit: a word to pass over, such as years.
    exponent: -2 if 35% stands for 0.35.
    """

    name: str
    decimal: DecimalMark = "."
    unit: str = ""
    exponent: int = 0

    def __call__(self, label: str) -> Interval | None:
        if len(label) > _LONGEST_RANGE:
            return None
        text = re.sub(rf"(?<!\w){re.escape(self.name.lower())}(?!\w)", "x", label.lower())
        text = re.sub(rf"(?<![a-z]){self.unit}s?\b", "", text).strip() if self.unit else text
        for written, sign in _SPELLINGS.items():
            text = re.sub(written, sign, text)
        readings = list(dict.fromkeys(filter(None, self._readings(text))))
        readings = [one for one in readings if one.low <= one.high] or readings[:1]
        if len(readings) > 1:
            raise TwoReadings(" or ".join(map(interval_words, readings)))
        return readings[0] if readings else None

    def _readings(self, text: str) -> Iterator[Interval | None]:
        if found := _BRACKETED.fullmatch(text):
            left, inside, right = found.groups()
            for mark in re.finditer("[,;~]|(?<=[0-9f])-", inside):
                low, high = inside[: mark.start()] or "-inf", inside[mark.end() :] or "inf"
                yield self._between(low, high, left == "[", right == "]")
        elif found := _ONE_SIDED.fullmatch(text):
            sign, end = found.groups()
            low, high = "-inf" if "<" in sign else end, "inf" if ">" in sign else end
            yield self._between(low, high, sign != ">", sign != "<")
        elif found := _FROM_THE_LEFT.fullmatch(text):
            yield self._between(found[1], "inf", found[2] == "<=", False)
        elif found := _CHAIN.fullmatch(text):
            yield self._between(found[1], found[4], found[2] == "<=", found[3] == "<=")
        elif found := _TWO_TESTS.fullmatch(text):
            yield self._between(found[2], found[4], found[1] == ">=", found[3] == "<=")
        elif found := _SPAN.fullmatch(text):
            yield self._between(
                found[2], found[5], found[1] != ">" and not found[3], found[4] != "<"
            )

    def _between(self, low: str, high: str, holds_low: bool, holds_high: bool) -> Interval | None:
        first, last = self._end(low), self._end(high)
        if first is None or last is None or first == math.inf or last == -math.inf:
            return None
        if low == high and not (holds_low and holds_high):
            return None
        return Interval(
            first, last, holds_low and first > -math.inf, holds_high and last < math.inf
        )

    def _end(self, text: str) -> float | None:
        if not re.fullmatch(_END, text):
            return None
        if re.fullmatch(DATE, text):
            try:
                return float((date.fromisoformat(text) - _EPOCH).days)
            except ValueError:
                return None
        number = parse_number(text.removesuffix("k"), self.decimal)
        if number is None or not math.isfinite(number):
            return number if "inf" in text else None
        # Shifting the exponent, unlike multiplying, gives the float that the digits would.
        return float(Decimal(repr(number)).scaleb(self.exponent + 3 * text.endswith("k"))) + 0.0


def interval_words(held: Interval, *, are_days: bool = False) -> str:
    def spelt(end: float) -> str:
        return str(np.datetime64(int(end), "D")) if are_days else number_text(end)

    if held.low == held.high:
        return spelt(held.low)
    ends = {"≥" if held.holds_low else ">": held.low, "≤" if held.holds_high else "<": held.high}
    words = [f"{sign} {spelt(end)}" for sign, end in ends.items() if math.isfinite(end)]
    return " and ".join(words) or "any value"
