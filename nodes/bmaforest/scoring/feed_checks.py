"""Signs of a broken feed: values far outside the training range, and inputs that go missing."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.model.baseline import InputBins, Limits
from bmaforest.model.contents import Contents
from bmaforest.model.rules import value_text
from bmaforest.phrases import counted, listed
from bmaforest.tables.encoder import Encoded
from bmaforest.tables.names import quoted
from bmaforest.tables.schema import Input

# An input is called empty from this many rows, if chance would empty it less often than this.
_FEWEST_EMPTY_ROWS, _EMPTY_BY_CHANCE = 10, 1e-6
# A smaller unit leaves values inside a range that starts at 0. It shows in that hardly any exceed
# a tenth of the top decile, when at least this many should.
_EXPECTED_LARGE_VALUES = 20


def limits_in_use(model: Contents) -> dict[int, Limits]:
    """What sets the letters of `_WARN_`, by position in `schema.inputs`."""
    used = set(model.inputs_needed.tolist())
    inputs = model.baseline.inputs if model.baseline else ()
    known = {bins.source: bins.limits for bins in inputs if bins.limits and bins.source in used}
    return {source: limits for source, limits in known.items() if not limits.tolerance}


@dataclass(eq=False)
class FeedCounts:
    """Rows, by position in `schema.inputs`. A feed breaks row by row, so weights do not count.

    extremes: the least and the greatest of the values that `outside` counts.
    positive, large: the rows above 0, and those above a tenth of training's top decile.
    """

    rows: int = 0
    outside: Counter[int] = field(default_factory=Counter)
    missing: Counter[int] = field(default_factory=Counter)
    positive: Counter[int] = field(default_factory=Counter)
    large: Counter[int] = field(default_factory=Counter)
    extremes: dict[int, tuple[float, float]] = field(default_factory=dict)

    def add(self, other: "FeedCounts") -> None:
        self.rows += other.rows
        self.outside.update(other.outside)
        self.missing.update(other.missing)
        self.positive.update(other.positive)
        self.large.update(other.large)
        for source, ends in other.extremes.items():
            both = (*ends, *self.extremes.get(source, ()))
            self.extremes[source] = min(both), max(both)


@dataclass(frozen=True, eq=False)
class FeedFaults:
    """outside, missing: (rows, inputs). The last two flag the rows whose `_WARN_` gets a letter.

    large_from: by input, NaN where its scale is not known.
    """

    x: Floats
    large_from: Floats
    outside: Flags
    missing: Flags
    out_of_range: Flags
    newly_missing: Flags

    def counts(self, rows: Integers | slice = slice(None)) -> FeedCounts:
        x, outside = self.x[rows], self.outside[rows]
        counts = FeedCounts(
            rows=len(x),
            outside=_count_by_column(outside),
            missing=_count_by_column(self.missing[rows]),
            positive=_count_by_column(x > 0),
            large=_count_by_column(x > self.large_from),
        )
        for source in counts.outside:
            values = x[outside[:, source], source]
            counts.extremes[source] = float(values.min()), float(values.max())
        return counts


class FeedCheck:
    """Holds encoded rows against what training saw of some inputs. Default: those in use."""

    def __init__(self, model: Contents, sources: Iterable[int] | None = None) -> None:
        self._schema = schema = model.schema
        wanted = set(model.inputs_needed.tolist() if sources is None else sources)
        inputs = model.baseline.inputs if model.baseline else ()
        self._bins = {bins.source: bins for bins in inputs if bins.source in wanted}
        self._limits = {at: bins.limits or Limits(False) for at, bins in self._bins.items()}
        self._positions = {column.name: at for at, column in enumerate(schema.inputs)}
        self._low, self._high, self._large_from = np.full((3, len(schema.inputs)), np.nan)
        self._watched, self._never_missing = np.zeros((2, len(schema.inputs)), dtype=np.bool_)
        self._marks_rows = not any(limits.tolerance for limits in self._limits.values())
        for source, bins in self._bins.items():
            limits = self._limits[source]
            self._low[source], self._high[source] = np.array([limits.low, limits.high], float)
            self._watched[source], self._never_missing[source] = True, limits.never_missing
            if bins.has_scale(schema.inputs[source]) and bins.edges[-1] > 0:
                self._large_from[source] = bins.edges[-1] / 10

    def __call__(self, encoded: Encoded) -> FeedFaults:
        inputs = len(self._schema.inputs)
        x = encoded.x[:, :inputs]
        outside, missing = (x < self._low) | (x > self._high), np.isnan(x) & self._watched
        for position, feature in self._schema.indicators.items():
            is_code = encoded.x[:, position] == 1
            outside[is_code, feature.source] = missing[is_code, feature.source] = False
        for by_input in (encoded.unseen_by_input, encoded.infinite_by_input):
            for name, rows in by_input.items():
                missing[rows, self._positions[name]] = False
        out_of_range, newly_missing = (
            np.asarray(flags.any(axis=1)) & self._marks_rows
            for flags in (outside, missing & self._never_missing)
        )
        return FeedFaults(x, self._large_from, outside, missing, out_of_range, newly_missing)

    def far_off(self, counts: FeedCounts) -> dict[int, str]:
        """The inputs with values to name, each with those values and what training had."""
        found = {}
        for source, rows in counts.outside.most_common():
            column, bins = self._schema.inputs[source], self._bins[source]
            values = span_text(column, *counts.extremes[source])
            if training := self._limits[source].training:
                found[source] = f"{values}; training had {span_text(column, *training)}"
            elif rows >= self._limits[source].tolerance * counts.rows and rows > 1:
                found[source] = f"{values}; {_deciles_text(column, bins)}"
        return found

    def shrunk(self, counts: FeedCounts) -> dict[int, str]:
        """The inputs whose values have all but stopped reaching a tenth of their usual size."""
        found = {}
        for source, rows in counts.positive.items():
            if rows >= _EXPECTED_LARGE_VALUES and (limit := float(self._large_from[source])) > 0:
                edges, shares = self._bins[source].edges, self._bins[source].shares
                # Bin i + 1 starts at edge i. Those that may hold either kind count as not large.
                large = sum(shares[bisect_left(edges, limit) + 1 : len(edges) + 1])
                positive = sum(shares[bisect_right(edges, 0) : len(edges) + 1])
                expected = rows * large / positive if large else 0
                if expected >= max(_EXPECTED_LARGE_VALUES, 20 * counts.large[source]):
                    column = self._schema.inputs[source]
                    deciles = _deciles_text(column, self._bins[source])
                    found[source] = f"nearly all are below {span_text(column, limit)}; {deciles}"
        return found

    def empty(self, counts: FeedCounts) -> list[int]:
        """The inputs that are missing in every row, as training's gaps cannot explain."""
        return [
            source
            for source, rows in counts.missing.items()
            if rows == counts.rows >= _FEWEST_EMPTY_ROWS
            and self._bins[source].shares[-1] ** rows < _EMPTY_BY_CHANCE
        ]

    def newly_missing(self, counts: FeedCounts) -> list[int]:
        """The other inputs with missing values, of which training had none."""
        empty = set(self.empty(counts))
        return [
            source
            for source, _ in counts.missing.most_common()
            if self._never_missing[source] and source not in empty
        ]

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
                quoted(self._schema.inputs[source].name) + detail
                for source, detail in details.items()
                if source not in without
            ]
            if parts:
                sentences.append(f"{kind}: {listed(parts, 8)}.")
        return sentences


def _count_by_column(flags: Flags) -> Counter[int]:
    rows = np.count_nonzero(flags, axis=0)
    columns = np.flatnonzero(rows)
    return Counter(dict(zip(columns.tolist(), rows[columns].tolist(), strict=True)))


def _deciles_text(column: Input, bins: InputBins) -> str:
    return f"training's deciles ran from {span_text(column, bins.edges[0], bins.edges[-1])}"


def span_text(column: Input, *ends: float) -> str:
    """One value, or "a to b", in at most seven digits. An edge just below 0 stands for 0."""
    rounded = (float(f"{end:.7g}") if abs(end) > 1e-300 else 0.0 for end in ends)
    return " to ".join(dict.fromkeys(value_text(column, end) for end in rounded))
