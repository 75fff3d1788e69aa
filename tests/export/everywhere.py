"""One check for every engine: those that run code, and those that run ONNX and PMML."""

import pytest

from export import engines, runtimes
from export.databases import TRANSLATED

ENGINES = [*engines.LANGUAGES, *runtimes.FORMATS]
SLOW_NAMES = ("spark", *TRANSLATED)
SLOW_ENGINES = [pytest.param(name, marks=pytest.mark.slow) for name in SLOW_NAMES]


def assert_same_scores(engine, model, frame, reasons=0):
    """The engine gives what `model.score` gives."""
    module = runtimes if engine in ("onnx", "pmml") else engines
    module.assert_same_scores(engine, model, frame, reasons)
