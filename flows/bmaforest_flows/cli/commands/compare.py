"""`bmaforest compare`"""

import argparse

from bmaforest.evaluation.contenders import comparison_settings
from bmaforest.settings import Settings
from bmaforest_flows.cli import flags
from bmaforest_flows.cli.commands.train import add_training_flags, parameters_of
from bmaforest_flows.cli.launch import launching
from bmaforest_flows.pipeline.jobs import comparison_job
from bmaforest_flows.pipeline.summary_text import tell_results, tell_whereabouts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_flags(parser, "compare.presets", "compare.folds", "compare.tolerance")


def run(arguments: argparse.Namespace) -> None:
    settings = comparison_settings(flags.values_from(arguments, Settings))
    job = comparison_job(arguments.file, settings, arguments.out)
    with launching() as launch:
        from bmaforest_flows.pipeline.training import compare_and_publish

        shown = parameters_of(job, arguments)
        summary = launch.run_flow("compare", shown, compare_and_publish, job)
    print(tell_results(summary), tell_whereabouts(summary, job.out), sep="\n\n")
