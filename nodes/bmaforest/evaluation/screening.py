"""Every candidate input on its own, in the training rows, and why it is in the model or not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats, Integers
from bmaforest.evaluation.characteristics import characteristic_tests
from bmaforest.model.contents import Contents
from bmaforest.settings import Settings
from bmaforest.statistics.stability import Sample, psi_by_bin
from bmaforest.tables.cells.typed_table import type_table
from bmaforest.tables.coarse_bins import BIN_COUNT, column_bins, input_bins
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.intake import Intake
from bmaforest.tables.names import Names, name_key
from bmaforest.tables.roles.survey import Column

WEAK_BELOW, CLOSE_FROM = 0.02, 0.7
# Correlates are sought among this many of the strongest, in as many rows as this work allows.
_PARTNERS, _PRODUCTS, _SAMPLE_ROWS = 500, 10**9, (200, 10_000)


@dataclass(frozen=True)
class Candidate:
    """One line of `inputs.csv`. A figure that does not apply is NaN.

    gini: of its bins, in the order of their event rates. psi: from the training to the test rows.
    correlation: Spearman's, with levels in the order of their event rates.
    vif, chi_square, p_value: of its characteristic, as in `CharacteristicTest`.
    """

    name: str
    level: str
    information_value: float
    gini: float
    missing: float
    psi: float
    correlate: str = ""
    correlation: float = np.nan
    used: bool = False
    why: str = ""
    vif: float = np.nan
    chi_square: float = np.nan
    p_value: float = np.nan


class _Binned(NamedTuple):
    """ranked: in the sampled rows, its values if they have an order, or else its event rates."""

    candidate: Candidate
    ranked: Floats


def screen(intake: Intake, settings: Settings, model: Contents | None = None) -> list[Candidate]:
    """Those that are used come first, and then the strongest. Without a model none is used.

    The event of a quantity is a value above the median; of several classes, the one that
    the candidate tells apart best.
    """
    data, columns = intake.data, {column.name: column for column in intake.columns}
    width = len(columns) * min(len(columns), _PARTNERS)
    rows = int(np.clip(_PRODUCTS // width, *_SAMPLE_ROWS))
    figures = _Figures(data, intake.test, slice(None, None, -(-len(data) // rows)))
    inputs = zip(data.schema.inputs, data.x.T, input_bins(data, intake.test), strict=False)
    binned = [
        figures.of(columns[one.name], values, *bins, is_nominal=one.level == "nominal")
        for one, values, bins in inputs
    ]
    binned += _left_out(intake, settings, figures)
    candidates = _with_correlates(binned)
    if model is not None:
        candidates = _with_outcomes(candidates, model, data, settings)
    return sorted(candidates, key=lambda it: (not it.used, -np.nan_to_num(it.information_value)))


class _Figures:
    def __init__(self, data: Dataset, test: Dataset | None, sample: slice) -> None:
        classes, weights = data.schema.target.classes, data.weighing
        self._class = (data.y if classes else data.y > np.median(data.y)).astype(np.intp)
        self._classes = len(classes) or 2
        self._weight, self._rows = weights.size * weights.rows / weights.size.sum(), weights.rows
        self._test = None if test is None else (test.weight, test.weighing.rows)
        self._sample = sample

    def of(
        self,
        column: Column,
        values: Floats,
        bins: Integers,
        test_bins: Integers,
        *,
        is_nominal: bool,
    ) -> _Binned:
        count = self._classes
        counts = np.bincount(BIN_COUNT * self._class + bins, self._weight, count * BIN_COUNT)
        counts = counts.reshape(count, BIN_COUNT)
        sizes, psi = counts.sum(axis=0), np.nan
        if self._test is not None:
            later = np.bincount(test_bins, self._test[0], BIN_COUNT)
            samples = (
                Sample(sizes / sizes.sum(), self._rows),
                Sample(later / later.sum(), self._test[1]),
            )
            psi = float(psi_by_bin(*samples).sum())
        filled, tried = sizes > 0, range(count) if count > 2 else [1]
        value, gini, at = max(
            (*_strength((sizes - counts[at])[filled], counts[at][filled]), at) for at in tried
        )
        rates = counts[at] / np.where(filled, sizes, 1)
        why = "" if column.role == "input" else column.reason
        candidate = Candidate(column.name, column.level, value, gini, column.missing, psi, why=why)
        return _Binned(candidate, rates[bins[self._sample]] if is_nominal else values[self._sample])


def _strength(others: Floats, events: Floats) -> tuple[float, float]:
    """The information value, with half a case where a bin lacks a class, and the Gini."""
    if not (others.any() and events.any()):
        return 0.0, 0.0
    order = np.argsort(events / (events + others))
    good, bad = others[order] / others.sum(), events[order] / events.sum()
    gini = 2 * bad @ (np.cumsum(good) - good / 2) - 1
    lacks = 0.5 * ((others < 1e-9) | (events == 0))
    good, bad = (others + lacks) / others.sum(), (events + lacks) / events.sum()
    return float((good - bad) @ np.log(good / bad)), float(gini)


def _left_out(intake: Intake, settings: Settings, figures: _Figures) -> Iterator[_Binned]:
    """The columns that were set aside before training. A protected one shows no figures."""
    protected = set(map(name_key, settings.protected))
    others = {name_key(name or "") for name in (settings.partition, settings.incumbent)}
    columns = [
        one for one in intake.columns if one.role == "rejected" and name_key(one.name) not in others
    ]
    for column in columns:
        if name_key(column.name) in protected:
            unknown = Candidate(column.name, column.level, np.nan, np.nan, column.missing, np.nan)
            yield _Binned(replace(unknown, why=column.reason), np.empty(0))
    if not (columns := [one for one in columns if name_key(one.name) not in protected]):
        return
    names = Names(intake.frame.columns)
    positions = [names.require(column.name, "the screening") for column in columns]
    cells = intake.table.with_frame(intake.frame.iloc[:, positions])
    table = type_table(cells, settings.reading, settings.columns)
    is_nominal = [kind.storage == "text" or kind.fault is not None for kind in table.kinds]
    own, later = table.values[~intake.is_test], table.values[intake.is_test]
    for column, values, bins, has_levels in zip(
        columns, own.T, column_bins(own, later, is_nominal), is_nominal, strict=True
    ):
        yield figures.of(column, values, *bins, is_nominal=has_levels)


def _with_correlates(binned: list[_Binned]) -> list[Candidate]:
    """Each with the closest of those that were offered to the model, in the rows that have both."""
    candidates = [one.candidate for one in binned]
    measured = [at for at, one in enumerate(binned) if len(one.ranked)]
    ranks = pd.DataFrame(np.column_stack([binned[at].ranked for at in measured])).rank()
    known = ranks.notna().to_numpy(np.float32)
    centred = (ranks - ranks.mean()).fillna(0).to_numpy(np.float32)
    offered = [place for place, at in enumerate(measured) if not candidates[at].why]
    offered.sort(key=lambda place: -np.nan_to_num(candidates[measured[place]].information_value))
    partners = np.array(offered[:_PARTNERS])
    other, has = centred[:, partners], known[:, partners]
    for start in range(0, len(measured), 4 * _PARTNERS):
        block = np.arange(start, min(start + 4 * _PARTNERS, len(measured)))
        found = _correlations(centred[:, block], known[:, block], other, has)
        found[block[:, np.newaxis] == partners] = 0
        for place, row in zip(block.tolist(), found, strict=True):
            if row[best := int(np.abs(row).argmax())]:
                partner, at = candidates[measured[partners[best]]], measured[place]
                # Levels have no direction.
                is_signed = "nominal" not in (partner.level, candidates[at].level)
                value = round(float(row[best] if is_signed else abs(row[best])), 4)
                candidates[at] = replace(candidates[at], correlate=partner.name, correlation=value)
    return candidates


def _correlations(x: Floats, has_x: Floats, y: Floats, has_y: Floats) -> Floats:
    """Pairwise, 0 where fewer than a tenth of the rows have both. Missing values are 0."""
    rows = has_x.T @ has_y
    sum_x, sum_y, count = x.T @ has_y, has_x.T @ y, np.maximum(rows, 1)
    spread_x = np.square(x).T @ has_y - np.square(sum_x) / count
    spread_y = has_x.T @ np.square(y) - np.square(sum_y) / count
    is_sound = (rows >= max(10, len(x) / 10)) & (spread_x > count) & (spread_y > count)
    scale = np.sqrt(np.where(is_sound, spread_x, 1)) * np.sqrt(np.where(is_sound, spread_y, 1))
    return np.where(is_sound, np.clip((x.T @ y - sum_x * sum_y / count) / scale, -1, 1), 0)


def _with_outcomes(
    candidates: list[Candidate], model: Contents, data: Dataset, settings: Settings
) -> list[Candidate]:
    inputs = model.schema.inputs
    used = {inputs[source].name for source in model.inputs_used}
    tests = {inputs[at].name: one for one in characteristic_tests(model, data) for at in one.inputs}
    given, names = list(settings.columns.values()), Names(settings.columns)

    def why(one: Candidate) -> str:
        in_card = None if (at := names.find(one.name)) is None else given[at].in_card
        if model.card is not None and in_card is not None:
            return "put in the card by the settings" if in_card else "kept out by the settings"
        if one.name in used:
            return "chosen for the card" if model.card else "the trees split on it"
        if one.correlate in used and abs(one.correlation) >= CLOSE_FROM:
            return f"not chosen: close to {one.correlate}, which is in"
        if one.information_value < WEAK_BELOW:
            return "not chosen: weak on its own"
        return "not chosen: adds too little to the others"

    def completed(one: Candidate) -> Candidate:
        one = replace(one, used=one.name in used, why=one.why or why(one))
        if (test := tests.get(one.name)) is None:
            return one
        return replace(one, vif=test.vif, chi_square=test.chi_square, p_value=test.p_value)

    return list(map(completed, candidates))
