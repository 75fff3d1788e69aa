"""What kind of score a column holds, and which way it points."""

import os
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags
from bmaforest.errors import InputError
from bmaforest.model.incumbent import Incumbent
from bmaforest.scoring.model import Model
from bmaforest.settings import Settings
from bmaforest.settings.tables import ColumnSettings
from bmaforest.statistics.ranking import Ranking
from bmaforest.tables.cells.typed_table import type_table
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.intake import Intake
from bmaforest.tables.names import Names, listed, quoted
from bmaforest.tables.schema import level_key, number_text
from bmaforest.tables.table import Table
from bmaforest.training.baseline import freeze_incumbent

# Such as B, B2, Baa1 or BBB-; or with the number first, as in 2B.
_GRADE = re.compile(r"(\d*)([A-Z]{1,3})(\d*)([+-]?)")
# With an event rate near one half, the mean cannot tell a probability from its complement.
_EVEN = 0.2
_NOT_RATED = {"NR", "NA", "N/A", "WR"}


def names_model(incumbent: str | None, table: Table) -> bool:
    """Whether the setting `incumbent` is a model's path or URI, and not one of the columns."""
    if incumbent is None or table.column(incumbent) is not None:
        return False
    return is_model_place(incumbent)


def is_model_place(text: str) -> bool:
    is_named_so = text.startswith(("runs:/", "models:/")) or text.lower().endswith(".bmaf")
    # Unlike Path's, these take any text without raising.
    return is_named_so or os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113


def with_incumbent(model: Model, intake: Intake, settings: Settings) -> Model:
    """A column is remembered, for monitoring to follow. Another model's file is not."""
    if (incumbent := describe_incumbent(intake, settings)) is None or model.baseline is None:
        return model
    if is_model_place(incumbent.name):
        return model
    bins = freeze_incumbent(incumbent, model.forest, intake)
    return replace(model, incumbent=incumbent, baseline=replace(model.baseline, incumbent=bins))


def describe_incumbent(intake: Intake, settings: Settings) -> Incumbent | None:
    """The direction is that of the training rows, so that the test rows cannot flatter it."""
    if settings.incumbent is None:
        return None
    found = describe_score(
        settings.incumbent, "--incumbent", intake.table, intake.data, settings, ~intake.is_test
    )
    held = found.read(intake.table, intake.data.schema)[intake.is_test]
    if len(held) and np.isnan(held).all():
        raise InputError(f"Column {quoted(found.name)} (from --incumbent) scores no test row.")
    return found


def describe_score(
    name: str, flag: str, table: Table, data: Dataset, settings: Settings, rows: Flags | None = None
) -> Incumbent:
    """`data` holds the outcomes of these `rows` of the table, by default of all."""
    if (target := data.schema.target).task == "multiclass":
        raise InputError(
            f"{flag} is one score, and the target {quoted(target.name)} has more than two "
            "classes. Remove it."
        )
    found = _as_written(name, flag, table, settings, has_classes=bool(target.classes))
    everywhere = found.as_written(table, data.schema)
    score = everywhere if rows is None else everywhere[rows]
    known = np.isfinite(score) & ~np.isnan(data.y)
    if len(np.unique(score[known])) < 2:
        raise InputError(f"Column {quoted(found.name)} (from {flag}) must hold scores that vary.")
    if not target.classes:
        return found
    score, y, weight = score[known], data.y[known], data.weight[known]
    falls = bool(Ranking.of(y == 1, score, weight).roc_index()[0] < 0.5)
    if not (np.nanmin(everywhere) >= 0 and np.nanmax(everywhere) <= 1 and (score % 1).any()):
        return replace(found, is_reversed=falls)
    # A probability of the event that merely ranks badly must not be turned into a good one.
    mean, rate = np.average([score, y], axis=1, weights=weight)
    is_of_others = falls and abs(mean - rate) > abs(1 - mean - rate) - _EVEN
    return replace(found, kind="probability", is_reversed=bool(is_of_others))


def _as_written(
    name: str, flag: str, table: Table, settings: Settings, *, has_classes: bool
) -> Incumbent:
    """How to read the column's cells. Whether numbers are probabilities is not yet known."""
    names = Names(table.frame.columns)
    cells = table.frame.iloc[:, names.require(name, flag)]
    name, at = str(cells.name), Names(settings.columns).find(str(cells.name))
    given = ColumnSettings() if at is None else list(settings.columns.values())[at]
    grades = _grades(cells, table, given, settings) if has_classes else ()
    if grades is None:
        raise InputError(
            f"Column {quoted(name)} (from {flag}) holds neither numbers nor grades such as A, B2 "
            "or BBB-. List its grades under the column's order in the settings."
        )
    codes = () if grades else given.numbers(given.codes)
    return Incumbent(name, "points" if has_classes else "quantity", False, codes, grades)


def _grades(
    cells: pd.Series, table: Table, given: ColumnSettings, settings: Settings
) -> tuple[str, ...] | None:
    """In their order. Empty for a column of numbers, and None for text that has no order."""
    typed = type_table(table.with_frame(cells.to_frame()), settings.reading)
    if not given.order and (typed.kinds[0].storage != "text" or typed.kinds[0].fault):
        return ()
    codes = {code if isinstance(code, str) else number_text(code) for code in given.codes}
    no_score = {*map(level_key, codes), *_NOT_RATED} - {*map(level_key, given.order or ())}
    levels = [one for one in typed.levels(0).spellings if level_key(one) not in no_score]
    for order in filter(None, (given.order, settings.grades.names)):
        if not (unlisted := [one for one in levels if level_key(one) not in map(level_key, order)]):
            return tuple(order)
        if order is given.order:
            raise InputError(
                f"The order of column {quoted(cells.name)} lacks {listed(unlisted)}. Add each, or "
                "list it under special_codes if it stands for no score."
            )
    parts = {level: _GRADE.fullmatch(level_key(level)) for level in levels}
    places = {level: _place(*found.groups()) for level, found in parts.items() if found}
    return tuple(sorted(levels, key=places.__getitem__)) if len(places) == len(levels) else None


def _place(before: str, letters: str, after: str, sign: str) -> tuple[int, str, int, str, int, int]:
    """As the agencies order theirs: AAA, AA+, AA, AA-, A, BBB; and Aaa, Aa1, A1, Baa1, Ba1."""
    notch = {"+": -1, "": 0, "-": 1}[sign]
    return int(before or 0), letters[0], -len(letters), letters, int(after or 0), notch
