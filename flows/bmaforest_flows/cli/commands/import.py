"""`bmaforest import`: another tool's model as a model file. It starts no server."""

import argparse
from pathlib import Path

from bmaforest.errors import InputError
from bmaforest.phrases import counted, printable
from bmaforest.settings import Settings
from bmaforest.settings.layers import validated
from bmaforest_flows.cli import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        metavar="FILE",
        type=Path,
        nargs="+",
        help="A points table in CSV or a workbook, a PMML Scorecard, or Enterprise Miner's score "
        "code: a whole path, or its nodes' files in order.",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="MODEL", help="The model file to write."
    )
    parser.add_argument(
        "--data",
        type=flags.path_or_url,
        metavar="TABLE",
        help="Rows like those it was built on: the baseline for monitoring, the reference for "
        "reasons, and with --target the probability of a card that states none.",
    )
    parser.add_argument(
        "--reconcile",
        metavar="COL",
        help="Column of --data with production's scores. If a row differs, no model is written.",
    )
    flags.add_setting_flags(
        parser, "target", "event", "event_is", "id", "time", "weight", "frequency"
    )
    flags.add_config_flag(parser, "Settings file, for the scaling, special codes and reasons")
    flags.add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from bmaforest.importing.model import import_files
    from bmaforest.tables.reading import table_source

    settings = validated(Settings, {"preset": "scorecard"} | flags.values_from(arguments, Settings))
    out = arguments.out.expanduser()
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file's name, such as model.bmaf.")
    for given in (*arguments.files, arguments.data, arguments.config):
        if isinstance(given, Path) and given.exists() and out.exists() and out.samefile(given):
            raise InputError(f"The model would replace {given}. Give --out another name.")
    data = None if arguments.data is None else table_source(arguments.data, settings.reading).load()
    imported = import_files(arguments.files, settings, data, arguments.reconcile)
    model = imported.model
    model.save(out)
    form = f"a formula of {counted(len(model.inputs_used), 'input')}"
    if model.card:
        form = f"a card of {counted(len(model.card.characteristics), 'characteristic')}"
        form += f" and {counted(model.card.row_count, 'row')}"
    target = model.schema.target
    event = f" = {target.classes[-1]}" if target.classes else ""
    lines = [f"Imported {form}, for {target.name}{event}.", *(data.facts.notes if data else ())]
    for line in (*lines, *imported.notes, *imported.assumed, f"Wrote {out}."):
        print(printable(line))
