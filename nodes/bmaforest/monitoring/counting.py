"""Scoring one table's rows and counting them into the baseline's bins, period by period."""

from collections import Counter
from collections.abc import Iterable, Sized
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.errors import InputError
from bmaforest.model.baseline import Baseline
from bmaforest.model.baseline_bins import (
    common_values,
    incumbent_bins,
    indicator_positions,
    input_bins,
    watched_scores,
)
from bmaforest.model.contents import Contents
from bmaforest.model.decisions import DEFAULT_CUTOFF
from bmaforest.monitoring.groups import Groups, read_groups
from bmaforest.monitoring.incumbent import read_incumbent
from bmaforest.monitoring.tally import Outcomes, Tally
from bmaforest.monitoring.timeline import NO_PERIOD, Timeline, check_period_count, days_of
from bmaforest.scoring.amounts import amounts_of
from bmaforest.scoring.feed_checks import FeedCheck, FeedFaults
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest.statistics.group_rates import group_sums
from bmaforest.statistics.stability import ranges
from bmaforest.statistics.weights import Weights
from bmaforest.tables.cells.values import cell_text, distinct
from bmaforest.tables.encoder import Encoded, encode, encode_outcomes
from bmaforest.tables.names import Names, quoted
from bmaforest.tables.table import Table

# The encoded matrix has a column for every input of the model, watched or not.
MOST_ENCODED_CELLS = 4_000_000


@dataclass(frozen=True)
class TableRead:
    """checksum: of the rows as the model reads them, in whatever order or parts they came."""

    name: str
    place: str | None = None
    rows: int = 0
    cells: int = 0
    checksum: int = 0


@dataclass(eq=False)
class Counted:
    """One table's periods by name, and sentences on what was assumed or left out."""

    read: TableRead
    tallies: dict[str, Tally] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    undated: int = 0

    def add(self, other: "Counted") -> None:
        for name, tally in other.tallies.items():
            self.tallies.setdefault(name, Tally()).add(tally)
        self.notes = tuple(dict.fromkeys([*self.notes, *other.notes]))
        self.undated += other.undated
        self.read = replace(
            self.read,
            rows=self.read.rows + other.read.rows,
            cells=self.read.cells + other.read.cells,
            checksum=(self.read.checksum + other.read.checksum) % 2**64,
        )


@dataclass(frozen=True, eq=False)
class _Chunk:
    """Some rows, scored. `bins` and `unseen` are by position in `schema.inputs`.

    attributes: for a card, each row's attribute in each characteristic.
    groups, incumbent: of the columns that the model only reports on, with `notes` on their faults.
    """

    y: Floats
    frequency: Floats
    scores: Floats
    unreadable: dict[int, str]
    feed: FeedFaults
    attributes: Integers | None
    flagged: Flags
    groups: dict[int, Groups]
    incumbent: Floats | None
    notes: list[str]
    days: Floats
    bins: dict[int, Integers] = field(default_factory=dict)
    unseen: dict[int, pd.Series] = field(default_factory=dict)


def baseline_of(model: Contents) -> Baseline:
    if model.baseline is None:
        raise InputError("The model has no monitoring baseline. Train it again.")
    return model.baseline


def count_table(
    model: Contents, name: str, chunks: Iterable[Table], settings: MonitoringSettings
) -> Counted:
    """`name` is the period's, unless the settings name a column that splits the rows."""
    whole, timeline = Counted(TableRead(name)), Timeline(name, settings)
    step = max(1, MOST_ENCODED_CELLS // len(model.schema.features))
    for chunk in chunks:
        for start in range(0, len(chunk), step):
            table = chunk.with_frame(chunk.frame.iloc[start : start + step])
            whole.add(_count_chunk(model, table, *timeline.periods_of(table.frame)))
            check_period_count(len(whole.tallies), settings)
    return whole


def _count_chunk(model: Contents, table: Table, periods: Integers, names: list[str]) -> Counted:
    chunk = _score(model, table)
    cells = pd.DataFrame(chunk.feed.x).assign(y=chunk.y, frequency=chunk.frequency)
    checksum = int(hash_pandas_object(cells, index=False).to_numpy().sum())
    read = TableRead("", None, len(table), table.frame.size, checksum)
    by_period = {
        name: np.flatnonzero((periods == at) & (chunk.frequency > 0))
        for at, name in enumerate(names)
    }
    tallies = {name: _tally(model, chunk, rows) for name, rows in by_period.items() if len(rows)}
    return Counted(read, tallies, tuple(chunk.notes), int(np.count_nonzero(periods == NO_PERIOD)))


def _column_positions(model: Contents, frame: pd.DataFrame) -> dict[int, int]:
    """Where in the frame each watched input is, if it is there."""
    names, places = Names(frame.columns.tolist()), {}
    inputs = {column.name: source for source, column in enumerate(model.schema.inputs)}
    for bins in baseline_of(model).inputs:
        place = names.find(model.schema.inputs[bins.source].name)
        # Where two inputs differ only in letter case, neither may stand in for the other.
        if place is not None and inputs.get(names.names[place], bins.source) == bins.source:
            places[bins.source] = place
    return places


def _score(model: Contents, table: Table) -> _Chunk:
    schema, frame = model.schema, table.frame
    places = _column_positions(model, frame)
    encoded, unreadable = _encode(model, table, set(places))
    y, frequency = encode_outcomes(schema, table)
    predicted = model.forest.predict(encoded.x)
    feed = FeedCheck.of(model, places.keys() - unreadable.keys())(encoded)
    attributes = model.card.attributes_of(schema, encoded.x) if model.card else None
    flagged = _flagged(model, table.for_user(), encoded.x, predicted[:, -1])
    groups, group_notes = read_groups(model, table)
    incumbent, incumbent_notes = read_incumbent(model, table.for_user())
    scores, notes = watched_scores(predicted), group_notes + incumbent_notes
    if (counts := schema.weight or schema.frequency) and table.column(counts) is None:
        noun = "weight" if schema.weight else "frequency"
        notes.append(f"There is no {noun} column {quoted(counts)}: each row counts once.")
    days = days_of(schema, table)
    chunk = _Chunk(
        y, frequency, scores, unreadable, feed, attributes, flagged, groups, incumbent, notes, days
    )
    indicators = indicator_positions(schema)
    for bins in baseline_of(model).inputs:
        source, column = bins.source, schema.inputs[bins.source]
        if source in places and source not in unreadable:
            unseen = encoded.unseen_by_input.get(column.name)
            special = [encoded.x[:, at] for at in indicators.get(source, [])]
            values = np.ascontiguousarray(encoded.x[:, source])
            chunk.bins[source] = input_bins(column, bins.edges, values, special, unseen)
            if unseen is not None and unseen.any():
                cells = frame.iloc[:, places[source]].reset_index(drop=True)
                chunk.unseen[source] = cells[unseen]
    return chunk


def _flagged(model: Contents, frame: pd.DataFrame, x: Floats, event: Floats) -> Flags:
    if (decisions := model.decisions) is None:
        return event >= DEFAULT_CUTOFF
    # A cut-off needs no amounts, and then the table need not hold them.
    amounts = amounts_of(model, frame, x) if decisions.cutoff is None else np.empty((len(x), 0))
    return decisions.flagged(event, amounts)


def _encode(model: Contents, table: Table, watched: set[int]) -> tuple[Encoded, dict[int, str]]:
    """A table that can be scored can be monitored: an unused column's fault is only reported."""
    used = set(model.inputs_needed.tolist())

    def encoded(sources: set[int]) -> Encoded:
        return encode(model.schema, table, np.array(sorted(sources), dtype=np.intp))

    try:
        return encoded(used | watched), {}
    except InputError:
        encoded(used)
    unreadable = {}
    for source in sorted(watched - used):
        try:
            encoded({source})
        except InputError as fault:
            unreadable[source] = str(fault)
    return encoded(used | (watched - set(unreadable))), unreadable


def _tally(model: Contents, chunk: _Chunk, rows: Integers) -> Tally:
    baseline, frequency = baseline_of(model), chunk.frequency[rows]
    known = rows[~np.isnan(chunk.y[rows])]
    theirs = None if chunk.incumbent is None else chunk.incumbent[known]
    outcomes = Outcomes(chunk.y[known], chunk.scores[known], chunk.frequency[known], theirs)

    def counts(bins: Integers, shares: Sized) -> Floats:
        return np.bincount(bins, frequency, len(shares)).astype(np.float64)

    is_sampled = bool(model.schema.weight) or not np.array_equal(frequency, np.rint(frequency))
    weights = Weights(frequency, np.square(frequency) if is_sampled else frequency)
    decided = chunk.flagged[rows], chunk.y[rows], chunk.scores[rows, -1]
    attributes = {}
    if model.card and chunk.attributes is not None:
        for at, characteristic in enumerate(model.card.characteristics):
            attributes[at] = counts(chunk.attributes[rows, at], characteristic.attributes)

    incumbent = None
    if (frozen := baseline.incumbent) and chunk.incumbent is not None:
        incumbent = counts(incumbent_bins(frozen.edges, chunk.incumbent[rows]), frozen.shares)

    unseen = {source: cells[cells.index.isin(rows)] for source, cells in chunk.unseen.items()}
    cases = np.ones(len(chunk.y)) if is_sampled else chunk.frequency
    groups = {}
    for at, found in chunk.groups.items():
        sums = group_sums(len(found.names), found.positions[rows], *decided, weights)
        groups |= {(at, name): part for name, part in zip(found.names, sums, strict=True)}

    return Tally(
        dated_rows=int(np.isfinite(chunk.days[rows]).sum()),
        days=float(np.nansum(chunk.days[rows])),
        rows=len(rows),
        weight=float(frequency.sum()),
        squared_weight=float(np.square(frequency).sum()),
        is_sampled=is_sampled,
        flagged=float(frequency[chunk.flagged[rows]].sum()),
        inputs={
            bins.source: counts(chunk.bins[bins.source][rows], bins.shares)
            for bins in baseline.inputs
            if bins.source in chunk.bins
        },
        scores={
            at: counts(ranges(bins.edges, chunk.scores[rows, at]), bins.shares)
            for at, bins in enumerate(baseline.scores)
        },
        unseen={source: _count_levels(cells, chunk.frequency) for source, cells in unseen.items()},
        unseen_rows={source: _count_levels(cells, cases) for source, cells in unseen.items()},
        unreadable=chunk.unreadable,
        feed=chunk.feed.counts(rows),
        common={
            source: Counter(common_values(model.schema.inputs[source], chunk.feed.x[rows, source]))
            for source in chunk.bins
        },
        attributes=attributes,
        groups=groups,
        incumbent=incumbent,
        outcomes=[outcomes] if len(known) else [],
    )


def _count_levels(cells: pd.Series, frequency: Floats) -> Counter[str]:
    codes, values = distinct(cells)
    levels: Counter[str] = Counter()
    for value, count in zip(values, np.bincount(codes, frequency[cells.index]), strict=True):
        levels[str(cell_text(value))] += float(count)  # type: ignore[assignment]
    return levels
