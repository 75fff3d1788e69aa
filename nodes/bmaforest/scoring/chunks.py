"""From a chunk of rows to its scores and its counts: the one way that every caller scores."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from bmaforest.errors import InputError, did_you_mean
from bmaforest.model.contents import Contents
from bmaforest.scoring.broken_feeds import Breakage, broken_inputs, refusal
from bmaforest.scoring.feed_checks import FeedCheck, FeedCounts, FeedFaults
from bmaforest.scoring.program import Program
from bmaforest.scoring.score_table import score_table
from bmaforest.scoring.stages import program_of
from bmaforest.tables.encoder import Encoded, Encoder
from bmaforest.tables.names import Names, listed, quoted
from bmaforest.tables.schema import Derived
from bmaforest.tables.table import Table

# The encoded matrix has a column for every input of the model, used or not.
_MOST_ENCODED_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class ScoredChunk:
    table: Table
    encoded: Encoded
    feed: FeedFaults
    scores: pd.DataFrame
    count_raw: Callable[[Table], FeedCounts | None]

    @cached_property
    def counts(self) -> FeedCounts:
        """Those of many chunks add up to those of the whole table."""
        return replace(self.feed.counts(), raw=self.count_raw(self.table))


class Scorer:
    """A model made ready to score. A row's scores do not depend on the chunk that it is in."""

    def __init__(self, model: Contents) -> None:
        self.model = model
        self.encoder, self.check = Encoder(model.schema, model.inputs_needed), FeedCheck.of(model)
        self._programs: dict[str, Program] = {}

    def program(self, reasons: int = 0) -> Program:
        """Built once, so that scoring row by row stays quick."""
        if repr(reasons) not in self._programs:
            self._programs[repr(reasons)] = program_of(self.model, reasons)
        return self._programs[repr(reasons)]

    def __call__(self, table: Table, reasons: int = 0) -> ScoredChunk:
        feed = self.check(encoded := self.encoder(table))
        scores = score_table(self.program(reasons), table, encoded, feed)
        return ScoredChunk(table, encoded, feed, scores, self._count_raw)

    def pieces(self, table: Table) -> Iterator[Table]:
        """At least one, and each short enough to encode in little memory."""
        step = max(1, _MOST_ENCODED_CELLS // len(self.model.schema.features))
        for start in range(0, max(1, len(table)), step):
            yield table.with_frame(table.frame.iloc[start : start + step])

    def warnings(self, counts: FeedCounts) -> list[str]:
        """A sentence for each kind of fault."""
        return [*self.check.describe_cells(counts), *self.check.describe(counts)]

    def refuse_broken(self, counts: FeedCounts, accept: Collection[str], how: str) -> None:
        """`how` is the caller's way of accepting a column, with {} for its name."""
        schema, accepted = self.model.schema, self.accepted(accept)
        raw: dict[str, Breakage] = {}
        if self._raw is not None and counts.raw is not None:
            found = broken_inputs(check := self._raw[1], counts.raw)
            raw = {check.schema.inputs[at].name: breakage for at, breakage in found.items()}
        inputs = {
            schema.inputs[at].name: it for at, it in broken_inputs(self.check, counts).items()
        }
        broken = {}
        for name, breakage in (raw | inputs).items():
            feeding = [it for it in schema.derived.feeding([name]) if it != name]
            # A derived column is the lesser news, if one that feeds it is at fault.
            if not ({name, *feeding} & accepted or set(feeding) & {*raw, *inputs}):
                source = f"(from {listed(feeding)}) " if feeding else ""
                broken[name] = breakage._replace(words=source + breakage.words)
        if broken:
            raise refusal(broken, how)

    def accepted(self, accept: Collection[str]) -> set[str]:
        """A misspelt name is refused, also while the feed is sound."""
        if not accept:
            return set()
        inputs = (column.name for column in self.model.schema.inputs)
        names, found = Names(dict.fromkeys([*inputs, *self.model.columns_needed])), set()
        for name in accept:
            if (position := names.find(name)) is None:
                hint = did_you_mean(name, names.names)
                raise InputError(
                    f"Cannot accept {quoted(name)}: the model has no such input.{hint}"
                )
            found.add(names.names[position])
        return found

    @cached_property
    def _raw(self) -> tuple[Encoder, FeedCheck] | None:
        """For the columns that only feed a derived column, a rule or a profit."""
        model, schema = self.model, self.model.schema
        if model.baseline is None:
            return None
        known = [(schema.inputs[bins.source], bins) for bins in model.baseline.inputs]
        known += [(raw.column, raw.bins) for raw in model.baseline.raw_columns]
        names = set(model.columns_needed) - {schema.inputs[at].name for at in self.check.sources}
        if not (watched := [(column, bins) for column, bins in known if column.name in names]):
            return None
        own = replace(schema, inputs=tuple(column for column, _ in watched), derived=Derived())
        all_bins = (replace(bins, source=at) for at, (_, bins) in enumerate(watched))
        return Encoder(own), FeedCheck(own, all_bins, range(len(watched)))

    def _count_raw(self, table: Table) -> FeedCounts | None:
        return None if self._raw is None else self._raw[1](self._raw[0](table)).counts()
