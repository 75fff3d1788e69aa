"""A training run's summary in words, for the terminal and for its page in Prefect."""

import os
import shlex
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

from bmaforest.phrases import listed, printable
from bmaforest.reporting.pages.formats import p_value
from bmaforest_flows.pipeline.text_table import aligned
from bmaforest_flows.tracking.headline import MEASURES, figure, judged_partition
from bmaforest_flows.tracking.places import MODEL_FILE, OWN_STORE, REPORT_FILE, is_remote

MAX_LISTED = 8
WIDTH = 100


class Remark(NamedTuple):
    text: str
    is_warning: bool = False


def results_table(summary: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """Every weighting and challenger, on the rows that the run learned least from."""
    saved = summary["weighting"]
    partition = judged_partition(summary)
    label = f"{saved} (saved)" if len(summary["metrics"]) > 1 else summary["preset"]
    models = {
        f"bmaforest {label if name == saved else name}": summary["metrics"][name][partition]
        for name in dict.fromkeys([saved, *summary["metrics"]])
    }
    models |= {
        "your incumbent" if name == "incumbent" else f"scikit-learn {name}": on[partition]
        for name, on in summary["challengers"].items()
        if partition in on
    }
    shown = [key for key in MEASURES if key in summary["metrics"][saved][partition]]
    header = [
        f"On {summary['partitions'][partition]:,} {partition} rows",
        *(MEASURES[key][0] for key in shown),
    ]
    rows = [
        [name, *(figure(key, figures.get(key)) for key in shown)]
        for name, figures in models.items()
    ]
    return header, rows


def presets_table(summary: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """A comparison's presets, the most readable first."""
    models = summary["models"]
    loss, skill = ("rmse", "r2") if "rmse" in models[0]["cross_validated"] else ("log_loss", "auc")
    header = ["Preset", "Size", f"{MEASURES[loss][0]}, folds", "Loss above the best"]
    tested = [loss, skill] if "test" in models[0] else []
    rows = [
        [
            f"{one['name']}{' (recommended)' * (one['name'] == summary['recommended'])}",
            f"{one['size']:,}",
            figure(loss, one["cross_validated"][loss]),
            f"{one['excess_loss']['value']:.1%}",
            *(figure(key, one["test"][key]) for key in tested),
        ]
        for one in models
    ]
    return header + [f"{MEASURES[key][0]}, test" for key in tested], rows


def recommendation(summary: dict[str, Any]) -> list[str]:
    """Nothing, unless presets were compared."""
    if "models" not in summary:
        return []
    kind = "smallest preset that ran and" if summary["left_out"] else "most readable preset"
    return [
        f"Recommended: {summary['recommended']}, the {kind} whose loss on "
        f"{summary['folds']} folds of the training rows is within "
        f"{100 * summary['tolerance']:g}% of the best. Size counts a card's rows or a forest's "
        "leaves.",
        *(f"Note: {note}" for note in summary["comparison_notes"]),
    ]


def tell_results(summary: dict[str, Any]) -> str:
    blocks = [
        aligned(*presets_table(summary)) if "models" in summary else "",
        "\n".join(map(_wrapped, recommendation(summary))),
        "\n".join(map(_wrapped, opening(summary))),
        aligned(*results_table(summary)),
        aligned(*grades_table(summary)) if "grades" in summary else "",
        tell_remarks(summary),
    ]
    return "\n\n".join(filter(None, blocks))


def validation_table(summary: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    figures = summary["validation"]
    shown = [key for key in MEASURES if key in figures]
    header = [f"On {figures['rows']:,} rows", *(MEASURES[key][0] for key in shown)]
    name = summary["score"]["name"] if "score" in summary else "The model"
    return header, [[name, *(figure(key, figures[key]) for key in shown)]]


def grades_table(summary: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    forms = {"rows": ",.0f", "events": ",.0f", "predicted": ".2%", "observed": ".2%"}
    rows = [
        [
            one["grade"],
            *("n/a" if one[key] is None else format(one[key], form) for key, form in forms.items()),
            "n/a" if one["jeffreys_p"] is None else p_value(one["jeffreys_p"]),
        ]
        for one in summary["grades"]
    ]
    return ["Grade", "Rows", "Events", "Predicted", "Observed", "Jeffreys p"], rows


def verdict_lines(summary: dict[str, Any]) -> list[Remark]:
    """A validation's opening verdict."""
    lines = []
    for name, one in summary["verdict"].items():
        status = "not judged" if one["status"] == "unknown" else one["status"]
        text = f"{name.capitalize()}: {status}. {one['words']}"
        lines.append(Remark(text, status in ("warning", "breach")))
    return lines


def tell_validation(summary: dict[str, Any]) -> str:
    blocks = [
        _wrapped(f"Validating {summary['target']}{_event(summary)} on {summary['source']}."),
        "\n".join(_wrapped(line.text) for line in verdict_lines(summary)),
        aligned(*validation_table(summary)),
        aligned(*grades_table(summary)) if "grades" in summary else "",
        tell_remarks(summary),
    ]
    return "\n\n".join(filter(None, blocks))


def _event(summary: dict[str, Any]) -> str:
    event = ", ".join(summary[key] for key in ("event", "event_is") if key in summary)
    return event and f" (event: {event})"


def tell_remarks(summary: dict[str, Any]) -> str:
    return "\n".join(_wrapped(remark.text) for remark in remarks(summary))


def remarks(summary: dict[str, Any]) -> list[Remark]:
    """Notes, columns left out, further results, warnings and what the registry did."""
    results = []
    if "cutoff" in summary:
        results.append(
            "Probabilities are corrected to the prior. A cut-off of "
            f"{summary['cutoff']:.4g} matches 0.5 on the rows as sampled."
        )
    if incumbent := summary.get("incumbent"):
        results.append(_incumbent(incumbent))
    if decisions := summary.get("decisions"):
        results += _decisions(decisions, summary.get("actions", []))
    results += [_fairness(*column) for column in summary.get("fairness", {}).items()]
    if resumed := summary.get("resumed_tasks"):
        results.append(f"Resumed: {resumed} tasks were kept from an unfinished run.")
    return [
        *(Remark(f"Note: {note}") for note in summary["notes"]),
        *(Remark(line, True) for line in _left_out(summary.get("rejected", {}))),
        *map(Remark, results),
        *(Remark(f"Warning: {warning}", True) for warning in summary["warnings"]),
        *([Remark(registration(summary["registry"]))] if "registry" in summary else []),
    ]


def _left_out(reasons: dict[str, str]) -> list[str]:
    """A leak that is only counted here is named by its warning."""
    lines = [f"Left out {name!r}: {reason}" for name, reason in reasons.items()]
    if len(lines) > MAX_LISTED:
        rest = [repr(name) for name in reasons][MAX_LISTED - 1 :]
        lines[MAX_LISTED - 1 :] = [f"Left out {listed(rest, 3)}: see the report."]
    return lines


def tell_whereabouts(summary: dict[str, Any], out: Path | None, example: Path | None = None) -> str:
    model = str(out / MODEL_FILE) if out else summary["model_uri"]
    table = shlex.quote(str(example)) if example else "FILE"
    store = f", with MLFLOW_TRACKING_URI={OWN_STORE}"
    first = "" if is_remote() else "bmaforest ui, then "
    lines = [
        f"Report   {out / REPORT_FILE if out else f'{REPORT_FILE} in the MLflow run'}",
        f"Score    bmaforest score {shlex.quote(model)} {table} --out scores.csv",
        f"Model    {summary['model_uri']}{'' if os.environ.get('MLFLOW_TRACKING_URI') else store}",
        f"Browse   {first}{summary['mlflow_url']}",
    ]
    return "\n".join(map(printable, lines))


def tell_report(run_id: str, report: Path | None) -> str:
    place = report or "among the run's artefacts. --out DIR writes a copy."
    return f"MLflow run: {run_id}\nReport: {printable(str(place))}"


def tell_tables(summary: dict[str, Any]) -> str:
    """The paper's tables, each with its title and note, and what they show."""
    tables = (
        [table["title"], aligned(table["header"], table["rows"]), _wrapped(table["note"])]
        for table in summary["tables"]
    )
    return "\n\n".join([*("\n".join(one).rstrip() for one in tables), _wrapped(summary["finding"])])


def opening(summary: dict[str, Any]) -> tuple[str, str]:
    used = {name for tree in summary["trees"] for name in tree["split_variables"]}
    base = f", base {summary['base']:.6g}" if "base" in summary else ""
    form = (
        f"Preset {summary['preset']}, weighting {summary['weighting']}{base}. "
        f"Trees: {len(summary['trees']):,} ({summary['effective_trees']:.1f} effective)."
    )
    if rows := summary["figures"].get("card_rows"):
        form = f"A card of {rows:.0f} rows."
    return (
        f"Predicting {summary['target']}{_event(summary)} from {summary['source']}, "
        f"{summary['rows']:,} rows.",
        f"{form} Inputs used: {len(used):,} of {len(summary['inputs']):,}.",
    )


def _incumbent(found: dict[str, Any]) -> str:
    key = "auc" if "auc" in found["measures"] else "rmse"
    paired = found["measures"][key]
    ours, theirs = (figure(key, paired[side]["value"]) for side in ("model", "incumbent"))
    change, low, high = (figure(key, paired["difference"][end]) for end in ("value", "low", "high"))
    return (
        f"Against {found['incumbent']['name']!r}, on {found['rows']:,} rows: {MEASURES[key][0]} "
        f"{ours} to its {theirs}, a difference of {change} (95% interval {low} to {high})."
    )


def _decisions(found: dict[str, Any], actions: list[dict[str, Any]]) -> list[str]:
    from bmaforest.reporting.pages.formats import number

    lines = [f"Decisions: {found['flagged_share']:.1%} of the {found['rows']} rows are flagged."]
    if actions:
        shares = [f"{one['action']} {one['share']:.1%}" for one in actions]
        lines = [f"Actions on the {found['rows']} rows: {', '.join(shares)}."]
    if found["policies"]:
        ours, everyone, no_one = (number(policy["realised"]) for policy in found["policies"])
        low, high = (number(found["policies"][0][end]) for end in ("low", "high"))
        lines.append(
            f"Realised profit a row: {ours} (95% interval {low} to {high}), against {everyone} "
            f"for flagging everyone and {no_one} for flagging no one."
        )
    return lines


def _fairness(column: str, groups: list[dict[str, Any]]) -> str:
    if not any(one["is_reference"] for one in groups):
        return f"Fairness by {column!r}: an impact ratio needs [decisions] and --event-is."
    small = [repr(one["group"]) for one in groups if not one["is_sizeable"]]
    others = [one for one in groups if one["is_sizeable"] and not one["is_reference"]]
    finding = "no large group gets the favourable decision"
    if rated := [one for one in others if one["impact_ratio"] is not None]:
        least = min(rated, key=lambda one: one["impact_ratio"])
        ratio, low, high = (_ratio(least[f"impact_ratio{end}"]) for end in ("", "_low", "_high"))
        finding = f"the lowest impact ratio is {ratio} (95% interval {low} to {high}), "
        finding += f"for {least['group']!r}"
    elif not others:
        finding = "there are not two groups large enough to compare"
    left_out = f" Left out as too small: {listed(small)}." if small else ""
    return f"Fairness by {column!r}: {finding}.{left_out}"


def _ratio(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.2f}"


def registration(record: dict[str, Any]) -> str:
    line = f"Registered as models:/{record['name']}/{record['version']}."
    if "promoted" not in record:
        return line
    outcome = (
        f"It is now models:/{record['name']}@champion."
        if record["promoted"]
        else "The champion stays."
    )
    return f"{line} {outcome} {record['reason']}"


def _wrapped(line: str) -> str:
    return textwrap.fill(
        printable(line),
        WIDTH,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
