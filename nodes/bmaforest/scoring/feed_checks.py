"""Counting what is odd in rows to be scored, against what training saw of each input."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, fields
from typing import NamedTuple, Self

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.model.baseline import InputBins, Limits
from bmaforest.model.contents import Contents
from bmaforest.model.rules import value_text
from bmaforest.phrases import counted, listed
from bmaforest.scoring.cell_faults import describe_faults
from bmaforest.tables.encoder import Encoded
from bmaforest.tables.names import quoted
from bmaforest.tables.schema import Input, Schema

# An input is called empty from this many rows, if chance would empty it less often than this.
_FEWEST_EMPTY_ROWS, _EMPTY_BY_CHANCE = 10, 1e-6
# A smaller unit leaves values inside a range that starts at 0. It shows in that hardly any exceed
# a tenth of the top decile, when at least this many should.
_EXPECTED_LARGE_VALUES = 20
_LONG = 1000


def limits_in_use(model: Contents) -> dict[int, Limits]:
    """What sets the letters of `_WARN_`, by position in `schema.inputs`."""
    used = set(model.inputs_needed.tolist())
    inputs = model.baseline.inputs if model.baseline else ()
    known = {bins.source: bins.limits for bins in inputs if bins.limits and bins.source in used}
    return {source: limits for source, limits in known.items() if not limits.tolerance}


class Sizes(NamedTuple):
    """Marks on the scale of an input's positive values, by which another unit shows.

    small, big: a third of training's lowest positive decile, and three times its highest.
    tiny, huge: the same, or as far out as training's values went. `tiny` is at least a tenth of
        that decile, since the range may start at 0.
    sizeable: a tenth of the highest decile.
    """

    tiny: float = np.nan
    small: float = np.nan
    sizeable: float = np.nan
    big: float = np.nan
    huge: float = np.nan

    @classmethod
    def of(cls, column: Input, bins: InputBins) -> Self:
        if not bins.has_scale(column) or bins.edges[-1] <= 0:
            return cls()
        low, high = bins.edges[bisect_right(bins.edges, 0)], bins.edges[-1]
        least, greatest = (bins.limits and bins.limits.training) or (0, np.inf)
        tiny = min(max(least, low / 10), low / 3)
        return cls(tiny, low / 3, high / 10, 3 * high, max(greatest, 3 * high))


@dataclass(eq=False)
class FeedCounts:
    """Rows, by position in `schema.inputs`. A feed breaks row by row, so weights do not count.

    missing: the cell is empty. One that is unseen, infinite or a special code is not.
    filled: it holds a value that the model knows. positive, nonzero: that value is so.
    tiny, small, sizeable, big, huge: a positive value is beyond this mark of `Sizes`.
    ranges: the least and the greatest value. extremes: the same of those `outside` the limits.
    raw: the same for the columns that are read and are no inputs in use, by their own positions.
    """

    rows: int = 0
    infinite_rows: int = 0
    unseen: Counter[int] = field(default_factory=Counter)
    infinite: Counter[int] = field(default_factory=Counter)
    outside: Counter[int] = field(default_factory=Counter)
    missing: Counter[int] = field(default_factory=Counter)
    filled: Counter[int] = field(default_factory=Counter)
    nonzero: Counter[int] = field(default_factory=Counter)
    positive: Counter[int] = field(default_factory=Counter)
    tiny: Counter[int] = field(default_factory=Counter)
    small: Counter[int] = field(default_factory=Counter)
    sizeable: Counter[int] = field(default_factory=Counter)
    big: Counter[int] = field(default_factory=Counter)
    huge: Counter[int] = field(default_factory=Counter)
    ranges: dict[int, tuple[float, float]] = field(default_factory=dict)
    extremes: dict[int, tuple[float, float]] = field(default_factory=dict)
    raw: "FeedCounts | None" = None

    def add(self, other: "FeedCounts") -> None:
        """The result is that of counting all the rows at once, in whatever order."""
        self.rows += other.rows
        self.infinite_rows += other.infinite_rows
        if other.raw is not None:
            self.raw = self.raw or FeedCounts()
            self.raw.add(other.raw)
        for part in fields(self):
            if isinstance(mine := getattr(self, part.name), Counter):
                mine.update(getattr(other, part.name))
        for mine, theirs in ((self.ranges, other.ranges), (self.extremes, other.extremes)):
            for source, ends in theirs.items():
                both = (*ends, *mine.get(source, ()))
                mine[source] = min(both), max(both)


@dataclass(frozen=True, eq=False)
class FeedFaults:
    """x, outside, missing: (rows, inputs). sizes: (marks of `Sizes`, inputs).

    unseen, infinite: by input. out_of_range, newly_missing: the rows that get R and M in `_WARN_`.
    """

    x: Floats
    sizes: Floats
    outside: Flags
    missing: Flags
    unseen: dict[int, Flags]
    infinite: dict[int, Flags]
    out_of_range: Flags
    newly_missing: Flags

    def counts(self, rows: Integers | slice = slice(None)) -> FeedCounts:
        x, outside = self.x[rows], self.outside[rows]
        tiny, small, sizeable, big, huge = self.sizes
        is_positive, infinite = x > 0, [flags[rows] for flags in self.infinite.values()]
        counts = FeedCounts(
            rows=len(x),
            infinite_rows=int(np.any(infinite, axis=0).sum()),
            unseen=_count_by_input(self.unseen, rows),
            infinite=_count_by_input(self.infinite, rows),
            outside=_count_by_column(outside),
            missing=_count_by_column(self.missing[rows]),
            filled=_count_by_column(~np.isnan(x)),
            nonzero=_count_by_column(is_positive | (x < 0)),
            positive=_count_by_column(is_positive),
            tiny=_count_by_column(is_positive & (x < tiny)),
            small=_count_by_column(is_positive & (x < small)),
            sizeable=_count_by_column(x > sizeable),
            big=_count_by_column(x > big),
            huge=_count_by_column(x > huge),
        )
        if len(x):
            least, greatest = np.fmin.reduce(x).tolist(), np.fmax.reduce(x).tolist()
            counts.ranges = {source: (least[source], greatest[source]) for source in counts.filled}
        for source in counts.outside:
            values = x[outside[:, source], source]
            counts.extremes[source] = float(values.min()), float(values.max())
        return counts


class FeedCheck:
    """Holds encoded rows against what training saw of the inputs at `sources`."""

    def __init__(self, schema: Schema, bins: Iterable[InputBins], sources: Iterable[int]) -> None:
        self.schema, self.sources = schema, sorted(sources)
        self._watched, self._never_missing = np.zeros((2, len(schema.inputs)), dtype=np.bool_)
        self._watched[self.sources] = True
        self.bins = {one.source: one for one in bins if self._watched[one.source]}
        self._limits = {at: one.limits or Limits(False) for at, one in self.bins.items()}
        self._marks_rows = not any(limits.tolerance for limits in self._limits.values())
        self._positions = {column.name: at for at, column in enumerate(schema.inputs)}
        self._low, self._high = np.full((2, len(schema.inputs)), np.nan)
        self._sizes = np.full((len(Sizes()), len(schema.inputs)), np.nan)
        for source, limits in self._limits.items():
            self._low[source], self._high[source] = np.array([limits.low, limits.high], float)
            self._never_missing[source] = limits.never_missing
            self._sizes[:, source] = Sizes.of(schema.inputs[source], self.bins[source])

    @classmethod
    def of(cls, model: Contents, sources: Iterable[int] | None = None) -> Self:
        """By default, of the inputs that scoring needs."""
        bins = model.baseline.inputs if model.baseline else ()
        return cls(model.schema, bins, model.inputs_needed.tolist() if sources is None else sources)

    def __call__(self, encoded: Encoded) -> FeedFaults:
        x = encoded.x[:, : len(self.schema.inputs)]
        outside, missing = (x < self._low) | (x > self._high), np.isnan(x) & self._watched
        for position, feature in self.schema.indicators.items():
            is_code = encoded.x[:, position] == 1
            outside[is_code, feature.source] = missing[is_code, feature.source] = False
        unseen, infinite = map(
            self._by_source, (encoded.unseen_by_input, encoded.infinite_by_input)
        )
        for source, rows in (*unseen.items(), *infinite.items()):
            missing[rows, source] = False
        out_of_range, newly_missing = (
            np.asarray(flags.any(axis=1)) & self._marks_rows
            for flags in (outside, missing & self._never_missing)
        )
        return FeedFaults(
            x, self._sizes, outside, missing, unseen, infinite, out_of_range, newly_missing
        )

    def _by_source(self, by_name: dict[str, Flags]) -> dict[int, Flags]:
        by_source = {self._positions.get(name): rows for name, rows in by_name.items()}
        return {at: rows for at, rows in by_source.items() if at is not None and self._watched[at]}

    def training_text(self, source: int) -> str:
        """What training had of a numeric input, to set beside a value that is odd."""
        if training := self._limits[source].training:
            return f"training had {span_text(self.schema.inputs[source], *training)}"
        return self.deciles_text(source)

    def deciles_text(self, source: int) -> str:
        column, edges = self.schema.inputs[source], self.bins[source].edges
        return f"training's deciles ran from {span_text(column, edges[0], edges[-1])}"

    def far_off(self, counts: FeedCounts) -> dict[int, str]:
        """The inputs with values to name, each with those values and what training had."""
        found = {}
        for source, rows in counts.outside.most_common():
            tolerance = self._limits[source].tolerance
            if not tolerance or rows >= max(2, tolerance * counts.rows):
                values = span_text(self.schema.inputs[source], *counts.extremes[source])
                found[source] = f"{values}; {self.training_text(source)}"
        return found

    def shrunk(self, counts: FeedCounts) -> dict[int, str]:
        """The inputs whose values have all but stopped reaching a tenth of their usual size."""
        found = {}
        for source, rows in counts.positive.items():
            limit = Sizes(*self._sizes[:, source].tolist()).sizeable
            if rows >= _EXPECTED_LARGE_VALUES and limit > 0:
                edges, shares = self.bins[source].edges, self.bins[source].shares
                # Bin i + 1 starts at edge i. Those that may hold either kind count as not large.
                large = sum(shares[bisect_left(edges, limit) + 1 : len(edges) + 1])
                positive = sum(shares[bisect_right(edges, 0) : len(edges) + 1])
                expected = rows * large / positive if large else 0
                if expected >= max(_EXPECTED_LARGE_VALUES, 20 * counts.sizeable[source]):
                    below = span_text(self.schema.inputs[source], limit)
                    found[source] = f"nearly all are below {below}; {self.deciles_text(source)}"
        return found

    def empty(self, counts: FeedCounts) -> list[int]:
        """The inputs that are missing in every row, as training's gaps cannot explain."""
        return [
            source
            for source, rows in counts.missing.items()
            if rows == counts.rows >= _FEWEST_EMPTY_ROWS
            and source in self.bins
            and self.bins[source].shares[-1] ** rows < _EMPTY_BY_CHANCE
        ]

    def newly_missing(self, counts: FeedCounts) -> list[int]:
        """The other inputs with missing values, of which training had none."""
        empty, missing = set(self.empty(counts)), counts.missing.most_common()
        return [
            source for source, _ in missing if self._never_missing[source] and source not in empty
        ]

    def describe_cells(self, counts: FeedCounts) -> list[str]:
        """A sentence on unseen levels, and one on infinite values, if there were any."""
        unseen, infinite = (
            Counter({self.schema.inputs[source].name: rows for source, rows in by_input.items()})
            for by_input in (counts.unseen, counts.infinite)
        )
        return describe_faults(unseen, infinite)

    def describe(self, counts: FeedCounts, without: Container[int] = ()) -> list[str]:
        """A sentence for each kind of fault, but for those of the inputs in `without`."""
        kinds = {
            "Values are far outside the training range": {
                source: f" in {counted(counts.outside[source], 'row')} ({values})"
                for source, values in self.far_off(counts).items()
            },
            "Values are far smaller than in training, as if in another unit": {
                source: f" ({values})" for source, values in self.shrunk(counts).items()
            },
            f"Wholly empty, in all {counted(counts.rows, 'row')}": dict.fromkeys(
                self.empty(counts), ""
            ),
            "Missing for the first time": {
                source: f" in {counted(counts.missing[source], 'row')}"
                for source in self.newly_missing(counts)
            },
        }
        sentences = []
        for kind, details in kinds.items():
            parts = [
                quoted(self.schema.inputs[source].name) + detail
                for source, detail in details.items()
                if source not in without
            ]
            if parts:
                sentences.append(f"{kind}: {listed(parts, 8)}.")
        return sentences


def _count_by_column(flags: Flags) -> Counter[int]:
    # numpy counts a whole array many times as fast as it counts along an axis.
    is_long = len(flags) > _LONG
    rows = np.array(list(map(np.count_nonzero, flags.T))) if is_long else flags.sum(axis=0)
    columns = np.flatnonzero(rows)
    return Counter(dict(zip(columns.tolist(), rows[columns].tolist(), strict=True)))


def _count_by_input(by_input: dict[int, Flags], rows: Integers | slice) -> Counter[int]:
    return +Counter({at: int(np.count_nonzero(flags[rows])) for at, flags in by_input.items()})


def span_text(column: Input, *ends: float) -> str:
    """One value, or "a to b", in at most seven digits. An edge just below 0 stands for 0."""
    rounded = (float(f"{end:.7g}") if abs(end) > 1e-300 else 0.0 for end in ends)
    return " to ".join(dict.fromkeys(value_text(column, end) for end in rounded))
