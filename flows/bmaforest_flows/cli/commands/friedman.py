"""`bmaforest friedman`: the second paper's study."""

import argparse

from bmaforest.settings.brf import StudySettings
from bmaforest_flows.cli import flags
from bmaforest_flows.cli.launch import launching
from bmaforest_flows.pipeline.jobs import check_out
from bmaforest_flows.pipeline.summary_text import tell_report
from bmaforest_flows.pipeline.text_table import aligned


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_out_flag(parser, "the report, table and plots")
    flags.add_setting_flags(parser, *StudySettings.model_fields, of=StudySettings)


def run(arguments: argparse.Namespace) -> None:
    settings = flags.group_from(arguments, StudySettings)
    check_out(arguments.out)

    from bmaforest.studies.friedman.results import HEADER, table_rows
    from bmaforest.studies.friedman.study import chosen_methods

    chosen_methods(settings)
    with launching() as launch:
        from bmaforest_flows.friedman import run_study

        shown = {"settings": settings, "out": arguments.out}
        result = launch.run_flow("friedman", shown, run_study, settings, arguments.out)
    print(f"RMSE over {settings.folds} folds, with 95% intervals. The noise alone gives 1.\n")
    print(aligned(HEADER, table_rows(result.study)), end="\n\n")
    for note in result.study.notes:
        print(f"Note: {note}")
    print(tell_report(result.mlflow_run_id, result.report))
