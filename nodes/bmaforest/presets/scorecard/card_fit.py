"""From given bins to a card with whole points, and to the points of rows that a fold held out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.model.bin_words import slot_holding
from bmaforest.model.card import Card, Scaling
from bmaforest.model.card_overrides import row_of, without_overrides
from bmaforest.presets.scorecard.attributes import characteristic
from bmaforest.presets.scorecard.bins import Grouping, Rows, in_order, totals
from bmaforest.presets.scorecard.fit import Holds, fit_log_odds, own_reference
from bmaforest.presets.scorecard.partition import CardPartition
from bmaforest.presets.scorecard.points import whole_points
from bmaforest.presets.scorecard.smooth import Smooth
from bmaforest.presets.scorecard.thin_rows import on_evidence, thin_rows
from bmaforest.settings import Settings
from bmaforest.statistics.priors import prior_factors
from bmaforest.tables.names import name_key

# The reference models that were fitted, by branch and by all that they depend on.
References = dict[tuple[object, ...], Smooth]
_REFERENCES_KEPT = 12


@dataclass(frozen=True, eq=False)
class Points:
    """For each characteristic: its bins, the points of its rows, and the rows that are neutral."""

    groupings: list[Grouping]
    points: list[Integers]
    neutral: list[tuple[int, ...]]


class CardFitter:
    """Points depend on the bins, and not on how those were found."""

    def __init__(
        self, partition: CardPartition, settings: Settings, references: References | None = None
    ) -> None:
        data, given = partition.data, settings.scorecard
        self._partition, self._settings = partition, given
        self._references = {} if references is None else references
        is_wanted = data.schema.target.event_is == "wanted"
        self.scaling = Scaling(
            given.base_points, given.base_odds, given.points_to_double, is_wanted
        )
        self.prior_factors: tuple[float, ...] = ()
        if settings.prior is not None:
            shares = totals(data.y.astype(np.intp), data.weight, 2) / data.weight.sum()
            self.prior_factors = prior_factors(shares, settings.prior)
        self._class_factors = np.array(self.prior_factors or (1.0, 1.0))
        self._shift = float(np.log(self._class_factors[1] / self._class_factors[0]))

    def tidy_points(self, groupings: list[Grouping]) -> Points:
        """On all rows. What the search made, and what repeats its neighbour's points, is merged."""
        while True:
            fitted = self.points(groupings)
            if not groupings:
                return fitted
            tidied = map(self._tidied, fitted.groupings, fitted.points)
            kept = [one for one in tidied if one is not None]
            if sum(one.row_count for one in kept) == sum(one.row_count for one in groupings):
                return fitted
            groupings = kept

    def points(self, groupings: Sequence[Grouping], branch: int = 0) -> Points:
        """On the population's odds."""
        partition = self._partition
        fine, rows = partition.fine, partition.rows_of(branch)
        groupings = sorted(groupings, key=lambda one: (len(one.inputs), one.inputs))
        groupings = groupings or [Grouping((0,), (np.zeros(len(fine[0].slots), dtype=np.intp),))]
        reference = self.reference(groupings, rows, branch)
        cells = [one.cells(rows) for one in groupings]

        is_neutral = self._settings.thin_rows == "neutral"
        holds = [thin_rows(one, partition) if is_neutral else Holds() for one in groupings]
        intercept, log_odds = fit_log_odds(groupings, fine, rows, reference, holds)
        if any(held.neutral for held in holds):
            by_row = intercept + sum(map(np.take, log_odds, cells), np.zeros(len(rows)))
            heard = [
                on_evidence(held, one, fine[one.inputs[0]], rows, (by_row, own), self.scaling.sign)
                if held.neutral
                else held
                for held, one, own in zip(holds, groupings, log_odds, strict=True)
            ]
            if heard != holds:
                holds = heard
                intercept, log_odds = fit_log_odds(groupings, fine, rows, reference, holds)

        curvature = reference.curvature(rows)
        sizes = [one.row_count for one in groupings]
        weights = [totals(own, curvature, size) for own, size in zip(cells, sizes, strict=True)]
        points = whole_points(intercept + self._shift, log_odds, weights, self.scaling)
        population = rows.weight * self._class_factors[rows.y.astype(np.intp)]
        placed = []
        for one, own, held, by_cell in zip(groupings, points, holds, cells, strict=True):
            mean = np.average(own, weights=totals(by_cell, population, len(own)))
            own[list(held.neutral)] = round(mean)
            placed.append(self._with_missing_placed(one, np.abs(own - mean)))
        return Points(placed, points, [held.neutral for held in holds])

    def card(self, fitted: Points) -> Card:
        """Before any override. The characteristics that spread the scores most come first."""
        data, rows, fine = self._partition.data, self._partition.rows, self._partition.fine
        by_class = [np.where(data.y == y, data.weight, 0) for y in (0, 1)]
        taken = {name_key(column.name) for column in data.schema.inputs}
        made = []
        for one, own, neutral in zip(fitted.groupings, fitted.points, fitted.neutral, strict=True):
            name = "_x_".join(data.schema.inputs[source].name for source in one.inputs)
            if len(one.inputs) == 2:
                while name_key(name) in taken:
                    name += "_"
                taken.add(name_key(name))
            cells = one.cells(rows)
            counts = np.array([totals(cells, weight, len(own)) for weight in by_class])
            made.append(
                characteristic(
                    name, one, fine, own, counts, self._class_factors, self.scaling, neutral
                )
            )
        made.sort(
            key=lambda one: (
                len(one.inputs),
                -sum(row.share * (row.points - one.mean_points) ** 2 for row in one.attributes),
            )
        )
        return Card(self.scaling, tuple(made))

    def held_out(self, card: Card, by_fold: Sequence[Sequence[Grouping]]) -> Floats:
        """The sample's log-odds of each part, by its fold's bins. NaN where no fold held it out.

        An override of the card is carried to each fold as a distance from the mean points.
        """
        partition, log_odds = self._partition, np.full(len(self._partition.parts), np.nan)
        leads = self._override_leads(card)
        for branch, (held, found) in enumerate(zip(partition.folds, by_fold, strict=True), start=1):
            fitted, unseen = self.points(found, branch), partition.parts.take(held)
            total = np.zeros(len(held))
            for one, own in zip(fitted.groupings, fitted.points, strict=True):
                if mine := leads.get(one.inputs):
                    mean = partition.fine[one.inputs[0]].share @ own[one.bins[0]]
                    own[one.bins[0][list(mine)]] = np.rint(mean + np.array(list(mine.values())))
                total += own[one.cells(unseen)]
            log_odds[held] = self.scaling.log_odds(total) - self._shift
        return log_odds

    def _override_leads(self, card: Card) -> dict[tuple[int, ...], dict[int, float]]:
        leads: dict[tuple[int, ...], dict[int, float]] = {}
        fitted = without_overrides(card)
        for override in self._settings.overrides:
            at, row = row_of(card, self._partition.data.schema, override)
            one = card.characteristics[at]
            fine = self._partition.fine[one.inputs[0]]
            mean = fine.share @ fitted.characteristics[at].points[one.lookup([fine.slots])]
            slot = -1 if override.value is None else slot_holding(fine.slots, override.value, "")
            leads.setdefault(one.inputs, {})[slot] = one.attributes[row].points - mean
        return leads

    def reference(self, groupings: Sequence[Grouping], rows: Rows, branch: int = 0) -> Smooth:
        """It knows an input by its fine classes, and only a pair by its bins."""
        fine = self._partition.fine
        terms = (
            (
                *(fine[source].slots for source in one.inputs),
                *(bins.tobytes() for bins in one.bins if len(one.inputs) == 2),
            )
            for one in groupings
        )
        key = (branch, *terms)
        # Taking it out and putting it back keeps the latest last.
        found = self._references.pop(key, None) or own_reference(groupings, fine, rows)
        self._references[key] = found
        while len(self._references) > _REFERENCES_KEPT:
            del self._references[next(iter(self._references))]
        return found

    def _with_missing_placed(self, grouping: Grouping, from_mean: Floats) -> Grouping:
        """If training met no missing value, one gets the points nearest to the average."""
        fine = self._partition.fine[grouping.inputs[0]]
        if len(grouping.inputs) == 2 or not fine.has_unplaced_missing:
            return grouping
        bins = grouping.bins[0].copy()
        bins[-1] = from_mean[: fine.ranges_in(bins)].argmin()
        return Grouping(grouping.inputs, (bins,), grouping.shape)

    def _tidied(self, grouping: Grouping, points: Integers) -> Grouping | None:
        if len(grouping.inputs) == 2:
            is_given = any(grouping.inputs == table.inputs for table in self._partition.tables)
            return grouping if is_given or np.ptp(points) else None
        fine = self._partition.fine[grouping.inputs[0]]
        if not np.ptp(points):
            return grouping if fine.edits.in_card else None
        of_free = points[grouping.bins[0][fine.free]]
        if fine.is_ordered:
            of_free = np.cumsum(np.diff(of_free, prepend=of_free[:1]) != 0)
        return Grouping(grouping.inputs, (fine.bins(in_order(of_free)),), grouping.shape)
