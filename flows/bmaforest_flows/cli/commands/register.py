"""`bmaforest register`"""

import argparse

from bmaforest.errors import InputError
from bmaforest.phrases import printable
from bmaforest.settings import Settings, make_settings
from bmaforest_flows.cli import flags
from bmaforest_flows.cli.launch import launching
from bmaforest_flows.pipeline.summary_text import registration


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model_argument(parser)
    parser.add_argument("name", metavar="NAME", help="Its name in MLflow's registry.")
    flags.add_setting_flags(
        parser,
        "execution.promote",
        "execution.allow_changes",
        promote="Make it the champion if it beats the present one on --data.",
    )
    parser.add_argument(
        "--data",
        type=flags.path_or_url,
        metavar="TABLE",
        help="With --promote: new rows with outcomes, on which to compare it with the champion. "
        "A first version needs none, nor does a revision of the champion.",
    )
    flags.add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    named = {"execution": {"register_as": arguments.name}}
    settings = make_settings(flags.values_from(arguments, Settings), named)

    from bmaforest.runs.validation import prepare_validation
    from bmaforest.scoring.model import load

    model, data = load(arguments.model), arguments.data
    on_data = None if data is None else prepare_validation(model, data, settings)
    if on_data and on_data.review.broken:
        raise InputError(f"--data cannot judge this model: {' '.join(on_data.review.broken)}")
    shown = {"model": arguments.model, "data": data, "settings": settings}
    with launching() as launch:
        from bmaforest_flows.pipeline.registering import register_model

        work = register_model, model, arguments.model, settings.execution, on_data
        record = launch.run_flow("register", shown, *work)
    print(printable(registration(record)))
