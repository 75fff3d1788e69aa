"""Scoring one table's rows and counting them into the baseline's bins, period by period."""

from collections import Counter
from collections.abc import Iterable, Sized
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from bmaforest.arrays import Floats, Integers
from bmaforest.errors import InputError
from bmaforest.model.baseline_bins import (
    common_values,
    incumbent_bins,
    indicator_positions,
    input_bins,
    watched_scores,
)
from bmaforest.model.contents import Contents
from bmaforest.monitoring.groups import read_groups
from bmaforest.monitoring.incumbent import read_incumbent
from bmaforest.monitoring.outcomes import Outcomes
from bmaforest.monitoring.policy import Graded, id_hashes, sums_by_name
from bmaforest.monitoring.tally import Tally
from bmaforest.monitoring.timeline import NO_PERIOD, Timeline, check_period_count, days_of
from bmaforest.monitoring.watched import Watched
from bmaforest.scoring.chunks import ScoredChunk, Scorer
from bmaforest.scoring.columns import (
    ACTION,
    EVENT_PROBABILITY,
    RULE,
    decision_columns,
    prediction_columns,
)
from bmaforest.scoring.feed_checks import FeedCheck
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest.statistics.grades import grade_sums
from bmaforest.statistics.group_rates import FLAGGED, PASSED, REFERRED, group_sums
from bmaforest.statistics.stability import ranges
from bmaforest.statistics.weights import Weights
from bmaforest.tables.cells.values import cell_text, distinct
from bmaforest.tables.derived import with_derivable
from bmaforest.tables.encoder import encode_outcomes
from bmaforest.tables.exclusions import exclude
from bmaforest.tables.names import quoted
from bmaforest.tables.table import Table
from bmaforest.tables.waterfall import Removal, added_up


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
    excluded: tuple[Removal, ...] = ()

    def add(self, other: "Counted") -> None:
        for name, tally in other.tallies.items():
            self.tallies.setdefault(name, Tally()).add(tally)
        self.notes = tuple(dict.fromkeys([*self.notes, *other.notes]))
        self.undated += other.undated
        self.excluded = added_up([*self.excluded, *other.excluded])
        self.read = replace(
            self.read,
            rows=self.read.rows + other.read.rows,
            cells=self.read.cells + other.read.cells,
            checksum=(self.read.checksum + other.read.checksum) % 2**64,
        )


def count_table(
    model: Contents,
    name: str,
    chunks: Iterable[Table],
    settings: MonitoringSettings,
    shown: str = "",
) -> Counted:
    """`name` is the period's, unless the settings name a column that splits the rows.

    A fault in the rows is told under the name `shown`. A source names itself in its own errors.
    """
    whole, timeline = Counted(TableRead(name)), Timeline(name, settings)
    scorer, watched = Scorer(_without_needless_amounts(model)), Watched.of(model)
    for piece in (piece for chunk in chunks for piece in scorer.pieces(chunk) if len(piece)):
        try:
            excluded = exclude(model.schema, piece)
            whole.excluded = added_up([*whole.excluded, *excluded.removals])
            if not excluded.kept.any():
                continue
            table = with_derivable(
                model.schema, piece.take(excluded.kept) if excluded.removals else piece
            )
            periods, names = timeline.periods_of(table.frame)
            chunk = _Chunk(model, watched, scorer(table), settings)
        except InputError as error:
            raise InputError(f"{shown or name}: {error}") from error
        rows = (np.flatnonzero((periods == at) & (chunk.weight > 0)) for at in range(len(names)))
        tallies = {one: chunk.tally(own) for one, own in zip(names, rows, strict=True) if len(own)}
        read = TableRead(name, None, len(table), piece.frame.shape[1] * len(table), chunk.checksum)
        whole.add(Counted(read, tallies, tuple(chunk.notes), int(np.sum(periods == NO_PERIOD))))
        check_period_count(len(whole.tallies), settings)
    return whole


def _without_needless_amounts(model: Contents) -> Contents:
    """A cut-off decides without them, and then the table need not hold them."""
    if model.decisions is None or model.decisions.cutoff is None:
        return model
    decisions = replace(model.decisions, profit=None, amounts=())
    return replace(model, decisions=decisions, amount_forest=None)


class _Chunk:
    """Scored rows, with all that is watched beside the scores. Inputs go by their position."""

    def __init__(
        self, model: Contents, watched: Watched, scored: ScoredChunk, settings: MonitoringSettings
    ) -> None:
        schema, table = model.schema, scored.table
        self._model, self._watched, self._scores = model, watched, scored.scores
        self._y, self.weight = encode_outcomes(schema, table)
        self._predicted = watched_scores(
            scored.scores[list(prediction_columns(schema.target))].to_numpy()
        )
        self._decisions = _decisions(model, scored.scores)
        self._days = days_of(table, settings.time or schema.time, settings.reading)
        self._grades = self._ids = None
        if model.grades:
            self._grades = model.grades.of_rows(scored.scores[EVENT_PROBABILITY].to_numpy())
            ids = settings.id or schema.declared_ids
            self._ids = id_hashes(table, ids) if ids else None

        self._attributes = (
            model.card.attributes_of(schema, scored.encoded.x) if model.card else None
        )

        places = watched.places_in(table)
        encoded, self._unreadable = watched.read(table, list(places))
        readable = places.keys() - self._unreadable.keys()
        self._x = encoded.x
        self._feed = FeedCheck(watched.schema, watched.baseline.inputs, readable)(encoded)
        self._bins: dict[int, Integers] = {}
        self._unseen: dict[int, pd.Series] = {}
        indicators = indicator_positions(watched.schema)
        for bins in (bins for bins in watched.baseline.inputs if bins.source in readable):
            source, column = bins.source, watched.schema.inputs[bins.source]
            unseen = encoded.unseen_by_input.get(column.name)
            special = [encoded.x[:, at] for at in indicators.get(source, [])]
            values = np.ascontiguousarray(encoded.x[:, source])
            self._bins[source] = input_bins(column, bins.edges, values, special, unseen)
            if unseen is not None and unseen.any():
                cells = table.frame.iloc[:, places[source]].reset_index(drop=True)
                self._unseen[source] = cells[unseen]

        self._groups, group_notes = read_groups(model, table)
        self._incumbent, incumbent_notes = read_incumbent(model, table)
        self.notes = group_notes + incumbent_notes
        if (counts := schema.weight or schema.frequency) and table.column(counts) is None:
            noun = "weight" if schema.weight else "frequency"
            self.notes.append(f"There is no {noun} column {quoted(counts)}: each row counts once.")

    @property
    def checksum(self) -> int:
        cells = pd.DataFrame(self._x).assign(y=self._y, weight=self.weight)
        return int(hash_pandas_object(cells, index=False).to_numpy().sum())

    def tally(self, rows: Integers) -> Tally:
        model, baseline, weight = self._model, self._watched.baseline, self.weight[rows]
        is_sampled = bool(model.schema.weight) or not np.array_equal(weight, np.rint(weight))

        def counts(bins: Integers, kinds: Sized) -> Floats:
            return np.bincount(bins, weight, len(kinds)).astype(np.float64)

        tally = Tally(
            rows=len(rows),
            weight=float(weight.sum()),
            squared_weight=float(np.square(weight).sum()),
            is_sampled=is_sampled,
            decisions=counts(self._decisions[rows], (PASSED, FLAGGED, REFERRED)),
            dated_rows=int(np.isfinite(self._days[rows]).sum()),
            days=float(np.nansum(self._days[rows])),
            unreadable=self._unreadable,
            feed=self._feed.counts(rows),
            outcomes=[self._outcomes(rows[~np.isnan(self._y[rows] + self._predicted[rows, -1])])],
        )
        for bins in (bins for bins in baseline.inputs if bins.source in self._bins):
            source, column = bins.source, self._watched.schema.inputs[bins.source]
            tally.inputs[source] = counts(self._bins[source][rows], bins.shares)
            tally.common[source] = Counter(common_values(column, self._x[rows, source]))
        for at, score in enumerate(baseline.scores):
            tally.scores[at] = counts(ranges(score.edges, self._predicted[rows, at]), score.shares)
        cases = np.ones(len(self.weight)) if is_sampled else self.weight
        for source, cells in self._unseen.items():
            own = cells[cells.index.isin(rows)]
            tally.unseen[source] = _count_levels(own, self.weight)
            tally.unseen_rows[source] = _count_levels(own, cases)
        if model.card and self._attributes is not None:
            for at, characteristic in enumerate(model.card.characteristics):
                tally.attributes[at] = counts(self._attributes[rows, at], characteristic.attributes)
        if (frozen := baseline.incumbent) and self._incumbent is not None:
            ranged = incumbent_bins(frozen.edges, self._incumbent[rows])
            tally.incumbent = counts(ranged, frozen.shares)
        weights = Weights(weight, np.square(weight) if is_sampled else weight)
        decided = self._decisions[rows], self._y[rows], self._predicted[rows, -1], weights
        for at, found in self._groups.items():
            sums = group_sums(len(found.names), found.positions[rows], *decided)
            tally.groups |= {(at, name): part for name, part in zip(found.names, sums, strict=True)}
        if model.grades and self._grades is not None:
            grades = self._grades[rows]
            tally.grades = grade_sums(len(model.grades.names), grades, *decided[1:])
            if self._ids is not None:
                tally.graded = [Graded(self._ids[rows], grades.astype(np.uint8), self._days[rows])]
        if model.rules:
            tally.actions, tally.rules = (
                sums_by_name(self._scores[name].iloc[rows], self._y[rows], weight)
                for name in (ACTION, RULE)
            )
        return tally

    def _outcomes(self, known: Integers) -> Outcomes:
        theirs = np.full(len(known), np.nan) if self._incumbent is None else self._incumbent[known]
        figures = self._y[known], theirs, self._predicted[known], self.weight[known]
        return Outcomes.of(*figures, has_classes=bool(self._model.schema.target.classes))


def _decisions(model: Contents, scores: pd.DataFrame) -> Integers:
    if model.decisions is None:
        return np.full(len(scores), PASSED)
    decided = scores[decision_columns(model.schema.target)[-1]]
    is_flagged = (decided == model.schema.target.classes[-1]).to_numpy(bool, na_value=False)
    return np.select([decided.isna().to_numpy(), is_flagged], [REFERRED, FLAGGED], PASSED)


def _count_levels(cells: pd.Series, weight: Floats) -> Counter[str]:
    codes, values = distinct(cells)
    levels: Counter[str] = Counter()
    for value, count in zip(values, np.bincount(codes, weight[cells.index]), strict=True):
        levels[str(cell_text(value))] += float(count)  # type: ignore[assignment]
    return levels
