"""`bmaforest export`: a model as score code, ONNX or PMML."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from bmaforest.errors import InputError
from bmaforest.export.exporters import DIALECT_NAMES, EXPORTERS, Naming, Request
from bmaforest.phrases import printable
from bmaforest.settings.database_urls import Url
from bmaforest.tables.atomic_files import replacing
from bmaforest_flows.cli import flags
from bmaforest_flows.running.errors import RunError

if TYPE_CHECKING:
    from bmaforest.scoring.model import Model
    from bmaforest.tables.table import Table

DEFAULT_TABLE = "scoring_input"
_REFUSALS = {
    "dialect": "--dialect chooses an SQL engine: leave it out with --to {}.",
    "verify": "--verify runs SQL only. With --to {}, leave it out. SAS code has --self-test.",
    "self_test": "--self-test writes SQL or SAS: leave it out with --to {}.",
    "table": "--table is for SQL and SAS: leave it out with --to {}.",
    "id": "--id is for SQL and SAS: leave it out with --to {}.",
    "names": "--names is for SQL and SAS: leave it out with --to {}.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model_argument(parser)
    kinds = ", or ".join(exporter.about for exporter in EXPORTERS.values())
    parser.add_argument("--to", required=True, choices=EXPORTERS, help=f"Write {kinds}.")
    parser.add_argument(
        "--dialect", choices=DIALECT_NAMES, help=f"The SQL engine. Default: {Request.dialect}."
    )
    parser.add_argument(
        "--table",
        metavar="NAME",
        help=f"The table to score, as NAME or SCHEMA.NAME. Default: {DEFAULT_TABLE}.",
    )
    parser.add_argument(
        "--reasons", type=int, default=0, metavar="K", help="Add each row's top K reasons."
    )
    flags.add_id_flag(parser)
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="Where to write. Default: standard output."
    )
    parser.add_argument(
        "--verify",
        type=flags.path_or_url,
        metavar="FILE",
        help="First run the SQL on this table, and compare it with the model's own scores. "
        "With a database's URL, it runs there on --table.",
    )
    parser.add_argument(
        "--self-test",
        type=flags.path_or_url,
        metavar="FILE",
        help="Instead write code that tests itself in your engine. It carries rows of this table, "
        "rows on the thresholds and their scores, and gives the rows that differ.",
    )
    parser.add_argument(
        "--names",
        choices=get_args(Naming),
        help=f"Whose columns to write. Default: {Request.names}, as in bmaforest score.",
    )
    flags.add_reading_flags(parser, database=False)


def run(arguments: argparse.Namespace) -> None:
    from bmaforest.scoring.model import load

    _check_flags(arguments)
    model = load(arguments.model)
    request = Request(
        DEFAULT_TABLE if arguments.table is None else arguments.table,
        arguments.dialect or _dialect_of(arguments.verify),
        arguments.reasons,
        arguments.id,
        arguments.names or Request.names,
        _read(arguments.self_test, arguments) if arguments.self_test else None,
    )
    code = EXPORTERS[arguments.to].load()(model, request)
    if arguments.verify:
        # Standard output may be carrying the code.
        print(_verified(model, request, arguments), file=None if arguments.out else sys.stderr)

    if arguments.out is None:
        sys.stdout.buffer.write(code)
        sys.stdout.buffer.flush()
    else:
        with replacing(arguments.out) as scratch:
            scratch.write_bytes(code)
        print(printable(f"Wrote {arguments.out}."))


def _check_flags(arguments: argparse.Namespace) -> None:
    for flag, refusal in _REFUSALS.items():
        if getattr(arguments, flag) and flag not in EXPORTERS[arguments.to].flags:
            raise InputError(refusal.format(arguments.to))
    if str(arguments.self_test).lower().endswith((".sql", ".sas")):
        raise InputError("--self-test takes a table of sample rows. The code goes to --out.")
    out = arguments.out
    if out is None and EXPORTERS[arguments.to].is_binary and sys.stdout.isatty():
        raise InputError(f"--to {arguments.to} is no text: name a file with --out.")
    for place in (Path(arguments.model), arguments.verify, arguments.self_test):
        source = place.file if isinstance(place, Url) else place
        if out and source and out.exists() and source.exists() and out.samefile(source):
            raise InputError(f"--out would replace {source}: give another name.")


def _dialect_of(place: Path | Url | None) -> str:
    if not isinstance(place, Url):
        return Request.dialect
    from bmaforest.export.sql.verification import dialect_of

    return dialect_of(place)


def _read(place: Path | Url, arguments: argparse.Namespace) -> "Table":
    from bmaforest import read_table
    from bmaforest.tables.table import Table

    reading = flags.settings_from(arguments).reading.model_dump(exclude_unset=True)
    table = arguments.table if isinstance(place, Url) else None
    return Table.of(read_table(place, **reading, table=table))


def _verified(model: "Model", request: Request, arguments: argparse.Namespace) -> str:
    from bmaforest.export.sql.verification import verify, verify_live

    dialect, place = request.dialect, arguments.verify
    if isinstance(place, Url):
        result = verify_live(model, place, request)
        engine = result.engine
    else:
        result = verify(model, dialect, _read(place, arguments), request.reasons, request.names)
        engine = result.engine + (", standing in for PostgreSQL" if dialect == "postgres" else "")
    largest = f"largest difference {result.largest_difference:.3g}"
    if result.rows_that_differ:
        raise RunError(
            f"The SQL differs from the model on {result.rows_that_differ:,} of {result.rows:,} "
            f"rows in {engine}: {largest}, first at {result.first}. No code was written."
        )
    return f"Verified on {result.rows:,} rows in {engine}: {largest}."
