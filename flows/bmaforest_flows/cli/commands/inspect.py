"""`bmaforest inspect`: each column's role and level, and why."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from bmaforest.errors import InputError
from bmaforest.phrases import counted, printable
from bmaforest.tables.atomic_files import replacing
from bmaforest_flows.cli import flags
from bmaforest_flows.pipeline.text_table import aligned


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_table_argument(parser)
    roles = ("id", "frequency", "weight", "time", "drop", "keep", "protected")
    flags.add_setting_flags(parser, "target", "event", "event_is", *roles)
    flags.add_config_flag(parser)
    parser.add_argument("--json", action="store_true", help="Print JSON in place of the table.")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE.toml",
        help="Also write the roles and levels as a settings file to edit.",
    )
    flags.add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from bmaforest.tables.intake import inspect_table
    from bmaforest.tables.reading import table_source
    from bmaforest.training.settings_file import settings_text

    settings, out = flags.settings_from(arguments), arguments.out
    source = table_source(arguments.file, settings.reading)
    table = source.load()
    if out is not None and source.file is not None and out.exists() and out.samefile(source.file):
        raise InputError(f"The output {out} would replace the table. Give --out another name.")
    columns, notes = inspect_table(table, settings)
    if out is not None:
        with replacing(out) as scratch:
            scratch.write_text(settings_text(columns, settings), encoding="utf-8")

    if arguments.json:
        listing = [asdict(column) for column in columns]
        print(json.dumps({"rows": len(table), "columns": listing, "notes": notes}, indent=2))
        return
    print(f"{counted(len(table), 'row')}, {counted(len(columns), 'column')}\n")
    fields = ("role", "level", "missing", *(["label"] if any(c.label for c in columns) else []))
    header = ("column", *fields, "reason")
    cells = (vars(c) | {"column": c.name, "missing": f"{c.missing:7.1%}"} for c in columns)
    lines = [[cell[name] for name in header] for cell in cells]
    print(aligned(header, lines, left=len(header), wrap=True))
    if out is not None:
        notes = (*notes, f"Wrote {out}. Edit it, and give it to train with --config.")
    if notes:
        print("", *map(printable, notes), sep="\n")
