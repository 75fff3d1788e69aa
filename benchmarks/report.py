"""What a run costs beside the fit: `train` against the estimator, the evaluation, and `validate`.

All are CPU seconds in one warm process, without Prefect or MLflow.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import pandas as pd

import bmaforest
from bmaforest.datasets import simulate_loans

Result = TypeVar("Result")
SETTINGS = {"report": {"challengers": False}}


def timed(step: Callable[[], Result]) -> tuple[Result, float]:
    start = time.process_time()
    return step(), time.process_time() - start


def measure(table: pd.DataFrame, preset: str, folder: Path) -> dict[str, float]:
    run, training = timed(lambda: bmaforest.train(table, "BAD", preset, SETTINGS))
    inputs = table[list(run.model.feature_names_in_)]
    estimator = bmaforest.BMAForestClassifier(preset, random_state=0)
    review, reading = timed(lambda: bmaforest.validate(run.model, table))
    return {
        "The estimator's fit": timed(lambda: estimator.fit(inputs, table["BAD"]))[1],
        "train": training,
        "Its summary": timed(lambda: run.summary)[1],
        "Its report": timed(lambda: run.report(folder / "report.html"))[1],
        "validate on all the rows, with its report": reading
        + timed(lambda: review.write(folder))[1],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", help="a table with a target BAD, such as HMEQ")
    parser.add_argument("--rows", type=int, default=200_000, help="simulated, if there is none")
    parser.add_argument("--preset", default="scorecard")
    given = parser.parse_args()
    warnings.simplefilter("ignore", bmaforest.DataWarning)
    loans = bmaforest.read_table(given.table) if given.table else simulate_loans(given.rows)
    with tempfile.TemporaryDirectory() as scratch:
        measure(simulate_loans(1000), given.preset, Path(scratch))
        seconds = measure(loans, given.preset, Path(scratch))
    print(f"Preset {given.preset} on {len(loans):,} rows\n")
    print("| Step | CPU seconds | Against the fit |\n|---|---:|---:|")
    for step, spent in seconds.items():
        print(f"| {step} | {spent:.2f} | {spent / next(iter(seconds.values())):.2f} |")
