"""What the report and the run's artefacts add to a `paper` run, and how large the report is.

The run is timed without Prefect and MLflow, which would only make the report's share smaller.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from bmaforest import read_table
from bmaforest.datasets import simulate_loans
from bmaforest.reporting.artefacts import write_branch_artefacts, write_run_artefacts
from bmaforest.runs.run import Run
from bmaforest.settings import make_settings
from bmaforest.tables.intake import take_in
from bmaforest.training.pipeline import train_here
from bmaforest.training.record import TrainingRun

Result = TypeVar("Result")


def timed(step: Callable[[], Result]) -> tuple[Result, tuple[float, float]]:
    """The result, with wall and CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = step()
    return result, (time.perf_counter() - wall, time.process_time() - cpu)


def train(table: Path) -> TrainingRun:
    settings = make_settings({"target": "BAD", "report": {"segment": "JOB"}})
    return train_here(table.name, take_in(read_table(table), settings), settings)


def write_artefacts(run: TrainingRun, folder: Path) -> None:
    write_run_artefacts(run, folder)
    for index in range(len(run.fit.forest.trees)):
        write_branch_artefacts(run, index, folder / f"branch-{index + 1}")


def measure(rows: int, folder: Path) -> None:
    table, page = folder / "loans.csv", folder / "report.html"
    # A small run first, so that importing torch is not counted as training.
    simulate_loans(500).to_csv(table, index=False)
    train(table)
    simulate_loans(rows).to_csv(table, index=False)
    run, training = timed(lambda: train(table))
    evaluated = Run.of(run)
    challengers, challenging = timed(lambda: evaluated.evaluation.challengers)
    _, reporting = timed(lambda: evaluated.report(page))
    _, recording = timed(lambda: write_artefacts(run, folder))

    print(f"Preset paper on {rows:,} simulated loans\n")
    print("| Step | Wall seconds | CPU seconds | Share of the run's wall time |")
    print("|---|---:|---:|---:|")
    for step, (wall, cpu) in (
        ("Read, train and score", training),
        ("Report", reporting),
        ("Artefacts of the run and its branches", recording),
        (f"Challengers, on {challengers.rows:,} rows", challenging),
    ):
        print(f"| {step} | {wall:.2f} | {cpu:.2f} | {wall / training[0]:.0%} |")
    print(f"\nreport.html is {page.stat().st_size / 1e6:.2f} MB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    with tempfile.TemporaryDirectory() as scratch:
        measure(parser.parse_args().rows, Path(scratch))
