"""A revision: a model in, and a model out."""

import os

from bmaforest.runs.arguments import SettingsLike, TableLike, given_settings, read_given
from bmaforest.scoring.model import Model, load
from bmaforest.settings.layers import validated
from bmaforest.settings.tables import ReadingSettings
from bmaforest.training.revising import revised


def revise(
    model: Model | str | os.PathLike[str], settings: SettingsLike, data: TableLike | None = None
) -> Model:
    """Do what `bmaforest revise` does, and write nothing. The new model lists its `revisions`.

    model: a model, its file or its MLflow URI.
    settings: nested as in the TOML file, or that file's path. What they leave out stays.
    data: the rows over which a mean or a share is met, or to whose outcomes the model is refitted.
    """
    parent, given = model if isinstance(model, Model) else load(model), given_settings(settings)
    if data is None:
        return revised(parent, given, None)
    name, _, table = read_given(data, validated(ReadingSettings, given.get("reading") or {}))
    return revised(parent, given, table, name)
