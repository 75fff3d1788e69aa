"""`bmaforest workbench`"""

import argparse
import re
import sys
import webbrowser
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

from bmaforest.errors import InputError
from bmaforest.phrases import printable
from bmaforest.settings import Settings, make_settings, read_settings
from bmaforest_flows.cli import flags
from bmaforest_flows.cli.launch import termination_as_interrupt
from bmaforest_flows.pipeline.jobs import check_out

SETTINGS_FILE = "workbench.toml"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_table_argument(parser)
    flags.add_setting_flags(parser, "target", "event", "event_is", "seed")
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE.toml",
        help=f"Settings file to open and save; it need not exist. Default: DIR/{SETTINGS_FILE}.",
    )
    parser.add_argument(
        "--out",
        type=flags.path_or_url,
        metavar="DIR",
        help="Folder for the trained card and its report. Default: the table's name and -card.",
    )
    parser.add_argument(
        "--port",
        type=_port,
        metavar="N",
        help="Port on 127.0.0.1. Default: the first free from 8770.",
    )
    parser.add_argument("--no-browser", action="store_true", help="Only print the page's address.")
    columns = ("id", "frequency", "weight", "time", "drop", "keep", "protected", "prior")
    flags.add_setting_flags(
        parser.add_argument_group("columns"), *columns, "test_from", "partition"
    )
    flags.add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    table = arguments.file
    stem = table.name.partition(".")[0] if isinstance(table, Path) else "table"
    check_out(out := arguments.out or Path(re.sub(r"\W+", "-", f"{stem}-card").strip("-")))
    path = arguments.config or out / SETTINGS_FILE
    given = flags.values_from(argparse.Namespace(**vars(arguments) | {"config": None}), Settings)
    given["preset"] = "scorecard"
    settings = make_settings(read_settings(path) if path.exists() else {}, given)
    if settings.target is None:
        no_file = f" There is no file {path}." if arguments.config and not path.exists() else ""
        raise InputError(
            f"Name the column to predict: --target COL, or the setting target.{no_file}"
        )
    print("Reading the table, and fitting the automatic card", file=sys.stderr)

    from bmaforest_flows.workbench.serving import opened_workbench

    typed = _as_checked(given, settings.model_dump(mode="json"))
    with (
        suppress(KeyboardInterrupt),
        termination_as_interrupt(),
        opened_workbench(table, path, typed, out, arguments.port) as workbench,
    ):
        for warning in workbench.warnings:
            print(f"Warning: {printable(warning)}", file=sys.stderr)
        print(f"Workbench  {workbench.address}\nSettings   {printable(str(path))}")
        print("Ctrl-C stops. Edits that are not saved are kept for next time.", flush=True)
        if not arguments.no_browser and sys.stdout.isatty():
            Thread(target=webbrowser.open, args=[workbench.address], daemon=True).start()
        workbench.serve()


def _as_checked(given: Mapping[str, Any], checked: Mapping[str, Any]) -> dict[str, Any]:
    """Flags are text, and the file should hold 3 and not "3"."""
    return {
        key: _as_checked(value, checked[key]) if isinstance(value, Mapping) else checked[key]
        for key, value in given.items()
    }


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**16:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
