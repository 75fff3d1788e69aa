"""From counted tables to periods, each with its figures, its status and the reasons for it."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bmaforest import phrases
from bmaforest.errors import InputError
from bmaforest.evaluation.grades import GradeResults, grade_results
from bmaforest.model.baseline import Baseline
from bmaforest.model.contents import Contents
from bmaforest.monitoring.alarms import (
    FEED_CHECKS,
    RESULT_CHECKS,
    Finding,
    Status,
    worst,
    worst_first,
)
from bmaforest.monitoring.counting import Counted, TableRead, count_table
from bmaforest.monitoring.drift import UNUSED, Drift, input_drifts, movement, score_drifts
from bmaforest.monitoring.groups import rates_by_column
from bmaforest.monitoring.incumbent import Followed, follow_incumbent, incumbent_ahead
from bmaforest.monitoring.labels import share_text
from bmaforest.monitoring.outcomes import joined
from bmaforest.monitoring.performance import (
    Performance,
    judge_performance,
    measure_performance,
)
from bmaforest.monitoring.points import MeanPoints, mean_points, with_points
from bmaforest.monitoring.policy import ACTIONS, Decided, Moves, decided, grade_moves
from bmaforest.monitoring.tally import Tally
from bmaforest.monitoring.timeline import check_period_count, in_time_order
from bmaforest.monitoring.watched import Watched
from bmaforest.scoring.feed_checks import FeedCheck
from bmaforest.settings.monitoring import MonitoringSettings, Thresholds
from bmaforest.statistics.group_rates import FLAGGED, GroupRates
from bmaforest.tables.names import listed, quoted
from bmaforest.tables.table import Table
from bmaforest.tables.waterfall import Removal, added_up

_NAMED_PERIODS = 4
UNLIKE_FRESH_ROWS = (
    "The model was trained without rows that it scores as it does new ones, so its score's PSI "
    "and its accuracy are shown but not judged. Train it with test rows."
)


@dataclass(frozen=True, eq=False)
class Period:
    """weight: the sum of the rows' frequencies. outcome_share: how much of it has an outcome.
    scores, inputs: by name. absent: unused inputs that the period lacks.
    are_results_judged: whether enough outcomes are known; if not, none is shown.
    findings: the worst first.
    out_of_range: by name, the share of rows far outside training's. points: for a scorecard.
    flagged_share: for a model that makes decisions. fairness: by protected column.
    actions, rules: for a model with rules.
    """

    name: str
    rows: int
    weight: float
    scores: Mapping[str, Drift]
    inputs: Mapping[str, Drift]
    absent: tuple[str, ...]
    outcome_share: float
    performance: Performance
    are_results_judged: bool
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    out_of_range: Mapping[str, float]
    points: MeanPoints | None
    flagged_share: float | None
    fairness: Mapping[str, list[GroupRates]]
    incumbent: Followed | None
    grades: GradeResults | None
    actions: tuple[Decided, ...]
    rules: tuple[Decided, ...]

    @property
    def status(self) -> Status:
        return worst(finding.status for finding in self.findings)

    @property
    def key(self) -> str:
        """Short, and other than before once late outcomes have changed the status."""
        return hashlib.sha256(f"{self.name} {self.status}".encode()).hexdigest()[:8]

    @property
    def alarms(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status != "ok"]

    @property
    def score_psi(self) -> float:
        """Past two classes, the largest of any class's probability."""
        return max(drift.psi for drift in self.scores.values())


@dataclass(frozen=True, eq=False)
class Monitoring:
    """periods: in order of time. tables: what they were read from.

    excluded: the rows that the model's exclusions left out. moves: between grades.
    reported: the `key` of each period that earlier runs told of; None if there were no such runs.
    """

    model: Contents
    settings: MonitoringSettings
    periods: tuple[Period, ...]
    notes: tuple[str, ...]
    tables: tuple[TableRead, ...] = ()
    excluded: tuple[Removal, ...] = ()
    moves: tuple[Moves, ...] = ()
    reported: frozenset[str] | None = None

    @cached_property
    def watched(self) -> Watched:
        return Watched.of(self.model)

    @property
    def baseline(self) -> Baseline:
        return self.watched.baseline

    @property
    def matured(self) -> Period | None:
        """The latest period whose results are judged. Outcomes come late, so often not the last."""
        return next((p for p in reversed(self.periods) if p.are_results_judged), None)

    @cached_property
    def movements(self) -> dict[str, float]:
        """By name, how far each input has moved since the first period."""
        names = dict.fromkeys(name for period in self.periods for name in period.inputs)
        thresholds = self.settings.thresholds
        return {
            name: movement((period.inputs.get(name) for period in self.periods), thresholds)
            for name in names
        }

    @cached_property
    def steady_inputs(self) -> set[str]:
        """Those whose only alarm is a PSI, which they have had, unmoved, since the first period."""
        alarms = [
            {(alarm.subject, alarm.check) for alarm in period.alarms} for period in self.periods
        ]
        always = {name for name, check in set.intersection(*alarms) if check == "input"}
        faulty = {name for name, check in set.union(*alarms) if check != "input"}
        return {name for name in always - faulty if len(alarms) > 1 and not self.movements[name]}

    @property
    def new_periods(self) -> list[Period]:
        """Those before the latest that no earlier run has told of."""
        return [period for period in self.periods[:-1] if period.key not in (self.reported or ())]

    @cached_property
    def findings(self) -> list[Finding]:
        """Those that stand now: of the latest period, and on the latest judged results.

        So do the alarms of periods that have come in since the last run, which must not be missed.
        The worst come first, and among the inputs' PSIs those that moved most.
        """
        *earlier, latest = self.periods
        new = [] if self.reported is None else self.new_periods
        findings = [
            replace(finding, text=f"{period.name}: {finding.text}")
            for period in earlier
            for finding in period.findings
            if (period is self.matured and finding.check in RESULT_CHECKS)
            or (period in new and finding.status != "ok")
        ]
        return worst_first(sorted([*latest.findings, *findings], key=self._place))

    def _place(self, finding: Finding) -> tuple[bool, bool, float]:
        if finding.check != "input":
            return False, False, 0.0
        return True, finding.subject in self.steady_inputs, -self.movements[finding.subject]

    @property
    def alarms(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status != "ok"]

    @property
    def status(self) -> Status:
        return worst(alarm.status for alarm in self.alarms)

    @property
    def history(self) -> str:
        """A sentence on the alarms before the latest period, if there were any."""
        parts = [
            f"{status} in {_latest(names)}"
            for status in ("breach", "warning")
            if (names := [period.name for period in self.periods[:-1] if period.status == status])
        ]
        return f"Earlier: {'; '.join(parts)}." if parts else ""

    @property
    def headline(self) -> str:
        """How things stand now, and what came before."""
        if self.alarms:
            now = f"{self.status.capitalize()} as of {self.periods[-1].name}."
        else:
            now = f"{self.periods[-1].name} is ok." if self.history else "No alarm."
        return f"{now} {self.history}".rstrip()

    @property
    def failure(self) -> str | None:
        """Why the run must fail, if the settings ask for that."""
        if self.settings.fail_on_breach == "latest" and self.status == "breach":
            return f"Breach as of {self.periods[-1].name}. {self.alarms[0].text}"
        breached = [period for period in self.periods if period.status == "breach"]
        if self.settings.fail_on_breach == "any" and breached:
            names = listed([period.name for period in reversed(breached)], most=3)
            return f"Breach in {names}. {breached[-1].alarms[0].text}"
        return None


def _latest(names: list[str]) -> str:
    if len(names) > _NAMED_PERIODS:
        return f"{len(names):,} periods, the last in {names[-1]}"
    return phrases.listed(names)


def monitor(
    model: Contents, tables: Mapping[str, pd.DataFrame], settings: MonitoringSettings | None = None
) -> Monitoring:
    """Compare tables with the model's baseline. Each is a period, unless `settings.time` is set."""
    settings = settings or MonitoringSettings()
    counts = {
        str(name): count_table(model, str(name), [Table.of(frame)], settings)
        for name, frame in tables.items()
    }
    return compare(model, counts, settings)


def compare(
    model: Contents, tables: Mapping[str, Counted], settings: MonitoringSettings
) -> Monitoring:
    """Judge the periods of these tables. One period's rows may lie in several of them."""
    tallies: dict[str, Tally] = {}
    for table in tables.values():
        if not table.tallies:
            raise InputError(
                f"{table.read.place or table.read.name}: {_why_empty(model, table, settings)}"
            )
        for name, tally in table.tallies.items():
            tallies.setdefault(name, Tally()).add(tally)
    if not tallies:
        raise InputError("There is nothing to monitor. Give at least one table.")
    check_period_count(len(tallies), settings)
    watched = Watched.of(model)
    feed = FeedCheck(watched.schema, watched.baseline.inputs, range(len(watched.schema.inputs)))
    periods = tuple(
        _judge(model, watched, feed, name, tallies[name], settings.thresholds)
        for name in in_time_order({name: one.mean_day for name, one in tallies.items()}, settings)
    )
    notes = (*_model_notes(model, watched), *_table_notes(tables, settings))
    graded = {period.name: tallies[period.name].graded for period in periods}
    if model.grades and settings.id and not any(graded.values()):
        raise InputError(f"No table has {listed(settings.id)} (from --id). Check the name.")
    return Monitoring(
        model,
        settings,
        periods,
        notes,
        tables=tuple(one.read for one in tables.values()),
        excluded=added_up([removal for one in tables.values() for removal in one.excluded]),
        moves=grade_moves(len(model.grades.names), graded) if model.grades else (),
    )


def _why_empty(model: Contents, table: Counted, settings: MonitoringSettings) -> str:
    which = f" with a {quoted(settings.time)}" if table.undated else ""
    if model.schema.weight or model.schema.frequency:
        which += f" whose {'weight' if model.schema.weight else 'frequency'} is above 0"
    if names := [quoted(one.name) for one in table.excluded if one.rows]:
        which += f" that the model's exclusions leave ({', '.join(names)})"
    return f"The table has no rows{which}. Add rows, or leave it out."


def _judge(
    model: Contents,
    watched: Watched,
    feed: FeedCheck,
    name: str,
    tally: Tally,
    thresholds: Thresholds,
) -> Period:
    schema, baseline = watched.schema, watched.baseline
    scores = score_drifts(schema, baseline, tally, thresholds)
    inputs = input_drifts(schema, baseline, watched.used, feed, tally, thresholds)
    known = joined(tally.outcomes)
    weights = known.weights(sampled=tally.is_sampled)
    outcome_share = round(float(weights.size.sum()) / tally.weight, 12)
    absent = tuple(
        schema.inputs[bins.source].name
        for bins in baseline.inputs
        if bins.source not in tally.inputs and bins.source not in tally.unreadable
    )

    findings: list[Finding] = []
    notes: list[str] = []
    performance = Performance((None,) * len(baseline.scores))
    # The first outcomes to arrive tend to be the bad ones, and declined applicants never get any.
    if is_judged := 0 < outcome_share >= thresholds.outcome_share * (1 - baseline.rejects_share):
        performance = measure_performance(schema.target, baseline, known, weights)
        findings += judge_performance(schema.target, baseline, performance, thresholds)
    followed = None
    if model.incumbent and baseline.incumbent:
        followed = follow_incumbent(
            model.incumbent, baseline.incumbent, tally, known if is_judged else None
        )
        notes += incumbent_ahead(model.incumbent, followed) if followed else []
    if 0 < outcome_share < 1:
        notes.append(
            f"Outcomes are known for {share_text(outcome_share)} of rows"
            + (", and results describe those." if is_judged else ": too few to be judged yet.")
        )
    for drifts in (scores, inputs):
        for drift in sorted(drifts.values(), key=lambda drift: -drift.psi):
            findings += drift.findings
    for source, fault in tally.unreadable.items():
        column = schema.inputs[source].name
        text = f"{column} cannot be read. {UNUSED} {fault}"
        findings.append(Finding("warning", "unreadable", column, text))
    named = {one.subject for one in findings if one.check in FEED_CHECKS}
    notes += feed.describe(
        tally.feed, {at for at in tally.inputs if schema.inputs[at].name in named}
    )
    if absent:
        notes.append(f"Absent, and not needed by the model: {listed(absent)}.")
    grades = _grades(model, tally, with_outcomes=is_judged)
    points = mean_points(model.card, tally.attributes) if model.card else None
    return Period(
        name=name,
        rows=tally.rows,
        weight=tally.weight,
        scores=scores,
        inputs=inputs,
        absent=absent,
        outcome_share=outcome_share,
        performance=performance,
        are_results_judged=is_judged,
        findings=tuple(worst_first(with_points(model, points, one) for one in findings)),
        notes=tuple(notes),
        out_of_range={
            schema.inputs[source].name: tally.feed.outside[source] / tally.rows
            for source in feed.far_off(tally.feed)
        },
        points=points,
        flagged_share=tally.decisions[FLAGGED] / tally.weight if model.decisions else None,
        fairness=rates_by_column(model, tally.groups, with_outcomes=is_judged),
        incumbent=followed,
        grades=grades,
        actions=decided(
            ACTIONS if model.rules else (), tally.actions, tally.weight, with_outcomes=is_judged
        ),
        rules=decided(
            [rule.name for rule in model.rules], tally.rules, tally.weight, with_outcomes=is_judged
        ),
    )


def _grades(model: Contents, tally: Tally, *, with_outcomes: bool) -> GradeResults | None:
    if model.grades is None or (sums := tally.grades) is None:
        return None
    if not with_outcomes:
        # The last of the three outcomes is the unknown one.
        sums = np.pad(sums.sum(axis=1, keepdims=True), ((0, 0), (2, 0), (0, 0)))
    return grade_results(model.grades.names, sums)


def _model_notes(model: Contents, watched: Watched) -> Iterable[str]:
    baseline, inputs = watched.baseline, len(watched.schema.inputs)
    if not baseline.like_fresh_rows:
        yield UNLIKE_FRESH_ROWS
    elif baseline.scatters:
        yield (
            "The score's PSI is shown but not judged, since out-of-bag scores spread more widely "
            "than this model's own. To have it judged, train with at least 100 test rows."
        )
    if model.forest.link.prior_factors:
        yield (
            "The baseline is weighted to the model's prior, so it describes the population. "
            "Monitor all rows, not an oversampled extract."
        )
    if baseline.rejects_share:
        yield (
            f"The baseline describes all applicants, of whom {baseline.rejects_share:.1%} were "
            "declined. Monitor all applicants, not only the accepted ones."
        )
    if len(baseline.inputs) < inputs:
        yield (
            f"Of {inputs:,} inputs, the baseline covers the "
            f"{phrases.counted(len(baseline.inputs), 'input')} that the model uses most."
        )


def _table_notes(tables: Mapping[str, Counted], settings: MonitoringSettings) -> Iterable[str]:
    """Each note once, with the tables that it holds for."""
    names: dict[str, list[str]] = {}
    for name, table in tables.items():
        undated = (
            f"Left out {phrases.counted(table.undated, 'row')} with no {quoted(settings.time)}."
        )
        excluded = (one.sentence for one in table.excluded if one.rows)
        for note in (*table.notes, *excluded, *([undated] if table.undated else [])):
            names.setdefault(note, []).append(name)
    for note, concerned in names.items():
        yield note if len(concerned) == len(tables) else f"{listed(concerned, 3)}: {note}"
