"""The Bayesian Random Forest against its peers: accuracy, the ablation, and timing.

    python benchmarks/brf.py accuracy ablation    about 30 CPU minutes
    python benchmarks/brf.py timing               about 2 minutes, on a quiet machine

The public tables are read from BMAFOREST_REFERENCE_DATA, and left out if it is not set.
"""

import argparse
import os
import resource
import time
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
from joblib import Memory
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_limits

from bmaforest import BayesianForestRegressor, DataWarning
from bmaforest.arrays import Floats
from bmaforest.studies.friedman.simulation import simulate
from brf_peers import PUBLIC_TABLES, TOLD, cross_validated, peer_error, rmse
from brf_problems import FRIEDMAN, PROBLEMS, SHAPES, STRUCTURES

FRIEDMAN_PEERS = ("random forest", "Bayesian forest", "boosting", "LightGBM", "BART")
ABLATED = ("Friedman, p = 1,000", "steps", "product of centred inputs", "correlated, linear")
VARIANTS = ("paper", "joint-relevance", "full")


def fit(x: Floats, y: Floats, seed: int, **options: Any) -> BayesianForestRegressor:
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return BayesianForestRegressor(random_state=seed, n_jobs=1, **options).fit(x, y)


def our_figures(name: str, draw: int, variant: str, impurity: str) -> dict[str, float]:
    options = {"variant": variant, "impurity": impurity}
    if name in PUBLIC_TABLES:

        def predict(x: Floats, y: Floats, new: Floats, seed: int) -> Floats:
            return fit(x, y, seed, **options).predict(new)

        return {"rmse": cross_validated(predict, name, draw)}
    sample = PROBLEMS[name].sample(draw)
    with warnings.catch_warnings(action="always", record=True) as said:
        forest = BayesianForestRegressor(random_state=draw, n_jobs=1, **options)
        forest.fit(sample.x, sample.y)
    inclusion, true = forest.inclusion_probabilities_, list(PROBLEMS[name].true)
    return {
        "rmse": rmse(sample.new_y, forest.predict(sample.new_x)),
        "coverage": coverage(forest.predict_interval(sample.new_x), sample.new_y),
        "mean coverage": coverage(forest.credible_interval(sample.new_x), sample.new_mean),
        "width": float(
            np.ptp(forest.credible_interval(sample.new_x), axis=1).mean()
            / np.ptp(forest.predict_interval(sample.new_x), axis=1).mean()
        ),
        "warned": float(any("as wide as" in str(warning.message) for warning in said)),
        "found": float((inclusion[true] > 0.5).sum()),
        "clean": float(np.delete(inclusion, true).max() <= 0.5),
        "r_hat": forest.figures_["r_hat"],
    }


def coverage(limits: Floats, truth: Floats) -> float:
    return float(np.mean((limits[:, 0] <= truth) & (truth <= limits[:, 1])))


class Means:
    """Figures averaged over the draws. Each fit is made once."""

    def __init__(self, draws: int, cache: str | None) -> None:
        self.draws = draws
        memory = Memory(cache, verbose=0)
        self._ours, self._peer = memory.cache(our_figures), memory.cache(peer_error)
        self._known: dict[tuple[str, ...], list[Any]] = {}

    def ours(
        self, name: str, figure: str = "rmse", variant: str = "full", impurity: str = "scaled"
    ) -> float:
        key = (name, variant, impurity)
        if key not in self._known:
            self._known[key] = [self._ours(name, n, variant, impurity) for n in range(self.draws)]
        return float(np.mean([figures[figure] for figures in self._known[key]]))

    def peers(self, name: str, peers: Iterable[str]) -> list[float]:
        draws = range(self.draws)
        return [float(np.mean([self._peer(peer, name, n) for n in draws])) for peer in peers]


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = [f"{cell:#.3g}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |", flush=True)


def compare(means: Means, title: str, names: Iterable[str], peers: Sequence[str]) -> None:
    """The ratio shown is to the last peer."""

    def row(name: str) -> list[Any]:
        ours, theirs = means.ours(name), means.peers(name, peers)
        return [name, ours, *theirs, ours / theirs[-1]]

    show(title, ["RMSE", "ours", *peers, f"ours / {peers[-1]}"], map(row, names))


def accuracy(means: Means) -> None:
    compare(means, "Friedman's function.", FRIEDMAN, (*FRIEDMAN_PEERS, TOLD))
    compare(means, "Main effects of other shapes.", SHAPES, ("random forest", TOLD))
    peers = ("random forest", "LightGBM", "lasso")
    compare(means, "Interactions and correlated inputs.", STRUCTURES, peers)
    if "BMAFOREST_REFERENCE_DATA" in os.environ:
        compare(means, "Real tables.", PUBLIC_TABLES, ("random forest", "lasso"))


def intervals(means: Means) -> None:
    show(
        "Coverage of 95% intervals, and inclusion.",
        [
            "",
            "new rows",
            "true mean",
            "width",
            "draws warned",
            "inputs found",
            "draws with none false",
            "R-hat",
        ],
        (_calibration(means, name) for name in PROBLEMS),
    )


def _calibration(means: Means, name: str) -> list[Any]:
    return [
        name,
        f"{means.ours(name, 'coverage'):.1%}",
        f"{means.ours(name, 'mean coverage'):.1%}",
        f"{means.ours(name, 'width'):.0%}",
        f"{round(means.ours(name, 'warned') * means.draws)} of {means.draws}",
        f"{means.ours(name, 'found'):.1f} of {len(PROBLEMS[name].true)}",
        f"{round(means.ours(name, 'clean') * means.draws)} of {means.draws}",
        means.ours(name, "r_hat"),
    ]


def ablation(means: Means) -> None:
    rows = (
        [variant, impurity, *(means.ours(name, "rmse", variant, impurity) for name in ABLATED)]
        for variant in VARIANTS
        for impurity in ("literal", "scaled")
    )
    show("RMSE by variant and impurity rule.", ["variant", "impurity", *ABLATED], rows)


def time_fits(method: str, inputs: int, draws: int) -> tuple[float, float]:
    """Mean seconds of a fit on one thread, once compiled, and the process's peak memory in GB."""
    fit(*simulate(100, 10, np.random.default_rng(0)), 0)
    seconds = 0.0
    for draw in range(draws):
        x, y = simulate(100, inputs, np.random.default_rng(draw))
        start = time.perf_counter()
        if method == "ours":
            fit(x, y, draw)
        else:
            RandomForestRegressor(500, max_features=1 / 3, random_state=draw).fit(x, y)
        seconds += time.perf_counter() - start
    return seconds / draws, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def timing(inputs: int, draws: int) -> None:
    """The slow fits take fewer draws: their time hardly depends on the draw."""
    jobs = [("ours", inputs, draws), ("forest", inputs, 1), ("ours", 10 * inputs, min(draws, 3))]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        (ours, _), (forest, _), (wide, memory) = (
            fresh.submit(time_fits, *job).result() for job in jobs
        )
    show(
        "Fits on 100 rows, on one thread.",
        ["", "seconds", "against", "ratio"],
        [
            [
                f"p = {inputs:,}",
                ours,
                f"scikit-learn, 500 trees, p/3: {forest:.3g} s",
                f"{forest / ours:.1f} times as fast",
            ],
            [
                f"p = {10 * inputs:,}",
                wide,
                f"ours at p = {inputs:,}",
                f"{wide / ours:.1f} times the time, {memory:.2f} GB",
            ],
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help="accuracy, intervals, ablation or timing.")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--inputs", type=int, default=10_000, help="The smaller p that is timed.")
    parser.add_argument("--cache", help="A folder that keeps results. Empty it if code changes.")
    arguments = parser.parse_args()
    means = Means(arguments.draws, arguments.cache)
    parts = {
        "accuracy": lambda: accuracy(means),
        "intervals": lambda: intervals(means),
        "ablation": lambda: ablation(means),
        "timing": lambda: timing(arguments.inputs, arguments.draws),
    }
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    with threadpool_limits(1):
        for part in arguments.parts or parts:
            parts[part]()


if __name__ == "__main__":
    main()
