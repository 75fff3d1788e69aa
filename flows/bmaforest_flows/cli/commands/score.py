"""`bmaforest score`: score a table with a saved model. It starts no server."""

import argparse
import sys
import warnings
from pathlib import Path
from typing import get_args

from bmaforest.atomic_files import is_stdout
from bmaforest.database_urls import IfExists
from bmaforest.errors import DataWarning
from bmaforest.phrases import counted, printable
from bmaforest.settings.shortlist import ShortlistSettings
from bmaforest_flows.cli import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model_argument(parser)
    flags.add_table_argument(parser)
    parser.add_argument(
        "--out",
        type=flags.path_or_url,
        required=True,
        metavar="FILE",
        help="A .csv, .csv.gz or .parquet file, or a database's URL.",
    )
    flags.add_id_flag(parser)
    parser.add_argument(
        "--reasons",
        type=int,
        default=0,
        metavar="K",
        help="Add the K strongest reasons for each row.",
    )
    writing = parser.add_argument_group("writing to a database")
    writing.add_argument("--out-table", metavar="NAME", help="The table for the scores.")
    writing.add_argument(
        "--if-exists",
        choices=get_args(IfExists),
        help="If that table exists: append the rows whose IDs it lacks, or replace its rows. "
        "Default: fail.",
    )
    shortlist = parser.add_argument_group("selecting rows")
    flags.add_setting_flags(shortlist, *ShortlistSettings.model_fields, of=ShortlistSettings)
    flags.add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from bmaforest.scoring.batch import destination, score_file
    from bmaforest_flows.pipeline.model_source import load_model

    reading = flags.settings_from(arguments).reading
    rule = flags.group_from(arguments, ShortlistSettings)
    out = destination(arguments.out, arguments.out_table, arguments.if_exists, arguments.model)
    model = load_model(arguments.model)
    counts = score_file(model, arguments.file, out, arguments.reasons, reading, rule, arguments.id)
    stream = sys.stderr if isinstance(out, Path) and is_stdout(out) else sys.stdout
    for line in (*counts.notes, f"Scored {counted(counts.rows, 'row')} into {out}."):
        print(printable(line), file=stream)
    for sentence in counts.warnings:
        advice = " _WARN_ marks the rows." if "scored as missing" in sentence else ""
        warnings.warn(f"{sentence}{advice}", DataWarning, stacklevel=1)
