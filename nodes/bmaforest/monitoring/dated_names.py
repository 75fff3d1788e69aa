"""The dates in names such as loans_jan2025, 2025_03 or april."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from bmaforest.errors import InputError
from bmaforest.settings.tables import DateOrder, ReadingSettings
from bmaforest.tables.cells.dates import order_evidence, parse_date
from bmaforest.tables.patterns import naturally_sorted

_YEAR = r"(?:19|20)\d\d"
# Each turns some neighbouring words of a name into a spelling that `parse_date` reads.
_SPELLINGS = {
    rf"({_YEAR})(\d\d)(\d\d)(?:\d{{4}}|\d{{6}})?": r"\1-\2-\3",
    rf"(\d\d)(\d\d)({_YEAR})": r"\1-\2-\3",
    rf"({_YEAR}) (\d\d?) (\d\d?)": r"\1-\2-\3",
    rf"(\d\d?) (\d\d?) ({_YEAR})": r"\1-\2-\3",
    rf"(\d\d?) ([a-z]+) ({_YEAR}|\d\d)": r"\1 \2 \3",
    rf"([a-z]+) (\d\d?) ({_YEAR})": r"\1 \2 \3",
    rf"({_YEAR}) q ([1-4])": r"\1Q\2",
    rf"q ([1-4]) ({_YEAR}|\d\d)": r"\1 quarter \2",
    rf"({_YEAR})(?: m | )?(\d\d?)": r"\1-\2-1",
    rf"(\d\d?) ?({_YEAR})": r"\2-\1-1",
    rf"({_YEAR}) ([a-z]+)": r"1 \2 \1",
    rf"([a-z]+) ({_YEAR}|\d\d)": r"1 \1 \2",
}


def days_in_names(names: Sequence[str], reading: ReadingSettings) -> list[float] | None:
    """Days since 1970, if every name holds a date with a year."""
    spellings = [list(_spellings(name)) for name in names]
    order = reading.date_order or order_evidence(text for texts in spellings for text in texts)
    orders: list[DateOrder] = [order] if order else ["dmy", "mdy"]
    by_order = (
        [_first_day(texts, tried, reading.century_start) for texts in spellings] for tried in orders
    )
    complete = [days for days in by_order if not any(map(math.isnan, days))]
    if len({tuple(sorted(range(len(names)), key=days.__getitem__)) for days in complete}) > 1:
        raise InputError(
            f"The order of the periods depends on whether days or months come first in names such "
            f"as {names[0]!r}. Say which with --date-order."
        )
    if not complete:
        return None
    # In jan_31 and feb_28 the numbers are days, and as years they would leave wide gaps.
    has_gaps = any(later - earlier > 400 for earlier, later in pairwise(sorted(complete[0])))
    return None if has_gaps and not re.search(_YEAR, names[0]) else complete[0]


def places_in_the_year(names: Sequence[str]) -> list[float] | None:
    """Rising numbers, if every name holds a month of its own and no year."""
    months = [_month(name) for name in names]
    if 0 in months or len(set(months)) < len(names):
        return None
    falls = sum(later < earlier for earlier, later in pairwise([*months, months[0]]))
    # A shell's pattern gives the order of the alphabet. Any other that runs on is the user's own.
    if falls == 1 and list(names) not in (naturally_sorted(names), sorted(names, key=str.lower)):
        return list(range(len(names)))
    first = min(months)
    if {1, 12} <= set(months):
        # They run through a new year, and start after the longest gap.
        first = max(sorted(months), key=lambda m: min((m - other - 1) % 12 for other in months))
    return [(month - first) % 12 for month in months]


def _words(name: str) -> list[str]:
    """loansMarch2025_v2 has loans, march, 2025, v and 2."""
    return re.findall(r"[a-z]+|[0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _spellings(name: str) -> Iterator[str]:
    """The fullest first."""
    words = _words(name)
    runs = [" ".join(words[at : at + n]) for n in (3, 2, 1) for at in range(len(words) - n + 1)]
    for pattern, spelling in _SPELLINGS.items():
        for match in filter(None, (re.fullmatch(pattern, run) for run in runs)):
            quarter, is_quarter, year = (text := match.expand(spelling)).partition(" quarter ")
            yield f"20{year}"[-4:] + f"Q{quarter}" if is_quarter else text


def _first_day(texts: list[str], order: DateOrder, century_start: int) -> float:
    for text in texts:
        if (day := parse_date(text, order, century_start)) is not None:
            return day
    return math.nan


def _month(name: str) -> int:
    """From 1, or 0 if there is none."""
    days = (parse_date(f"1 {word} 1970", None, 1970) for word in _words(name) if word.isalpha())
    return next((round(day / 30.4) + 1 for day in days if day is not None), 0)
