"""Fine classes, from which the bins of the card are merged; and those bins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bmaforest.arrays import Floats, Integers
from bmaforest.model.card import Slots
from bmaforest.presets.scorecard.edits import Edits
from bmaforest.settings.scorecard import Shape


@dataclass(frozen=True, eq=False)
class FineClasses:
    """One input, cut at every place where the card may cut it.

    share: of the rows, by slot.
    fixed: the slots of each bin that is not searched for: the user's, special codes, missing.
    free: the slots that the search groups.
    joined: the slots that lie in the bin of another slot, each with that other.
    """

    slots: Slots
    edits: Edits
    share: Floats
    fixed: tuple[Integers, ...]
    free: Integers
    joined: Mapping[int, int]

    @property
    def is_ordered(self) -> bool:
        column = self.slots.column
        return column.level == "ordinal" or not column.code_count

    @property
    def has_unplaced_missing(self) -> bool:
        """Whether neither a training row nor a setting says where a missing value belongs."""
        return not self.share[-1] and len(self.slots) - 1 not in self.joined

    def ranges_in(self, bins: Integers) -> int:
        """How many of the bins hold ranges or levels. They come first."""
        return int(bins[: self.slots.ordinary].max()) + 1

    def bins(self, of_free: Integers | int = 0) -> Integers:
        """Each slot's bin, given a group for each free slot."""
        label = np.full(len(self.slots), -1)
        for position, members in enumerate(self.fixed):
            label[members] = position
        label[self.free] = len(self.fixed) + of_free
        label[list(self.joined)] = label[list(self.joined.values())]
        # Only a missing value that training never met has no bin; its points come last of all.
        return in_order(np.where(label < 0, label[0], label))


@dataclass(frozen=True, eq=False)
class Grouping:
    """A characteristic without points. bins: for each of its inputs, the bin of each slot."""

    inputs: tuple[int, ...]
    bins: tuple[Integers, ...]
    shape: Shape = "free"

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(int(bins.max()) + 1 for bins in self.bins)

    @property
    def row_count(self) -> int:
        return int(np.prod(self.sizes))

    def cells(self, rows: "Rows") -> Integers:
        """Each row's attribute. A pair's are counted along its second input first."""
        cells = self.bins[0].take(rows.slots[self.inputs[0]])
        if len(self.inputs) == 2:
            cells = cells * self.sizes[1] + self.bins[1].take(rows.slots[self.inputs[1]])
        return cells.astype(np.uint16)


@dataclass(frozen=True, eq=False)
class Rows:
    """slots: (inputs, rows). weight: scaled so that its sum counts independent rows."""

    slots: NDArray[np.uint16]
    y: Floats
    weight: Floats

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Integers) -> "Rows":
        return Rows(self.slots.take(rows, axis=1), self.y[rows], self.weight[rows])


def in_order(labels: Integers) -> Integers:
    """The same groups, numbered as they first appear, so that equal groupings are equal arrays."""
    seen: dict[int, int] = {}
    return np.array([seen.setdefault(label, len(seen)) for label in labels.tolist()], dtype=np.intp)


def totals(cells: Integers, values: Floats, size: int) -> Floats:
    return np.bincount(cells, values, size).astype(np.float64, copy=False)


def cross_totals(first: Integers, second: Integers, values: Floats, shape: Sequence[int]) -> Floats:
    cells = np.multiply(first, shape[1], dtype=np.intp) + second
    return totals(cells, values, shape[0] * shape[1]).reshape(shape)


def gram_matrix(cells: Sequence[Integers], sizes: Sequence[int], weight: Floats) -> Floats:
    """X'WX, where X has an indicator for each cell of each term."""
    spans = spans_of(sizes)
    gram = np.diag(
        np.concatenate([totals(c, weight, n) for c, n in zip(cells, sizes, strict=True)])
    )
    for first, rows in enumerate(spans):
        for second, columns in enumerate(spans[:first]):
            shape = sizes[first], sizes[second]
            gram[rows, columns] = cross_totals(cells[first], cells[second], weight, shape)
            gram[columns, rows] = gram[rows, columns].T
    return gram


def spans_of(sizes: Sequence[int]) -> list[slice]:
    """Where each part lies when parts of these sizes are laid end to end."""
    stops = np.cumsum(sizes, dtype=np.intp).tolist()
    return [slice(stop - size, stop) for size, stop in zip(sizes, stops, strict=True)]
