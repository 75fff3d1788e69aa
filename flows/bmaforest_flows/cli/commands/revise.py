"""`bmaforest revise`: a new model with other calibration, grades, decisions or wording."""

import argparse
from pathlib import Path

from bmaforest.errors import InputError
from bmaforest.phrases import printable
from bmaforest.settings import Settings
from bmaforest_flows.cli import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model_argument(parser)
    parser.add_argument(
        "--config",
        type=Path,
        required=True,
        metavar="FILE.toml",
        help="The settings to change. What the file leaves out stays as it is.",
    )
    parser.add_argument(
        "--data",
        type=flags.path_or_url,
        metavar="TABLE",
        help="Rows over which a mean or a share is met, or to whose outcomes the calibration is "
        "refitted. Default: the rows that the model learned from.",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="MODEL", help="The file for the new model."
    )
    flags.add_setting_flags(parser, "event_is")
    flags.add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from bmaforest.runs.revision import revise

    out = arguments.out.expanduser()
    for given in filter(None, (arguments.model, arguments.config, arguments.data)):
        if out.exists() and (path := Path(given).expanduser()).exists() and out.samefile(path):
            raise InputError(f"The new model would replace {given}. Give --out another name.")
    model = revise(arguments.model, flags.values_from(arguments, Settings), arguments.data)
    model.save(out)
    revision = model.revisions[-1]
    for change in revision.changes:
        print(printable(f"{change.part}: was {change.before}; is {change.after}."))
    print(printable(f"Wrote {out}: model {model.fingerprint[:12]}, from {revision.parent[:12]}."))
