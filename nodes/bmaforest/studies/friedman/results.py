"""The study as a table, plots and files."""

import csv
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from markupsafe import Markup

from bmaforest.reporting.pages.charts import Axis, Series, line_chart
from bmaforest.reporting.pages.frame import render
from bmaforest.studies.friedman.study import LABELS, Cell, Study

HEADER = ("Method", "n", "p", "RMSE", "2.5%", "97.5%", "Width")


def table_rows(study: Study) -> list[list[str]]:
    """Rows under HEADER."""
    return [
        [LABELS[cell.method], f"{cell.rows:,}", f"{cell.inputs:,}"]
        + [f"{value:.2f}" for value in (cell.rmse, cell.low, cell.high, cell.width)]
        for cell in study.cells
    ]


def figures(study: Study) -> dict[str, float]:
    return {
        f"{name}/{cell.method}/n{cell.rows}/p{cell.inputs}": value
        for cell in study.cells
        for name, value in (("rmse", cell.rmse), ("width", cell.width))
    }


def plot(study: Study, rows: int) -> Markup:
    """RMSE against p at one sample size. Methods stand a little apart, to show their intervals."""
    sizes = study.settings.inputs
    methods = list(dict.fromkeys(cell.method for cell in study.cells))
    series = []
    for position, method in enumerate(methods):
        cells = [cell for cell in study.cells if (cell.method, cell.rows) == (method, rows)]
        shift = 0.06 * (position - (len(methods) - 1) / 2)
        series.append(
            Series(
                LABELS[method],
                [sizes.index(cell.inputs) + shift for cell in cells],
                [cell.rmse for cell in cells],
                "line-dots",
                [cell.low for cell in cells],
                [cell.high for cell in cells],
            )
        )
    across = Axis("Inputs, p", names=[f"{size:,}" for size in sizes])
    return line_chart(f"RMSE against p, n = {rows:,}", across, Axis("RMSE", low=0), series)


def write_results(study: Study, folder: Path, mlflow_run_id: str | None = None) -> None:
    """report.html, summary.json, table.csv, and a plot for each sample size."""
    plots = {rows: plot(study, rows) for rows in study.settings.rows}
    for rows, picture in plots.items():
        (folder / f"rmse-n{rows}.svg").write_text(picture, encoding="utf-8")

    lowest = {(cell.rows, cell.inputs): cell for cell in sorted(study.cells, key=_falling_rmse)}
    is_best = [lowest[cell.rows, cell.inputs] is cell for cell in study.cells]
    page = render(
        "bmaforest.studies.friedman",
        "study.html",
        study=study,
        plots=list(plots.values()),
        header=HEADER,
        lines=list(zip(table_rows(study), is_best, strict=True)),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")

    records: list[dict[str, Any]] = [asdict(cell) | {"width": cell.width} for cell in study.cells]
    summary = {
        "mlflow_run_id": mlflow_run_id,
        "settings": study.settings.model_dump(),
        "notes": study.notes,
        "results": records,
    }
    (folder / "summary.json").write_text(f"{json.dumps(summary, indent=2)}\n", encoding="utf-8")
    with (folder / "table.csv").open("w", encoding="utf-8", newline="") as file:
        columns = [name for name in records[0] if name != "folds"]
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(records)


def _falling_rmse(cell: Cell) -> float:
    return -cell.rmse
