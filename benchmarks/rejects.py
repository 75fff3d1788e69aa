"""Reject inference on simulated books, where every applicant's outcome is known.

python benchmarks/rejects.py
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from bmaforest.scoring.model import Model
from bmaforest.settings import make_settings
from bmaforest.training.intake import read_intake
from bmaforest.training.pipeline import train_here

SEEDS = range(3)
# How much underwriters knew of a risk that the table lacks, and how much they varied.
BOOKS = {"Recorded inputs": (0.0, 1.0), "Also unrecorded facts": (1.0, 0.5)}
ASSUMPTIONS = [
    ("fuzzy", 1.0),
    ("fuzzy", 1.5),
    ("fuzzy", 4.0),
    ("parcelling", 1.5),
    ("cutoff", 1.5),
]


def applicants(rows: int, book: str, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The table, and the 30% of it that is declined."""
    random, (knowledge, noise) = np.random.default_rng(seed), BOOKS[book]
    x, unrecorded = random.normal(size=(rows, 4)).round(2), random.normal(size=rows)
    recorded = x @ [0.8, 0.6, 0.4, 0.2]
    bad = random.random(rows) < expit(recorded + unrecorded - 2.2)
    opinion = recorded + knowledge * unrecorded + noise * random.normal(size=rows)
    table = pd.DataFrame(x, columns=list("abcd")).assign(bad=bad.astype(int))
    return table, opinion > np.quantile(opinion, 0.7)


def figures(model: Model, fresh: pd.DataFrame) -> list[float]:
    chances = model.score(fresh)["P_bad1"]
    return [log_loss(fresh["bad"], chances), roc_auc_score(fresh["bad"], chances), chances.mean()]


def main(file: Path) -> None:
    print("| Declined on | Method | Odds factor | Log loss | ROC index | Mean probability |")
    print("|---|---|--:|--:|--:|--:|")
    for book in BOOKS:
        fresh, results = applicants(50_000, book, 100)[0], {}
        for seed in SEEDS:
            table, declined = applicants(10_000, book, seed)
            table[declined].drop(columns="bad").to_csv(file, index=False)
            for method, factor in ASSUMPTIONS:
                rejects = {"file": str(file), "method": method, "odds_factor": factor}
                values = {"target": "bad", "preset": "scorecard", "rejects": rejects}
                settings = make_settings(values)
                run = train_here("book", read_intake(table[~declined], settings), settings)
                assert run.inference is not None
                results.setdefault(("none", ""), {})[seed] = figures(run.inference.before, fresh)
                results.setdefault((method, f"{factor:g}"), {})[seed] = figures(run.model, fresh)
        for (method, factor), by_seed in results.items():
            loss, area, mean = np.mean(list(by_seed.values()), axis=0)
            print(f"| {book} | {method} | {factor} | {loss:.4f} | {area:.3f} | {mean:.1%} |")
    print(f"\nThe true event rate is {fresh['bad'].mean():.1%}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "rejects.csv"))
