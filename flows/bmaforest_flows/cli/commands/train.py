"""`bmaforest train`"""

import argparse
from importlib import import_module
from typing import Any

from bmaforest_flows.cli import flags
from bmaforest_flows.cli.launch import launching
from bmaforest_flows.pipeline.jobs import Job, check_base, training_job
from bmaforest_flows.pipeline.summary_text import tell_results, tell_whereabouts
from bmaforest_flows.servers.deployments import FLOWS

OUT_FILES = "model.bmaf, summary.json, report.html, inputs.csv and settings.toml"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_flags(parser, "preset", "paper.base")


def add_training_flags(parser: argparse.ArgumentParser, *method: str) -> None:
    """`method` names the settings that choose the preset."""
    flags.add_table_argument(parser)
    flags.add_setting_flags(
        parser, "target", "event", "event_is", *method, "trees", "weighting", "seed"
    )
    flags.add_config_flag(parser)
    flags.add_out_flag(parser, OUT_FILES)
    columns = (
        "id",
        "frequency",
        "weight",
        "time",
        "drop",
        "keep",
        "protected",
        "prior",
        "report.segment",
    )
    flags.add_setting_flags(parser.add_argument_group("columns"), *columns)
    evidence = parser.add_argument_group("your own evidence")
    flags.add_setting_flags(
        evidence, "test_from", "partition", "test_file", "incumbent", "rejects.file"
    )
    running = parser.add_argument_group("running and registering")
    for name in ("workers", "dask", "device", "register_as", "promote", "allow_changes"):
        flags.add_setting_flags(running, f"execution.{name}")
    flags.add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    settings = flags.settings_from(arguments)
    check_base(flags.given(arguments, "paper.base"), settings)
    job = training_job(arguments.file, settings, arguments.out)
    name = settings.preset if f"train:{settings.preset}" in FLOWS else "train"
    with launching() as launch:
        from bmaforest.presets.registry import method_of
        from bmaforest_flows.pipeline.training import train_and_publish

        for library in method_of(settings).libraries(settings):
            import_module(library)
        summary = launch.run_flow(name, parameters_of(job, arguments), train_and_publish, job, name)
    print(tell_results(summary), tell_whereabouts(summary, job.out), sep="\n\n")


def parameters_of(job: Job, arguments: argparse.Namespace) -> dict[str, Any]:
    """Those with which the flow would do what the command does."""
    settings = job.settings.model_dump(mode="json", exclude_defaults=True)
    target = settings.pop("target")
    return {"file": arguments.file, "target": target, "out": job.out, "settings": settings}
