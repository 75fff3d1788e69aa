"""One table's card, refitted for any edits. No figure here comes from the test rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bmaforest.evaluation.screening import Candidate, screen
from bmaforest.model.card import Card
from bmaforest.model.card_overrides import overridden
from bmaforest.presets.registry import method_of
from bmaforest.presets.scorecard.bins import FineClasses, Grouping
from bmaforest.presets.scorecard.bins_file import fixed_bins, fixed_tables
from bmaforest.presets.scorecard.card_fit import CardFitter, Points, References
from bmaforest.presets.scorecard.cautions import Caution, cautions
from bmaforest.presets.scorecard.edits import without_edits
from bmaforest.presets.scorecard.partition import CardPartition, partition
from bmaforest.presets.scorecard.selection import searched_bins
from bmaforest.presets.scorecard.smooth import log_loss
from bmaforest.settings import Settings
from bmaforest.settings.scorecard import TwoWayTable
from bmaforest.settings.tables import ColumnSettings
from bmaforest.statistics.ranking import Ranking
from bmaforest.tables.intake import Intake
from bmaforest.tables.names import Names
from bmaforest.training.own_rows import learned_rows
from bmaforest.training.pipeline import fit_here, single_threaded_blas, with_rejects
from bmaforest.workbench.card_edits import CardEdits, edit_values


@dataclass(frozen=True)
class Figures:
    """Cross-validated on the training rows, with each fold's points refitted to the same bins."""

    gini: float
    loss: float


@dataclass(frozen=True, eq=False)
class Draft:
    """The card that `train` makes from `edits`. figures: None if the rows allow no fold."""

    edits: CardEdits
    card: Card
    partition: CardPartition
    prior_factors: tuple[float, ...]
    figures: Figures | None
    cautions: list[Caution]


class Bench:
    def __init__(self, intake: Intake, settings: Settings) -> None:
        trains = ~intake.is_test
        self.test_rows = 0 if intake.test is None else len(intake.test)
        self._intake, self.settings = intake, settings
        self._training = replace(
            intake, table=intake.table.take(trains), is_test=intake.is_test[trains], test=None
        )
        positions, data = learned_rows(intake.data, settings), intake.data
        if positions is not None:
            data = replace(data.take(positions), validates=None)
        self._learned = data
        self.data = method_of(settings).offered(data)
        self.names = Names(column.name for column in data.schema.inputs)
        self._references: References = {}
        self._latest: CardPartition | None = None

    @cached_property
    def candidates(self) -> list[Candidate]:
        """The strongest first."""
        return screen(self._training, self.settings)

    @cached_property
    def automatic(self) -> Draft:
        return self.refit(self._settled(without_edits(self.settings)))

    @cached_property
    def opened(self) -> CardEdits:
        """Those of the settings, with what they leave to the search filled in."""
        is_plain = self.settings == without_edits(self.settings)
        return self.automatic.edits if is_plain else self._settled(self.settings)

    def refit(self, edits: CardEdits) -> Draft:
        """Bins or a shape that the edits leave open are searched for first, given all others."""
        with single_threaded_blas():
            fitter, parted = self._fitter(settings := edits.applied_to(self.settings))
            groupings = [
                Grouping((source,), (one.bins(),), one.edits.shape or "free")
                for source, one in enumerate(parted.fine)
                if one.edits.in_card
            ]
            groupings += parted.tables
            if any(map(_is_open, parted.fine)):
                known = fitter.reference(groupings, parted.rows)
                found = fitter.tidy_points(searched_bins(parted, settings, known))
                return self.refit(self._fixed(fitter.card(found), found, parted, settings))
            fitted = fitter.card(fitter.points(groupings))
            card = overridden(fitted, self.data.schema, edits.overrides)
            figures = self._figures(fitter, parted, card, groupings)
        return Draft(edits, card, parted, fitter.prior_factors, figures, cautions(card, parted))

    def _fitter(self, settings: Settings) -> tuple[CardFitter, CardPartition]:
        if self._intake.rejects is None:
            parted = self._latest = partition(self.data, settings, self._latest)
            return CardFitter(parted, settings, self._references), parted
        # The outcomes that are inferred follow the card of the accepted, and so every edit.
        first = fit_here(self._learned, settings)
        rows, own, _ = with_rejects(first, self._intake, settings)
        parted = partition(method_of(own).offered(rows), own)
        return CardFitter(parted, own), parted

    def _settled(self, settings: Settings) -> CardEdits:
        with single_threaded_blas():
            fitter, parted = self._fitter(settings)
            fitted = fitter.tidy_points(searched_bins(parted, settings))
        return self._fixed(fitter.card(fitted), fitted, parted, settings)

    def _fixed(
        self, card: Card, fitted: Points, parted: CardPartition, settings: Settings
    ) -> CardEdits:
        schema, names = self.data.schema, self.names
        given = {names.find(name): column for name, column in settings.columns.items()}
        values = [edit_values(given.get(at, ColumnSettings())) for at in range(len(names.names))]
        for own, fine in zip(values, parted.fine, strict=True):
            own["in_card"] = bool(fine.edits.in_card)
        shapes = {one.inputs: one.shape for one in fitted.groupings}
        for one in card.characteristics:
            own = values[one.inputs[0]]
            if len(one.inputs) == 1 and (own["in_card"] or len(one.attributes) > 1):
                own |= fixed_bins(one, shapes[one.inputs], schema)
                if own["groups"] is not None:
                    # The groups say where the codes among the levels lie.
                    own |= {"groups": sorted(own["groups"]), "codes_with": {}}
        edits = CardEdits(
            columns={
                name: ColumnSettings(**own) for name, own in zip(names.names, values, strict=True)
            },
            overrides=[],
            tables=[TwoWayTable(**table) for table in fixed_tables(card, schema)],
        )
        for override in settings.scorecard.overrides:
            name = names.names[names.require(override.column, "scorecard.overrides")]
            named = override.model_copy(update={"column": name})
            edits = edits.with_input(name, edits.columns[name], [*edits.of_input(name)[1], named])
        return edits

    def _figures(
        self, fitter: CardFitter, parted: CardPartition, card: Card, groupings: list[Grouping]
    ) -> Figures | None:
        log_odds = fitter.held_out(card, [groupings] * len(parted.folds))
        # Declined applicants come last, and have no outcome of their own.
        known = np.isfinite(log_odds) & (parted.source < len(self.data))
        y, weight = parted.parts.y[known], parted.parts.weight[known]
        if len(np.unique(y)) < 2:
            return None
        area = float(Ranking.of(y == 1, log_odds[known], weight).roc_index()[0])
        return Figures(2 * area - 1, log_loss(log_odds[known], y, weight / weight.sum()))


def _is_open(fine: FineClasses) -> bool:
    lacks_shape = fine.is_ordered and fine.edits.shape is None
    return bool(fine.edits.in_card and (len(fine.free) or lacks_shape))
