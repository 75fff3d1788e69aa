"""What moved, and when: each input, score or result that raised an alarm, over all the periods."""

from dataclasses import dataclass
from itertools import groupby

from bmaforest.monitoring.alarms import INPUT_CHECKS, STATUSES, Finding, Status, worst
from bmaforest.monitoring.drift import UNUSED, describe_bin
from bmaforest.monitoring.labels import points_text
from bmaforest.monitoring.periods import Monitoring
from bmaforest.monitoring.points import points_behind
from bmaforest.monitoring.tracks import Track
from bmaforest.phrases import listed

_MOST_SPELLS = 4
_RESULT_NAMES = {"auc": "AUC", "rmse": "RMSE", "calibration": "Calibration of {}"}


@dataclass(frozen=True)
class Change:
    """statuses: by period. when: the same in words. text: from the last period with an alarm.

    is_steady: an input that is as unlike training in the first period as in all the others.
    """

    name: str
    statuses: tuple[Status, ...]
    when: str
    text: str
    is_steady: bool
    stands_now: bool

    @property
    def status(self) -> Status:
        return worst(self.statuses)


def find_changes(
    monitoring: Monitoring, scores: list[Track], inputs: list[Track], names: list[str]
) -> list[Change]:
    """Those that stand now come first, and the steady last. `names` are the periods'."""
    alarms: dict[tuple[str, str], dict[int, list[Finding]]] = {}
    for at, period in enumerate(monitoring.periods):
        for alarm in period.alarms:
            alarms.setdefault(_topic(alarm), {}).setdefault(at, []).append(alarm)
    standing = set(map(_topic, monitoring.alarms))
    tracks = {("input", track.name): track for track in inputs}
    tracks |= {("score", track.name): track for track in scores}
    changes = []
    for kind, subject in [key for key in {**tracks, **alarms} if key in alarms]:
        by_period, track = alarms[kind, subject], tracks.get((kind, subject))
        statuses = tuple(
            worst(alarm.status for alarm in by_period.get(at, ())) for at in range(len(names))
        )
        last = max(by_period)
        text = " ".join(_text(alarm, track, last, monitoring, names) for alarm in by_period[last])
        name = {**_RESULT_NAMES, "score": "Score {}", "input": "{}"}[kind].format(subject)
        is_steady = kind == "input" and subject in monitoring.steady_inputs
        stands_now = (kind, subject) in standing
        changes.append(Change(name, statuses, _when(statuses, names), text, is_steady, stands_now))
    return sorted(
        changes, key=lambda one: (one.is_steady, not one.stands_now, -STATUSES.index(one.status))
    )


def _topic(alarm: Finding) -> tuple[str, str]:
    return "input" if alarm.check in INPUT_CHECKS else alarm.check, alarm.subject


def _text(
    alarm: Finding, track: Track | None, last: int, monitoring: Monitoring, names: list[str]
) -> str:
    """A drift is told from the first period on: what never changes would hide what does."""
    if track is None or alarm.check not in ("input", "score") or not track.movement:
        return alarm.text
    first = next(at for at, drift in enumerate(track.drifts) if drift)
    before, now = track.drifts[first], track.drifts[last]
    if before is None or now is None or now.psi <= before.psi:
        return alarm.text
    moved = describe_bin(track.labels, before.sample, now.sample)
    earlier = points_behind(monitoring.model, monitoring.periods[first].points, alarm)
    if alarm.points is not None and earlier is not None:
        cause = (
            "The mean score moved"
            if alarm.check == "score"
            else f"{track.name} moved the mean score"
        )
        moved += f". {cause} by {points_text(alarm.points - earlier)}"
    return (
        f"PSI rose from {before.psi:.3f} in {names[first]} to {now.psi:.3f} in {names[last]}. "
        f"Between the two, {moved}.{'' if track.is_used else f' {UNUSED}'}"
    )


def _when(statuses: tuple[Status, ...], names: list[str]) -> str:
    """Such as "warning in Q2, and breach from Q3 to Q4". Of many spells, the latest are named."""
    if len(set(statuses)) == 1 < len(statuses):
        return f"{statuses[0]} in every period"
    spells = []
    for status, pairs in groupby(zip(statuses, names, strict=True), key=lambda pair: pair[0]):
        first, *others = (name for _, name in pairs)
        if status != "ok":
            spells.append(
                f"{status} from {first} to {others[-1]}" if others else f"{status} in {first}"
            )
    if len(spells) > _MOST_SPELLS:
        spells = [f"{len(spells) - _MOST_SPELLS + 1} earlier spells", *spells[1 - _MOST_SPELLS :]]
    return listed(spells)
