"""`bmaforest demo`"""

import argparse

from bmaforest.tables.atomic_files import replacing
from bmaforest_flows.cli.commands.train import OUT_FILES
from bmaforest_flows.cli.flags import add_out_flag
from bmaforest_flows.cli.launch import launching
from bmaforest_flows.pipeline.jobs import demo_job
from bmaforest_flows.pipeline.summary_text import tell_results, tell_whereabouts

TABLE_FILE = "loans.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_out_flag(parser, OUT_FILES)


def run(arguments: argparse.Namespace) -> None:
    job = demo_job(arguments.out)
    with launching() as launch:
        from bmaforest_flows.demo import COMPARISON_FOLDER, train_then_compare

        summary, found = launch.run_flow("demo", {"out": job.out}, train_then_compare, job)
    table = job.out and job.out / TABLE_FILE
    if table:
        with replacing(table) as scratch:
            job.prepared.table.frame.to_csv(scratch, index=False)
    folder = job.out and job.out / COMPARISON_FOLDER
    blocks = (
        tell_results(summary),
        tell_whereabouts(summary, job.out, table),
        "And now every preset on the same table, as bmaforest compare runs them.",
        tell_results(found),
        tell_whereabouts(found, folder, table),
    )
    print(*blocks, sep="\n\n")
