"""Finding the model that a command or flow was pointed to."""

from bmaforest.model.scorer import Model, load


def load_model(name: str) -> Model:
    return load(name)
