"""How a model knows the rows that it learned from, without holding any of them."""

import base64
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.schema import Schema

MOST_MARKS = 10_000
# Past the first, the inputs in use do not tell rows apart, and more are hashed. Past the second,
# nothing does.
_RARELY, _MOSTLY = 0.01, 0.5
_BY_CHANCE = 0.001


@dataclass(frozen=True, eq=False)
class Overlap:
    """rows: how many of a table's the model learned from. which: those, unless it is estimated."""

    rows: int
    which: Flags | None = None


@dataclass(frozen=True)
class LearnedRows:
    """Hashes of the training rows' inputs. The target is left out, since a loan may go bad later.

    sources: the positions of the inputs that were hashed.
    share: of all possible hashes, those that are kept. Under 1, they are a sample of the rows.
    marks: in Base64, the lower 32 bits of each kept hash.
    chance: how often a new row equals a training row all the same.
    """

    sources: tuple[int, ...]
    share: float
    marks: str
    chance: float

    def overlap(self, x: Floats) -> Overlap | None:
        """`x` holds at least the inputs at `sources`. None if too few rows could be looked up."""
        hashes = _row_hashes(x, self.sources)
        is_tried = _fraction(hashes) <= self.share
        marks = np.frombuffer(base64.b64decode(self.marks), dtype="<u4")
        matches = is_tried & np.isin(hashes.astype(np.uint32), marks)
        found, tried = int(matches.sum()), int(is_tried.sum())
        if self.share < 1 and tried < 20:
            return None
        if not found or bdtrc(found - 1, tried, self.chance) > _BY_CHANCE:
            return Overlap(0, np.zeros(len(x), dtype=np.bool_))
        if self.share == 1 and self.chance < _RARELY:
            return Overlap(found, matches)
        return Overlap(round(len(x) * (found / tried - self.chance) / (1 - self.chance)))

    def fits(self, schema: Schema) -> bool:
        try:
            size = len(base64.b64decode(self.marks, validate=True))
        except ValueError:
            return False
        has_inputs = all(0 <= source < len(schema.inputs) for source in self.sources)
        return has_inputs and size % 4 == 0 and 0 < self.share <= 1 and 0 < self.chance < 1


def remember_rows(data: Dataset, used: Integers) -> LearnedRows | None:
    """None for rows that are so alike that new ones would match them anyway."""
    # The model forgets the levels of an input that it does not use.
    more = [at for at, column in enumerate(data.schema.inputs) if at in used or not column.levels]
    for sources, most in ((used.tolist(), _RARELY), (more, _MOSTLY)):
        hashes, first, counts = np.unique(
            _row_hashes(data.x, tuple(sources)), return_index=True, return_counts=True
        )
        rows = counts if data.copies is None else np.ceil(counts / data.copies[first])
        chance = float((rows[rows > 1].sum() + 1) / (rows.sum() + 1))
        if chance < most:
            kept = hashes[:MOST_MARKS]
            share = 1.0 if len(kept) == len(hashes) else float(_fraction(kept)[-1])
            marks = base64.b64encode(np.sort(kept.astype("<u4")).tobytes()).decode()
            return LearnedRows(tuple(sources), share, marks, chance)
    return None


def _row_hashes(x: Floats, sources: tuple[int, ...]) -> NDArray[np.uint64]:
    """In single precision, since file formats differ in a number's last digits."""
    hashes = np.zeros(len(x), dtype=np.uint64)
    for source in sources:
        with np.errstate(over="ignore"):
            # Minus zero has other bits than zero, and so may one NaN than another.
            values = x[:, source].astype(np.float32) + np.float32(0)
        values[np.isnan(values)] = np.inf
        hashes = _mixed(hashes + values.view(np.uint32))
    return hashes


def _mixed(state: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64. Stored models depend on its constants."""
    state = state + np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


def _fraction(hashes: NDArray[np.uint64]) -> Floats:
    return (hashes >> np.uint64(11)) / 2.0**53
