"""Scoring one table's rows and counting them into the baseline's bins, period by period."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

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
from bmaforest.monitoring.groups import read_groups
from bmaforest.monitoring.incumbent import read_incumbent
from bmaforest.monitoring.tally import Outcomes, Tally
from bmaforest.monitoring.timeline import NO_PERIOD, Timeline, check_period_count
from bmaforest.phrases import counted
from bmaforest.scoring.amounts import amounts_of
from bmaforest.scoring.feed_checks import FeedCheck, FeedFaults
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest.statistics.group_rates import group_sums
from bmaforest.statistics.stability import ranges
from bmaforest.statistics.weights import Weights
from bmaforest.tables.cells.values import cell_text, distinct
from bmaforest.tables.encoder import Encoded, encode, encode_outcomes
from bmaforest.tables.names import Names, quoted

# The encoded matrix has a column for every input of the model, watched or not.
MOST_ENCODED_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Counted:
    """One table's periods by name, and sentences on what was assumed or left out."""

    tallies: dict[str, Tally]
    notes: tuple[str, ...]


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
    groups: dict[int, Integers]
    incumbent: Floats | None
    notes: list[str]
    bins: dict[int, Integers] = field(default_factory=dict)
    unseen: dict[int, pd.Series] = field(default_factory=dict)


def baseline_of(model: Contents) -> Baseline:
    if model.baseline is None:
        raise InputError("The model has no monitoring baseline. Train it again.")
    return model.baseline


def count_table(
    model: Contents, name: str, chunks: Iterable[pd.DataFrame], settings: MonitoringSettings
) -> Counted:
    """`name` is the period's, unless the settings name a column that splits the rows."""
    noun = "weight" if model.schema.weight else "frequency"
    counts = model.schema.weight or model.schema.frequency
    tallies: dict[str, Tally] = {}
    notes: dict[str, None] = {}
    undated = 0
    timeline = Timeline(name, settings)
    for frame in _slices(chunks, max(1, MOST_ENCODED_CELLS // len(model.schema.features))):
        periods, names = timeline.periods_of(frame)
        chunk = _score(model, frame)
        notes |= dict.fromkeys(chunk.notes)
        undated += int(np.count_nonzero(periods == NO_PERIOD))
        for position, period in enumerate(names):
            rows = np.flatnonzero((periods == position) & (chunk.frequency > 0))
            if len(rows):
                tallies.setdefault(period, Tally()).add(_tally(model, chunk, rows))
        check_period_count(len(tallies), settings)
        if counts and Names(frame.columns.tolist()).find(counts) is None:
            notes[f"There is no {noun} column {quoted(counts)}: each row counts once."] = None
    if undated:
        notes[f"Left out {counted(undated, 'row')} with no {quoted(settings.time)}."] = None
    if not tallies:
        which = f" with a {quoted(settings.time)}" if undated else ""
        which += f" whose {noun} is above 0" if counts else ""
        raise InputError(f"The table has no rows{which}. Add rows, or leave it out.")
    return Counted(tallies, tuple(notes))


def _slices(chunks: Iterable[pd.DataFrame], rows: int) -> Iterator[pd.DataFrame]:
    for chunk in chunks:
        for start in range(0, len(chunk), rows):
            yield chunk.iloc[start : start + rows]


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


def _score(model: Contents, frame: pd.DataFrame) -> _Chunk:
    schema, places = model.schema, _column_positions(model, frame)
    encoded, unreadable = _encode(model, frame, set(places))
    y, frequency = encode_outcomes(schema, frame)
    predicted = model.forest.predict(encoded.x)
    feed = FeedCheck(model, places.keys() - unreadable.keys())(encoded)
    attributes = model.card.attributes_of(schema, encoded.x) if model.card else None
    flagged = _flagged(model, frame, encoded.x, predicted[:, -1])
    groups, group_notes = read_groups(model, frame)
    incumbent, incumbent_notes = read_incumbent(model, frame)
    scores, notes = watched_scores(predicted), group_notes + incumbent_notes
    chunk = _Chunk(
        y, frequency, scores, unreadable, feed, attributes, flagged, groups, incumbent, notes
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


def _encode(
    model: Contents, frame: pd.DataFrame, watched: set[int]
) -> tuple[Encoded, dict[int, str]]:
    """A table that can be scored can be monitored: an unused column's fault is only reported."""
    used = set(model.inputs_needed.tolist())

    def encoded(sources: set[int]) -> Encoded:
        return encode(model.schema, frame, np.array(sorted(sources), dtype=np.intp))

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

    return Tally(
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
        unseen={
            source: _count_levels(cells[cells.index.isin(rows)], chunk.frequency)
            for source, cells in chunk.unseen.items()
        },
        unreadable=chunk.unreadable,
        feed=chunk.feed.counts(rows),
        common={
            source: Counter(common_values(model.schema.inputs[source], chunk.feed.x[rows, source]))
            for source in chunk.bins
        },
        attributes=attributes,
        groups={
            at: group_sums(len(model.protected[at].groups), group[rows], *decided, weights)
            for at, group in chunk.groups.items()
        },
        incumbent=incumbent,
        outcomes=[outcomes] if len(known) else [],
    )


def _count_levels(cells: pd.Series, frequency: Floats) -> Counter[str]:
    codes, values = distinct(cells)
    levels: Counter[str] = Counter()
    for value, count in zip(values, np.bincount(codes, frequency[cells.index]), strict=True):
        levels[str(cell_text(value))] += float(count)  # type: ignore[assignment]
    return levels
