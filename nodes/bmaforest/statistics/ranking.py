"""How well a score puts events first. Everything here reads the weight at each score."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bmaforest.arrays import Flags, Floats

DECILES = np.linspace(0.1, 1.0, 10)


@dataclass(frozen=True, eq=False)
class Ranking:
    """events, others: (scores, samples), their weight at each score from the highest down.

    Each result has one value per sample, NaN for a sample that lacks either outcome.
    """

    events: Floats
    others: Floats

    @classmethod
    def of(cls, is_event: Flags, score: Floats, weight: Floats) -> "Ranking":
        order = np.argsort(-score)
        ordered, of_events, weight = score[order], (weight * is_event)[order], weight[order]
        starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
        tallies = np.add.reduceat(np.array([of_events, weight - of_events], float), starts, axis=1)
        return cls(*tallies[:, :, np.newaxis])

    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates, from (0, 0) to (1, 1)."""
        return _running_share(self.others), _running_share(self.events)

    def roc_index(self) -> Floats:
        false, true = self.roc()
        areas: Floats = np.diff(false, axis=0) * (true[1:] + true[:-1]) / 2
        return areas.sum(axis=0)

    def ks(self) -> Floats:
        false, true = self.roc()
        return np.abs(true - false).max(axis=0)

    def captured(self, depths: ArrayLike) -> Floats:
        """(depths, samples): the share of events in that top share of rows. Ties share evenly."""
        reached, found = _running_share(self.events + self.others), _running_share(self.events)
        by_sample = zip(reached.T, found.T, strict=True)
        return np.column_stack([np.interp(np.asarray(depths), *pair) for pair in by_sample])


def among_lowest(score: Floats, weight: Floats, share: float) -> Floats:
    """By row, 1 in the lowest-scoring share of the weight, else 0. Ties on the edge are in part."""
    place = np.unique(score, return_inverse=True)[1]
    at_score = np.bincount(place, weight)
    room = share * weight.sum() - (np.cumsum(at_score) - at_score)
    return np.clip(room / at_score, 0.0, 1.0)[place]


def _running_share(weights: Floats) -> Floats:
    running = np.vstack([np.zeros(weights.shape[1]), np.cumsum(weights, axis=0)])
    shares: Floats = running / np.where(running[-1] > 0, running[-1], np.nan)
    return shares
