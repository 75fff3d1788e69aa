"""Each score and input followed through the periods, as the page shows it."""

from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.monitoring.alarms import STATUSES, Status, worst
from bmaforest.monitoring.drift import Drift, movement
from bmaforest.monitoring.labels import bin_labels, range_labels, score_names
from bmaforest.monitoring.periods import Monitoring


@dataclass(frozen=True, eq=False)
class Track:
    """labels, shares: the baseline's bins. drifts: by period, None where it lacks the column.

    movement: how far it has moved since the first period. is_steady: as in `Monitoring`.
    """

    name: str
    is_used: bool
    labels: list[str]
    shares: Floats
    drifts: list[Drift | None]
    movement: float
    is_steady: bool = False

    @property
    def psi(self) -> Floats:
        return np.array([drift.psi if drift else np.nan for drift in self.drifts])

    @property
    def statuses(self) -> list[Status]:
        return [worst(f.status for f in drift.findings) if drift else "ok" for drift in self.drifts]

    @property
    def shown_period(self) -> int:
        """The position of the last period with an alarm, or else of the last with the column."""
        statuses = self.statuses
        return max((statuses[at] != "ok", at) for at, one in enumerate(self.drifts) if one)[1]

    def main_bins(self, most: int) -> list[int]:
        """Bins that ever held a row; of too many, those that have moved furthest."""
        seen = np.array([drift.shares for drift in self.drifts if drift])
        held = np.flatnonzero(self.shares + seen.sum(axis=0))
        moved = np.abs(seen - self.shares).max(axis=0)[held]
        return sorted(held[np.argsort(-moved, kind="stable")[:most]].tolist())


def score_tracks(monitoring: Monitoring) -> list[Track]:
    """The most alarming first."""
    names, tracks = score_names(monitoring.model.schema.target), []
    for name, bins in zip(names, monitoring.baseline.scores, strict=True):
        drifts: list[Drift | None] = [period.scores[name] for period in monitoring.periods]
        moved = movement(drifts, monitoring.settings.thresholds)
        labels, shares = range_labels(bins.edges), np.array(bins.shares)
        tracks.append(Track(name, True, labels, shares, drifts, moved))
    return sorted(tracks, key=_severity, reverse=True)


def input_tracks(monitoring: Monitoring) -> list[Track]:
    """The inputs that some period has: alarms that moved, then other movers, then the rest."""
    used, tracks = monitoring.watched.used, []
    for bins in monitoring.baseline.inputs:
        column = monitoring.watched.schema.inputs[bins.source]
        drifts = [period.inputs.get(column.name) for period in monitoring.periods]
        if any(drifts):
            labels, shares = bin_labels(column, bins.edges), np.array(bins.shares)
            name, is_used = column.name, bins.source in used
            moved, is_steady = monitoring.movements[name], name in monitoring.steady_inputs
            tracks.append(Track(name, is_used, labels, shares, drifts, moved, is_steady))
    return sorted(tracks, key=_severity, reverse=True)


def _severity(track: Track) -> tuple[bool, bool, int, float, float]:
    grade = max(map(STATUSES.index, track.statuses))
    is_news = grade > 0 and not track.is_steady
    return is_news, track.movement > 0, grade, track.movement, float(track.psi[track.shown_period])
