"""Judging the signs of a broken feed in one period."""

from collections.abc import Iterator

import numpy as np

from bmaforest.model.baseline import COMMON_SHARE, Baseline, InputBins
from bmaforest.monitoring.alarms import NOISE_LEVEL, Check, Finding, grade
from bmaforest.monitoring.labels import share_text
from bmaforest.monitoring.tally import Tally
from bmaforest.phrases import counted
from bmaforest.scoring.feed_checks import FeedCheck, FeedCounts, span_text
from bmaforest.settings.monitoring import Thresholds
from bmaforest.statistics.single_precision import RELATIVE_SLACK
from bmaforest.statistics.two_samples import all_in_second, share_rise
from bmaforest.tables.schema import Input


class FeedJudge:
    def __init__(
        self, check: FeedCheck, baseline: Baseline, tally: Tally, thresholds: Thresholds
    ) -> None:
        self._tally, self._baseline_rows = tally, baseline.rows
        self._thresholds, self._tests = thresholds, len(baseline.inputs)
        self._far_off, self._shrunk = check.far_off(tally.feed), check.shrunk(tally.feed)
        self._empty, self._newly_missing = check.empty(tally.feed), check.newly_missing(tally.feed)

    def findings(self, column: Input, bins: InputBins) -> Iterator[Finding]:
        name, source, feed = column.name, bins.source, self._tally.feed
        if source in self._empty:
            text = (
                f"{name} is empty in all {counted(feed.rows, 'row')}; "
                f"in training it was missing in {share_text(bins.shares[-1])}."
            )
            yield Finding("breach", "missing", name, text)
        if source in self._newly_missing:
            rows = feed.missing[source]
            text = f"{name} is missing for the first time, in {_share(feed, rows)}."
            yield from self._graded(rows, self._never_before(rows), "missing", name, text)
        if source in self._far_off:
            rows = feed.outside[source]
            text = (
                f"{name} is far outside its training range in {_share(feed, rows)}: "
                f"{self._far_off[source]}."
            )
            usual = bins.limits.tolerance if bins.limits else 0
            chance = self._rise(usual, rows / feed.rows) if usual else self._never_before(rows)
            yield from self._graded(rows, chance, "range", name, text)
        if source in self._shrunk:
            text = f"{name} may be in another unit: {self._shrunk[source]}."
            yield Finding("warning", "range", name, text)
        yield from self._repeated(column, bins)

    def _graded(
        self, rows: int, chance: float, check: Check, name: str, text: str
    ) -> Iterator[Finding]:
        share, thresholds = rows / self._tally.rows, self._thresholds
        if found := grade(
            share, thresholds.of("feed"), chance, thresholds.significance, self._tests
        ):
            yield Finding(found, check, name, text)

    def _never_before(self, rows: int) -> float:
        return all_in_second(rows, self._baseline_rows, self._tally.rows)

    def _repeated(self, column: Input, bins: InputBins) -> Iterator[Finding]:
        """A default that was filled in may lie well inside the range."""
        if not (limits := bins.limits) or bins.common is None:
            return
        for value, rows in self._tally.common[bins.source].most_common():
            share = rows / self._tally.rows
            if share < max(self._thresholds.feed_breach, 2 * COMMON_SHARE):
                return
            chance = self._rise(COMMON_SHARE, share) * self._tests
            was_common = np.isclose(value, bins.common, RELATIVE_SLACK, 0).any()
            is_new = not was_common and limits.holds(value)
            if is_new and chance <= min(self._thresholds.significance, NOISE_LEVEL):
                text = (
                    f"{column.name} is exactly {span_text(column, value)} in "
                    f"{_share(self._tally.feed, rows)}; in training under {COMMON_SHARE:.0%} were."
                )
                yield Finding("warning", "repeated", column.name, text)
                return

    def _rise(self, before: float, now: float) -> float:
        return share_rise(before, now, (self._baseline_rows, self._tally.rows))


def _share(feed: FeedCounts, rows: int) -> str:
    return f"{share_text(rows / feed.rows)} of rows"
