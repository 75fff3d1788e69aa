"""Where the settings made a card differ from the automatic one, and the card without each edit."""

from dataclasses import dataclass

import numpy as np

from bmaforest.model.bin_words import row_words
from bmaforest.model.card import Card
from bmaforest.presets.scorecard.attributes import bin_of
from bmaforest.presets.scorecard.bins import FineClasses, Grouping
from bmaforest.presets.scorecard.card_fit import CardFitter
from bmaforest.presets.scorecard.edits import EDIT_KEYS, without_edits
from bmaforest.presets.scorecard.partition import CardPartition, partition
from bmaforest.presets.scorecard.selection import searched_bins
from bmaforest.settings import Settings
from bmaforest.tables.names import Names


@dataclass(frozen=True, eq=False)
class HandEdit:
    """undone: the card refitted with this input as the automatic card has it, before overrides."""

    name: str
    change: str
    reason: str
    undone: Card


def hand_edits(
    parted: CardPartition, fitter: CardFitter, groupings: list[Grouping], settings: Settings
) -> tuple[HandEdit, ...]:
    names = Names(column.name for column in parted.data.schema.inputs)
    edited = {
        source: given
        for name, given in settings.columns.items()
        if (source := names.find(name)) is not None
        and given.model_dump(include=set(EDIT_KEYS), exclude_defaults=True)
    }
    if not edited:
        return ()
    plain = without_edits(settings)
    unedited = partition(parted.data, plain, parted)
    automatic = CardFitter(unedited, plain).tidy_points(searched_bins(unedited, plain)).groupings
    before = {one.inputs: one for one in automatic if one.row_count > 1}
    now = {one.inputs: one for one in groupings if one.row_count > 1}
    found = []
    for source, given in sorted(edited.items()):
        fine, old, new = parted.fine[source], before.get((source,)), now.get((source,))
        old = old and _on_finer_slots(old, unedited.fine[source], fine)
        if change := _change(old, new, fine):
            others = [one for one in now.values() if one is not new]
            undone = fitter.card(fitter.points([*others, old] if old else others))
            found.append(HandEdit(names.names[source], change, given.edit_reason or "", undone))
    return tuple(found)


def _on_finer_slots(grouping: Grouping, coarse: FineClasses, fine: FineClasses) -> Grouping:
    """The cuts of the settings divide some fine classes of the automatic card."""
    bins = grouping.bins[0]
    if not fine.slots.column.code_count:
        within = np.searchsorted(coarse.slots.cuts, [*fine.slots.cuts, np.inf])
        bins = np.append(bins[within], bins[coarse.slots.ordinary :])
    return Grouping(grouping.inputs, (bins,), grouping.shape)


def _change(old: Grouping | None, new: Grouping | None, fine: FineClasses) -> str:
    if old is None or new is None:
        return "" if old is new else "Taken out" if new is None else "Put in"
    before, after = _labels(old, fine), _labels(new, fine)
    changes = []
    if gone := [label for label in before if label not in after]:
        come = [label for label in after if label not in before]
        now, was = (" ".join(f"[{label}]" for label in labels) for labels in (come, gone))
        changes.append(f"{now} in place of {was}")
    if old.shape != new.shape and fine.is_ordered:
        changes.append(f"Shape {new.shape}, in place of {old.shape}")
    return ". ".join(changes)


def _labels(grouping: Grouping, fine: FineClasses) -> list[str]:
    """Without a missing value that is placed by the points, and so moves of its own accord."""
    bins = grouping.bins[0][: -1 if fine.has_unplaced_missing else None]
    held = (bin_of(fine.slots, np.flatnonzero(bins == at)) for at in np.unique(bins))
    return [row_words(fine.slots.column, one) for one in held]
