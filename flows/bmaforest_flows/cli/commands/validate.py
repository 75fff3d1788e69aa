"""`bmaforest validate`"""

import argparse

from bmaforest.errors import InputError
from bmaforest.settings import Settings
from bmaforest_flows.cli import flags
from bmaforest_flows.cli.launch import launching
from bmaforest_flows.pipeline.jobs import check_out
from bmaforest_flows.pipeline.summary_text import tell_report, tell_validation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="A model.bmaf file, or an MLflow URI. None with --score."
    )
    # With nargs="?" instead, a flag between the model and the table would be refused.
    parser.add_argument("file", metavar="FILE", help="A table with outcomes.").required = False
    parser.add_argument(
        "--score",
        metavar="COL",
        help="Judge this column of probabilities, points or grades, in place of a model.",
    )
    outcomes = "Column of outcomes. Default: the model's target."
    flags.add_setting_flags(parser, "target", "event", "event_is", "incumbent", target=outcomes)
    flags.add_config_flag(parser)
    flags.add_out_flag(parser, "report.html and summary.json")
    columns = ("id", "time", "frequency", "weight", "protected", "prior", "report.segment")
    flags.add_setting_flags(
        parser.add_argument_group("columns"),
        *columns,
        id="ID columns. Rows that share an ID count as one observation.",
        time="Column of dates or periods. With --id, it gives the migration between grades.",
        protected="Columns such as sex or age, by whose groups decisions are compared.",
    )
    flags.add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    *models, table = [one for one in (arguments.model, arguments.file) if one is not None]
    if len(models) != (arguments.score is None):
        raise InputError("Give a model and then a table, or --score COL and a table alone.")
    model, file = next(iter(models), None), flags.path_or_url(table)
    check_out(arguments.out)

    from bmaforest.runs.validation import prepare_validation, validation_settings

    settings = validation_settings(flags.values_from(arguments, Settings))
    found = prepare_validation(model, file, settings, arguments.score)
    shown = {"model": model, "file": file, "score": arguments.score, "out": arguments.out}
    with launching() as launch:
        from bmaforest_flows.validate import publish

        shown["settings"] = settings
        summary, report = launch.run_flow("validate", shown, publish, found, model, arguments.out)
    print(tell_validation(summary), tell_report(summary["mlflow_run_id"], report), sep="\n\n")
