"""How often `score` refuses a clean batch, and how often a broken one.

A card learns from half of each public table. Clean batches are drawn from the other half at
random, and cut from it in the file's own order. In a broken one, one input of the card is spoilt.
"""

import argparse
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from bmaforest import BMAForestClassifier, DataWarning, InputError, Model, read_table
from forests_tables import Table, read_tables

BATCH_ROWS = (10, 30, 100, 1000)
NUMBERS: dict[str, Callable[[pd.Series], pd.Series]] = {
    "Empty": lambda cells: cells * np.nan,
    "÷ 100": lambda cells: cells / 100,
    "× 100": lambda cells: cells * 100,
    "÷ 12": lambda cells: cells / 12,
}
LEVELS: dict[str, Callable[[pd.Series], pd.Series]] = {
    "Empty": lambda cells: cells.mask(cells.notna()),
    "Recoded": lambda cells: "code " + cells,
}
KINDS = ("Clean, at random", "Clean, in order", *(NUMBERS | LEVELS))


def binary_tables() -> Iterator[Table]:
    yield from (table for table in read_tables() if table.task == "binary")
    hmeq = read_table(Path(os.environ["BMAFOREST_REFERENCE_DATA"], "files", "hmeq.csv"))
    yield Table("hmeq", "binary", hmeq.drop(columns="BAD"), hmeq["BAD"].to_numpy())


def batches(
    model: Model, rest: pd.DataFrame, rows: int, count: int
) -> Iterator[tuple[str, pd.DataFrame]]:
    random = np.random.default_rng(rows)
    for start in np.unique(np.linspace(0, len(rest) - rows, count).astype(int)):
        yield KINDS[0], rest.sample(rows, random_state=random)
        yield KINDS[1], rest[start : start + rows]
    for source in model.inputs_used:
        column, batch = model.schema.inputs[source], rest.sample(rows, random_state=random)
        for kind, spoil in (LEVELS if column.storage == "text" else NUMBERS).items():
            yield kind, batch.assign(**{column.name: spoil(batch[column.name])})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=50, help="clean ones of each size and kind")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    tried: Counter[tuple[int, str]] = Counter()
    refused: Counter[tuple[int, str]] = Counter()
    for table in binary_tables():
        learns = np.random.default_rng(0).random(len(table.y)) < min(0.5, 3000 / len(table.y))
        card = BMAForestClassifier(preset="scorecard").fit(table.inputs[learns], table.y[learns])
        rest = table.inputs[~learns]
        for rows in (size for size in BATCH_ROWS if size <= len(rest)):
            for kind, batch in batches(card.model_, rest, rows, arguments.batches):
                tried[rows, kind] += 1
                try:
                    card.model_.score(batch)
                except InputError as refusal:
                    refused[rows, kind] += 1
                    if kind in KINDS[:2]:
                        print(f"{table.name}, {rows} rows from {batch.index[0]}: {refusal}")
    print("| Rows |", " | ".join(KINDS), "|\n|" + "--:|" * (len(KINDS) + 1))
    for rows in BATCH_ROWS:
        cells = (f"{refused[rows, kind]} of {tried[rows, kind]}" for kind in KINDS)
        print(f"| {rows:,} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
