"""The partition box: every row in its fine classes, and the folds that give held-out scores."""

from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.errors import InputError
from bmaforest.growing.units import deal_rows
from bmaforest.model.bin_words import slot_holding
from bmaforest.model.card import Slots
from bmaforest.presets.scorecard.bins import FineClasses, Grouping, Rows, in_order, totals
from bmaforest.presets.scorecard.cut_points import round_cuts
from bmaforest.presets.scorecard.edits import Edits, column_edits, table_edits
from bmaforest.presets.scorecard.pairs import side_bins
from bmaforest.settings import Settings
from bmaforest.statistics.seeds import stream
from bmaforest.tables.dataset import Dataset

FOLDS = 4
# Folds are held out until they cover this many rows and this many of the rarer class.
_ENOUGH_ROWS, _ENOUGH_EVENTS = 20_000, 2_000
_QUANTILE_ROWS = 20_000
_FINE_CUTS = 16, 48
_LEAST_ROWS = 20


@dataclass(frozen=True, eq=False)
class CardPartition:
    """tables: the pairs that the settings fix. least_share: of the rows, in a searched bin.

    parts: the rows as folds share them out. Only a table of counts has several parts to a row.
    source: each part's row. folds: the parts that each fold holds out.
    grid: each input's round cuts, to which the fine classes add those of the settings.
    """

    data: Dataset
    fine: list[FineClasses]
    tables: list[Grouping]
    least_share: float
    rows: Rows
    parts: Rows
    source: Integers
    folds: list[Integers]
    grid: list[tuple[float, ...]]

    def rows_of(self, branch: int) -> Rows:
        """Branch 0 makes the card, from all rows. Each other makes one without a fold."""
        if branch == 0:
            return self.rows
        return self.parts.take(np.delete(np.arange(len(self.parts)), self.folds[branch - 1]))


def check_edits(data: Dataset, settings: Settings) -> None:
    """Raise InputError for settings that do not suit the inputs, or overfill the card."""
    edits = column_edits(data.schema, settings)
    if table_edits(data.schema, settings, edits) or any(it.in_card or it.joins for it in edits):
        partition(data, settings)


def partition(
    data: Dataset, settings: Settings, earlier: CardPartition | None = None
) -> CardPartition:
    """`earlier` is one of the same data and seed. What other edits leave as it was is reused."""
    edits = column_edits(data.schema, settings)
    tables = table_edits(data.schema, settings, edits)
    weight = _evidence(data)
    evidence = float(weight.sum())
    least_share = max(settings.scorecard.min_bin_share, min(_LEAST_ROWS / evidence, 0.1))
    grid = earlier.grid if earlier else _grid(data, evidence)

    fine, in_slots = [], np.empty((len(edits), len(data)), dtype=np.uint16)
    for source, own in enumerate(edits):
        given = [own, *(table[source] for table in tables if source in table)]
        cuts = set(grid[source]).union(*(one.cuts or () for one in given))
        slots = Slots(source, data.schema.inputs[source], tuple(sorted(cuts)))
        if earlier and earlier.fine[source].slots == slots:
            in_slots[source], share = earlier.rows.slots[source], earlier.fine[source].share
        else:
            in_slots[source] = slots.of_rows(data.schema, data.x)
            share = totals(in_slots[source], weight, len(slots)) / evidence
        fine.append(_fine_classes(slots, own, share))
    pairs = [_given_table(table, fine, least_share) for table in sorted(tables, key=list)]
    _check_length(fine, pairs, settings.scorecard.row_limit)

    rows = parts = Rows(in_slots, data.y, weight)
    dealt = deal_rows(data, settings.seed)
    if len(dealt.source) > len(data):
        parts = rows.take(dealt.source)
        parts.weight[:] *= dealt.weight / data.weight[dealt.source]
    folds = _held_out(dealt.units.folds(FOLDS, stream(settings.seed, "folds")), parts.y)
    return CardPartition(data, fine, pairs, least_share, rows, parts, dealt.source, folds, grid)


def thinned(rows: int, most: int) -> Integers:
    """The positions of a fixed sample. It takes no seed, so that the card takes none either."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(stream(0, "card sample").choice(rows, most, replace=False))


def _evidence(data: Dataset) -> Floats:
    """Weights divided by the design effect of sampling weights, and of rows that share an ID."""
    weights = data.weighing
    residual = data.y - np.average(data.y, weights=weights.size)
    own = weights.variance if data.copies is None else weights.variance / data.copies
    variance = own @ np.square(residual)
    if data.group is not None:
        group = np.unique(data.group, return_inverse=True)[1]
        by_row = weights.size * residual
        variance += max(np.square(np.bincount(group, by_row)).sum() - by_row @ by_row, 0)
    return weights.size * (weights.size @ np.square(residual) / variance)


def _grid(data: Dataset, evidence: float) -> list[tuple[float, ...]]:
    most = int(np.clip(np.sqrt(evidence) / 2, *_FINE_CUTS))
    sample, grid = thinned(len(data), _QUANTILE_ROWS), []
    for source, column in enumerate(data.schema.inputs):
        indicators = list(Slots(source, column).indicators(data.schema))
        rows = sample[~data.x[sample[:, np.newaxis], indicators].any(axis=1)]
        values, weight = data.x[rows, source], data.weight[rows]
        grid.append(() if column.code_count else round_cuts(values, weight, most, column.storage))
    return grid


def _given_table(sides: dict[int, Edits], fine: list[FineClasses], least_share: float) -> Grouping:
    bins = (
        side_bins(fine[source], _given_bins(fine[source].slots, edits), least_share)
        for source, edits in sides.items()
    )
    return Grouping(tuple(sides), tuple(bins))


def _given_bins(slots: Slots, edits: Edits) -> Integers:
    """A label for each range or level. A level in no group has its own."""
    if edits.cuts is not None:
        return np.searchsorted(edits.cuts, [*slots.cuts, np.inf])
    labels = np.arange(slots.ordinary)
    for group in edits.groups or ():
        labels[list(group)] = group[0]
    return in_order(labels)


def _fine_classes(slots: Slots, edits: Edits, share: Floats) -> FineClasses:
    ordinary, column = np.arange(slots.ordinary), slots.column
    is_given = np.full(slots.ordinary, edits.cuts is not None)
    if column.level == "ordinal" and edits.groups is not None:
        is_given[:] = True
    elif column.code_count:
        is_given[[code for group in edits.groups or () for code in group]] = True
    labels = _given_bins(slots, edits)
    fixed = [ordinary[labels == label] for label in np.unique(labels[is_given])]
    apart = range(slots.ordinary, len(slots) if share[-1] else len(slots) - 1)
    fixed += [np.array([slot]) for slot in apart]
    return FineClasses(
        slots, edits, share, tuple(fixed), ordinary[~is_given], _joined(slots, edits)
    )


def _joined(slots: Slots, edits: Edits) -> dict[int, int]:
    """Each slot that shares another's row, with the slot at the end of its chain."""
    points_to = {
        slot % len(slots): slot_holding(
            slots, value, "missing_with" if slot == -1 else "codes_with"
        )
        for slot, value in edits.joins
    }
    joined = {}
    for slot in points_to:
        chain = [slot]
        while chain[-1] in points_to and chain.count(chain[-1]) == 1:
            chain.append(points_to[chain[-1]])
        # Codes that name each other share a row too.
        if (end := min(chain[chain.index(chain[-1]) :])) != slot:
            joined[slot] = end
    return joined


def _check_length(fine: list[FineClasses], tables: list[Grouping], max_rows: int) -> None:
    needed = sum(one.bins().max() + 1 for one in fine if one.edits.in_card)
    needed += sum(table.row_count for table in tables)
    if needed > max_rows:
        raise InputError(
            f"The bins that the settings fix need {needed} rows, counting missing values and "
            f"special codes, but scorecard.max_rows is {max_rows}, with any spare_rows. Raise it, "
            "or merge bins."
        )


def _held_out(fold: Integers, y: Floats) -> list[Integers]:
    """Those that leave both classes to learn from."""
    folds: list[Integers] = []
    held = np.zeros(2, dtype=np.intp)
    for index in range(FOLDS):
        if held.sum() >= _ENOUGH_ROWS and held.min() >= _ENOUGH_EVENTS:
            break
        is_held = fold == index
        if is_held.any() and 0 < y[~is_held].sum() < np.count_nonzero(~is_held):
            folds.append(np.flatnonzero(is_held))
            held += np.bincount(y[is_held].astype(np.intp), minlength=2)
    return folds
