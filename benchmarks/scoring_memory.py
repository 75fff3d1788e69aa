"""Peak memory of `bmaforest score` on a CSV file, and on one ten times as long.

PostgreSQL is included when BMAFOREST_TEST_POSTGRES holds a connection string (see .ci/postgres).

python benchmarks/scoring_memory.py [--rows 1000000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import pandas as pd

from bmaforest.datasets import simulate_loans
from bmaforest.settings import make_settings
from bmaforest.tables.intake import take_in
from bmaforest.training.pipeline import train_here

PART_ROWS = 100_000
# A child starts with its parent's peak, so a small process has to stand between us and it.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
WHOLE_FILE = """
import sys, pandas, bmaforest
bmaforest.load(sys.argv[1]).score(pandas.read_csv(sys.argv[2])).to_csv(sys.argv[3], index=False)
"""


def write_rows(path: Path, header: str, lines: list[str], rows: int) -> None:
    whole, rest = divmod(rows, len(lines))
    block = "".join(lines)
    with path.open("w") as file:
        file.write(header)
        file.writelines([block] * whole + lines[:rest])


def measure(*arguments: object) -> tuple[float, float]:
    """Megabytes and seconds of one Python command."""
    command = [sys.executable, "-c", MEASURE, sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    peak = int(subprocess.check_output(command))
    return peak / (2**20 if sys.platform == "darwin" else 2**10), time.perf_counter() - start


def count_rows(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file) - 1


def in_postgres(model: Path, loans: pd.DataFrame, rows: int) -> tuple[float, float]:
    """From one table into another. The server's own memory is not counted."""
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

    address = os.environ["BMAFOREST_TEST_POSTGRES"]
    url = f"postgresql://?{urlencode(conninfo_to_dict(address))}"
    numbers = loans.select_dtypes("number")
    types = (f'"{name}" ' + ("float8" if name in numbers else "text") for name in loans)
    with psycopg.connect(address, autocommit=True) as connection:
        connection.execute(f"CREATE TABLE benchmark_loans ({', '.join(types)})")
        try:
            with connection.cursor().copy("COPY benchmark_loans FROM STDIN (FORMAT csv)") as copy:
                copy.write(loans.sample(rows, replace=True).to_csv(index=False, header=False))
            source = (url, "--table", "benchmark_loans")
            out = ("--out", url, "--out-table", "benchmark_scores")
            return measure("-m", "bmaforest_flows", "score", model, *source, *out)
        finally:
            connection.execute("DROP TABLE IF EXISTS benchmark_loans, benchmark_scores")


def on_dask(model: Path, loans: pd.DataFrame, rows: int) -> tuple[float, float]:
    """Parquet parts of 100,000 rows, on two workers. The peak is that of the largest process."""
    (folder := model.with_name(f"parts of {rows}")).mkdir()
    loans.sample(min(rows, PART_ROWS), replace=True, random_state=0).to_parquet(
        folder / "0.parquet"
    )
    for number in range(1, rows // PART_ROWS):
        (folder / f"{number}.parquet").hardlink_to(folder / "0.parquet")
    words = ("--out", model.with_name("scores"), "--dask", "local", "--workers", 2)
    return measure("-m", "bmaforest_flows", "score", model, folder, *words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="Rows of the shorter file.")
    short = parser.parse_args().rows
    loans = simulate_loans()
    header, *lines = loans.to_csv(index=False, lineterminator="\n").splitlines(keepends=True)
    settings = make_settings({"target": "BAD"})

    with tempfile.TemporaryDirectory() as folder:
        model, source, out = (Path(folder, name) for name in ("m.bmaf", "in.csv", "out.csv"))
        train_here("loans", take_in(loans, settings), settings).model.save(model)
        streamed = ("-m", "bmaforest_flows", "score", model, source, "--out", out)
        runs = [
            ("bmaforest score", short, streamed),
            ("bmaforest score", 10 * short, streamed),
            ("pandas, whole file", short, ("-c", WHOLE_FILE, model, source, out)),
        ]
        results = []
        for name, rows, command in runs:
            write_rows(source, header, lines, rows)
            results.append((name, rows, *measure(*command)))
            if count_rows(out) != rows:
                raise SystemExit(f"{name} did not score all {rows:,} rows")
        for rows in (short, 10 * short):
            results.append(("Dask, in parts", rows, *on_dask(model, loans, rows)))
        for rows in (short // 10, short) if "BMAFOREST_TEST_POSTGRES" in os.environ else ():
            results.append(("PostgreSQL to PostgreSQL", rows, *in_postgres(model, loans, rows)))

    print("| Way | Rows | Peak MB | Seconds | Memory against the first |")
    print("|---|--:|--:|--:|--:|")
    for name, rows, peak, seconds in results:
        ratio = peak / results[0][2]
        print(f"| {name} | {rows:,} | {peak:.0f} | {seconds:.1f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
