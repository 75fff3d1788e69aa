"""The time and the memory of counting periods for `monitor`, at ten times the rows.

Each count runs in a process of its own. Time is CPU time, as a ratio to scoring the same files.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import bmaforest
from bmaforest.datasets import simulate_loans
from bmaforest.monitoring.files import monitor_files
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest.tables.reading import table_source


def measure(model_file: Path, folder: Path) -> tuple[float, float]:
    """The ratio of the times, and the peak memory in MB."""
    model, settings = bmaforest.load(model_file), MonitoringSettings()
    start = time.process_time()
    monitor_files(model, [str(folder)], settings, map)
    middle, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    for chunk in table_source(folder, settings.reading).stream(model.schema):
        model.scorer(chunk)
    return (middle - start) / (time.process_time() - middle), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part-rows", type=int, default=100_000)
    parser.add_argument("--parts", type=int, nargs="+", default=[3, 30])
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        model_file, folder = Path(scratch, "model.bmaf"), Path(scratch, "book.parquet")
        bmaforest.train(simulate_loans(3000, 0), "BAD", "scorecard").model.save(model_file)
        folder.mkdir()
        print("| Rows | Time, over scoring's | Peak memory |\n|--:|--:|--:|")
        for parts in arguments.parts:
            for part in range(len(list(folder.iterdir())), parts):
                simulate_loans(arguments.part_rows, part + 1).to_parquet(folder / f"{part}.parquet")
            with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
                ratio, peak = pool.submit(measure, model_file, folder).result()
            print(f"| {parts * arguments.part_rows:,} | {ratio:.1f} | {peak:.0f} MB |")


if __name__ == "__main__":
    main()
