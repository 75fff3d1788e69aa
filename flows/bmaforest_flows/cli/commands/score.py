"""`bmaforest score`: score a table with a saved model. It starts no server."""

import argparse
import sys
import warnings
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import get_args

from bmaforest.errors import DataWarning
from bmaforest.phrases import counted, printable
from bmaforest.settings.database_urls import IfExists
from bmaforest.settings.shortlist import ShortlistSettings
from bmaforest.tables.atomic_files import is_stdout
from bmaforest_flows.cli import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model_argument(parser)
    flags.add_table_argument(parser)
    parser.add_argument(
        "--out",
        type=flags.path_or_url,
        required=True,
        metavar="FILE",
        help="A .csv, .csv.gz or .parquet file, or a database's URL. A * stands for the name of "
        "the file that is scored.",
    )
    flags.add_id_flag(parser)
    parser.add_argument(
        "--reasons",
        type=int,
        default=0,
        metavar="K",
        help="Add the K strongest reasons for each row.",
    )
    parser.add_argument(
        "--accept",
        action="append",
        default=[],
        metavar="COL",
        help="Score although this input looks broken in most rows. May be repeated.",
    )
    cluster = parser.add_argument_group(
        "scoring on Dask",
        "Each file of a Parquet folder or a pattern is scored into a file of the folder --out.",
    )
    flags.add_setting_flags(
        cluster,
        "execution.dask",
        "execution.workers",
        dask="local, or a scheduler's address such as tcp://127.0.0.1:8786.",
        workers="Processes for --dask local. Default: one per core.",
    )
    writing = parser.add_argument_group("writing to a database")
    writing.add_argument("--out-table", metavar="NAME", help="The table for the scores.")
    writing.add_argument(
        "--if-exists",
        choices=get_args(IfExists),
        help="If that table exists: append the rows whose IDs it lacks, also update those that "
        "differ, or replace its rows. Default: fail.",
    )
    shortlist = parser.add_argument_group("selecting rows")
    flags.add_setting_flags(shortlist, *ShortlistSettings.model_fields, of=ShortlistSettings)
    flags.add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from bmaforest.scoring.batch import Options, destination
    from bmaforest.scoring.model import load
    from bmaforest.scoring.rounds import plan_round
    from bmaforest_flows.pipeline.scoring import each_in_turn, table_scorer

    settings, rule = flags.settings_from(arguments), flags.group_from(arguments, ShortlistSettings)
    options = Options(arguments.reasons, settings.reading, rule, arguments.id, arguments.accept)
    source, out = (it if isinstance(it, str) else str(it) for it in (arguments.file, arguments.out))
    place_of = partial(
        destination, table=arguments.out_table, if_exists=arguments.if_exists, model=arguments.model
    )
    place_of(out)
    planned = plan_round(source, out)

    def score_one(table: str, out: str) -> int:
        scored = scorer(table, place := place_of(out))
        stream = sys.stderr if isinstance(place, Path) and is_stdout(place) else sys.stdout
        for line in (*scored.notes, f"Scored {counted(scored.rows, 'row')} into {place}."):
            print(printable(line), file=stream)
        _warn(scored.warnings)
        if scored.counts.unseen or scored.counts.infinite:
            print("_WARN_ marks the rows.", file=sys.stderr)
        return scored.rows

    _warn(planned.warnings)
    if planned.done:
        print(f"Scored before, and left as they are: {counted(planned.done, 'file')}.")
    with table_scorer(load(arguments.model), options, settings.execution) as scorer:
        each_in_turn(planned.due, score_one)


def _warn(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        warnings.warn(sentence, DataWarning, stacklevel=1)
