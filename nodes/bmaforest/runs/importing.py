"""`bmaforest.import_model`."""

import os
from collections.abc import Sequence

from bmaforest.importing.model import import_files
from bmaforest.runs.arguments import SettingsLike, TableLike, given_settings, read_given, warn_of
from bmaforest.scoring.model import Model
from bmaforest.settings import make_settings

File = str | os.PathLike[str]


def import_model(
    files: File | Sequence[File],
    data: TableLike | None = None,
    target: str | None = None,
    reconcile: str | None = None,
    settings: SettingsLike = None,
) -> Model:
    """Do what `bmaforest import` does, and write nothing.

    files: a points table, a PMML Scorecard, or Enterprise Miner's score code in order.
    data: rows for the baseline, and with `target` for a card's probability.
    reconcile: the column of `data` whose scores the model must give, or else an InputError.
    """
    chosen = make_settings({"preset": "scorecard"}, given_settings(settings), {"target": target})
    table = None if data is None else read_given(data, chosen.reading)[2]
    paths = [files] if isinstance(files, str | os.PathLike) else files
    imported = import_files(paths, chosen, table, reconcile)
    warn_of(imported.assumed)
    return imported.model
