"""Finding the model that a command or flow was pointed to."""

from bmaforest.scoring.model import Model, load


def load_model(name: str) -> Model:
    """`name` is a path, `runs:/ID`, `models:/NAME@ALIAS` or `models:/NAME/VERSION`."""
    if not name.startswith(("runs:/", "models:/")):
        return load(name)
    # Imported here, so that scoring with a file never loads MLflow.
    from bmaforest_flows.tracking.model_uris import fetch_model

    return fetch_model(name)
