"""The tree box: the bins, within the card's length, that come nearest to the reference model.

Distance is the deviance in its quadratic form, so that after one pass over the rows the search
needs only their cross-tables. Each characteristic in turn is grouped anew, with the points of the
others refitted, and pays a price for each row. The price settles where the card is just full.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.presets.scorecard.bins import FineClasses, Grouping, gram_matrix, spans_of
from bmaforest.presets.scorecard.coarse_classes import coarse_classes
from bmaforest.settings.scorecard import Shape

# A row is not worth reading if it explains less variance of the log-odds, or less deviance.
_LEAST_VARIANCE = 4e-4
_LEAST_DEVIANCE = 0.05
# Each range beyond this many pays so many times the least price on top, and at least this deviance.
_USUAL_RANGES = 8
_SURCHARGE, _LEAST_SURCHARGE = 10, 8.0
_MOST_SWEEPS = 8
_RIDGE = 1e-7


@dataclass(frozen=True, eq=False)
class Candidate:
    """A term of the reference model: an input's fine classes, or the cells of a pair.

    cells: by row of the sample that the search reads. curve: the term's log-odds by cell.
    """

    source: FineClasses | Grouping
    shape: Shape
    is_forced: bool
    cells: Integers
    curve: Floats


@dataclass(frozen=True, eq=False)
class _Option:
    """bins: by cell; None leaves the candidate out. gain: in deviance, given the rest."""

    bins: Integers | None
    rows: int
    gain: float


_LEFT_OUT = _Option(None, 0, 0.0)


def search(
    candidates: Sequence[Candidate], curvature: Floats, max_rows: int, least_share: float
) -> list[Grouping]:
    if not candidates:
        return []
    least_price = max(_LEAST_VARIANCE * float(curvature.sum()), _LEAST_DEVIANCE)
    surcharge = max(_SURCHARGE * least_price, _LEAST_SURCHARGE)
    card = _Draft(candidates, curvature, least_share, surcharge)
    every = range(len(candidates))
    options = [card.options(at, least_price) for at in every]
    for at in every:
        # An input that is forced in needs two rows to have any say, so it is served first.
        if card.chosen[at].rows == 1 and card.row_count < max_rows:
            card.choose(at, next((one for one in options[at] if one.rows == 2), card.chosen[at]))
    for sweep in range(_MOST_SWEEPS):
        price, changed = _clearing_price(options, max_rows, least_price), False
        for at in every:
            if sweep > 1 and not card.chosen[at].rows and _best_rate(options[at]) < price / 4:
                continue
            options[at] = card.options(at, price)
            room = max_rows - card.row_count + card.chosen[at].rows
            fitting = (option for option in options[at] if option.rows <= room)
            changed |= card.choose(at, max(fitting, key=lambda one: one.gain - price * one.rows))
        if sweep and not changed:
            break
    _fill(card, options, max_rows, least_price)
    return [
        Grouping((one.source.slots.source,), (option.bins,), one.shape)
        if isinstance(one.source, FineClasses)
        else one.source
        for one, option in zip(candidates, card.chosen, strict=True)
        if option.bins is not None
    ]


class _Draft:
    """The bins chosen so far, and what other bins of any one candidate would gain."""

    def __init__(
        self,
        candidates: Sequence[Candidate],
        curvature: Floats,
        least_share: float,
        surcharge: float,
    ) -> None:
        self._candidates, self._least_share, self._surcharge = candidates, least_share, surcharge
        sizes = [len(one.curve) for one in candidates]
        self._spans = spans_of(sizes)
        gram = gram_matrix([one.cells for one in candidates], sizes, curvature)
        in_cells = gram.diagonal().copy()
        gram -= np.outer(in_cells, in_cells / curvature.sum())
        # The ridge gives a cell without rows the value that the reference model has for it.
        ridge = _RIDGE * curvature.sum()
        gram[np.diag_indices_from(gram)] += ridge
        self._gram, self._weight = gram, in_cells + ridge
        self._target = gram @ np.concatenate([one.curve for one in candidates])
        self.chosen = [_LEFT_OUT] * len(candidates)
        # A line for each row of the draft: its candidate, its cells, and those times the gram.
        self._owner = np.zeros(0, dtype=np.intp)
        self._design = self._crossed = np.zeros((0, len(gram)))
        self._normal = np.zeros((0, 0))
        for at, one in enumerate(candidates):
            if one.is_forced:
                source = one.source
                bins = source.bins() if isinstance(source, FineClasses) else np.arange(sizes[at])
                self.choose(at, _Option(bins, int(bins.max()) + 1, 0.0))

    @property
    def row_count(self) -> int:
        return len(self._owner)

    def choose(self, at: int, option: _Option) -> bool:
        """Whether that changed the draft."""
        before, self.chosen[at] = self.chosen[at], option
        if before.rows == option.rows and np.array_equal(before.bins, option.bins):  # type: ignore[arg-type]
            return False
        kept, span = self._owner != at, self._spans[at]
        design = np.zeros((option.rows, len(self._gram)))
        if option.bins is not None:
            design[:, span] = _indicators(option.bins)
        self._owner = np.concatenate([self._owner[kept], np.full(option.rows, at)])
        self._design = np.vstack([self._design[kept], design])
        self._crossed = np.vstack([self._crossed[kept], design[:, span] @ self._gram[span]])
        self._normal = self._crossed @ self._design.T
        return True

    def options(self, at: int, price: float) -> list[_Option]:
        one, span, others = self._candidates[at], self._spans[at], self._owner != at
        crossed, own_gram = self._crossed[others, span], self._gram[span, span]
        right = np.column_stack([(self._design @ self._target)[others], crossed])
        solved = np.linalg.solve(self._normal[np.ix_(others, others)], right)
        # What is left of this candidate once the others' points have been refitted without it.
        gradient = self._target[span] - solved[:, 0] @ crossed
        left = own_gram - crossed.T @ solved[:, 1:]

        def fitted(bins: Integers) -> tuple[Floats, float]:
            design = _indicators(bins)
            score = design @ gradient
            values = np.linalg.solve(design @ left @ design.T, score)
            return values[bins], float(values @ score)

        current = self.chosen[at].bins
        groupings: list[Integers]
        if isinstance(one.source, Grouping):
            groupings = [np.arange(len(one.curve))]
        else:
            now = one.curve if current is None else fitted(current)[0]
            wanted = (gradient + (own_gram - left) @ now) / self._weight[span]
            groupings = list(
                coarse_classes(
                    one.source, one.shape, wanted, self._weight[span], self._least_share, price / 4
                )
            )
        if current is not None:
            groupings.insert(0, current)
        options = [
            _Option(bins, int(bins.max()) + 1, fitted(bins)[1] - self._charge(one.source, bins))
            for bins in groupings
        ]
        if not one.is_forced:
            return [_LEFT_OUT, *options]
        return [option for option in options if option.rows >= min(2, self.chosen[at].rows)]

    def _charge(self, source: FineClasses | Grouping, bins: Integers) -> float:
        if isinstance(source, Grouping) or not len(source.free):
            return 0.0
        return self._surcharge * max(source.ranges_in(bins) - _USUAL_RANGES, 0)


def _indicators(bins: Integers) -> Floats:
    return np.eye(bins.max() + 1)[:, bins]


def _best_rate(options: Sequence[_Option]) -> float:
    return max(one.gain / max(one.rows, 1) for one in options)


def _clearing_price(
    options: Sequence[Sequence[_Option]], max_rows: int, least_price: float
) -> float:
    """The lowest price of a row at which the candidates together ask for no more than there are."""
    table = np.full((2, len(options), max(map(len, options))), -np.inf)
    table[1] = 0
    for at, own in enumerate(options):
        table[:, at, : len(own)] = [[one.gain for one in own], [one.rows for one in own]]
    gains, rows = table
    prices = np.geomspace(least_price, max(gains.max(), least_price), 400)
    taken = (gains - prices[:, np.newaxis, np.newaxis] * rows).argmax(axis=2)
    asked = rows[np.arange(len(options)), taken].sum(axis=1)
    return float(prices[np.argmax(asked <= max_rows)])


def _fill(card: _Draft, options: list[list[_Option]], max_rows: int, least_price: float) -> None:
    """Spend the rows that the price left over, each where it gains most."""

    def upgrade(at: int) -> tuple[float, _Option]:
        now, room = card.chosen[at], max_rows - card.row_count
        gain = max((one.gain for one in options[at] if one.rows == now.rows), default=now.gain)
        larger = (one for one in options[at] if 0 < one.rows - now.rows <= room)
        rates = (((one.gain - gain) / (one.rows - now.rows), one) for one in larger)
        return max(rates, key=lambda rate: rate[0], default=(0.0, now))

    fresh: set[int] = set()
    while card.row_count < max_rows:
        at = max(range(len(options)), key=lambda at: upgrade(at)[0])
        if at not in fresh:
            options[at] = card.options(at, least_price)
            fresh.add(at)
            continue
        rate, option = upgrade(at)
        if rate < least_price:
            return
        card.choose(at, option)
        fresh.clear()
