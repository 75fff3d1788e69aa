"""How figures and users' text are spelt on a page. An unknown figure is a dash."""

import math
import re
from typing import Protocol

UNKNOWN = "–"
# Characters that XML forbids, and those that would reverse the text around them.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class Precision(Protocol):
    """Of a measure. Without `places`, a figure may have any size."""

    @property
    def places(self) -> int | None: ...
    @property
    def is_share(self) -> bool: ...


def visible(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def fixed(value: float | None, places: int = 3) -> str:
    if value is None or not math.isfinite(value):
        return UNKNOWN
    return f"{value:z,.{places}f}".replace("-", "−")


def count(value: float | None) -> str:
    return fixed(value, 0)


def percent(value: float | None, places: int = 1) -> str:
    if value is None or not math.isfinite(value):
        return UNKNOWN
    return fixed(100 * value, places) + "%"


def number(value: float | None, beside: float | None = None) -> str:
    """For a figure of any size: four significant digits, but never fewer than the units.

    `beside` is a figure whose decimal places to use instead.
    """
    if value is None or not math.isfinite(value):
        return UNKNOWN
    size = abs(beside if beside and math.isfinite(beside) else value)
    if size == 0:
        return "0"
    if not 1e-5 <= size < 1e12:
        return f"{value:.3e}".replace("-", "−")
    return fixed(value, max(0, 3 - math.floor(math.log10(size))))


def amount(value: float) -> str:
    """A figure that the user gave, in full."""
    return f"{value:z,.10g}".replace("-", "−")


def signed(text: str) -> str:
    """A formatted difference, with a plus sign if it is above zero."""
    return "+" + text if text[0].isdigit() and re.search("[1-9]", text) else text


def odds(event_rate: float) -> str:
    """Non-events to one event, to three significant digits."""
    if not 0 <= event_rate <= 1:
        return UNKNOWN
    if event_rate in (0, 1):
        return "0" if event_rate else "∞"
    ratio = (1 - event_rate) / event_rate
    return fixed(ratio, max(0, 2 - math.floor(math.log10(float(f"{ratio:.3g}")))))


def never_zero(text: str, value: float) -> str:
    """`text`, unless it spells a real difference as zero. Then that gets one significant digit."""
    if re.search("[1-9]", text) or not 1e-12 < abs(value) < 1:
        return text
    unit, value = ("%", 100 * value) if text.endswith("%") else ("", value)
    return signed(fixed(value, max(1, -math.floor(math.log10(abs(value)))))) + unit


def change(value: float, places: int = 3) -> str:
    return never_zero(signed(fixed(value, places)), value)


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else fixed(value)


def measured(value: float | None, measure: Precision, beside: float | None = None) -> str:
    """`beside` is as for `number`."""
    if measure.places is None:
        return number(value, beside)
    return (percent if measure.is_share else fixed)(value, measure.places)


def measured_change(value: float, measure: Precision, figure: float) -> str:
    """As precise as the figure that changed, and with its side of zero showing."""
    return never_zero(signed(measured(value, measure, figure)), value)
