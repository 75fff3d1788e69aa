"""How often monitoring raises an alarm on fresh rows, and on rows that have really changed.

Each public table is shuffled. A model trains on its first rows, and periods are drawn from the
rest. In a changed period, a third of the rows are drawn from the top fifth of the scores.
"""

import argparse
import os
import warnings
from collections import defaultdict
from itertools import product

import numpy as np
import pandas as pd

from bmaforest import DataWarning
from bmaforest.monitoring.periods import Period, monitor
from bmaforest.scoring.model import Model
from bmaforest.settings import make_settings
from bmaforest.tables.intake import take_in
from bmaforest.training.pipeline import train_here
from forests_tables import Table, read_tables

PERIOD_ROWS = (30, 200, 1000)
TARGET = "the target"
# A common event, a rare one, several classes and a quantity.
TABLES = ("telco_churn", "lending_club", "hpc_jobs", "abalone")


def train(frame: pd.DataFrame, table: Table, preset: str, test_share: float) -> Model:
    level = "interval" if table.task == "regression" else "nominal"
    settings = make_settings(
        {
            "target": TARGET,
            "preset": preset,
            # The surrogates only choose among weights, and take most of the time.
            "weighting": "sbc-tree" if preset == "paper" else None,
            "test_share": test_share,
            "columns": {TARGET: {"level": level}},
            "execution": {"workers": int(os.environ.get("OMP_NUM_THREADS", "2"))},
        }
    )
    return train_here(table.name, take_in(frame, settings), settings).model


def draw_periods(
    model: Model, rest: pd.DataFrame, rows: int, count: int, *, changed: bool
) -> tuple[Period, ...]:
    random = np.random.default_rng(rows)
    scores = model.forest.predict(model.encoder(rest).x)[:, -1]
    highest = rest.iloc[np.argsort(-scores, kind="stable")[: len(rest) // 5]]
    extra = rows // 3 * changed
    tables = {
        str(index): pd.concat(
            [
                rest.sample(rows - extra, random_state=random),
                highest.sample(extra, replace=True, random_state=random),
            ]
        )
        for index in range(count)
    }
    return monitor(model, tables).periods


def has_change_alarm(period: Period) -> bool:
    """A model may be miscalibrated on fresh rows, so such an alarm is not false."""
    return any(alarm.check != "calibration" for alarm in period.alarms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presets", nargs="+", default=["paper", "compact"])
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--training-rows", nargs="+", type=int, default=[150, 1500])
    parser.add_argument("--periods", type=int, default=5, help="of each size, for each model")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)

    fresh: dict[tuple[str, int, int], list[Period]] = defaultdict(list)
    changed: dict[tuple[str, int, int], list[Period]] = defaultdict(list)
    tables = [table for table in read_tables() if table.name in arguments.tables]
    cases = product(arguments.presets, arguments.training_rows, (0.2, 0.0), tables)
    for preset, size, test_share, table in cases:
        if preset == "brf" and table.task != "regression":
            continue
        frame = table.inputs.assign(**{TARGET: table.y}).sample(frac=1, random_state=size)
        model = train(frame[:size], table, preset, test_share)
        for rows in PERIOD_ROWS:
            for found, is_changed in ((fresh, False), (changed, True)):
                found[preset, size, rows] += draw_periods(
                    model, frame[size:], rows, arguments.periods, changed=is_changed
                )

    print("| Preset | Training rows | Period rows | Periods | ", end="")
    print("Fresh: past a threshold | Fresh: alarm | Fresh: miscalibrated | Changed: alarm |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for key, periods in fresh.items():
        counts = (
            len(periods),
            sum(bool(period.findings) for period in periods),
            sum(map(has_change_alarm, periods)),
            sum(any(one.check == "calibration" for one in period.alarms) for period in periods),
            sum(map(has_change_alarm, changed[key])),
        )
        print("|", " | ".join(map(str, (*key, *counts))), "|")
    print("\nAlarms on fresh rows:")
    for key, periods in fresh.items():
        for period in periods:
            for alarm in period.alarms:
                print("-", *key, alarm.text)


if __name__ == "__main__":
    main()
