"""Words for the baseline's scores and bins."""

import math
from datetime import date, timedelta

from bmaforest.reporting.pages.formats import fixed, percent, signed
from bmaforest.scoring import columns
from bmaforest.tables.schema import Input, Storage, Target, clock_text

MISSING = "(missing)"
OTHER_LEVELS = "(rare or unseen)"

# What the rows behind the baseline's scores and results are called.
SCORED_ROWS = {
    "test": "Test rows",
    "out-of-bag": "Out of bag",
    "validation": "Validation rows",
    "training": "Training",
}

_EPOCH = date(1970, 1, 1)
_DAYS = range((date.min - _EPOCH).days, (date.max - _EPOCH).days + 1)


def score_names(target: Target) -> list[str]:
    """The columns of `bmaforest score` that are watched."""
    return list(columns.prediction_columns(target))[-target.width :]


def bin_labels(column: Input, edges: tuple[float, ...]) -> list[str]:
    """One for each bin of `InputBins`."""
    levels = [*column.levels, OTHER_LEVELS]
    plain = levels if column.levels else range_labels(edges, column.storage)
    return [*plain, *(f"code {column.code_text(code)}" for code in column.special_codes), MISSING]


def range_labels(edges: tuple[float, ...], storage: Storage = "number") -> list[str]:
    """Such as "≤ 5", "> 5, < 7", "= 7" and "> 7"."""
    if not edges:
        return ["any value"]
    # An edge that lies immediately below another stands for "less than" that one.
    stands_for = [above if (above := math.nextafter(e, math.inf)) in edges else e for e in edges]
    texts = _distinct_texts(stands_for, storage)
    is_open = [value != edge for value, edge in zip(stands_for, edges, strict=True)]
    uppers = [f"{'<' if opened else '≤'} {t}" for opened, t in zip(is_open, texts, strict=True)]
    between = [
        f"= {texts[at]}" if is_open[at] else f"> {texts[at]}, {uppers[at + 1]}"
        for at in range(len(edges) - 1)
    ]
    return [uppers[0], *between, f"> {texts[-1]}"]


def share_text(share: float) -> str:
    """Two decimals for a rare thing, so that it does not read as nothing."""
    return percent(share, 2 if 0 < share < 0.01 else 1)


def points_text(points: float) -> str:
    return f"{signed(fixed(points, 1))} points"


def _distinct_texts(values: list[float], storage: Storage) -> list[str]:
    if storage == "time":
        return [clock_text(math.floor(value)) for value in values]
    if storage == "date" and all(math.floor(value) in _DAYS for value in values):
        return [(_EPOCH + timedelta(math.floor(value))).isoformat() for value in values]
    for digits in range(4, 18):
        texts = [_rounded(value, digits) for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def _rounded(value: float, digits: int) -> str:
    """To that many significant digits, but never fewer than the units."""
    is_whole = 10 ** (digits - 1) <= abs(value) < 1e15
    return (f"{value:,.0f}" if is_whole else f"{value:z,.{digits}g}").replace("-", "−")
