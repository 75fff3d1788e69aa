"""Each preset's method. `settings.presets` has their names and traits."""

from importlib import import_module
from typing import Any

from bmaforest.presets.method import Method
from bmaforest.settings import Settings


def method_of(settings: Settings) -> Method[Any]:
    return method_named(settings.preset)


def method_named(preset: str) -> Method[Any]:
    """Imported on first use, so that a run loads only its own preset's libraries."""
    method: Method[Any] = import_module(f"bmaforest.presets.{preset}.method").METHOD
    return method
