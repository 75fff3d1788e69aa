"""All that the workbench may change in the settings, as one value."""

from typing import Any

from bmaforest.presets.scorecard.edits import EDIT_KEYS
from bmaforest.settings import Settings
from bmaforest.settings.group import Group
from bmaforest.settings.scorecard import MOST_ROWS, Override, TwoWayTable
from bmaforest.settings.tables import ColumnSettings
from bmaforest.tables.names import Names

_UNSET = ColumnSettings()


class CardEdits(Group):
    """columns: by the name of each input, with only the settings that edit a card.

    The workbench fixes the bins of every input, so that an edit of one moves no cut of another.
    Each override names its input exactly.
    """

    columns: dict[str, ColumnSettings]
    overrides: list[Override]
    tables: list[TwoWayTable]

    def of_input(self, name: str) -> tuple[ColumnSettings | None, list[Override]]:
        return self.columns.get(name), [one for one in self.overrides if one.column == name]

    def differing(self, other: "CardEdits") -> list[str]:
        """The inputs whose edits are not the other's."""
        return [name for name in self.columns if self.of_input(name) != other.of_input(name)]

    def with_input(
        self, name: str, column: ColumnSettings, overrides: list[Override]
    ) -> "CardEdits":
        others = [one for one in self.overrides if one.column != name]
        order = {name: at for at, name in enumerate(self.columns)}
        return CardEdits(
            columns=self.columns | {name: column},
            overrides=sorted([*others, *overrides], key=lambda one: order[one.column]),
            tables=self.tables,
        )

    def with_inputs_of(self, other: "CardEdits", names: list[str]) -> "CardEdits":
        edits = self
        for name in names:
            column, overrides = other.of_input(name)
            if column is not None and name in self.columns:
                edits = edits.with_input(name, column, overrides)
        return edits

    def applied_to(self, settings: Settings) -> Settings:
        """No limit on the card's length then holds an edit back."""
        names, columns = Names(self.columns), dict(self.columns)
        for name, given in settings.columns.items():
            if (at := names.find(name)) is None:
                columns[name] = given
            else:
                own = names.names[at]
                columns[own] = given.model_copy(update=edit_values(self.columns[own]))
        card = {"overrides": self.overrides, "tables": self.tables, "pairs": 0}
        scorecard = settings.scorecard.model_copy(update=card | {"spare_rows": MOST_ROWS})
        return settings.model_copy(update={"columns": columns, "scorecard": scorecard})


def edit_values(column: ColumnSettings = _UNSET) -> dict[str, Any]:
    return {key: getattr(column, key) for key in EDIT_KEYS}
