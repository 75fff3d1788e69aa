"""What Prefect and MLflow cost: a small run, a large one, and the idle interfaces.

    python benchmarks/orchestration.py    about 20 minutes, on a quiet machine

HMEQ is read from BMAFOREST_REFERENCE_DATA. Memory is the resident set, summed over processes.
"""

import argparse
import os
import socket
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

BMAFOREST = ("-m", "bmaforest_flows")
# Importing our package only switches the telemetry off.
EMPTY_FLOW = """
import bmaforest_flows
from prefect import flow
flow(lambda: None, name="empty")()
"""
PLAIN_DIAGRAM = """
import sys, time
import bmaforest.diagram.surrogate.search
from bmaforest import read_table
from bmaforest.settings import make_settings
from bmaforest.tables.intake import take_in
from bmaforest.training.pipeline import train_here
settings = make_settings({"target": "BAD", "trees": int(sys.argv[2])})
intake = take_in(read_table(sys.argv[1]), settings)
start = time.perf_counter()
train_here("HMEQ", intake, settings)
print(time.perf_counter() - start)
"""
# Prints the CPU seconds spent on the branches' files and child runs, and those of the command.
TIMED_BRANCHES = """
import sys, time
from bmaforest_flows.cli import main
from bmaforest_flows.pipeline import training
log, spent = training.log_branches, []
def timed(*arguments):
    start = time.process_time()
    log(*arguments)
    spent.append(time.process_time() - start)
training.log_branches = timed
assert main(sys.argv[1:]) == 0
print(sum(spent), time.process_time())
"""

Row = tuple[str, str, str, str]


@dataclass(frozen=True)
class Bench:
    """An empty folder, with a Prefect home of its own and no server configured."""

    folder: Path
    hmeq: Path

    def start(self, *words: object, **streams: int) -> subprocess.Popen[str]:
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "MLFLOW_"))}
        return subprocess.Popen(
            [sys.executable, *map(str, words)],
            cwd=self.folder,
            env={**kept, "PREFECT_HOME": str(self.folder / "prefect")},
            text=True,
            **{"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **streams},
        )

    def seconds_and_peak(self, *words: object) -> tuple[float, float]:
        start, peak = time.perf_counter(), 0.0
        process = self.start(*words)
        while process.poll() is None:
            peak = max(peak, gigabytes(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.25)
        succeeded(process)
        return time.perf_counter() - start, peak


def succeeded(process: subprocess.Popen[str]) -> None:
    if process.wait():
        raise SystemExit(f"Failed: {process.args}")


def gigabytes(pid: int) -> float:
    total = 0
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_info().rss
    return total / 1e9


def warm_run(bench: Bench, repeats: int) -> list[Row]:
    commands = {
        "paper": (*BMAFOREST, "paper", bench.hmeq),
        "compare": (*BMAFOREST, "compare", bench.hmeq, "--target", "BAD"),
        "empty": ("-c", EMPTY_FLOW),
    }
    rounds = [[bench.seconds_and_peak(*it) for it in commands.values()] for _ in range(1 + repeats)]
    *ours, (peer, peer_peak) = (
        (statistics.median(run[0] for run in runs), max(run[1] for run in runs))
        for runs in zip(*rounds[1:], strict=True)
    )
    rows: list[Row] = []
    for name, (seconds, peak) in zip(commands, ours, strict=False):
        title = f"`{name}` on HMEQ, warm, against an empty flow (median of {repeats})"
        rows.append((title, f"{seconds:.1f} s", f"{peer:.1f} s", f"{seconds / peer:.2f}"))
        rows.append(("Its peak memory", f"{peak:.2f} GB", f"{peer_peak:.2f} GB", ""))
    return rows


def many_trees(bench: Bench, trees: int, repeats: int) -> list[Row]:
    pairs = [(flow_seconds(bench, trees), plain_seconds(bench, trees)) for _ in range(repeats)]
    seconds, peer = (statistics.median(times) for times in zip(*pairs, strict=True))
    ratios = sorted(ours / plain for ours, plain in pairs)
    return [
        (
            f"{trees} trees with surrogates, from the flow's start to exit, "
            f"against the plain diagram (median of {repeats})",
            f"{seconds:.1f} s",
            f"{peer:.1f} s",
            f"{seconds / peer:.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})",
        )
    ]


def branch_files(bench: Bench, trees: int) -> list[Row]:
    words = ("train", bench.hmeq, "--target", "BAD", "--trees", trees)
    printed = bench.start("-c", TIMED_BRANCHES, *words, stdout=subprocess.PIPE).communicate()[0]
    spent, whole = map(float, printed.splitlines()[-1].split())
    title = f"Logging all {trees} branches, against the rest of the run, in CPU time"
    return [(title, f"{spent:.1f} s", f"{whole - spent:.1f} s", f"{spent / (whole - spent):.2f}")]


def plain_seconds(bench: Bench, trees: int) -> float:
    plain = bench.start("-c", PLAIN_DIAGRAM, bench.hmeq, trees, stdout=subprocess.PIPE)
    return float(plain.communicate()[0])


def flow_seconds(bench: Bench, trees: int) -> float:
    words = ("train", bench.hmeq, "--target", "BAD", "--trees", trees)
    flow = bench.start(*BMAFOREST, *words, stderr=subprocess.PIPE)
    next(line for line in flow.stderr or () if line.startswith("Running the flow"))
    start = time.perf_counter()
    flow.communicate()
    succeeded(flow)
    return time.perf_counter() - start


def idle_stack(bench: Bench) -> list[Row]:
    ports = ("--prefect-port", free_port(), "--mlflow-port", free_port())
    ui = bench.start(*BMAFOREST, "ui", *ports, stdout=subprocess.PIPE)
    try:
        next(line for line in ui.stdout or () if line.startswith("Deployments"))
        time.sleep(15)
        memory = gigabytes(ui.pid)
    finally:
        ui.terminate()
        ui.communicate()
    return [("`bmaforest ui`, idle", f"{memory:.2f} GB", "", "")]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--trees", type=int, default=200)
    arguments = parser.parse_args()
    hmeq = Path(os.environ["BMAFOREST_REFERENCE_DATA"], "files", "hmeq.csv").resolve()
    print("| Measure | bmaforest | Peer | Ratio |\n|---|---|---|---|")
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder), hmeq)
        rows = [
            *warm_run(bench, arguments.repeats),
            *many_trees(bench, arguments.trees, arguments.repeats),
            *branch_files(bench, arguments.trees),
            *idle_stack(bench),
        ]
    for row in rows:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
