"""From a chunk of rows to its scores and its counts: the one way that every caller scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from bmaforest.model.contents import Contents
from bmaforest.scoring.feed_checks import FeedCheck, FeedCounts, FeedFaults
from bmaforest.scoring.program import Program
from bmaforest.scoring.score_table import score_table
from bmaforest.scoring.stages import program_of
from bmaforest.tables.encoder import Encoded, Encoder
from bmaforest.tables.table import Table

# The encoded matrix has a column for every input of the model, used or not.
_MOST_ENCODED_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class ScoredChunk:
    table: Table
    encoded: Encoded
    feed: FeedFaults
    scores: pd.DataFrame

    @cached_property
    def counts(self) -> FeedCounts:
        """Those of many chunks add up to those of the whole table."""
        return self.feed.counts()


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
        return ScoredChunk(table, encoded, feed, scores)

    def pieces(self, table: Table) -> Iterator[Table]:
        """At least one, and each short enough to encode in little memory."""
        step = max(1, _MOST_ENCODED_CELLS // len(self.model.schema.features))
        for start in range(0, max(1, len(table)), step):
            yield table.with_frame(table.frame.iloc[start : start + step])

    def warnings(self, counts: FeedCounts) -> list[str]:
        """A sentence for each kind of fault."""
        return [*self.check.describe_cells(counts), *self.check.describe(counts)]
