"""Columns that hold one value for each period, such as an interest rate.

However many rows there are, such a column has only as many observations as periods. A model would
take it for the period's name, and learn each period's luck by heart.
"""

from collections.abc import Container

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from bmaforest.arrays import Floats
from bmaforest.phrases import counted
from bmaforest.tables.dataset import Dataset

_ROWS_PER_PERIOD = 5
_FIRST_PAIRS = 200
_SIGNIFICANT = 0.01


def unproven_period_columns(x: Floats, rows: Dataset, nominal: Container[int]) -> dict[int, str]:
    """By column of `x`, the reason to leave it out: the periods' outcomes do not go with it."""
    if rows.time is None:
        return {}
    _, first, period = np.unique(rows.time, return_index=True, return_inverse=True)
    if len(rows) < _ROWS_PER_PERIOD * len(first):
        return {}
    columns = np.arange(x.shape[1])
    for some in (slice(None, None, 1 + len(x) // _FIRST_PAIRS), slice(None)):
        own, usual = x[some][:, columns], x[np.ix_(first[period[some]], columns)]
        columns = columns[((own == usual) | (np.isnan(own) & np.isnan(usual))).all(axis=0)]
    reasons, outcome = {}, rows.outcomes()
    for column in columns.tolist():
        values = x[first, column]
        code = pd.factorize(values, use_na_sentinel=False)[0]
        # Days that share a month's value are one observation.
        starts = np.append(True, np.diff(code) != 0)
        run = (np.cumsum(starts) - 1)[period]
        sums = np.array([np.bincount(run, rows.weight * part) for part in outcome.T])
        means = sums / np.bincount(run, rows.weight)
        p_value = min(_p_value(values[starts], one, is_nominal=column in nominal) for one in means)
        if starts.sum() > 1 and p_value * len(means) > _SIGNIFICANT:
            reasons[column] = (
                f"has one value for each period, and its {counted(starts.sum(), 'period')} show no "
                "effect beyond chance; --keep makes it an input"
            )
    return reasons


def _p_value(values: Floats, means: Floats, *, is_nominal: bool) -> float:
    """An F test across periods: by value if values recur, as seasons do, or else of a line."""
    code = pd.factorize(values, use_na_sentinel=False)[0]
    if is_nominal or code.max() < len(code) / 2:
        fitted, terms = (np.bincount(code, means) / np.bincount(code))[code], int(code.max())
    else:
        line = np.column_stack([np.ones(len(code)), pd.Series(values).rank(na_option="top")])
        fitted, terms = line @ np.linalg.lstsq(line, means)[0], 1
    freedom, noise = len(code) - terms - 1, float(np.square(means - fitted).sum())
    if freedom < 1 or terms < 1:
        return 1.0
    signal = float(np.square(fitted - means.mean()).sum())
    return float(fdtrc(terms, freedom, signal / terms / max(noise / freedom, 1e-300)))
