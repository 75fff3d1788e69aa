"""`bmaforest compare`"""

import argparse

from bmaforest.evaluation.contenders import comparison_settings
from bmaforest.settings import Settings
from bmaforest_flows.cli import flags
from bmaforest_flows.cli.commands.train import add_training_flags, run_job
from bmaforest_flows.pipeline.jobs import check_comparing, job_from_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_flags(parser, "compare.presets", "compare.folds", "compare.tolerance")


def run(arguments: argparse.Namespace) -> None:
    settings = comparison_settings(flags.values_from(arguments, Settings))
    job = job_from_file(arguments.file, settings, arguments.out, check=check_comparing)
    run_job("compare:compare", job, arguments)
