"""Imported score code: its speed beside `compact`, and its figures beside those that SAS saved.

python benchmarks/enterprise_miner.py [--rows 1000000]
python benchmarks/enterprise_miner.py --workspace Workspaces/EMWS1 Tree Impt,Reg2

The second form takes an Enterprise Miner workspace with a binary target and no priors, and paths
of nodes that each end in a model.
"""

import argparse
import runpy
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

import bmaforest
from bmaforest.datasets import simulate_loans
from bmaforest.importing.model import import_files
from bmaforest.settings import Settings


def cost(model, rows):
    """Seconds of the processor, and the peak megabytes beside the table and its scores."""
    model.score(rows[:1000])
    start = time.process_time()
    model.score(rows)
    seconds = time.process_time() - start
    tracemalloc.start()
    for piece in range(0, len(rows), 100_000):
        model.score(rows[piece : piece + 100_000])
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return seconds, peak


def speed(count):
    written = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "score_code.py"))
    loans = simulate_loans(6000, seed=0)
    rows = loans.sample(count, replace=True, random_state=0, ignore_index=True)
    models = {"`compact`": bmaforest.train(loans, "BAD", "compact").model}
    with tempfile.TemporaryDirectory() as folder:
        for hidden in (3, 20):
            path = Path(folder, "score.sas")
            path.write_text(written["preparation"]() + written["network"](hidden))
            models[f"A network of {hidden} hidden units"] = import_files([path], Settings()).model
    costs = {name: cost(model, rows) for name, model in models.items()}
    print("| Model | Seconds | Against `compact` | MB for 100,000 rows |\n|---|--:|--:|--:|")
    for name, (seconds, peak) in costs.items():
        print(f"| {name} | {seconds:.1f} | {seconds / costs['`compact`'][0]:.1f} | {peak:.0f} |")


def against_sas(workspace, paths):
    print("| Nodes | Largest gap in ASE | In misclassification |\n|---|--:|--:|")
    for nodes in (path.split(",") for path in paths):
        files = [workspace / node / "EMPUBLISHSCORE.sas" for node in nodes]
        model = import_files(files, Settings()).model
        saved = bmaforest.read_table(workspace / f"{nodes[-1].lower()}_emoutfit.sas7bdat").iloc[-1]
        gaps = []
        for partition, prefix in (("train", "_"), ("validate", "_V")):
            rows = bmaforest.read_table(workspace / f"part_{partition}.sas7bdat")
            y, predicted = rows[model.schema.target.name], model.predict_proba(rows)[:, 1]
            ours = np.mean((predicted - y) ** 2), np.mean((predicted > 0.5) != y)
            gaps.append(
                np.abs(np.subtract(ours, [saved[f"{prefix}{it}_"] for it in ("ASE", "MISC")]))
            )
        print("| {} | {:.0e} | {:.0e} |".format(", ".join(nodes), *np.max(gaps, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--workspace", type=Path)
    parser.add_argument("paths", nargs="*")
    given = parser.parse_args()
    against_sas(given.workspace, given.paths) if given.workspace else speed(given.rows)
