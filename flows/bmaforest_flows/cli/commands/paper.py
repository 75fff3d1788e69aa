"""`bmaforest paper`"""

import argparse
from pathlib import Path

from bmaforest.errors import InputError
from bmaforest_flows.cli.commands.train import OUT_FILES
from bmaforest_flows.cli.flags import add_out_flag, add_setting_flags, settings_from
from bmaforest_flows.cli.launch import launching
from bmaforest_flows.pipeline.jobs import DEFAULT_HMEQ, MAX_REPEATS, paper_job
from bmaforest_flows.pipeline.summary_text import tell_remarks, tell_tables, tell_whereabouts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        nargs="?",
        metavar="FILE",
        help=f"A copy of HMEQ. Default: {DEFAULT_HMEQ}, which is downloaded if it is absent.",
    )
    add_setting_flags(parser, "seed")
    parser.add_argument(
        "--repeats",
        type=int,
        default=0,
        metavar="N",
        help="Also run N seeds, and show the spread and the paired differences.",
    )
    add_out_flag(parser, OUT_FILES)


def run(arguments: argparse.Namespace) -> None:
    if not 0 <= arguments.repeats <= MAX_REPEATS:
        raise InputError(f"--repeats is {arguments.repeats}: give 0 to {MAX_REPEATS:,}.")
    seed = settings_from(arguments).seed
    job = paper_job(arguments.file, seed, arguments.out)
    parameters = {
        "file": arguments.file,
        "seed": seed,
        "repeats": arguments.repeats,
        "out": job.out,
    }
    with launching() as launch:
        from bmaforest_flows.paper import reproduce

        summary = launch.run_flow("paper", parameters, reproduce, job, arguments.repeats)
    blocks = (
        tell_tables(summary),
        tell_remarks(summary),
        tell_whereabouts(summary, job.out),
    )
    print(*filter(None, blocks), sep="\n\n")
