"""The names that the docs show. Removing a line of public_surface.txt needs an upgrade step."""

import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

import bmaforest
from bmaforest import datasets
from bmaforest.settings import Settings
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest.settings.tables import ColumnSettings
from bmaforest_flows.cli import make_parser
from bmaforest_flows.servers.deployments import FLOWS
from manual import PAGES

PINNED = Path(__file__).with_name("public_surface.txt")
STORED = Path(__file__).with_name("stored") / "1"


def arguments(name, function):
    for position, (argument, kind) in enumerate(inspect.signature(function).parameters.items()):
        place = {kind.KEYWORD_ONLY: "keyword", kind.VAR_KEYWORD: "keywords"}.get(
            kind.kind, position
        )
        default = "" if kind.default is kind.empty else f" = {kind.default!r}"
        yield f"{name} argument {place}: {argument}{'' if 'Settings(' in default else default}"


def is_shown(method):
    return any(
        re.search(rf"[.`]{method}[(`]|import {method}\b", page.read_text(encoding="utf-8"))
        for page in PAGES
    )


def python_names():
    for name, function in inspect.getmembers(datasets, inspect.isfunction):
        if is_shown(name):
            yield from arguments(f"datasets.{name}", function)
    for name in bmaforest.__all__:
        yield f"bmaforest.{name}"
        thing = getattr(bmaforest, name)
        if inspect.isfunction(thing) or (inspect.isclass(thing) and hasattr(thing, "fit")):
            yield from arguments(name, thing)
        for method, function in inspect.getmembers(thing, inspect.isfunction):
            is_ours = function.__module__.startswith("bmaforest")
            if is_ours and not method.startswith("_") and is_shown(method):
                yield from arguments(f"{name}.{method}", function)


def flags():
    commands = next(action.choices for action in make_parser()._actions if action.choices)
    for name, parser in commands.items():
        for action in parser._actions[1:]:
            required = " (required)" * action.required
            yield f"command {name} {' '.join(action.option_strings) or action.metavar}{required}"


def settings(prefix, group):
    for name, field in group.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from settings(f"{prefix}{name}.", type(field.default))
        else:
            yield f"{prefix}{name}"


def flow_parameters():
    for entrypoint in FLOWS:
        module, attribute = entrypoint.split(":")
        flow = getattr(import_module(f"bmaforest_flows.{module}"), attribute)
        yield from arguments(f"flow {flow.name} at {entrypoint}", flow.fn)


def surface():
    return [
        *python_names(),
        *flags(),
        *settings("setting ", Settings),
        *settings("setting columns.NAME.", ColumnSettings),
        *settings("monitoring setting ", MonitoringSettings),
        *flow_parameters(),
    ]


def test_the_public_surface_is_the_pinned_one():
    assert set(surface()) == set(PINNED.read_text(encoding="utf-8").splitlines())


def test_loading_and_scoring_import_no_training_library():
    code = (
        "import sys, bmaforest as b; "
        "b.load(sys.argv[1]).score(b.read_table(sys.argv[2]), reasons=1); print(*sys.modules)"
    )
    words = [sys.executable, "-c", code, STORED / "paper.bmaf", STORED / "rows.csv"]
    imported = set(subprocess.check_output(words, text=True).split())
    assert "pandas" in imported
    assert not imported & {"torch", "sklearn", "prefect", "mlflow"}
