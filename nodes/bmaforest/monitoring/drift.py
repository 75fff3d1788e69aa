"""Judging a period's scores and inputs against the baseline's bins."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.model.baseline import Baseline, InputBins
from bmaforest.monitoring.alarms import NOISE_LEVEL, Finding, grade
from bmaforest.monitoring.feed_alarms import FeedJudge
from bmaforest.monitoring.labels import (
    MISSING,
    OTHER_LEVELS,
    bin_labels,
    range_labels,
    score_names,
    share_text,
)
from bmaforest.monitoring.tally import Tally
from bmaforest.scoring.feed_checks import FeedCheck
from bmaforest.settings.monitoring import Thresholds
from bmaforest.statistics.stability import Sample, p_value, psi_by_bin
from bmaforest.statistics.two_samples import share_rise
from bmaforest.tables.names import listed, quoted
from bmaforest.tables.schema import Input, Schema

NAMED_LEVELS = 10
UNUSED = "The model does not use it."


@dataclass(frozen=True, eq=False)
class Drift:
    """One score or input in one period. `unseen_levels` holds the commonest, with their shares."""

    sample: Sample
    psi: float
    findings: tuple[Finding, ...]
    unseen_share: float = 0.0
    unseen_levels: tuple[tuple[str, float], ...] = ()

    @property
    def shares(self) -> Floats:
        return self.sample.shares


def score_drifts(
    schema: Schema, baseline: Baseline, tally: Tally, thresholds: Thresholds
) -> dict[str, Drift]:
    """By the score's name."""
    drifts, names = {}, score_names(schema.target)
    for at, (name, bins) in enumerate(zip(names, baseline.scores, strict=True)):
        before = Sample(np.array(bins.shares), baseline.score_rows)
        now = _sample(tally.scores[at], tally)
        psi, chance = float(psi_by_bin(before, now).sum()), p_value(before, now)
        findings = []
        found = grade(psi, thresholds.of("psi"), chance, thresholds.significance, len(names))
        if found and baseline.like_fresh_rows and not baseline.scatters:
            moved = describe_bin(range_labels(bins.edges), before, now)
            text = f"The score {name} has PSI {psi:.3f}: {moved}."
            findings.append(Finding(found, "score", name, text))
        drifts[name] = Drift(now, psi, tuple(findings))
    return drifts


def input_drifts(
    schema: Schema,
    baseline: Baseline,
    used: frozenset[int],
    feed: FeedCheck,
    tally: Tally,
    thresholds: Thresholds,
) -> dict[str, Drift]:
    """By the input's name, for those that the period has. `used` are those that the model reads."""
    drifts, judge = {}, FeedJudge(feed, baseline, tally, thresholds)
    for bins in baseline.inputs:
        if bins.source in tally.inputs and bins.source not in tally.unreadable:
            column = schema.inputs[bins.source]
            drift = _input_drift(column, bins, baseline, tally, thresholds)
            findings = [*judge.findings(column, bins), *drift.findings]
            if bins.source not in used:
                findings = list(map(_as_unused, findings))
            drifts[column.name] = replace(drift, findings=tuple(findings))
    return drifts


def movement(drifts: Iterable[Drift | None], thresholds: Thresholds) -> float:
    """The largest PSI of a later period against the first, of those that chance cannot explain.

    It is 0 below half of the warning threshold.
    """
    first, *later = (drift.sample for drift in drifts if drift)
    by_period = ((float(psi_by_bin(first, sample).sum()), sample) for sample in later)
    return max(
        (
            psi
            for psi, sample in by_period
            if psi >= thresholds.psi_warning / 2
            and p_value(first, sample) * len(later) <= min(thresholds.significance, NOISE_LEVEL)
        ),
        default=0.0,
    )


def describe_bin(labels: list[str], before: Sample, now: Sample) -> str:
    """What became of the bin that adds most to the PSI."""
    at = int(psi_by_bin(before, now).argmax())
    what = {MISSING: "missing values", OTHER_LEVELS: "rare or unseen levels"}.get(
        labels[at], f"the bin {quoted(labels[at])}"
    )
    shares = share_text(before.shares[at]), share_text(now.shares[at])
    return f"{what} went from {shares[0]} to {shares[1]} of rows"


def _input_drift(
    column: Input, bins: InputBins, baseline: Baseline, tally: Tally, thresholds: Thresholds
) -> Drift:
    counts, unseen = tally.inputs[bins.source], tally.unseen.get(bins.source, Counter())
    before, now = Sample(np.array(bins.shares), baseline.rows), _sample(counts, tally)
    significance, tests = thresholds.significance, len(baseline.inputs)
    psi = float(psi_by_bin(before, now).sum())
    chance = p_value(before, now, merged_bins=len(column.pooled) + len(unseen))
    findings = []
    if found := grade(psi, thresholds.of("psi"), chance, significance, tests):
        moved = describe_bin(bin_labels(column, bins.edges), before, now)
        text = f"{column.name} has PSI {psi:.3f}: {moved}."
        findings.append(Finding(found, "input", column.name, text))

    total = float(counts.sum())
    unseen_share = min(unseen.total() / total, 1.0)
    # What a single row holds may be a stray name or address, and the summary is stored.
    shared = [
        (level, count / total)
        for level, count in unseen.most_common()
        if tally.unseen_rows[bins.source][level] > 1
    ]
    chance = share_rise(_expected_unseen(column, before), unseen_share, (before.rows, now.rows))
    if found := grade(unseen_share, thresholds.of("unseen"), chance, significance, tests):
        named = listed([level for level, _ in shared], most=3) or "each in a single row"
        text = (
            f"{column.name} has a level unseen in training in {share_text(unseen_share)} of rows: "
            f"{named}."
        )
        findings.append(Finding(found, "unseen", column.name, text))
    return Drift(now, psi, tuple(findings), unseen_share, tuple(shared[:NAMED_LEVELS]))


def _expected_unseen(column: Input, before: Sample) -> float:
    """Fresh rows bring new levels as often as training saw a level only once (Good and Turing).

    The schema does not say how rare each pooled level was, so each is taken to be that rare.
    Levels that the model does not list were unseen in training too.
    """
    own = before.shares[: len(column.levels)] * before.rows
    seen_once = np.count_nonzero((own > 0) & (own < 1.5)) + len(column.pooled)
    return min(float(seen_once) / before.rows + column.unlisted_share, 1.0)


def _sample(counts: Floats, tally: Tally) -> Sample:
    total = float(counts.sum())
    return Sample(counts / total, tally.totals.rows * total / tally.weight)


def _as_unused(finding: Finding) -> Finding:
    """The population has changed, but this input cannot have changed a score."""
    found = "warning" if finding.grade == "breach" else finding.grade
    return replace(finding, grade=found, text=f"{finding.text} {UNUSED}")
