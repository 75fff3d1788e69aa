"""`bmaforest monitor`: later periods against a model's training data."""

import argparse
from typing import TYPE_CHECKING, Any

from bmaforest.phrases import printable
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest_flows.cli import flags
from bmaforest_flows.pipeline.jobs import check_out
from bmaforest_flows.pipeline.summary_text import tell_report
from bmaforest_flows.pipeline.text_table import aligned

if TYPE_CHECKING:
    from bmaforest.monitoring.periods import Monitoring, Period

PRINTED_ALARMS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model_argument(parser)
    parser.add_argument(
        "files",
        metavar="FILE",
        nargs="+",
        help="Tables, folders or patterns, or a database's URL. Periods go by the dates in their "
        "names, or else in the order given.",
    )
    flags.add_out_flag(parser, "report.html and summary.json")
    flags.add_setting_flags(parser, "time", "every", "id", "fail_on_breach", of=MonitoringSettings)
    flags.add_setting_flags(parser, "dask", "workers", of=MonitoringSettings)
    flags.add_config_flag(parser, "Monitoring settings, thresholds included")
    flags.add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from bmaforest_flows.cli.launch import launching

    settings = flags.group_from(arguments, MonitoringSettings)
    check_out(arguments.out)

    from bmaforest_flows.pipeline.monitoring import compare_periods

    monitoring = compare_periods(arguments.model, arguments.files, settings)
    parameters = {name: vars(arguments)[name] for name in ("model", "files", "out")}
    try:
        with launching() as launch:
            from bmaforest_flows.monitor import publish
            from bmaforest_flows.tracking.drift import with_earlier_runs

            monitoring = with_earlier_runs(monitoring)
            shown = parameters | {"settings": settings}
            result: Any = launch.run_flow(
                "monitor", shown, publish, lambda: monitoring, *parameters.values()
            )
    finally:
        # The findings matter most when the run fails, on a breach or on a server.
        print(_describe(monitoring), flush=True)
    print(f"\n{tell_report(result.mlflow_run_id, result.report)}")


def _describe(monitoring: "Monitoring") -> str:
    from bmaforest.monitoring.remarks import remarks, what_moved
    from bmaforest.monitoring.series import period_table
    from bmaforest.tables.names import listed

    latest, alarms = monitoring.periods[-1], monitoring.alarms
    lines = [f"Status as of {latest.name}: {monitoring.status}", *what_moved(monitoring)]
    lines += [f"  {alarm.status:<7}  {alarm.text}" for alarm in alarms[:PRINTED_ALARMS]]
    if len(alarms) > PRINTED_ALARMS:
        lines.append(f"  and {len(alarms) - PRINTED_ALARMS:,} more, in the report")
    doubts = [finding for finding in monitoring.findings if finding.grade == "unconfirmed"]
    lines += [f"{one.heading}: {one.text}" for one in doubts[:PRINTED_ALARMS]]
    for grade in ("untested", "noise"):
        if found := [finding for finding in monitoring.findings if finding.grade == grade]:
            named = listed(list(dict.fromkeys(finding.subject for finding in found)))
            lines.append(f"Past a threshold, but {found[0].heading.lower()}: {named}.")
    lines += filter(None, [monitoring.history])
    if monitoring.reported is None:
        alarmed = [period for period in monitoring.new_periods if period.alarms]
        lines += [_first_alarm(period) for period in alarmed[-PRINTED_ALARMS:]]
    lines += remarks(monitoring)
    lines += [f"Note: {note}" for note in (*latest.notes, *monitoring.notes)]
    table = aligned(*period_table(monitoring), left=2)
    return "\n".join([table, "", *map(printable, lines)])


def _first_alarm(period: "Period") -> str:
    first, *others = period.alarms
    more = f" And {len(others):,} more." if others else ""
    return f"  {first.status:<7}  {period.name}: {first.text}{more}"
